//! Proofs about bits for one known verifier, with no I/O. `docs/quicksilver.md` has the design.
//!
//! A [`Prover`] and a [`Verifier`] form an *association*. They exchange messages to make
//! *correlations*: random bits that the prover knows and cannot alter. A proof spends one for each
//! bit of its witness. Both ends run the same function over [`Gates`].
//!
//! ```
//! use zkmbc_vole::{Gates, Prover, Verifier, Wire};
//!
//! /// "I know two bits, and not both are set."
//! fn circuit(gates: &mut Gates, secret: u64) {
//!     let mut bits = [Wire::ZERO; 2];
//!     gates.witness(secret, &mut bits);
//!     gates.assert_product(&[&bits[..1], &bits[1..]], &[Wire::ZERO]);
//! }
//!
//! let (mut prover, mut verifier) = (Prover::new(), Verifier::new());
//! let mut next = prover.request(2);
//! while let Some(message) = next {
//!     next = prover.receive(&verifier.receive(&message)?)?;
//! }
//!
//! let proof = prover.lease(2)?.prove(b"example", &[], |it| circuit(it, 0b10))?.proof;
//! verifier.lease(&proof, 2)?.verify(b"example", &[], |it| circuit(it, 0))?;
//! # Ok::<(), zkmbc_vole::Error>(())
//! ```

#![deny(missing_docs)]

mod base_ot;
mod block;
mod error;
mod ferret;
mod field;
mod gates;
mod hash;
mod message;
mod prg;
mod proof;
mod prover;
mod softspoken;
mod supply;
#[cfg(test)]
mod tests;
mod vectors;
mod verifier;

pub use error::Error;
pub use gates::{Cell, DEGREE, Gates, WORD, Wire, invert_bytes, value_of};
pub use message::MAX_MESSAGE;
pub use proof::{Proved, ProverLease, VerifierLease, proof_length};
pub use prover::Prover;
pub use supply::{MAX_WITNESS, ROUND, lease_size};
pub use vectors::with_vectors;
pub use verifier::Verifier;

/// The instructions that encrypt and that multiply on this processor.
pub fn kernel_name() -> String {
    format!("{} and {}", prg::kernel_name(), field::kernel_name())
}
