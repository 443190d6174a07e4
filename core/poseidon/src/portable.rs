//! One hash at a time, on 64-bit words. No branch depends on a value, since keys are hashed.

use ff::Field;
use zkmbc_field::{Arithmetic, Prime};

use crate::Scalar;
use crate::schedule::Element;

pub(crate) const MODULUS: [u64; 4] = <Scalar as Prime>::MODULUS;
pub(crate) const NEGATED_INVERSE: u64 = Scalar::NEGATED_INVERSE;

impl Element for Scalar {
    type Constant = Scalar;

    fn zero() -> Self {
        Self::ZERO
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        Arithmetic::plus(self, other)
    }

    #[inline]
    fn plus_constant(&self, constant: &Self) -> Self {
        Arithmetic::plus(self, constant)
    }

    #[inline]
    fn fifth_power(&self) -> Self {
        self.squared().squared().times(self)
    }

    /// Sums the products of the Montgomery forms column by column, and reduces once.
    /// The modulus is under 0.19 * 2^256, so 17 terms stay below 2^512.
    fn dot(constants: &[Self], values: &[Self]) -> Self {
        let terms = (constants, &values[..constants.len()]);
        let mut sum = Accumulator::default();
        let mut quotient = [0; 4];
        sum.clear_column::<0>(terms, &mut quotient);
        sum.clear_column::<1>(terms, &mut quotient);
        sum.clear_column::<2>(terms, &mut quotient);
        sum.clear_column::<3>(terms, &mut quotient);
        let mut words = [
            sum.take_column::<4>(terms, &quotient),
            sum.take_column::<5>(terms, &quotient),
            sum.take_column::<6>(terms, &quotient),
            sum.shift(),
        ];
        // Every five terms add less than one modulus.
        for _ in 0..constants.len().div_ceil(5) {
            words = subtract_modulus_if_possible(words);
        }
        Self(words)
    }
}

type Terms<'a> = (&'a [Scalar], &'a [Scalar]);

#[derive(Default)]
struct Accumulator {
    low: u128,
    high: u64,
}

impl Accumulator {
    /// Adds the multiple of the modulus that makes column `K` zero.
    #[inline(always)]
    fn clear_column<const K: usize>(&mut self, terms: Terms, quotient: &mut [u64; 4]) {
        self.add_terms::<K>(terms, quotient);
        quotient[K] = (self.low as u64).wrapping_mul(NEGATED_INVERSE);
        self.add_product(quotient[K], MODULUS[0]);
        self.shift();
    }

    #[inline(always)]
    fn take_column<const K: usize>(&mut self, terms: Terms, quotient: &[u64; 4]) -> u64 {
        self.add_terms::<K>(terms, quotient);
        self.shift()
    }

    #[inline(always)]
    fn add_terms<const K: usize>(&mut self, (left, right): Terms, quotient: &[u64; 4]) {
        for (a, b) in left.iter().zip(right) {
            self.add_column::<K>(&a.0, &b.0);
        }
        self.add_column::<K>(quotient, &MODULUS);
    }

    #[inline(always)]
    fn add_column<const K: usize>(&mut self, a: &[u64; 4], b: &[u64; 4]) {
        for i in K.saturating_sub(3)..K.min(3) + 1 {
            self.add_product(a[i], b[K - i]);
        }
    }

    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        let (low, carry) = self.low.overflowing_add(u128::from(a) * u128::from(b));
        self.low = low;
        self.high += u64::from(carry);
    }

    #[inline(always)]
    fn shift(&mut self) -> u64 {
        let word = self.low as u64;
        self.low = self.low >> 64 | u128::from(self.high) << 64;
        self.high = 0;
        word
    }
}

#[inline(always)]
pub(crate) fn subtract_modulus_if_possible(words: [u64; 4]) -> [u64; 4] {
    let mut difference = [0; 4];
    let mut borrow = false;
    for i in 0..4 {
        (difference[i], borrow) = words[i].borrowing_sub(MODULUS[i], borrow);
    }
    let keep = std::hint::black_box(u64::from(borrow).wrapping_neg());
    std::array::from_fn(|i| words[i] & keep | difference[i] & !keep)
}
