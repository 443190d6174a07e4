//! Regular expressions over bytes, as automata that a circuit can run.
//!
//! In: a pattern's text. Out: its position automaton, which has one state for each byte that the
//! pattern names. Many states are active at once, so it never grows as a deterministic one does.

mod build;
mod context;
mod run;

use std::fmt;
use std::sync::Arc;

pub use context::{Contexts, Neighbour};
pub use run::Progress;

pub const MAX_STATES: usize = 4096;
pub const MAX_EDGES: usize = 1 << 16;
const MAX_NESTING: u32 = 64;
const MAX_SOURCE: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `offset` counts bytes of the pattern.
    #[error("this is not a regular expression: {cause}")]
    Syntax { offset: usize, cause: String },
    #[error("a pattern cannot use {0}")]
    Unsupported(&'static str),
    #[error(
        "the pattern has {0} states, each about one constraint for every byte; the limit is {MAX_STATES}"
    )]
    TooManyStates(usize),
    #[error(
        "the pattern has over {MAX_EDGES} transitions, each a term in a constraint for every byte"
    )]
    TooManyEdges,
}

/// A way to reach a state, or the end of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// `None` starts a match, which can happen anywhere.
    pub from: Option<usize>,
    pub contexts: Contexts,
}

/// Active after one of `bytes`, if an edge led to it.
pub struct State {
    pub bytes: [bool; 256],
    pub edges: Vec<Edge>,
}

struct Automaton {
    states: Vec<State>,
    ends: Vec<Edge>,
}

/// Clones share the automaton.
#[derive(Clone)]
pub struct Pattern {
    source: Arc<str>,
    automaton: Arc<Automaton>,
}

impl Pattern {
    /// The syntax is the `regex` crate's, with Unicode off unless `(?u)` turns it on.
    pub fn new(source: &str) -> Result<Self, Error> {
        if source.len() > MAX_SOURCE {
            return Err(Error::Unsupported("more than 64 KiB of text"));
        }
        let mut parser = regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .nest_limit(MAX_NESTING)
            .build();
        let hir = parser.parse(source).map_err(|error| {
            let (offset, cause) = match &error {
                regex_syntax::Error::Parse(it) => (it.span().start.offset, it.kind().to_string()),
                regex_syntax::Error::Translate(it) => {
                    (it.span().start.offset, it.kind().to_string())
                }
                other => (0, other.to_string()),
            };
            Error::Syntax { offset, cause }
        })?;
        Ok(Self {
            source: source.into(),
            automaton: build::automaton(&hir)?.into(),
        })
    }

    /// Finds any of the keywords, byte for byte.
    pub fn of_keywords(keywords: &[String]) -> Result<Self, Error> {
        match keywords {
            [] => Self::new("[a&&b]"),
            _ => Self::new(
                &Vec::from_iter(keywords.iter().map(|it| regex_syntax::escape(it))).join("|"),
            ),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn states(&self) -> &[State] {
        &self.automaton.states
    }

    /// The edges that complete a match.
    pub fn ends(&self) -> &[Edge] {
        &self.automaton.ends
    }

    /// Whether it has an anchor or a word boundary, and so must know its neighbours.
    pub fn looks_around(&self) -> bool {
        let edges = self.states().iter().flat_map(|it| &it.edges);
        edges
            .chain(self.ends())
            .any(|it| it.contexts != Contexts::ALL)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.source)
    }
}
