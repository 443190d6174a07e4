//! Fourier transforms over the n-th roots of unity and their coset.
//!
//! A block of coefficients is a remainder modulo x^m - t². One layer of butterflies splits it into
//! the remainders modulo x^(m/2) ∓ t. So a block needs one twiddle factor, the coset x^n = -1 needs
//! no scaling, and values stand in bit-reversed order.

use ff::PrimeField;
use rayon::prelude::*;
use zkmbc_backend::Error;
use zkmbc_curve::{Butterflies, Direction};
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::R1cs;

/// Shorter blocks are not worth sharing between threads.
pub(crate) const SERIAL: usize = 1 << 10;

/// The roots of x^n - 1 or of x^n + 1, numbered as the top of their tree of blocks.
#[derive(Clone, Copy)]
pub(crate) enum Points {
    Subgroup = 0,
    Coset = 1,
}

pub(crate) struct Domain<F> {
    /// Block k has the twiddle factor `twiddles[k]`, and the halves 2k and 2k + 1.
    twiddles: Vec<F>,
    inverses: Vec<F>,
    butterflies: Butterflies<F>,
    /// Blocks up to this length go to one thread.
    block_len: usize,
}

pub(crate) fn domain_size(r1cs: &R1cs) -> usize {
    crate::rows(r1cs).next_power_of_two().max(2)
}

impl<F: PrimeField> Domain<F> {
    pub fn new(size: usize, butterflies: Butterflies<F>) -> Result<Self, Error> {
        if size.ilog2() >= F::S {
            return Err(Error::UnsupportedCircuit(format!(
                "it has over 2^{} constraints",
                F::S - 1
            )));
        }
        let mut twiddles = vec![F::ONE; size];
        for level in 0..size.ilog2() {
            let root = (level + 2..F::S).fold(F::ROOT_OF_UNITY, |root, _| root.square());
            let (known, new) = twiddles.split_at_mut(1 << level);
            new.par_iter_mut()
                .zip(known)
                .with_min_len(SERIAL)
                .for_each(|(new, known)| *new = known.times(&root));
        }
        // Between two powers of two, the factors in reverse order are the negated inverses.
        let inverse = |block: usize| {
            (block.checked_ilog2())
                .map_or(F::ONE, |level| twiddles[(3 << level) - 1 - block].negated())
        };
        let inverses = (0..size).map(inverse).collect();
        Ok(Self {
            twiddles,
            inverses,
            butterflies,
            block_len: (size / rayon::current_num_threads())
                .max(SERIAL)
                .min(butterflies.block_len),
        })
    }

    pub fn size(&self) -> usize {
        self.twiddles.len()
    }

    /// Copies the values at ω^0, ω^1, … into bit-reversed order. Missing ones are zero.
    pub fn arrange(&self, values: &[F], arranged: &mut [F]) {
        let shift = usize::BITS - self.size().ilog2();
        arranged
            .par_iter_mut()
            .enumerate()
            .with_min_len(SERIAL)
            .for_each(|(i, value)| {
                *value = values
                    .get(i.reverse_bits() >> shift)
                    .copied()
                    .unwrap_or(F::ZERO);
            });
    }

    /// From coefficients to values.
    pub fn evaluate(&self, data: &mut [F], points: Points) {
        self.split(data, points as usize);
    }

    /// From values to n times the coefficients.
    pub fn interpolate(&self, data: &mut [F], points: Points) {
        self.merge(data, points as usize);
    }

    fn split(&self, data: &mut [F], block: usize) {
        if data.len() <= self.block_len {
            return (self.butterflies.block)(data, &self.twiddles, block, Direction::Split);
        }
        let (low, high) = data.split_at_mut(data.len() / 2);
        self.in_parallel(low, high, &self.twiddles[block], Direction::Split);
        rayon::join(
            || self.split(low, 2 * block),
            || self.split(high, 2 * block + 1),
        );
    }

    fn merge(&self, data: &mut [F], block: usize) {
        if data.len() <= self.block_len {
            return (self.butterflies.block)(data, &self.inverses, block, Direction::Merge);
        }
        let (low, high) = data.split_at_mut(data.len() / 2);
        rayon::join(
            || self.merge(low, 2 * block),
            || self.merge(high, 2 * block + 1),
        );
        self.in_parallel(low, high, &self.inverses[block], Direction::Merge);
    }

    fn in_parallel(&self, low: &mut [F], high: &mut [F], twiddle: &F, direction: Direction) {
        let runs = low.par_chunks_mut(SERIAL).zip(high.par_chunks_mut(SERIAL));
        runs.for_each(|(low, high)| (self.butterflies.run)(low, high, twiddle, direction));
    }
}
