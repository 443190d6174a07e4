//! The first sum-check: A·z times B·z is C·z in every constraint.
//!
//! Its first three rounds need only the sum's values on the grid {0, 1, ∞}³, where ∞ stands for
//! the leading coefficient. Those come from the small integers, before any challenge widens them.

use ff::Field;
use rayon::prelude::*;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::Scalar;

use super::products::{Block, GROUPS_PER_BLOCK, SMALL_BITS};
use super::sumcheck::{Quadratic, Round, ZeroCheck};
use crate::multilinear::{eq_table, fill_eq};
use crate::shape::GROUP;
use crate::sums::{CAPACITY, SHIFT, SmallSum, WideSum, add_each, dot};

/// The grid's points that have an ∞. At the others the sum is zero, and at these C is.
const OFF_CUBE: [usize; 19] = [
    2, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
];
/// A block's worth of integers of this many bits fits a sum.
const PRODUCT_BITS: u32 = (CAPACITY / GROUPS_PER_BLOCK as u64).ilog2();
/// Extending to the grid adds three bits to each factor.
const TINY_BITS: u32 = PRODUCT_BITS / 2 - 3;
const _: () = assert!(SMALL_BITS + 3 <= PRODUCT_BITS);

pub(super) struct Outcome {
    pub point: Vec<Scalar>,
    /// A·z, B·z and C·z at the point.
    pub products: [Scalar; 3],
    /// eq(τ, point).
    pub eq: Scalar,
}

/// `tables` are four buffers with a place for each group.
pub(super) fn prove(
    blocks: &[Block],
    taus: &[Scalar],
    tables: [&mut [Scalar]; 4],
    round: Round,
) -> Outcome {
    let [a, b, c, eq] = tables;
    fill_eq(eq, &taus[3..], Scalar::ONE);
    let sums = blocks
        .par_iter()
        .zip(eq.par_chunks(GROUPS_PER_BLOCK))
        .map(|(block, eq)| grid_sums(block, eq));
    let mut grid = vec![Scalar::ZERO; 27];
    for (point, sum) in OFF_CUBE
        .into_iter()
        .zip(sums.reduce(Default::default, add_each))
    {
        grid[point] = sum;
    }

    let mut check = ZeroCheck::new(taus);
    for variable in 0..3 {
        let third = grid.len() / 3;
        let lines: Vec<_> = (0..third)
            .map(|i| Quadratic([0, 1, 2].map(|at| grid[at * third + i])))
            .collect();
        let rest =
            [0, 1, 2].map(|at| multilinear(&grid[at * third..][..third], &taus[variable + 1..3]));
        let challenge = check.send(Quadratic(rest), round);
        grid = lines.iter().map(|line| line.at(challenge)).collect();
    }

    let weights = eq_table(&check.point, Scalar::ONE);
    let mut tables = [a, b, c];
    for (side, table) in tables.iter_mut().enumerate() {
        bind_groups(blocks, side, &weights, table);
    }
    let products = check.finish(tables, eq, round);
    Outcome {
        products,
        eq: check.bound_eq,
        point: check.point,
    }
}

/// The sum over the grid's corners, each weighted by eq with `point`.
fn multilinear(grid: &[Scalar], point: &[Scalar]) -> Scalar {
    let Some((first, rest)) = point.split_first() else {
        return grid[0];
    };
    let third = grid.len() / 3;
    let (zero, one) = (
        multilinear(&grid[..third], rest),
        multilinear(&grid[third..2 * third], rest),
    );
    zero + (one - zero) * first
}

#[inline(always)]
fn extend<T: Copy + Default>(cube: &[T; GROUP], minus: impl Fn(&T, &T) -> T) -> [T; 27] {
    let mut grid = [T::default(); 27];
    for (plane, cube) in grid.chunks_exact_mut(9).zip(cube.chunks_exact(4)) {
        for (line, ends) in plane.chunks_exact_mut(3).zip(cube.chunks_exact(2)) {
            line.copy_from_slice(&[ends[0], ends[1], minus(&ends[1], &ends[0])]);
        }
        (0..3).for_each(|i| plane[6 + i] = minus(&plane[3 + i], &plane[i]));
    }
    (0..9).for_each(|i| grid[18 + i] = minus(&grid[9 + i], &grid[i]));
    grid
}

fn grid_sums(block: &Block, eq: &[Scalar]) -> [Scalar; OFF_CUBE.len()] {
    let mut low = [SmallSum::default(); OFF_CUBE.len()];
    let mut high = low;
    for ([a, b, _], weight) in block.small.iter().zip(eq) {
        let tiny = a
            .iter()
            .chain(b)
            .fold(0, |any, value| any | value ^ value >> 63)
            >> TINY_BITS
            == 0;
        let (a, b) = (extend(a, |x, y| x - y), extend(b, |x, y| x - y));
        if tiny {
            low.iter_mut()
                .zip(OFF_CUBE)
                .for_each(|(sum, point)| sum.add(weight, a[point] * b[point]));
            continue;
        }
        for (i, point) in OFF_CUBE.into_iter().enumerate() {
            let product = i128::from(a[point]) * i128::from(b[point]);
            low[i].add(weight, (product & ((1 << PRODUCT_BITS) - 1)) as i64);
            high[i].add(weight, (product >> PRODUCT_BITS) as i64);
        }
    }
    let mut wide: [WideSum; OFF_CUBE.len()] = Default::default();
    for (group, [a, b, _]) in block.wide.iter() {
        let a = a.map(|value| value.times(&eq[*group]));
        let (a, b) = (extend(&a, Scalar::minus), extend(b, Scalar::minus));
        wide.iter_mut()
            .zip(OFF_CUBE)
            .for_each(|(sum, point)| sum.add(&a[point], &b[point]));
    }
    std::array::from_fn(|i| {
        low[i].value() + high[i].value() * Scalar::from(1 << PRODUCT_BITS) + wide[i].value()
    })
}

fn bind_groups(blocks: &[Block], side: usize, weights: &[Scalar], table: &mut [Scalar]) {
    let shifted: [Scalar; GROUP] = std::array::from_fn(|i| weights[i] * SHIFT);
    table
        .par_chunks_mut(GROUPS_PER_BLOCK)
        .enumerate()
        .for_each(|(index, table)| {
            table.fill(Scalar::ZERO);
            let Some(block) = blocks.get(index) else {
                return;
            };
            for (bound, group) in table.iter_mut().zip(block.small.iter()) {
                let mut sum = SmallSum::default();
                shifted
                    .iter()
                    .zip(group[side])
                    .for_each(|(weight, value)| sum.add(weight, value));
                *bound = sum.shifted_down();
            }
            for (offset, group) in block.wide.iter() {
                table[*offset] = dot(weights, &group[side]);
            }
        });
}
