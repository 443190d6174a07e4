//! DNS over HTTPS on HTTP/2 (RFC 9113), in the one framing that zkmbc's client writes.
//!
//! A record is the [`GREETING`] if it is the first, then any of the [`CONTROL`] frames in their
//! order, then one POST as a HEADERS and a DATA frame. No frame leaves state that could change
//! what a later one means, so each record is judged alone.

mod circuit;
mod native;
mod write;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};

pub(crate) use self::circuit::message;
pub use self::write::{Control, Post};
use crate::http::is_authority_byte;
use crate::scan::Scan;
use crate::{FieldRef, Malformed, Value, ValueTerms, dns};

/// Section 3.4. No HTTP/1.1 request starts with it.
pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The preface, and SETTINGS that turn off the server's header table and its pushes.
const GREETING: &[u8] =
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x0c\x04\0\0\0\0\0\0\x01\0\0\0\0\0\x02\0\0\0\0";
const FRAME_HEADER: usize = 9;
/// The headers of a SETTINGS acknowledgement, a PING acknowledgement and the connection's WINDOW_UPDATE.
const CONTROL: [[u8; FRAME_HEADER]; 3] = [
    [0, 0, 0, 4, 1, 0, 0, 0, 0],
    [0, 0, 8, 6, 1, 0, 0, 0, 0],
    [0, 0, 4, 8, 0, 0, 0, 0, 0],
];
/// A type and its flags: END_HEADERS, and END_STREAM.
const HEADERS: [u8; 2] = [1, 4];
const DATA: [u8; 2] = [0, 1];

// RFC 7541, section 6: fields of the static table, and literals that are not indexed.
/// `:method` POST, `:scheme` https, and the name `:path`.
const BEFORE_PATH: &[u8] = &[0x83, 0x87, 0x04];
const BEFORE_AUTHORITY: &[u8] = &[0x01];
const CONTENT_TYPE: &[u8] = b"\x0f\x10\x17application/dns-message";
/// A longer literal needs a second byte for its length.
const MAX_LITERAL: usize = 126;

/// A server that took the record for HTTP/1.1 would need one of these to find a query in it.
const OLD_METHODS: [&str; 2] = ["GET ", "POST "];

/// Whether a policy with these fields means the same on HTTP/2.
pub fn carries(fields: &[FieldRef]) -> bool {
    !fields.is_empty() && fields.iter().all(|it| it.protocol.name == "doh")
}

fn choose<T>(field: &FieldRef, name: T, qtype: T) -> T {
    if field.field.name == "qname" {
        name
    } else {
        qtype
    }
}

/// Like [`crate::parse`], for fields that HTTP/2 [`carries`].
pub fn parse(fields: &[FieldRef], record: &[u8], is_first: bool) -> Result<Vec<Value>, Malformed> {
    let question = dns::native::question(native::message(record, is_first)?)?;
    Ok(fields
        .iter()
        .map(|it| choose(it, &question.name, &question.qtype).clone())
        .collect())
}

/// Like [`crate::build`], for one such field. `is_first` is a boolean.
pub fn build(b: &Builder, field: &FieldRef, terms: &RecordTerms, is_first: Term) -> ValueTerms {
    let (message, length) = message(b, terms, is_first);
    let question = dns::circuit::question(Scan::new(b, &message), length);
    choose(field, question.name, question.qtype)
}
