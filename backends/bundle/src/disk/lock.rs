//! One writer at a time in a folder of bundles.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::atomic;
use crate::Error;

const FILE: &str = ".zkmbc.lock";

/// Keeps every other holder out of a folder, until it is dropped or its process ends.
#[derive(Debug)]
#[must_use = "the folder is free again when this is dropped"]
pub struct FolderLock(#[expect(dead_code, reason = "closing it unlocks it")] File);

impl FolderLock {
    /// If another holds the folder, calls `on_wait` and blocks until it is free. It then removes
    /// the temporary files that killed writers have left there.
    pub fn take(folder: impl AsRef<Path>, on_wait: impl FnOnce()) -> Result<Self, Error> {
        let (folder, path) = (folder.as_ref(), folder.as_ref().join(FILE));
        let take = || {
            // Another user may own the file, and reading is enough to lock it.
            // Windows locks no file that is open only for appending.
            let file = (File::options()
                .create(true)
                .read(true)
                .append(true)
                .open(&path))
            .or_else(|cause| File::open(&path).map_err(|_| cause))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    file.lock()?;
                }
                outcome => outcome?,
            }
            Ok(Self(file))
        };
        let lock = take().map_err(|cause| atomic::failed(&path, cause))?;
        atomic::remove_orphans(folder);
        Ok(lock)
    }
}
