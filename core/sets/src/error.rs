use std::io;

use crate::Skipped;

/// `file` is a list's path, or the label that its bytes were given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read the list {file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("{file}: {problem}")]
    File { file: String, problem: String },
    #[error("{file}:{line}: {problem}")]
    Line {
        file: String,
        line: usize,
        problem: String,
    },
    #[error("{file}: the list has no entries{}", explain(.skipped))]
    NoEntries {
        file: String,
        skipped: Option<String>,
    },
    #[error("{file}:{}: {}; --strict refuses lines that are skipped, and this list has {count}{}",
        .first.line, .first.explanation(), lines(.others))]
    Strict {
        file: String,
        count: usize,
        first: Skipped,
        /// The next few.
        others: Vec<Skipped>,
    },
    #[error(
        "the set has {entries} entries, and its tree has room for {capacity}; \
         raise the set's `capacity` in the policy, and compile it again"
    )]
    Capacity { entries: u64, capacity: u64 },
    #[error("a tree has 1 to {max} levels, not {0}", max = crate::MAX_DEPTH)]
    Depth(usize),
    #[error("the names in the set take more than {} MiB", crate::encoding::MAX_KEY_BYTES >> 20)]
    SetSize,
    #[error("the stored set is damaged: {0}")]
    Damaged(&'static str),
}

fn explain(skipped: &Option<String>) -> String {
    skipped.iter().map(|text| format!("; {text}")).collect()
}

fn lines(skipped: &[Skipped]) -> String {
    skipped.iter().map(|line| format!("\n  {line}")).collect()
}
