//! Where one request ends in a stream. This decides no verdict: [`crate::parse`] accepts only one
//! whole request, and none starts with another.

use zkmbc_statement::Protocol;

use crate::{dot, http};

/// The length of the request that `stream` starts with, once enough has come to tell. It may
/// exceed the stream's. With no protocol, all that has come is one request.
pub fn request_len(protocol: Option<Protocol>, stream: &[u8]) -> Option<usize> {
    match protocol {
        Some(Protocol::Dot) => dot::request_len(stream),
        Some(Protocol::Http | Protocol::Doh) => http::native::request_len(stream),
        None => Some(stream.len()),
    }
}

/// Where the first request in `stream` ends, if all of it has come. One of more than `longest`
/// bytes ends a byte past that limit, so that it is denied and not awaited.
pub fn request_end(protocol: Option<Protocol>, longest: usize, stream: &[u8]) -> Option<usize> {
    let too_long = longest.saturating_add(1);
    let end = request_len(protocol, stream).map_or(too_long, |it| it.min(too_long));
    (1..=stream.len()).contains(&end).then_some(end)
}
