//! Where a user's files go.
//!
//! In: the environment. Out: a folder, which may not exist yet. XDG's variables hold on every
//! system, and without them each system's own folders do.

use std::env;
use std::path::PathBuf;

const NAME: &str = "zkmbc";

/// For what can be made again.
pub fn cache() -> Option<PathBuf> {
    let shared = variable("XDG_CACHE_HOME").or_else(dirs::cache_dir);
    variable("ZKMBC_CACHE").or_else(|| Some(shared?.join(NAME)))
}

/// For fetched bundles and pinned keys. systemd names a service's.
pub fn state() -> Option<PathBuf> {
    let named = || Some(variable("XDG_STATE_HOME")?.join(NAME));
    // The first release used this on every system, and its pinned keys must go on counting.
    let earlier =
        || Some(env::home_dir()?.join(".local/state").join(NAME)).filter(|it| it.is_dir());
    let usual = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join(NAME));
    (variable("STATE_DIRECTORY").or_else(named))
        .or_else(earlier)
        .or_else(usual)
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|it| !it.is_empty())
        .map(PathBuf::from)
}
