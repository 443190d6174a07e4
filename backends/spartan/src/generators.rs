//! The generators of the commitments, as spartan2 derives them.

use std::sync::LazyLock;

use halo2curves::bn256::{G1, G1Affine};
use spartan2::provider::traits::DlogGroup;

use crate::shape::ROW;

/// Hashed to the curve, so that nobody knows a relation between them. Rows of either length use
/// the first ones, and the next one for the blind.
pub(crate) static GENERATORS: LazyLock<Vec<G1Affine>> =
    LazyLock::new(|| off_the_pool(|| G1::from_label(b"ck", ROW + 1)));

/// A rayon thread that waits inside an initialiser takes other jobs, and one of those might wait
/// for the same initialiser. A pool of its own, entered from a plain thread, rules that out.
pub(crate) fn off_the_pool<T: Send>(work: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            rayon::ThreadPoolBuilder::new()
                .build()
                .map_or_else(|_| work(), |pool| pool.install(&work))
        });
        worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(crate) fn blinding_generator() -> G1Affine {
    GENERATORS[ROW]
}
