//! The field's loops, written once for registers of any number of blocks.

use bytemuck::Pod;

use super::Byte;
use crate::block::{self, Block};

/// What x^128 reduces to.
pub(super) const TAIL: u64 = 0x87;

/// Every method is inlined into a function that enables the instructions which it uses.
pub(crate) trait Lanes: Pod {
    const BLOCKS: usize = size_of::<Self>() / size_of::<Block>();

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
pub(crate) fn load<L: Lanes>(blocks: &[Block]) -> L {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(blocks))
}

#[inline(always)]
pub(crate) fn store<L: Lanes>(register: L, blocks: &mut [Block]) {
    blocks.copy_from_slice(bytemuck::cast_slice(&[register]));
}

#[inline(always)]
pub(crate) fn gather<L: Lanes>(block: impl Fn(usize) -> Block) -> L {
    let mut blocks = [Block::ZERO; 4];
    for (lane, it) in blocks[..L::BLOCKS].iter_mut().enumerate() {
        *it = block(lane);
    }
    load(&blocks[..L::BLOCKS])
}

/// `L` takes as many blocks as fill it, and `One` takes the rest one at a time.
#[inline(always)]
pub(super) fn inner_product<L: Lanes, One: Lanes>(left: &[Block], right: &[Block]) -> Block {
    let (left, right) = (left.chunks_exact(L::BLOCKS), right.chunks_exact(L::BLOCKS));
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
    let (mut left, mut right) = (
        left.chunks_exact_mut(L::BLOCKS),
        right.chunks_exact(L::BLOCKS),
    );
    for (a, b) in (&mut left).zip(&mut right) {
        let product = Wide::<L>::zero().add_product(load(a), load(b)).reduce();
        store(product, a);
    }
    for (a, b) in left.into_remainder().iter_mut().zip(right.remainder()) {
        let product = Wide::<One>::zero().add_product(bytemuck::cast(*a), bytemuck::cast(*b));
        *a = bytemuck::cast(product.reduce());
    }
}

/// Each lane takes a byte of its own, so that no sum goes across a register.
#[inline(always)]
pub(super) fn combine_bytes<L: Lanes, One: Lanes>(
    bytes: &[Byte],
    bases: &[Byte; 2],
    [first, second]: [&mut [Block]; 2],
) {
    let whole = bytes.len() - bytes.len() % L::BLOCKS;
    for at in (0..whole).step_by(L::BLOCKS) {
        combine_from::<L>(at, bytes, bases, [first, second]);
    }
    for at in whole..bytes.len() {
        combine_from::<One>(at, bytes, bases, [first, second]);
    }
}

#[inline(always)]
fn combine_from<L: Lanes>(at: usize, bytes: &[Byte], bases: &[Byte; 2], out: [&mut [Block]; 2]) {
    let (bytes, mut sums) = (&bytes[at..][..L::BLOCKS], [Wide::<L>::zero(); 2]);
    for bit in 0..8 {
        let blocks = gather(|lane| bytes[lane][bit]);
        for (sum, basis) in sums.iter_mut().zip(bases) {
            *sum = sum.add_product(blocks, gather(|_| basis[bit]));
        }
    }
    for (sum, out) in sums.into_iter().zip(out) {
        store(sum.reduce(), &mut out[at..][..L::BLOCKS]);
    }
}
