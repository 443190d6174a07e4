//! The administrator's signature on files that are already written.

use std::path::{Path, PathBuf};

use zkmbc_bundle::{Bundles, Delta};
use zkmbc_driver::AnyFile;

use crate::{PublicKey, Result, SigningKey};

/// A prover bundle, a verifier bundle or a list delta.
///
/// ```
/// use zkmbc_sdk::SigningKey;
/// use zkmbc_sdk::compile::SignableFile;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("tiny.verifier");
/// # std::fs::copy("../conformance/released/0.1.0/spartan-tiny.verifier", &path).unwrap();
/// let key = SigningKey::generate()?;
/// assert!(SignableFile::open(&path)?.sign(&key)?);
/// assert_eq!(SignableFile::open(&path)?.signer(), Some(key.public_key()));
/// # Ok::<(), zkmbc_sdk::Error>(())
/// ```
pub struct SignableFile {
    path: PathBuf,
    file: AnyFile,
}

impl SignableFile {
    /// Checks the file against its checksums and its own signature, if it has one.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let file = AnyFile::open(&path)?;
        Ok(Self { path, file })
    }

    /// The bundles of the policy `name` in `folder`, and then its deltas.
    pub fn paths_of(folder: impl AsRef<Path>, name: &str) -> Vec<PathBuf> {
        let deltas = Delta::paths(&folder, name).into_iter().map(|it| it.1);
        Vec::from_iter(Bundles::paths(&folder, name).into_iter().chain(deltas))
    }

    /// Who has signed it.
    pub fn signer(&self) -> Option<PublicKey> {
        self.file.signer()
    }

    /// Signs the file in place, instead of any other signer. False if `key` had signed it already.
    pub fn sign(self, key: &SigningKey) -> Result<bool> {
        let changes = self.signer() != Some(key.public_key());
        if changes {
            self.file.write_signed(key, &self.path)?;
        }
        Ok(changes)
    }
}
