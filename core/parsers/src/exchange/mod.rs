//! One request and its response, as a policy that attests to an exchange reads them.
//!
//! Each gives the outline that a client sends to the attestor.

mod records;
mod request;
mod response;

pub use records::{Received, ResponseRecords};
pub use request::Request;
pub use response::{Response, ResponseReader};
use zkmbc_statement::exchange::{BadOutline, MAX_REQUEST, MAX_RESPONSE};
use zkmbc_statement::stream::MAX_HEAD;

use crate::Malformed;
use crate::stream::Unreadable;

/// Why a request or a response cannot be attested. It holds nothing of either.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unattestable {
    #[error(transparent)]
    Request(#[from] Unreadable),
    #[error("exactly one whole request is attested, and it asks for no upgrade")]
    NotOneRequest,
    #[error("the request has {0} bytes, and the limit is {MAX_REQUEST}")]
    LongRequest(usize),
    #[error("the response has more than {MAX_RESPONSE} bytes, with its encryption")]
    LongResponse,
    #[error("the server's record {0} is damaged")]
    Damaged(usize),
    #[error("the server sent the TLS alert {0} before the end of its response")]
    Alert(u8),
    #[error("the server changed its key by KeyUpdate, which is not proved; try again")]
    KeyUpdate,
    #[error("the response's head has more than {MAX_HEAD} bytes")]
    LongHead,
    #[error("the header {0} goes on in a second line")]
    Folded(String),
    #[error("chunk {0} does not end with CRLF")]
    ChunkEnd(usize),
    #[error("`{0}` cannot be revealed, since servers differ on how to read it")]
    Doubtful(String),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Outline(#[from] BadOutline),
}
