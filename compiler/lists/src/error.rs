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
    #[error(transparent)]
    Set(#[from] zkmbc_sets::Error),
}

fn explain(skipped: &Option<String>) -> String {
    skipped.iter().map(|text| format!("; {text}")).collect()
}

fn lines(skipped: &[Skipped]) -> String {
    skipped.iter().map(|line| format!("\n  {line}")).collect()
}
