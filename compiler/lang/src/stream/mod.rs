//! Policies that take requests of any length: what they read, and what they make of a connection.

mod exchange;
mod judge;
mod writer;

use zkmbc_parsers::http::Part;
use zkmbc_parsers::stream::{OWN_HEADERS, Subject, Test};
use zkmbc_parsers::{Demand, FieldKind};
use zkmbc_patterns::Pattern;
use zkmbc_statement::Edition;

pub use self::judge::{Denial, Rules};
pub use self::writer::{Record, Sizes, Writer, Written};
use crate::policy::{Check, Condition, Policy};

/// The value of `http.header("upgrade")` in a request that has one.
pub const WEBSOCKET: &str = "websocket";

/// Where a stream has a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Method,
    Version,
    Host,
    Upgrade,
    /// In the head, at any length.
    Text(Subject),
    Body,
}

/// A condition that has no parts.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub condition: &'a Condition,
    pub extract: usize,
    /// Whether it helps a request to pass by being true.
    pub is_wanted: bool,
}

impl Condition {
    /// From left to right.
    pub fn comparisons(&self) -> Vec<Comparison<'_>> {
        match *self {
            Self::And(ref parts) | Self::Or(ref parts) => {
                parts.iter().flat_map(Self::comparisons).collect()
            }
            Self::Not(ref inner) => {
                let negated = |it: Comparison<'_>| !it.is_wanted;
                Vec::from_iter(inner.comparisons().into_iter().map(|it| Comparison {
                    is_wanted: negated(it),
                    ..it
                }))
            }
            Self::InSet { extract, .. }
            | Self::Equals { extract, .. }
            | Self::StartsWith { extract, .. }
            | Self::EndsWith { extract, .. }
            | Self::Less { extract, .. }
            | Self::Decimal { extract, .. }
            | Self::Any { extract, .. }
            | Self::Matches { extract, .. } => vec![Comparison {
                condition: self,
                extract,
                is_wanted: true,
            }],
        }
    }

    /// What a comparison of a text asks.
    pub fn test(&self, subject: Option<&Subject>) -> Option<Test> {
        let constant = |value: &zkmbc_parsers::Value| {
            let written = value.text()?;
            Some(subject.map_or_else(|| written.into(), |it| it.constant(written)))
        };
        match self {
            Self::Equals { value, .. } => constant(value).map(Test::Equals),
            Self::StartsWith { value, .. } => constant(value).map(Test::StartsWith),
            Self::EndsWith { value, .. } => constant(value).map(Test::EndsWith),
            Self::Matches { pattern, .. } => Some(Test::Matches(pattern.clone())),
            _ => None,
        }
    }
}

impl Policy {
    /// Whether it takes HTTP requests of any length, on the backend `quicksilver`.
    pub fn streams(&self) -> bool {
        self.may_stream && self.edition >= Edition::Two && self.obstacle().is_none()
    }

    /// The same text for circuits that read one whole request in each record.
    pub fn by_whole_records(&self) -> Self {
        Self {
            may_stream: false,
            ..self.clone()
        }
    }

    /// The line of something that no stream can check, and what that is.
    pub(crate) fn obstacle(&self) -> Option<(usize, String)> {
        if let Some(extract) = (0..self.extracts.len()).find(|&it| self.place(it).is_none()) {
            let extract = &self.extracts[extract];
            return Some((extract.line, format!("`{}`", extract.field)));
        }
        if let Some(&extract) = self.logged.first() {
            return Some((
                self.extracts[extract].line,
                "a field in the decision log".into(),
            ));
        }
        if let Some(set) = self.sets.iter().find(|it| it.is_private()) {
            return Some((set.line, "a private set".into()));
        }
        if let Some(line) = self.search_for_escape() {
            return Some((
                line,
                "a search for `%` in a path, which is read decoded".into(),
            ));
        }
        // A body's records go as they come, so more of it may only turn a check false.
        let needs_whole_body = |it: &Comparison| {
            self.is_of_body(it)
                && (it.is_wanted || !matches!(it.condition, Condition::Matches { .. }))
        };
        let check = (self.checks.iter())
            .find(|it| it.condition.comparisons().iter().any(needs_whole_body))?;
        Some((
            check.line,
            "a rule on the body other than `not matches` and `not contains`".into(),
        ))
    }

    pub fn place(&self, extract: usize) -> Option<Place> {
        let field = &self.extracts[extract].field;
        let (FieldKind::Http(part), name) = (field.field.kind, field.text()) else {
            return None;
        };
        Some(match part {
            Part::Method => Place::Method,
            Part::Version => Place::Version,
            Part::Host => Place::Host,
            Part::Body => Place::Body,
            Part::Path => Place::Text(Subject::Path),
            Part::Target => Place::Text(Subject::Target),
            Part::Query => Place::Text(Subject::Query(name.into())),
            Part::Header if name == "upgrade" => Place::Upgrade,
            Part::Header if name == "content-length" || OWN_HEADERS.contains(&name) => return None,
            Part::Header => Place::Text(Subject::Header(name.into())),
        })
    }

    /// What a comparison of a whole record's path asks of that, once it is decoded.
    pub fn test_of_encoded_path(&self, condition: &Condition) -> Option<(usize, Test)> {
        let extract = condition.comparisons().first()?.extract;
        // A test holds a copy of its pattern, so none is made for another field.
        self.extracts[extract]
            .field
            .is_encoded_path()
            .then_some(())?;
        Some((extract, condition.test(Some(&Subject::Path))?))
    }

    /// The line of a search for `%` in a path, which a decoded one never holds.
    pub(crate) fn search_for_escape(&self) -> Option<usize> {
        let seeks_escape = |it: &Comparison| {
            let is_path = self.place(it.extract) == Some(Place::Text(Subject::Path));
            is_path
                && matches!(it.condition, Condition::Matches { pattern, .. } if pattern.source().contains('%'))
        };
        let check =
            (self.checks.iter()).find(|it| it.condition.comparisons().iter().any(seeks_escape));
        check.map(|it| it.line)
    }

    /// Those of every check, in order.
    pub fn comparisons(&self) -> impl Iterator<Item = Comparison<'_>> {
        self.checks.iter().flat_map(|it| it.condition.comparisons())
    }

    pub fn is_of_body(&self, comparison: &Comparison) -> bool {
        self.extracts[comparison.extract].is_body()
    }

    pub fn checks_of_body(&self) -> impl Iterator<Item = &Check> {
        (self.checks.iter()).filter(|check| {
            check
                .condition
                .comparisons()
                .iter()
                .any(|it| self.is_of_body(it))
        })
    }

    /// In the order of [`Self::comparisons`].
    pub fn body_patterns(&self) -> Vec<&Pattern> {
        let of_body = self.comparisons().filter(|it| self.is_of_body(it));
        Vec::from_iter(of_body.filter_map(|it| match it.condition {
            Condition::Matches { pattern, .. } => Some(pattern),
            _ => None,
        }))
    }

    /// Has whole records denied for what [`Self::forbids_encoding`] denies in a stream.
    pub(crate) fn demand_unencoded_body(&mut self) {
        let against_body = self
            .comparisons()
            .find(|it| self.is_of_body(it) && !it.is_wanted);
        if let Some(extract) = against_body
            .map(|it| it.extract)
            .filter(|_| self.forbids_encoding())
        {
            let field = &mut self.extracts[extract].field;
            *field = field.clone().demanding(Demand::Unencoded);
        }
    }

    /// A search cannot read a compressed body. A policy that compares the header decides for itself.
    pub fn forbids_encoding(&self) -> bool {
        let header = Some(Place::Text(Subject::Header("content-encoding".into())));
        self.comparisons()
            .any(|it| self.is_of_body(&it) && !it.is_wanted)
            && self
                .comparisons()
                .all(|it| self.place(it.extract) != header)
    }
}
