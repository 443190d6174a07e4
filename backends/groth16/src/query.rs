//! A proving key's points, read where they lie, and their sums under an assignment.

use std::ops::Range;
use std::sync::OnceLock;

use halo2curves::CurveAffine;
use rayon::prelude::*;
use zkmbc_curve::{Affine, Buckets, Limbs, Point, Secret, ShiftedBases, limbs, msm};
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use crate::encoding::Coordinate;

const WIRES_PER_TASK: usize = 1 << 15;

/// Points that are multiplied by whole field elements.
pub(crate) struct Table<F>(OnceLock<ShiftedBases<F>>);

impl<F: ff::Field> Table<F> {
    pub fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn precompute(&self, bases: &[impl Point<F>], threads: usize) {
        if self.0.get().is_none() {
            let _ = self.0.set(ShiftedBases::new(bases, threads));
        }
    }

    pub fn sum<C: CurveAffine<Base = F>>(
        &self,
        bases: &[impl Point<F>],
        scalars: &[Limbs],
    ) -> C::Curve {
        match self.0.get() {
            Some(table) => table.sum::<C>(scalars),
            None => msm::<C, 4>(bases, scalars),
        }
    }
}

/// One point for each of some wires.
pub(crate) struct Query<C: CurveAffine> {
    /// The bit and word wires, as places in an assignment's words.
    words: Vec<u32>,
    /// Where their points lie in the key.
    place: Range<usize>,
    /// The other wires, which are few.
    wide_wires: Vec<u32>,
    wide_points: Vec<Affine<C::Base>>,
    table: Table<C::Base>,
}

impl<C: CurveAffine<ScalarExt = Scalar, Base: Coordinate>> Query<C> {
    /// The points of `wires`, which ascend, lie at `place` in `key`.
    pub fn new(r1cs: &R1cs, wires: &[u32], key: &[u8], place: Range<usize>) -> Self {
        let (first_word, size) = (r1cs.bit_wires().start, 2 * C::Base::BYTES);
        let position = |wire: usize| wires.partition_point(|&other| (other as usize) < wire);
        let small = position(first_word)..position(r1cs.field_wires().start);
        let wide = (0..small.start).chain(small.end..wires.len());
        let points = C::Base::stored(&key[place.clone()]);
        Self {
            words: wires[small.clone()]
                .iter()
                .map(|wire| wire - first_word as u32)
                .collect(),
            place: place.start + size * small.start..place.start + size * small.end,
            wide_wires: wide.clone().map(|i| wires[i]).collect(),
            wide_points: wide.map(|i| points[i].affine()).collect(),
            table: Table::new(),
        }
    }

    pub fn precompute(&self) {
        // A proof has several such sums, which run side by side.
        self.table
            .precompute(&self.wide_points, rayon::current_num_threads().div_ceil(2));
    }

    pub fn sum(&self, key: &[u8], assignment: &Assignment) -> C::Curve {
        let points = C::Base::stored(&key[self.place.clone()]);
        let word = |&place: &u32| assignment.words[place as usize];
        let tasks = self
            .words
            .par_chunks(WIRES_PER_TASK)
            .zip(points.par_chunks(WIRES_PER_TASK));
        let small: C::Curve = tasks
            .map(|(places, points)| sum_words::<C>(places.iter().map(word), points))
            .sum();
        let scalar = |&wire: &u32| limbs(&assignment.wire(wire as usize));
        small
            + self.table.sum::<C>(
                &self.wide_points,
                &Secret(self.wide_wires.iter().map(scalar).collect()),
            )
    }
}

/// A word that is 0 costs nothing, and one that is 1 a single addition.
fn sum_words<C: CurveAffine>(
    words: impl Iterator<Item = u64> + Clone,
    points: &[impl Point<C::Base>],
) -> C::Curve {
    let mut ones = Secret::<u32>::zeros(points.len());
    let mut count = 0;
    for (i, word) in words.clone().enumerate() {
        // No branch: the bits are as good as random.
        ones[count] = i as u32;
        count += usize::from(word == 1);
    }
    let mut sum = Buckets::new(1);
    ones[..count]
        .iter()
        .for_each(|&i| sum.add(0, &points[i as usize].affine()));

    let larger = words.zip(points).filter(|(word, _)| *word > 1);
    let (larger, bases): (Vec<_>, Vec<_>) =
        larger.map(|(word, point)| ([word], point.affine())).unzip();
    sum.weighted_sum::<C>() + msm::<C, 1>(&bases, &Secret(larger))
}
