//! The proving machine, which runs a plan on the client's side, without I/O.
//!
//! In: a [`Plan`](zkmbc_statement::Plan), a handshake, and records. Out: the [`Witness`] of each
//! statement that they owe, in order. [`DryRun`] joins it to the verifying machine, for tools
//! that have no network.

mod dry_run;
mod machine;
mod witness;

pub use dry_run::{DryRun, PairedProof};
pub use machine::{KeyShare, Owed, Preference, ProvingMachine, opening};
pub use witness::Witness;
