//! Claims about products, folded into one polynomial under weights that the transcript gives.
//!
//! With keys `K = M + xΔ`, the verifier's `K_a K_b + K_c Δ` is `M_a M_b + (a M_b + b M_a + M_c) Δ`
//! plus `(a b + c) Δ²`. The prover knows the lower coefficients. A false claim leaves the highest,
//! which it cannot cancel without knowing `Δ`. Four factors work alike, and claims of two are
//! raised by `Δ²` to join them.

use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest};
use crate::{field, prg::Prg};

/// The most factors in a claim.
pub const DEGREE: usize = 4;

/// Claims are folded this many at a time, so memory does not follow a circuit's size.
const PIECE: usize = 256;

/// Columns that lay 4 kB apart would share their lines of the cache.
const STRIDE: usize = PIECE + 4;

/// A queue of rows, stored by column for the kernels.
struct Columns<const N: usize> {
    blocks: Secrets,
    rows: usize,
}

impl<const N: usize> Columns<N> {
    fn new() -> Self {
        let blocks = block::zeros(N * STRIDE);
        Self { blocks, rows: 0 }
    }

    #[inline]
    fn push(&mut self, row: [Block; N]) {
        for (column, value) in self.blocks.as_chunks_mut::<STRIDE>().0.iter_mut().zip(&row) {
            column[self.rows] = *value;
        }
        self.rows += 1;
    }

    fn take(&mut self) -> [&mut [Block]; N] {
        let (rows, mut columns) = (
            std::mem::take(&mut self.rows),
            self.blocks.chunks_mut(STRIDE),
        );
        std::array::from_fn(|_| &mut columns.next().expect("there are N")[..rows])
    }
}

pub(super) struct Claims {
    pairs: Columns<3>,
    fours: Columns<8>,
    weights: Vec<Block>,
    /// Each piece's digest covers the one before, so that the pieces cannot be tried separately.
    pub transcript: Digest,
    /// From the constant coefficient up.
    pub sums: [Block; DEGREE],
}

impl Claims {
    pub fn new(transcript: Digest) -> Self {
        Self {
            pairs: Columns::new(),
            fours: Columns::new(),
            weights: vec![Block::ZERO; 2 * PIECE],
            transcript,
            sums: [Block::ZERO; DEGREE],
        }
    }

    pub fn has_room_for(&self, count: usize) -> bool {
        self.pairs.rows.max(self.fours.rows) + count <= PIECE
    }

    /// The polynomial `left right + linear Δ`.
    #[inline]
    pub fn push(&mut self, left: Block, right: Block, linear: Block) {
        self.pairs.push([left, right, linear]);
    }

    /// That `product` is the product of four bits. `masks` spread the factors' values.
    #[inline(always)]
    pub fn push_four(&mut self, [a, b, c, d]: [Block; 4], masks: [u64; 4], product: Block) {
        let (ab, cd) = (masks[0] & masks[1], masks[2] & masks[3]);
        let left = a.and(masks[1]) ^ b.and(masks[0]);
        let right = c.and(masks[3]) ^ d.and(masks[2]);
        let cubic = left.and(cd) ^ right.and(ab) ^ product;
        self.fours
            .push([a, b, c, d, left, right, Block([ab, cd]), cubic]);
    }

    /// `sent` is what the prover has committed to since the last piece.
    pub fn fold(&mut self, sent: &[u8], is_prover: bool) {
        self.transcript = hash::digest("piece", &[&self.transcript, sent]);
        // The cipher is fastest on whole runs.
        let count = (self.pairs.rows + self.fours.rows).next_multiple_of(64);
        let key = bytemuck::pod_read_unaligned(&self.transcript[..16]);
        Prg::new(key).fill(0, &mut self.weights[..count]);

        let [left, right, linear] = self.pairs.take();
        let (weights, rest) = self.weights.split_at(left.len());
        field::multiply_each(left, right);
        self.sums[2] ^= field::inner_product(left, weights);
        self.sums[3] ^= field::inner_product(linear, weights);

        // The product of `p0 + p1 Δ + ab Δ²` and `q0 + q1 Δ + cd Δ²`.
        let [p0, b, q0, d, p1, q1, values, cubic] = self.fours.take();
        let weights = &rest[..p0.len()];
        field::multiply_each(p0, b);
        field::multiply_each(q0, d);
        self.sums[3] ^= field::inner_product(cubic, weights);
        if is_prover {
            for ((to, p0), q0) in values.iter_mut().zip(&*p0).zip(&*q0) {
                *to = q0.and(to.0[0]) ^ p0.and(to.0[1]);
            }
            field::multiply_each(p1, weights);
            self.sums[2] ^= field::inner_product(values, weights) ^ field::inner_product(p1, q1);
        }
        field::multiply_each(p0, weights);
        self.sums[0] ^= field::inner_product(p0, q0);
        if is_prover {
            self.sums[1] ^= field::inner_product(p0, q1) ^ field::inner_product(p1, q0);
        }
    }
}
