//! A record's plaintext as parsers see it.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::{Coverage, input};

use crate::bytes;
use crate::claim::BYTE;

/// The opened part of a record's content. The constraints enforce what each field says.
#[derive(Clone, Debug)]
pub struct RecordTerms {
    /// `max_record` bytes, zero from `length` on.
    pub bytes: Vec<Term>,
    /// 16 bits, at most `max_record`.
    pub length: Term,
    /// For each byte, whether its index is below `length`.
    pub inside: Vec<Term>,
    /// Whether the content goes on past `max_record`. Constant false under `every_record`.
    pub truncated: Term,
}

impl RecordTerms {
    /// A record that is given in the clear, to test or verify a parser without a cipher.
    pub fn from_inputs(b: &Builder, max_record: usize, coverage: Coverage) -> Self {
        let content_length = b.private(input::CONTENT_LENGTH, Sort::BitVector(16), 1)[0];
        Self::declare(b, content_length, max_record, coverage)
    }

    /// The values for [`RecordTerms::from_inputs`].
    pub fn inputs(content: &[u8], max_record: usize) -> Inputs {
        let mut opened = content.to_vec();
        opened.resize(max_record, 0);
        Inputs::new()
            .with_bytes(input::PLAINTEXT, &opened)
            .with(input::CONTENT_LENGTH, [content.len() as u64])
    }

    /// Declares the plaintext of a record whose whole content has `content_length` bytes.
    pub(crate) fn declare(
        b: &Builder,
        content_length: Term,
        max_record: usize,
        coverage: Coverage,
    ) -> Self {
        let text = || Self::padded(b, input::PLAINTEXT, content_length, max_record);
        Self::limited(b, content_length, max_record, coverage, text)
    }

    /// Likewise, with the first `content_length` of these bytes for the plaintext.
    pub(crate) fn of(
        b: &Builder,
        bytes: &[Term],
        content_length: Term,
        coverage: Coverage,
    ) -> Self {
        Self::limited(b, content_length, bytes.len(), coverage, || {
            let inside = bytes::prefix_mask(b, content_length, bytes.len());
            let masked = bytes
                .iter()
                .zip(&inside)
                .map(|(&it, &inside)| b.ite(inside, it, b.byte(0)));
            Self {
                bytes: masked.collect(),
                length: content_length,
                inside,
                truncated: b.bool(false),
            }
        })
    }

    fn limited(
        b: &Builder,
        content_length: Term,
        max_record: usize,
        coverage: Coverage,
        text: impl FnOnce() -> Self,
    ) -> Self {
        let limit = b.bv(16, max_record as u64);
        let fits = b.ule(content_length, limit);
        let truncated = match coverage {
            Coverage::EveryRecord => {
                b.assert("the record is no longer than max_record", fits);
                b.bool(false)
            }
            Coverage::FirstRecord => b.not(fits),
        };
        Self {
            length: b.ite(truncated, limit, content_length),
            truncated,
            ..text()
        }
    }

    /// Declares the input `name`: a text that is whole, if `length` is at most `room`.
    pub(crate) fn padded(b: &Builder, name: &str, length: Term, room: usize) -> Self {
        let bytes = b.private(name, BYTE, room);
        let inside = bytes::prefix_mask(b, length, room);
        for (&byte, &inside) in bytes.iter().zip(&inside) {
            b.assert(
                "the plaintext is zero past its length",
                b.implies(b.not(inside), b.eq(byte, b.byte(0))),
            );
        }
        Self {
            bytes,
            length,
            inside,
            truncated: b.bool(false),
        }
    }
}
