//! Turns a request to a proxy into one to the server (RFC 9112, section 3.2).

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{CONNECTION, TRANSFER_ENCODING};
use hyper::{HeaderMap, Method, Request, StatusCode};
use tokio::time::timeout;

use super::head::WrittenHead;
use super::response::Failure;
use super::{HOP_BY_HOP, LOCAL_TIMEOUT};
use crate::Upstream;
use crate::codec::HttpRequest;

const MAX_BODY: u64 = 16 << 20;

fn bad(text: impl ToString) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, text)
}

/// `fixed` is the server for every request, if there is one.
pub(super) async fn read(
    request: Request<Incoming>,
    written: Option<&WrittenHead>,
    fixed: Option<&Upstream>,
) -> Result<(Upstream, HttpRequest), Failure> {
    let (head, body) = request.into_parts();
    if head.method == Method::CONNECT {
        let advice =
            "a tunnel cannot be proved: ask for http://HOST[:PORT]/, and this proxy adds TLS";
        return Err(Failure::new(StatusCode::NOT_IMPLEMENTED, advice));
    }
    if head.headers.contains_key(TRANSFER_ENCODING) {
        let text = "a request's body needs a Content-Length";
        return Err(Failure::new(StatusCode::LENGTH_REQUIRED, text));
    }
    if body.size_hint().lower() > MAX_BODY {
        let text = "a request's body may have 16 MiB";
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, text));
    }
    let written = written.ok_or_else(|| bad("the request's head does not parse"))?;
    let (server, target) = destination(&written.target, fixed)?;
    let mut headers = vec![("Host".to_owned(), server.authority().into_bytes())];
    let is_forwarded = |(name, _): &&(String, _)| is_for_the_server(name, &head.headers);
    headers.extend(written.headers.iter().filter(is_forwarded).cloned());
    let body = (timeout(LOCAL_TIMEOUT, body.collect()).await)
        .map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the request took too long"))?
        .map_err(|_| bad("the request is cut short"))?;
    let request = HttpRequest {
        method: head.method,
        target,
        version: head.version,
        headers,
        body: body.to_bytes(),
    };
    Ok((server, request))
}

/// The server, and the target as it is to get it.
fn destination(target: &str, fixed: Option<&Upstream>) -> Result<(Upstream, String), Failure> {
    let absolute = (target.strip_prefix("http://")).or(target.strip_prefix("https://"));
    let (authority, path) = match absolute {
        Some(rest) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
        None => ("", target),
    };
    let server = match (fixed, absolute) {
        (Some(server), _) => server.clone(),
        (None, Some(_)) => Upstream::https(authority).map_err(bad)?,
        (None, None) => {
            let advice = "this is a proxy: the request must name http://HOST[:PORT]/";
            return Err(bad(advice));
        }
    };
    let slash = if path.starts_with(['/', '*']) {
        ""
    } else {
        "/"
    };
    Ok((server, format!("{slash}{path}")))
}

fn is_for_the_server(name: &str, received: &HeaderMap) -> bool {
    let is = |other: &str| name.eq_ignore_ascii_case(other);
    let is_named_by_connection = (received.get_all(CONNECTION).iter())
        .flat_map(|value| value.as_bytes().split(|&byte| byte == b','))
        .any(|token| token.trim_ascii().eq_ignore_ascii_case(name.as_bytes()));
    let is_of_this_hop = HOP_BY_HOP.into_iter().chain(["host", "expect"]).any(is);
    // Without its length, the server would read a body as the next request.
    is("content-length") || !(is_of_this_hop || is_named_by_connection)
}
