//! Native parsers and writers of the protocols whose fields a policy can extract.
//!
//! In: a record's plaintext, and the fields wanted ([`parse`]). Out: their values, or a denial.
//! They accept only records that every real server reads in one way. The protocols' modules are
//! public for the constants and byte classes that the circuits of `zkmbc-protocols` share.

pub mod body;
pub mod dns;
pub mod doh;
mod dot;
mod error;
mod example;
pub mod exchange;
mod framing;
pub mod guard;
pub mod http;
pub mod http2;
mod named;
pub mod odoh;
mod raw;
mod registry;
pub mod response;
mod specimen;
pub mod stream;
mod value;

pub use error::{Error, Malformed};
pub use example::{EXAMPLES, Example, example};
pub use framing::{request_end, request_len};
pub use http::demand::Demand;
pub use named::{logged, private_key, revealed};
pub use registry::{Field, FieldKind, FieldRef, ProtocolFields, registry};
pub use specimen::{Specimen, specimens};
pub use value::{Range, Type, Value};
use zkmbc_statement::Coverage;

/// What a record circuit opens of one record.
#[derive(Clone, Copy)]
pub struct Plaintext<'a> {
    /// At most `max_record` bytes, without the content type.
    pub bytes: &'a [u8],
    /// The record goes on past `bytes`, which only `first_record` permits.
    pub truncated: bool,
    pub coverage: Coverage,
}

/// The values of `fields`, in their order.
pub fn parse(fields: &[FieldRef], record: Plaintext) -> Result<Vec<Value>, Malformed> {
    fields.iter().map(|field| field.parse(record)).collect()
}
