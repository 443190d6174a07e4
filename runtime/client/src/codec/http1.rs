//! HTTP/1.1 (RFC 9112), one request at a time.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Version};
use zkmbc_statement::Edition;

use super::body::Upload;
use super::response::{Framing, ResponsePart, ResponseReader};
use super::{Codec, Decoded, Encoded, Protocol, Repeat, RequestId};
use crate::Error;

pub(super) const ONLY_REQUEST: RequestId = RequestId(0);

/// A request as its server is to get it.
pub(crate) struct HttpRequest {
    pub method: Method,
    /// The path and the query, or `*`.
    pub target: String,
    pub version: Version,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Bytes,
    /// In place of `body`, one that is sent as it comes.
    pub upload: Option<Upload>,
}

pub(crate) struct Http;

impl Protocol for Http {
    type Request = HttpRequest;
    type Part = ResponsePart;

    const NOUN: &'static str = "the request";
    const MAX_SILENCE: Duration = Duration::from_secs(600);
    const IS_PERISHABLE: bool = false;
    const MAX_WAITING: usize = 256;

    fn repeat(request: &HttpRequest) -> Repeat {
        match request.method {
            _ if request.upload.is_some() => Repeat::Never,
            Method::GET | Method::HEAD | Method::OPTIONS => Repeat::OnLoss,
            _ => Repeat::Never,
        }
    }

    fn upload(request: &HttpRequest) -> Option<&Upload> {
        request.upload.as_ref()
    }

    fn offers_http2(&self) -> bool {
        false
    }

    fn codec(&self, _: bool, _: Edition) -> Box<dyn Codec<Self>> {
        Box::new(Http1::default())
    }
}

#[derive(Default)]
pub(super) struct Http1 {
    /// Set while a response is awaited.
    reader: Option<ResponseReader>,
    is_spent: bool,
}

impl Http1 {
    pub fn await_response(&mut self, framing: Framing) -> RequestId {
        self.reader = Some(ResponseReader::new(framing));
        ONLY_REQUEST
    }

    pub fn is_idle(&self) -> bool {
        self.reader.is_none()
    }

    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    pub fn push(&mut self, plaintext: &[u8]) {
        match &mut self.reader {
            Some(reader) => reader.push(plaintext),
            None => self.is_spent = true,
        }
    }

    pub fn next_part(&mut self) -> Result<Option<ResponsePart>, Error> {
        let Some(reader) = &mut self.reader else {
            return Ok(None);
        };
        let part = reader.next_part()?;
        if part == Some(ResponsePart::End) {
            self.stop_reading();
        }
        Ok(part)
    }

    pub fn part_at_close(&self) -> Option<ResponsePart> {
        (self.reader.as_ref()?.ends_at_close()).then_some(ResponsePart::End)
    }

    /// Before the end of the response, this spends the connection.
    pub fn stop_reading(&mut self) {
        self.is_spent |= (self.reader.take()).is_some_and(|it| !it.leaves_connection_usable());
    }
}

impl Codec<Http> for Http1 {
    fn encode(&self, request: &HttpRequest, _: usize) -> Result<Encoded, Error> {
        let minor = u8::from(request.version != Version::HTTP_10);
        let start = format!("{} {} HTTP/1.{minor}\r\n", request.method, request.target);
        let mut bytes = start.into_bytes();
        for (name, value) in &request.headers {
            bytes.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        bytes.extend_from_slice(&request.body);
        Ok(Encoded::plain(bytes))
    }

    fn accepts(&self, _: &Encoded) -> bool {
        true
    }

    fn commit(&mut self, request: &HttpRequest, _: &Encoded) -> RequestId {
        self.await_response(match request.method {
            _ if request.upload.as_ref().is_some_and(Upload::is_websocket) => Framing::Upgrade,
            Method::HEAD => Framing::HeadOnly,
            _ => Framing::WithBody,
        })
    }

    fn has_room(&self) -> bool {
        self.is_idle()
    }

    fn is_spent(&self) -> bool {
        self.is_spent
    }

    fn push(&mut self, plaintext: &[u8]) {
        Self::push(self, plaintext);
    }

    fn decode(&mut self) -> Result<Option<Decoded<ResponsePart>>, Error> {
        Ok(self.next_part()?.map(decoded))
    }

    fn decode_close(&mut self) -> Option<Decoded<ResponsePart>> {
        self.part_at_close().map(decoded)
    }
}

fn decoded(part: ResponsePart) -> Decoded<ResponsePart> {
    Decoded {
        id: ONLY_REQUEST,
        is_last: part == ResponsePart::End,
        part: Ok(part),
    }
}
