//! The twin of [`zkmbc_parsers::body`]: an automaton that reads a response's body in pieces.
//!
//! Every wire is a function of the body, so the prover chooses nothing. A byte pays for the grammar,
//! the paths, and a copy of each value. [`BodyReader::finish`] decodes and compares the copies, once.

mod answers;
mod capture;
mod escapes;
mod keys;
mod lexer;
mod logic;
mod nesting;
mod number;
mod packing;
#[doc(hidden)]
pub mod parts;
mod pass;
mod paths;
mod ring;

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::{Query, Shape, Source, fault};

use self::answers::{Judged, answer, judge};
use self::escapes::Escape;
use self::logic::{Byte, Logic};
pub use self::nesting::BLOCK;
use self::pass::Pass;
use self::ring::Ring;
use crate::ValueTerms;
use crate::stream::{Decision, State};

const STAGE: &str = "response body";

/// Whether a place holds a byte of some text, and that byte or zero.
type Slot = (Term, Term);

pub struct BodyReader {
    query: Query,
}

/// A whole body.
pub struct BodyTerms {
    /// One for each of the query's questions.
    pub decisions: Vec<Decision>,
    /// One for each of its reveals. A text has no zero byte before its padding.
    pub revealed: Vec<ValueTerms>,
}

impl BodyReader {
    pub fn new(query: Query) -> Self {
        Self { query }
    }

    /// The bits that go from one piece to the next. All are clear before the first.
    pub fn state_len(&self) -> usize {
        let b = Builder::new();
        let mut pass = Pass::new(&b, &self.query, &[]);
        pass.step(b.byte(b' '), b.bool(false));
        1 + pass.state().len()
    }

    /// The state after a piece, which has room for a multiple of [`BLOCK`] bytes.
    ///
    /// `inside` says of each byte whether it is part of the body. It is true up to some place, and
    /// throughout for all but the last piece.
    pub fn read(&self, b: &Builder, state: &[Term], bytes: &[Term], inside: &[Term]) -> Vec<Term> {
        assert!(
            !bytes.is_empty() && bytes.len().is_multiple_of(BLOCK) && bytes.len() == inside.len()
        );
        b.stage(STAGE, || {
            let (has_ended, mut pass) = (state[0], Pass::new(b, &self.query, &state[1..]));
            b.forbid(fault::SHORT_PIECE, &[has_ended]);
            for (bytes, inside) in bytes.chunks(BLOCK).zip(inside.chunks(BLOCK)) {
                for (&byte, &is_inside) in bytes.iter().zip(inside) {
                    pass.step(b.ite(is_inside, byte, b.byte(b' ')), is_inside);
                }
                pass.nesting.settle();
            }
            [vec![b.not(inside[inside.len() - 1])], pass.state()].concat()
        })
    }

    /// Asserts that the body may end here, and has every field.
    pub fn finish(&self, b: &Builder, state: &[Term]) -> BodyTerms {
        b.stage(STAGE, || {
            let mut pass = Pass::new(b, &self.query, &state[1..]);
            let mut outlook = pass.step(b.byte(b' '), b.bool(false));
            for &(guard, holds) in &outlook.demands {
                b.assert(guard.reason(), holds);
            }
            let mut shown = vec![None; self.query.fields.len()];
            for (field, ring) in pass.rings.iter().enumerate() {
                let Some(ring) = ring else { continue };
                let text = self.text(b, field, ring);
                let judged = judge_whole(b, &self.query, field, &text);
                judged.record(b, b.bool(true), &mut outlook.comparisons);
                shown[field] = self.query.reveals.contains(&field).then(|| {
                    (judged.scaled).map_or_else(|| packing::packed(b, &text), ValueTerms::Number)
                });
            }
            let mut of_arrays = outlook.of_arrays.into_iter();
            let of_array = &mut || of_arrays.next().expect("each has its answer");
            let of_question = |it| answer(b, it, &outlook.comparisons, of_array);
            let of_reveal = |&it: &usize| shown[it].clone().expect("a revealed field has a ring");
            BodyTerms {
                decisions: self.query.questions.iter().map(of_question).collect(),
                revealed: self.query.reveals.iter().map(of_reveal).collect(),
            }
        })
    }

    /// A field's decoded bytes, with gaps.
    fn text(&self, b: &Builder, field: usize, ring: &Ring) -> Vec<Slot> {
        if let Source::Capture(capture) = &self.query.fields[field].source {
            return capture::value(b, ring, capture);
        }
        decoded(b, &ring.value())
    }
}

fn decoded(b: &Builder, written: &[Slot]) -> Vec<Slot> {
    let mut text = run(b, written, |state, (is_part, byte)| {
        let byte = Byte::new(b, byte);
        let decoded = Escape::step(state, byte).decode(state, byte, is_part);
        b.forbid(fault::SURROGATE, &[decoded.is_lost]);
        (decoded.reads, decoded.byte)
    });
    text.pop();
    text
}

/// Asserts that the text has the field's shape.
fn judge_whole(b: &Builder, query: &Query, field: usize, text: &[Slot]) -> Judged {
    let mut all = run(b, text, |state, next| judge(state, query, field, next));
    let judged = all.pop().expect("one step follows the text");
    let guard = match query.fields[field].shape {
        Shape::Scaled(_) => fault::NOT_SCALED,
        Shape::Decimal | Shape::Text => fault::NOT_DECIMAL,
    };
    b.assert(guard.reason(), judged.is_valid);
    judged
}

/// Runs a step from clear bits over some slots, and then over an empty one.
fn run<T>(b: &Builder, slots: &[Slot], mut step: impl FnMut(&mut State, Slot) -> T) -> Vec<T> {
    let mut before = Vec::new();
    let of_slot = |slot| {
        let mut state = State::new(b, &before);
        let result = step(&mut state, slot);
        before = state.after;
        result
    };
    let empty = (b.bool(false), b.byte(0));
    slots.iter().copied().chain([empty]).map(of_slot).collect()
}
