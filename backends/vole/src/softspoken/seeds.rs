//! From four transfers, sixteen seeds of which the verifier learns all but one.
//!
//! They are the leaves of a tree. Each transfer opens the sum of one side of a level.

use zeroize::Zeroizing;

use crate::Error;
use crate::block::{self, Block};
use crate::hash::{self, Digest};
use crate::message::Reader;

pub(super) const DEPTH: usize = 4;
pub(super) const LEAVES: usize = 1 << DEPTH;
pub(super) const LENGTH: usize = DEPTH * 2 * size_of::<Block>() + 2 * size_of::<Digest>();

/// Bit `i` of a leaf's index is its side on level `i`.
pub(super) type Leaves = Zeroizing<[Block; LEAVES]>;

/// Makes each hash of each tree of each association a different function.
pub(super) struct Salt<'a> {
    pub session: &'a Digest,
    pub tree: u8,
}

impl Salt<'_> {
    fn hash(&self, label: &str, level: usize, node: Block) -> [Block; 2] {
        let parts = [self.session, &[self.tree, level as u8][..], node.bytes()];
        bytemuck::cast(hash::digest(label, &parts))
    }

    /// Replaces a level by its children, and gives the left and the right ones.
    fn split<'a>(&self, level: usize, nodes: &'a mut Leaves) -> [&'a mut [Block]; 2] {
        let (left, right) = nodes[..2 << level].split_at_mut(1 << level);
        for (left, right) in left.iter_mut().zip(&mut *right) {
            [*left, *right] = self.hash("seed node", level, *left);
        }
        [left, right]
    }

    fn commitments(&self, leaves: &Leaves) -> [[Block; 2]; LEAVES] {
        leaves.map(|leaf| self.hash("seed commitment", DEPTH, leaf))
    }

    fn seeds(&self, leaves: &Leaves) -> Leaves {
        Zeroizing::new(leaves.map(|leaf| self.hash("seed", DEPTH, leaf)[0]))
    }
}

fn total(commitments: &[[Block; 2]]) -> [Block; 2] {
    (commitments.iter()).fold([Block::ZERO; 2], |sum, it| [sum[0] ^ it[0], sum[1] ^ it[1]])
}

fn digest(commitments: &[[Block; 2]]) -> Digest {
    hash::digest("seed commitments", &[bytemuck::cast_slice(commitments)])
}

/// `keys` holds both keys of each transfer.
pub(super) fn send(salt: &Salt, keys: &[Block], out: &mut Vec<u8>) -> Leaves {
    let mut nodes = Leaves::default();
    nodes[0] = hash::block("seed root", &[&*hash::random_seed()]);
    for (level, keys) in keys.chunks_exact(2).enumerate() {
        let [left, right] = salt.split(level, &mut nodes);
        // Who chooses a side learns the sum of the other.
        out.extend((block::sum(right) ^ keys[0]).bytes());
        out.extend((block::sum(left) ^ keys[1]).bytes());
    }
    let commitments = salt.commitments(&nodes);
    out.extend(bytemuck::bytes_of(&total(&commitments)));
    out.extend(digest(&commitments));
    salt.seeds(&nodes)
}

/// The seed at index `hole` is not the prover's. Nothing here branches or indexes on `hole`.
pub(super) fn receive(
    salt: &Salt,
    hole: u64,
    keys: &[Block],
    from: &mut Reader,
) -> Result<Leaves, Error> {
    let is_hole = |index: u64, width: u64| block::mask(u64::from(index == hole & (width - 1)));
    let mut nodes = Leaves::default();
    for (level, key) in keys.iter().enumerate() {
        let [left, right] = salt.split(level, &mut nodes);
        let [right_sum, left_sum]: [Block; 2] = from.read();
        let on_right = block::mask(hole >> level);
        let left_error = (left_sum ^ block::sum(left)).and(on_right);
        let error = *key ^ left_error ^ (right_sum ^ block::sum(right)).and(!on_right);
        // This mends the hole's sibling, and leaves the hole as wrong as it was.
        for (index, (left, right)) in (0..).zip(left.iter_mut().zip(right)) {
            let error = error.and(is_hole(index, 1 << level));
            *left ^= error;
            *right ^= error;
        }
    }

    let mut commitments = salt.commitments(&nodes);
    let error = total(&[from.read(), total(&commitments)]);
    for (index, commitment) in (0..).zip(&mut commitments) {
        block::add_masked(commitment, &error, is_hole(index, LEAVES as u64));
    }
    let is_consistent = hash::equal(&digest(&commitments), &from.read::<Digest>());
    (is_consistent.then(|| salt.seeds(&nodes))).ok_or(Error::SeedTrees)
}
