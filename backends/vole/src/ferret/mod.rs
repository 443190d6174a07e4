//! Many correlations from few (Ferret; Yang, Weng, Lan, Zhang and Wang, CCS 2020).
//!
//! A *round* turns [`BASE`] correlations into one *batch* for each tree: the tree's leaves are the
//! noise of an LPN sample. Both ends keep a round as its seeds, and expand a batch when it is spent.
//! The first batches are the base of the next round.

mod tree;

pub(crate) use tree::LEAVES as BATCH;
use tree::{DEPTH, HoleMasks};
use zeroize::Zeroizing;

use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest, History};
use crate::message::Reader;
use crate::prg::Prg;
use crate::{Error, field, with_vectors};

/// With [`DIMENSION`] and [`DEPTH`], the most that emp-ot's estimate allows at 128 bits.
const TREES: usize = 850;
const DIMENSION: usize = 1 << u16::BITS;
/// How many correlations of the LPN secret enter each output.
const LOCALITY: usize = 10;

/// The LPN secret, then one for each level of each tree, then a mask for the check.
pub(crate) const BASE: usize = DIMENSION + TREES * DEPTH + 128;
const RESERVED_BATCHES: usize = BASE.div_ceil(BATCH);
pub(crate) const BATCHES: usize = TREES - RESERVED_BATCHES;

pub(crate) const TREES_LENGTH: usize = (1 + TREES * DEPTH) * size_of::<Block>();
pub(crate) const CHALLENGE_LENGTH: usize = 3 * size_of::<Block>();

enum Noise {
    Prover {
        corrections: Vec<Block>,
    },
    Verifier {
        delta: Zeroizing<Block>,
        first_nodes: Box<Prg>,
    },
}

/// A round whose check is not yet done.
pub(crate) struct Trees {
    base: Secrets,
    /// Gives each tree's hash a key of its own, so that no guess counts against many trees.
    hash_keys: Box<Prg>,
    noise: Noise,
}

/// Room for the work on one batch.
pub(crate) struct Scratch {
    masks: HoleMasks,
    indices: Vec<Block>,
}

impl Scratch {
    pub fn new() -> Self {
        Self {
            masks: HoleMasks::new(),
            indices: vec![Block::ZERO; BATCH * LOCALITY * size_of::<u16>() / size_of::<Block>()],
        }
    }
}

/// The random weights of the check.
fn weights(seed: Block) -> Prg {
    Prg::new(hash::block("noise weights", &[seed.bytes()]))
}

/// The history has the verifier's randomness, so no guess at `Δ` counts against many answers.
fn answer(history: &Digest, sum: Block) -> Digest {
    hash::digest("noise sum", &[history, sum.bytes()])
}

impl Trees {
    fn levels(&self, tree: usize) -> &[Block] {
        &self.base[DIMENSION + tree * DEPTH..][..DEPTH]
    }

    fn check_mask(&self) -> &[Block] {
        &self.base[BASE - 128..]
    }

    fn grow(&self, tree: usize, scratch: &mut Scratch, leaves: &mut [Block]) {
        let hash = Prg::new(self.hash_keys.at(tree));
        with_vectors(
            #[inline(always)]
            || match &self.noise {
                Noise::Prover { corrections } => {
                    let (corrections, tags) = (&corrections[tree * DEPTH..], self.levels(tree));
                    tree::grow_punctured(&hash, corrections, tags, &mut scratch.masks, leaves);
                }
                Noise::Verifier { delta, first_nodes } => {
                    tree::grow(&hash, **delta, first_nodes.at(tree), leaves);
                }
            },
        );
    }

    fn weighted_sum(&self, weights: &Prg) -> Block {
        let (mut scratch, mut leaves) = (Scratch::new(), block::zeros(BATCH));
        let mut factors = vec![Block::ZERO; BATCH];
        (0..TREES).fold(Block::ZERO, |sum, tree| {
            self.grow(tree, &mut scratch, &mut leaves);
            weights.fill(tree * BATCH, &mut factors);
            sum ^ field::inner_product(&leaves, &factors)
        })
    }

    /// The verifier starts a round.
    pub fn send(base: Secrets, delta: Block, out: &mut Vec<u8>) -> Self {
        let [public, secret]: [Block; 2] = bytemuck::cast(*hash::random_seed());
        let (hash_keys, first_nodes) = (Box::new(Prg::new(public)), Box::new(Prg::new(secret)));
        out.extend(public.bytes());
        let mut leaves = block::zeros(BATCH);
        for (tree, keys) in (0..TREES).zip(base[DIMENSION..].chunks_exact(DEPTH)) {
            let hash = Prg::new(hash_keys.at(tree));
            let mut sums = tree::grow(&hash, delta, first_nodes.at(tree), &mut leaves);
            block::add(&mut sums, keys);
            out.extend(bytemuck::bytes_of(&sums));
        }
        let delta = Zeroizing::new(delta);
        let noise = Noise::Verifier { delta, first_nodes };
        Self {
            base,
            hash_keys,
            noise,
        }
    }

    /// The prover takes the trees, and asks for a random sum of their leaves.
    pub fn challenge(
        base: Secrets,
        history: &mut History,
        from: &mut Reader,
        out: &mut Vec<u8>,
    ) -> Challenged {
        let hash_keys = Box::new(Prg::new(from.read()));
        let corrections = (0..TREES * DEPTH).map(|_| from.read()).collect();
        let noise = Noise::Prover { corrections };
        let trees = Self {
            base,
            hash_keys,
            noise,
        };

        // LPN protects the prover, so the prover draws the matrix.
        let [seed, matrix]: [Block; 2] = bytemuck::cast(*hash::random_seed());
        let weights = weights(seed);
        let (mask, mask_tag) = field::pack_with_value(trees.check_mask());
        let at_hole = |tree| weights.at(tree * BATCH + tree::hole(trees.levels(tree)));
        let masked = (0..TREES).fold(mask, |sum, tree| sum ^ at_hole(tree));
        out.extend(bytemuck::bytes_of(&[seed, matrix, masked]));
        let history = history.add(out);
        Challenged {
            expected: answer(&history, trees.weighted_sum(&weights) ^ mask_tag),
            round: Round::new(trees, matrix, history),
        }
    }

    /// The verifier answers with a hash, since the sum itself would tell a lying prover `Δ`.
    pub fn answer(
        self,
        delta: Block,
        history: Digest,
        from: &mut Reader,
        out: &mut Vec<u8>,
    ) -> Round {
        let [seed, matrix, masked]: [Block; 3] = from.read();
        let mask_key = field::pack(self.check_mask()) ^ field::multiply(masked, delta);
        out.extend(answer(
            &history,
            self.weighted_sum(&weights(seed)) ^ mask_key,
        ));
        Round::new(self, matrix, history)
    }
}

/// The prover's round, which it cannot spend before the verifier has answered.
pub(crate) struct Challenged {
    round: Round,
    expected: Digest,
}

impl Challenged {
    pub fn accept(self, from: &mut Reader) -> Result<Round, Error> {
        let is_consistent = hash::equal(&self.expected, &from.read::<Digest>());
        is_consistent.then_some(self.round).ok_or(Error::NoiseTrees)
    }
}

pub(crate) struct Round {
    trees: Trees,
    matrix: Box<Prg>,
    /// Of the association, up to this round's challenge.
    pub history: Digest,
}

impl Round {
    fn new(trees: Trees, matrix: Block, history: Digest) -> Self {
        let matrix = Box::new(Prg::new(matrix));
        Self {
            trees,
            matrix,
            history,
        }
    }

    fn sample(&self, tree: usize, scratch: &mut Scratch, out: &mut [Block]) {
        self.trees.grow(tree, scratch, out);
        let indices = &mut scratch.indices;
        self.matrix.fill(tree * indices.len(), indices);
        let secret = &self.trees.base[..DIMENSION];
        let rows: &[[u16; LOCALITY]] = bytemuck::cast_slice(indices);
        for (out, row) in out.iter_mut().zip(rows) {
            *out = (row.iter()).fold(*out, |sum, index| sum ^ secret[usize::from(*index)]);
        }
    }

    /// One of the [`BATCHES`] that proofs may spend.
    pub fn expand(&self, batch: usize, scratch: &mut Scratch, out: &mut [Block]) {
        self.sample(RESERVED_BATCHES + batch, scratch, out);
    }

    pub fn next_base(&self) -> Secrets {
        let (mut base, mut batch) = (block::zeros(BASE), block::zeros(BATCH));
        let mut scratch = Scratch::new();
        for (tree, part) in base.chunks_mut(BATCH).enumerate() {
            self.sample(tree, &mut scratch, &mut batch);
            part.copy_from_slice(&batch[..part.len()]);
        }
        base
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::Kind;

    /// With tags whose bits are all 0 but in the mask, every hole is the last leaf.
    #[test]
    fn the_challenge_hides_the_holes_and_no_correlation_serves_twice() {
        let (mut base, mut out) = (block::zeros(BASE), Vec::new());
        for (number, tag) in (0..).zip(base.iter_mut()) {
            *tag = Block([u64::from(number >= BASE as u64 - 128), number]);
        }
        let mut message = Kind::Trees.start();
        message.resize(message.len() + TREES_LENGTH, 0);
        let mut from = Kind::Trees.open(&message).unwrap();
        let challenged = Trees::challenge(base, &mut History::default(), &mut from, &mut out);

        let [seed, _, masked]: [Block; 3] = bytemuck::pod_read_unaligned(&out);
        let at_holes = (1..=TREES).map(|it| weights(seed).at(it * BATCH - 1));
        assert_eq!(
            at_holes.fold(masked, |sum, it| sum ^ it),
            Block([u64::MAX; 2])
        );

        let trees = challenged.round.trees;
        let used = (0..TREES)
            .flat_map(|it| trees.levels(it))
            .chain(trees.check_mask());
        assert!(used.map(|it| it.0[1]).eq(DIMENSION as u64..BASE as u64));
    }
}
