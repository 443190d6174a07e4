//! What the circuits are made of: automata over bytes, unrolled to one flag for each position.
//!
//! Every flag is a function of the bytes. The prover gives no hint, and so has nothing to lie about.

mod class;
mod flags;
mod slice;

use std::ops::Range;

pub use flags::Flags;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::Malformed;

/// Signed, so that a rule may look before the first byte. Bytes outside the string are zero.
pub type Position = isize;

/// The width of positions and lengths in the circuit.
pub const INDEX: u32 = 16;

/// A string of bytes in the circuit.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub b: &'a Builder,
    bytes: &'a [Term],
}

impl<'a> Scan<'a> {
    pub fn new(b: &'a Builder, bytes: &'a [Term]) -> Self {
        Self { b, bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn positions(&self) -> Range<Position> {
        0..self.len() as Position
    }

    /// The part of the string within `range`.
    pub fn part(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len());
        Self::new(self.b, &self.bytes[range.start.min(end)..end])
    }

    pub fn byte(&self, at: Position) -> Term {
        let byte = usize::try_from(at).ok().and_then(|at| self.bytes.get(at));
        byte.copied().unwrap_or_else(|| self.b.byte(0))
    }

    /// Up to 8 bytes as a big-endian number.
    pub fn word(&self, at: Position, count: isize) -> Term {
        self.b
            .concat(&(at..at + count).map(|at| self.byte(at)).collect::<Vec<_>>())
    }

    pub fn index(&self, value: usize) -> Term {
        self.b.bv(INDEX, value as u64)
    }

    /// The conditions under which the bits of `mask` in a byte are those of `value`.
    pub fn bits(&self, at: Position, mask: u8, value: u8) -> Vec<Term> {
        let literal = |index: u32| match self.b.bit(self.byte(at), index) {
            bit if value >> index & 1 == 1 => bit,
            bit => self.b.not(bit),
        };
        (0..8)
            .filter(|index| mask >> index & 1 == 1)
            .map(literal)
            .collect()
    }

    /// The conditions under which `text` stands at `at`.
    pub fn text(&self, at: Position, text: &str) -> Vec<Term> {
        let bits = |(at, byte)| self.bits(at, 0xff, byte);
        (at..).zip(text.bytes()).flat_map(bits).collect()
    }

    /// The conditions under which `text` stands at `at`, in any case.
    pub fn caseless(&self, at: Position, text: &str) -> Vec<Term> {
        let mask = |byte: u8| {
            if byte.is_ascii_alphabetic() {
                !0x20
            } else {
                0xff
            }
        };
        let bits = |(at, byte)| self.bits(at, mask(byte), byte);
        (at..).zip(text.bytes()).flat_map(bits).collect()
    }

    pub fn is(&self, at: Position, text: &str) -> Term {
        self.b.all(&self.text(at, text))
    }

    /// A flag for each position.
    pub fn flags(&self, flag: impl FnMut(Position) -> Term) -> Flags<'a> {
        Flags::new(self.b, self.positions().map(flag).collect())
    }

    /// A flag for each position, from the one before it, which is `first` at the start.
    pub fn run(&self, first: bool, step: impl Fn(Position, Term) -> Term) -> Flags<'a> {
        let mut state = self.b.bool(first);
        self.flags(|at| {
            state = step(at, state);
            state
        })
    }

    pub fn assert(&self, guard: Malformed, condition: Term) {
        self.b.assert(guard.reason(), condition);
    }

    /// Wherever a flag is set, all of `conditions` must hold.
    pub fn require(
        &self,
        guard: Malformed,
        flags: &Flags,
        conditions: impl Fn(Position) -> Vec<Term>,
    ) {
        for (at, flag) in flags.iter() {
            self.assert(guard, self.b.implies(flag, self.b.all(&conditions(at))));
        }
    }

    /// Wherever a flag is set, `conditions` must not all hold.
    pub fn forbid(
        &self,
        guard: Malformed,
        flags: &Flags,
        conditions: impl Fn(Position) -> Vec<Term>,
    ) {
        for (at, flag) in flags.iter() {
            let all = self.b.all(&[vec![flag], conditions(at)].concat());
            self.assert(guard, self.b.not(all));
        }
    }
}
