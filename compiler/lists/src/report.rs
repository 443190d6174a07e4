//! What a list's reader found besides entries.

use std::fmt;

use zkmbc_sets::NameError;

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
        })
    }
}
