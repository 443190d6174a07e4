//! Turns an application's request into one to the server (RFC 9112, section 3.2).

use http::{Method, StatusCode, Version};
use zkmbc_statement::Coverage;

use super::decode::Codings;
use super::headers::Headers;
use super::response::Response;
use crate::codec::HttpRequest;
use crate::codec::body::{Body, Delimiter, Upload, WRONG_LENGTH};
use crate::proving::{PolicySlot, Terms};
use crate::{Error, Upstream};

/// A body that is this short goes in one flight with its head.
const SHORT_BODY: usize = 64 * 1024;
/// For a policy that takes a request only whole.
const MAX_WHOLE_BODY: usize = 16 << 20;
/// A body that is too long is read so far, to tell its true length.
const MAX_COUNTED: usize = 1 << 30;

/// Which server a local connection's requests are for.
pub(super) enum Site {
    /// The one that each names.
    Any,
    /// This one, whatever they name.
    Fixed(Upstream),
    /// The one that CONNECT named. Host goes on as the application wrote it.
    Tunnel(Upstream),
}

pub(super) struct Head {
    pub method: Method,
    pub target: String,
    pub version: Version,
    pub headers: Headers,
}

pub(super) struct Request {
    pub server: Upstream,
    /// With no header of the application's hop.
    head: Head,
    delimiter: Delimiter,
    body: Body,
}

pub(super) fn bad(text: impl ToString) -> Response {
    Response::own(StatusCode::BAD_REQUEST, text)
}

impl Head {
    /// The value of Content-Length, if there is one.
    pub fn body_length(&self) -> Result<Option<usize>, Response> {
        let unclear = || bad("the request's Content-Length is not one number");
        match &self.headers.tokens("content-length")[..] {
            [] => Ok(None),
            [only] if !only.starts_with('+') => only.parse().map(Some).map_err(|_| unclear()),
            _ => Err(unclear()),
        }
    }

    pub fn expects_continue(&self) -> bool {
        self.version == Version::HTTP_11 && self.headers.has_token("expect", "100-continue")
    }

    /// Its bytes on HTTP/1.1.
    pub fn size(&self) -> usize {
        let line = |(name, value): &(String, Vec<u8>)| name.len() + value.len() + ": \r\n".len();
        let lines: usize = self.headers.0.iter().map(line).sum();
        self.method.as_str().len() + self.target.len() + "  HTTP/1.1\r\n\r\n".len() + lines
    }
}

impl Request {
    pub fn new(
        mut head: Head,
        delimiter: Delimiter,
        body: Body,
        site: &Site,
    ) -> Result<Self, Response> {
        let (server, target) = destination(&head.target, site)?;
        let host = match (site, &Vec::from_iter(head.headers.values("host"))[..]) {
            (Site::Tunnel(_), [written]) => written.to_vec(),
            (Site::Tunnel(_), [_, _, ..]) => return Err(bad("the request has two Host headers")),
            _ => server.authority().into_bytes(),
        };
        head.target = target;
        head.headers.remove_hop_by_hop();
        head.headers.remove(&["host", "expect"]);
        head.headers.0.insert(0, ("Host".to_owned(), host));
        Ok(Self {
            server,
            head,
            delimiter,
            body,
        })
    }

    pub fn is_websocket(&self) -> bool {
        self.delimiter == Delimiter::WebSocket
    }

    /// The request in a form that these terms can prove.
    pub async fn fit(self, terms: &Terms) -> Result<HttpRequest, Error> {
        let Self {
            mut head,
            mut delimiter,
            mut body,
            ..
        } = self;
        if terms.searches_body()
            && matches!(delimiter, Delimiter::Length(1..) | Delimiter::Chunks)
            && let Some(codings) = Codings::take_from(&mut head.headers)
        {
            (body, delimiter) = (codings.undo(body), Delimiter::Chunks);
        }
        let is_whole = match delimiter {
            Delimiter::Length(length) => length <= SHORT_BODY || !terms.streams(),
            // HTTP/1.0 has no chunks.
            Delimiter::Chunks => head.version == Version::HTTP_10 || !terms.streams(),
            Delimiter::WebSocket => false,
        };
        let mut content = Vec::new();
        match delimiter {
            Delimiter::Length(0) => require_room(terms, &head, 0)?,
            Delimiter::Length(length) if is_whole => {
                head.headers.set("Content-Length", length.to_string());
                require_room(terms, &head, length)?;
                if gather(&mut body, &mut content).await? != length {
                    return Err(WRONG_LENGTH);
                }
            }
            Delimiter::Chunks if is_whole => {
                let length = gather(&mut body, &mut content).await?;
                head.headers.set("Content-Length", length.to_string());
                require_room(terms, &head, length)?;
            }
            Delimiter::Length(length) => head.headers.set("Content-Length", length.to_string()),
            Delimiter::Chunks => head.headers.add("Transfer-Encoding", "chunked"),
            Delimiter::WebSocket => {
                require_no_search(terms)?;
                head.headers.remove(&["content-length"]);
                head.headers.add_websocket_upgrade();
            }
        }
        Ok(HttpRequest {
            method: head.method,
            target: head.target,
            version: head.version,
            headers: head.headers.0,
            body: content.into(),
            upload: (!is_whole).then(|| Upload::new(body, delimiter)),
        })
    }
}

/// Gives the body's length, and keeps it unless it exceeds [`MAX_WHOLE_BODY`].
async fn gather(body: &mut Body, content: &mut Vec<u8>) -> Result<usize, Error> {
    let mut length = 0;
    while let Some(piece) = body.next().await? {
        length += piece.len();
        if length > MAX_COUNTED {
            return Err(Error::Request("its body exceeds 1 GiB"));
        } else if length <= MAX_WHOLE_BODY {
            content.extend_from_slice(&piece);
        }
    }
    Ok(length)
}

/// For a request that is proved whole. The circuits would give the size of only its first record.
fn require_room(terms: &Terms, head: &Head, body: usize) -> Result<(), Error> {
    let length = body.saturating_add(head.size());
    for policy in terms.enforced().filter(|_| !terms.streams()) {
        let channel = policy.channel();
        let is_one_record =
            policy.plan().cut().is_none() && channel.coverage == Coverage::EveryRecord;
        let (setting, limit) = match channel.max_request {
            Some(limit) => ("max_request", limit),
            None if is_one_record => ("max_record", channel.max_record),
            None => continue,
        };
        if length > limit {
            return Err(Error::Denied {
                policy: policy.name(),
                reason: format!("it has {length} bytes, and {setting} is {limit}"),
            });
        }
    }
    match body {
        0..=MAX_WHOLE_BODY => Ok(()),
        _ => Err(Error::BodyTooLong(body)),
    }
}

/// A WebSocket masks its frames, so no search would find anything in them.
fn require_no_search(terms: &Terms) -> Result<(), Error> {
    match terms.enforced().find(PolicySlot::searches_body) {
        Some(policy) => Err(Error::Denied {
            policy: policy.name(),
            reason: "it asks for a WebSocket, whose frames a rule on content cannot read".into(),
        }),
        None => Ok(()),
    }
}

/// The server, and the target as it is to get it.
fn destination(target: &str, site: &Site) -> Result<(Upstream, String), Response> {
    let absolute = (target.strip_prefix("http://")).or(target.strip_prefix("https://"));
    let (authority, path) = match absolute {
        Some(rest) => rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len())),
        None => ("", target),
    };
    let server = match (site, absolute) {
        (Site::Fixed(server) | Site::Tunnel(server), _) => server.clone(),
        (Site::Any, Some(_)) => Upstream::https(authority).map_err(bad)?,
        (Site::Any, None) => {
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
