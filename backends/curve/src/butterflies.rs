//! The layers of a Fourier transform.

use ff::Field;
#[cfg(target_arch = "x86_64")]
use halo2curves::bn256::Fr;
use zkmbc_field::Arithmetic;

#[cfg(target_arch = "x86_64")]
use crate::{fma::Fma, ifma::Ifma};

/// With the twiddle factor t, what becomes of a value a of the low half and b of the high half.
#[derive(Clone, Copy)]
pub enum Direction {
    /// (a + tb, a - tb)
    Split,
    /// (a + b, t(a - b))
    Merge,
}

/// A way to compute butterflies. Lengths are powers of two.
#[derive(Clone, Copy)]
pub struct Butterflies<F> {
    /// On parts of the two halves of one block.
    pub run: fn(&mut [F], &mut [F], &F, Direction),
    /// Every layer within one block, given all twiddle factors and its index among them. The halves
    /// of block k are the blocks 2k and 2k + 1.
    pub block: fn(&mut [F], &[F], usize, Direction),
    /// The length at which `block` is at its best.
    pub block_len: usize,
}

impl<F: Field> Butterflies<F> {
    pub const PORTABLE: Self = Self {
        run,
        block,
        block_len: 1 << 10,
    };

    /// With the widest vector instructions that this processor has, in the scalar field of BN254.
    pub fn fastest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = (Ifma::detect().map(|_| Butterflies::IFMA))
            .or_else(|| Fma::detect().map(|_| Butterflies::FMA))
            && let Some(kernel) = (&kernel as &dyn std::any::Any).downcast_ref()
        {
            return *kernel;
        }
        Self::PORTABLE
    }
}

/// A vector kernel, with the portable one for what does not fill its registers.
#[cfg(target_arch = "x86_64")]
macro_rules! with_kernel {
    ($kernel:ident, $block_len:expr) => {
        Butterflies {
            run: |low, high, twiddle, direction| match $kernel::detect() {
                Some(kernel) if low.len() >= 8 => kernel.run(low, high, twiddle, direction),
                _ => run(low, high, twiddle, direction),
            },
            block: |data, twiddles, index, direction| match $kernel::detect() {
                Some(kernel) if data.len() >= 64 => kernel.block(data, twiddles, index, direction),
                _ => block(data, twiddles, index, direction),
            },
            block_len: $block_len,
        }
    };
}

#[cfg(target_arch = "x86_64")]
impl Butterflies<Fr> {
    pub(crate) const IFMA: Self = with_kernel!(Ifma, 1 << 10);
    pub(crate) const FMA: Self = with_kernel!(Fma, 1 << 14);
}

/// Visits the two halves of each block, with its twiddle factor.
#[inline(always)]
pub(crate) fn each_block<F>(
    data: &mut [F],
    twiddles: &[F],
    visit: impl Fn(&mut [F], &mut [F], &F),
) {
    let half = data.len() / twiddles.len() / 2;
    for (block, twiddle) in data.chunks_exact_mut(2 * half).zip(twiddles) {
        let (low, high) = block.split_at_mut(half);
        visit(low, high, twiddle);
    }
}

/// Visits so many layers in their order. That of level k has 2^k blocks.
#[inline(always)]
pub(crate) fn each_level(levels: u32, direction: Direction, visit: impl FnMut(u32)) {
    match direction {
        Direction::Split => (0..levels).for_each(visit),
        Direction::Merge => (0..levels).rev().for_each(visit),
    }
}

fn block<F: Field>(data: &mut [F], twiddles: &[F], index: usize, direction: Direction) {
    each_level(data.len().ilog2(), direction, |level| {
        layer(data, &twiddles[index << level..][..1 << level], direction)
    });
}

/// Products have a loop of their own: among the sums they take half as long again.
fn run<F: Field>(low: &mut [F], high: &mut [F], twiddle: &F, direction: Direction) {
    if let Direction::Split = direction {
        twist(high, twiddle);
    }
    add_and_subtract(low, high);
    if let Direction::Merge = direction {
        twist(high, twiddle);
    }
}

fn layer<F: Field>(data: &mut [F], twiddles: &[F], direction: Direction) {
    if let Direction::Split = direction {
        each_block(data, twiddles, |_, high, twiddle| twist(high, twiddle));
    }
    each_block(data, twiddles, |low, high, _| add_and_subtract(low, high));
    if let Direction::Merge = direction {
        each_block(data, twiddles, |_, high, twiddle| twist(high, twiddle));
    }
}

#[inline(always)]
fn twist<F: Field>(values: &mut [F], twiddle: &F) {
    if *twiddle != F::ONE {
        values
            .iter_mut()
            .for_each(|value| *value = value.times(twiddle));
    }
}

#[inline(always)]
pub(crate) fn add_and_subtract<F: Field>(low: &mut [F], high: &mut [F]) {
    for (low, high) in low.iter_mut().zip(high) {
        (*low, *high) = (low.plus(high), low.minus(high));
    }
}
