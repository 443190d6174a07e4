//! What a circuit can do. Both ends run the same code: a key's lowest bit is 0, so the verifier
//! computes on a witness of zeros, and the prover's formulas become its own.

mod bytes;
mod claims;
mod differences;

use std::ops::BitXor;

use bytemuck::{Pod, Zeroable};
use claims::Claims;
use differences::Differences;
use zeroize::Zeroizing;

use crate::Error;
use crate::block::{self, Block, Secrets};
use crate::hash::Digest;
use crate::supply::{MASK, Stream};

/// A bit that the prover knows and cannot alter. It has a meaning only in its own association, where
/// it may pass from one proof to the next. The sum of two, `a ^ b`, costs nothing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Wire(pub(crate) Block);

impl Wire {
    /// The constant 0.
    pub const ZERO: Self = Self(Block::ZERO);
}

impl BitXor for Wire {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

pub(crate) enum Role {
    Prover,
    Verifier { delta: Block, differences: Vec<u8> },
}

/// What is left of a circuit when it has run.
pub(crate) struct Totals {
    pub differences: Vec<u8>,
    pub sums: [Block; 2],
    pub mask: Secrets,
    /// Has a meaning only at the prover.
    pub is_satisfied: bool,
}

/// One end of one proof. Words have at most 64 wires, and the lowest bit comes first.
pub struct Gates {
    /// All ones at the prover.
    knows_witness: u64,
    one: Zeroizing<Block>,
    correlations: Stream,
    differences: Differences,
    claims: Claims,
    leased: usize,
    used: usize,
    violations: u64,
}

/// The bits of a word at the prover, and zero at the verifier.
#[inline]
fn value_of(word: &[Wire]) -> u64 {
    (word.iter().enumerate()).fold(0, |value, (i, wire)| value | wire.0.low_bit() << i)
}

impl Gates {
    pub(crate) fn new(role: Role, correlations: Stream, leased: usize, transcript: Digest) -> Self {
        let (knows_witness, one, differences) = match role {
            Role::Prover => (u64::MAX, Block::ONE, Vec::new()),
            Role::Verifier { delta, differences } => (0, delta ^ Block::ONE, differences),
        };
        Self {
            knows_witness,
            one: Zeroizing::new(one),
            correlations,
            differences: Differences::new(differences, leased),
            claims: Claims::new(transcript),
            leased,
            used: 0,
            violations: 0,
        }
    }

    /// A public word.
    pub fn constant<const N: usize>(&self, value: u64) -> [Wire; N] {
        const { assert!(N <= 64) };
        std::array::from_fn(|i| Wire(self.one.and((value >> i & 1).wrapping_neg())))
    }

    /// A word that the prover chooses, for a bit of witness each. The verifier ignores `value`.
    pub fn witness<const N: usize>(&mut self, value: u64) -> [Wire; N] {
        const { assert!(N <= 64) };
        let mut word = [Wire::ZERO; N];
        self.used += N;
        if self.used > self.leased {
            return word;
        }
        self.correlations.fill(bytemuck::cast_slice_mut(&mut word));
        let difference = (value ^ value_of(&word)) & self.knows_witness;
        let difference: [Wire; N] = {
            let sent = self.differences.exchange(difference, N);
            self.constant(sent)
        };
        std::array::from_fn(|i| word[i] ^ difference[i])
    }

    /// The AND of two words, for a bit of witness each.
    pub fn and<const N: usize>(&mut self, a: &[Wire; N], b: &[Wire; N]) -> [Wire; N] {
        let product = self.witness(value_of(a) & value_of(b));
        self.assert_and(a, b, &product);
        product
    }

    /// Demands that `c` is the AND of `a` and `b`. It costs no witness.
    pub fn assert_and<const N: usize>(&mut self, a: &[Wire; N], b: &[Wire; N], c: &[Wire; N]) {
        const { assert!(N <= 64) };
        self.make_room_for(N);
        // The optimiser must not see that a mask is one of two values, or it might branch.
        let one = std::hint::black_box(1);
        let mask = |wire: Block| (wire.0[0] & one).wrapping_neg();
        for ((Wire(a), Wire(b)), Wire(c)) in a.iter().zip(b).zip(c) {
            self.violations |= a.low_bit() & b.low_bit() ^ c.low_bit();
            (self.claims).push(*a, *b, *c ^ a.and(mask(*b)) ^ b.and(mask(*a)));
        }
    }

    /// Demands that a wire is 0. It costs no witness.
    pub fn assert_zero(&mut self, wire: Wire) {
        self.assert_and(&[Wire::ZERO], &[Wire::ZERO], &[wire]);
    }

    fn make_room_for(&mut self, claims: usize) {
        if !self.claims.has_room_for(claims) {
            self.claims.fold(self.differences.take_unhashed());
        }
    }

    pub(crate) fn finish(mut self) -> Result<Totals, Error> {
        let (leased, used) = (self.leased, self.used);
        if used != leased {
            return Err(Error::Miscounted { leased, used });
        }
        self.claims.fold(self.differences.take_unhashed());
        let mut mask = block::zeros(MASK);
        self.correlations.fill(&mut mask);
        Ok(Totals {
            differences: self.differences.into_bytes(),
            sums: self.claims.sums,
            mask,
            is_satisfied: self.violations == 0,
        })
    }
}
