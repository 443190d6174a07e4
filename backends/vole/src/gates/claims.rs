//! Claims that `a b = c`, folded into two sums under weights that the transcript gives.
//!
//! With keys `K = M + xΔ`, the verifier's `K_a K_b + K_c Δ` is `M_a M_b + (a M_b + b M_a + M_c) Δ`
//! plus `(a b + c) Δ²`. The prover knows the first two coefficients. A false claim leaves the third,
//! which it cannot cancel without knowing `Δ`.

use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest};
use crate::{field, prg::Prg};

/// Claims are folded this many at a time, so memory does not follow a circuit's size.
const PIECE: usize = 512;

pub(super) struct Claims {
    left: Secrets,
    right: Secrets,
    linear: Secrets,
    count: usize,
    weights: Vec<Block>,
    /// Each piece's digest covers the one before, so that the pieces cannot be tried separately.
    transcript: Digest,
    pub sums: [Block; 2],
}

impl Claims {
    pub fn new(transcript: Digest) -> Self {
        Self {
            left: block::zeros(PIECE),
            right: block::zeros(PIECE),
            linear: block::zeros(PIECE),
            count: 0,
            weights: vec![Block::ZERO; PIECE],
            transcript,
            sums: [Block::ZERO; 2],
        }
    }

    pub fn has_room_for(&self, count: usize) -> bool {
        self.count + count <= PIECE
    }

    #[inline]
    pub fn push(&mut self, left: Block, right: Block, linear: Block) {
        let at = self.count;
        (self.left[at], self.right[at], self.linear[at]) = (left, right, linear);
        self.count += 1;
    }

    /// `sent` is what the prover has committed to since the last piece.
    pub fn fold(&mut self, sent: &[u8]) {
        self.transcript = hash::digest("piece", &[&self.transcript, sent]);
        let count = std::mem::take(&mut self.count);
        let (weights, products) = (&mut self.weights[..count], &mut self.left[..count]);
        Prg::new(bytemuck::pod_read_unaligned(&self.transcript[..16])).fill(0, weights);
        field::multiply_each(products, &self.right[..count]);
        self.sums[0] ^= field::inner_product(products, weights);
        self.sums[1] ^= field::inner_product(&self.linear[..count], weights);
    }
}
