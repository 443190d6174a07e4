//! Inversion in AES's field GF(2^8), which lies inside GF(2^128).
//!
//! `y` is the inverse of `x`, or both are zero, exactly if `x² y = x` and `x y² = y`. Squaring is
//! linear in the bits, so each is one claim.

use std::sync::LazyLock;

use super::{Gates, Wire, value_of};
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
        product ^= a & ((b >> i & LOW) * 0xff);
        a = (a << 1 & !LOW) ^ ((a >> 7 & LOW) * 0x1b);
    }
    product
}

/// Each byte to the power 254.
fn invert_bytes(x: u64) -> u64 {
    let square = |it| multiply_bytes(it, it);
    let x2 = square(x);
    let x3 = multiply_bytes(x2, x);
    let x12 = square(square(x3));
    let x240 = (0..4).fold(multiply_bytes(x12, x3), |it, _| square(it));
    multiply_bytes(x240, multiply_bytes(x12, x2))
}

/// An element of the large field, with its tag or key. The verifier's value is zero.
#[derive(Clone, Copy)]
struct Element {
    value: Block,
    tag: Block,
}

/// A byte and its square.
fn lift(byte: &[Wire; 8]) -> [Element; 2] {
    let one = std::hint::black_box(1);
    let masks = byte.map(|Wire(bit)| (bit.0[0] & one).wrapping_neg());
    BASES.each_ref().map(|basis| Element {
        value: (basis.iter().zip(masks)).fold(Block::ZERO, |sum, (it, mask)| sum ^ it.and(mask)),
        tag: field::inner_product(bytemuck::cast_slice(byte), basis),
    })
}

impl Gates {
    /// The inverse of each of up to eight bytes in AES's field, and zero for zero, for eight bits of
    /// witness each. The S-box is this and a linear map.
    pub fn invert<const N: usize>(&mut self, bytes: &[[Wire; 8]; N]) -> [[Wire; 8]; N] {
        const { assert!(N <= 8) };
        let values = invert_bytes(value_of(bytes.as_flattened()) & self.knows_witness);
        std::array::from_fn(|i| {
            let inverse = self.witness(values >> (8 * i));
            self.claim_inverse(&bytes[i], &inverse);
            inverse
        })
    }

    /// The prover's own test is left out, since [`invert`](Self::invert) cannot be wrong.
    pub(crate) fn claim_inverse(&mut self, x: &[Wire; 8], y: &[Wire; 8]) {
        self.make_room_for(2);
        let ([x, x_squared], [y, y_squared]) = (lift(x), lift(y));
        for (a, b, c) in [(x_squared, y, x), (x, y_squared, y)] {
            let cross = match self.knows_witness {
                0 => Block::ZERO,
                _ => field::inner_product(&[a.value, b.value], &[b.tag, a.tag]),
            };
            self.claims.push(a.tag, b.tag, cross ^ c.tag);
        }
    }
}
