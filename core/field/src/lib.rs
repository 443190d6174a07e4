//! Arithmetic in BN254's fields, for loops where speed matters. Internal to zkmbc: its API may change.
//!
//! In: elements of any field. Out: what its own operators give. For `Fr`, `Fq` and `Fq2` on x86-64
//! they come from assembly, which asks at run time whether the processor has ADX. The feature `asm`
//! of `halo2curves` does not ask, so it stays off. No branch depends on a value.

#[cfg(target_arch = "x86_64")]
mod x86;

use ff::Field;
use halo2curves::bn256::{Fq, Fr};

/// One of BN254's prime fields, whose elements are four words in Montgomery form for 2^256.
pub trait Prime: Field {
    /// Below 2^254.
    const MODULUS: [u64; 4];

    /// -1 / MODULUS, modulo 2^64. Newton's iteration doubles the number of right bits.
    const NEGATED_INVERSE: u64 = {
        let (mut inverse, mut bits) = (1u64, 1);
        while bits < 64 {
            inverse =
                inverse.wrapping_mul(2u64.wrapping_sub(Self::MODULUS[0].wrapping_mul(inverse)));
            bits *= 2;
        }
        inverse.wrapping_neg()
    };

    fn words(&self) -> &[u64; 4];

    /// They must be below the modulus.
    fn from_words(words: [u64; 4]) -> Self;
}

macro_rules! prime {
    ($field:ident, $modulus:expr) => {
        impl Prime for $field {
            const MODULUS: [u64; 4] = $modulus;

            #[inline(always)]
            fn words(&self) -> &[u64; 4] {
                &self.0
            }

            #[inline(always)]
            fn from_words(words: [u64; 4]) -> Self {
                Self(words)
            }
        }
    };
}

prime!(
    Fq,
    [
        0x3c208c16d87cfd47,
        0x97816a916871ca8d,
        0xb85045b68181585d,
        0x30644e72e131a029
    ]
);
prime!(
    Fr,
    [
        0x43e1f593f0000001,
        0x2833e84879b97091,
        0xb85045b68181585d,
        0x30644e72e131a029
    ]
);

/// Returns from the assembly if it serves the operands' type, which the compiler decides.
macro_rules! try_assembly {
    ($operation:ident($($operand:ident),+)) => {
        #[cfg(target_arch = "x86_64")]
        {
            try_assembly!(Fr, $operation($($operand),+));
            try_assembly!(Fq, $operation($($operand),+));
            try_assembly!(halo2curves::bn256::Fq2, $operation($($operand),+));
        }
    };
    ($field:ty, $operation:ident($($operand:ident),+)) => {
        if let ($(Some($operand),)+) = ($(x86::cast::<_, $field>($operand),)+)
            && let Some(result) = x86::cast(&x86::Assembly::$operation($($operand),+))
        {
            return *result;
        }
    };
}

/// The operators of a field, faster.
pub trait Arithmetic: Field {
    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        let this = self;
        try_assembly!(sum(this, other));
        *this + other
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        let this = self;
        try_assembly!(difference(this, other));
        *this - other
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        let this = self;
        try_assembly!(product(this, other));
        *this * other
    }

    #[inline(always)]
    fn squared(&self) -> Self {
        let this = self;
        try_assembly!(square(this));
        this.square()
    }

    #[inline(always)]
    fn doubled(&self) -> Self {
        self.plus(self)
    }

    #[inline(always)]
    fn negated(&self) -> Self {
        Self::ZERO.minus(self)
    }
}

impl<F: Field> Arithmetic for F {}

/// The integer that an element stands for, least significant word first.
#[inline(always)]
pub fn integer<F: Prime>(element: &F) -> [u64; 4] {
    *element.times(&F::from_words([1, 0, 0, 0])).words()
}

#[cfg(test)]
mod tests;
