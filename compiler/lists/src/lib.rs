//! Blocklists and allowlists as people download them.
//!
//! In: a file ([`read_list`]). Out: its [`NameSet`], and a [`Report`] of the lines that were skipped.
//!
//! `decode` turns a file into text. `table` reads it if it is CSV; otherwise `lines` takes each
//! line by its own syntax, so that lists may be concatenated. Both feed `rules`.

mod adblock;
mod bench;
mod decode;
mod error;
mod lines;
mod report;
mod resolvers;
mod rules;
mod table;
mod zone;

use std::path::Path;

use rayon::prelude::*;

use zkmbc_sets::{CanonicalName, Entry, NameSet, SortedRules};

pub use bench::{Measurement, benchmark, synthetic_list};
pub use error::Error;
pub use report::{Format, Reason, Report, Skipped};
use rules::Rules;

#[derive(Clone, Copy, Debug, Default)]
pub struct ListOptions {
    /// A skipped line is an error.
    pub strict: bool,
    /// An entry stands for its name alone, as in `names(..)`, and not for a whole domain.
    pub exact: bool,
}

/// A list as it was understood.
#[derive(Debug)]
pub struct List {
    rules: SortedRules,
    set: NameSet,
    report: Report,
}

/// Reads a list in any supported format, compression and encoding. Its set is empty only if the file
/// holds nothing but comments.
pub fn read_list(path: impl AsRef<Path>, options: &ListOptions) -> Result<List, Error> {
    let file = path.as_ref().display().to_string();
    let bytes = decode::read(path.as_ref()).map_err(|problem| problem.in_file(&file))?;
    parse_list(&file, &bytes, options)
}

/// Like [`read_list`], for a file's bytes. Messages call it `file`.
pub fn parse_list(file: &str, bytes: &[u8], options: &ListOptions) -> Result<List, Error> {
    let text = decode::text(bytes).map_err(|problem| problem.in_file(file))?;
    let (rules, report) = collect(&text, options).map_err(|problem| problem.in_file(file))?;
    if options.strict
        && let Some((first, others)) = report.skipped.split_first()
    {
        return Err(Error::Strict {
            file: file.to_owned(),
            count: report.skipped_count,
            first: first.clone(),
            others: others.iter().take(report::SHOWN).cloned().collect(),
        });
    }
    let set = rules::resolve(&rules, options.exact);
    if set.is_empty() && !lines::has_only_comments(&text) {
        let cancelled =
            (rules.any(rules::is_listed)).then(|| "its exceptions cancel them all".to_owned());
        return Err(Error::NoEntries {
            file: file.to_owned(),
            skipped: cancelled.or_else(|| report.summary()),
        });
    }
    Ok(List { rules, set, report })
}

fn collect(text: &str, options: &ListOptions) -> Result<(SortedRules, Report), Problem> {
    let mut rules = Rules::new(options.exact);
    let dialect = lines::Dialect::of(text);
    let table = (dialect == lines::Dialect::default()).then(|| table::Layout::detect(text));
    match table.transpose()?.flatten() {
        Some(layout) => layout.read(text, &mut rules)?,
        None => lines::read(text, dialect, &mut rules)?,
    }
    Ok(rules.finish())
}

impl List {
    /// The names that the list covers, with its exceptions applied.
    pub fn set(&self) -> NameSet {
        self.set.clone()
    }

    /// The listed names, once each and in alphabetical order, without those that an exception
    /// cancels.
    pub fn entries(&self) -> Vec<CanonicalName> {
        let touching = self.rules.any(rules::is_exception).then_some(&self.set);
        let mut names: Vec<_> = self.rules.names(rules::is_listed, touching).collect();
        names.par_sort_unstable();
        names
    }

    /// The exceptions that take a part out of an entry, in alphabetical order.
    pub fn exceptions(&self) -> Vec<Entry> {
        let mut exceptions: Vec<Entry> = self.set.entries().filter(|it| !it.included).collect();
        exceptions.sort_by(|a, b| a.name.cmp(&b.name));
        exceptions
    }

    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// Why a whole list is refused, before the file's name is attached.
enum Problem {
    Read(std::io::Error),
    File(String),
    Line(usize, String),
}

impl Problem {
    fn in_file(self, file: &str) -> Error {
        let file = file.to_owned();
        match self {
            Self::Read(cause) => Error::Read { file, cause },
            Self::File(problem) => Error::File { file, problem },
            Self::Line(line, problem) => Error::Line {
                file,
                line,
                problem,
            },
        }
    }
}
