//! State that goes from one proof to the next, hidden from the middlebox.

use std::fmt;

use ff::Field;
use rand_core::OsRng;
use zeroize::Zeroizing;
use zkmbc_r1cs::{Scalar, scalar};

use crate::input;

/// What a [`Cell`] can hold.
pub trait CellValue {
    /// What the commitment hashes. `None` for the value that a connection starts with.
    fn elements(&self) -> Option<Vec<Scalar>>;
}

/// The client's side: a value, and what hides it in a commitment.
#[derive(Clone)]
pub struct Cell<T> {
    pub(crate) value: T,
    blinding: Zeroizing<[u8; 32]>,
}

impl<T: CellValue> Cell<T> {
    /// Each value gets fresh blinding, so that equal ones do not look alike.
    pub(crate) fn holding(value: T) -> Self {
        Self {
            value,
            blinding: Zeroizing::new(scalar::to_bytes(&Scalar::random(OsRng))),
        }
    }

    /// What the verifier is told of going from this value to `next`.
    pub fn step_to(&self, next: &Self) -> Step {
        Step {
            before: self.commitment(),
            after: next.commitment(),
        }
    }

    pub(crate) fn blinding(&self) -> Scalar {
        scalar::from_bytes(*self.blinding).expect("it was a field element")
    }

    fn commitment(&self) -> Scalar {
        (self.value.elements()).map_or(Scalar::ZERO, |it| input::hash_chain(self.blinding(), &it))
    }
}

impl<T> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cell(..)")
    }
}

/// The commitments to a cell before and after one proof. That of the first value is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub before: Scalar,
    pub after: Scalar,
}

/// The middlebox's side. Each step starts where the last one ended, so a client cannot start afresh.
#[derive(Debug, Default)]
pub(crate) struct CellCommitment(Scalar);

impl CellCommitment {
    pub fn advance(&mut self, after: Scalar) -> Step {
        let before = std::mem::replace(&mut self.0, after);
        Step { before, after }
    }

    pub fn is_empty(&self) -> bool {
        self.0 == Scalar::ZERO
    }
}
