//! The verifier as a C library.
//!
//! In: verifier bundles, and the bytes of each connection. Out: the bytes that may be forwarded.
//!
//! The library itself verifies, makes correlations and keeps the deadlines, so its caller has no
//! step to forget. `ffi` is the interface, from which `tests/header.rs` makes the header.

#[cfg(panic = "abort")]
compile_error!("the C interface catches panics, so it needs `panic = \"unwind\"`");

mod connection;
#[allow(unsafe_code, reason = "C passes pointers")]
mod ffi;
mod guard;
mod rules;
#[cfg(test)]
#[allow(unsafe_code, reason = "they call the interface as C does")]
mod tests;
