//! Turns a request to a proxy into one to the server (RFC 9112, section 3.2).

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, HeaderName, TRANSFER_ENCODING};
use hyper::{HeaderMap, Method, Request, StatusCode, Uri};
use tokio::time::timeout;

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
    let server = server_of(&head.uri, fixed)?;
    let headers = forwarded_headers(&head.headers, &server)?;
    let body = (timeout(LOCAL_TIMEOUT, body.collect()).await)
        .map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the request took too long"))?
        .map_err(|_| bad("the request is cut short"))?;
    let target = match head.uri.query() {
        Some(query) => format!("{}?{query}", head.uri.path()),
        None => head.uri.path().to_owned(),
    };
    let request = HttpRequest {
        method: head.method,
        target,
        version: head.version,
        headers,
        body: body.to_bytes(),
    };
    Ok((server, request))
}

fn server_of(uri: &Uri, fixed: Option<&Upstream>) -> Result<Upstream, Failure> {
    match (uri.scheme_str(), uri.authority(), fixed) {
        (Some("http" | "https"), _, Some(server)) | (None, None, Some(server)) => {
            Ok(server.clone())
        }
        (Some("http" | "https"), Some(authority), None) => {
            Upstream::https(authority.as_str()).map_err(bad)
        }
        _ => Err(bad(
            "this is a proxy: the request must name http://HOST[:PORT]/",
        )),
    }
}

fn forwarded_headers(received: &HeaderMap, server: &Upstream) -> Result<HeaderMap, Failure> {
    let is_named_by_connection = |name: &HeaderName| {
        (received.get_all(CONNECTION).iter())
            .flat_map(|value| value.as_bytes().split(|&byte| byte == b','))
            .any(|token| token.trim_ascii().eq_ignore_ascii_case(name.as_ref()))
    };
    let is_dropped = |name: &HeaderName| {
        HOP_BY_HOP.contains(&name.as_str())
            || [HOST, EXPECT].contains(name)
            // Without its length, the server would read a body as the next request.
            || (name != CONTENT_LENGTH && is_named_by_connection(name))
    };
    let mut headers = HeaderMap::new();
    headers.insert(HOST, server.authority().try_into().map_err(bad)?);
    for (name, value) in received.iter().filter(|(name, _)| !is_dropped(name)) {
        headers.append(name, value.clone());
    }
    Ok(headers)
}
