//! Where the lists that were fetched lie beside a policy, and what is recorded of each.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::list_path::Unavailable;
use crate::list_url::ListUrl;

const FOLDER: &str = "fetched-lists";
const MAX_RECORD_BYTES: u64 = 64 << 10;
const FETCH: &str = "run `zkmbc fetch` on this policy's file";

/// The files of one URL. A list's file is named by its digest, so replacing the record alone
/// changes from one whole list to another.
pub struct ListCache {
    folder: PathBuf,
    stem: String,
    url: ListUrl,
}

/// What was accepted from a URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListRecord {
    pub version: u32,
    /// As the policy writes it.
    pub url: String,
    /// Of the file, in hexadecimal.
    pub sha256: String,
    pub entries: usize,
    /// When this content came, as in RFC 3339.
    pub fetched: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

impl ListRecord {
    pub const VERSION: u32 = 1;

    pub fn digest_of(bytes: &[u8]) -> String {
        format!("{:x}", Sha256::digest(bytes))
    }
}

impl ListCache {
    /// `directory` is the policy's.
    pub fn new(directory: &Path, url: &ListUrl) -> Self {
        let is_plain = |it: &char| it.is_ascii_alphanumeric() || ".-".contains(*it);
        let host = String::from_iter(url.host().chars().filter(is_plain).take(64));
        let digest = ListRecord::digest_of(url.as_str().as_bytes());
        Self {
            folder: directory.join(FOLDER),
            stem: format!("{host}-{}", &digest[..16]),
            url: url.clone(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn record_path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.stem))
    }

    pub fn list_path(&self, record: &ListRecord) -> PathBuf {
        (self.folder).join(format!("{}.{:.16}.list", self.stem, record.sha256))
    }

    /// Whether that is a file of this URL's list, now or earlier.
    pub fn is_list(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(&format!("{}.", self.stem)) && name.ends_with(".list")
    }

    /// `None` if the URL has not been fetched.
    pub fn record(&self) -> Result<Option<ListRecord>, Unavailable> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let (path, mut bytes) = (self.record_path(), Vec::new());
        let unusable = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot read {}: {cause}", path.display());
            Unavailable::new(
                message,
                format!("restore that file, or remove it and {FETCH}"),
            )
        };
        match File::open(&path).and_then(|it| it.take(MAX_RECORD_BYTES).read_to_end(&mut bytes)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            outcome => outcome.map_err(|it| unusable(&it))?,
        };
        let text = zkmbc_text::decode(&bytes).text;
        let Versioned { version } = serde_json::from_str(&text).map_err(|it| unusable(&it))?;
        if version != ListRecord::VERSION {
            return Err(unusable(&format!(
                "it has version {version}, which this release does not know"
            )));
        }
        let record: ListRecord = serde_json::from_str(&text).map_err(|it| unusable(&it))?;
        let is_digest =
            record.sha256.len() == 64 && record.sha256.bytes().all(|it| it.is_ascii_hexdigit());
        match is_digest && record.url == self.url.as_str() {
            true => Ok(Some(record)),
            false => Err(unusable(&"its URL or its digest is wrong")),
        }
    }

    /// The record's file, if that still has the recorded digest.
    pub fn verified(&self, record: &ListRecord) -> Result<PathBuf, Unavailable> {
        let (path, mut hash) = (self.list_path(record), Sha256::new());
        // A device in the file's place has no length, and would never end.
        let length = path.metadata().map_or(0, |it| it.len());
        let message =
            match File::open(&path).and_then(|it| io::copy(&mut it.take(length), &mut hash)) {
                Ok(_) if format!("{:x}", hash.finalize()) == record.sha256 => return Ok(path),
                Ok(_) => format!("{} has changed since it was fetched", path.display()),
                Err(cause) => format!("cannot read {}: {cause}", path.display()),
            };
        let help = format!("{FETCH}; to add or remove names, use `+` or `-` in the policy");
        Err(Unavailable::new(message, help))
    }

    pub(crate) fn current(&self) -> Result<PathBuf, Unavailable> {
        let absent = || Unavailable::new(format!("{} has not been fetched", self.url), FETCH);
        self.verified(&self.record()?.ok_or_else(absent)?)
    }
}
