//! Expressions that search domain names.

use std::collections::VecDeque;

use crate::{Edge, Error, Pattern, build, rules, syntax};

/// What ordinary names are made of, in the order in which an example prefers them.
const USUAL: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-._";

impl Pattern {
    /// A list's expression, as Go reads it: in any case, and with no look-around.
    /// `None` if it has more than `most_states`, which is known before any is built.
    pub fn of_list(expression: &str, most_states: usize) -> Result<Option<Self>, Error> {
        let source = format!("(?i){expression}");
        rules::require_same_in_go(&source)?;
        match syntax::parse(&source)? {
            (_, true) => Err(Error::Unsupported("look-around, which Go lacks")),
            (hir, false) if build::size(&hir) > most_states => Ok(None),
            (_, false) => Self::new(&source).map(Some),
        }
    }

    /// A shortest run of letters, digits, `-`, `.` and `_` that a plain expression takes, whatever
    /// its anchors say. `None` if there is none, or if it has a machine.
    pub fn example(&self) -> Option<String> {
        let leads_on = |edges: &[Edge], from| edges.iter().any(|it| it.from == from);
        let mut is_seen = vec![false; self.states().len()];
        let mut queue = VecDeque::from([(None, String::new())]);
        while let Some((from, text)) = queue.pop_front() {
            if leads_on(self.ends(), from) {
                return Some(text);
            }
            for (index, state) in self.states().iter().enumerate() {
                if !is_seen[index] && leads_on(&state.edges, from) {
                    is_seen[index] = true;
                    let byte = USUAL.iter().find(|&&it| state.bytes[usize::from(it)]);
                    queue.extend(byte.map(|&it| (Some(index), format!("{text}{}", it as char))));
                }
            }
        }
        None
    }
}
