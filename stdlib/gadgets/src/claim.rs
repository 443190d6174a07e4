//! The public inputs that tie a proof to its policy, its key and its record.

use zkmbc_ir::{Builder, Sort, Target, Term};
use zkmbc_statement::input;

use crate::keystream::KeyTerms;

pub(crate) const BYTE: Sort = Sort::BitVector(8);

pub(crate) struct Claim {
    commitment: Term,
}

pub(crate) fn bind_context(b: &Builder) {
    bind(b, b.public(input::CONTEXT, Sort::Field, 1)[0]);
}

/// Puts a public element into a constraint. Some proof systems do not bind one that is in none.
pub fn bind(b: &Builder, context: Term) {
    let square = b.field_mul(context, context);
    b.assert(
        "the proof is bound to its context",
        b.eq(b.hint("context squared", square), square),
    );
}

impl Claim {
    pub(crate) fn declare(b: &Builder) -> Self {
        bind_context(b);
        Self {
            commitment: b.public(input::COMMITMENT, Sort::Field, 1)[0],
        }
    }

    /// The number of the record that the circuit decrypts.
    pub(crate) fn with_sequence(b: &Builder) -> (Self, Term) {
        (
            Self::declare(b),
            b.public(input::SEQUENCE, Sort::BitVector(64), 1)[0],
        )
    }

    pub(crate) fn assert_commits_to(&self, b: &Builder, key: &KeyTerms) {
        b.stage("key commitment", || {
            b.assert(
                "the key is the committed one",
                b.eq(key.commitment(b), self.commitment),
            );
        });
    }
}

/// Asserts that a public input holds `bytes`, packed.
pub(crate) fn assert_shown(b: &Builder, guard: &str, name: &str, bytes: &[Term]) {
    let packed = crate::bytes::pack(b, bytes);
    let sort = match b.target() {
        Target::Field => Sort::Field,
        Target::Bits => BYTE,
    };
    let shown = b.public(name, sort, packed.len());
    for (element, shown) in packed.into_iter().zip(shown) {
        b.assert_eq(guard, element, shown);
    }
}
