//! The Merkle tree over a set's intervals.
//!
//! The two lowest levels, which are 98% of the tree, are not kept: a lookup hashes the one
//! block of 64 leaves that it needs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use zkmbc_poseidon::{Scalar, hash, hash_chunks};

use crate::intervals::{BLOCK, Interval, Intervals};
use crate::key::{self, key_limbs};
use crate::leaf::hash_leaves;
use crate::{Error, NameSet};

/// Children of a node.
pub const ARITY: usize = 8;
/// Room for two million names.
pub const DEFAULT_DEPTH: usize = 7;
pub const MAX_DEPTH: usize = 8;

const BLOCK_LEVELS: usize = BLOCK.ilog(ARITY) as usize;
/// Blocks that one task hashes: enough to fill vector lanes on every level.
const BATCH: usize = 16;

/// The node above nothing but empty intervals, for each level from the leaves up.
static EMPTY: LazyLock<Vec<Scalar>> = LazyLock::new(|| {
    let leaf = hash_leaves(&[Interval::default()]).pop();
    std::iter::successors(leaf, |&below| Some(hash(&[below; ARITY])))
        .take(MAX_DEPTH + 1)
        .collect()
});

/// How many entries a set may have so that it and its complement both fit a tree this deep.
pub fn capacity(depth: usize) -> u64 {
    leaf_slots(depth) - 1
}

/// The least depth with that [`capacity`], or `None` past [`MAX_DEPTH`].
pub fn depth_for(entries: u64) -> Option<usize> {
    (1..=MAX_DEPTH).find(|&depth| entries <= capacity(depth))
}

pub(crate) fn leaf_slots(depth: usize) -> u64 {
    (ARITY as u64).pow(depth.min(MAX_DEPTH) as u32)
}

/// A set's intervals in order, then empty ones, hashed up to one root. Clones share storage.
#[derive(Clone)]
pub struct Tree {
    set: NameSet,
    depth: usize,
    intervals: Arc<Intervals>,
    /// From the blocks' nodes up to the root, without the empty nodes at each level's end.
    levels: Arc<Vec<Vec<Scalar>>>,
}

impl Tree {
    /// Hashes on all cores. `progress` is told how many leaves are done, of how many.
    pub fn build(
        set: &NameSet,
        depth: usize,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        check_fit(set, depth)?;
        let intervals = Intervals::of(set);
        let blocks: Vec<usize> = (0..intervals.block_count()).collect();
        let done = AtomicU64::new(0);
        let hash_batch = |batch: &[usize]| {
            let leaves: Vec<Interval> = batch.iter().flat_map(|&i| intervals.block(i)).collect();
            let levels = 0..depth.min(BLOCK_LEVELS);
            let nodes = levels.fold(hash_leaves(&leaves), |nodes, level| parents(&nodes, level));
            let count = leaves.len() as u64;
            let total = set.len() as u64;
            progress(done.fetch_add(count, Ordering::Relaxed) + count, total);
            nodes
        };
        let nodes = blocks.par_chunks(BATCH).flat_map_iter(hash_batch).collect();
        Ok(Self::assemble(set.clone(), depth, intervals, nodes))
    }

    /// Takes the blocks' nodes on trust: [`Self::verify`] checks them.
    pub(crate) fn assemble(
        set: NameSet,
        depth: usize,
        intervals: Intervals,
        block_nodes: Vec<Scalar>,
    ) -> Self {
        let mut levels = vec![block_nodes];
        for level in BLOCK_LEVELS..depth {
            let batches = levels[level - BLOCK_LEVELS].par_chunks(BLOCK * ARITY);
            let above = batches.flat_map_iter(|nodes| parents(nodes, level));
            levels.push(above.collect());
        }
        Self {
            set,
            depth,
            intervals: Arc::new(intervals),
            levels: Arc::new(levels),
        }
    }

    pub fn root(&self) -> Scalar {
        let top = self.levels.last().and_then(|level| level.first());
        *top.unwrap_or(&EMPTY[self.depth])
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The names that have a path.
    pub fn set(&self) -> &NameSet {
        &self.set
    }

    pub fn leaf_count(&self) -> usize {
        self.set.len()
    }

    pub(crate) fn block_nodes(&self) -> &[Scalar] {
        &self.levels[0]
    }

    /// Checks that a tree that was read from bytes has the root of its set, by building it again.
    pub fn verify(&self, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<(), Error> {
        if Self::build(&self.set, self.depth, progress)?.root() != self.root() {
            return Err(Error::Damaged("its names do not hash to its root"));
        }
        Ok(())
    }

    /// The witness for a key, given as limbs: the limbs of the lower bound and of the upper one,
    /// then for each level from the leaf up the position and all eight children.
    /// If no leaf holds the key, it is the witness of a leaf nearby.
    pub fn path(&self, key: &[Scalar]) -> Vec<Scalar> {
        let key = key::from_limbs(key);
        let block = self.intervals.find_block(&key);
        let leaves = self.intervals.block(block);
        let mut index = (leaves.partition_point(|[low, _]| *low <= key)).saturating_sub(1);
        let bounds = leaves.get(index).cloned().unwrap_or_default();
        let mut path = bounds.map(|bound| key_limbs(&bound)).concat();

        let leaf_nodes = hash_leaves(&leaves);
        let inner_nodes = parents(&leaf_nodes, 0);
        let levels = [&leaf_nodes, &inner_nodes].into_iter().chain(&*self.levels);
        for (level, nodes) in levels.enumerate().take(self.depth) {
            if level == BLOCK_LEVELS {
                index = block;
            }
            let first = index - index % ARITY;
            path.push(Scalar::from((index % ARITY) as u64));
            path.extend((first..first + ARITY).map(|i| nodes.get(i).unwrap_or(&EMPTY[level])));
            index /= ARITY;
        }
        path
    }
}

pub(crate) fn check_fit(set: &NameSet, depth: usize) -> Result<(), Error> {
    if !(1..=MAX_DEPTH).contains(&depth) {
        return Err(Error::Depth(depth));
    }
    if set.len() as u64 > leaf_slots(depth) {
        return Err(Error::Capacity {
            entries: set.marks.len() as u64,
            capacity: capacity(depth),
        });
    }
    if set.marks.byte_len() > crate::encoding::MAX_KEY_BYTES {
        return Err(Error::SetSize);
    }
    Ok(())
}

fn parents(nodes: &[Scalar], level: usize) -> Vec<Scalar> {
    let mut children = nodes.to_vec();
    children.resize(nodes.len().next_multiple_of(ARITY), EMPTY[level]);
    hash_chunks(&children, ARITY)
}

impl std::fmt::Debug for Tree {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Tree"))
            .field("depth", &self.depth)
            .field("root", &self.root())
            .field("set", &self.set)
            .finish()
    }
}
