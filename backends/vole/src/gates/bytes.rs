//! Inversion in AES's field GF(2^8), which lies inside GF(2^128).
//!
//! `y` is the inverse of `x`, or both are zero, exactly if `x² y = x` and `x y² = y`. Squaring is
//! linear in the bits, so each is one claim.

use std::sync::LazyLock;

use super::{Gates, Wire, spreader, value_of};
use crate::block::Block;
use crate::field;

/// A root of x^8 + x^4 + x^3 + x + 1.
const ROOT: Block = Block::from_u128(0x053d_8555_a997_9a1c_a13f_e8ac_5560_ce0d);

/// What each bit of a byte adds to the byte's image, and to that of its square.
static BASES: LazyLock<[[Block; 8]; 2]> = LazyLock::new(|| {
    let power = |exponent| (0..exponent).fold(Block::ONE, |it, _| field::multiply(it, ROOT));
    [1, 2].map(|step| std::array::from_fn(|i| power(step * i)))
});

/// Eight products of bytes at once, with no table.
fn multiply_bytes(mut a: u64, b: u64) -> u64 {
    const LOW: u64 = u64::MAX / 0xff;
    let mut product = 0;
    for i in 0..8 {
        product ^= a & ((b >> i & LOW).wrapping_mul(0xff));
        a = (a << 1 & !LOW) ^ (a >> 7 & LOW).wrapping_mul(0x1b);
    }
    product
}

/// Each byte to the power 254 in AES's field, in constant time.
pub fn invert_bytes(x: u64) -> u64 {
    let square = |it| multiply_bytes(it, it);
    let x2 = square(x);
    let x3 = multiply_bytes(x2, x);
    let x12 = square(square(x3));
    let x240 = (0..4).fold(multiply_bytes(x12, x3), |it, _| square(it));
    multiply_bytes(x240, multiply_bytes(x12, x2))
}

/// The image of a byte and that of its square: tags at the prover, and keys at the verifier.
fn lift(byte: &[Block; 8]) -> [Block; 2] {
    BASES.each_ref().map(|it| field::inner_product(byte, it))
}

/// Likewise, their values.
fn lift_value(byte: &[Block; 8]) -> [Block; 2] {
    let masks = byte.map(spreader());
    BASES.each_ref().map(|basis| {
        (basis.iter().zip(masks)).fold(Block::ZERO, |sum, (it, mask)| sum ^ it.and(mask))
    })
}

impl<'p> Gates<'p> {
    /// The inverse of each byte of a word in AES's field, and zero for zero, for one word of
    /// witness. The S-box is this and an affine map.
    pub fn invert(&mut self, word: &[Wire<'p>], out: &mut [Wire<'p>]) {
        assert!(word.len().is_multiple_of(8) && word.len() == out.len());
        let value = if self.is_prover {
            invert_bytes(value_of(word))
        } else {
            0
        };
        self.witness(value, out);
        self.make_room_for(word.len() / 4);
        for (x, y) in word.as_chunks::<8>().0.iter().zip(out.as_chunks().0) {
            let bytes = [x, y].map(|byte| byte.map(|it| it.0));
            let [[x, xx], [y, yy]] = bytes.each_ref().map(lift);
            let [first, second] = match self.is_prover {
                true => {
                    let [[x_value, xx_value], [y_value, yy_value]] =
                        bytes.each_ref().map(lift_value);
                    [
                        field::inner_product(&[xx_value, y_value], &[y, xx]),
                        field::inner_product(&[x_value, yy_value], &[yy, x]),
                    ]
                }
                false => [Block::ZERO; 2],
            };
            self.claims.push(xx, y, first ^ x);
            self.claims.push(x, yy, second ^ y);
        }
    }
}
