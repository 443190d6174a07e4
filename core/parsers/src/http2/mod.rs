//! DNS over HTTPS on HTTP/2 (RFC 9113), in the one framing that zkmbc's client writes.
//!
//! A record is the [`GREETING`] if it is the first, then any of the [`CONTROL`] frames in their
//! order, then one POST as a HEADERS and a DATA frame. No frame leaves state that could change
//! what a later one means, so each record is judged alone.

mod native;
mod write;

use zkmbc_statement::Edition;

pub use self::write::{Control, Post};
use crate::http::is_authority_byte;
use crate::{FieldKind, FieldRef, Malformed, Value, dns, guard};

/// Section 3.4. No HTTP/1.1 request starts with it.
pub const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// The preface, and SETTINGS that turn off the server's header table and its pushes.
pub const GREETING: &[u8] =
    b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x0c\x04\0\0\0\0\0\0\x01\0\0\0\0\0\x02\0\0\0\0";
pub const FRAME_HEADER: usize = 9;
/// The headers of a SETTINGS acknowledgement, a PING acknowledgement and the connection's WINDOW_UPDATE.
pub const CONTROL: [[u8; FRAME_HEADER]; 3] = [
    [0, 0, 0, 4, 1, 0, 0, 0, 0],
    [0, 0, 8, 6, 1, 0, 0, 0, 0],
    [0, 0, 4, 8, 0, 0, 0, 0, 0],
];
/// A type and its flags: END_HEADERS, and END_STREAM.
pub const HEADERS: [u8; 2] = [1, 4];
pub const DATA: [u8; 2] = [0, 1];

// RFC 7541, section 6: fields of the static table, and literals that are not indexed.
/// `:method` POST, `:scheme` https, and the name `:path`.
pub const BEFORE_PATH: &[u8] = &[0x83, 0x87, 0x04];
pub const BEFORE_AUTHORITY: &[u8] = &[0x01];
pub const CONTENT_TYPE: &[u8] = b"\x0f\x10\x17application/dns-message";
/// From edition 2 on, `content-length` may follow, in so many digits at most.
pub const BEFORE_LENGTH: &[u8] = &[0x0f, 0x0d];
pub const MAX_DIGITS: usize = 3;
/// A longer literal needs a second byte for its length.
pub const MAX_LITERAL: usize = 126;

/// A server that took the record for HTTP/1.1 would need one of these to find a query in it.
pub const OLD_METHODS: [&str; 2] = ["GET ", "POST "];

/// Whether a policy with these fields means the same on HTTP/2.
pub fn carries(fields: &[FieldRef]) -> bool {
    !fields.is_empty() && fields.iter().all(|it| part(it).is_some())
}

/// The part of the question that a field reads, if HTTP/2 carries the field.
pub fn part(field: &FieldRef) -> Option<dns::Part> {
    match field.field.kind {
        FieldKind::Doh(part) => Some(part),
        FieldKind::Dot(_)
        | FieldKind::Http(_)
        | FieldKind::OdohTarget
        | FieldKind::RecordBytes
        | FieldKind::Response(_) => None,
    }
}

/// Like [`crate::parse`], for fields that HTTP/2 [`carries`].
pub fn parse(fields: &[FieldRef], record: &[u8], is_first: bool) -> Result<Vec<Value>, Malformed> {
    let edition = fields.first().map_or(Edition::NEWEST, |it| it.edition);
    let question = dns::native::question(native::message(record, is_first, edition)?, edition)?;
    let value = |field| match part(field).ok_or(guard::UNKNOWN_FIELD)? {
        dns::Part::Name => Ok(question.name.clone()),
        dns::Part::Type => Ok(question.qtype.clone()),
    };
    fields.iter().map(value).collect()
}
