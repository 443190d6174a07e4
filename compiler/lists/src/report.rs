//! What a list's reader found besides entries.

use std::fmt;

use zkmbc_sets::{CanonicalName, NameError};

use crate::WILDCARD_BUDGET;

/// Skipped lines that a message quotes.
pub(super) const SHOWN: usize = 5;
/// Skipped lines that a report keeps. All are counted.
const KEPT: usize = 100_000;
const QUOTED_CHARACTERS: usize = 80;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The formats that gave entries or exceptions, in order of appearance.
    pub formats: Vec<Format>,
    pub skipped_count: usize,
    /// The first 100,000 skipped lines.
    pub skipped: Vec<Skipped>,
    /// The first 100,000 entries that are public suffixes, each with its line.
    pub public_suffixes: Vec<(usize, CanonicalName)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Plain,
    Hosts,
    Adblock,
    Dnsmasq,
    Unbound,
    Rpz,
    Csv,
    Bind,
}

/// A line of which some or all was not used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Counted from 1.
    pub line: usize,
    pub reason: Reason,
    /// The start of the line, not escaped.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    #[error("a cosmetic rule, which hides a part of a page")]
    Cosmetic,
    #[error("a URL or a rule with a path, which DNS does not see")]
    Path,
    #[error("a pattern, not a whole name")]
    Pattern,
    #[error("a rule whose options limit it to some requests")]
    Conditional,
    #[error("no name ends with a dot; to match any ending, leave out the `^`")]
    DotBeforeEnd,
    #[error("an option has a value that it cannot take")]
    OptionValue,
    #[error("not a regular expression of Go's, or one of over 1,024 bytes or 512 states")]
    Expression,
    #[error("the list's wildcards would cost more than their budget of {WILDCARD_BUDGET}")]
    Budget,
    #[error(
        "only its whole names are taken: the list's wildcards would cost more than their budget of {WILDCARD_BUDGET}"
    )]
    BudgetOfExtension,
    #[error("an address or a number, not a name")]
    Address,
    #[error("it sends the name to a real address or server, and does not block it")]
    Redirect,
    #[error("a setting or a record that lists no name")]
    Setting,
    #[error("the root, which would cover every name")]
    Root,
    #[error("a wildcard in a set of exact names; `domains` takes it")]
    Wildcard,
    #[error("a title; if it is a top-level domain, end it with a dot")]
    Title,
    #[error("the row has nothing in the column of names")]
    MissingCell,
    #[error("the text is not UTF-8 or UTF-16; save the file as UTF-8")]
    Encoding,
    #[error("`/*` starts a comment of several lines only among BIND's zones; use `#`")]
    OpenComment,
    #[error("a rule inside a comment that an earlier `/*` starts")]
    InComment,
    #[error("not in any known list format")]
    Unknown,
    #[error(transparent)]
    Name(#[from] NameError),
}

impl Report {
    /// A warning that counts the skipped lines and quotes the first few, if there are any.
    pub fn summary(&self) -> Option<String> {
        let mut text = match self.skipped_count {
            0 => return None,
            1 => "1 line was skipped".to_owned(),
            count => format!("{count} lines were skipped"),
        };
        text.extend((self.skipped.iter().take(SHOWN)).map(|line| format!("\n  {line}")));
        if self.skipped_count > SHOWN {
            let more = self.skipped_count - SHOWN;
            text += &format!("\n  and {more} more, which `zkmbc list` shows");
        }
        Some(text)
    }

    /// A warning about the entries that are public suffixes, if there are any.
    pub fn summary_of_public_suffixes(&self) -> Option<String> {
        let mut text = match self.public_suffixes.len() {
            0 => return None,
            1 => "1 entry is a public suffix, and covers".to_owned(),
            count => format!("{count} entries are public suffixes, and cover"),
        };
        text += " the sites of many owners";
        let shown = self.public_suffixes.iter().take(SHOWN);
        text.extend(shown.map(|(line, name)| format!("\n  line {line}: {name}")));
        if let Some(more @ 1..) = self.public_suffixes.len().checked_sub(SHOWN) {
            text += &format!("\n  and {more} more, which `zkmbc list` shows");
        }
        Some(text)
    }

    pub(super) fn note_public_suffix(&mut self, line: usize, name: &CanonicalName) {
        if self.public_suffixes.len() < KEPT {
            self.public_suffixes.push((line, name.clone()));
        }
    }

    /// Adds lines that are known to be skipped only once all are read.
    pub(super) fn skip_late(&mut self, mut lines: Vec<(usize, String, Reason)>) {
        lines.sort_by_key(|it| it.0);
        let earlier = std::mem::take(&mut self.skipped);
        for (line, text, reason) in lines {
            self.skip(line, &text, reason);
        }
        self.skipped.extend(earlier);
        self.skipped.sort_by_key(|it| it.line);
        self.skipped.truncate(KEPT);
    }

    pub(super) fn skip(&mut self, line: usize, text: &str, reason: Reason) {
        self.skipped_count += 1;
        if self.skipped.len() < KEPT {
            let text = text.chars().take(QUOTED_CHARACTERS).collect();
            self.skipped.push(Skipped { line, reason, text });
        }
    }
}

impl Skipped {
    /// The text, quoted and escaped for a terminal, and the reason.
    pub fn explanation(&self) -> String {
        format!("{:?}: {}", self.text, self.reason)
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.explanation())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plain => "plain",
            Self::Hosts => "hosts",
            Self::Adblock => "adblock",
            Self::Dnsmasq => "dnsmasq",
            Self::Unbound => "unbound",
            Self::Rpz => "rpz",
            Self::Csv => "csv",
            Self::Bind => "bind",
        })
    }
}
