//! Searches over bytes, in forms that a circuit can run.
//!
//! In: a pattern's text. Out, for a plain expression: its position automaton, which has one state
//! for each byte that the pattern names. Many states are active at once, so it never grows as a
//! deterministic one does. For one that decodes, looks around or has a checksum: a [`Machine`].

mod build;
pub mod capture;
mod context;
mod detect;
mod gaps;
mod glob;
mod machine;
mod name;
mod rules;
mod run;
mod syntax;

use std::fmt;
use std::sync::Arc;

pub use context::{Contexts, Neighbour};
pub use detect::Detector;
pub use glob::{Glob, Start};
pub use machine::{Gate, MAX_NODES, Machine, Wire};
pub use rules::{Rule, keywords_expression};
pub use run::Progress;

pub const MAX_STATES: usize = 4096;
pub const MAX_EDGES: usize = 1 << 16;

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
    #[error("the search is too large: it may have {MAX_NODES} states, and two million transitions")]
    TooLarge,
    #[error("a look-around must hold exactly one character of one byte")]
    LongLookAround,
    #[error("a pattern that captures {0}")]
    Capture(&'static str),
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

#[derive(Default)]
struct Automaton {
    states: Vec<State>,
    ends: Vec<Edge>,
}

/// Clones share the automaton.
#[derive(Clone)]
pub struct Pattern {
    source: Arc<str>,
    /// Empty if there is a machine.
    automaton: Arc<Automaton>,
    machine: Option<Arc<Machine>>,
}

impl Pattern {
    /// The syntax is the `regex` crate's, with Unicode off unless `(?u)` turns it on, and with
    /// look-around of one character. It takes the [source](Self::source) of any pattern.
    pub fn new(source: &str) -> Result<Self, Error> {
        let (decodes, rules) = match rules::split(source) {
            Some((decodes, text)) => (decodes, rules::parse(text, source.len() - text.len())?),
            None => match syntax::parse(source)? {
                (hir, true) => {
                    let mut rules = machine::Rules::default();
                    rules.expressions.push(hir);
                    (false, rules)
                }
                (hir, false) => {
                    return Ok(Self {
                        source: source.into(),
                        automaton: build::automaton(&hir)?.into(),
                        machine: None,
                    });
                }
            },
        };
        Ok(Self {
            source: source.into(),
            automaton: Arc::default(),
            machine: Some(Machine::new(&rules, decodes)?.into()),
        })
    }

    /// What runs it, unless it is a plain expression, which has [states](Self::states).
    pub fn machine(&self) -> Option<&Machine> {
        self.machine.as_deref()
    }

    /// The length of [`Progress::active`].
    pub fn flags(&self) -> usize {
        (self.machine()).map_or(self.states().len(), |it| it.next.len())
    }

    /// About how many bits of witness one byte of text costs.
    pub fn cost(&self) -> usize {
        (self.machine()).map_or(3 * self.states().len(), Machine::and_gates)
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
