//! Care with files, whatever they hold.

#[cfg(feature = "prover")]
pub(crate) mod atomic;
#[cfg(feature = "prover")]
pub(crate) mod lock;

use std::path::Path;

/// Whether only its owner has access, on systems that have permission bits.
pub(crate) fn is_private(path: &Path) -> bool {
    #[cfg(unix)]
    return std::fs::metadata(path)
        .is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o077 == 0);
    #[cfg(not(unix))]
    path.exists()
}
