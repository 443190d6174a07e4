//! From requests to plaintext, and from plaintext to responses. Nothing here does I/O.
//!
//! A [`Protocol`] is what one server speaks. When a handshake has settled the HTTP version, the
//! protocol makes that connection's [`Codec`].

pub(crate) mod body;
mod dns;
mod doh;
mod dot;
mod http1;
mod http2;
pub(crate) mod oblivious;
pub(crate) mod response;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use zkmbc_statement::Edition;

use self::body::Upload;
pub(crate) use self::dns::Dns;
pub use self::doh::DohMethod;
pub(crate) use self::http1::{Http, HttpRequest};
use self::oblivious::Opener;
use crate::Error;

pub(crate) trait Protocol: Send + Sync + Sized + 'static {
    type Request: Send + Sync;
    /// A response comes in one part or more.
    type Part: Send;

    /// What an error calls a request.
    const NOUN: &'static str;
    /// How long a server that owes a response may be silent before that is given up.
    const MAX_SILENCE: Duration;
    /// Whether applications wait only seconds, and requests are independent. The queue then sheds
    /// load, and no request waits long behind one that gets no answer.
    const IS_PERISHABLE: bool;
    /// How many requests may wait for a connection.
    const MAX_WAITING: usize;

    fn repeat(request: &Self::Request) -> Repeat;

    /// What follows the request's encoded bytes, as the application gives it.
    fn upload(_: &Self::Request) -> Option<&Upload> {
        None
    }

    fn offers_http2(&self) -> bool;

    /// It writes what the circuits of `edition` take.
    fn codec(&self, is_http2: bool, edition: Edition) -> Box<dyn Codec<Self>>;
}

/// One connection's framing.
pub(crate) trait Codec<P: Protocol>: Send {
    /// The bytes that `request` has if it goes next. A query's padding gives way to `max_record`.
    ///
    /// It changes nothing, so a request that is then denied leaves no trace on the connection.
    fn encode(&self, request: &P::Request, max_record: usize) -> Result<Encoded, Error>;

    /// Whether what another codec of the same protocol has encoded can go next as it is.
    fn accepts(&self, encoded: &Encoded) -> bool;

    /// Notes that these bytes will be sent. No plaintext is pushed between encoding them and this.
    fn commit(&mut self, request: &P::Request, encoded: &Encoded) -> RequestId;

    /// Whether a request may go before those that were committed are answered.
    fn has_room(&self) -> bool;

    /// Whether no further request could be sent.
    fn is_spent(&self) -> bool;

    fn push(&mut self, plaintext: &[u8]);

    /// `None` asks for more plaintext. An error ends the connection.
    fn decode(&mut self) -> Result<Option<Decoded<P::Part>>, Error>;

    /// The last part of a response that lasts until the server closes.
    fn decode_close(&mut self) -> Option<Decoded<P::Part>> {
        None
    }
}

/// When a request may be sent a second time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Repeat {
    Never,
    /// If the connection closes before any response.
    OnLoss,
    /// Also as a keep-alive: it is allowed, and tells the server nothing new.
    Freely,
}

/// Tells apart the requests that await their responses on one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RequestId(u32);

/// A request's plaintext: what the policy is asked about, what is sealed and what is proved.
#[derive(Clone)]
pub(crate) struct Encoded {
    bytes: Bytes,
    form: Form,
}

#[derive(Clone)]
enum Form {
    Plain,
    Oblivious(Arc<Opener>),
    Http2 { is_first: bool, message_len: usize },
}

impl Encoded {
    fn plain(bytes: Vec<u8>) -> Self {
        Self {
            bytes: bytes.into(),
            form: Form::Plain,
        }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The head of an HTTP/1.1 request, and the rest.
    pub fn head_and_body(&self) -> (&[u8], &[u8]) {
        let end = self.bytes.windows(4).position(|it| it == b"\r\n\r\n");
        (self.bytes).split_at(end.map_or(self.bytes.len(), |it| it + 4))
    }

    /// On HTTP/2, whether this is the connection's first record.
    pub fn http2(&self) -> Option<bool> {
        match self.form {
            Form::Http2 { is_first, .. } => Some(is_first),
            Form::Plain | Form::Oblivious(_) => None,
        }
    }
}

/// What has come for one request.
#[derive(Debug, PartialEq)]
pub(crate) struct Decoded<T> {
    pub id: RequestId,
    /// An error here concerns this request alone. After [`Error::Unprocessed`] it may go again.
    pub part: Result<T, Error>,
    pub is_last: bool,
}

impl<T> Decoded<T> {
    fn last(id: RequestId, part: Result<T, Error>) -> Self {
        Self {
            id,
            part,
            is_last: true,
        }
    }
}
