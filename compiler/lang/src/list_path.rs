//! From the argument of `domains(…)` or `names(…)` to the file that holds the list.

use std::path::{Path, PathBuf};

use crate::list_cache::ListCache;
use crate::list_url::ListUrl;

/// Why a list has no file that can be trusted.
#[derive(Clone, Debug, thiserror::Error, miette::Diagnostic)]
#[error("{message}")]
#[non_exhaustive]
pub struct Unavailable {
    pub message: String,
    #[help]
    pub help: String,
}

impl Unavailable {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

/// `directory` is the policy's. Never uses the network: a URL stands for what was last fetched from it.
pub(crate) fn list_path(directory: &Path, argument: &str) -> Result<PathBuf, Unavailable> {
    match ListUrl::parse(argument)? {
        Some(url) => ListCache::new(directory, &url).current(),
        None => Ok(directory.join(argument)),
    }
}
