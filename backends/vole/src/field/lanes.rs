//! The field's loops, written once for registers of any number of blocks.

use bytemuck::Pod;

use crate::block::{self, Block};

/// What x^128 reduces to.
pub(super) const TAIL: u64 = 0x87;

/// Every method is inlined into a function that enables the instructions which it uses.
pub(super) trait Lanes: Pod {
    fn xor(self, other: Self) -> Self;
    /// In each block, the carry-less product of two halves: `false` is the low one.
    fn clmul<const OURS: bool, const THEIRS: bool>(self, other: Self) -> Self;
    /// In each block, the low half moves up and zeros take its place.
    fn shift_up(self) -> Self;
    /// [`TAIL`] in the low half of each block.
    fn tail() -> Self;
}

/// A product before reduction: `low + middle x^64 + high x^128`.
#[derive(Clone, Copy)]
struct Wide<L>([L; 3]);

impl<L: Lanes> Wide<L> {
    #[inline(always)]
    fn zero() -> Self {
        Self([L::zeroed(); 3])
    }

    #[inline(always)]
    fn add_product(self, a: L, b: L) -> Self {
        let [low, middle, high] = self.0;
        let cross = a.clmul::<false, true>(b).xor(a.clmul::<true, false>(b));
        Self([
            low.xor(a.clmul::<false, false>(b)),
            middle.xor(cross),
            high.xor(a.clmul::<true, true>(b)),
        ])
    }

    #[inline(always)]
    fn reduce(self) -> L {
        let [low, middle, high] = self.0;
        low.xor(times_x64(middle.xor(times_x64(high))))
    }
}

#[inline(always)]
fn times_x64<L: Lanes>(value: L) -> L {
    value.shift_up().xor(value.clmul::<true, false>(L::tail()))
}

#[inline(always)]
fn load<L: Lanes>(blocks: &[Block]) -> L {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(blocks))
}

/// `L` takes as many blocks as fill it, and `One` takes the rest one at a time.
#[inline(always)]
pub(super) fn inner_product<L: Lanes, One: Lanes>(left: &[Block], right: &[Block]) -> Block {
    let width = size_of::<L>() / size_of::<Block>();
    let (left, right) = (left.chunks_exact(width), right.chunks_exact(width));
    let mut rest = Wide::<One>::zero();
    for (a, b) in left.remainder().iter().zip(right.remainder()) {
        rest = rest.add_product(bytemuck::cast(*a), bytemuck::cast(*b));
    }
    let mut total = Wide::<L>::zero();
    for (a, b) in left.zip(right) {
        total = total.add_product(load(a), load(b));
    }
    let total = block::sum(bytemuck::cast_slice(&[total.reduce()]));
    total ^ bytemuck::cast(rest.reduce())
}

#[inline(always)]
pub(super) fn multiply_each<L: Lanes, One: Lanes>(left: &mut [Block], right: &[Block]) {
    let width = size_of::<L>() / size_of::<Block>();
    let (mut left, mut right) = (left.chunks_exact_mut(width), right.chunks_exact(width));
    for (a, b) in (&mut left).zip(&mut right) {
        let product = Wide::<L>::zero().add_product(load(a), load(b)).reduce();
        a.copy_from_slice(bytemuck::cast_slice(&[product]));
    }
    for (a, b) in left.into_remainder().iter_mut().zip(right.remainder()) {
        let product = Wide::<One>::zero().add_product(bytemuck::cast(*a), bytemuck::cast(*b));
        *a = bytemuck::cast(product.reduce());
    }
}
