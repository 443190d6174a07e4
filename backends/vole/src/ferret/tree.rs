//! One tree of noise (Half-Tree; Guo and others, Eurocrypt 2023).
//!
//! A node's children are its hash and the node plus its hash, so every level of the verifier's tree
//! sums to `Δ`. The prover's tree is the same, except that one node on each level is off by `Δ`.
//! Bit `i` of a leaf's index is its side on level `i`.

use crate::block::{self, Block, Secrets};
use crate::prg::Prg;

pub(crate) const DEPTH: usize = 10;
pub(crate) const LEAVES: usize = 1 << DEPTH;

/// Replaces a level by its children, with the left ones first. Gives the sum of those.
fn split(hash: &Prg, level: usize, nodes: &mut [Block]) -> Block {
    let (left, right) = nodes[..2 << level].split_at_mut(1 << level);
    hash.split(left, right)
}

/// The verifier's leaves, which are keys. Gives the sum of the left nodes of each level.
#[inline(always)]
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
pub(super) struct HoleMasks(Secrets);

impl HoleMasks {
    pub fn new() -> Self {
        Self(block::zeros(LEAVES))
    }

    /// Adds `error` to both children of the hole, and moves on to the one that `tag` chooses.
    #[inline(always)]
    fn descend(&mut self, level: usize, tag: Block, error: Block, nodes: &mut [Block]) {
        let (count, on_left) = (1 << level, Block([block::mask(tag.low_bit()); 2]));
        let (left, right) = nodes[..2 * count].split_at_mut(count);
        let (masks, right_masks) = self.0[..2 * count].split_at_mut(count);
        for at in 0..count {
            let mask = masks[at];
            left[at] ^= error & mask;
            right[at] ^= error & mask;
            (masks[at], right_masks[at]) = (mask & on_left, mask & on_left ^ mask);
        }
    }
}

/// The prover's leaves, which are tags. Exactly one has its bit set, whatever `corrections` holds.
#[inline(always)]
pub(super) fn grow_punctured(
    hash: &Prg,
    corrections: &[Block],
    tags: &[Block],
    masks: &mut HoleMasks,
    leaves: &mut [Block],
) {
    leaves[..2].fill(Block::ZERO);
    masks.0[0] = Block([u64::MAX; 2]);
    masks.descend(0, tags[0], corrections[0] ^ tags[0], leaves);
    for level in 1..DEPTH {
        // Our levels sum to zero, so both sides are off by the same amount.
        let error = corrections[level] ^ tags[level] ^ split(hash, level, leaves);
        masks.descend(level, tags[level], error, leaves);
    }
    for (leaf, mask) in leaves.iter_mut().zip(masks.0.iter()) {
        *leaf ^= (*leaf ^ *mask) & Block::ONE;
    }
}
