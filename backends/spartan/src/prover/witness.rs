//! The private wires, as small integers and a list of exceptions.

use zkmbc_curve::Secret;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::{Assignment, Scalar};

use crate::multilinear::TASK;
use crate::shape::{ROW, Shape};
use crate::sums::{CAPACITY, SHIFT, SmallSum};
use rayon::prelude::*;

/// Few enough bits that a sum over a task, or over all rows, stays within capacity.
const _: () = assert!((u32::MAX as u64) << 24 < CAPACITY);

pub(super) struct Witness {
    /// One value for each place in the used rows; zero where the wire is wide.
    pub small: Secret<u32>,
    /// The places of the other wires, ascending, and their values.
    pub wide: Secret<(usize, Scalar)>,
}

impl Witness {
    pub fn new(shape: &Shape) -> Self {
        Self {
            small: Secret::zeros(shape.used_rows * ROW),
            wide: Secret::default(),
        }
    }

    pub fn load(&mut self, assignment: &Assignment) {
        let words = &assignment.words;
        let mut long_words = 0;
        for (small, &word) in self.small.iter_mut().zip(words) {
            *small = u32::try_from(word).unwrap_or(0);
            long_words += usize::from(word > u32::MAX.into());
        }
        // A vector that grew would leave copies behind.
        self.wide.0.clear();
        self.wide.0.reserve(long_words + assignment.fields.len());
        let long = words
            .iter()
            .enumerate()
            .filter(|(_, word)| **word > u32::MAX.into());
        self.wide.0.extend(
            long.take(long_words)
                .map(|(place, &word)| (place, Scalar::from(word))),
        );
        self.wide
            .0
            .extend((words.len()..).zip(assignment.fields.iter().copied()));
    }

    pub fn erase(&mut self) {
        self.small.erase();
        self.wide.erase();
    }

    pub fn wide_in(&self, start: usize, len: usize) -> &[(usize, Scalar)] {
        let position = |place| self.wide.partition_point(|(other, _)| *other < place);
        &self.wide[position(start)..position(start + len)]
    }

    /// Cuts the wires into blocks as long as `combined`, and adds the blocks up by their weights.
    pub fn combine(&self, weights: &[Scalar], combined: &mut [Scalar]) {
        let len = combined.len();
        let shifted: Vec<_> = weights.iter().map(|weight| weight * SHIFT).collect();
        combined
            .par_chunks_mut(TASK / 4)
            .enumerate()
            .for_each(|(task, combined)| {
                let start = task * (TASK / 4);
                let mut sums = Secret::<SmallSum>::zeros(combined.len());
                for (block, weight) in self.small.chunks(len).zip(&shifted) {
                    for (sum, &small) in sums.iter_mut().zip(block.get(start..).unwrap_or_default())
                    {
                        sum.add(weight, small.into());
                    }
                }
                combined
                    .iter_mut()
                    .zip(sums.iter())
                    .for_each(|(value, sum)| *value = sum.shifted_down());
                for (block, weight) in weights.iter().enumerate() {
                    for (place, value) in self.wide_in(block * len + start, combined.len()) {
                        let sum = &mut combined[place % len - start];
                        *sum = sum.plus(&value.times(weight));
                    }
                }
            });
    }
}
