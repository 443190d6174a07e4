//! The cryptography of zkmbc's circuits, as plain bit-vector and field terms.
//!
//! In: an IR builder and terms. Out: terms and named assertions. Nothing here writes
//! a constraint. A byte string is a slice of 8-bit terms. A gadget that has a second form for bits
//! chooses it by the builder's target.

pub mod aes;
pub mod backlog;
pub mod baseline_opening;
pub mod bytes;
pub mod chacha20;
mod claim;
pub mod early_opening;
pub mod exchange;
mod finished;
pub mod foreign;
pub mod globs;
pub mod grumpkin;
pub mod hash;
pub mod key_schedule;
pub mod keystream;
pub mod limbs;
pub mod membership;
pub mod opening;
pub mod p256;
pub mod pad;
pub mod piece;
pub mod poseidon;
pub mod private_list;
pub mod record;
mod record_terms;
pub mod report;
pub mod response;
pub mod salted_membership;
pub mod search;
pub mod server_name;
pub mod sha256;
pub mod sha512;

pub use claim::bind;
pub use record_terms::RecordTerms;
