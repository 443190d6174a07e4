//! A set's tree for circuits on bits: binary, hashed with AES-256, and with a public table for its top.
//!
//! The verifier builds the tree, so a cheating prover needs a second preimage. All that the prover
//! chooses goes into the cipher's key, and the block is only the salt and the hash's place. So a guess
//! counts against one node of one tree, and nobody who adds names can prepare a collision.

use std::ops::Range;
use std::sync::Arc;

use aes::Aes256Enc;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use rayon::prelude::*;
use zkmbc_r1cs::{Oracle, Scalar};

use crate::intervals::{BLOCK, Interval, Intervals};
use crate::{Error, NameSet};

/// Bytes in a node and in the salt.
pub const NODE: usize = 16;
/// Bytes of each bound that one hash takes.
pub const CHUNK: usize = NODE / 2;
/// Bytes in a position.
pub const POSITION: usize = 3;
/// The most levels that the table replaces. It then has 256 kB.
pub const TABLE_LEVELS: usize = 14;
pub const MAX_HEIGHT: usize = 8 * POSITION;

/// The kind of a hash is its chunk's number, or this plus its level above the leaves.
pub const INNER: usize = 128;

/// A node with no leaf below it. Nobody can find what hashes to it.
const ABSENT: u128 = 0;

/// The height with as many leaves as a [`Tree`](crate::Tree) of this depth.
pub fn height_for(depth: usize) -> usize {
    depth * crate::ARITY.ilog2() as usize
}

/// The levels that a path climbs before it meets the table.
pub fn path_levels(height: usize) -> usize {
    height.saturating_sub(TABLE_LEVELS)
}

/// The chunks that decide a comparison with a key of so many bytes: those, and the zero after them.
pub fn chunks_for(key_len: usize) -> usize {
    (key_len + 1).div_ceil(CHUNK)
}

/// Clones share storage.
#[derive(Clone)]
pub struct SaltedTree {
    set: NameSet,
    intervals: Arc<Intervals>,
    salt: u128,
    height: usize,
    table: Arc<[u128]>,
}

/// Chunk `index` of both bounds, with zeros after their ends.
fn chunk(interval: &Interval, index: usize) -> [u8; 2 * CHUNK] {
    let mut both = [0; 2 * CHUNK];
    for (to, bound) in both.chunks_mut(CHUNK).zip(interval) {
        let part = bound.chunks(CHUNK).nth(index).unwrap_or_default();
        to[..part.len()].copy_from_slice(part);
    }
    both
}

impl SaltedTree {
    /// Hashes on all cores.
    ///
    /// The verifier must draw `salt` at random, after the set is fixed and again whenever it changes.
    pub fn build(set: &NameSet, height: usize, salt: [u8; NODE]) -> Result<Self, Error> {
        if !(1..=MAX_HEIGHT).contains(&height) {
            return Err(Error::Damaged("its height is out of range"));
        }
        let (entries, capacity) = (set.len() as u64, 1 << height);
        if entries > capacity {
            return Err(Error::Capacity { entries, capacity });
        }
        let intervals = Arc::new(Intervals::of(set));
        let mut tree = Self {
            salt: u128::from_be_bytes(salt),
            set: set.clone(),
            height,
            intervals,
            table: Arc::default(),
        };
        // A task takes whole blocks, since they are decoded whole.
        let (levels, slots) = (path_levels(tree.height), 1 << tree.height);
        let span = BLOCK.max(1 << levels).min(slots);
        let tasks = (0..slots / span).into_par_iter();
        let table: Vec<_> = tasks
            .flat_map_iter(|task| {
                tree.levels(task * span..(task + 1) * span)
                    .swap_remove(levels)
            })
            .collect();
        tree.table = table.into();
        Ok(tree)
    }

    pub fn set(&self) -> &NameSet {
        &self.set
    }

    pub fn leaf_count(&self) -> usize {
        self.set.len()
    }

    /// It has 2 to this power places for leaves.
    pub fn height(&self) -> usize {
        self.height
    }

    pub fn salt(&self) -> [u8; NODE] {
        self.salt.to_be_bytes()
    }

    pub fn table(&self) -> &Arc<[u128]> {
        &self.table
    }

    /// The place is added to the result, so that no two absent nodes are the same target.
    fn hash(&self, halves: [u128; 2], kind: usize, position: usize) -> u128 {
        let (place, mut key) = ((kind << MAX_HEIGHT | position) as u128, [0; 2 * NODE]);
        key.copy_from_slice(halves.map(u128::to_be_bytes).as_flattened());
        let mut block = (place ^ self.salt).to_be_bytes().into();
        Aes256Enc::new(&key.into()).encrypt_block(&mut block);
        u128::from_be_bytes(block.into()) ^ place
    }

    /// The chunks are hashed from the last to the first, so a circuit for short keys can start
    /// from the hash of those that it has no room for. Chunk 0 gives the leaf.
    fn hash_from(&self, first: usize, interval: &Interval, position: usize) -> u128 {
        let count = interval[0].len().max(interval[1].len()).div_ceil(CHUNK);
        (first..count.max(1)).rev().fold(0, |later, index| {
            self.hash(
                [u128::from_be_bytes(chunk(interval, index)), later],
                index,
                position,
            )
        })
    }

    /// The empty set has one empty interval, so that every key has a path.
    fn leaves(&self, places: Range<usize>) -> Vec<Interval> {
        if self.intervals.block_count() == 0 && places.start == 0 {
            return vec![Interval::default()];
        }
        let blocks = places.start / BLOCK..places.end.div_ceil(BLOCK);
        let leaves = blocks.flat_map(|it| self.intervals.block(it));
        leaves
            .skip(places.start % BLOCK)
            .take(places.len())
            .collect()
    }

    /// The nodes above these places, from the leaves up to the table.
    fn levels(&self, places: Range<usize>) -> Vec<Vec<u128>> {
        let leaves = self.leaves(places.clone());
        let leaves = places
            .clone()
            .zip(&leaves)
            .map(|(at, it)| self.hash_from(0, it, at));
        let mut levels = vec![Vec::from_iter(leaves)];
        levels[0].resize(places.len(), ABSENT);
        for level in 1..=path_levels(self.height) {
            let parent = |(children, position): (&[u128; 2], usize)| match children {
                [ABSENT, ABSENT] => ABSENT,
                _ => self.hash(*children, INNER + level, position),
            };
            let pairs = levels[level - 1].as_chunks().0.iter();
            levels.push(pairs.zip(places.start >> level..).map(parent).collect());
        }
        levels
    }

    /// The witness for a key with zeros after it: the leaf's position, its [chunks](chunks_for), the
    /// hash of the later ones, and each sibling from the leaf up. If no leaf holds the key, it is
    /// the witness of a leaf nearby.
    pub fn path(&self, padded: &[u8]) -> Vec<u8> {
        let key = &padded[..padded
            .iter()
            .rposition(|it| *it != 0)
            .map_or(0, |last| last + 1)];
        let start = self.intervals.find_block(key) * BLOCK;
        let block = self.leaves(start..start + BLOCK);
        let index = block
            .partition_point(|[low, _]| **low <= *key)
            .saturating_sub(1);
        let (position, interval, chunks) = (start + index, &block[index], chunks_for(padded.len()));

        let mut path = (position as u32).to_be_bytes()[4 - POSITION..].to_vec();
        path.extend((0..chunks).flat_map(|it| chunk(interval, it)));
        path.extend(self.hash_from(chunks, interval, position).to_be_bytes());
        let count = path_levels(self.height);
        let first = position >> count << count;
        for (level, nodes) in self.levels(first..first + (1 << count))[..count]
            .iter()
            .enumerate()
        {
            path.extend(nodes[(position - first) >> level ^ 1].to_be_bytes());
        }
        path
    }
}

/// A policy's salted trees, in the order of its circuits' roots.
#[derive(Clone, Default)]
pub struct SaltedForest(pub Vec<SaltedTree>);

impl Oracle for SaltedForest {
    fn answer(&self, _: usize, _: &[Scalar]) -> Vec<Scalar> {
        Vec::new()
    }

    fn answer_bytes(&self, set: usize, query: &[u8]) -> Vec<u8> {
        self.0.get(set).map_or(Vec::new(), |tree| tree.path(query))
    }

    fn table(&self, set: usize) -> &[u128] {
        self.0.get(set).map_or(&[], |tree| &tree.table)
    }
}
