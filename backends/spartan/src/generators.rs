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

/// Each generator times 2^(WIDTH · w), so that all windows share one set of buckets.
pub(crate) struct ShiftedGenerators(Vec<[Point; WINDOWS]>);

impl ShiftedGenerators {
    pub fn get() -> &'static Self {
        static SHIFTED: LazyLock<ShiftedGenerators> = LazyLock::new(|| {
            let generators = &GENERATORS[..];
            off_the_pool(|| ShiftedGenerators(generators.par_iter().map(shifts).collect()))
        });
        &SHIFTED
    }

    /// The sum of the numbered generators, each times its integer.
    pub fn sum(&self, terms: impl Iterator<Item = (usize, Limbs)>) -> G1 {
        let mut buckets = Buckets::new(1 << (WIDTH - 1));
        for (generator, scalar) in terms {
            let top = scalar.iter().rposition(|&word| word != 0);
            let windows = window_count(top.map_or(0, |top| 64 * (top + 1)), WIDTH);
            for (window, base) in self.0[generator].iter().enumerate().take(windows) {
                buckets.add_multiple(signed_digit(&scalar, window, WIDTH), base);
            }
        }
        buckets.weighted_sum::<G1Affine>()
    }
}

fn shifts(generator: &Point) -> [Point; WINDOWS] {
    series(generator, |point| {
        (0..WIDTH).fold(*point, |point, _| point.double())
    })
}

/// `first`, then each point's successor.
pub(crate) fn series<const N: usize>(first: &Point, successor: impl Fn(&G1) -> G1) -> [Point; N] {
    let mut projective = [G1::from(to_library(first)); N];
    (1..N).for_each(|i| projective[i] = successor(&projective[i - 1]));
    let mut affine = [G1Affine::default(); N];
    G1::batch_normalize(&projective, &mut affine);
    affine.map(|G1Affine { x, y }| Point { x, y })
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
pub(crate) fn off_the_pool<T: Send>(work: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| {
        let on_a_new_pool = || {
            rayon::ThreadPoolBuilder::new()
                .build()
                .map_or_else(|_| work(), |pool| pool.install(&work))
        };
        match std::thread::Builder::new().spawn_scoped(scope, on_a_new_pool) {
            Ok(worker) => (worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            // WebAssembly has no threads, and so no other jobs.
            Err(_) => work(),
        }
    })
}

pub(crate) fn blinding_generator() -> Point {
    GENERATORS[ROW]
}
