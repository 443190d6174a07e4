//! The bits that go from one byte to the next. A head starts with all of them clear.

use std::ops::Range;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::stream::resembles;

use super::symbol::Symbol;

/// Each part of a step takes its bits, and then puts as many back, in the same order every time.
pub struct State<'a> {
    pub b: &'a Builder,
    before: &'a [Term],
    pub after: Vec<Term>,
}

/// Some bits that are taken and not yet put back.
#[must_use]
pub struct Place(Range<usize>);

/// How a chain compares a byte with the next of its text.
#[derive(Clone, Copy)]
pub enum Likeness {
    Exact,
    AnyCase,
    /// As [`resembles`].
    Loose,
}

/// When a chain moves.
#[derive(Clone, Copy)]
pub struct Pace<'a> {
    pub symbol: Symbol<'a>,
    /// It reads the symbol.
    pub reads: Term,
    /// It stays as it is. If it does neither, it starts over.
    pub waits: Term,
}

impl<'a> State<'a> {
    /// Bits past the end of `before` are clear.
    pub fn new(b: &'a Builder, before: &'a [Term]) -> Self {
        Self {
            b,
            before,
            after: Vec::new(),
        }
    }

    pub fn take_some(&mut self, count: usize) -> (Vec<Term>, Place) {
        let start = self.after.len();
        let bit = |at| {
            self.before
                .get(at)
                .copied()
                .unwrap_or_else(|| self.b.bool(false))
        };
        let bits = Vec::from_iter((start..start + count).map(bit));
        self.after.extend(&bits);
        (bits, Place(start..start + count))
    }

    pub fn take<const N: usize>(&mut self) -> ([Term; N], Place) {
        let (bits, place) = self.take_some(N);
        (std::array::from_fn(|at| bits[at]), place)
    }

    pub fn put(&mut self, Place(range): Place, bits: &[Term]) {
        self.after[range].copy_from_slice(bits);
    }

    /// Whether `event` has happened at an earlier byte.
    pub fn latch(&mut self, event: Term) -> Term {
        let ([earlier], place) = self.take();
        self.put(place, &[self.b.or(earlier, event)]);
        earlier
    }

    /// For each length from 0: whether so much of `text` has just been read, from a place where `may_start`.
    pub fn chain(
        &mut self,
        may_start: Term,
        text: &[u8],
        likeness: Likeness,
        pace: Pace,
    ) -> Vec<Term> {
        let (b, (own, place)) = (self.b, self.take_some(text.len()));
        let reached = [&[may_start], &own[..]].concat();
        let next = |(at, &wanted): (usize, &u8)| {
            let name = char::from(wanted).to_string();
            let conditions = pace.symbol.conditions(|it| match likeness {
                Likeness::Exact => it == wanted,
                Likeness::AnyCase => it.eq_ignore_ascii_case(&wanted),
                Likeness::Loose => resembles(&[it], &name),
            });
            let moves = b.all(&[&[pace.reads, reached[at]], &conditions[..]].concat());
            b.xor(moves, b.and(pace.waits, own[at]))
        };
        self.put(place, &Vec::from_iter(text.iter().enumerate().map(next)));
        reached
    }

    /// Whether all of `text` has just been read.
    pub fn has_read(
        &mut self,
        may_start: Term,
        text: &str,
        likeness: Likeness,
        pace: Pace,
    ) -> Term {
        self.chain(may_start, text.as_bytes(), likeness, pace)[text.len()]
    }
}

/// Takes each byte of a piece through `step`, which gives the next state and some marks. Gives the
/// last state, and a row for each mark, which is clear past the piece's length.
pub fn run(
    b: &Builder,
    mut state: Vec<Term>,
    piece: &RecordTerms,
    mut step: impl FnMut(&[Term], Term) -> (Vec<Term>, Vec<Term>),
) -> (Vec<Term>, Vec<Term>) {
    let mut rows = Vec::<Vec<Term>>::new();
    for (&byte, &is_inside) in piece.bytes.iter().zip(&piece.inside) {
        let (after, marks) = step(&state, byte);
        let pairs = after.into_iter().zip(state);
        state = Vec::from_iter(pairs.map(|(new, old)| b.ite(is_inside, new, old)));
        rows.resize(marks.len(), Vec::new());
        (rows.iter_mut().zip(marks)).for_each(|(row, it)| row.push(b.and(is_inside, it)));
    }
    (state, rows.concat())
}
