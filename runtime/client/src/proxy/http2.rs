//! HTTP/2 towards an application (RFC 9113). Each stream becomes one request of HTTP/1.1.

use std::future::poll_fn;
use std::pin::pin;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use http::header::COOKIE;
use http::request::Parts;
use http::{Method, StatusCode, Version};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::headers::Headers;
use super::request::{Head, Request, Site};
use super::response::Response;
use super::{LINGER_PAUSE, LOCAL_TIMEOUT, MAX_HEAD, MAX_HEADERS, MAX_LINGER};
use crate::Error;
use crate::codec::body::{ABANDONED, Body, BodySender, Delimiter};

const MAX_STREAMS: u32 = 100;
/// What one upload may have sent ahead. The connection's window has room for all, so that an
/// upload that waits for its turn holds up no other.
const STREAM_WINDOW: u32 = 256 * 1024;
/// HTTP/2 counts 32 bytes more for each header.
const MAX_HEADER_LIST: u32 = (MAX_HEAD + 32 * MAX_HEADERS) as u32;

/// Answers requests side by side, until the connection ends.
pub(super) async fn serve<F: Future<Output = Response> + Send + 'static>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    site: &Site,
    answer: impl Fn(Request) -> F,
) {
    let handshake = h2::server::Builder::new()
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEADER_LIST)
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(MAX_STREAMS * STREAM_WINDOW)
        .handshake(stream);
    let Ok(Ok(mut connection)) = timeout(LOCAL_TIMEOUT, handshake).await else {
        return;
    };
    let (mut exchanges, mut is_closing) = (JoinSet::new(), false);
    loop {
        tokio::select! {
            accepted = connection.accept() => match accepted {
                Some(Ok((request, reply))) => _ = exchanges.spawn(start(request, reply, site, &answer)),
                _ => return,
            },
            Some(_) = exchanges.join_next() => {}
            () = sleep(LOCAL_TIMEOUT), if exchanges.is_empty() => {
                if std::mem::replace(&mut is_closing, true) {
                    return;
                }
                connection.graceful_shutdown();
            }
        }
    }
}

fn start<F: Future<Output = Response>>(
    request: http::Request<RecvStream>,
    reply: SendResponse<Bytes>,
    site: &Site,
    answer: &dyn Fn(Request) -> F,
) -> impl Future<Output = ()> + use<F> {
    let ((parts, input), (sender, body, wanted)) = (request.into_parts(), Body::channel());
    let head = head(&parts);
    let wanted = Some(wanted).filter(|_| head.expects_continue());
    let answer = request_of(head, !input.is_end_stream(), body, site).map(answer);
    let answer = async {
        match answer {
            Ok(answer) => answer.await,
            Err(refusal) => refusal,
        }
    };
    exchange(
        input,
        sender,
        respond(reply, answer, wanted, parts.method == Method::HEAD),
    )
}

fn head(parts: &Parts) -> Head {
    let mut headers = Headers::default();
    for (name, value) in parts.headers.iter().filter(|it| it.0 != COOKIE) {
        headers.add(name.as_str(), value.as_bytes());
    }
    // RFC 9113, sections 8.2.3 and 8.3.1.
    let cookies = Vec::from_iter(parts.headers.get_all(COOKIE).iter().map(|it| it.as_bytes()));
    if !cookies.is_empty() {
        headers.add("cookie", cookies.join(&b"; "[..]));
    }
    if let Some(authority) = parts.uri.authority() {
        headers.set("host", authority.to_string());
    }
    Head {
        method: parts.method.clone(),
        target: parts
            .uri
            .path_and_query()
            .map_or("/", |it| it.as_str())
            .to_owned(),
        version: Version::HTTP_11,
        headers,
    }
}

fn request_of(head: Head, has_body: bool, body: Body, site: &Site) -> Result<Request, Response> {
    if head.method == Method::CONNECT {
        let text = "there is no CONNECT on HTTP/2";
        return Err(Response::own(StatusCode::NOT_IMPLEMENTED, text));
    } else if head.size() > MAX_HEAD {
        let status = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
        return Err(Response::own(status, "a request's head may have 64 KiB"));
    }
    let delimiter = match head.body_length()? {
        None if has_body => Delimiter::Chunks,
        length => Delimiter::Length(length.unwrap_or(0)),
    };
    Request::new(head, delimiter, body, site)
}

/// `responding` tells whether the server still wants the body.
async fn exchange(
    mut input: RecvStream,
    sender: BodySender,
    responding: impl Future<Output = bool>,
) {
    {
        let mut reading = pin!(async {
            let outcome = read_body(&mut input, &sender).await;
            sender.finish(outcome).await;
        });
        let mut responding = pin!(responding);
        tokio::select! {
            () = &mut reading => {
                responding.await;
            }
            wants_body = &mut responding => if wants_body {
                reading.await;
            },
        }
    }
    // Some programs lose the response if their upload is reset.
    let discarding = async {
        while let Ok(Some(Ok(data))) = timeout(LINGER_PAUSE, input.data()).await {
            let _ = input.flow_control().release_capacity(data.len());
        }
    };
    let _ = timeout(MAX_LINGER, discarding).await;
}

async fn read_body(input: &mut RecvStream, sender: &BodySender) -> Result<(), Error> {
    while let Some(data) = (timeout(LOCAL_TIMEOUT, input.data()).await).map_err(|_| ABANDONED)? {
        let data = data.map_err(|_| ABANDONED)?;
        let _ = input.flow_control().release_capacity(data.len());
        if !sender.send(data).await {
            return Err(ABANDONED);
        }
    }
    Ok(())
}

/// Tells whether the response was a success, and was delivered whole.
async fn respond(
    mut reply: SendResponse<Bytes>,
    answer: impl Future<Output = Response>,
    mut wanted: Option<oneshot::Receiver<()>>,
    is_head: bool,
) -> bool {
    let mut answer = pin!(answer);
    let mut response = loop {
        tokio::select! {
            response = &mut answer => break response,
            _ = poll_fn(|context| reply.poll_reset(context)) => return false,
            Some(signal) = async { Some(wanted.as_mut()?.await) } => {
                wanted = None;
                if signal.is_ok() {
                    ask_for_body(&mut reply);
                }
            }
        }
    };
    // A server that accepts a request early still gets all of its body.
    if wanted.is_some() && response.status.is_success() {
        ask_for_body(&mut reply);
    }
    let mut head = http::Response::builder().status(response.status);
    for (name, value) in &response.headers.0 {
        head = head.header(name, value.trim_ascii());
    }
    let has_body = !is_head && !matches!(response.status.as_u16(), 204 | 304);
    let Ok(Ok(mut output)) = head.body(()).map(|it| reply.send_response(it, !has_body)) else {
        reply.send_reset(Reason::INTERNAL_ERROR);
        return false;
    };
    if has_body && write_body(&mut output, &mut response).await.is_none() {
        output.send_reset(Reason::INTERNAL_ERROR);
        return false;
    }
    response.status.is_success()
}

fn ask_for_body(reply: &mut SendResponse<Bytes>) {
    let mut interim = http::Response::new(());
    *interim.status_mut() = StatusCode::CONTINUE;
    let _ = reply.send_informational(interim);
}

/// `None` if it is cut.
async fn write_body(output: &mut SendStream<Bytes>, response: &mut Response) -> Option<()> {
    loop {
        let piece = tokio::select! {
            piece = response.next() => piece.ok()?,
            _ = poll_fn(|context| output.poll_reset(context)) => return None,
        };
        let Some(mut piece) = piece else {
            return output.send_data(Bytes::new(), true).ok();
        };
        while !piece.is_empty() {
            output.reserve_capacity(piece.len());
            while output.capacity() == 0 {
                let room = poll_fn(|context| output.poll_capacity(context));
                timeout(LOCAL_TIMEOUT, room).await.ok()??.ok()?;
            }
            let count = output.capacity().min(piece.len());
            output.send_data(piece.split_to(count), false).ok()?;
        }
    }
}
