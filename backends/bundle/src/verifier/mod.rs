//! The middlebox's bundle.

#[cfg_attr(not(feature = "quicksilver"), path = "no_association.rs")]
pub(crate) mod association;
mod by_role;
pub(crate) mod claim;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use zkmbc_backend::Verifier;
use zkmbc_statement::CircuitId;
use zkmbc_statement::private::ListKey;

use crate::container::{Container, Kind};
use crate::contents::Contents;
use crate::lazy::Lazy;
use crate::{Error, Manifest, PublicKey, SigningKey};

/// Verifies the proofs of one policy and list version. Clones share everything.
#[derive(Clone)]
pub struct VerifierBundle {
    pub(crate) contents: Arc<Contents>,
    /// One for each of the manifest's circuits.
    verifiers: Arc<[Lazy<Box<dyn Verifier>>]>,
    on_bits: Arc<association::Loaded>,
    /// It lies in a file of its own, so that a bundle never holds a secret.
    pub(crate) list_key: Option<ListKey>,
}

impl VerifierBundle {
    /// Checks the whole file against its checksums, and reads its manifest.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Container::open(path.as_ref(), Kind::Verifier)?)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Container::from_bytes(bytes, Kind::Verifier)?)
    }

    pub(crate) fn new(container: Container) -> Result<Self, Error> {
        let contents = Arc::new(Contents::new(container)?);
        let circuits = contents.manifest.circuits.iter();
        Ok(Self {
            on_bits: association::Loaded::new(circuits.len()),
            verifiers: circuits.map(|_| Lazy::default()).collect(),
            contents,
            list_key: None,
        })
    }

    /// Replaces the file atomically.
    #[cfg(feature = "prover")]
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.contents.container.write(path.as_ref())
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.contents.container.to_bytes()
    }

    /// The length of its file.
    pub fn size(&self) -> u64 {
        self.contents.container.size()
    }

    pub fn manifest(&self) -> &Manifest {
        &self.contents.manifest
    }

    /// Whose signature it has. A file with a false signature does not open.
    pub fn signer(&self) -> Option<PublicKey> {
        self.contents.signer
    }

    pub fn signed(&self, key: &SigningKey) -> Self {
        self.with_contents(self.contents.signed(key))
    }

    /// `contents` must have the same keys.
    pub(crate) fn with_contents(&self, contents: Contents) -> Self {
        Self {
            contents: Arc::new(contents),
            ..self.clone()
        }
    }

    /// The same bundle. If `other` has the same keys, one copy in memory serves both.
    pub fn sharing_keys_with(self, other: &Self) -> Self {
        let (own, others) = (self.manifest(), other.manifest());
        if own.backend != others.backend || own.circuits != others.circuits {
            return self;
        }
        Self {
            verifiers: other.verifiers.clone(),
            on_bits: other.on_bits.for_other_lists(),
            ..self
        }
    }

    /// Reads every key now, and not at its first proof. Reading a key may use rayon's pool, so
    /// call this before verifying from tasks of that pool.
    pub fn prepare(&self) -> Result<(), Error> {
        self.max_proof_len().map(drop)
    }

    /// No valid proof is longer.
    pub fn max_proof_len(&self) -> Result<usize, Error> {
        if self.manifest().is_on_bits() {
            return self.longest_proof_on_bits();
        }
        (self.manifest().circuits.iter()).try_fold(0, |longest, info| {
            Ok(self.verifier(info.id)?.max_proof_len().max(longest))
        })
    }

    /// The backend's own verifier, which takes any public inputs.
    pub fn verifier(&self, id: CircuitId) -> Result<&dyn Verifier, Error> {
        let contents = &self.contents;
        let verifier = self.verifiers[contents.manifest.circuit(id)?.0].get(|| {
            let verifier = contents
                .backend
                .r1cs()?
                .verifier(&contents.verifying_key(id)?);
            verifier.map_err(|cause| contents.container.damaged(format!("{id}: {cause}")))
        });
        Ok(verifier?.as_ref())
    }

    pub fn verifying_key(&self, id: CircuitId) -> Result<Vec<u8>, Error> {
        self.contents.verifying_key(id)
    }
}

impl fmt::Debug for VerifierBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.contents.fmt("VerifierBundle", f)
    }
}
