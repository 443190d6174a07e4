//! A·z, B·z and C·z, in groups of eight constraints, as integers wherever a whole group allows.

use rayon::prelude::*;
use zkmbc_curve::Secret;
use zkmbc_r1cs::{Assignment, Entry, R1cs, Scalar, scalar::from_i128};

use crate::shape::GROUP;
use crate::sums::WideSum;

pub(super) const GROUPS_PER_BLOCK: usize = 512;
/// Integer values are at most 2^SMALL_BITS in magnitude.
pub(super) const SMALL_BITS: u32 = 48;

pub(super) type Group<T> = [[T; GROUP]; 3];

pub(super) struct Block {
    /// All zero for a group that is wide.
    pub small: Secret<Group<i64>>,
    /// The other groups, by their index in the block.
    pub wide: Secret<(usize, Group<Scalar>)>,
}

/// What is known of the matrices before any assignment.
pub(super) struct Multiplier {
    /// Zero for a coefficient that is not small.
    coefficients: Vec<i64>,
    /// The groups that touch a field element.
    always_wide: Vec<bool>,
}

impl Multiplier {
    pub fn new(r1cs: &R1cs) -> Self {
        let mut always_wide = vec![false; r1cs.constraints().div_ceil(GROUP)];
        for matrix in r1cs.matrices() {
            for (row, entries) in matrix.rows().enumerate() {
                always_wide[row / GROUP] |= entries.iter().any(|entry| is_wide(r1cs, entry));
            }
        }
        Self {
            coefficients: r1cs
                .small_coefficients()
                .iter()
                .map(|small| small.unwrap_or(0))
                .collect(),
            always_wide,
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        // Reserved pages cost nothing until they are written, and the vector never moves.
        let block = |groups: &[bool]| Block {
            small: Secret::zeros(groups.len()),
            wide: Secret(Vec::with_capacity(groups.len())),
        };
        self.always_wide
            .chunks(GROUPS_PER_BLOCK)
            .map(block)
            .collect()
    }

    /// `words` has a place for every wire. Those of public and field wires stay zero.
    pub fn multiply(
        &self,
        r1cs: &R1cs,
        assignment: &Assignment,
        words: &mut [u64],
        blocks: &mut [Block],
    ) {
        words[0] = 1;
        words[r1cs.bit_wires().start..r1cs.word_wires().end].copy_from_slice(&assignment.words);
        blocks
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, block)| {
                block.wide.0.clear();
                for (offset, small) in block.small.iter_mut().enumerate() {
                    let group = index * GROUPS_PER_BLOCK + offset;
                    let rows = group * GROUP..r1cs.constraints().min((group + 1) * GROUP);
                    let mut values = Group::<i128>::default();
                    let mut magnitudes = 0;
                    for (values, matrix) in values.iter_mut().zip(r1cs.matrices()) {
                        for (value, row) in values.iter_mut().zip(rows.clone()) {
                            *value = self.integer_part(matrix.row(row), words);
                            magnitudes |= *value ^ *value >> 127;
                        }
                    }
                    if !self.always_wide[group] && magnitudes >> SMALL_BITS == 0 {
                        *small = values.map(|side| side.map(|value| value as i64));
                        continue;
                    }
                    let mut wide = values.map(|side| side.map(from_i128));
                    for (wide, matrix) in wide.iter_mut().zip(r1cs.matrices()) {
                        for (wide, row) in wide.iter_mut().zip(rows.clone()) {
                            *wide += wide_part(r1cs, matrix.row(row), assignment);
                        }
                    }
                    *small = Group::default();
                    block.wide.0.push((offset, wide));
                }
            });
    }

    #[inline(always)]
    fn integer_part(&self, row: &[Entry], words: &[u64]) -> i128 {
        let term = |entry: &Entry| {
            i128::from(self.coefficients[entry.coefficient as usize])
                * i128::from(words[entry.wire as usize])
        };
        row.iter().map(term).sum()
    }
}

fn is_wide(r1cs: &R1cs, entry: &Entry) -> bool {
    let wire = entry.wire as usize;
    let is_word = wire == 0 || (r1cs.bit_wires().start..r1cs.word_wires().end).contains(&wire);
    !is_word || r1cs.small_coefficients()[entry.coefficient as usize].is_none()
}

fn wide_part(r1cs: &R1cs, row: &[Entry], assignment: &Assignment) -> Scalar {
    let mut sum = WideSum::default();
    for entry in row.iter().filter(|entry| is_wide(r1cs, entry)) {
        sum.add(
            &r1cs.coefficients()[entry.coefficient as usize],
            &assignment.wire(entry.wire as usize),
        );
    }
    sum.value()
}
