use crate::Cipher;

/// Why some TLS bytes do not make a statement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("a key for {cipher} has {} bytes, not {length}", cipher.key_len())]
    KeyLength { cipher: Cipher, length: usize },
    #[error("{what} must have {expected} bytes, not {length}")]
    Length {
        what: &'static str,
        length: usize,
        expected: usize,
    },
    #[error("the opening has no disclosure, or one of the wrong length")]
    NoDisclosure,
    #[error("what is shown with the record is not what the policy asks for")]
    Shown,
    #[error("a response must answer the first request, in consecutive records under one key")]
    ResponseOrder,
    #[error("an encrypted TLS 1.3 record cannot have {length} bytes")]
    RecordLength { length: usize },
    #[error(
        "the record has {length} bytes of content, and the policy's max_record is {max_record}"
    )]
    RecordTooLong { length: usize, max_record: usize },
    #[error("the pad is not for record {sequence} of this connection")]
    ForeignPad { sequence: u64 },
    #[error("the record has {length} bytes of content, and its pad covers {covered}")]
    PadTooShort { length: usize, covered: usize },
    #[error("record {sequence} does not decrypt under this key")]
    Decryption { sequence: u64 },
    #[error("a record of {length} bytes has no Finished value at offset {offset}")]
    FinishedOffset { offset: u16, length: usize },
    /// More of the server's records may bring it.
    #[error("the server's records end before its Finished message")]
    FinishedMissing,
    #[error("the server split its Finished value over two records, which cannot be proved")]
    FinishedSplit,
    #[error("the server's Finished message does not match the handshake")]
    FinishedMismatch,
    #[error("the server's record {sequence} has content type {content_type}, not handshake")]
    NotHandshake { sequence: u64, content_type: u8 },
    #[error(
        "the server's encrypted handshake has {length} bytes, and the policy's max_flight is {max_flight}"
    )]
    FlightTooLong { length: usize, max_flight: usize },
    #[error("the baseline opening cannot be proved with this P-256 secret")]
    KeyShare,
    #[error("the request has {length} bytes, and the policy's max_request is {max_request}")]
    RequestTooLong { length: usize, max_request: usize },
    #[error("{length} bytes await their requests' proofs, and there is room for {capacity}")]
    BacklogFull { length: usize, capacity: usize },
    #[error("the response has {length} bytes, and the policy's max_response is {max_response}")]
    ResponseTooLong { length: usize, max_response: usize },
    #[error("the response comes in {0} records, and a proof takes 1 to {most}", most = crate::RESPONSE_RECORDS)]
    ResponseRecords(usize),
    #[error("the server sent {0} records before its response, and a proof passes over at most {most}", most = crate::TICKET_RECORDS)]
    LateResponse(usize),
    #[error("`{0}` cannot be revealed: it is missing, is not UTF-8, or has over {most} bytes", most = crate::REVEALED_LEN)]
    Reveal(String),
    #[error("the private list's evaluation was not made with the key that the bundle publishes")]
    Evaluation,
    #[error("the baseline opening needs a full handshake on P-256")]
    NoExchange,
    #[error("the end of a head needs the name of its server")]
    NoServerName,
    #[error("the last request is not finished")]
    Unfinished,
    #[error(transparent)]
    Violation(#[from] crate::Violation),
    #[error(transparent)]
    Pattern(#[from] zkmbc_patterns::Error),
    #[error("the handshake is longer than 4 GiB")]
    TranscriptTooLong,
    #[error("only the shortcut opening and whole records are proved on bits")]
    NotOnBits,
}
