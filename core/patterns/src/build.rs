//! Glushkov's construction, with a condition on each edge.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Repetition};
use regex_syntax::utf8::{Utf8Sequence, Utf8Sequences};

use crate::{Automaton, Contexts, Edge, Error, MAX_EDGES, MAX_STATES, State};

type Border = Vec<(usize, Contexts)>;

/// The states that a part of the pattern starts and ends with, and where it matches nothing at all.
struct Part {
    first: Border,
    last: Border,
    empty: Contexts,
}

impl Part {
    fn empty(contexts: Contexts) -> Self {
        Self {
            first: Vec::new(),
            last: Vec::new(),
            empty: contexts,
        }
    }

    fn or(mut self, other: Self) -> Self {
        self.first.extend(other.first);
        self.last.extend(other.last);
        Self {
            empty: self.empty.or(other.empty),
            ..self
        }
    }

    fn optional(self) -> Self {
        Self {
            empty: Contexts::ALL,
            ..self
        }
    }
}

fn narrowed(border: &Border, contexts: Contexts) -> impl Iterator<Item = (usize, Contexts)> {
    let all = border
        .iter()
        .map(move |&(state, own)| (state, own.and(contexts)));
    all.filter(|&(_, it)| it != Contexts::NONE)
}

pub(crate) fn automaton(hir: &Hir) -> Result<Automaton, Error> {
    let count = size(hir);
    if count > MAX_STATES {
        return Err(Error::TooManyStates(count));
    }
    let mut graph = Graph::default();
    let whole = graph.part(hir)?;
    for (state, contexts) in whole.first {
        graph.states[state].edges.push(Edge {
            from: None,
            contexts,
        });
    }
    let mut ends = Vec::from_iter(whole.last.iter().map(|&(state, contexts)| Edge {
        from: Some(state),
        contexts,
    }));
    ends.extend((whole.empty != Contexts::NONE).then_some(Edge {
        from: None,
        contexts: whole.empty,
    }));
    Ok(Automaton {
        states: graph.states,
        ends,
    })
}

/// The number of states, found without building them. A repeated part counts for at least one.
pub(crate) fn size(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(it) => it.0.len(),
        HirKind::Class(Class::Bytes(_)) => 1,
        HirKind::Class(Class::Unicode(it)) => encodings(it).map(|it| it.len()).sum(),
        HirKind::Capture(it) => size(&it.sub),
        HirKind::Repetition(it) => size(&it.sub)
            .max(1)
            .saturating_mul(it.max.unwrap_or(it.min.max(1)) as usize),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(size).fold(0, usize::saturating_add)
        }
    }
}

fn encodings(class: &ClassUnicode) -> impl Iterator<Item = Utf8Sequence> {
    class
        .iter()
        .flat_map(|it| Utf8Sequences::new(it.start(), it.end()))
}

#[derive(Default)]
struct Graph {
    states: Vec<State>,
    edges: usize,
}

impl Graph {
    fn part(&mut self, hir: &Hir) -> Result<Part, Error> {
        let (nothing, never) = (Part::empty(Contexts::ALL), Part::empty(Contexts::NONE));
        match hir.kind() {
            HirKind::Empty => Ok(nothing),
            HirKind::Look(look) => Contexts::of(*look).map(Part::empty),
            HirKind::Literal(it) => self.sequence(it.0.iter().map(|&byte| (byte, byte))),
            HirKind::Class(Class::Bytes(it)) => {
                Ok(self.state(|byte| it.iter().any(|it| (it.start()..=it.end()).contains(&byte))))
            }
            HirKind::Class(Class::Unicode(it)) => encodings(it).try_fold(never, |all, bytes| {
                Ok(all.or(self.sequence(bytes.as_slice().iter().map(|it| (it.start, it.end)))?))
            }),
            HirKind::Capture(it) => self.part(&it.sub),
            HirKind::Repetition(it) => self.repetition(it),
            HirKind::Concat(parts) => parts
                .iter()
                .try_fold(nothing, |all, it| self.followed_by(all, it)),
            HirKind::Alternation(parts) => parts
                .iter()
                .try_fold(never, |all, it| Ok(all.or(self.part(it)?))),
        }
    }

    fn state(&mut self, holds: impl Fn(u8) -> bool) -> Part {
        let border = vec![(self.states.len(), Contexts::ALL)];
        self.states.push(State {
            bytes: std::array::from_fn(|byte| holds(byte as u8)),
            edges: Vec::new(),
        });
        Part {
            first: border.clone(),
            last: border,
            empty: Contexts::NONE,
        }
    }

    fn sequence(&mut self, mut ranges: impl Iterator<Item = (u8, u8)>) -> Result<Part, Error> {
        ranges.try_fold(Part::empty(Contexts::ALL), |all, (low, high)| {
            let next = self.state(|byte| (low..=high).contains(&byte));
            self.join(all, next)
        })
    }

    fn repetition(&mut self, it: &Repetition) -> Result<Part, Error> {
        let (mut rest, mut plain) = (Part::empty(Contexts::ALL), it.min);
        match it.max {
            // Nested as (a(a)?)?, so that the edges do not grow with the square of the count.
            Some(max) => {
                for _ in it.min..max {
                    let one = self.part(&it.sub)?;
                    rest = self.join(one, rest)?.optional();
                }
            }
            None => {
                let looping = self.part(&it.sub)?;
                self.link(&looping.last, &looping.first)?;
                rest = if it.min == 0 {
                    looping.optional()
                } else {
                    looping
                };
                plain = plain.saturating_sub(1);
            }
        }
        let start = (0..plain).try_fold(Part::empty(Contexts::ALL), |all, _| {
            self.followed_by(all, &it.sub)
        })?;
        self.join(start, rest)
    }

    fn followed_by(&mut self, before: Part, next: &Hir) -> Result<Part, Error> {
        let next = self.part(next)?;
        self.join(before, next)
    }

    fn join(&mut self, mut before: Part, mut after: Part) -> Result<Part, Error> {
        self.link(&before.last, &after.first)?;
        before.first.extend(narrowed(&after.first, before.empty));
        after.last.extend(narrowed(&before.last, after.empty));
        Ok(Part {
            first: before.first,
            last: after.last,
            empty: before.empty.and(after.empty),
        })
    }

    fn link(&mut self, last: &Border, first: &Border) -> Result<(), Error> {
        self.edges += last.len() * first.len();
        if self.edges > MAX_EDGES {
            return Err(Error::TooManyEdges);
        }
        for &(to, contexts) in first {
            let edges = narrowed(last, contexts).map(|(from, contexts)| Edge {
                from: Some(from),
                contexts,
            });
            self.states[to].edges.extend(edges);
        }
        Ok(())
    }
}
