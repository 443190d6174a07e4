//! The administrator's side: from a policy to bundles in a folder, and new lists and signatures
//! for them.
//!
//! ```
//! use zkmbc_sdk::compile::{self, Loader, Options, Update};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # std::fs::write("blocked.txt", "ads.example\n").unwrap();
//! # std::fs::write("home.zkmb", r#"policy home { scope port 853
//! #     channel { cipher chacha20 max_record 63 } check dot.qname not in domains("blocked.txt") }"#).unwrap();
//! let load = || Loader::default().load("home.zkmb", &mut |warning| eprintln!("{warning}"));
//! let mut options = Options::default();
//! options.backend = Some("spartan");
//! let compiled = compile::compile(&load()?, "bundles", &options)?;
//! assert_eq!(compiled.files[0].path.file_name().unwrap(), "home.prover");
//!
//! // A new list needs no new keys, and reaches clients as a small delta.
//! std::fs::write("blocked.txt", "ads.example\ntracker.example\n").unwrap();
//! let updated = Update::prepare(&load()?, "bundles", &|_, _, _| ())?.write(None)?;
//! assert_eq!((updated.to_version, updated.changes), (2, 1));
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

mod bundles;
mod fetch;
mod refresh;
mod sign;
mod update;

use std::path::PathBuf;

pub use zkmbc_bundle::{FolderLock, Progress};
pub use zkmbc_driver::{LoadedPolicy, Loader};
pub use zkmbc_lang::{ListUrl, RemoteList};
pub use zkmbc_statement::Edition;

pub use self::bundles::{Compiled, Options, compile};
pub use self::fetch::{Fetched, Fetcher, Refusal};
pub use self::refresh::{Refreshed, refresh, refresh_keeping_wildcards};
pub use self::sign::SignableFile;
pub use self::update::{Update, Updated, apply_deltas};

/// A file that was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
}
