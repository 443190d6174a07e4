//! Short names for gates. A product of up to four bits costs one bit of witness, and a sum is free.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::Malformed;

use crate::stream::either;

pub trait Logic {
    /// The xor of all. Of conditions that exclude each other, it says whether one holds.
    fn parity(&self, terms: &[Term]) -> Term;
    /// Asserts that not all hold, which takes no witness for up to four.
    fn forbid(&self, guard: Malformed, all: &[Term]);
    /// The AND of all, with a term for each of its gates. Lowering would merge plain ones, and make
    /// a gate and the next that needs it together, which breaks [a column](super::unroll).
    fn product(&self, factors: &[Term]) -> Term;
    /// The word if the condition holds, and else zeros.
    fn only_if(&self, condition: Term, word: Term) -> Term;
    /// The lowest bit comes first.
    fn word(&self, bits: &[Term]) -> Term;
    fn bits(&self, word: Term) -> Vec<Term>;
    /// The bit, or its negation if `value` is false.
    fn is(&self, bit: Term, value: bool) -> Term;
    /// The factors of the condition that the bits spell `number`.
    fn spell(&self, bits: &[Term], number: usize) -> Vec<Term>;
    /// A function of a number that is below `limit`. It is a sum of products of the bits, which all
    /// functions of that number share.
    fn function(&self, bits: &[Term], limit: usize, value: impl Fn(usize) -> bool) -> Term;
    /// The number plus one if `counts`, without the carry out of it.
    fn counted(&self, bits: &[Term], counts: Term) -> Vec<Term>;
}

impl Logic for Builder {
    fn parity(&self, terms: &[Term]) -> Term {
        either(self, terms.iter().copied())
    }

    fn forbid(&self, guard: Malformed, all: &[Term]) {
        self.assert(guard.reason(), self.not(self.all(all)));
    }

    fn product(&self, factors: &[Term]) -> Term {
        let (first, rest) = factors.split_at(factors.len().min(4));
        let gate = self.bit(self.from_bool(self.all(first)), 0);
        match rest {
            [] => gate,
            _ => self.product(&[rest, &[gate]].concat()),
        }
    }

    fn only_if(&self, condition: Term, word: Term) -> Term {
        self.ite(condition, word, self.bv(self.width(word), 0))
    }

    fn word(&self, bits: &[Term]) -> Term {
        let parts = bits.iter().rev().map(|&it| self.from_bool(it));
        self.concat(&Vec::from_iter(parts))
    }

    fn bits(&self, word: Term) -> Vec<Term> {
        Vec::from_iter((0..self.width(word)).map(|it| self.bit(word, it)))
    }

    fn is(&self, bit: Term, value: bool) -> Term {
        if value { bit } else { self.not(bit) }
    }

    fn spell(&self, bits: &[Term], number: usize) -> Vec<Term> {
        let factor = |(place, &bit): (usize, &Term)| self.is(bit, number >> place & 1 == 1);
        bits.iter().enumerate().map(factor).collect()
    }

    fn function(&self, bits: &[Term], limit: usize, value: impl Fn(usize) -> bool) -> Term {
        let mut coefficients = Vec::from_iter((0..limit).map(value));
        for place in 0..bits.len() {
            for index in (0..limit).filter(|it| it >> place & 1 == 1) {
                coefficients[index] ^= coefficients[index ^ 1 << place];
            }
        }
        let product = |index: usize| {
            let factors = (0..bits.len()).filter(|place| index >> place & 1 == 1);
            factors.fold(self.bool(true), |all, place| self.and(all, bits[place]))
        };
        either(self, (0..limit).filter(|&it| coefficients[it]).map(product))
    }

    fn counted(&self, bits: &[Term], mut counts: Term) -> Vec<Term> {
        let place = |&bit: &Term| {
            let carry = self.and(counts, bit);
            self.xor(bit, std::mem::replace(&mut counts, carry))
        };
        bits.iter().map(place).collect()
    }
}

/// A byte whose bits 0 to 2 and 4 to 6 are decoded, so that a set of ASCII is mostly one product.
#[derive(Clone, Copy)]
pub struct Byte<'a> {
    pub b: &'a Builder,
    pub word: Term,
    pub bits: [Term; 8],
}

impl<'a> Byte<'a> {
    pub fn new(b: &'a Builder, word: Term) -> Self {
        let bits = std::array::from_fn(|place| b.bit(word, place as u32));
        Self { b, word, bits }
    }

    /// Whether bits 0 to 2 are one of these numbers.
    pub fn low(self, values: &[usize]) -> Term {
        (self.b).function(&self.bits[..3], 8, |it| values.contains(&it))
    }

    /// Whether bits 4 to 6 are.
    pub fn high(self, values: &[usize]) -> Term {
        (self.b).function(&self.bits[4..7], 8, |it| values.contains(&it))
    }

    /// Whether `gate` holds and the byte is one of these, whatever its top bit is. They must agree
    /// in bit 3, and be all pairs of some low and some high bits.
    pub fn when(self, gate: Term, bytes: &[u8]) -> Term {
        let part = |shift: u8| Vec::from_iter(bytes.iter().map(|it| usize::from(it >> shift & 7)));
        let middle = self.b.is(self.bits[3], bytes[0] & 8 != 0);
        (self.b).all(&[gate, self.high(&part(4)), middle, self.low(&part(0))])
    }

    /// Whether `gate` holds and it is a digit, whatever its top bit is.
    pub fn digit_when(self, gate: Term) -> Term {
        let is_over_nine = self.b.and(self.bits[3], self.b.not(self.low(&[0, 1])));
        (self.b).all(&[gate, self.high(&[3]), self.b.not(is_over_nine)])
    }
}
