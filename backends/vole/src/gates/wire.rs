//! Authenticated bits, within a proof and between proofs.

use std::marker::PhantomData;
use std::ops::{BitXor, BitXorAssign, Range};

use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest};

/// Stands for one proof, and converts to no other.
pub(super) type Brand<'p> = PhantomData<fn(&'p ()) -> &'p ()>;

/// A bit that the prover knows and cannot alter. The sum of two, `a ^ b`, costs nothing.
///
/// It cannot leave its proof, except as a [`Cell`]:
///
/// ```compile_fail
/// fn leak(lease: zkmbc_vole::ProverLease) {
///     let mut wire = None;
///     _ = lease.prove(b"", &[], |gates| wire = Some(gates.one()));
/// }
/// ```
#[derive(Clone, Copy, Default, bytemuck::TransparentWrapper)]
#[repr(transparent)]
#[transparent(Block)]
pub struct Wire<'p>(pub(crate) Block, Brand<'p>);

impl zeroize::DefaultIsZeroes for Wire<'_> {}

impl Wire<'_> {
    /// The constant 0.
    pub const ZERO: Self = Self::new(Block::ZERO);

    pub(super) const fn new(block: Block) -> Self {
        Self(block, PhantomData)
    }

    /// Adds the first of `from` to all of `to`, four at a time to fill a register.
    #[inline(always)]
    pub fn add(to: &mut [Self], from: &[Self]) {
        let (from, from_rest) = from[..to.len()].as_chunks::<4>();
        let (to, rest) = to.as_chunks_mut::<4>();
        for (to, from) in to.iter_mut().zip(from) {
            *to = [
                to[0] ^ from[0],
                to[1] ^ from[1],
                to[2] ^ from[2],
                to[3] ^ from[3],
            ];
        }
        (rest.iter_mut().zip(from_rest)).for_each(|(to, from)| *to ^= *from);
    }

    /// This times `public`, which must be a sum of constants and of their products.
    #[inline]
    pub fn times_public(self, public: Self) -> Self {
        Self::new(
            self.0
                .and(u64::from(public.0 != Block::ZERO).wrapping_neg()),
        )
    }
}

impl BitXor for Wire<'_> {
    type Output = Self;

    #[inline]
    fn bitxor(self, other: Self) -> Self {
        Self::new(self.0 ^ other.0)
    }
}

impl BitXorAssign for Wire<'_> {
    #[inline]
    fn bitxor_assign(&mut self, other: Self) {
        self.0 ^= other.0;
    }
}

/// Wires that one proof keeps for later ones. A verifier gets it only from a valid proof.
#[derive(Clone)]
pub struct Cell {
    pub(crate) wires: Secrets,
    /// In another association its wires would leak. A cell of constants belongs to none.
    pub(crate) session: Option<Digest>,
    /// Covers all that fixed its values. A later proof's challenges follow from it, or else the
    /// prover could work those out first, and then choose values whose errors cancel.
    pub(crate) origin: Digest,
}

impl Cell {
    /// Wires that are all 0, for a cell that no proof has written yet.
    pub fn zeros(bits: usize) -> Self {
        Self {
            wires: block::zeros(bits),
            session: None,
            origin: Digest::default(),
        }
    }

    /// Some wires of some cells side by side, and then zeros up to `bits`. It costs no proof, so
    /// both ends must choose the same wires. `None` if they are not there, or are of two associations.
    pub fn join(parts: &[(&Self, Range<usize>)], bits: usize) -> Option<Self> {
        let (mut joined, mut at) = (Self::zeros(bits), 0);
        for (cell, wires) in parts {
            if cell
                .session
                .zip(joined.session)
                .is_some_and(|(a, b)| a != b)
            {
                return None;
            }
            joined.session = joined.session.or(cell.session);
            let to = joined.wires.get_mut(at..at + wires.len())?;
            to.copy_from_slice(cell.wires.get(wires.clone())?);
            at += wires.len();
            let place = [wires.start as u64, wires.end as u64].map(u64::to_le_bytes);
            let parts = [&joined.origin[..], &cell.origin, place.as_flattened()];
            joined.origin = hash::digest("joined cell", &parts);
        }
        Some(joined)
    }

    /// How many wires it has.
    pub fn bits(&self) -> usize {
        self.wires.len()
    }
}
