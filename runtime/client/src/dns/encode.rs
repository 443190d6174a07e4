//! A query as its upstream takes it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use zkmbc_parsers::http2::Post;

use super::message::Query;
use super::oblivious::{self, Opener};
use crate::lane::{Repeat, Request};
use crate::response::Framing;
use crate::{Error, Upstream};

const MEDIA_TYPE: &str = "application/dns-message";

/// How a query travels to an `https://` resolver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DohMethod {
    /// In the URL, as base64url.
    Get,
    /// As the body.
    #[default]
    Post,
}

/// The best padded request that fits a record, or else the shortest. An oblivious one comes with its opener.
pub(super) fn encode(
    query: &Query,
    upstream: &Upstream,
    method: DohMethod,
    max_record: usize,
) -> Result<(Request, Option<Opener>), Error> {
    let (mut bytes, mut post, mut opener) = (Vec::new(), None, None);
    let host = upstream.authority();
    for message in query.outgoing() {
        bytes = match (upstream.doh_path(), &upstream.oblivious, method) {
            (None, ..) => [&(message.len() as u16).to_be_bytes()[..], &message].concat(),
            (Some(path), Some(target), _) => {
                let (body, secret) = target.seal(&message)?;
                opener = Some(secret);
                post_request(
                    &host,
                    &[path, &target.parameters].concat(),
                    oblivious::MEDIA_TYPE,
                    &body,
                )
            }
            (Some(path), None, DohMethod::Get) => {
                let encoded = BASE64_URL_SAFE_NO_PAD.encode(&message);
                format!("GET {path}?dns={encoded} HTTP/1.1\r\nHost: {host}\r\nAccept: {MEDIA_TYPE}\r\n\r\n").into_bytes()
            }
            (Some(path), None, DohMethod::Post) => post_request(&host, path, MEDIA_TYPE, &message),
        };
        post = over_http2(upstream, method, message);
        if bytes.len() <= max_record {
            break;
        }
    }
    let framing = if upstream.path.is_some() {
        Framing::Http
    } else {
        Framing::Dns
    };
    Ok((
        Request {
            bytes,
            framing,
            repeat: Repeat::Freely,
            post,
        },
        opener,
    ))
}

/// `None` if this upstream's queries cannot go that way.
pub(super) fn over_http2(upstream: &Upstream, method: DohMethod, message: Vec<u8>) -> Option<Post> {
    let post = Post {
        authority: upstream.authority(),
        path: upstream.doh_path()?.to_owned(),
        message,
    };
    (post.fits() && method == DohMethod::Post && upstream.oblivious.is_none()).then_some(post)
}

fn post_request(host: &str, target: &str, media_type: &str, body: &[u8]) -> Vec<u8> {
    let start = format!("POST {target} HTTP/1.1\r\nHost: {host}\r\nAccept: {media_type}\r\n");
    let content = format!(
        "Content-Type: {media_type}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    [start.as_bytes(), content.as_bytes(), body].concat()
}
