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
mod unroll;

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::body::{Query, Shape, Source, fault};

use self::answers::{Judged, answer, judge};
use self::escapes::Escape;
use self::logic::{Byte, Logic};
pub use self::nesting::BLOCK;
use self::pass::{Pass, layout};
use self::ring::{Layout, Ring};
use self::unroll::Template;
use crate::ValueTerms;
use crate::stream::{Decision, State};

const STAGE: &str = "response body";
/// The bytes whose gates are made together. No ring has fewer slots.
const WINDOW: usize = 128;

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
        let mut pass = self.resume(&b, &[]);
        pass.step(b.byte(b' '), b.bool(false));
        Self::suspend(b.bool(false), &pass.rings, pass.state()).len()
    }

    fn suspend(has_ended: Term, rings: &[Option<Ring>], rest: Vec<Term>) -> Vec<Term> {
        let rings = rings.iter().flatten().flat_map(Ring::state);
        [has_ended].into_iter().chain(rings).chain(rest).collect()
    }

    fn resume<'a>(&'a self, b: &'a Builder, state: &[Term]) -> Pass<'a> {
        let mut parts = State::new(b, state);
        let _has_ended = parts.take::<1>();
        let mut ring = |layout: Layout| Ring::new(b, layout, &parts.take_some(layout.bits()).0);
        let fields = 0..self.query.fields.len();
        let rings = Vec::from_iter(fields.map(|it| layout(&self.query, it).map(&mut ring)));
        Pass::new(
            b,
            &self.query,
            state.get(parts.after.len()..).unwrap_or_default(),
            rings,
        )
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
            b.forbid(fault::SHORT_PIECE, &[state[0]]);
            let pass = self.resume(b, state);
            let (mut rest, mut rings) = (pass.state(), pass.rings);
            let slots = rings.iter().flatten().map(|it| b.sort(it.slots[0]));
            let sorts = [Sort::BitVector(8), Sort::Bool].into_iter().chain(slots);
            let sorts = sorts.flat_map(|it| vec![it; BLOCK]).collect();
            let template = Template::new(b, (rest.len(), sorts), |b, it, inputs| {
                self.block(b, it, inputs)
            });
            for (bytes, inside) in bytes.chunks(WINDOW).zip(inside.chunks(WINDOW)) {
                let inputs = |(bytes, inside): (&[Term], &[Term])| {
                    let slots = rings
                        .iter_mut()
                        .flatten()
                        .flat_map(|it| it.slots.drain(..BLOCK));
                    [bytes, inside, &Vec::from_iter(slots)].concat()
                };
                let inputs =
                    Vec::from_iter(bytes.chunks(BLOCK).zip(inside.chunks(BLOCK)).map(inputs));
                for slots in template.run(b, &mut rest, &inputs) {
                    (rings.iter_mut().flatten().zip(slots.chunks(BLOCK)))
                        .for_each(|(ring, own)| ring.slots.extend(own));
                }
            }
            Self::suspend(b.not(inside[inside.len() - 1]), &rings, rest)
        })
    }

    /// Its inputs are a block's bytes, whether each is inside, and the block's slots of each ring.
    /// It gives the next state, and those slots.
    fn block(&self, b: &Builder, state: &[Term], inputs: &[Term]) -> [Vec<Term>; 2] {
        let mut slots = inputs[2 * BLOCK..].iter().copied();
        let ring =
            |field| layout(&self.query, field).map(|_| Ring::of(b, slots.by_ref().take(BLOCK)));
        let rings = (0..self.query.fields.len()).map(ring).collect();
        let mut pass = Pass::new(b, &self.query, state, rings);
        for (&byte, &is_inside) in inputs[..BLOCK].iter().zip(&inputs[BLOCK..]) {
            // Bit by bit, so that each bit gets a column of its own.
            let spaced = (b.bits(byte).into_iter().zip(b.bits(b.byte(b' '))))
                .map(|(own, space)| b.ite(is_inside, own, space));
            pass.step(b.word(&Vec::from_iter(spaced)), is_inside);
        }
        pass.nesting.settle();
        [
            pass.state(),
            pass.rings
                .into_iter()
                .flatten()
                .flat_map(|it| it.slots)
                .collect(),
        ]
    }

    /// Asserts that the body may end here, and has every field.
    pub fn finish(&self, b: &Builder, state: &[Term]) -> BodyTerms {
        b.stage(STAGE, || {
            let mut pass = self.resume(b, state);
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
