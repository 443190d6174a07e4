//! What this user's client has already checked of bundles.

use std::fs::{DirBuilder, File};
use std::path::{Path, PathBuf};

use zkmbc_r1cs::Digest;

use crate::disk::is_private;

/// A private folder with one empty file for each check that passed, named by a digest of all that
/// the check read. Any trouble with the folder only means that checks are made again.
#[derive(Clone, Debug)]
pub struct CheckCache {
    folder: PathBuf,
}

impl CheckCache {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// `checked` in `$ZKMBC_CACHE`, or else in `zkmbc` in the user's cache folder.
    pub fn of_user() -> Option<Self> {
        Some(Self::at(zkmbc_folders::cache()?.join("checked")))
    }

    /// `None` if it cannot be made, or others could put files into it.
    pub(crate) fn folder(&self) -> Option<&Path> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).ok()?;
        is_private(&self.folder).then_some(&self.folder)
    }

    pub(crate) fn has(&self, check: Digest) -> bool {
        self.marker(check).is_some_and(|marker| marker.is_file())
    }

    pub(crate) fn add(&self, check: Digest) {
        let _ = self.marker(check).map(File::create);
    }

    fn marker(&self, check: Digest) -> Option<PathBuf> {
        Some(self.folder()?.join(check.to_string()))
    }
}
