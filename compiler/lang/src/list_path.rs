//! From the argument of `domains(…)` or `names(…)` to the file that holds the list.

use std::path::{Path, PathBuf};

/// Why a list has no file that can be trusted.
pub(crate) struct Unavailable {
    pub message: String,
    pub help: String,
}

/// `directory` is the policy's. Never uses the network.
pub(crate) fn list_path(directory: &Path, argument: &str) -> Result<PathBuf, Unavailable> {
    if argument.contains("://") {
        return Err(Unavailable {
            message: format!("{argument} is not a file"),
            help: "download the list, and give the file's path".to_owned(),
        });
    }
    Ok(directory.join(argument))
}
