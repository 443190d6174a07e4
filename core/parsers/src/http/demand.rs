//! What a request must obey besides its grammar, for a policy's comparisons to mean what they say.

use super::native::{self, RequestLine, split};
use super::{RESERVED_IN_PATH, RESERVED_IN_QUERY};
use crate::{FieldRef, Malformed, Plaintext, guard};

/// More guards on a field. Of those on the target, the greater implies the less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Demand {
    /// Decoding and normalising change nothing in the path but escapes of a space or of a byte
    /// over 127, neither of which can be written otherwise.
    PlainPrefix,
    /// They change nothing in the path or the query.
    PlainTarget,
    /// The method is GET, which has no body.
    Get,
    /// `http.host` parses.
    Host,
    /// There is no Content-Encoding, through which a search could not see.
    Unencoded,
}

impl Demand {
    pub(crate) fn check(self, record: Plaintext, field: &FieldRef) -> Result<(), Malformed> {
        let request = RequestLine::of(record, field)?;
        let (path, query) = split(request.target, b'?');
        match self {
            Self::Unencoded => {
                let coding = request.head()?.value("content-encoding")?;
                guard::CONTENT_ENCODING.unless(coding.unwrap_or_default().is_empty())
            }
            Self::PlainPrefix => {
                guard::PATH_BYTE.unless(path.iter().all(|&it| is_in_prefix(it)))?;
                let is_harmless = |escape: &[u8]| match *escape {
                    [b'2', b'0', ..] => true,
                    [high, low, ..] => starts_high_byte(high) && low.is_ascii_hexdigit(),
                    _ => false,
                };
                guard::PATH_ESCAPE.unless(path.split(|&it| it == b'%').skip(1).all(is_harmless))?;
                native::plain_segments(path)
            }
            Self::PlainTarget => {
                request.path()?;
                let query = query.unwrap_or_default();
                guard::QUERY_BYTE.unless(!query.iter().any(|it| RESERVED_IN_QUERY.contains(it)))
            }
            Self::Get => guard::NOT_GET.unless(request.method == b"GET"),
            Self::Host => request.host().map(drop),
        }
    }
}

pub fn is_in_prefix(byte: u8) -> bool {
    byte == b'%' || !RESERVED_IN_PATH.contains(&byte)
}

pub fn starts_high_byte(digit: u8) -> bool {
    digit.is_ascii_hexdigit() && digit >= b'8'
}
