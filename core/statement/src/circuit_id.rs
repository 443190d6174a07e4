//! Names for the circuits of a bundle.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Cipher;

/// What a circuit is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Binds a key commitment to a handshake, once for each connection.
    Opening,
    /// Shows that one record obeys the policy.
    Record,
    /// Commits to the keystream of a record that is not yet written.
    Pad,
    /// Shows that one record obeys the policy, given the commitment to its pad.
    Online,
    /// Binds a key commitment to a ClientHello's first pre-shared key, for early data.
    EarlyOpening,
    /// Like `Opening`, from the key exchange and the whole transcript.
    BaselineOpening,
    /// Adds a record's content to the committed backlog.
    Append,
    /// Takes one request that obeys the policy from the front of that backlog.
    Request,
    /// Like `Opening`, and binds a commitment to the server's key too.
    DuplexOpening,
    /// Shows that the response to the first request obeys the policy, and holds what is revealed.
    Response,
    /// Of a stream: reads part of a request's head.
    Head,
    /// Of a stream: shows that a head ends with the public text, and obeys the policy.
    HeadEnd,
    /// Of a stream: shows that a record has the public text.
    Known,
    /// Of a stream: searches part of a body.
    Body,
    /// Of a stream: shows only that a record is application data.
    Unread,
    /// Of an exchange: decrypts, and shows that the outline's text is there.
    Decrypt,
    /// Of an exchange: reads part of the request's head.
    RequestHead,
    /// Of an exchange: compares part of the request's body.
    RequestBody,
    /// Of an exchange: shows that the request passes the checks that do not read the response.
    RequestEnd,
    /// Of an exchange: reads part of a response's head.
    ResponseHead,
    /// Of an exchange: shows that no line ends within the extensions of chunks.
    ChunkExtension,
    /// Of an exchange: reads part of the response's body.
    ResponseBody,
    /// Of an exchange: shows that the other checks hold.
    ResponseEnd,
}

impl Role {
    /// The name in file names and reports.
    pub fn name(self) -> &'static str {
        match self {
            Role::Opening => "opening",
            Role::Record => "record",
            Role::Pad => "pad",
            Role::Online => "online",
            Role::EarlyOpening => "early_opening",
            Role::BaselineOpening => "baseline_opening",
            Role::Append => "append",
            Role::Request => "request",
            Role::DuplexOpening => "duplex_opening",
            Role::Response => "response",
            Role::Head => "head",
            Role::HeadEnd => "head_end",
            Role::Known => "known",
            Role::Body => "body",
            Role::Unread => "unread",
            Role::Decrypt => "decrypt",
            Role::RequestHead => "request_head",
            Role::RequestBody => "request_body",
            Role::RequestEnd => "request_end",
            Role::ResponseHead => "response_head",
            Role::ChunkExtension => "chunk_extension",
            Role::ResponseBody => "response_body",
            Role::ResponseEnd => "response_end",
        }
    }

    /// Whether it is of an [exchange](crate::exchange), and so comes after decryption and serves every cipher.
    pub fn reads_plaintext(self) -> bool {
        matches!(
            self,
            Role::RequestHead
                | Role::RequestBody
                | Role::RequestEnd
                | Role::ResponseHead
                | Role::ChunkExtension
                | Role::ResponseBody
                | Role::ResponseEnd
        )
    }

    /// Whether it proves a [piece](crate::stream::Piece) of a stream.
    pub fn is_of_stream(self) -> bool {
        matches!(
            self,
            Role::Head | Role::HeadEnd | Role::Known | Role::Body | Role::Unread
        )
    }

    /// Whether it binds a key, and so is the same under every policy.
    pub fn is_opening(self) -> bool {
        matches!(
            self,
            Role::Opening | Role::EarlyOpening | Role::BaselineOpening | Role::DuplexOpening
        )
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One circuit of a bundle. It depends only on public values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CircuitId {
    pub role: Role,
    pub cipher: Cipher,
    /// The bytes that it opens: of a record, a request, a response, or the baseline opening's flight.
    pub max_record: Option<usize>,
    /// Whether it reads a record as HTTP/2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub http2: bool,
}

impl CircuitId {
    fn new(role: Role, cipher: Cipher, max_record: Option<usize>) -> Self {
        Self {
            role,
            cipher,
            max_record,
            http2: false,
        }
    }

    /// The opening circuit for `cipher`.
    pub fn opening(cipher: Cipher) -> Self {
        Self::new(Role::Opening, cipher, None)
    }

    pub fn early_opening(cipher: Cipher) -> Self {
        Self::new(Role::EarlyOpening, cipher, None)
    }

    pub fn baseline_opening(cipher: Cipher, max_flight: usize) -> Self {
        Self::new(Role::BaselineOpening, cipher, Some(max_flight))
    }

    /// The circuit for records of up to `max_record` bytes.
    pub fn record(cipher: Cipher, max_record: usize) -> Self {
        Self::new(Role::Record, cipher, Some(max_record))
    }

    /// The circuit for pads that cover `length` bytes of content.
    pub fn pad(cipher: Cipher, length: usize) -> Self {
        Self::new(Role::Pad, cipher, Some(length))
    }

    /// The circuit for records under such a pad.
    pub fn online(cipher: Cipher, length: usize) -> Self {
        Self::new(Role::Online, cipher, Some(length))
    }

    pub fn append(cipher: Cipher, max_record: usize) -> Self {
        Self::new(Role::Append, cipher, Some(max_record))
    }

    pub fn request(cipher: Cipher, max_request: usize) -> Self {
        Self::new(Role::Request, cipher, Some(max_request))
    }

    pub fn duplex_opening(cipher: Cipher) -> Self {
        Self::new(Role::DuplexOpening, cipher, None)
    }

    pub fn response(cipher: Cipher, max_response: usize) -> Self {
        Self::new(Role::Response, cipher, Some(max_response))
    }

    /// The circuit for pieces of a stream with up to `length` bytes.
    pub fn piece(role: Role, cipher: Cipher, length: usize) -> Self {
        Self::new(role, cipher, Some(length))
    }

    /// The twin of a record or online circuit that reads HTTP/2, or the one that does not.
    pub fn over_http2(self, http2: bool) -> Self {
        Self { http2, ..self }
    }

    /// Such as `opening-aes128`, `record-chacha20-255` or `online-aes128-255-h2`.
    pub fn name(&self) -> String {
        let size = self
            .max_record
            .map(|size| format!("-{size}"))
            .unwrap_or_default();
        if self.role.reads_plaintext() {
            return format!("{}{size}", self.role);
        }
        let version = if self.http2 { "-h2" } else { "" };
        format!("{}-{}{size}{version}", self.role, self.cipher)
    }
}

impl fmt::Display for CircuitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name())
    }
}
