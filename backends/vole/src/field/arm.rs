//! PMULL, of Arm's cryptographic extension.
//!
//! Safety: the register's methods are reached only through a [`Kernel`], and [`kernels`] makes one
//! only after it has detected the instructions. They touch no memory.

#![allow(unsafe_code, reason = "vector instructions")]

use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected;

use super::lanes::{self, Lanes, TAIL};
use super::{Byte, Kernel};
use crate::block::Block;

#[inline]
#[target_feature(enable = "aes")]
fn product(a: u64, b: u64) -> u128 {
    vmull_p64(a, b)
}

impl Lanes for uint64x2_t {
    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        unsafe { veorq_u64(self, other) }
    }

    #[inline(always)]
    fn clmul<const OURS: bool, const THEIRS: bool>(self, other: Self) -> Self {
        let [a, b]: [[u64; 2]; 2] = bytemuck::cast([self, other]);
        bytemuck::cast(unsafe { product(a[usize::from(OURS)], b[usize::from(THEIRS)]) })
    }

    #[inline(always)]
    fn shift_up(self) -> Self {
        unsafe { vextq_u64::<1>(vdupq_n_u64(0), self) }
    }

    #[inline(always)]
    fn tail() -> Self {
        bytemuck::cast([TAIL, 0])
    }
}

#[target_feature(enable = "aes")]
fn inner_product(left: &[Block], right: &[Block]) -> Block {
    lanes::inner_product::<uint64x2_t, uint64x2_t>(left, right)
}

#[target_feature(enable = "aes")]
fn multiply_each(left: &mut [Block], right: &[Block]) {
    lanes::multiply_each::<uint64x2_t, uint64x2_t>(left, right);
}

#[target_feature(enable = "aes")]
fn combine_bytes(bytes: &[Byte], bases: &[Byte; 2], out: [&mut [Block]; 2]) {
    lanes::combine_bytes::<uint64x2_t, uint64x2_t>(bytes, bases, out);
}

pub(super) fn kernels() -> [(&'static str, Option<Kernel>); 1] {
    let kernel = is_aarch64_feature_detected!("aes").then_some(Kernel {
        inner_product: |left, right| unsafe { inner_product(left, right) },
        multiply_each: |left, right| unsafe { multiply_each(left, right) },
        combine_bytes: |bytes, bases, out| unsafe { combine_bytes(bytes, bases, out) },
    });
    [("PMULL", kernel)]
}
