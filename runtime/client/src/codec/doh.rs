//! DNS over HTTPS (RFC 8484), on either HTTP version.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use zkmbc_parsers::http2::Post;
use zkmbc_statement::Edition;

use super::dns::best_padded;
use super::http1::{Http1, ONLY_REQUEST};
use super::http2::Http2;
use super::oblivious::{self, Target};
use super::response::{Framing, ResponseHead, ResponsePart};
use super::{Codec, Decoded, Dns, Encoded, Form, RequestId};
use crate::dns::{Query, aged};
use crate::{Error, Upstream};

const MEDIA_TYPE: &str = "application/dns-message";
const MAX_MESSAGE: usize = u16::MAX as usize;

/// How a query travels to an `https://` resolver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DohMethod {
    /// In the URL, as base64url.
    Get,
    /// As the body.
    #[default]
    Post,
}

/// What has come of the response to one query.
struct Answer {
    form: Form,
    status: Option<u16>,
    /// The seconds that it has lain in HTTP caches.
    age: u32,
    body: Vec<u8>,
}

impl Answer {
    fn to(query: &Encoded) -> Self {
        Self {
            form: query.form.clone(),
            status: None,
            age: 0,
            body: Vec::new(),
        }
    }

    /// Gives the DNS message once the response has ended.
    fn add(&mut self, part: ResponsePart) -> Result<Option<Vec<u8>>, Error> {
        match part {
            ResponsePart::Head(head) => (self.status, self.age) = (Some(head.status), age(&head)),
            ResponsePart::Body(bytes) if self.body.len() + bytes.len() <= MAX_MESSAGE => {
                self.body.extend(bytes);
            }
            ResponsePart::Body(_) => return Err(Error::response("it exceeds 64 KiB")),
            ResponsePart::End => return self.message().map(Some),
        }
        Ok(None)
    }

    fn message(&mut self) -> Result<Vec<u8>, Error> {
        match (self.status, &self.form) {
            (Some(200..300), Form::Oblivious(opener)) => opener.open(&self.body),
            // RFC 9230 says 401, and some targets say 400.
            (Some(status @ (400 | 401)), Form::Oblivious(_)) => Err(Error::StaleKey(status)),
            (Some(200..300), Form::Plain | Form::Http2 { .. }) => Ok(aged(&self.body, self.age)),
            (Some(505), Form::Plain) => Err(Error::response(
                "the resolver takes only HTTP/2 (status 505), which needs POST, no --http1, \
                 and policies that read only `doh` fields",
            )),
            (Some(status), _) => Err(Error::response(format!("it has HTTP status {status}"))),
            (None, _) => Err(Error::response("it has no head")),
        }
    }
}

/// RFC 9111, section 5.1: the first value counts, and one that is no number does not.
fn age(head: &ResponseHead) -> u32 {
    let mut ages = head
        .headers
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case("age"));
    let first = ages
        .next()
        .and_then(|(_, it)| str::from_utf8(it).ok()?.split(',').next());
    match first.map(str::trim) {
        Some(digits) if !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()) => {
            digits.parse().unwrap_or(u32::MAX)
        }
        _ => 0,
    }
}

/// One query at a time, by GET, by POST or oblivious.
pub(super) struct DohOnHttp1 {
    host: String,
    path: String,
    method: DohMethod,
    oblivious: Option<Target>,
    http: Http1,
    answer: Option<Answer>,
}

impl DohOnHttp1 {
    pub fn new(upstream: &Upstream, path: &str, method: DohMethod) -> Self {
        Self {
            host: upstream.authority(),
            path: path.to_owned(),
            method,
            oblivious: upstream.oblivious.clone(),
            http: Http1::default(),
            answer: None,
        }
    }

    fn get(&self, message: &[u8]) -> Vec<u8> {
        let (path, host, dns) = (
            &self.path,
            &self.host,
            BASE64_URL_SAFE_NO_PAD.encode(message),
        );
        format!("GET {path}?dns={dns} HTTP/1.1\r\nHost: {host}\r\nAccept: {MEDIA_TYPE}\r\n\r\n")
            .into()
    }

    fn post(&self, parameters: &str, media_type: &str, body: &[u8]) -> Vec<u8> {
        let (path, host, length) = (&self.path, &self.host, body.len());
        let head = format!(
            "POST {path}{parameters} HTTP/1.1\r\nHost: {host}\r\nAccept: {media_type}\r\n\
             Content-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n"
        );
        [head.as_bytes(), body].concat()
    }

    fn add(&mut self, part: ResponsePart) -> Option<Decoded<Vec<u8>>> {
        let message = self.answer.as_mut()?.add(part).transpose()?;
        self.answer = None;
        self.http.stop_reading();
        Some(Decoded::last(ONLY_REQUEST, message))
    }
}

impl Codec<Dns> for DohOnHttp1 {
    fn encode(&self, query: &Query, max_record: usize) -> Result<Encoded, Error> {
        best_padded(query, max_record, |message| {
            Ok(match (&self.oblivious, self.method) {
                (Some(target), _) => {
                    let (body, opener) = target.seal(&message)?;
                    Encoded {
                        bytes: (self.post(&target.parameters, oblivious::MEDIA_TYPE, &body)).into(),
                        form: Form::Oblivious(opener.into()),
                    }
                }
                (None, DohMethod::Get) => Encoded::plain(self.get(&message)),
                (None, DohMethod::Post) => Encoded::plain(self.post("", MEDIA_TYPE, &message)),
            })
        })
    }

    fn accepts(&self, encoded: &Encoded) -> bool {
        encoded.http2().is_none()
    }

    fn commit(&mut self, _: &Query, encoded: &Encoded) -> RequestId {
        self.answer = Some(Answer::to(encoded));
        self.http.await_response(Framing::WithBody)
    }

    fn has_room(&self) -> bool {
        self.http.is_idle()
    }

    fn is_spent(&self) -> bool {
        self.http.is_spent()
    }

    fn push(&mut self, plaintext: &[u8]) {
        self.http.push(plaintext);
    }

    fn decode(&mut self) -> Result<Option<Decoded<Vec<u8>>>, Error> {
        while let Some(part) = self.http.next_part()? {
            if let Some(answer) = self.add(part) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    fn decode_close(&mut self) -> Option<Decoded<Vec<u8>>> {
        self.add(self.http.part_at_close()?)
    }
}

/// Many queries at a time, by POST.
pub(super) struct DohOnHttp2 {
    authority: String,
    path: String,
    edition: Edition,
    http: Http2,
    answers: BTreeMap<RequestId, Answer>,
}

impl DohOnHttp2 {
    pub fn new(upstream: &Upstream, path: &str, edition: Edition) -> Self {
        Self {
            edition,
            authority: upstream.authority(),
            path: path.to_owned(),
            http: Http2::new(),
            answers: BTreeMap::new(),
        }
    }

    /// Whether this upstream's queries fit the one framing that the circuits accept.
    pub fn carries(upstream: &Upstream, method: DohMethod) -> bool {
        let fits = |path| {
            Self::new(upstream, path, Edition::NEWEST)
                .post(Vec::new())
                .fits()
        };
        method == DohMethod::Post
            && upstream.oblivious.is_none()
            && upstream.doh_path().is_some_and(fits)
    }

    fn post(&self, message: Vec<u8>) -> Post {
        Post {
            authority: self.authority.clone(),
            path: self.path.clone(),
            message,
            states_length: self.edition >= Edition::Two,
        }
    }
}

impl Codec<Dns> for DohOnHttp2 {
    fn encode(&self, query: &Query, max_record: usize) -> Result<Encoded, Error> {
        best_padded(query, max_record, |message| {
            Ok(Encoded {
                form: Form::Http2 {
                    is_first: self.http.is_fresh(),
                    message_len: message.len(),
                },
                bytes: self.http.record(&self.post(message)).into(),
            })
        })
    }

    /// A record names its stream, and carries what its own connection owes the server.
    fn accepts(&self, _: &Encoded) -> bool {
        false
    }

    fn commit(&mut self, _: &Query, encoded: &Encoded) -> RequestId {
        let Form::Http2 { message_len, .. } = encoded.form else {
            unreachable!("this codec accepts only what it has encoded");
        };
        let id = RequestId(self.http.open_stream(message_len));
        self.answers.insert(id, Answer::to(encoded));
        id
    }

    fn has_room(&self) -> bool {
        self.http.has_room()
    }

    fn is_spent(&self) -> bool {
        self.http.is_spent()
    }

    fn push(&mut self, plaintext: &[u8]) {
        self.http.push(plaintext);
    }

    fn decode(&mut self) -> Result<Option<Decoded<Vec<u8>>>, Error> {
        while let Some((stream, parts)) = self.http.next_frame()? {
            let id = RequestId(stream);
            let Some(answer) = self.answers.get_mut(&id) else {
                continue;
            };
            let message = match parts {
                Ok(parts) => parts.into_iter().find_map(|it| answer.add(it).transpose()),
                Err(reset) => Some(Err(reset)),
            };
            if let Some(message) = message {
                self.answers.remove(&id);
                return Ok(Some(Decoded::last(id, message)));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstream() -> Upstream {
        "https://dns.example".parse().unwrap()
    }

    #[test]
    fn only_a_committed_query_uses_up_the_greeting_and_a_stream() {
        let (mut codec, query) = (
            DohOnHttp2::new(&upstream(), "/q", Edition::NEWEST),
            Query::of("a.example."),
        );
        let [denied, first] = [(); 2].map(|()| codec.encode(&query, 500).unwrap());
        assert_eq!((&denied.bytes, denied.http2()), (&first.bytes, Some(true)));
        assert!(first.bytes.starts_with(zkmbc_parsers::http2::PREFACE));
        assert_eq!(codec.commit(&query, &first), RequestId(1));

        let second = codec.encode(&query, 500).unwrap();
        assert_eq!(second.http2(), Some(false));
        assert!(!second.bytes.starts_with(zkmbc_parsers::http2::PREFACE));
        assert_eq!(codec.commit(&query, &second), RequestId(3));
    }

    #[test]
    fn padding_is_fitted_to_the_bytes_of_the_version_that_is_spoken() {
        let (query, upstream) = (Query::of("a.example."), upstream());
        let codecs: [&dyn Codec<Dns>; 2] = [
            &DohOnHttp1::new(&upstream, "/q", DohMethod::Post),
            &DohOnHttp2::new(&upstream, "/q", Edition::NEWEST),
        ];
        for codec in codecs {
            assert_eq!(codec.encode(&query, 200).unwrap().bytes.len(), 200);
        }
    }

    #[test]
    fn a_bad_response_fails_its_query_and_only_an_unfinished_one_spends_the_connection() {
        let long = format!(
            "200 OK\r\nContent-Length: 99999\r\n\r\n{}",
            "x".repeat(70_000)
        );
        for (response, message, is_spent) in [
            (
                "200 OK\r\nContent-Length: 2\r\n\r\nab",
                Ok(b"ab".to_vec()),
                false,
            ),
            (
                "400 No\r\nContent-Length: 0\r\n\r\n",
                Err("it has HTTP status 400"),
                false,
            ),
            (&long, Err("it exceeds 64 KiB"), true),
        ] {
            let query = Query::of("a.example.");
            let mut codec = DohOnHttp1::new(&upstream(), "/q", DohMethod::Get);
            let id = codec.commit(&query, &codec.encode(&query, 500).unwrap());
            assert!(!codec.has_room());
            codec.push(format!("HTTP/1.1 {response}").as_bytes());
            let expected = Decoded::last(id, message.map_err(Error::response));
            assert_eq!(
                (codec.decode(), codec.is_spent()),
                (Ok(Some(expected)), is_spent)
            );
        }
    }
}
