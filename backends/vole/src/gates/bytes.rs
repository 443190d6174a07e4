//! Inversion in AES's field GF(2^8), which lies inside GF(2^128).
//!
//! `y` is the inverse of `x`, or both are zero, exactly if `x² y = x` and `x y² = y`. Squaring is
//! linear in the bits, so each is one claim.

use std::sync::LazyLock;

use bytemuck::TransparentWrapper;

use super::{Gates, WORD, Wire, spreader, value_of};
use crate::block::{self, Block};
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

/// A block for each byte of a word.
type Column = [Block; WORD / 8];

/// The images of the bytes and of their squares: tags at the prover, and keys at the verifier.
fn lift(word: &[Wire]) -> [Column; 2] {
    let (bytes, mut images) = (Wire::peel_slice(word).as_chunks().0, [Column::default(); 2]);
    let columns = images.each_mut().map(|it| &mut it[..bytes.len()]);
    field::combine_bytes(bytes, &BASES, columns);
    images
}

/// Likewise, their values.
fn lift_values(word: &[Wire]) -> [Column; 2] {
    let (bases, spread, mut images) = (&*BASES, spreader(), [Column::default(); 2]);
    for (at, byte) in word.as_chunks::<8>().0.iter().enumerate() {
        for (image, basis) in images.iter_mut().zip(bases) {
            let terms = basis.iter().zip(byte);
            image[at] = terms.fold(Block::ZERO, |sum, (it, bit)| sum ^ it.and(spread(bit.0)));
        }
    }
    images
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
        let ([x, xx], [y, yy]) = (lift(word), lift(out));
        let mut linear = [x, y];
        if self.is_prover {
            let ([x_value, xx_value], [y_value, yy_value]) = (lift_values(word), lift_values(out));
            let mut terms = [xx_value, y_value, x_value, yy_value];
            field::multiply_each(terms.as_flattened_mut(), [y, xx, yy, x].as_flattened());
            for (at, term) in terms.iter().enumerate() {
                block::add(&mut linear[at / 2], term);
            }
        }
        for at in 0..word.len() / 8 {
            self.claims.push(xx[at], y[at], linear[0][at]);
            self.claims.push(x[at], yy[at], linear[1][at]);
        }
    }
}
