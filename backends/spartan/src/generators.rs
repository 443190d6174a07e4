//! The generators of the commitments, as spartan2 derives them, and sums over them.

use std::sync::LazyLock;

use group::{Curve, Group};
use halo2curves::CurveExt;
use halo2curves::bn256::{G1, G1Affine};
use rayon::prelude::*;
use shake::{ExtendableOutput, Shake256, Update, XofReader};
use zkmbc_curve::{Buckets, Limbs, signed_digit, window_count};

use crate::Point;
use crate::shape::ROW;

const WIDTH: usize = 12;
const WINDOWS: usize = window_count(254, WIDTH);

/// Hashed to the curve, so that nobody knows a relation between them. Rows of either length use
/// the first ones, and the next one for the blind.
pub(crate) static GENERATORS: LazyLock<Vec<Point>> = LazyLock::new(|| {
    let mut stream = Shake256::default().chain(b"ck").finalize_xof();
    let mut seeds = vec![[0; 32]; ROW + 1];
    stream.read(seeds.as_flattened_mut());
    let hash = |seed: &[u8; 32]| to_point(G1::hash_to_curve("from_uniform_bytes")(seed));
    off_the_pool(|| seeds.par_iter().map(hash).collect())
});

/// Each generator times 2^(WIDTH · STRIDE · w), so that windows `STRIDE` apart share one set of
/// buckets. A longer stride has a smaller table, and more sets to add up.
pub(crate) struct ShiftedGenerators<const STRIDE: usize>(Vec<Point>);

impl<const STRIDE: usize> ShiftedGenerators<STRIDE> {
    const SHIFTS: usize = WINDOWS.div_ceil(STRIDE);

    /// For the initialiser of a static.
    pub fn new() -> Self {
        let generators = &GENERATORS[..];
        let mut table = vec![Point::IDENTITY; generators.len() * Self::SHIFTS];
        let shift = |point: &G1| (0..WIDTH * STRIDE).fold(*point, |point, _| point.double());
        let rows = table.par_chunks_mut(Self::SHIFTS).zip(generators);
        off_the_pool(|| rows.for_each(|(row, generator)| fill_series(row, generator, shift)));
        Self(table)
    }

    /// The sum of the numbered generators, each times its integer.
    pub fn sum(&self, terms: impl Iterator<Item = (usize, Limbs)> + Clone + Sync) -> G1 {
        let sum_from = |first_window: usize| {
            let mut buckets = Buckets::new(1 << (WIDTH - 1));
            for (generator, scalar) in terms.clone() {
                let top = scalar.iter().rposition(|&word| word != 0);
                let end = window_count(top.map_or(0, |top| 64 * (top + 1)), WIDTH);
                let bases = &self.0[generator * Self::SHIFTS..][..Self::SHIFTS];
                for (window, base) in (first_window..end).step_by(STRIDE).zip(bases) {
                    buckets.add_multiple(signed_digit(&scalar, window, WIDTH), base);
                }
            }
            let sum = buckets.weighted_sum::<G1Affine>();
            (0..first_window * WIDTH).fold(sum, |sum, _| sum.double())
        };
        (0..STRIDE).into_par_iter().map(sum_from).sum()
    }
}

/// `first`, then each point's successor.
pub(crate) fn fill_series(series: &mut [Point], first: &Point, successor: impl Fn(&G1) -> G1) {
    let mut projective = vec![G1::from(to_library(first)); series.len()];
    (1..series.len()).for_each(|i| projective[i] = successor(&projective[i - 1]));
    let mut affine = vec![G1Affine::default(); series.len()];
    G1::batch_normalize(&projective, &mut affine);
    for (point, G1Affine { x, y }) in series.iter_mut().zip(affine) {
        *point = Point { x, y };
    }
}

pub(crate) fn to_point(point: G1) -> Point {
    Point::from_library(point.to_affine())
}

/// Both write the identity as (0, 0).
pub(crate) fn to_library(&Point { x, y }: &Point) -> G1Affine {
    G1Affine { x, y }
}

/// A rayon thread that waits inside an initialiser takes other jobs, and one of those might wait
/// for the same initialiser. A pool of its own, entered from a plain thread, rules that out.
pub(crate) fn off_the_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    // WebAssembly has no threads, and so no other jobs.
    if cfg!(target_family = "wasm") {
        return work();
    }
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| match rayon::ThreadPoolBuilder::new().build() {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        });
        worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(crate) fn blinding_generator() -> Point {
    GENERATORS[ROW]
}
