//! Functions of bits, each with the fewest bits of witness that its operands allow.
//!
//! An xor is free, and so is an AND with a public bit. One bit of witness pays for an AND of four.

use std::collections::VecDeque;
use std::sync::LazyLock;

use zkmbc_bits::{Action, DEGREE};

use super::bit::Bit;
use super::emitter::Emitter;

const WINDOW: usize = 16;

static S_BOX: LazyLock<Vec<u64>> =
    LazyLock::new(|| (0..=255).map(|it| zkmbc_bits::s_box(it).into()).collect());

impl Emitter {
    /// The same bit in at most one variable, so that its xors are done once however often it is read.
    pub fn settle(&mut self, bit: Bit) -> Bit {
        match bit.variables() {
            [] | [_] => bit,
            _ => self.gate(Action::Copy, &[bit]),
        }
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        a.checked_xor(&b).unwrap_or_else(|| {
            let is_longer = a.variables().len() >= b.variables().len();
            let (longer, other) = if is_longer { (a, b) } else { (b, a) };
            let longer = self.settle(longer);
            self.xor(longer, other)
        })
    }

    /// At most [`DEGREE`] bits with the same product, or `None` if that is 0.
    fn few_factors(&mut self, bits: &[Bit]) -> Option<Vec<Bit>> {
        let (mut secret, mut public) = (VecDeque::new(), None);
        for &bit in bits {
            // Repeats are looked for nearby only, which keeps long lists cheap.
            let has = |it: Bit| secret.iter().rev().take(WINDOW).any(|other| *other == it);
            if bit == Bit::ZERO || has(!bit) {
                return None;
            } else if bit.is_public && bit != Bit::ONE {
                public = Some(public.map_or(bit, |it| self.gate(Action::Mask, &[it, bit])));
            } else if bit != Bit::ONE && !has(bit) {
                secret.push_back(bit);
            }
        }
        while secret.len() > DEGREE {
            let factors = Vec::from_iter(secret.drain(..DEGREE));
            secret.push_back(self.gate(Action::Product, &factors));
        }
        match (public, secret.front_mut()) {
            (Some(public), Some(first)) => *first = self.gate(Action::Mask, &[public, *first]),
            (public, None) => secret.push_back(public.unwrap_or(Bit::ONE)),
            (None, Some(_)) => {}
        }
        Some(secret.into())
    }

    pub fn all(&mut self, bits: &[Bit]) -> Bit {
        match self.few_factors(bits).as_deref() {
            None => Bit::ZERO,
            Some([only]) => *only,
            Some(factors) => self.gate(Action::Product, factors),
        }
    }

    /// Demands that not all of these are set.
    pub fn forbid(&mut self, bits: &[Bit], assertion: u32) {
        if let Some(factors) = self.few_factors(bits) {
            self.gate(Action::Forbid, &factors);
            (self.step_for(Action::Forbid, factors.len(), 0).assertions).push(assertion);
        }
    }

    pub fn choose(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        let difference = self.xor(then, otherwise);
        let change = self.all(&[condition, difference]);
        self.xor(otherwise, change)
    }

    fn majority(&mut self, a: Bit, b: Bit, carry: Bit) -> Bit {
        match [a, b, carry] {
            [x, y, other] | [x, other, y] | [other, x, y] if x.is_public && y.is_public => {
                let differ = self.xor(x, y);
                self.choose(differ, other, x)
            }
            _ => self.carry(a, b, carry),
        }
    }

    /// The carry into each place of `a + b + carry`, and then the one out of the last.
    pub fn carries(&mut self, a: &[Bit], b: &[Bit], carry: Bit) -> Vec<Bit> {
        let mut carries = vec![carry];
        for (&a, &b) in a.iter().zip(b) {
            let next = self.majority(a, b, carries[carries.len() - 1]);
            carries.push(next);
        }
        carries
    }

    /// Of words of one width, modulo that width.
    pub fn add(&mut self, a: &[Bit], b: &[Bit], carry: Bit) -> Vec<Bit> {
        let carries = self.carries(&a[..a.len() - 1], b, carry);
        let place = |((&a, &b), carry)| {
            let sum = self.xor(a, b);
            self.xor(sum, carry)
        };
        a.iter().zip(b).zip(carries).map(place).collect()
    }

    /// A table is a polynomial in the bits of its index, so one that is affine costs nothing.
    pub fn table(&mut self, values: &[u64], width: u32, index: &[Bit]) -> Vec<Bit> {
        if values == *S_BOX && width == 8 {
            return self.substitute(index);
        }
        let mut coefficients = values.to_vec();
        for bit in 0..index.len() {
            for monomial in (0..values.len()).filter(|it| it >> bit & 1 == 1) {
                coefficients[monomial] ^= coefficients[monomial ^ 1 << bit];
            }
        }
        let mut word = vec![Bit::ZERO; width as usize];
        for (monomial, coefficient) in coefficients.into_iter().enumerate().filter(|it| it.1 != 0) {
            let factors = (0..index.len()).filter(|bit| monomial >> bit & 1 == 1);
            let product = self.all(&Vec::from_iter(factors.map(|bit| index[bit])));
            for lane in (0..word.len()).filter(|lane| coefficient >> lane & 1 == 1) {
                word[lane] = self.xor(word[lane], product);
            }
        }
        word
    }
}
