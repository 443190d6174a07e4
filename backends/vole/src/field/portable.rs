//! Carry-less multiplication from integer multiplication.

use super::Kernel;
use super::lanes::{self, Lanes, TAIL};
use crate::block::Block;

pub(super) const KERNEL: Kernel = Kernel {
    inner_product: lanes::inner_product::<Block, Block>,
    multiply_each: lanes::multiply_each::<Block, Block>,
    combine_bytes: lanes::combine_bytes::<Block, Block>,
};

/// Takes every fifth bit at a time. At most 13 ones then meet in a column, and their sum fits in
/// the gap below the next one.
fn clmul(a: u64, b: u64) -> u128 {
    const FIFTHS: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let part = |value: u64, i: usize| u128::from(value) & FIFTHS << i;
    let column = |k: usize| (0..5).fold(0, |sum, i| sum ^ (part(a, i) * part(b, (5 + k - i) % 5)));
    (0..5).fold(0, |product, k| product | column(k) & FIFTHS << k)
}

impl Lanes for Block {
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    fn clmul<const OURS: bool, const THEIRS: bool>(self, other: Self) -> Self {
        let (a, b) = (self.0[usize::from(OURS)], other.0[usize::from(THEIRS)]);
        Self::from_u128(clmul(a, b))
    }

    fn shift_up(self) -> Self {
        Self([0, self.0[0]])
    }

    fn tail() -> Self {
        Self([TAIL, 0])
    }
}
