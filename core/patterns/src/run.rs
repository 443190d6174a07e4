//! Searching a text that comes in pieces.

use crate::{Edge, Neighbour, Pattern};

/// All that a search must remember of the text so far.
#[derive(Clone)]
pub struct Progress {
    /// Whether there is a match that no later byte can undo.
    pub found: bool,
    /// Stays `Nothing` for a pattern that does not look around.
    pub previous: Neighbour,
    /// For each state. A machine has all of its memory here.
    pub active: Vec<bool>,
}

impl Progress {
    fn takes(&self, edges: &[Edge], next: Neighbour) -> bool {
        edges.iter().any(|it| {
            it.from.is_none_or(|from| self.active[from]) && it.contexts.has(self.previous, next)
        })
    }
}

impl Pattern {
    /// Before the first byte.
    pub fn start(&self) -> Progress {
        Progress {
            found: false,
            previous: Neighbour::Nothing,
            active: vec![false; self.flags()],
        }
    }

    pub fn read(&self, mut progress: Progress, text: &[u8]) -> Progress {
        if let Some(machine) = self.machine() {
            machine.read(&mut progress.active, text);
            return progress;
        }
        let looks_around = self.looks_around();
        text.iter().fold(progress, |before, &byte| {
            let next = Neighbour::of(byte);
            let states = self.states().iter();
            Progress {
                found: before.found || before.takes(self.ends(), next),
                previous: if looks_around {
                    next
                } else {
                    Neighbour::Nothing
                },
                active: states
                    .map(|it| it.bytes[usize::from(byte)] && before.takes(&it.edges, next))
                    .collect(),
            }
        })
    }

    /// Whether it matches anywhere in `text`.
    pub fn is_match(&self, text: &[u8]) -> bool {
        self.matches_at_end(&self.read(self.start(), text))
    }

    /// Whether the text so far would match if it ended here.
    pub fn matches_at_end(&self, progress: &Progress) -> bool {
        match self.machine() {
            Some(machine) => machine.output(&progress.active, machine.matches),
            None => progress.found || progress.takes(self.ends(), Neighbour::Nothing),
        }
    }

    /// Whether the text so far matches, whatever follows it.
    pub fn is_found(&self, progress: &Progress) -> bool {
        match self.machine() {
            Some(machine) => machine.output(&progress.active, machine.found),
            None if self.looks_ahead() => progress.found,
            None => self.matches_at_end(progress),
        }
    }

    /// Whether the byte after a match of a plain expression has a say in it.
    pub fn looks_ahead(&self) -> bool {
        let differs = |it: &Edge, before| {
            let holds = Neighbour::ALL.map(|after| it.contexts.has(before, after));
            holds.contains(&true) && holds.contains(&false)
        };
        (self.ends().iter()).any(|it| Neighbour::ALL.iter().any(|&before| differs(it, before)))
    }
}
