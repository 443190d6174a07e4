//! PCLMULQDQ on 128, 256 and 512 bits.
//!
//! Safety: the registers' methods are reached only through a [`Kernel`], and [`kernels`] makes one
//! only after it has detected the instructions. They touch no memory.

#![allow(unsafe_code, reason = "vector instructions")]

use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable};

use super::lanes::{self, Lanes, TAIL};
use super::{Byte, Kernel};
use crate::block::Block;

macro_rules! register {
    ($name:ident, $blocks:literal, $align:literal, $xor:ident, $clmul:ident, $shift:ident) => {
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C, align($align))]
        pub(crate) struct $name(pub [Block; $blocks]);

        impl $name {
            #[inline(always)]
            pub fn of<R>(register: R) -> Self {
                const { assert!(size_of::<R>() == size_of::<Self>()) };
                unsafe { std::mem::transmute_copy(&register) }
            }

            #[inline(always)]
            pub fn get<R>(self) -> R {
                const { assert!(size_of::<R>() == size_of::<Self>()) };
                unsafe { std::mem::transmute_copy(&self) }
            }
        }

        impl Lanes for $name {
            #[inline(always)]
            fn xor(self, other: Self) -> Self {
                Self::of(unsafe { $xor(self.get(), other.get()) })
            }

            #[inline(always)]
            fn clmul<const OURS: bool, const THEIRS: bool>(self, other: Self) -> Self {
                let (a, b) = (self.get(), other.get());
                Self::of(unsafe {
                    match (OURS, THEIRS) {
                        (false, false) => $clmul::<0x00>(a, b),
                        (true, false) => $clmul::<0x01>(a, b),
                        (false, true) => $clmul::<0x10>(a, b),
                        (true, true) => $clmul::<0x11>(a, b),
                    }
                })
            }

            #[inline(always)]
            fn shift_up(self) -> Self {
                Self::of(unsafe { $shift(Self::zeroed().get(), self.get()) })
            }

            #[inline(always)]
            fn tail() -> Self {
                Self([Block([TAIL, 0]); $blocks])
            }
        }
    };
}

register! { Xmm, 1, 16, _mm_xor_si128, _mm_clmulepi64_si128, _mm_unpacklo_epi64 }
register! { Ymm, 2, 32, _mm256_xor_si256, _mm256_clmulepi64_epi128, _mm256_unpacklo_epi64 }
register! { Zmm, 4, 64, _mm512_xor_si512, _mm512_clmulepi64_epi128, _mm512_unpacklo_epi64 }

macro_rules! kernel {
    ($register:ty, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        fn inner_product(left: &[Block], right: &[Block]) -> Block {
            lanes::inner_product::<$register, Xmm>(left, right)
        }
        $(#[target_feature(enable = $feature)])+
        fn multiply_each(left: &mut [Block], right: &[Block]) {
            lanes::multiply_each::<$register, Xmm>(left, right);
        }
        $(#[target_feature(enable = $feature)])+
        fn combine_bytes(bytes: &[Byte], bases: &[Byte; 2], out: [&mut [Block]; 2]) {
            lanes::combine_bytes::<$register, Xmm>(bytes, bases, out);
        }
        zkmbc_cpu::may_use!($($feature),+).then_some(Kernel {
            inner_product: |left, right| unsafe { inner_product(left, right) },
            multiply_each: |left, right| unsafe { multiply_each(left, right) },
            combine_bytes: |bytes, bases, out| unsafe { combine_bytes(bytes, bases, out) },
        })
    }};
}

/// The fastest comes first.
pub(super) fn kernels() -> [(&'static str, Option<Kernel>); 3] {
    [
        ("VPCLMULQDQ-512", kernel!(Zmm, "avx512f", "vpclmulqdq")),
        ("VPCLMULQDQ-256", kernel!(Ymm, "avx2", "vpclmulqdq")),
        ("PCLMULQDQ", kernel!(Xmm, "pclmulqdq")),
    ]
}
