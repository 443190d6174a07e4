//! The files that carry a compiled policy: `NAME.prover`, `NAME.verifier` and list deltas.
//!
//! In: circuits and trees ([`Parts`]), or files from anyone. Out: a [`ProverBundle`] that proves
//! openings, records and pads, and a [`VerifierBundle`] that verifies them. Both supply the context
//! and the roots themselves, so a caller cannot verify against another policy or list.

mod atomic;
mod attestation;
mod cache;
mod circuit;
mod claim;
mod container;
mod contents;
mod delta;
mod error;
mod keys;
mod lazy;
mod list_key;
mod manifest;
mod pair;
mod pem;
mod prove;
mod prover;
mod registry;
mod section;
mod signature;
mod stored;
mod verifier;
mod version;
mod weakness;

pub use atomic::write_atomically;
pub use attestation::{Attestation, AttestationError, AttestedRequest, Facts, Revealed};
pub use cache::CheckCache;
pub use claim::{Claim, verify_all};
pub use container::{FORMAT_VERSION, Kind};
pub use delta::{Delta, DeltaHeader};
pub use error::{Denial, Error, Fault};
pub use keys::{KeyFault, PublicKey, SigningKey};
pub use list_key::read_list_key;
pub use manifest::{CircuitInfo, Evidence, Manifest, TreeInfo};
pub use pair::{Bundles, Parts, Update};
pub use prover::ProverBundle;
pub use registry::{backend, backends};
pub use verifier::VerifierBundle;

/// Told of the current step, its work done so far and its work in all, from any thread.
pub type Progress<'a> = &'a (dyn Fn(&str, u64, u64) + Sync);
