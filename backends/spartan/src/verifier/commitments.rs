//! Equations between Pedersen commitments. Each is checked exactly, and none is joined to another
//! by a random weight.

use std::sync::LazyLock;

use group::Group;
use halo2curves::bn256::G1;
use zkmbc_curve::{Buckets, limbs, signed_digit, window_count};
use zkmbc_r1cs::Scalar;

use super::proof::BlindedRow;
use crate::Point;
use crate::generators::{GENERATORS, ShiftedGenerators, fill_series, to_library};
use crate::shape::SHORT_ROW;

const WIDTH: usize = 4;
const WINDOWS: usize = window_count(254, WIDTH);

/// Two halves of the windows go to two threads, and need half of the prover's table.
pub(super) static SHIFTED: LazyLock<ShiftedGenerators<2>> = LazyLock::new(ShiftedGenerators::new);

/// The sum of each point times its scalar, by Straus's method: there are too few for Pippenger's.
/// The points may be equal, opposite or the identity.
pub(super) fn combine(terms: impl IntoIterator<Item = (Point, Scalar)>) -> G1 {
    let mut merged = Vec::from_iter(terms);
    // The rows that pad a witness are all one point.
    merged.dedup_by(|(point, scalar), (kept, sum)| {
        if point == kept {
            *sum += *scalar;
        }
        point == kept
    });
    let mut windows = Buckets::new(WINDOWS);
    for (point, scalar) in merged {
        let (step, scalar) = (to_library(&point), limbs(&scalar));
        let mut multiples = [Point::IDENTITY; 1 << (WIDTH - 1)];
        fill_series(&mut multiples, &point, |multiple| multiple + step);
        for window in 0..WINDOWS {
            let digit = signed_digit(&scalar, window, WIDTH);
            if let Some(multiple) = (digit.unsigned_abs() as usize).checked_sub(1) {
                windows.add(window, &multiples[multiple].negated_if(digit < 0));
            }
        }
    }
    let sums: Vec<_> = windows.drain().collect();
    sums.iter().rev().fold(G1::identity(), |high, low| {
        (0..WIDTH).fold(high, |sum, _| sum.double()) + to_library(low)
    })
}

/// Whether the weighted commitments add up to one to the short row that starts with `values`.
pub(super) fn opens(
    commitments: impl IntoIterator<Item = (Point, Scalar)>,
    values: &[Scalar],
    blind: Scalar,
) -> bool {
    let opening = GENERATORS[..SHORT_ROW].iter().zip(values);
    let opening = opening.chain([(&GENERATORS[SHORT_ROW], &blind)]);
    let negated = opening.map(|(generator, value)| (*generator, -value));
    let difference = combine(commitments.into_iter().chain(negated));
    difference.is_identity().into()
}

pub(super) fn commit_long_row(row: &BlindedRow) -> G1 {
    // The blind's generator follows those of the values.
    SHIFTED.sum(row.values.iter().chain([&row.blind]).map(limbs).enumerate())
}

#[cfg(test)]
mod tests {
    use ff::Field;
    use rand_core::{RngCore, SeedableRng};

    use super::*;
    use crate::generators::to_point;
    use crate::shape::ROW;

    fn plain_sum(terms: impl Iterator<Item = (Point, Scalar)>) -> G1 {
        terms.map(|(point, by)| to_library(&point) * by).sum()
    }

    #[test]
    fn equal_opposite_and_infinite_points_are_summed_exactly() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let (point, scalar) = (G1::random(&mut rng), Scalar::random(&mut rng));
        let points = [point, -point, point.double(), G1::identity()].map(to_point);
        let scalars = [scalar, -scalar, Scalar::ZERO, -Scalar::ONE, Scalar::from(8)];
        for len in 0..40 {
            let mut pick = |count: usize| rng.next_u32() as usize % count;
            let terms = Vec::from_iter((0..len).map(|_| (points[pick(4)], scalars[pick(5)])));
            assert_eq!(combine(terms.clone()), plain_sum(terms.into_iter()));
        }
    }

    #[test]
    fn a_long_row_of_extreme_values_is_committed_to_exactly() {
        let extremes = [-Scalar::ONE, Scalar::ZERO, Scalar::from(u64::MAX)];
        let row = BlindedRow {
            values: (0..ROW).map(|place| extremes[place % 3]).collect(),
            blind: -Scalar::from(2),
        };
        let scalars = row.values.iter().copied().chain([row.blind]);
        assert_eq!(
            commit_long_row(&row),
            plain_sum(GENERATORS.iter().copied().zip(scalars))
        );
    }
}
