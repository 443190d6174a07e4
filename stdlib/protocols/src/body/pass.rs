//! All that is done for one byte of a body.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::Malformed;
use zkmbc_parsers::body::{Query, Source, fault};

use super::answers::{answer, judge, of_arrays};
use super::capture;
use super::escapes::Decoded;
use super::lexer::{self, Token};
use super::logic::{Byte, Logic};
use super::nesting::Nesting;
use super::paths::{Nodes, forgetting, key_names};
use super::ring::{Layout, Ring};
use crate::stream::{Decision, State, Symbol};

/// The state of a reading, in its parts.
pub struct Pass<'a> {
    b: &'a Builder,
    query: &'a Query,
    pub nesting: Nesting<'a>,
    /// By field.
    pub rings: Vec<Option<Ring<'a>>>,
    /// The bits that every byte works on.
    flags: Vec<Term>,
}

/// What the body before a byte would say if it ended there.
pub struct Outlook {
    /// Each must hold.
    pub demands: Vec<(Malformed, Term)>,
    /// By comparison, for those whose field has no ring.
    pub comparisons: Vec<Option<Decision>>,
    /// For each question about some element.
    pub of_arrays: Vec<Decision>,
}

/// A byte as part of a JSON document.
struct Json<'p> {
    token: Token,
    text: Decoded,
    nodes: Nodes<'p>,
}

/// That of a field's ring, if it has one.
pub fn layout(query: &Query, field: usize) -> Option<Layout> {
    match query.fields[field].source {
        Source::Capture(_) => Some(capture::LAYOUT),
        Source::Json(_) | Source::Whole => query.room(field).map(Layout::of_value),
    }
}

impl<'a> Pass<'a> {
    /// At the start of a block. Bits past the end of `state` are clear.
    pub fn new(
        b: &'a Builder,
        query: &'a Query,
        state: &[Term],
        rings: Vec<Option<Ring<'a>>>,
    ) -> Self {
        Self {
            b,
            query,
            nesting: Nesting::new(b, &State::new(b, state).take_some(Nesting::LEN).0),
            rings,
            flags: state.get(Nesting::LEN..).unwrap_or_default().into(),
        }
    }

    /// All but the rings, at the end of a block.
    pub fn state(&self) -> Vec<Term> {
        [self.nesting.state(), self.flags.clone()].concat()
    }

    /// A byte that is not inside the body must be a space, which changes nothing after a document.
    pub fn step(&mut self, byte: Term, is_inside: Term) -> Outlook {
        let (b, query, flags) = (self.b, self.query, std::mem::take(&mut self.flags));
        let state = &mut State::new(b, &flags);
        let mut outlook = Outlook {
            demands: Vec::new(),
            comparisons: vec![None; query.comparisons.len()],
            of_arrays: Vec::new(),
        };
        let json = query
            .reads_json()
            .then(|| self.json(state, Byte::new(b, byte)));
        if let Some(Json { token, .. }) = json {
            let is_whole = b.and(token.follows_value, self.nesting.context().is_outermost);
            outlook.demands.push((fault::UNFINISHED, is_whole));
            self.nesting.step(token.opens, token.closes, token.is_curly);
        }
        for (place, field) in query.fields.iter().enumerate() {
            let ring = self.rings[place].as_mut();
            let path = match &field.source {
                Source::Json(path) => path,
                Source::Whole => {
                    let judged = judge(state, query, place, (is_inside, byte));
                    judged.record(b, b.bool(true), &mut outlook.comparisons);
                    continue;
                }
                Source::Capture(capture) => {
                    let ring = ring.expect("a capture has a ring");
                    let is_found =
                        capture::step(state, ring, capture, Symbol { b, byte }, is_inside);
                    outlook.demands.push((fault::NO_MATCH, is_found));
                    continue;
                }
            };
            let Json { token, text, nodes } = json.as_ref().expect("a path is read in JSON");
            let node = nodes.of(path);
            b.forbid(fault::CONTAINER, &[node.is_within, token.opens]);
            outlook.demands.push(match field.elements() {
                Some(_) => (fault::NOT_ARRAY, node.has_array),
                None => (fault::ABSENT, node.is_found),
            });
            let is_part = b.and(node.is_within, token.in_scalar);
            if let Some(ring) = ring {
                ring.copy(is_part, byte);
                continue;
            }
            b.forbid(fault::SURROGATE, &[node.is_within, text.is_lost]);
            let next = (b.and(node.is_within, text.reads), text.byte);
            let judged = forgetting(state, node.ends_element, |it| judge(it, query, place, next));
            judged.record(b, node.is_found, &mut outlook.comparisons);
        }
        for (field, question) in query.questions.iter().flat_map(of_arrays) {
            let array = json.as_ref().zip(query.fields[field].elements());
            let (json, path) = array.expect("its field goes over an array");
            let nested = &mut || unreachable!("the checker allows no `some` in another");
            let of_element = answer(b, question, &outlook.comparisons, nested);
            let [is_true, may_be_true] = [of_element.is_true, b.not(of_element.is_false)]
                .map(|it| state.latch(b.and(json.nodes.of(path).ends_element, it)));
            let is_false = b.not(may_be_true);
            outlook.of_arrays.push(Decision { is_true, is_false });
        }
        self.flags = std::mem::take(&mut state.after);
        outlook
    }

    fn json(&self, state: &mut State, byte: Byte) -> Json<'a> {
        let query = self.query;
        let token = lexer::step(state, byte, self.nesting.context());
        let paths = Vec::from_iter(query.fields.iter().filter_map(|it| it.path()));
        let is_copied =
            |field: usize| query.fields[field].path().is_none() || query.room(field).is_some();
        let is_ascii = key_names(&paths).iter().all(|it| it.is_ascii());
        let text = match is_ascii && (0..query.fields.len()).all(is_copied) {
            true => token.escape.decode_ascii(state, byte, token.in_string),
            false => token.escape.decode(state, byte, token.in_scalar),
        };
        let nodes = Nodes::step(state, &paths, &self.nesting, (token, text));
        Json { token, text, nodes }
    }
}
