//! Blocklists and allowlists as people download them.
//!
//! In: a file ([`read_list`]). Out: its [`NameSet`], its [`Wildcard`]s, and a [`Report`] of the
//! lines that were skipped.
//!
//! `decode` turns a file into text. `table` reads it if it is CSV; otherwise `lines` takes each
//! line by its own syntax, so that lists may be concatenated. Both feed `rules`, which gives whole
//! names to `layers`, and the other rules to `budget`.

mod adblock;
mod bench;
mod bind;
mod budget;
mod decode;
mod error;
mod layers;
mod lines;
mod report;
mod resolvers;
mod rules;
mod table;
mod wildcard;
mod zone;

use std::path::Path;

use rayon::prelude::*;

use zkmbc_sets::{CanonicalName, Entry, Extent, NameSet, SortedRules};

pub use bench::{Measurement, benchmark, synthetic_list};
pub use error::Error;
pub use layers::RankedSets;
pub use report::{Format, Reason, Report, Skipped};
use rules::Rules;
pub use rules::is_public_suffix;
pub use wildcard::{QueryTypes, Rank, Shape, WILDCARD_BUDGET, Wildcard};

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
    sets: RankedSets,
    wildcards: Vec<Wildcard>,
    exact: bool,
    is_of_exceptions: bool,
    report: Report,
}

/// Reads a list in any supported format, compression and encoding. It [is empty](List::is_empty) only
/// if the file holds nothing but comments.
pub fn read_list(path: impl AsRef<Path>, options: &ListOptions) -> Result<List, Error> {
    let file = path.as_ref().display().to_string();
    let bytes = decode::read(path.as_ref()).map_err(|problem| problem.in_file(&file))?;
    parse_list(&file, &bytes, options)
}

/// Like [`read_list`], for a file's bytes. Messages call it `file`.
pub fn parse_list(file: &str, bytes: &[u8], options: &ListOptions) -> Result<List, Error> {
    let text = decode::text(bytes).map_err(|problem| problem.in_file(file))?;
    let collect = |is_inverted| {
        collect(&text, Rules::new(options.exact, is_inverted)).map_err(|it| it.in_file(file))
    };
    let mut rules = collect(false)?;
    let (is_of_exceptions, has_entries) = (rules.has_only_exceptions(), rules.has_entries());
    if is_of_exceptions {
        rules = collect(true)?;
    }
    let (layers, wildcards, report) = rules.finish();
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
    let (rules, sets) = layers.finish(options.exact);
    let list = List {
        rules,
        sets,
        wildcards,
        exact: options.exact,
        is_of_exceptions,
        report,
    };
    if list.is_empty() && !lines::has_only_comments(&text) {
        let cancelled = has_entries.then(|| "its exceptions cancel them all".to_owned());
        return Err(Error::NoEntries {
            file: file.to_owned(),
            skipped: list.report.summary().or(cancelled),
        });
    }
    Ok(list)
}

fn collect(text: &str, mut rules: Rules) -> Result<Rules, Problem> {
    let dialect = lines::Dialect::of(text);
    let table = (!dialect.has_rules).then(|| table::Layout::detect(text));
    match table.transpose()?.flatten() {
        Some(layout) => layout.read(text, &mut rules)?,
        None => lines::read(text, dialect, &mut rules)?,
    }
    Ok(rules)
}

impl List {
    /// The names that the list covers where no wildcard matches, with its exceptions applied.
    pub fn set(&self) -> NameSet {
        self.sets.at(None)
    }

    pub fn ranked_sets(&self) -> &RankedSets {
        &self.sets
    }

    /// In the order of their texts.
    pub fn wildcards(&self) -> &[Wildcard] {
        &self.wildcards
    }

    pub fn is_empty(&self) -> bool {
        self.set().is_empty() && self.wildcards.iter().all(|it| it.rank.is_exception())
    }

    /// Whether the file holds only exceptions. The list then covers what those let pass.
    pub fn is_of_exceptions(&self) -> bool {
        self.is_of_exceptions
    }

    /// The listed names, once each and in alphabetical order, without those that an exception
    /// cancels and the [partial](Self::partial_entries) ones.
    pub fn entries(&self) -> Vec<CanonicalName> {
        let (set, partial) = (self.set(), self.partial_entries());
        let is_listed = |flags| !self.exact && layers::lists_whole_domain(flags);
        // The set does not tell of the entries that lie inside others.
        let mut names = Vec::from_iter(self.rules.names(is_listed, Some(&set)));
        names.extend(set.entries().filter(|it| it.included).map(|it| it.name));
        names.par_sort_unstable();
        names.dedup();
        names.retain(|name| partial.binary_search_by(|it| it.name.cmp(name)).is_err());
        names
    }

    /// The entries of a list of domains that cover only a name, or only what is below it.
    pub fn partial_entries(&self) -> Vec<Entry> {
        let is_partial = |it: &Entry| it.included && it.extent != Extent::Domain && !self.exact;
        sorted(self.set().entries().filter(is_partial))
    }

    /// The exceptions that take a part out of an entry or that may overrule a wildcard, in
    /// alphabetical order.
    pub fn exceptions(&self) -> Vec<Entry> {
        let can_match = self.wildcards.iter().any(|it| it.rank == Rank::Listed);
        let sets = [self.set(), self.sets.at(can_match.then_some(Rank::Listed))];
        sorted((sets.iter().flat_map(NameSet::entries)).filter(|it| !it.included))
    }

    pub fn report(&self) -> &Report {
        &self.report
    }
}

fn sorted(entries: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let mut entries = Vec::from_iter(entries);
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries.dedup();
    entries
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
