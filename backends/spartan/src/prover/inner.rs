//! The second sum-check: the first one's claims are the matrices' columns times the wires.
//!
//! The wires form sixteen blocks: eight of private ones, one of public ones, and zeros. The first
//! four rounds need only the inner products of blocks, which come from the small integers.

use ff::Field;
use rayon::prelude::*;
use zkmbc_r1cs::Scalar;

use super::sumcheck::{Quadratic, Round, prove_product};
use super::witness::Witness;
use crate::multilinear::{TASK, eq_table};
use crate::shape::GROUP;
use crate::sums::{SmallSum, WideSum, add_each, dot};

const BLOCKS: usize = 2 * GROUP;
const PUBLIC_BLOCK: usize = GROUP;

/// `columns` has one value for each wire, but zero for the constant. `public` starts with that
/// constant. The two `tables` are as long as a block. Gives the challenges.
pub(super) fn prove(
    claim: Scalar,
    columns: &mut [Scalar],
    public: &[Scalar],
    witness: &Witness,
    tables: [&mut [Scalar]; 2],
    round: Round,
) -> Vec<Scalar> {
    let [bound_columns, bound_wires] = tables;
    let len = bound_wires.len();
    let (public_columns, private_columns) = columns.split_at_mut(public.len());

    let mut gram = vec![[Scalar::ZERO; BLOCKS]; BLOCKS];
    for (products, columns) in gram.iter_mut().zip(private_columns.chunks(len)) {
        *products = block_products(columns, public, witness, len);
    }
    let private_part: Scalar = (0..GROUP).map(|block| gram[block][block]).sum();
    public_columns[0] = claim - private_part - dot(&public_columns[1..], &public[1..]);
    gram[PUBLIC_BLOCK] = block_products(public_columns, public, witness, len);

    let mut point = Vec::new();
    for half in [8, 4, 2, 1] {
        let trace = |row: usize, column: usize| {
            (0..half).map(|i| gram[row + i][column + i]).sum::<Scalar>()
        };
        let (zero, one) = (trace(0, 0), trace(half, half));
        let challenge = round(
            &Quadratic([zero, one, zero + one - trace(0, half) - trace(half, 0)]).coefficients(),
        );
        let between = |low: Scalar, high: Scalar| low + (high - low) * challenge;
        for row in 0..half {
            for column in 0..half {
                let [low, high] = [row, half + row]
                    .map(|row| between(gram[row][column], gram[row][half + column]));
                gram[row][column] = between(low, high);
            }
        }
        point.push(challenge);
    }

    let weights = eq_table(&point, Scalar::ONE);
    let blocks: Vec<_> = private_columns.chunks(len).zip(&weights).collect();
    bound_columns
        .par_iter_mut()
        .enumerate()
        .with_min_len(TASK)
        .for_each(|(i, bound)| {
            let mut sum = WideSum::default();
            for (block, weight) in blocks.iter().filter(|(block, _)| i < block.len()) {
                sum.add(weight, &block[i]);
            }
            *bound = sum.value();
        });
    witness.combine(&weights[..GROUP], bound_wires);
    for (i, (column, input)) in public_columns.iter().zip(public).enumerate() {
        bound_columns[i] += weights[PUBLIC_BLOCK] * column;
        bound_wires[i] += weights[PUBLIC_BLOCK] * input;
    }
    point.extend(prove_product(gram[0][0], bound_columns, bound_wires, round));
    point
}

/// The inner product of one block of columns with each block of wires.
fn block_products(
    columns: &[Scalar],
    public: &[Scalar],
    witness: &Witness,
    len: usize,
) -> [Scalar; BLOCKS] {
    let task = |(task, columns): (usize, &[Scalar])| {
        let start = task * TASK;
        let mut products = [Scalar::ZERO; BLOCKS];
        for (block, small) in witness.small.chunks(len).enumerate() {
            let (mut small_sum, mut wide_sum) = (SmallSum::default(), WideSum::default());
            for (column, &small) in columns.iter().zip(small.get(start..).unwrap_or_default()) {
                small_sum.add(column, small.into());
            }
            let first = block * len + start;
            for (place, value) in witness.wide_in(first, columns.len()) {
                wide_sum.add(&columns[place - first], value);
            }
            products[block] = small_sum.value() + wide_sum.value();
        }
        products
    };
    let mut products = columns
        .par_chunks(TASK)
        .enumerate()
        .map(task)
        .reduce(Default::default, add_each);
    products[PUBLIC_BLOCK] = dot(columns, public);
    products
}
