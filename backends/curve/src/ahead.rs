//! Fetches memory into the cache a little at a time, so that the waits overlap with computing.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::slice::Chunks;

/// Kernels fetch in this many of their loops.
const LOOPS: usize = 2;

pub(crate) struct Ahead<'a>(Chunks<'a, usize>);

impl<'a> Ahead<'a> {
    pub fn new(addresses: &'a [usize], rounds: usize) -> Self {
        Self(addresses.chunks(addresses.len() / (LOOPS * rounds).max(1) + 1))
    }

    /// Call it in each round of a loop.
    #[inline]
    #[target_feature(enable = "sse")]
    pub fn fetch_some(&mut self) {
        for &address in self.0.next().unwrap_or_default() {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
        }
    }
}
