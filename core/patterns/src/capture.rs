//! A pattern with one group, whose text is a value.
//!
//! No rule picks among matches. A text has a value only if one match ends in it, and the group can
//! lie in only one place within that.

use std::collections::VecDeque;

use regex_syntax::hir::{Hir, HirKind};

use crate::{Automaton, Contexts, Edge, Error, MAX_STATES, State, build, syntax};

/// The most bytes of a group and of what follows it in the match.
pub const CAPTURE_ROOM: usize = 512;

/// Why a text has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    Repeated,
    Ambiguous,
    TooLong,
}

/// A part of the pattern. An edge from no state is taken only where the part may start.
pub struct Part(Automaton);

pub struct Capture {
    pub before: Part,
    pub group: Part,
    pub after: Part,
    pub group_backwards: Part,
    pub after_backwards: Part,
}

/// One byte of the text, and what the search knew just before it.
#[derive(Clone, Copy, Default)]
struct Slot {
    byte: u8,
    may_open: bool,
    is_past_opening: bool,
}

impl Part {
    pub fn states(&self) -> &[State] {
        &self.0.states
    }

    pub fn ends(&self) -> &[Edge] {
        &self.0.ends
    }

    fn backwards(&self) -> Self {
        let edge = |from| Edge {
            from,
            contexts: Contexts::ALL,
        };
        let unlinked = |it: &State| State {
            bytes: it.bytes,
            edges: Vec::new(),
        };
        let mut turned = Automaton {
            states: self.states().iter().map(unlinked).collect(),
            ends: Vec::new(),
        };
        let inner = (self.states().iter().enumerate()).map(|(to, it)| (Some(to), &it.edges[..]));
        for (to, edges) in inner.chain([(None, self.ends())]) {
            for old in edges {
                match old.from {
                    Some(from) => turned.states[from].edges.push(edge(to)),
                    None => turned.ends.push(edge(to)),
                }
            }
        }
        Self(turned)
    }

    fn idle(&self) -> Vec<bool> {
        vec![false; self.states().len()]
    }

    fn advance(&self, active: &[bool], may_start: bool, byte: u8) -> Vec<bool> {
        let next = |it: &State| it.bytes[usize::from(byte)] && takes(&it.edges, active, may_start);
        self.states().iter().map(next).collect()
    }

    fn is_complete(&self, active: &[bool], may_start: bool) -> bool {
        takes(self.ends(), active, may_start)
    }
}

fn takes(edges: &[Edge], active: &[bool], may_start: bool) -> bool {
    (edges.iter()).any(|it| it.from.map_or(may_start, |from| active[from]))
}

fn is_lazy(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Repetition(it) if !it.greedy)
        || hir.kind().subs().iter().any(is_lazy)
}

impl Capture {
    pub fn new(source: &str) -> Result<Self, Error> {
        let (hir, looks_around) = syntax::parse(source)?;
        if looks_around || !hir.properties().look_set().is_empty() {
            return Err(Error::Capture("has no anchor and no look-around"));
        }
        if is_lazy(&hir) {
            return Err(Error::Capture(
                "has no lazy repetition: write a class that leaves out what follows, such as `[^<]*`",
            ));
        }
        let parts = match hir.kind() {
            HirKind::Concat(parts) => &parts[..],
            _ => std::slice::from_ref(&hir),
        };
        let group = (parts.iter())
            .position(|it| matches!(it.kind(), HirKind::Capture(_)))
            .filter(|_| hir.properties().explicit_captures_len() == 1)
            .ok_or(Error::Capture(
                "has exactly one group, in no repetition or choice: write the others `(?:…)`",
            ))?;
        let part = |parts: &[Hir]| build::automaton(&Hir::concat(parts.into())).map(Part);
        let (before, group, after) = (
            part(&parts[..group])?,
            part(&parts[group..=group])?,
            part(&parts[group + 1..])?,
        );
        if after.is_complete(&after.idle(), true) {
            return Err(Error::Capture(
                "goes on after its group, to say where the value ends",
            ));
        }
        let capture = Self {
            group_backwards: group.backwards(),
            after_backwards: after.backwards(),
            before,
            group,
            after,
        };
        match capture.states() {
            count if count > MAX_STATES => Err(Error::TooManyStates(count)),
            _ => Ok(capture),
        }
    }

    pub fn states(&self) -> usize {
        let parts = [&self.before, &self.group, &self.after];
        parts.iter().map(|it| it.states().len()).sum()
    }

    /// Where the group's text lies. A miss comes with the last byte of the match that it is about.
    pub fn find(&self, text: &[u8]) -> Result<std::ops::Range<usize>, (Miss, usize)> {
        let mut window = VecDeque::from(vec![Slot::default(); CAPTURE_ROOM]);
        let [mut before, mut group, mut after] =
            [&self.before, &self.group, &self.after].map(Part::idle);
        let mut last = None;
        for (at, &byte) in text.iter().enumerate() {
            let may_open = self.before.is_complete(&before, true);
            if last.is_none() {
                window.pop_front();
                window.push_back(Slot {
                    byte,
                    may_open,
                    is_past_opening: group.contains(&true) || after.contains(&true),
                });
            }
            after = (self.after).advance(&after, self.group.is_complete(&group, may_open), byte);
            group = self.group.advance(&group, may_open, byte);
            before = self.before.advance(&before, true, byte);
            if self.after.is_complete(&after, false) && last.replace(at).is_some() {
                return Err((Miss::Repeated, at));
            }
        }
        let last = last.ok_or((Miss::Absent, text.len()))?;
        let bounds = self.bounds(window.make_contiguous());
        let [start, end] =
            (bounds.map_err(|it| (it, last))?).map(|it| last + 1 + it - CAPTURE_ROOM);
        Ok(start..end)
    }

    /// The group's first slot and the one after its last, in the match that ends with the window.
    fn bounds(&self, window: &[Slot]) -> Result<[usize; 2], Miss> {
        let (mut group, mut after) = (self.group.idle(), self.after.idle());
        let (mut starts, mut may_close) = (Vec::new(), vec![false; window.len() + 1]);
        for (at, slot) in window.iter().enumerate().rev() {
            group = (self.group_backwards).advance(&group, may_close[at + 1], slot.byte);
            after = (self.after_backwards).advance(&after, at + 1 == window.len(), slot.byte);
            may_close[at] = self.after_backwards.is_complete(&after, false);
            if slot.may_open && self.group_backwards.is_complete(&group, may_close[at]) {
                starts.push(at);
            }
        }
        if window[0].is_past_opening && (group.contains(&true) || after.contains(&true)) {
            return Err(Miss::TooLong);
        }
        let (mut group, mut ends) = (self.group.idle(), Vec::new());
        for (at, slot) in window.iter().enumerate() {
            let opens = starts.contains(&at);
            ends.extend((may_close[at] && self.group.is_complete(&group, opens)).then_some(at));
            group = self.group.advance(&group, opens, slot.byte);
        }
        match (&starts[..], &ends[..]) {
            (&[start], &[end]) => Ok([start, end]),
            _ => Err(Miss::Ambiguous),
        }
    }
}
