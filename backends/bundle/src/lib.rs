//! The files that carry a compiled policy: `NAME.prover`, `NAME.verifier` and list deltas.
//!
//! In: circuits and trees ([`Parts`]), or files from anyone. Out: a [`ProverBundle`] that proves
//! openings, records and pads, and a [`VerifierBundle`] that verifies them. Both supply the context
//! and the roots themselves, so a caller cannot verify against another policy or list.
//!
//! | Module | Job |
//! |---|---|
//! | `container` | The file format: sections, checksums and signatures |
//! | `manifest` | What a bundle says of itself |
//! | `verifier`, `prover` | The two bundles, with their claims and proofs |
//! | `bits` | What the two bundles of the backend `quicksilver` share |
//! | `publish` | Making and updating a pair, and deltas |
//! | `keys` | Signing keys and list keys |
//! | `attestation` | Signed facts about a response |
//! | `disk` | Atomic and private files |
//!
//! Without the default feature `prover` it only reads and verifies, under the backends that the
//! features `groth16`, `spartan` and `quicksilver` add.

// The build with `prover` reports what nothing uses.
#![cfg_attr(not(feature = "prover"), allow(dead_code))]

mod attestation;
#[cfg(feature = "quicksilver")]
mod bits;
mod container;
mod contents;
#[cfg(feature = "quicksilver")]
mod deflated;
mod disk;
mod error;
mod keys;
mod lazy;
mod manifest;
#[cfg(feature = "prover")]
mod prover;
#[cfg(feature = "prover")]
mod publish;
mod registry;
#[cfg(all(feature = "stand-in", debug_assertions))]
mod stand_in;
mod verifier;

pub use attestation::{
    Attestation, AttestationError, AttestedRequest, Expectations, Facts, Revealed,
};
pub use container::{FORMAT_VERSION, Kind};
pub use error::{Denial, Error, Fault};
pub use keys::list_key::read_list_key;
pub use keys::{KeyFault, PublicKey, SigningKey};
pub use manifest::{CircuitInfo, Evidence, Manifest, Salt, TreeInfo};
pub use registry::{ProofSystem, backend, backends};
pub use verifier::VerifierBundle;
pub use verifier::association::{Association, BitsClaim, Cells, ExchangeCells};
pub use verifier::claim::{Claim, verify_all};
#[cfg(feature = "prover")]
pub use {
    disk::atomic::{write_atomically, write_privately},
    disk::lock::FolderLock,
    prover::parts::{Part, ReceivedPart, SplitBundle},
    prover::{ProverBundle, cache::CheckCache, trees::Trees},
    publish::delta::{Delta, DeltaHeader},
    publish::on_bits::PartsOnBits,
    publish::pair::{Bundles, Parts, Update},
};

/// Told of the current step, its work done so far and its work in all, from any thread.
pub type Progress<'a> = &'a (dyn Fn(&str, u64, u64) + Sync);
