//! The protocols whose fields a policy can extract.
//!
//! In: a record's plaintext, as bytes ([`parse`]) or as IR terms ([`build`]), and the fields wanted.
//! Out: their values, or a denial. Both forms accept exactly the same records, and only those that
//! every real server reads in one way.

pub mod compare;
mod dns;
mod doh;
mod dot;
mod error;
mod example;
mod guard;
mod http;
pub mod http2;
mod odoh;
#[doc(hidden)]
pub mod parts;
mod raw;
mod registry;
mod response;
mod scan;
mod shown;
mod specimen;
mod value;

pub use error::{Error, Malformed};
pub use example::{EXAMPLES, Example, example};
pub use http::demand::Demand;
pub use registry::{Field, FieldRef, Protocol, registry};
pub use shown::{private_key, revealed};
pub use specimen::{Specimen, specimens};
pub use value::{Range, Type, Value, ValueTerms};
use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::Builder;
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

/// The length of the request that `stream` starts with, once enough has come to tell. It may exceed the stream's.
///
/// It decides nothing: [`parse`] accepts only one whole request, and none starts with another.
pub fn request_len(fields: &[FieldRef], stream: &[u8]) -> Option<usize> {
    fields
        .iter()
        .find_map(|it| it.protocol.request_len)
        .map_or(Some(stream.len()), |find| find(stream))
}

/// Asserts that the record parses, and gives the values of `fields`, in their order.
///
/// Fields of one request share their terms, and terms that no check uses cost nothing.
pub fn build(
    b: &Builder,
    fields: &[FieldRef],
    terms: &RecordTerms,
    coverage: Coverage,
) -> Vec<ValueTerms> {
    let record = Record { b, terms, coverage };
    fields.iter().map(|field| field.build(record)).collect()
}

/// The twin of [`Plaintext`] in the circuit.
#[derive(Clone, Copy)]
struct Record<'a> {
    b: &'a Builder,
    terms: &'a RecordTerms,
    coverage: Coverage,
}

impl<'a> Record<'a> {
    fn scan(&self) -> scan::Scan<'a> {
        scan::Scan::new(self.b, &self.terms.bytes)
    }
}
