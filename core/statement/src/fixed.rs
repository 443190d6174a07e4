//! Values whose length the cipher suite's hash decides.
//!
//! Packing reads bytes as numbers, so it cannot tell two lengths apart. Only these types are
//! packed into an opening's inputs, or hashed on the circuit's behalf.

use std::ops::Deref;

use zkmbc_r1cs::Scalar;

use crate::{Error, Hash, input};

#[derive(Clone, Copy)]
pub(crate) enum Fixed<const SHA256: usize, const SHA384: usize> {
    Sha256([u8; SHA256]),
    Sha384([u8; SHA384]),
}

/// A digest, a secret of the key schedule, or a Finished value.
pub(crate) type Digest = Fixed<32, 48>;
/// A chaining value.
pub(crate) type StateBytes = Fixed<32, 64>;

impl<const SHA256: usize, const SHA384: usize> Fixed<SHA256, SHA384> {
    /// `what` names the value in the error.
    pub fn new(hash: Hash, what: &'static str, bytes: &[u8]) -> Result<Self, Error> {
        let (value, expected) = match hash {
            Hash::Sha256 => (bytes.try_into().map(Self::Sha256), SHA256),
            Hash::Sha384 => (bytes.try_into().map(Self::Sha384), SHA384),
        };
        value.map_err(|_| Error::Length {
            what,
            length: bytes.len(),
            expected,
        })
    }
}

impl<const SHA256: usize, const SHA384: usize> Deref for Fixed<SHA256, SHA384> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Sha256(bytes) => bytes,
            Self::Sha384(bytes) => bytes,
        }
    }
}

/// The values, joined and packed.
pub(crate) fn pack(digests: &[Digest], states: &[StateBytes]) -> Vec<Scalar> {
    let digests = digests.iter().flat_map(|it| it.iter());
    let bytes = digests.chain(states.iter().flat_map(|it| it.iter()));
    input::pack(&Vec::from_iter(bytes.copied()))
}
