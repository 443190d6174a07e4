//! Eight field operations at a time, with AVX2 and floating-point FMA. Each has a portable twin in the
//! module that calls it, and tests compare the two.

// Calling a function that needs vector instructions is unsafe. This file's functions are the only
// way into the module, and each needs the evidence that the processor has them.
#![allow(unsafe_code)]

mod lanes;
#[cfg(feature = "prover")]
mod layers;
mod registers;
mod sums;

use std::any::Any;

#[cfg(feature = "prover")]
use halo2curves::bn256::Fr;
use halo2curves::bn256::{Fq, Fq2};

#[cfg(feature = "prover")]
use crate::Direction;
use crate::additions::Batch;
use lanes::Lanes;

/// Exists only on a processor that has the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Fma(());

// SAFETY, for each call: `self` shows that the instructions are there.
impl Fma {
    pub fn detect() -> Option<Self> {
        zkmbc_cpu::may_use!("avx2", "fma").then_some(Self(()))
    }

    /// As [`Batch::add_distinct`]. `None` unless `batch` is one of BN254's points.
    pub fn add_distinct(self, batch: &mut dyn Any, ahead: &[usize]) -> Option<bool> {
        if let Some(batch) = batch.downcast_mut::<Batch<Fq>>() {
            return Some(unsafe { sums::add_distinct::<Lanes<Fq>>(batch, ahead) });
        }
        let batch = batch.downcast_mut::<Batch<Fq2>>()?;
        Some(unsafe { sums::add_distinct::<[Lanes<Fq>; 2]>(batch, ahead) })
    }

    /// The halves have one length, a multiple of 8.
    #[cfg(feature = "prover")]
    pub fn run(self, low: &mut [Fr], high: &mut [Fr], twiddle: &Fr, direction: Direction) {
        unsafe { layers::run(low, high, twiddle, direction) }
    }

    /// `data` has at least 64 values.
    #[cfg(feature = "prover")]
    pub fn block(self, data: &mut [Fr], twiddles: &[Fr], index: usize, direction: Direction) {
        unsafe { layers::block(data, twiddles, index, direction) }
    }
}
