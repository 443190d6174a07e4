//! Circuits for the protocols whose fields a policy can extract.
//!
//! In: a record's plaintext as IR terms, and the fields wanted ([`build`]). Out: terms for their
//! values, and assertions that hold for exactly the records that [`zkmbc_parsers::parse`] accepts.

pub mod body;
pub mod compare;
mod dns;
mod doh;
mod dot;
mod http;
pub mod http2;
mod odoh;
#[doc(hidden)]
pub mod parts;
mod response;
mod scan;
pub mod stream;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::{FieldKind, FieldRef};
use zkmbc_statement::Coverage;

/// The value of a field in the circuit.
#[derive(Debug, Clone)]
pub enum ValueTerms {
    /// The bytes of the name's key in a set, then zeros.
    Name { key: Vec<Term> },
    /// `length` bytes, then zeros. The length has 16 bits.
    Text { bytes: Vec<Term>, length: Term },
    /// A bit-vector of the field's width.
    Number(Term),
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
    let record = |is_wide| Record {
        b,
        terms,
        coverage,
        is_wide,
    };
    fields
        .iter()
        .map(|field| record(field.is_wide()).field(field))
        .collect()
}

/// The twin of [`zkmbc_parsers::Plaintext`] in the circuit.
#[derive(Clone, Copy)]
struct Record<'a> {
    b: &'a Builder,
    terms: &'a RecordTerms,
    coverage: Coverage,
    /// See [`FieldRef::is_wide`].
    is_wide: bool,
}

impl<'a> Record<'a> {
    fn field(self, field: &FieldRef) -> ValueTerms {
        let value = match field.field.kind {
            FieldKind::Dot(part) => dot::build(self, field.edition).part(part),
            FieldKind::Http(part) => http::build(self, part, field.text()),
            FieldKind::Doh(part) => doh::build(self, field.edition).part(part),
            FieldKind::OdohTarget => odoh::build(self),
            FieldKind::RecordBytes => ValueTerms::Text {
                bytes: self.terms.bytes.clone(),
                length: self.terms.length,
            },
            FieldKind::Response(part) => response::build(self, part, field),
        };
        http::authority::assert(self, field);
        if let Some(demand) = field.demand() {
            http::demand::assert(demand, self);
        }
        value
    }

    fn scan(&self) -> scan::Scan<'a> {
        scan::Scan::new(self.b, &self.terms.bytes)
    }
}
