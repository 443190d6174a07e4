//! A value's copy, which does not show where the value lies.
//!
//! Byte `n` of the body goes to slot `n` of a ring, modulo its size, or is dropped. That takes one
//! gate for each bit. At the end the ring is turned, once, by a secret amount.

use std::collections::VecDeque;

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::fault;

use super::Slot;
use super::logic::Logic;

/// Each slot is a word, whose low bits are a byte. The slot for the next byte is the first.
pub struct Ring<'a> {
    b: &'a Builder,
    pub slots: VecDeque<Term>,
}

/// The size of a ring, and the bits of each slot.
#[derive(Clone, Copy)]
pub struct Layout {
    pub slots: usize,
    pub width: usize,
}

/// A JSON value is turned only into the first of so many parts of its ring, which takes three stages.
const PARTS: usize = 8;
/// The bit of a slot that says that it holds a byte of the value.
const IS_USED: u32 = 8;

impl Layout {
    pub fn of_value(room: usize) -> Self {
        Self {
            slots: room / (PARTS - 1) * PARTS,
            width: IS_USED as usize + 1,
        }
    }

    pub fn bits(self) -> usize {
        self.slots * self.width
    }
}

impl<'a> Ring<'a> {
    pub fn new(b: &'a Builder, layout: Layout, state: &[Term]) -> Self {
        Self::of(b, state.chunks(layout.width).map(|it| b.word(it)))
    }

    pub fn of(b: &'a Builder, slots: impl IntoIterator<Item = Term>) -> Self {
        let slots = slots.into_iter().collect();
        Self { b, slots }
    }

    pub fn state(&self) -> impl Iterator<Item = Term> {
        self.slots.iter().flat_map(|&it| self.b.bits(it))
    }

    /// Changes the next slot, and moves on.
    pub fn write(&mut self, change: impl FnOnce(Term) -> Term) {
        self.slots[0] = change(self.slots[0]);
        self.slots.rotate_left(1);
    }

    /// Adds the byte to the value if it is part of that.
    pub fn copy(&mut self, is_part: Term, byte: Term) {
        let b = self.b;
        self.write(|old| {
            b.forbid(fault::LONG_VALUE, &[is_part, b.bit(old, IS_USED)]);
            b.bv_xor(
                old,
                b.concat(&[b.from_bool(is_part), b.only_if(is_part, byte)]),
            )
        });
    }

    /// The slots, turned so that the one for which `is_first` holds is among the first `slack`.
    /// It is asked of each slot and the one before, and holds for at most one.
    pub fn turned(&self, slack: usize, is_first: impl Fn(Term, Term) -> Term) -> Vec<Term> {
        let (b, mut slots) = (self.b, Vec::from(self.slots.clone()));
        let size = slots.len();
        let marks =
            Vec::from_iter((0..size).map(|at| is_first(slots[at], slots[(at + size - 1) % size])));
        for by in (slack.ilog2()..size.ilog2()).map(|it| 1 << it) {
            let far = (0..size).filter(|at| at & by != 0).map(|at| marks[at]);
            let turns = b.parity(&Vec::from_iter(far));
            slots = Vec::from_iter(
                (0..size).map(|at| b.ite(turns, slots[(at + by) % size], slots[at])),
            );
        }
        slots
    }

    /// The copied value, in order.
    pub fn value(&self) -> Vec<Slot> {
        let (b, slack) = (self.b, self.slots.len() / PARTS);
        let is_used = |slot| b.bit(slot, IS_USED);
        let slots = self.turned(slack, |slot, before| {
            b.and(is_used(slot), b.not(is_used(before)))
        });
        for (&first, &last) in slots.iter().zip(&slots[slots.len() - slack..]) {
            b.forbid(fault::LONG_VALUE, &[is_used(first), is_used(last)]);
        }
        Vec::from_iter(
            slots
                .into_iter()
                .map(|it| (is_used(it), b.extract(it, 7, 0))),
        )
    }
}
