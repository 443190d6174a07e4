//! What a client says of its request and of the response. None of it is trusted.

/// What the verifier of an attestation has asked to find in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Purpose {
    pub nonce: Option<String>,
    pub recipient: Option<String>,
}

impl Purpose {
    pub const MAX_LEN: usize = 255;

    pub fn check(&self) -> Result<(), BadOutline> {
        let is_fit = |text: &String| {
            (1..=Self::MAX_LEN).contains(&text.len())
                && text.bytes().all(|it| it.is_ascii_graphic())
        };
        let mut texts = self.nonce.iter().chain(&self.recipient);
        texts.all(is_fit).then_some(()).ok_or(BadOutline::Purpose)
    }
}

/// Some bytes of a head that the attestor sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownValue {
    /// Which of the head's shown texts it is.
    pub row: u8,
    /// Where it starts in its head. A header of a response starts at its colon, and ends before LF.
    pub at: u32,
    pub text: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequestOutline {
    pub purpose: Purpose,
    pub method: String,
    /// As it is written.
    pub path: String,
    pub has_query: bool,
    /// That in Host.
    pub port: Option<u16>,
    /// Of the request line and the secret headers.
    pub head_length: u32,
    pub body_length: u32,
    /// A row for each revealed target, parameter and header that is not empty, in the policy's order.
    pub shown: Vec<ShownValue>,
    /// Empty unless the policy reveals it.
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordOutline {
    pub content_type: u8,
    /// Without the type and the padding.
    pub length: u16,
}

/// The line before a chunk, without CRLF.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkLine {
    /// The size, and the byte after it if the line goes on.
    pub start: Vec<u8>,
    /// How many more bytes it has.
    pub hidden: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResponseOutline {
    /// From the first after the server's Finished.
    pub records: Vec<RecordOutline>,
    /// The length of each session ticket in those.
    pub tickets: Vec<u32>,
    /// The length of each interim response, and then that of the head.
    pub heads: Vec<u32>,
    /// Whether the status is 204 or 304.
    pub lacks_body: bool,
    /// The rows are the headers that frame it, and then those that are revealed. Each is in order.
    pub shown: Vec<ShownValue>,
    /// The last has size 0.
    pub chunks: Vec<ChunkLine>,
    /// The revealed status and values of the body, in the policy's order.
    pub revealed: Vec<String>,
}

/// Why an outline gives no script. It holds nothing that is hidden.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadOutline {
    #[error(
        "a nonce or a recipient has 1 to {} printable ASCII characters, and no space",
        Purpose::MAX_LEN
    )]
    Purpose,
    #[error(
        "the request has no method, or no path of up to {} bytes without `#`",
        super::MAX_SHOWN
    )]
    RequestLine,
    #[error("the records do not hold exactly one request")]
    RequestLength,
    #[error("a head has no byte, or more than {}", crate::stream::MAX_HEAD)]
    HeadLength,
    #[error(
        "the response has no head, or over {} interim ones",
        super::MAX_INTERIM
    )]
    Heads,
    #[error("the response has over {} records or chunks", super::MAX_PARTS)]
    Parts,
    #[error("the server's record {0} is not as the outline says")]
    Record(usize),
    #[error("the server sent data before it had the request")]
    Unasked,
    #[error("the server's handshake messages are not the outline's tickets")]
    Tickets,
    #[error("the shown values are not those that the policy asks for")]
    Shown,
    #[error("`{0}` cannot be revealed: it is repeated, is not UTF-8, or is too long")]
    Reveal(String),
    #[error("the header Content-Length is not one number")]
    ContentLength,
    #[error("the header Transfer-Encoding is not just `chunked`, or comes with Content-Length")]
    TransferEncoding,
    #[error("the header Content-Encoding says that the body is compressed")]
    ContentEncoding,
    #[error("the policy reads the body, and the answer to HEAD or with status 204 or 304 has none")]
    NoBody,
    #[error("chunk {0} does not start with its size")]
    Chunk(usize),
    #[error("the response was cut short")]
    CutShort,
    #[error(
        "the response may be cut short: it has no length, and the server closed without close_notify"
    )]
    Unclosed,
}
