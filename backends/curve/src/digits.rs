use std::any::Any;

use ff::PrimeField;
use halo2curves::bn256::Fr;

/// A scalar as an integer, least significant word first.
pub type Limbs = [u64; 4];

/// The canonical integer of a scalar whose representation is 32 little-endian bytes.
#[inline]
pub fn limbs<F: PrimeField>(scalar: &F) -> Limbs {
    if let Some(scalar) = (scalar as &dyn Any).downcast_ref::<Fr>() {
        return zkmbc_field::integer(scalar);
    }
    let repr = scalar.to_repr();
    let (words, _) = repr.as_ref().as_chunks::<8>();
    std::array::from_fn(|i| u64::from_le_bytes(words[i]))
}

/// How many signed digits of `width` bits an integer of `bits` bits has.
pub const fn window_count(bits: usize, width: usize) -> usize {
    bits / width + 1
}

/// One digit in Booth's recoding, at most 2^(width-1) in size. It needs no carry from the others.
#[inline(always)]
pub fn signed_digit(integer: &[u64], window: usize, width: usize) -> i32 {
    let word = |i: usize| integer.get(i).copied().unwrap_or(0);
    let with_bit_below = match (window * width).checked_sub(1) {
        None => word(0) << 1,
        Some(start) => {
            let pair = u128::from(word(start / 64)) | u128::from(word(start / 64 + 1)) << 64;
            (pair >> (start % 64)) as u64
        }
    };
    let signed = (with_bit_below << (63 - width)) as i64 >> (63 - width);
    ((signed + 1) >> 1) as i32
}
