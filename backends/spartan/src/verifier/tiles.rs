//! The matrices in square tiles, to evaluate A + rB + r²C at a random point.
//!
//! An entry's weight is that of its place in the tile, times those of the tile's row and column.
//! So tiles with the same pattern of entries share one sum, and no table has a value for each wire.
//! Hashes and ciphers repeat themselves: an opening's 4 million entries make 20,000 patterns.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use ff::Field;
use rayon::prelude::*;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::{R1cs, Scalar};

use crate::multilinear::split_eq;
use crate::shape::{MIN_CONSTRAINTS, Shape};
use crate::sums::{CAPACITY, SHIFT, SmallSum, WideSum};

const SIDE: usize = 16;
const PLACES: usize = 3 * SIDE * SIDE;
const _: () = assert!(SIDE <= MIN_CONSTRAINTS);
/// A full tile of small coefficients, which are below 2^40, fits a small sum.
const _: () = assert!((PLACES as u64) << 40 <= CAPACITY);
/// Patterns or strips that one thread takes together.
const TASK: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    /// By matrix, then row, then column.
    place: u32,
    coefficient: u32,
}

struct Tile {
    column: u32,
    pattern: u32,
}

/// Lists in one allocation.
struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and where the last one ends.
    bounds: Vec<u32>,
}

impl<T: Sync> Lists<T> {
    fn new() -> Self {
        Self {
            items: Vec::new(),
            bounds: vec![0],
        }
    }

    fn push(&mut self, list: impl Iterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
    }

    fn get(&self, list: usize) -> &[T] {
        &self.items[self.bounds[list] as usize..self.bounds[list + 1] as usize]
    }

    fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    fn par_iter(&self) -> impl IndexedParallelIterator<Item = &[T]> {
        (0..self.len())
            .into_par_iter()
            .with_min_len(TASK)
            .map(|list| self.get(list))
    }
}

pub(super) struct Tiles {
    /// For each run of [`SIDE`] constraints, its tiles that have an entry.
    strips: Lists<Tile>,
    /// For each pattern, its terms with small coefficients, and its others.
    small_terms: Lists<Term>,
    wide_terms: Lists<Term>,
    small_coefficients: Vec<i64>,
    coefficients: Vec<Scalar>,
}

impl Tiles {
    pub fn new(r1cs: &R1cs, shape: &Shape) -> Self {
        let small = r1cs.small_coefficients();
        let is_small = |term: &Term| small[term.coefficient as usize].is_some();
        let [mut small_terms, mut wide_terms] = [Lists::new(), Lists::new()];
        let (mut strips, mut by_hash, hasher) = (Lists::new(), HashMap::new(), RandomState::new());
        for first_row in (0..r1cs.constraints()).step_by(SIDE) {
            let entries = strip(r1cs, shape, first_row);
            strips.push(entries.chunk_by(|a, b| a.0 == b.0).map(|tile| {
                let terms = tile.iter().map(|(_, term)| term);
                let (small, wide): (Vec<Term>, Vec<Term>) = terms.partition(|it| is_small(it));
                let new = small_terms.len();
                let like = *(by_hash.entry(hasher.hash_one((&small, &wide)))).or_insert(new);
                let is_known =
                    like != new && small_terms.get(like) == small && wide_terms.get(like) == wide;
                if !is_known {
                    small_terms.push(small.into_iter());
                    wide_terms.push(wide.into_iter());
                }
                let pattern = if is_known { like } else { new } as u32;
                let column = tile[0].0;
                Tile { column, pattern }
            }));
        }
        Self {
            strips,
            small_terms,
            wide_terms,
            small_coefficients: small.iter().map(|it| it.unwrap_or(0)).collect(),
            coefficients: r1cs.coefficients().to_vec(),
        }
    }

    /// `x` ranges over the constraints in our order, and `y` over the columns.
    pub fn evaluate(&self, x: &[Scalar], r: Scalar, y: &[Scalar]) -> Scalar {
        let ([by_strip, by_row], [by_tile, by_column]) = (split_eq(x, SIDE), split_eq(y, SIDE));
        // A pattern's sum and a strip's are each divided by the shift.
        let mut by_place = Vec::with_capacity(PLACES);
        for matrix in [Scalar::ONE, r, r * r].map(|it| it * SHIFT * SHIFT) {
            for row in by_row.iter().map(|row| row * matrix) {
                by_place.extend(by_column.iter().map(|column| column.times(&row)));
            }
        }

        let pattern_sum = |(small_terms, wide_terms): (&[Term], &[Term])| {
            let mut small = SmallSum::default();
            for term in small_terms {
                let coefficient = self.small_coefficients[term.coefficient as usize];
                small.add(&by_place[term.place as usize], coefficient);
            }
            if wide_terms.is_empty() {
                return small.shifted_down();
            }
            let mut wide = WideSum::default();
            for term in wide_terms {
                let coefficient = &self.coefficients[term.coefficient as usize];
                wide.add(&by_place[term.place as usize], coefficient);
            }
            small.shifted_down().plus(&wide.shifted_down())
        };
        let patterns = self.small_terms.par_iter().zip(self.wide_terms.par_iter());
        let sums: Vec<_> = patterns.map(pattern_sum).collect();

        let strip_sum = |(tiles, weight): (&[Tile], Scalar)| {
            let mut sum = WideSum::default();
            for tile in tiles {
                sum.add(&sums[tile.pattern as usize], &by_tile[tile.column as usize]);
            }
            sum.shifted_down().times(&weight)
        };
        self.strips.par_iter().zip(by_strip).map(strip_sum).sum()
    }
}

/// The entries of one strip, each with its tile's column, by column and then by place.
fn strip(r1cs: &R1cs, shape: &Shape, first_row: usize) -> Vec<(u32, Term)> {
    let mut entries = Vec::new();
    for (index, matrix) in r1cs.matrices().iter().enumerate() {
        for row in first_row..r1cs.constraints().min(first_row + SIDE) {
            entries.extend(matrix.row(row).iter().map(|entry| {
                let column = shape.column_of(entry.wire);
                let term = Term {
                    place: ((index * SIDE + row % SIDE) * SIDE + column % SIDE) as u32,
                    coefficient: entry.coefficient,
                };
                ((column / SIDE) as u32, term)
            }));
        }
    }
    entries.sort_by_key(|(column, _)| *column);
    entries
}
