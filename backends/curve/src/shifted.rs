use halo2curves::CurveAffine;
use rayon::prelude::*;

use crate::additions::double_all;
use crate::{Affine, Buckets, Limbs, Point, signed_digit, window_count};

const SCALAR_BITS: usize = 254;
const POINTS_PER_TASK: usize = 512;

/// Fixed bases, each doubled up to every window. All windows then share their buckets, so a
/// few thousand points can use windows as wide as a million would.
pub struct ShiftedBases<F> {
    width: usize,
    threads: usize,
    /// `windows[w][i]` is 2^(w · width) times base i.
    windows: Vec<Vec<Affine<F>>>,
}

impl<F: ff::Field> ShiftedBases<F> {
    /// Each sum will be shared between so many threads, at least one. Each needs its own buckets.
    pub fn new(bases: &[impl Point<F>], threads: usize) -> Self {
        let buckets = |width: usize| threads * (3 << width) / 4;
        let cost = |&width: &usize| window_count(SCALAR_BITS, width) * bases.len() + buckets(width);
        let width = (8..=15).min_by_key(cost).unwrap_or(8);
        let mut windows = vec![Vec::from_iter(bases.iter().map(Point::affine))];
        for last in 0..window_count(SCALAR_BITS, width) - 1 {
            let mut next = windows[last].clone();
            (next.par_chunks_mut(POINTS_PER_TASK))
                .for_each(|points| (0..width).for_each(|_| double_all(points)));
            windows.push(next);
        }
        Self {
            width,
            threads,
            windows,
        }
    }

    /// What [`crate::msm`] gives, for scalars of BN254.
    pub fn sum<C: CurveAffine<Base = F>>(&self, scalars: &[Limbs]) -> C::Curve {
        assert_eq!(
            self.windows[0].len(),
            scalars.len(),
            "one scalar for each base"
        );
        let share = self.windows.len().div_ceil(self.threads);
        let sum_part = |(part, windows): (usize, &[Vec<Affine<F>>])| {
            let mut buckets = Buckets::new(1 << (self.width - 1));
            for (window, bases) in (part * share..).zip(windows) {
                let digits = scalars
                    .iter()
                    .map(|it| signed_digit(it, window, self.width));
                buckets.add_multiples(digits, bases);
            }
            buckets.weighted_sum::<C>()
        };
        self.windows
            .par_chunks(share)
            .enumerate()
            .map(sum_part)
            .sum()
    }
}
