//! Answers that the solver gave on this machine.
//!
//! The cache only saves time: one that cannot be read or written counts as empty.

use std::io::Write;
use std::path::{Path, PathBuf};

use zkmbc_r1cs::Digest;

/// Changes whenever an encoding does, so that an earlier proof no longer counts.
const LAYOUT: &str = concat!("smt-v1-", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug)]
pub(crate) struct Cache(Option<PathBuf>);

impl Cache {
    /// `$ZKMBC_CACHE`, else `zkmbc` in the user's cache directory.
    pub fn from_environment() -> Self {
        Self(zkmbc_folders::cache().map(|root| root.join(LAYOUT)))
    }

    #[cfg(test)]
    pub fn at(directory: &Path) -> Self {
        Self(Some(directory.to_owned()))
    }

    fn path(&self, shelf: &str, key: Digest) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(shelf).join(key.to_string()))
    }

    pub fn get(&self, shelf: &str, key: Digest) -> Option<String> {
        std::fs::read_to_string(self.path(shelf, key)?).ok()
    }

    pub fn put(&self, shelf: &str, key: Digest, text: &str) {
        if let Some(path) = self.path(shelf, key) {
            let _ = write_atomically(&path, text);
        }
    }

    pub fn remove(&self, shelf: &str, key: Digest) {
        if let Some(path) = self.path(shelf, key) {
            let _ = std::fs::remove_file(path);
        }
    }
}

pub(crate) fn write_atomically(path: &Path, text: &str) -> std::io::Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
