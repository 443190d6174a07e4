//! Eight hashes at a time with AVX-512 IFMA. `portable` is the twin that tests compare it with.
//!
//! A number is five limbs of 52 bits, in Montgomery form for 2^260. That is 84 times the modulus
//! p, so nothing is fully reduced on the way: a product or a dot product of values below 4p is
//! below 2p, and a sum of two such results is again below 4p.

// Calling a function that needs vector instructions is unsafe. `Lanes` is private, and is only
// computed with under `hash_chunks`, which checks that the processor has them.
#![allow(unsafe_code)]

use std::arch::x86_64::{
    __m512i, _mm512_add_epi64, _mm512_and_si512, _mm512_madd52hi_epu64, _mm512_madd52lo_epu64,
    _mm512_set1_epi64, _mm512_setzero_si512, _mm512_srli_epi64,
};
use std::mem::transmute;
use std::sync::OnceLock;

use crate::parameters::slot;
use crate::portable::{MODULUS, NEGATED_INVERSE, subtract_modulus_if_possible};
use crate::schedule::{Element, Schedule};
use crate::{MAX_INPUTS, Scalar};

const LANES: usize = 8;
const LIMBS: usize = 5;
const MASK: u64 = (1 << 52) - 1;

type Limbs = [u64; LIMBS];
type Wide = [__m512i; 2 * LIMBS];

#[derive(Clone, Copy)]
struct Lanes([__m512i; LIMBS]);

/// `None` if the processor lacks the instructions.
pub(crate) fn hash_chunks(inputs: &[Scalar], arity: usize) -> Option<Vec<Scalar>> {
    static CACHE: [OnceLock<Schedule<Limbs>>; MAX_INPUTS] = [const { OnceLock::new() }; MAX_INPUTS];
    if !zkmbc_cpu::may_use!("avx512f", "avx512ifma") {
        return None;
    }
    let width = arity + 1;
    let schedule = CACHE[slot(width)].get_or_init(|| Schedule::of_width(width).map(to_limbs));
    let mut hashes = Vec::with_capacity(inputs.len() / arity);
    for group in inputs.chunks(LANES * arity) {
        // SAFETY: the instructions were detected above.
        let results = unsafe { hash_group(schedule, group, arity) };
        hashes.extend_from_slice(&results[..group.len() / arity]);
    }
    Some(hashes)
}

#[target_feature(enable = "avx512f,avx512ifma")]
fn hash_group(schedule: &Schedule<Limbs>, group: &[Scalar], arity: usize) -> [Scalar; LANES] {
    let mut columns = [[[0u64; LANES]; LIMBS]; MAX_INPUTS];
    for (lane, inputs) in group.chunks(arity).enumerate() {
        for (column, input) in columns.iter_mut().zip(inputs) {
            for (limbs, limb) in column.iter_mut().zip(to_limbs(input)) {
                limbs[lane] = limb;
            }
        }
    }
    let inputs = columns.map(Lanes::from_words);
    let hash = schedule.hash(&inputs[..arity]);
    // Multiplying by 2^256 leads back to the Montgomery form of `Scalar`.
    let words = dot(&[split(Scalar::one().0)], &[hash]).into_words();
    std::array::from_fn(|lane| {
        halo2curves::bn256::Fr(subtract_modulus_if_possible(join(
            words.map(|limbs| limbs[lane]),
        )))
    })
}

impl Lanes {
    fn from_words(words: [[u64; LANES]; LIMBS]) -> Self {
        // SAFETY: both types are plain integers of one size.
        Self(unsafe { transmute::<[[u64; LANES]; LIMBS], [__m512i; LIMBS]>(words) })
    }

    fn into_words(self) -> [[u64; LANES]; LIMBS] {
        // SAFETY: both types are plain integers of one size.
        unsafe { transmute(self.0) }
    }
}

// SAFETY, for each call: see the top of the file.
impl Element for Lanes {
    type Constant = Limbs;

    #[inline(always)]
    fn zero() -> Self {
        Self::from_words([[0; LANES]; LIMBS])
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        unsafe { add(self, other) }
    }

    #[inline(always)]
    fn plus_constant(&self, constant: &Limbs) -> Self {
        unsafe { add(self, &broadcast(constant)) }
    }

    #[inline(always)]
    fn fifth_power(&self) -> Self {
        unsafe { multiply(&square(&square(self)), self) }
    }

    #[inline(always)]
    fn dot(constants: &[Limbs], values: &[Self]) -> Self {
        unsafe { dot(constants, values) }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn broadcast(limbs: &Limbs) -> Lanes {
    let mut lanes = Lanes::zero();
    for (lane, &limb) in lanes.0.iter_mut().zip(limbs) {
        *lane = _mm512_set1_epi64(limb as i64);
    }
    lanes
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn add(a: &Lanes, b: &Lanes) -> Lanes {
    let mut sum = a.0;
    for (limb, &other) in sum.iter_mut().zip(&b.0) {
        *limb = _mm512_add_epi64(*limb, other);
    }
    carry(sum)
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn multiply(a: &Lanes, b: &Lanes) -> Lanes {
    let mut wide = [_mm512_setzero_si512(); 2 * LIMBS];
    add_product(&mut wide, a, b);
    reduce(wide)
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn square(a: &Lanes) -> Lanes {
    let mut wide = [_mm512_setzero_si512(); 2 * LIMBS];
    for i in 0..LIMBS {
        for j in i + 1..LIMBS {
            add_limb_product(&mut wide, i + j, a.0[i], a.0[j]);
        }
    }
    for limb in &mut wide {
        *limb = _mm512_add_epi64(*limb, *limb);
    }
    for i in 0..LIMBS {
        add_limb_product(&mut wide, 2 * i, a.0[i], a.0[i]);
    }
    reduce(wide)
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn dot(constants: &[Limbs], values: &[Lanes]) -> Lanes {
    let mut wide = [_mm512_setzero_si512(); 2 * LIMBS];
    for (constant, value) in constants.iter().zip(values) {
        add_product(&mut wide, &broadcast(constant), value);
    }
    reduce(wide)
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn add_product(wide: &mut Wide, a: &Lanes, b: &Lanes) {
    for i in 0..LIMBS {
        for j in 0..LIMBS {
            add_limb_product(wide, i + j, a.0[i], b.0[j]);
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn add_limb_product(wide: &mut Wide, at: usize, a: __m512i, b: __m512i) {
    wide[at] = _mm512_madd52lo_epu64(wide[at], a, b);
    wide[at + 1] = _mm512_madd52hi_epu64(wide[at + 1], a, b);
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn reduce(mut wide: Wide) -> Lanes {
    let modulus = broadcast(&const { split(MODULUS) });
    let inverse = _mm512_set1_epi64((NEGATED_INVERSE & MASK) as i64);
    for i in 0..LIMBS {
        let quotient = _mm512_madd52lo_epu64(_mm512_setzero_si512(), wide[i], inverse);
        for j in 0..LIMBS {
            add_limb_product(&mut wide, i + j, quotient, modulus.0[j]);
        }
        wide[i + 1] = _mm512_add_epi64(wide[i + 1], _mm512_srli_epi64::<52>(wide[i]));
    }
    carry([wide[5], wide[6], wide[7], wide[8], wide[9]])
}

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn carry(mut limbs: [__m512i; LIMBS]) -> Lanes {
    for i in 0..LIMBS - 1 {
        limbs[i + 1] = _mm512_add_epi64(limbs[i + 1], _mm512_srli_epi64::<52>(limbs[i]));
        limbs[i] = _mm512_and_si512(limbs[i], _mm512_set1_epi64(MASK as i64));
    }
    Lanes(limbs)
}

/// `Scalar` holds x * 2^256, and four doublings make that x * 2^260.
fn to_limbs(scalar: &Scalar) -> Limbs {
    split(scalar.double().double().double().double().0)
}

const fn split([a, b, c, d]: [u64; 4]) -> Limbs {
    [
        a & MASK,
        (a >> 52 | b << 12) & MASK,
        (b >> 40 | c << 24) & MASK,
        (c >> 28 | d << 36) & MASK,
        d >> 16,
    ]
}

fn join([a, b, c, d, e]: Limbs) -> [u64; 4] {
    [
        a | b << 52,
        b >> 12 | c << 40,
        c >> 24 | d << 28,
        d >> 36 | e << 16,
    ]
}
