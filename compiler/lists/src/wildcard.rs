//! The rules that no set of names can hold: those with a pattern, or for some types of query.

use std::fmt;
use std::str::FromStr;

use zkmbc_parsers::dns::QTYPES;
use zkmbc_patterns::{Glob, Pattern, Start};
use zkmbc_sets::{CanonicalName, NameSet};

use crate::adblock::Rule;
use crate::{Reason, is_public_suffix};

/// The most that the wildcards of one list may [cost](Wildcard::cost) together.
pub const WILDCARD_BUDGET: usize = 1 << 14;

/// Of the rules of a list that match a query, the one with the highest rank decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Listed,
    Excepted,
    Important,
    ExceptedImportant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Glob(Glob),
    Expression(Pattern),
}

/// `$dnstype`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryTypes {
    /// Sorted.
    pub listed: Vec<u64>,
    /// The rule applies to all types but those.
    pub is_negated: bool,
}

/// It is written and read in AdGuard's syntax.
#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard {
    pub rank: Rank,
    pub shape: Shape,
    pub types: Option<QueryTypes>,
    /// `$denyallow`: the domains to which it does not apply, sorted.
    pub spared: Vec<CanonicalName>,
}

impl Rank {
    pub fn is_exception(self) -> bool {
        matches!(self, Self::Excepted | Self::ExceptedImportant)
    }
}

impl Wildcard {
    pub fn is_match(&self, name: &CanonicalName, query_type: u64) -> bool {
        let has_type = |it: &QueryTypes| it.listed.contains(&query_type) != it.is_negated;
        self.types.as_ref().is_none_or(has_type) && self.matches_name(name)
    }

    /// Whether it matches some type of query for the name.
    pub fn matches_name(&self, name: &CanonicalName) -> bool {
        let fits = match &self.shape {
            Shape::Glob(glob) => glob.is_match(&name.bytes()),
            Shape::Expression(pattern) => pattern.is_match(&name.bytes()),
        };
        fits && !self.spared.iter().any(|it| name.is_within(it))
    }

    /// Whether its rule is an entry too, as `||a.org` is, so that it adds only names like `a.organic`.
    pub fn extends_an_entry(&self) -> bool {
        self.names().is_some()
    }

    /// Whether anyone may be able to register a name that it matches.
    pub fn spans_owners(&self) -> bool {
        (self.domain()).is_none_or(|it| it == CanonicalName::root() || is_public_suffix(&it))
    }

    /// About the characters that a proof must seek at every place of a name.
    pub fn cost(&self) -> usize {
        let sought: usize = match &self.shape {
            Shape::Glob(glob) => {
                let floating = glob.pieces().len() - usize::from(glob.tail().is_some());
                (glob.pieces()[..floating].iter().map(|it| it.len() + 3)).sum()
            }
            Shape::Expression(it) => it.states().iter().map(|it| 4 + it.edges.len()).sum(),
        };
        sought + self.to_string().len().div_ceil(16)
    }

    /// Holds every name that one of the wildcards can match.
    pub fn reach<'a>(wildcards: impl IntoIterator<Item = &'a Self>) -> NameSet {
        let domains = wildcards.into_iter().map(Self::domain);
        NameSet::domains(domains.map(|it| it.unwrap_or_else(CanonicalName::root)))
    }

    /// One that holds all its matches.
    fn domain(&self) -> Option<CanonicalName> {
        match &self.shape {
            Shape::Glob(glob) => match (glob.start(), glob.pieces(), glob.tail()?) {
                (Start::Label | Start::Name, [_], whole) => whole.parse().ok(),
                (_, _, tail) => tail.split_once('.')?.1.parse().ok(),
            },
            Shape::Expression(_) => None,
        }
    }

    /// A part of a name that is likely to match.
    pub fn example(&self) -> Option<String> {
        match &self.shape {
            Shape::Glob(glob) => Some(glob.pieces().join("x")),
            Shape::Expression(pattern) => pattern.example(),
        }
    }
}

impl FromStr for Wildcard {
    type Err = Reason;

    fn from_str(text: &str) -> Result<Self, Reason> {
        Rule::parse(text).map(|it| it.wildcard)
    }
}

/// Equal wildcards have equal texts, which hold only visible ASCII.
impl fmt::Display for Wildcard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = Vec::new();
        if !self.spared.is_empty() {
            let names = Vec::from_iter(self.spared.iter().map(CanonicalName::as_str));
            options.push(format!("denyallow={}", names.join("|")));
        }
        if let Some(QueryTypes { listed, is_negated }) = &self.types {
            let known = QTYPES.iter().filter(|it| listed.contains(&it.1));
            let not = if *is_negated { "~" } else { "" };
            let names = Vec::from_iter(known.map(|(name, _)| format!("{not}{name}")));
            options.push(format!("dnstype={}", names.join("|")));
        }
        if self.rank >= Rank::Important {
            options.push("important".to_owned());
        }
        let exception = if self.rank.is_exception() { "@@" } else { "" };
        let dollar = if options.is_empty() { "" } else { "$" };
        write!(f, "{exception}{}{dollar}{}", self.shape, options.join(","))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let glob = match self {
            Self::Glob(glob) if glob.pieces().is_empty() => return f.write_str("*"),
            Self::Glob(glob) => glob,
            Self::Expression(it) => {
                let source = it.source();
                return write!(f, "/{}/", source.strip_prefix("(?i)").unwrap_or(source));
            }
        };
        let (start, end) = match (glob.start(), glob.tail()) {
            (Start::Anywhere, None) => ("*", "*"),
            (Start::Anywhere, Some(_)) => ("*", "^"),
            (Start::Label, tail) => ("||", tail.map_or("", |_| "^")),
            (Start::Name, tail) => ("|", tail.map_or("", |_| "^")),
        };
        write!(f, "{start}{}{end}", glob.pieces().join("*"))
    }
}
