//! The matrices by column, to evaluate A + rB + r²C at a random row.

use ff::{Field, PrimeField};
use rayon::prelude::*;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::{R1cs, Scalar};

use crate::multilinear::{TASK, eq_table, fill_eq};
use crate::shape::GROUP;
use crate::sums::{CAPACITY, SHIFT, SmallSum};

#[derive(Clone, Copy, Default)]
struct Term {
    /// An index into [`Columns::sides`].
    side: u32,
    coefficient: u32,
}

/// Leaves out the constant's column, the fullest by far: the sum-check's claim gives it for free.
pub(super) struct Columns {
    /// Each row of a matrix that names a wire, as 4 · constraint + matrix.
    sides: Vec<u32>,
    /// Where each wire's terms with small coefficients start, and where the last wire's end.
    starts: Vec<u32>,
    small_terms: Vec<Term>,
    small_coefficients: Vec<i64>,
    /// The other terms with their wires, ascending.
    wide_terms: Vec<(u32, Term)>,
    /// Divided by [`SHIFT`], as small sums are.
    wide_coefficients: Vec<Scalar>,
}

impl Columns {
    pub fn new(r1cs: &R1cs) -> Self {
        let mut starts = vec![0; r1cs.wires() + 1];
        let sides = each_term(r1cs, |wire, _, small| starts[wire + 1] += u32::from(small));
        (0..r1cs.wires()).for_each(|wire| starts[wire + 1] += starts[wire]);

        let mut ends = starts.clone();
        let (mut small_terms, mut wide_terms) = (
            vec![Term::default(); starts[r1cs.wires()] as usize],
            Vec::new(),
        );
        each_term(r1cs, |wire, term, small| {
            if small {
                small_terms[ends[wire] as usize] = term;
                ends[wire] += 1;
            } else {
                wide_terms.push((wire as u32, term));
            }
        });
        wide_terms.sort_by_key(|(wire, _)| *wire);
        let unshift = Scalar::TWO_INV.pow_vartime([64]);
        Self {
            sides,
            starts,
            small_terms,
            small_coefficients: r1cs
                .small_coefficients()
                .iter()
                .map(|small| small.unwrap_or(0))
                .collect(),
            wide_terms,
            wide_coefficients: r1cs
                .coefficients()
                .iter()
                .map(|coefficient| coefficient * unshift)
                .collect(),
        }
    }

    pub fn sides(&self) -> usize {
        self.sides.len()
    }

    /// Fills `columns`, one for each wire. `eq` has a place for each group, `weights` for each side.
    pub fn evaluate(
        &self,
        point: &[Scalar],
        r: Scalar,
        eq: &mut [Scalar],
        weights: &mut [Scalar],
        columns: &mut [Scalar],
    ) {
        fill_eq(eq, &point[3..], SHIFT);
        let in_group = eq_table(&point[..3], Scalar::ONE);
        let in_group: Vec<_> = in_group
            .iter()
            .flat_map(|eq| [*eq, eq * r, eq * r * r, Scalar::ZERO])
            .collect();
        weights
            .par_chunks_mut(TASK)
            .zip(self.sides.par_chunks(TASK))
            .for_each(|(weights, sides)| {
                for (weight, &side) in weights.iter_mut().zip(sides) {
                    *weight = Scalar::times(
                        &eq[side as usize / (4 * GROUP)],
                        &in_group[side as usize % (4 * GROUP)],
                    );
                }
            });
        columns
            .par_chunks_mut(TASK)
            .enumerate()
            .for_each(|(task, columns)| {
                let first = task * TASK;
                for (column, range) in columns.iter_mut().zip(self.starts[first..].windows(2)) {
                    let mut sum = SmallSum::default();
                    for term in &self.small_terms[range[0] as usize..range[1] as usize] {
                        sum.add(
                            &weights[term.side as usize],
                            self.small_coefficients[term.coefficient as usize],
                        );
                    }
                    *column = sum.shifted_down();
                }
                let position = |wire| {
                    self.wide_terms
                        .partition_point(|(other, _)| (*other as usize) < wire)
                };
                for (wire, term) in &self.wide_terms[position(first)..position(first + TASK)] {
                    let coefficient = &self.wide_coefficients[term.coefficient as usize];
                    let column = &mut columns[*wire as usize - first];
                    *column = column.plus(&weights[term.side as usize].times(coefficient));
                }
            });
    }
}

/// Tells `visit` each term's wire, and whether the term fits that wire's small sum. Gives the sides.
fn each_term(r1cs: &R1cs, mut visit: impl FnMut(usize, Term, bool)) -> Vec<u32> {
    let mut sides = Vec::new();
    let mut room = vec![CAPACITY; r1cs.wires()];
    for row in 0..r1cs.constraints() {
        for (index, matrix) in r1cs.matrices().iter().enumerate() {
            let side = sides.len() as u32;
            let mut entries = matrix
                .row(row)
                .iter()
                .filter(|entry| entry.wire != 0)
                .peekable();
            if entries.peek().is_some() {
                sides.push((4 * row + index) as u32);
            }
            for entry in entries {
                let room = &mut room[entry.wire as usize];
                let small = r1cs.small_coefficients()[entry.coefficient as usize];
                let left = small.and_then(|small| room.checked_sub(small.unsigned_abs()));
                *room = left.unwrap_or(*room);
                visit(
                    entry.wire as usize,
                    Term {
                        side,
                        coefficient: entry.coefficient,
                    },
                    left.is_some(),
                );
            }
        }
    }
    sides
}
