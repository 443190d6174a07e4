//! AES-NI on 128 bits, and VAES on 256 and 512.
//!
//! Safety: the instructions are reached only through a [`Kernel`], and [`kernels`] makes one only
//! after it has detected them. They touch no memory.

#![allow(unsafe_code, reason = "vector instructions")]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use zeroize::Zeroizing;

use crate::block::{self, Block};
use crate::field::lanes::{Lanes, gather, load, store};
use crate::field::x86::{Xmm, Ymm, Zmm};

type Keys = [Block; 11];

/// So many registers are encrypted together, to hide the latency of a round.
const WAYS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    fill: fn(&Keys, u64, &mut [Block]),
    split: fn(&Keys, &mut [Block], &mut [Block]) -> Block,
}

pub(super) static BEST: LazyLock<Option<(&str, Kernel)>> =
    LazyLock::new(|| kernels().into_iter().find_map(|it| Some((it.0, it.1?))));

pub(crate) struct Cipher {
    keys: Zeroizing<Keys>,
    kernel: Kernel,
}

impl Kernel {
    pub fn cipher(self, key: Block) -> Cipher {
        Cipher {
            keys: Zeroizing::new(unsafe { expand(key) }),
            kernel: self,
        }
    }
}

impl Cipher {
    pub fn fill(&self, start: u64, out: &mut [Block]) {
        (self.kernel.fill)(&self.keys, start, out);
    }

    pub fn split(&self, left: &mut [Block], right: &mut [Block]) -> Block {
        (self.kernel.split)(&self.keys, left, right)
    }
}

/// The key schedule of FIPS 197. On four equal columns, a last round is only the S-box.
#[target_feature(enable = "aes,ssse3")]
fn expand(key: Block) -> Keys {
    let (mut keys, mut key) = ([key; 11], Xmm([key]).get());
    let last_word_rotated = _mm_set1_epi32(0x0c0f_0e0d);
    for (next, constant) in keys[1..]
        .iter_mut()
        .zip([1, 2, 4, 8, 16, 32, 64, 128, 27, 54])
    {
        let rotated = _mm_shuffle_epi8(key, last_word_rotated);
        let substituted = _mm_aesenclast_si128(rotated, _mm_set1_epi32(constant));
        key = _mm_xor_si128(key, _mm_slli_si128::<4>(key));
        key = _mm_xor_si128(_mm_xor_si128(key, _mm_slli_si128::<8>(key)), substituted);
        *next = Xmm::of(key).0[0];
    }
    keys
}

trait Rounds: Lanes {
    fn round(self, key: Self) -> Self;
    fn last_round(self, key: Self) -> Self;
    /// Adds numbers of 64 bits.
    fn add(self, other: Self) -> Self;
    /// In each block, the high half takes both places.
    fn high_twice(self) -> Self;
}

macro_rules! rounds {
    ($name:ident, $round:ident, $last_round:ident, $add:ident, $highs:ident) => {
        impl Rounds for $name {
            #[inline(always)]
            fn round(self, key: Self) -> Self {
                Self::of(unsafe { $round(self.get(), key.get()) })
            }

            #[inline(always)]
            fn last_round(self, key: Self) -> Self {
                Self::of(unsafe { $last_round(self.get(), key.get()) })
            }

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self::of(unsafe { $add(self.get(), other.get()) })
            }

            #[inline(always)]
            fn high_twice(self) -> Self {
                Self::of(unsafe { $highs(self.get(), self.get()) })
            }
        }
    };
}

rounds! { Xmm, _mm_aesenc_si128, _mm_aesenclast_si128, _mm_add_epi64, _mm_unpackhi_epi64 }
rounds! { Ymm, _mm256_aesenc_epi128, _mm256_aesenclast_epi128, _mm256_add_epi64, _mm256_unpackhi_epi64 }
rounds! { Zmm, _mm512_aesenc_epi128, _mm512_aesenclast_epi128, _mm512_add_epi64, _mm512_unpackhi_epi64 }

// The loops below are plain, since a closure might be left outside the function with the features.

#[inline(always)]
fn encrypt<L: Rounds, const N: usize>(keys: &Keys, mut state: [L; N]) -> [L; N] {
    for (round, key) in keys.iter().enumerate() {
        let key = gather(|_| *key);
        for it in &mut state {
            *it = match round {
                0 => it.xor(key),
                1..10 => it.round(key),
                _ => it.last_round(key),
            };
        }
    }
    state
}

/// Fills whole runs of `N` registers, and says how many blocks those were.
#[inline(always)]
fn fill<L: Rounds, const N: usize>(keys: &Keys, start: u64, out: &mut [Block]) -> usize {
    let mut counters: L = gather(|lane| Block([start + lane as u64, 0]));
    let step = gather(|_| Block([L::BLOCKS as u64, 0]));
    for run in out.chunks_exact_mut(N * L::BLOCKS) {
        let mut state = [counters; N];
        for it in &mut state {
            (*it, counters) = (counters, counters.add(step));
        }
        run.copy_from_slice(bytemuck::cast_slice(&encrypt(keys, state)));
    }
    out.len() - out.len() % (N * L::BLOCKS)
}

/// Likewise, and it adds the hashes to `sum`.
#[inline(always)]
fn split<L: Rounds, const N: usize>(
    keys: &Keys,
    [left, right]: [&mut [Block]; 2],
    sum: &mut Block,
) -> usize {
    let (run, mut sums) = (N * L::BLOCKS, L::zeroed());
    for (left, right) in left.chunks_exact_mut(run).zip(right.chunks_exact_mut(run)) {
        let (mut nodes, mut sigmas) = ([L::zeroed(); N], [L::zeroed(); N]);
        for i in 0..N {
            nodes[i] = load(&left[i * L::BLOCKS..][..L::BLOCKS]);
            sigmas[i] = nodes[i].high_twice().xor(nodes[i].shift_up());
        }
        let permuted = encrypt(keys, sigmas);
        for i in 0..N {
            let (hash, at) = (permuted[i].xor(sigmas[i]), i * L::BLOCKS);
            store(hash, &mut left[at..][..L::BLOCKS]);
            store(hash.xor(nodes[i]), &mut right[at..][..L::BLOCKS]);
            sums = sums.xor(hash);
        }
    }
    *sum ^= block::sum(bytemuck::cast_slice(&[sums]));
    left.len() - left.len() % run
}

macro_rules! kernel {
    ($register:ty, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        fn fill_all(keys: &Keys, start: u64, out: &mut [Block]) {
            let done = fill::<$register, WAYS>(keys, start, out);
            fill::<Xmm, 1>(keys, start + done as u64, &mut out[done..]);
        }
        $(#[target_feature(enable = $feature)])+
        fn split_all(keys: &Keys, left: &mut [Block], right: &mut [Block]) -> Block {
            let mut sum = Block::ZERO;
            let done = split::<$register, WAYS>(keys, [left, right], &mut sum);
            split::<Xmm, 1>(keys, [&mut left[done..], &mut right[done..]], &mut sum);
            sum
        }
        zkmbc_cpu::may_use!($($feature),+).then_some(Kernel {
            fill: |keys, start, out| unsafe { fill_all(keys, start, out) },
            split: |keys, left, right| unsafe { split_all(keys, left, right) },
        })
    }};
}

/// The fastest comes first.
pub(super) fn kernels() -> [(&'static str, Option<Kernel>); 3] {
    [
        ("VAES-512", kernel!(Zmm, "aes", "ssse3", "avx512f", "vaes")),
        ("VAES-256", kernel!(Ymm, "aes", "ssse3", "avx2", "vaes")),
        ("AES-NI", kernel!(Xmm, "aes", "ssse3")),
    ]
}
