//! `NAME.listkey`: the secret behind a policy's private lists. It lies beside the verifier bundle.

use std::path::{Path, PathBuf};

#[cfg(feature = "prover")]
use zeroize::Zeroizing;
use zkmbc_statement::private::ListKey;

#[cfg(feature = "prover")]
use crate::disk::atomic::Staged;
use crate::disk::is_private;
use crate::keys::{read_text, words};
use crate::{Error, KeyFault, VerifierBundle};

fn beside(bundle: &Path) -> PathBuf {
    bundle.with_extension("listkey")
}

#[cfg(feature = "prover")]
pub(crate) fn stage(bundle: &Path, key: &ListKey) -> Result<Staged, Error> {
    let digits = Zeroizing::new(hex::encode(key.as_bytes()));
    Staged::secret(
        &beside(bundle),
        Zeroizing::new(["zkmbc list key 1\n", &digits, "\n"].concat()).as_bytes(),
    )
}

#[cfg(feature = "prover")]
pub(crate) fn is_stored(bundle: &Path, key: &ListKey) -> bool {
    read(&beside(bundle)).is_ok_and(|it| it.public() == key.public())
}

/// The key beside that bundle, if there is such a file. Refuses one that other users can read.
pub fn read_list_key(bundle: impl AsRef<Path>) -> Result<Option<ListKey>, Error> {
    let path = beside(bundle.as_ref());
    path.exists()
        .then(|| read(&path).map_err(|fault| fault.at(&path)))
        .transpose()
}

fn read(path: &Path) -> Result<ListKey, KeyFault> {
    let key = match words(&read_text(path)?)[..] {
        ["zkmbc", "list", "key", "1", digits] => hex::FromHex::from_hex(digits)
            .ok()
            .and_then(ListKey::from_bytes),
        ["zkmbc", "list", "key", version, ..] if version.parse::<u32>().is_ok_and(|it| it > 1) => {
            return Err(KeyFault::NewerVersion);
        }
        ["zkmbc", "list", "key", ..] => None,
        _ => return Err(KeyFault::NoListKey),
    };
    let key = key.ok_or(KeyFault::Damaged)?;
    is_private(path).then_some(key).ok_or(KeyFault::Exposed)
}

impl VerifierBundle {
    /// Takes up the key beside `path`, if the policy has a private list. A middlebox needs it.
    pub fn with_list_key_beside(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (Some(public), path) = (self.manifest().list_key, beside(path.as_ref())) else {
            return Ok(self);
        };
        let key = read(&path).and_then(|it| {
            (it.public() == public.0)
                .then_some(it)
                .ok_or(KeyFault::OtherListKey)
        });
        Ok(self.holding(Some(key.map_err(|fault| fault.at(&path))?)))
    }

    pub fn list_key(&self) -> Option<&ListKey> {
        self.list_key.as_ref()
    }

    pub(crate) fn holding(mut self, list_key: Option<ListKey>) -> Self {
        self.list_key = list_key;
        self
    }
}
