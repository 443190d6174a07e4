//! The admin port. It only tells; nothing can be changed through it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::future::ready;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::prometheus;
use crate::http;
use crate::shared::{Lifecycle, Shared};

/// Beyond these the oldest is dropped, so that silent ones cannot keep a health check out.
const MAX_CONNECTIONS: usize = 64;
/// For a request and its answer.
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(5);

/// No script runs, nothing is fetched or stored, and no other site may embed the page.
const BROWSER_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

type Page = Response<Full<Bytes>>;

/// Answers `GET /status` with the JSON object that `status` gives, for `zkmbc status`.
/// `GET /health` fails if the object has `"healthy": false`.
pub async fn serve_status(
    listener: TcpListener,
    status: impl Fn() -> Value + Send + Sync + 'static,
) {
    serve(listener, move |request, _| {
        status_page(request.uri().path(), &status)
    })
    .await;
}

/// Like [`serve_status`], and answers `GET /` from this device alone with the HTML that `html` gives.
pub async fn serve_status_and_page(
    listener: TcpListener,
    status: impl Fn() -> Value + Send + Sync + 'static,
    html: impl Fn() -> String + Send + Sync + 'static,
) {
    let page = move |request: &Request<Incoming>, peer: IpAddr| match request.uri().path() {
        "/" if peer.to_canonical().is_loopback() => browser_page(request, &html),
        "/" => plain(
            StatusCode::FORBIDDEN,
            "this page is only for the device itself, at a loopback address",
        ),
        // A proxy's status names the sites that were asked for.
        "/status"
            if peer.to_canonical().is_loopback()
                && host(request).is_some_and(|it| it.host().contains('.') && !is_fixed(&it)) =>
        {
            misdirected()
        }
        path => status_page(path, &status),
    };
    serve(listener, page).await;
}

pub(crate) async fn serve_middlebox(listener: TcpListener, shared: Arc<Shared>) {
    let page = move |request: &Request<Incoming>, _| match request.uri().path() {
        "/" => browser_page(request, || super::page::page(&shared, problem(&shared))),
        "/metrics" => match prometheus::page(&shared) {
            Ok(text) => response(StatusCode::OK, prometheus::CONTENT_TYPE, text),
            Err(_) => plain(
                StatusCode::INTERNAL_SERVER_ERROR,
                "cannot write the metrics",
            ),
        },
        path => status_page(path, || status(&shared)),
    };
    serve(listener, page).await;
}

async fn serve(
    listener: TcpListener,
    page: impl Fn(&Request<Incoming>, IpAddr) -> Page + Send + Sync + 'static,
) {
    let (page, mut open) = (Arc::new(page), VecDeque::<AbortHandle>::new());
    loop {
        let ((stream, peer), page) = (http::accept(&listener).await, page.clone());
        open.retain(|it| !it.is_finished());
        if open.len() >= MAX_CONNECTIONS {
            open.pop_front().inspect(AbortHandle::abort);
        }
        open.push_back(
            tokio::spawn(async move { answer(stream, |it| page(it, peer.ip())).await })
                .abort_handle(),
        );
        // A request that has come is answered before later connections can push it out.
        tokio::task::yield_now().await;
    }
}

/// One request a connection, so that no scraper keeps a slot.
async fn answer(mut stream: TcpStream, page: impl Fn(&Request<Incoming>) -> Page) {
    let service = service_fn(|request: Request<Incoming>| {
        ready(Ok::<_, Infallible>(match *request.method() {
            Method::GET => page(&request),
            _ => plain(StatusCode::BAD_REQUEST, "only GET is served"),
        }))
    });
    let exchange = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .title_case_headers(true)
        .auto_date_header(false)
        .max_headers(http::MAX_HEADERS)
        .max_header_size(http::MAX_HEAD)
        .max_buf_size(http::MAX_HEAD)
        .serve_connection(TokioIo::new(&mut stream), service);
    let _ = timeout(EXCHANGE_TIMEOUT, exchange).await;
    http::send_and_close(&mut stream, &[]).await;
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Page {
    let mut page = Page::new(body.into());
    *page.status_mut() = status;
    (page.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    page
}

fn plain(status: StatusCode, line: &str) -> Page {
    response(status, "text/plain", format!("{line}\n"))
}

fn host(request: &Request<Incoming>) -> Option<Authority> {
    Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok()
}

/// A site that points its own name at this address would share the page's origin. It cannot change Host.
fn is_fixed(authority: &Authority) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
}

fn misdirected() -> Page {
    plain(
        StatusCode::MISDIRECTED_REQUEST,
        "ask for this page by its address, or as localhost",
    )
}

fn browser_page(request: &Request<Incoming>, html: impl Fn() -> String) -> Page {
    if !host(request).is_some_and(|it| is_fixed(&it)) {
        return misdirected();
    }
    let mut page = response(StatusCode::OK, "text/html; charset=utf-8", html());
    for (name, value) in BROWSER_HEADERS {
        (page.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    page
}

fn status_page(path: &str, status: impl Fn() -> Value) -> Page {
    match path {
        "/status" => response(
            StatusCode::OK,
            "application/json",
            format!("{}\n", status()),
        ),
        "/health" => match status() {
            status if status["healthy"] == false => {
                let state = status["state"].as_str().unwrap_or("unhealthy");
                plain(StatusCode::SERVICE_UNAVAILABLE, state)
            }
            _ => plain(StatusCode::OK, "ok"),
        },
        _ => plain(StatusCode::NOT_FOUND, "there is no such page"),
    }
}

fn problem(shared: &Shared) -> Option<&'static str> {
    let is_full = shared.admission.connections() >= shared.connection_limit() as usize;
    match shared.lifecycle() {
        Lifecycle::Serving if shared.ledger.refuses_everyone() => Some("the store is down"),
        Lifecycle::Serving if shared.verifiers.are_stuck() => Some("no proof gets verified"),
        Lifecycle::Serving if is_full => Some("no room for connections"),
        Lifecycle::Serving => None,
        Lifecycle::Draining | Lifecycle::Stopping => Some("stopping"),
    }
}

fn status(shared: &Shared) -> Value {
    let problem = problem(shared);
    let (offers, catalogue) = (shared.rules.offers(Instant::now()), shared.catalogue());
    let policies = catalogue.entries.iter().map(|entry| {
        let manifest = entry.verifier.manifest();
        let offer = offers.iter().filter(|offer| offer.name == manifest.name);
        let older = (offer.flat_map(|offer| &offer.older_lists))
            .map(|it| json!({"list_version": it.version, "seconds_left": it.remaining.as_secs()}));
        json!({
            "name": manifest.name,
            "backend": manifest.backend,
            "scope": manifest.scope.to_string(),
            "mode": if manifest.channel.is_trial { "monitor" } else { "enforce" },
            "policy_digest": manifest.policy_digest().to_string(),
            "signer": entry.verifier.signer(),
            "list_version": manifest.list_version,
            "older_lists": Vec::from_iter(older),
            "serves_bundle": entry.prover.is_some(),
            "serves_deltas": entry.deltas.len(),
        })
    });
    let counts = shared.metrics.counts();
    json!({
        "version": 1,
        "role": "middlebox",
        "release": env!("CARGO_PKG_VERSION"),
        "healthy": problem.is_none(),
        "state": problem.unwrap_or("serving"),
        "mode": if shared.config().audit.is_some() { "audit" } else { "enforce" },
        "uptime_seconds": shared.started.elapsed().as_secs(),
        "connections": shared.admission.connections(),
        "connection_limit": shared.connection_limit(),
        "proofs_waiting": shared.verifiers.waiting(),
        "store_up": shared.ledger.store_is_up(),
        "reload_error": counts.reload_error,
        "policies": Vec::from_iter(policies),
        "counters": counts,
    })
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn start() -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let status = || json!({"healthy": false, "state": "stopping"});
        tokio::spawn(serve_status(listener, status));
        address
    }

    async fn ask(address: SocketAddr, request: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(address).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.shutdown().await.unwrap();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn each_request_gets_one_answer_within_the_limits() {
        let address = start().await;
        let get = |path: &str, headers: &str| format!("GET {path} HTTP/1.1\r\n{headers}\r\n");
        let long = |length| format!("A: {}\r\n", "a".repeat(length));
        let status = "{\"healthy\":false,\"state\":\"stopping\"}\n";
        let post = format!(
            "POST / HTTP/1.1\r\nContent-Length: 50000\r\n\r\n{}",
            "a".repeat(50_000)
        );
        for (request, code, body) in [
            (get("/status?x=1", ""), 200, status),
            (get("/status", "").repeat(2), 200, status),
            (get("/status", &long(8000)), 200, status),
            (get("/status", &"A: a\r\n".repeat(64)), 200, status),
            (get("/health", ""), 503, "stopping\n"),
            (get("/metrics", ""), 404, "there is no such page\n"),
            (post, 400, "only GET is served\n"),
            ("\x16\x03\x01".to_owned(), 400, ""),
            (get("/status", &long(8192)), 431, ""),
            (get("/status", &"A: a\r\n".repeat(65)), 431, ""),
        ] {
            let answer = ask(address, &request).await;
            assert!(answer.starts_with(&format!("HTTP/1.1 {code} ")), "{answer}");
            assert_eq!(answer.split_once("\r\n\r\n").unwrap().1, body);
        }
    }

    #[tokio::test]
    async fn silent_connections_give_way_to_one_that_asks() {
        let (address, mut silent) = (start().await, Vec::new());
        for _ in 0..MAX_CONNECTIONS + 6 {
            silent.push(TcpStream::connect(address).await.unwrap());
        }
        let answer = ask(address, "GET /status HTTP/1.1\r\n\r\n").await;
        assert!(answer.starts_with("HTTP/1.1 200 "));
        // The oldest was dropped for it, and no deadline has passed.
        assert_eq!(silent[0].read(&mut [0]).await.unwrap(), 0);
        assert!(silent[MAX_CONNECTIONS].try_read(&mut [0]).is_err());
    }
}
