//! Lists by URL: each download is read and compared with the last, before it replaces that.

mod change;
mod download;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zkmbc_bundle::{FolderLock, write_atomically, write_privately};
use zkmbc_lang::{ListCache, ListRecord, ListUrl, Unavailable};
use zkmbc_lists::{Error as ListError, List, ListOptions, parse_list, read_list};

use self::change::{entries_of, joined_and_left, require_no_sweeping_rule};
use self::download::{Download, LIMITS, download};

/// So many entries may always join, or a short list could hardly grow.
const FREE_GROWTH: usize = 10;

/// Fetches lists into the folder `fetched-lists` beside their policy, where a
/// [`Loader`](super::Loader) then finds them. Nothing else in this library fetches a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetcher {
    /// How many of a list's entries may leave it at once, and how many may join, in percent.
    /// `None` takes any change, also a [sweeping](Refusal::Sweeping) one.
    pub max_change: Option<u32>,
    /// Refuse a list that has lines which would be skipped.
    pub strict: bool,
    /// Let only the file's owner read the list. That is always so if the URL has a secret.
    pub private: bool,
}

impl Default for Fetcher {
    fn default() -> Self {
        Self {
            max_change: Some(Self::MAX_CHANGE),
            strict: false,
            private: false,
        }
    }
}

/// The list that now stands for a URL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// Its file.
    pub path: PathBuf,
    /// How many entries it has.
    pub entries: usize,
    /// Entries that the list before lacked. The first time, all.
    pub joined: usize,
    /// Entries that only the list before had.
    pub left: usize,
}

/// Why a URL keeps the list that it had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// No list came.
    #[error("{0}")]
    Download(String),
    /// The connection ended before the list did.
    #[error("the download was cut short")]
    CutShort,
    /// The server sent a page, such as one that reports an error.
    #[error("the download is a web page, not a list")]
    WebPage,
    /// The download names nothing.
    #[error("the download has no entries")]
    Empty,
    /// The download cannot be read as a list.
    #[error("{0}")]
    Unreadable(String),
    /// The download differs too much from the list before.
    #[error("of {before} entries, {left} would leave and {joined} join; the limit is {percent}%")]
    TooDifferent {
        /// The entries of the list before.
        before: usize,
        /// Entries that only the download has.
        joined: usize,
        /// Entries that the download lacks.
        left: usize,
        /// The limit.
        percent: u32,
    },
    /// The download has a change that reaches much further than its count of entries shows.
    #[error("{0}")]
    Sweeping(String),
    /// A variable of the URL is not set, or the record of the list before is damaged.
    #[error("{}; {}", .0.message, .0.help)]
    Unavailable(Unavailable),
    /// The list cannot be written.
    #[error(transparent)]
    Store(#[from] zkmbc_bundle::Error),
}

impl Fetcher {
    /// The default of [`Self::max_change`].
    pub const MAX_CHANGE: u32 = 25;

    /// Blocks, for 10 minutes at most. `directory` is the policy's, and `exact` says that it reads
    /// the list by `names`. The URL's variables and any proxy come from the environment.
    pub fn fetch(&self, directory: &Path, url: &ListUrl, exact: bool) -> Result<Fetched, Refusal> {
        let cache = ListCache::new(directory, url);
        let before = cache.record().map_err(Refusal::Unavailable)?;
        let intact = before.as_ref().filter(|it| cache.verified(it).is_ok());
        let address =
            (url.resolve(|name| std::env::var(name).ok())).map_err(Refusal::Unavailable)?;
        let report = |record: &ListRecord, [joined, left]: [usize; 2]| Fetched {
            path: cache.list_path(record),
            entries: record.entries,
            joined,
            left,
        };
        let is_private = self.private || url.has_secret();
        if let Some(record) = intact.filter(|_| is_private) {
            restrict(&cache.list_path(record))?;
        }
        let Some(download) = download(address, intact, &LIMITS)? else {
            return Ok(report(intact.expect("the request was conditional"), [0, 0]));
        };
        let options = ListOptions {
            exact,
            strict: self.strict,
        };
        let list = understood(&download, &options, url)?;
        let entries = entries_of(&list);
        let lenient = ListOptions {
            strict: false,
            ..options
        };
        let earlier = intact.and_then(|it| read_list(cache.list_path(it), &lenient).ok());
        let count = before.as_ref().map_or(0, |it| it.entries);
        let change = match &earlier {
            Some(earlier) => joined_and_left(&list, earlier),
            // The record of a damaged file still gives its size.
            None => [entries.saturating_sub(count), count.saturating_sub(entries)],
        };
        if let (Some(_), Some(percent)) = (&before, self.max_change) {
            require_small(count, change, percent)?;
            require_no_sweeping_rule(&list, earlier.as_ref(), !url.has_secret())?;
        }
        let sha256 = ListRecord::digest_of(&download.body);
        let now = || humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let same = intact.filter(|it| it.sha256 == sha256);
        let record = ListRecord {
            version: ListRecord::VERSION,
            url: url.to_string(),
            fetched: same.map_or_else(now, |it| it.fetched.clone()),
            sha256,
            entries,
            etag: download.etag,
            last_modified: download.last_modified,
        };
        if intact != Some(&record) {
            store(&cache, &record, &download.body, is_private)?;
        }
        Ok(report(&record, change))
    }
}

fn require_small(before: usize, [joined, left]: [usize; 2], percent: u32) -> Result<(), Refusal> {
    let most = before.saturating_mul(percent as usize).div_ceil(100);
    match left <= most && joined <= most.max(FREE_GROWTH) {
        true => Ok(()),
        false => Err(Refusal::TooDifferent {
            before,
            joined,
            left,
            percent,
        }),
    }
}

fn understood(download: &Download, options: &ListOptions, url: &ListUrl) -> Result<List, Refusal> {
    if download.body.trim_ascii_start().starts_with(b"<") {
        return Err(Refusal::WebPage);
    }
    let list = parse_list("the download", &download.body, options);
    let list = list.map_err(|cause| match cause {
        // These quote the download, and a server that refuses a token may repeat it.
        ListError::NoEntries { .. } if url.has_secret() => Refusal::Empty,
        ListError::Strict { count, .. } if url.has_secret() => Refusal::Unreadable(format!(
            "--strict refuses lines that are skipped, and the download has {count}"
        )),
        cause => Refusal::Unreadable(cause.to_string()),
    })?;
    match entries_of(&list) {
        0 => Err(Refusal::Empty),
        // Some servers call every file HTML, so that alone does not decide.
        entries if download.is_called_html && list.report().skipped_count > entries => {
            Err(Refusal::WebPage)
        }
        _ => Ok(list),
    }
}

/// For a list that was fetched before its set became private.
fn restrict(path: &Path) -> Result<(), zkmbc_bundle::Error> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let restricted = path
            .metadata()
            .and_then(|it| match it.permissions().mode() & 0o077 {
                0 => Ok(()),
                _ => std::fs::set_permissions(path, PermissionsExt::from_mode(0o600)),
            });
        restricted.map_err(|cause| zkmbc_bundle::Error::Write {
            path: path.to_owned(),
            cause,
        })?;
    }
    #[cfg(not(unix))]
    let _ = path;
    Ok(())
}

fn store(
    cache: &ListCache,
    record: &ListRecord,
    body: &[u8],
    is_private: bool,
) -> Result<(), zkmbc_bundle::Error> {
    // If this fails, so does the lock, which names the place and the cause.
    let _ = std::fs::create_dir_all(cache.folder());
    let _lock = FolderLock::take(cache.folder(), || ())?;
    let path = cache.list_path(record);
    match is_private {
        true => write_privately(&path, body)?,
        false => write_atomically(&path, body)?,
    }
    let text = serde_json::to_string_pretty(record).expect("a record has only texts and numbers");
    write_atomically(cache.record_path(), text + "\n")?;
    let files = std::fs::read_dir(cache.folder()).into_iter().flatten();
    for file in files.flatten().map(|it| it.path()) {
        if file != path && cache.is_list(&file) {
            let _ = std::fs::remove_file(file);
        }
    }
    Ok(())
}
