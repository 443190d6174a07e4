//! Follows a policy's paths through a document.

use zkmbc_ir::Term;
use zkmbc_parsers::body::fault;
use zkmbc_parsers::body::path::Step;

use super::escapes::Decoded;
use super::keys;
use super::lexer::Token;
use super::logic::Logic;
use super::nesting::Nesting;
use crate::stream::State;

/// How a byte stands to the value that a path leads to.
#[derive(Clone, Copy)]
pub struct Node {
    /// It is part of the value, or of the space and the separator after that.
    pub is_within: Term,
    /// The value has started at an earlier byte. Under `[*]`, in this element.
    pub is_found: Term,
    /// Under `[*]`, it is the separator after an element.
    pub ends_element: Term,
    /// Under `[*]`, an earlier byte has opened the array.
    pub has_array: Term,
}

/// Each path and each start of one.
pub struct Nodes<'p>(Vec<(&'p [Step], Node)>);

impl<'p> Nodes<'p> {
    pub fn of(&self, path: &[Step]) -> Node {
        let found = self.0.iter().find(|it| it.0 == path);
        found.expect("a path comes after its starts").1
    }

    pub fn step(
        state: &mut State,
        paths: &[&'p [Step]],
        nesting: &Nesting,
        (token, text): (Token, Decoded),
    ) -> Self {
        let (b, names) = (state.b, key_names(paths));
        let keys = keys::step(state, &names, token, text);
        let root = Node {
            is_within: b.bool(true),
            is_found: b.bool(true),
            ends_element: b.bool(false),
            has_array: b.bool(true),
        };
        let mut nodes = Self(vec![(&[], root)]);
        for path in paths
            .iter()
            .flat_map(|it| (1..=it.len()).map(|end| &it[..end]))
        {
            if nodes.0.iter().any(|it| it.0 == path) {
                continue;
            }
            let (depth, parent) = (path.len(), nodes.of(&path[..path.len() - 1]));
            let is_element = b.all(&[
                nesting.at(depth, token.starts),
                b.not(nesting.context().in_object),
                parent.is_within,
            ]);
            let node = forgetting(state, parent.ends_element, |state| {
                let ([was_within, was_found], place) = state.take();
                let ends = b.and(
                    was_within,
                    nesting.at(depth, b.xor(token.is_comma, token.closes)),
                );
                let mut node = Node {
                    is_within: was_within,
                    is_found: was_found,
                    ..parent
                };
                let enters = match &path[depth - 1] {
                    Step::Key(key) => {
                        let known = names.iter().position(|it| it == key);
                        let [is_alive, is_whole] = keys[known.expect("each key has its name")];
                        let is_colon = b.product(&[nesting.at(depth, token.is_colon)]);
                        let enters = b.all(&[is_colon, parent.is_within, is_alive, is_whole]);
                        b.forbid(fault::REPEATED_KEY, &[enters, was_found]);
                        enters
                    }
                    &Step::Index(index) => {
                        let (count, place) = state.take_some((index | 1).ilog2() as usize + 1);
                        state.put(place, &b.counted(&count, is_element));
                        let is_due = b.all(&b.spell(&count, index.into()));
                        let enters = b.all(&[is_element, is_due, b.not(was_found)]);
                        node.is_within = b.xor(was_within, enters);
                        enters
                    }
                    Step::Every => {
                        let opens = nesting.at(depth - 1, token.opens);
                        let opens = b.all(&[opens, b.not(token.is_curly), parent.is_within]);
                        node = Node {
                            is_within: b.xor(was_within, is_element),
                            is_found: was_within,
                            ends_element: ends,
                            has_array: state.latch(opens),
                        };
                        is_element
                    }
                };
                let is_within = b.parity(&[was_within, enters, ends]);
                state.put(place, &[is_within, b.xor(was_found, enters)]);
                node
            });
            nodes.0.push((path, node));
        }
        nodes
    }
}

pub fn key_names<'p>(paths: &[&'p [Step]]) -> Vec<&'p str> {
    let mut names = Vec::new();
    for step in paths.iter().copied().flatten() {
        match step {
            Step::Key(key) if !names.contains(&key.as_str()) => names.push(key.as_str()),
            Step::Key(_) | Step::Index(_) | Step::Every => {}
        }
    }
    names
}

/// Runs a part of a step, and clears the bits that it keeps if `clears`.
pub fn forgetting<T>(state: &mut State, clears: Term, part: impl FnOnce(&mut State) -> T) -> T {
    let (b, start) = (state.b, state.after.len());
    let result = part(state);
    for bit in &mut state.after[start..] {
        *bit = b.and(b.not(clears), *bit);
    }
    result
}
