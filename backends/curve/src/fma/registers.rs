//! Eight numbers in two registers. Each instruction is given to both in turn, which keeps the
//! processor busy along a chain of carries.
//!
//! Two fused multiply-adds give the exact high and low halves of a product. Adding a large constant
//! fixes the exponent of each, so that their bits can be summed as integers. Only the first of the
//! two rounds, and that to the nearest, as all Rust code may assume.

// SAFETY, for each block: these functions are only inlined into others that have the instructions,
// `transmute` only regroups plain numbers, and the assembly reads only its row.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

pub const LANES: usize = 8;

/// With up to 2^102 added, the last bit of this number is still worth 2^51.
pub const HIGH: f64 = (3u128 << 102) as f64;
/// With up to 2^51 added, the last bit of this number is still worth 1.
pub const LOW: f64 = (3u64 << 51) as f64;

pub type Integers = [__m256i; 2];
pub type Floats = [__m256d; 2];

#[inline(always)]
pub const fn each(value: i64) -> Integers {
    unsafe { transmute([value; LANES]) }
}

#[inline(always)]
pub const fn each_float(value: f64) -> Floats {
    unsafe { transmute([value; LANES]) }
}

macro_rules! instructions {
    ($($name:ident($($operand:ident: $type:ty),+) -> $result:ty = $instruction:expr;)+) => {
        $(#[inline(always)]
        pub fn $name($($operand: $type),+) -> $result {
            unsafe { [$instruction($($operand[0]),+), $instruction($($operand[1]),+)] }
        })+
    };
}

instructions! {
    add(a: Integers, b: Integers) -> Integers = _mm256_add_epi64;
    subtract(a: Integers, b: Integers) -> Integers = _mm256_sub_epi64;
    and(a: Integers, b: Integers) -> Integers = _mm256_and_si256;
    or(a: Integers, b: Integers) -> Integers = _mm256_or_si256;
    greater(a: Integers, b: Integers) -> Integers = _mm256_cmpgt_epi64;
    shift_left(a: Integers, bits: Integers) -> Integers = _mm256_sllv_epi64;
    shift_right(a: Integers, bits: Integers) -> Integers = _mm256_srlv_epi64;
    multiply_low_32_bits(a: Integers, b: Integers) -> Integers = _mm256_mul_epu32;
    add_floats(a: Floats, b: Floats) -> Floats = _mm256_add_pd;
    subtract_floats(a: Floats, b: Floats) -> Floats = _mm256_sub_pd;
    fused(a: Floats, b: Floats, c: Floats) -> Floats = _mm256_fmadd_pd;
    bits(a: Floats) -> Integers = _mm256_castpd_si256;
    from_bits(a: Integers) -> Floats = _mm256_castsi256_pd;
    even_words(a: Integers, b: Integers) -> Integers = _mm256_unpacklo_epi64;
    odd_words(a: Integers, b: Integers) -> Integers = _mm256_unpackhi_epi64;
    first_pairs(a: Integers, b: Integers) -> Integers = _mm256_permute2x128_si256::<0x20>;
    second_pairs(a: Integers, b: Integers) -> Integers = _mm256_permute2x128_si256::<0x31>;
}

#[inline(always)]
pub fn left(a: Integers, bits: i64) -> Integers {
    shift_left(a, each(bits))
}

#[inline(always)]
pub fn right(a: Integers, bits: i64) -> Integers {
    shift_right(a, each(bits))
}

#[inline(always)]
pub fn has_negative([a, b]: Integers) -> bool {
    unsafe { _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_or_si256(a, b))) != 0 }
}

#[inline(always)]
fn transpose([a, b, c, d]: [Integers; 4]) -> [Integers; 4] {
    let (even, odd) = (
        [even_words(a, b), even_words(c, d)],
        [odd_words(a, b), odd_words(c, d)],
    );
    [
        first_pairs(even[0], even[1]),
        first_pairs(odd[0], odd[1]),
        second_pairs(even[0], even[1]),
        second_pairs(odd[0], odd[1]),
    ]
}

/// The first word of each lane's element, then the second, and so on.
#[inline(always)]
pub fn to_columns<'a>(words: impl Fn(usize) -> &'a [u64; 4]) -> [Integers; 4] {
    let pair = |lane| unsafe { transmute([*words(lane), *words(lane + 1)]) };
    transpose([pair(0), pair(2), pair(4), pair(6)])
}

#[inline(always)]
pub fn from_columns(columns: [Integers; 4]) -> [[u64; 4]; LANES] {
    unsafe { transmute(transpose(columns)) }
}

/// In one of the two registers, adds the halves of `factor * row[J]` to two sums, with the bits of
/// [`LOW`] and [`HIGH`] on top. The product must be at most 2^102, and its low half is at most 2^50.
#[inline(always)]
pub fn add_halves<const HALF: usize, const J: usize, const N: usize>(
    low: __m256i,
    high: __m256i,
    factor: Floats,
    row: &[Floats; N],
) -> (__m256i, __m256i) {
    const { assert!(HALF < 2 && J < N) };
    unsafe { in_order::<HALF, J, N>(low, high, factor[HALF], row) }
}

/// Given intrinsics, the compiler puts off the sums, and spills each half to memory.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn in_order<const HALF: usize, const J: usize, const N: usize>(
    mut low: __m256i,
    mut high: __m256i,
    factor: __m256d,
    row: &[Floats; N],
) -> (__m256i, __m256i) {
    unsafe {
        asm!(
            "vmovapd {upper}, [{row} + {offset}]",
            "vfmadd213pd {upper}, {factor}, {for_upper}",
            "vsubpd {lower}, {for_lower}, {upper}",
            "vfmadd231pd {lower}, {factor}, [{row} + {offset}]",
            "vpaddq {high}, {high}, {upper}",
            "vpaddq {low}, {low}, {lower}",
            row = in(reg) row,
            offset = const (2 * J + HALF) * size_of::<__m256d>(),
            factor = in(ymm_reg) factor,
            for_upper = in(ymm_reg) _mm256_set1_pd(HIGH),
            for_lower = in(ymm_reg) _mm256_set1_pd(HIGH + LOW),
            low = inout(ymm_reg) low,
            high = inout(ymm_reg) high,
            upper = out(ymm_reg) _,
            lower = out(ymm_reg) _,
            options(readonly, nostack, preserves_flags),
        );
    }
    (low, high)
}
