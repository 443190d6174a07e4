//! 128 bits: a seed, or an element of GF(2^128) whose bit `i` is the coefficient of `x^i`.

use std::ops::{BitAnd, BitXor, BitXorAssign};

use bytemuck::{Pod, Zeroable};
use zeroize::{DefaultIsZeroes, Zeroizing};

#[cfg(target_endian = "big")]
compile_error!("blocks are sent as they lie in memory, which must be little-endian");

#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[cfg_attr(test, derive(Debug))]
#[repr(C, align(16))]
pub(crate) struct Block(pub [u64; 2]);

impl DefaultIsZeroes for Block {}

/// Blocks that are wiped when dropped. They never grow, since growing would leave a copy.
pub(crate) type Secrets = Zeroizing<Box<[Block]>>;

pub(crate) fn zeros(count: usize) -> Secrets {
    Zeroizing::new(vec![Block::ZERO; count].into_boxed_slice())
}

/// All ones if the lowest bit is set. The optimiser cannot turn its use into a branch.
pub(crate) fn mask(bit: u64) -> u64 {
    std::hint::black_box((bit & 1).wrapping_neg())
}

impl Block {
    pub const ZERO: Self = Self([0, 0]);
    pub const ONE: Self = Self([1, 0]);

    pub const fn from_u128(value: u128) -> Self {
        Self([value as u64, (value >> 64) as u64])
    }

    pub fn to_u128(self) -> u128 {
        bytemuck::cast(self)
    }

    pub fn low_bit(self) -> u64 {
        self.0[0] & 1
    }

    pub fn with_low_bit(self, bit: u64) -> Self {
        Self([self.0[0] & !1 | bit & 1, self.0[1]])
    }

    pub fn and(self, mask: u64) -> Self {
        Self([self.0[0] & mask, self.0[1] & mask])
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

impl BitAnd for Block {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl BitXor for Block {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

impl BitXorAssign for Block {
    #[inline]
    fn bitxor_assign(&mut self, other: Self) {
        *self = *self ^ other;
    }
}

pub(crate) fn sum(blocks: &[Block]) -> Block {
    blocks.iter().fold(Block::ZERO, |sum, it| sum ^ *it)
}

pub(crate) fn add(to: &mut [Block], from: &[Block]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to ^= *from);
}

pub(crate) fn add_masked(to: &mut [Block], from: &[Block], mask: u64) {
    (to.iter_mut().zip(from)).for_each(|(to, from)| *to ^= from.and(mask));
}

/// The lowest bits of up to 128 blocks, as one.
pub(crate) fn low_bits(blocks: &[Block]) -> Block {
    let bits = blocks.iter().rev().map(|it| u128::from(it.low_bit()));
    Block::from_u128(bits.fold(0, |all, bit| all << 1 | bit))
}

/// Bit `j` of block `i` changes places with bit `i` of block `j`.
pub(crate) fn transpose(square: &mut [Block; 128]) {
    let (upper, lower) = square.split_at_mut(64);
    for (upper, lower) in upper.iter_mut().zip(lower) {
        std::mem::swap(&mut upper.0[1], &mut lower.0[0]);
    }
    for width in [32, 16, 8, 4, 2, 1] {
        let keep = u64::MAX / ((1 << width) + 1);
        for band in square.chunks_exact_mut(2 * width) {
            let (upper, lower) = band.split_at_mut(width);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                for half in 0..2 {
                    let moved = (upper.0[half] >> width ^ lower.0[half]) & keep;
                    upper.0[half] ^= moved << width;
                    lower.0[half] ^= moved;
                }
            }
        }
    }
}
