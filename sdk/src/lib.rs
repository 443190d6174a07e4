//! Zero-knowledge middleboxes, as one library.
//!
//! A *policy* says what may be sent inside TLS. It compiles to two *bundles*. With the prover
//! bundle, a client proves that its encrypted records obey the policy. With the verifier bundle,
//! a middlebox checks those proofs, and learns nothing but the verdict.
//!
//! | Module | Feature | Job |
//! |---|---|---|
//! | [`policy`] | `compiler` | Checks a policy, and tries it on plaintext |
//! | [`compile`] | `compiler` | From a policy to bundles; new lists and signatures for them |
//! | [`prove`] | `prover` | A local endpoint that proves what applications send |
//! | [`verify`] | `verifier` | The middlebox's side of a connection, without I/O |
//! | [`attestation`] | `verifier` | Checks a signed statement about a server's response |
//! | [`status`] | | Asks a running middlebox or client how it is |
//!
//! All features are on by default. `verifier` alone brings no prover, list reader or compiler.
//! Call [`require_cpu`] once, before anything else.

#![deny(missing_docs)]

#[cfg(feature = "verifier")]
pub mod attestation;
#[cfg(feature = "compiler")]
pub mod compile;
pub mod error;
#[cfg(feature = "compiler")]
pub mod policy;
#[cfg(feature = "prover")]
pub mod prove;
pub mod status;
#[cfg(feature = "verifier")]
pub mod verify;

pub use error::{Error, Result};
/// What a bundle says of itself: its policy's name and text, its digests and its list version.
pub use zkmbc_bundle::Manifest;
/// An Ed25519 key of an administrator or an attestor.
pub use zkmbc_bundle::{PublicKey, SigningKey};

/// Succeeds on every processor, unless the program was compiled for a later one, as with
/// `-C target-cpu`. It also fails if `ZKMBC_VECTOR_BITS` is set to anything but 128, 256 or 512.
///
/// ```
/// zkmbc_sdk::require_cpu()?;
/// # Ok::<(), zkmbc_sdk::Error>(())
/// ```
pub fn require_cpu() -> Result<()> {
    Ok(zkmbc_backend::require_cpu()?)
}
