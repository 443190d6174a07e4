//! GF(2^128), modulo x^128 + x^7 + x^2 + x + 1. No kernel branches or indexes on a value.

#[cfg(target_arch = "aarch64")]
mod arm;
pub(crate) mod lanes;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;

use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use arm::kernels as vector_kernels;
#[cfg(target_arch = "x86_64")]
use x86::kernels as vector_kernels;

use crate::block::{self, Block};

#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
fn vector_kernels() -> [(&'static str, Option<Kernel>); 0] {
    []
}

/// A block for each bit.
pub(crate) type Byte = [Block; 8];

/// One exists only if the processor has its instructions.
#[derive(Clone, Copy)]
struct Kernel {
    inner_product: fn(&[Block], &[Block]) -> Block,
    multiply_each: fn(&mut [Block], &[Block]),
    combine_bytes: fn(&[Byte], &[Byte; 2], [&mut [Block]; 2]),
}

static BEST: LazyLock<(&str, Kernel)> = LazyLock::new(|| {
    let mut kernels = vector_kernels().into_iter();
    let best = kernels.find_map(|(name, kernel)| Some((name, kernel?)));
    best.unwrap_or(("portable", portable::KERNEL))
});

/// The instructions that multiply on this processor.
pub(crate) fn kernel_name() -> &'static str {
    BEST.0
}

pub(crate) fn inner_product(left: &[Block], right: &[Block]) -> Block {
    assert_eq!(left.len(), right.len());
    (BEST.1.inner_product)(left, right)
}

pub(crate) fn multiply_each(left: &mut [Block], right: &[Block]) {
    assert_eq!(left.len(), right.len());
    (BEST.1.multiply_each)(left, right);
}

/// The inner product of each byte with each of two bases.
pub(crate) fn combine_bytes(bytes: &[Byte], bases: &[Byte; 2], out: [&mut [Block]; 2]) {
    assert!(out.iter().all(|it| it.len() == bytes.len()));
    (BEST.1.combine_bytes)(bytes, bases, out);
}

pub(crate) fn multiply(left: Block, right: Block) -> Block {
    inner_product(&[left], &[right])
}

/// Joins 128 correlations of bits into one of a field element: the sum of `blocks[i] x^i`.
pub(crate) fn pack(blocks: &[Block]) -> Block {
    let powers: [Block; 128] = std::array::from_fn(|i| Block::from_u128(1 << i));
    inner_product(blocks, &powers)
}

/// The prover's side of [`pack`]: the element, and its tag.
pub(crate) fn pack_with_value(blocks: &[Block]) -> (Block, Block) {
    (block::low_bits(blocks), pack(blocks))
}
