//! The attacks behind the advisories in docs/security.md, against the binary and with real proofs.
//! With `ZKMBC_TEST_BINARY` set to an affected release, each of them succeeds, and its test fails.

mod attestation;
mod early_data;
mod host;
pub mod opening;
mod protocol;
mod target;
