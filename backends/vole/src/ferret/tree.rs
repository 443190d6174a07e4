//! One tree of noise (Half-Tree; Guo and others, Eurocrypt 2023).
//!
//! A node's children are its hash and the node plus its hash, so every level of the verifier's tree
//! sums to `Δ`. The prover's tree is the same, except that one node on each level is off by `Δ`.
//! Bit `i` of a leaf's index is its side on level `i`.

use zeroize::Zeroizing;

use crate::block::{self, Block};
use crate::prg::Prg;

pub(crate) const DEPTH: usize = 10;
pub(crate) const LEAVES: usize = 1 << DEPTH;

/// Replaces a level by its children, with the left ones first. Gives the sum of those.
fn split(hash: &Prg, level: usize, nodes: &mut [Block]) -> Block {
    let (left, right) = nodes[..2 << level].split_at_mut(1 << level);
    hash.hash(left, right);
    let mut sum = Block::ZERO;
    for (left, right) in left.iter_mut().zip(right) {
        (*left, *right) = (*right, *left ^ *right);
        sum ^= *left;
    }
    sum
}

/// The verifier's leaves, which are keys. Gives the sum of the left nodes of each level.
pub(super) fn grow(hash: &Prg, delta: Block, first: Block, leaves: &mut [Block]) -> [Block; DEPTH] {
    let mut sums = [first; DEPTH];
    (leaves[0], leaves[1]) = (first, first ^ delta);
    for (level, sum) in sums.iter_mut().enumerate().skip(1) {
        *sum = split(hash, level, leaves);
    }
    leaves.iter_mut().for_each(|it| *it = it.with_low_bit(0));
    sums
}

/// The leaf whose bit is 1, which the prover's random bits choose.
pub(super) fn hole(tags: &[Block]) -> usize {
    !block::low_bits(tags).0[0] as usize % LEAVES
}

/// Masks that are set at one node of a level. They stand in for an index, which would be secret.
pub(super) struct HoleMasks(Zeroizing<[u64; LEAVES]>);

impl HoleMasks {
    pub fn new() -> Self {
        Self(Zeroizing::new([0; LEAVES]))
    }

    fn descend(&mut self, level: usize, tag: Block) {
        let on_left = block::mask(tag.low_bit());
        let (left, right) = self.0[..2 << level].split_at_mut(1 << level);
        for (left, right) in left.iter_mut().zip(right) {
            (*left, *right) = (*left & on_left, *left & !on_left);
        }
    }
}

/// The prover's leaves, which are tags. Exactly one has its bit set, whatever `corrections` holds.
pub(super) fn grow_punctured(
    hash: &Prg,
    corrections: &[Block],
    tags: &[Block],
    masks: &mut HoleMasks,
    leaves: &mut [Block],
) {
    leaves[..2].fill(corrections[0] ^ tags[0]);
    masks.0[0] = u64::MAX;
    masks.descend(0, tags[0]);
    for level in 1..DEPTH {
        // Our levels sum to zero, so both sides are off by the same amount.
        let error = corrections[level] ^ tags[level] ^ split(hash, level, leaves);
        let (left, right) = leaves[..2 << level].split_at_mut(1 << level);
        for ((left, right), mask) in left.iter_mut().zip(right).zip(masks.0.iter()) {
            *left ^= error.and(*mask);
            *right ^= error.and(*mask);
        }
        masks.descend(level, tags[level]);
    }
    for (leaf, mask) in leaves.iter_mut().zip(masks.0.iter()) {
        *leaf = leaf.with_low_bit(*mask);
    }
}
