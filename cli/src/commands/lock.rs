//! One command at a time writes to a folder of bundles.

use std::path::Path;

use miette::IntoDiagnostic;
use zkmbc_sdk::compile::FolderLock;

use crate::output::note;

/// Take it before reading any list, or an earlier state of that list could be written last.
/// `None` if there is no such folder, which the command then reports in its own words.
pub fn lock_folder(folder: &Path) -> miette::Result<Option<FolderLock>> {
    let waiting = || {
        note!(
            "waiting for another zkmbc that writes to {}",
            folder.display()
        )
    };
    (folder
        .is_dir()
        .then(|| FolderLock::take(folder, waiting))
        .transpose())
    .into_diagnostic()
}

pub fn lock_folder_of(file: &Path) -> miette::Result<Option<FolderLock>> {
    lock_folder(Path::new(".").join(file).parent().unwrap_or(file))
}
