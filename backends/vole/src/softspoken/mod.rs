//! The first correlations, from the base transfers (SoftSpokenOT; Roy, CRYPTO 2022).
//!
//! A correlation is a key `K` at the verifier and a tag `K + bΔ` at the prover. The lowest bit of
//! `Δ` is 1 and that of every key is 0, so a tag's lowest bit is `b`.
//!
//! They are made as 128 rows, one for each bit of `Δ`, and then transposed.

mod seeds;

use seeds::{DEPTH, Leaves, Salt};
use zeroize::Zeroize;

use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest};
use crate::message::Reader;
use crate::prg::Prg;
use crate::{Error, ferret, field};

const TREES: usize = 128 / DEPTH;
const USEFUL: usize = ferret::BASE.div_ceil(128);
/// The check's challenge is a hash that the prover can try again and again, so it is 256 bits wide.
/// One more block at the end of each row hides each half.
const ROW: usize = USEFUL + 2;
const ROW_LENGTH: usize = ROW * size_of::<Block>();

pub(crate) const SEEDS_LENGTH: usize = TREES * seeds::LENGTH;
pub(crate) const CORRECTIONS_LENGTH: usize = (TREES - 1) * ROW_LENGTH;
pub(crate) const CHECK_LENGTH: usize = 2 * size_of::<Block>() + size_of::<Digest>();
pub(crate) const LENGTH: usize = SEEDS_LENGTH + CORRECTIONS_LENGTH + CHECK_LENGTH;

/// Row `i` gets the streams of the seeds whose index has bit `i`. Gives the sum of all streams.
fn expand(seeds: &Leaves, rows: &mut [Block]) -> Secrets {
    let (mut total, mut stream) = (block::zeros(ROW), block::zeros(ROW));
    for (index, seed) in seeds.iter().enumerate() {
        Prg::new(*seed).fill(0, &mut stream);
        block::add(&mut total, &stream);
        let rows = rows.chunks_exact_mut(ROW).enumerate();
        for (_, row) in rows.filter(|(bit, _)| index >> bit & 1 == 1) {
            block::add(row, &stream);
        }
    }
    total
}

/// A linear hash of a row, drawn from all that the prover has sent.
struct RowHash(Vec<Block>);

impl RowHash {
    fn new(session: &Digest, sent: &[u8]) -> Self {
        let challenge = hash::digest("row hash", &[session, sent]);
        let mut coefficients = vec![Block::ZERO; 2 * USEFUL];
        let keys: [Block; 2] = bytemuck::cast(challenge);
        for (key, half) in keys.into_iter().zip(coefficients.chunks_exact_mut(USEFUL)) {
            Prg::new(key).fill(0, half);
        }
        Self(coefficients)
    }

    fn of(&self, row: &[Block]) -> [Block; 2] {
        let (row, masks) = row.split_at(USEFUL);
        [0, 1].map(|i| field::inner_product(row, &self.0[i * USEFUL..][..USEFUL]) ^ masks[i])
    }

    fn of_each(&self, rows: &[Block]) -> Vec<[Block; 2]> {
        rows.chunks_exact(ROW).map(|row| self.of(row)).collect()
    }
}

fn digest(hashes: &[[Block; 2]]) -> Digest {
    hash::digest("rows", &[bytemuck::cast_slice(hashes)])
}

/// The columns, with `low_bits` in place of the first row.
fn columns(rows: &mut [Block], low_bits: &[Block]) -> Secrets {
    rows[..ROW].copy_from_slice(low_bits);
    let mut columns = block::zeros(ferret::BASE);
    let mut square = [Block::ZERO; 128];
    for (at, columns) in columns.chunks_mut(128).enumerate() {
        (square.iter_mut().zip(rows.chunks_exact(ROW))).for_each(|(to, row)| *to = row[at]);
        block::transpose(&mut square);
        columns.copy_from_slice(&square[..columns.len()]);
    }
    square.zeroize();
    columns
}

/// The prover's rows, between its corrections and its check.
pub(crate) struct Rows {
    rows: Secrets,
    bits: Secrets,
}

impl Rows {
    pub fn send(session: &Digest, keys: &[Block], out: &mut Vec<u8>) -> Self {
        let trees = (0..).zip(keys.chunks_exact(2 * DEPTH));
        let trees = trees.map(|(tree, keys)| seeds::send(&Salt { session, tree }, keys, out));
        let trees: Vec<_> = trees.collect();
        let mut rows = block::zeros(128 * ROW);
        let (first, rest) = rows.split_at_mut(DEPTH * ROW);
        let bits = expand(&trees[0], first);
        for (seeds, rows) in trees[1..].iter().zip(rest.chunks_exact_mut(DEPTH * ROW)) {
            let mut correction = expand(seeds, rows);
            block::add(&mut correction, &bits);
            out.extend(bytemuck::cast_slice::<_, u8>(&correction));
        }
        Self { rows, bits }
    }

    /// Shows that every tree was corrected to the same bits, and gives the tags.
    pub fn finish(mut self, session: &Digest, message: &mut Vec<u8>) -> Secrets {
        let hash = RowHash::new(session, message);
        message.extend(bytemuck::bytes_of(&hash.of(&self.bits)));
        message.extend(digest(&hash.of_each(&self.rows)));
        columns(&mut self.rows, &self.bits)
    }
}

/// Gives the keys. `from` reads the end of `message`.
pub(crate) fn receive(
    session: &Digest,
    delta: Block,
    keys: &[Block],
    message: &[u8],
    from: &mut Reader,
) -> Result<Secrets, Error> {
    let delta_from = |bit: usize| (delta.to_u128() >> bit) as u64;
    // Every tree is read before any verdict, so that its time does not say which one failed.
    let trees = (0..).zip(keys.chunks_exact(DEPTH)).map(|(tree, keys)| {
        let hole = delta_from(usize::from(tree) * DEPTH);
        seeds::receive(&Salt { session, tree }, hole, keys, from)
    });
    let trees: Vec<_> = trees.collect();
    if trees.iter().fold(false, |failed, it| failed | it.is_err()) {
        return Err(Error::SeedTrees);
    }

    let mut rows = block::zeros(128 * ROW);
    let groups = trees
        .iter()
        .flatten()
        .zip(rows.chunks_exact_mut(DEPTH * ROW));
    for (tree, (seeds, rows)) in groups.enumerate() {
        let mut bits = expand(seeds, rows);
        if tree > 0 {
            bits.iter_mut().for_each(|it| *it ^= from.read());
        }
        // The unknown seed's stream enters each row twice or not at all.
        for (bit, row) in rows.chunks_exact_mut(ROW).enumerate() {
            block::add_masked(row, &bits, block::mask(delta_from(tree * DEPTH + bit)));
        }
    }

    let hash = RowHash::new(session, &message[..message.len() - CHECK_LENGTH]);
    let (mut hashes, of_bits) = (hash.of_each(&rows), from.read::<[Block; 2]>());
    for (bit, hash) in hashes.iter_mut().enumerate() {
        block::add_masked(hash, &of_bits, block::mask(delta_from(bit)));
    }
    let is_consistent = hash::equal(&digest(&hashes), &from.read::<Digest>());
    let keys = is_consistent.then(|| columns(&mut rows, &[Block::ZERO; ROW]));
    keys.ok_or(Error::Extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_row_hash_follows_what_was_sent_and_is_masked() {
        let mut row = [Block::ONE; ROW];
        let of = |sent: &[u8], row: &[Block]| RowHash::new(&[0; 32], sent).of(row);
        let (first, other) = (of(b"a", &row), of(b"b", &row));
        assert!(first[0] != other[0] && first[1] != other[1] && first[0] != first[1]);
        row[USEFUL..].fill(Block::ZERO);
        assert_eq!(of(b"a", &row), first.map(|it| it ^ Block::ONE));
    }
}
