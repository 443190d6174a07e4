//! What a circuit can do. Both ends run the same code: a key's lowest bit is 0, so the verifier
//! computes on a witness of zeros, and the prover's formulas become its own.

mod bytes;
mod claims;
mod differences;
mod table;
mod wire;

use std::array::from_fn;

use bytemuck::TransparentWrapper;
pub use bytes::invert_bytes;
use claims::Claims;
pub use claims::DEGREE;
use differences::Differences;
pub use wire::{Cell, Wire};
use zeroize::Zeroizing;

use crate::block::{self, Block, Secrets};
use crate::hash::Digest;
use crate::supply::{MASK, Stream};
use crate::{Error, with_vectors};

/// The most wires in a word.
pub const WORD: usize = 64;

pub(crate) enum Role {
    Prover,
    Verifier { delta: Block, differences: Vec<u8> },
}

/// What is left of a circuit when it has run.
pub(crate) struct Totals {
    pub differences: Vec<u8>,
    pub sums: [Block; DEGREE],
    pub mask: Secrets,
    pub transcript: Digest,
    pub kept: Vec<Secrets>,
    /// Has a meaning only at the prover.
    pub is_satisfied: bool,
}

/// One end of one proof.
///
/// A word is up to [`WORD`] wires, with the lowest bit first. The words of one call have one width.
pub struct Gates<'p> {
    is_prover: bool,
    /// The wires of each number of four bits.
    constants: Zeroizing<[[Wire<'p>; 4]; 16]>,
    correlations: Stream,
    differences: Differences,
    claims: Claims,
    cells: Vec<Secrets>,
    kept: Vec<Secrets>,
    leased: usize,
    used: usize,
    violations: u64,
    /// The bit of witness about which a cheating prover lies.
    #[cfg(test)]
    pub(crate) lie: Option<usize>,
}

/// The bits of a word at the prover, and zero at the verifier.
#[inline(always)]
pub fn value_of(word: &[Wire]) -> u64 {
    (word.iter().zip(0..WORD)).fold(0, |value, (wire, i)| value | wire.0.low_bit() << i)
}

/// Spreads a wire's value over a word. The optimiser cannot see that there are only two results,
/// so it cannot branch on them.
fn spreader() -> impl Fn(Block) -> u64 + Copy {
    let one = std::hint::black_box(1);
    move |wire| (wire.0[0] & one).wrapping_neg()
}

impl<'p> Gates<'p> {
    pub(crate) fn new(
        role: Role,
        correlations: Stream,
        leased: usize,
        transcript: Digest,
        cells: Vec<Secrets>,
    ) -> Self {
        let (is_prover, one, differences) = match role {
            Role::Prover => (true, Block::ONE, Vec::new()),
            Role::Verifier { delta, differences } => (false, delta ^ Block::ONE, differences),
        };
        let wires = |number: usize| from_fn(|i| [Wire::ZERO, Wire::new(one)][number >> i & 1]);
        Self {
            is_prover,
            constants: Zeroizing::new(from_fn(wires)),
            correlations,
            differences: Differences::new(differences, leased),
            claims: Claims::new(transcript),
            cells,
            kept: Vec::new(),
            leased,
            used: 0,
            violations: 0,
            #[cfg(test)]
            lie: None,
        }
    }

    /// The constant 1.
    pub fn one(&self) -> Wire<'p> {
        self.constants[1][0]
    }

    /// Adds a public value to a word.
    #[inline(always)]
    pub fn add_constant(&self, mut value: u64, word: &mut [Wire<'p>]) {
        let (fours, rest) = word.as_chunks_mut::<4>();
        for four in fours {
            Wire::add(four, &self.constants[value as usize % 16]);
            value >>= 4;
        }
        Wire::add(rest, &self.constants[value as usize % 16]);
    }

    /// Reads part of one of the cells that the proof was given.
    pub fn read(&self, cell: usize, start: usize, out: &mut [Wire<'p>]) {
        let wires = &self.cells[cell][start..start + out.len()];
        (out.iter_mut().zip(wires)).for_each(|(out, wire)| *out = Wire::new(*wire));
    }

    /// Makes one more of the cells that the proof gives.
    pub fn keep(&mut self, wires: &[Wire<'p>]) {
        (self.kept).push(Zeroizing::new(wires.iter().map(|it| it.0).collect()));
    }

    /// A word that the prover chooses, for a bit of witness each. The verifier ignores `value`.
    pub fn witness(&mut self, value: u64, out: &mut [Wire<'p>]) {
        assert!(out.len() <= WORD);
        #[cfg(test)]
        let value = match self.lie.and_then(|it| it.checked_sub(self.used)) {
            Some(at) if at < out.len() => value ^ 1 << at,
            _ => value,
        };
        self.used += out.len();
        if self.used > self.leased {
            return out.fill(Wire::ZERO);
        }
        self.correlations.fill(Wire::peel_slice_mut(out));
        with_vectors(
            #[inline(always)]
            || {
                let ours = if self.is_prover {
                    value ^ value_of(out)
                } else {
                    0
                };
                let sent = self.differences.exchange(ours, out.len());
                self.add_constant(sent, out);
            },
        );
    }

    /// The AND of two to [`DEGREE`] words, for one word of witness.
    pub fn product(&mut self, factors: &[&[Wire<'p>]], out: &mut [Wire<'p>]) {
        let value = match self.is_prover {
            true => factors.iter().fold(u64::MAX, |all, it| all & value_of(it)),
            false => 0,
        };
        self.witness(value, out);
        self.assert_product(factors, out);
    }

    /// Demands that `product` is the AND of one to [`DEGREE`] words. It costs no witness.
    pub fn assert_product(&mut self, factors: &[&[Wire<'p>]], product: &[Wire<'p>]) {
        assert!(product.len() <= WORD && (1..=DEGREE).contains(&factors.len()));
        assert!(factors.iter().all(|it| it.len() == product.len()));
        self.make_room_for(product.len());
        let (one, spread) = (self.one().0, spreader());
        // The number of factors is settled outside of the loops, which run for most bits of a proof.
        let rows = product.iter().map(|it| it.0).enumerate();
        match *factors {
            [a] => rows.for_each(|(i, it)| self.claim_and(a[i].0, one, it, spread)),
            [a, b] => rows.for_each(|(i, it)| self.claim_and(a[i].0, b[i].0, it, spread)),
            [a, b, c] => {
                rows.for_each(|(i, it)| self.claim_four([a[i].0, b[i].0, c[i].0, one], it, spread))
            }
            [a, b, c, d] => rows
                .for_each(|(i, it)| self.claim_four([a[i].0, b[i].0, c[i].0, d[i].0], it, spread)),
            _ => unreachable!("asserted above"),
        }
    }

    /// The carry out of each place of `a + b + carry`, for one word of witness.
    pub fn carries(
        &mut self,
        a: &[Wire<'p>],
        b: &[Wire<'p>],
        carry: Wire<'p>,
        out: &mut [Wire<'p>],
    ) {
        assert!(a.len() == out.len() && b.len() == out.len());
        let value = match self.is_prover {
            true => {
                let [x, y, z] = [a, b, &[carry]].map(|it| u128::from(value_of(it)));
                ((x.wrapping_add(y).wrapping_add(z) ^ x ^ y) >> 1) as u64
            }
            false => 0,
        };
        self.witness(value, out);
        self.make_room_for(out.len());
        let (mut carry, spread) = (carry.0, spreader());
        for ((a, b), next) in a.iter().zip(b).zip(out) {
            self.claim_and(a.0 ^ carry, b.0 ^ carry, next.0 ^ carry, spread);
            carry = next.0;
        }
    }

    #[inline(always)]
    fn claim_and(&mut self, a: Block, b: Block, c: Block, spread: impl Fn(Block) -> u64) {
        self.violations |= a.low_bit() & b.low_bit() ^ c.low_bit();
        (self.claims).push(a, b, c ^ a.and(spread(b)) ^ b.and(spread(a)));
    }

    #[inline(always)]
    fn claim_four(&mut self, factors: [Block; 4], product: Block, spread: impl Fn(Block) -> u64) {
        let [a, b, c, d] = factors;
        let masks = [spread(a), spread(b), spread(c), spread(d)];
        self.violations |= masks.iter().fold(1, |all, it| all & it) ^ product.low_bit();
        self.claims.push_four(factors, masks, product);
    }

    fn make_room_for(&mut self, claims: usize) {
        if !self.claims.has_room_for(claims) {
            self.fold();
        }
    }

    fn fold(&mut self) {
        (self.claims).fold(self.differences.take_unhashed(), self.is_prover);
    }

    pub(crate) fn finish(mut self) -> Result<Totals, Error> {
        let (leased, used) = (self.leased, self.used);
        if used != leased {
            return Err(Error::Miscounted { leased, used });
        }
        self.fold();
        let mut mask = block::zeros(MASK);
        self.correlations.fill(&mut mask);
        Ok(Totals {
            differences: self.differences.into_bytes(),
            sums: self.claims.sums,
            mask,
            transcript: self.claims.transcript,
            kept: self.kept,
            is_satisfied: self.violations == 0,
        })
    }
}
