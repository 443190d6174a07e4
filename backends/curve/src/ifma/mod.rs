//! Eight field operations at a time, with AVX-512 IFMA. Each has a portable twin in the module that
//! calls it, and tests compare the two.

// Calling a function that needs vector instructions is unsafe. This file's functions are the only
// way into the module, and each needs the evidence that the processor has them.
#![allow(unsafe_code)]

mod lanes;
#[cfg(feature = "prover")]
mod layers;
#[cfg(feature = "prover")]
mod powers;
mod sums;

use std::any::Any;

#[cfg(feature = "prover")]
use halo2curves::bn256::Fr;
use halo2curves::bn256::{Fq, Fq2};

use crate::additions::Batch;
#[cfg(feature = "prover")]
use crate::butterflies::{Direction, each_level};

/// Exists only on a processor that has the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Ifma(());

impl Ifma {
    pub fn detect() -> Option<Self> {
        zkmbc_cpu::may_use!("avx512f", "avx512ifma").then_some(Self(()))
    }

    /// As [`Batch::add_distinct`]. `None` unless `batch` is one of BN254's points.
    pub fn add_distinct(self, batch: &mut dyn Any, ahead: &[usize]) -> Option<bool> {
        if let Some(batch) = batch.downcast_mut::<Batch<Fq>>() {
            // SAFETY: `self` shows that the instructions are there.
            return Some(unsafe { sums::add_distinct::<lanes::Lanes<Fq>>(batch, ahead) });
        }
        let batch = batch.downcast_mut::<Batch<Fq2>>()?;
        // SAFETY: as above.
        Some(unsafe { sums::add_distinct::<sums::Pairs>(batch, ahead) })
    }

    /// The halves have one length, a multiple of 8.
    #[cfg(feature = "prover")]
    pub fn run(self, low: &mut [Fr], high: &mut [Fr], twiddle: &Fr, direction: Direction) {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { layers::run(low, high, twiddle, direction) }
    }

    /// `data` has at least 64 values.
    #[cfg(feature = "prover")]
    pub fn block(self, data: &mut [Fr], twiddles: &[Fr], index: usize, direction: Direction) {
        // SAFETY: `self` shows that the instructions are there.
        each_level(data.len().ilog2(), direction, |level| unsafe {
            layers::layer(data, &twiddles[index << level..][..1 << level], direction)
        })
    }
}
