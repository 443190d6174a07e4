//! Hyrax commitments: one blinded Pedersen commitment for each row, from tables of the generators.

use std::sync::LazyLock;

use halo2curves::bn256::Fq;
use rayon::prelude::*;
use zkmbc_curve::{Buckets, FixedBase, limbs};
use zkmbc_r1cs::Scalar;

use super::witness::Witness;
use crate::Point;
use crate::generators::{GENERATORS, ShiftedGenerators, off_the_pool, to_point};
use crate::shape::{ROW, SHORT_ROW};

const TABLE_WIDTH: usize = 9;
const ROWS_PER_TASK: usize = 16;

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let (generators, shifted) = (&GENERATORS[..], ShiftedGenerators::new());
    off_the_pool(|| Tables::new(generators, shifted))
});

pub(super) struct Tables {
    /// For each run of eight generators, the sum of each subset.
    subsets: Vec<Vec<Point>>,
    shifted: ShiftedGenerators<1>,
    pub blinding: FixedBase<Fq>,
    /// The generators of a short row, then that of its blind.
    short: Vec<FixedBase<Fq>>,
}

impl Tables {
    pub fn get() -> &'static Self {
        &TABLES
    }

    fn new(generators: &[Point], shifted: ShiftedGenerators<1>) -> Self {
        let table = |generator: &Point| FixedBase::new(*generator, TABLE_WIDTH);
        Self {
            subsets: generators[..ROW].par_chunks(8).map(subset_sums).collect(),
            shifted,
            blinding: table(&generators[ROW]),
            short: generators[..=SHORT_ROW].par_iter().map(table).collect(),
        }
    }

    pub fn commit_witness(&self, witness: &Witness, blinds: &[Scalar]) -> Vec<Point> {
        let rows = witness.small.par_chunks(ROW).enumerate().with_max_len(1);
        let larger: Vec<_> = rows
            .map(|(row, small)| self.sum_above_one(small, witness.wide_in(row * ROW, ROW)))
            .collect();
        let tasks = witness
            .small
            .par_chunks(ROWS_PER_TASK * ROW)
            .zip(blinds.par_chunks(ROWS_PER_TASK))
            .zip(larger.par_chunks(ROWS_PER_TASK));
        let commit_rows = |((small, blinds), larger): ((&[u32], &[Scalar]), &[Point])| {
            let mut sums = Buckets::new(blinds.len());
            // Table by table, so that each is fetched once for all these rows.
            for (run, subsets) in self.subsets.iter().enumerate() {
                for (row, small) in small.chunks(ROW).enumerate() {
                    let ones = small[8 * run..][..8]
                        .iter()
                        .rev()
                        .fold(0, |high, &word| high << 1 | usize::from(word == 1));
                    sums.add(row, &subsets[ones]);
                }
            }
            for (row, (blind, larger)) in blinds.iter().zip(larger).enumerate() {
                sums.add(row, larger);
                self.blinding.add_product(&mut sums, row, blind);
            }
            sums.drain().collect::<Vec<_>>()
        };
        tasks.flat_map_iter(commit_rows).collect()
    }

    fn sum_above_one(&self, small: &[u32], wide: &[(usize, Scalar)]) -> Point {
        if wide.is_empty() && small.iter().fold(0, |any, word| any | word) <= 1 {
            return Point::IDENTITY;
        }
        let words = small.iter().enumerate().filter(|(_, word)| **word > 1);
        let words = words.map(|(column, &word)| (column, [word.into(), 0, 0, 0]));
        let wide = wide
            .iter()
            .map(|(place, value)| (place % ROW, limbs(value)));
        to_point(self.shifted.sum(words.chain(wide)))
    }

    pub fn commit_row(&self, row: &[Scalar], blind: &Scalar) -> Point {
        let terms = row.iter().chain([blind]).map(limbs).enumerate();
        to_point(self.shifted.sum(terms))
    }

    /// One commitment for each blind, to the short rows of `values`.
    pub fn commit_short_rows(&self, values: &[Scalar], blinds: &[Scalar]) -> Vec<Point> {
        let mut sums = Buckets::new(blinds.len());
        for (row, (values, blind)) in values.chunks(SHORT_ROW).zip(blinds).enumerate() {
            for (table, value) in self.short.iter().zip(values) {
                table.add_product(&mut sums, row, value);
            }
            self.short[SHORT_ROW].add_product(&mut sums, row, blind);
        }
        sums.drain().collect()
    }
}

fn subset_sums(generators: &[Point]) -> Vec<Point> {
    let mut sums = vec![Point::IDENTITY];
    let mut buckets = Buckets::new(1 << (generators.len() - 1));
    for generator in generators {
        let known = sums.len();
        for (subset, sum) in sums.iter().enumerate() {
            buckets.add(subset, sum);
            buckets.add(subset, generator);
        }
        sums.extend(buckets.drain().take(known));
    }
    sums
}
