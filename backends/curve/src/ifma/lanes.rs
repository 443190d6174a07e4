//! Eight elements of one of BN254's prime fields, each in five limbs of 52 bits.
//!
//! They keep the library's Montgomery form, for 2^256, but a product is divided by 2^260. So its
//! caller makes up a factor of 16. As 2^260 is 84 times the modulus p, a product of values below
//! 8p and 2p is below 1.2p.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use zkmbc_field::Prime;

pub const LANES: usize = 8;
const LIMBS: usize = 5;
const MASK: u64 = (1 << 52) - 1;

/// A sum of products that is not yet reduced.
pub type Wide = [__m512i; 2 * LIMBS];

/// Limbs may be negative or too long, until [`Self::carried`].
#[derive(Clone, Copy)]
pub struct Lanes<F>([__m512i; LIMBS], PhantomData<F>);

// SAFETY, for each block: these are only inlined into functions that have the instructions, and
// `transmute` only regroups plain integers.
impl<F: Prime> Lanes<F> {
    const P: [u64; LIMBS] = {
        let [a, b, c, d] = F::MODULUS;
        [
            a & MASK,
            (a >> 52 | b << 12) & MASK,
            (b >> 40 | c << 24) & MASK,
            (c >> 28 | d << 36) & MASK,
            d >> 16,
        ]
    };

    const NEGATED_INVERSE: u64 = F::NEGATED_INVERSE & MASK;

    #[inline(always)]
    pub fn load<'a>(element: impl Fn(usize) -> &'a F) -> Self
    where
        F: 'a,
    {
        unsafe {
            let pair = |lane| {
                transmute::<[[u64; 4]; 2], __m512i>([
                    *element(lane).words(),
                    *element(lane + 1).words(),
                ])
            };
            let [a, b, c, d] = shuffle(shuffle([pair(0), pair(2), pair(4), pair(6)]));
            let mask = _mm512_set1_epi64(MASK as i64);
            let limbs = [
                _mm512_and_si512(a, mask),
                _mm512_and_si512(
                    _mm512_or_si512(_mm512_srli_epi64::<52>(a), _mm512_slli_epi64::<12>(b)),
                    mask,
                ),
                _mm512_and_si512(
                    _mm512_or_si512(_mm512_srli_epi64::<40>(b), _mm512_slli_epi64::<24>(c)),
                    mask,
                ),
                _mm512_and_si512(
                    _mm512_or_si512(_mm512_srli_epi64::<28>(c), _mm512_slli_epi64::<36>(d)),
                    mask,
                ),
                _mm512_srli_epi64::<16>(d),
            ];
            Self(limbs, PhantomData)
        }
    }

    /// It must be carried, and below p.
    #[inline(always)]
    pub fn elements(self) -> [F; LANES] {
        let [a, b, c, d, e] = self.0;
        unsafe {
            let words = [
                _mm512_or_si512(a, _mm512_slli_epi64::<52>(b)),
                _mm512_or_si512(_mm512_srli_epi64::<12>(b), _mm512_slli_epi64::<40>(c)),
                _mm512_or_si512(_mm512_srli_epi64::<24>(c), _mm512_slli_epi64::<28>(d)),
                _mm512_or_si512(_mm512_srli_epi64::<36>(d), _mm512_slli_epi64::<16>(e)),
            ];
            let words = transmute::<[__m512i; 4], [[u64; 4]; LANES]>(unshuffle(unshuffle(words)));
            std::array::from_fn(|lane| F::from_words(words[lane]))
        }
    }

    #[inline(always)]
    fn multiple_of_modulus(factor: u64) -> Self {
        let mut limbs = [unsafe { _mm512_setzero_si512() }; LIMBS];
        for (limb, word) in limbs.iter_mut().zip(Self::P) {
            *limb = unsafe { _mm512_set1_epi64((word * factor) as i64) };
        }
        Self(limbs, PhantomData)
    }

    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        for i in 0..LIMBS {
            self.0[i] = unsafe { _mm512_add_epi64(self.0[i], other.0[i]) };
        }
        self
    }

    /// Adds `moduli` times p, which must be at least `other`.
    #[inline(always)]
    pub fn minus(mut self, other: Self, moduli: u64) -> Self {
        for i in 0..LIMBS {
            self.0[i] = unsafe { _mm512_sub_epi64(self.0[i], other.0[i]) };
        }
        self.plus(Self::multiple_of_modulus(moduli))
    }

    #[inline(always)]
    pub fn negated(self, moduli: u64) -> Self {
        Self::multiple_of_modulus(0).minus(self, moduli)
    }

    #[inline(always)]
    pub fn shifted<const BITS: u32>(mut self) -> Self {
        for i in 0..LIMBS {
            self.0[i] = unsafe { _mm512_slli_epi64::<BITS>(self.0[i]) };
        }
        self
    }

    #[inline(always)]
    pub fn carried(mut self) -> Self {
        for i in 0..LIMBS - 1 {
            unsafe {
                self.0[i + 1] = _mm512_add_epi64(self.0[i + 1], _mm512_srai_epi64::<52>(self.0[i]));
                self.0[i] = _mm512_and_si512(self.0[i], _mm512_set1_epi64(MASK as i64));
            }
        }
        self
    }

    /// Takes off `moduli` times p where that leaves no negative number. It must be carried.
    #[inline(always)]
    pub fn reduced(self, moduli: u64) -> Self {
        let mut less = self.minus(Self::multiple_of_modulus(moduli), 0).carried();
        unsafe {
            let is_negative = _mm512_cmplt_epi64_mask(less.0[LIMBS - 1], _mm512_setzero_si512());
            for i in 0..LIMBS {
                less.0[i] = _mm512_mask_blend_epi64(is_negative, less.0[i], self.0[i]);
            }
        }
        less
    }

    /// Both must be carried.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self::from_wide(self.product(other))
    }

    #[inline(always)]
    pub fn product(self, other: Self) -> Wide {
        self.add_product(other, [unsafe { _mm512_setzero_si512() }; 2 * LIMBS])
    }

    #[inline(always)]
    pub fn add_product(self, other: Self, mut wide: Wide) -> Wide {
        for i in 0..LIMBS {
            add_row(&mut wide, i, self.0[i], &other.0);
        }
        wide
    }

    /// Montgomery's reduction.
    #[inline(always)]
    pub fn from_wide(mut wide: Wide) -> Self {
        let modulus = Self::multiple_of_modulus(1).0;
        for i in 0..LIMBS {
            unsafe {
                let inverse = _mm512_set1_epi64(Self::NEGATED_INVERSE as i64);
                let quotient = _mm512_madd52lo_epu64(_mm512_setzero_si512(), wide[i], inverse);
                add_row(&mut wide, i, quotient, &modulus);
                wide[i + 1] = _mm512_add_epi64(wide[i + 1], _mm512_srli_epi64::<52>(wide[i]));
            }
        }
        Self([wide[5], wide[6], wide[7], wide[8], wide[9]], PhantomData).carried()
    }
}

#[inline(always)]
fn add_row(wide: &mut Wide, at: usize, factor: __m512i, limbs: &[__m512i; LIMBS]) {
    for j in 0..LIMBS {
        unsafe {
            wide[at + j] = _mm512_madd52lo_epu64(wide[at + j], factor, limbs[j]);
            wide[at + j + 1] = _mm512_madd52hi_epu64(wide[at + j + 1], factor, limbs[j]);
        }
    }
}

/// Of 32 words, puts the even ones before the odd ones. Twice, it turns 8 × 4 into 4 × 8.
#[inline(always)]
fn shuffle([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let (even, odd) = ([0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]);
    [
        pick(a, b, even),
        pick(c, d, even),
        pick(a, b, odd),
        pick(c, d, odd),
    ]
}

#[inline(always)]
fn unshuffle([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let (first, second) = ([0, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15]);
    [
        pick(a, c, first),
        pick(a, c, second),
        pick(b, d, first),
        pick(b, d, second),
    ]
}

#[inline(always)]
fn pick(low: __m512i, high: __m512i, places: [u64; LANES]) -> __m512i {
    unsafe { _mm512_permutex2var_epi64(low, transmute::<[u64; LANES], __m512i>(places), high) }
}
