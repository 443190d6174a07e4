//! Membership on bits: the twin of [`zkmbc_sets::salted`].

use zkmbc_ir::{Builder, Term};
use zkmbc_sets::salted::{CHUNK, INNER, MAX_HEIGHT, NODE, POSITION, chunks_for, path_levels};

use crate::bytes;

/// See [`crate::membership::contains`]. `key` has at least one byte, and `encrypt` is AES-256,
/// of a key and a block.
pub fn contains(
    b: &Builder,
    tree: usize,
    height: usize,
    salt: &[Term],
    key: &[Term],
    encrypt: impl Fn(&[Term], &[Term]) -> Vec<Term>,
) -> Term {
    assert!(!key.is_empty() && (1..=MAX_HEIGHT).contains(&height));
    let (count, levels) = (chunks_for(key.len()), path_levels(height));
    let answer = b.lookup(
        tree,
        key,
        POSITION + count * 2 * CHUNK + (1 + levels) * NODE,
    );
    let (position, rest) = answer.split_at(POSITION);
    let (chunks, rest) = rest.split_at(count * 2 * CHUNK);
    let (later, siblings) = rest.split_at(NODE);
    let position = b.extract(b.concat(position), height as u32 - 1, 0);
    let hash = |halves: [&[Term]; 2], kind: usize, position: Term| {
        let place = b.concat(&[b.byte(kind as u8), b.zext(position, MAX_HEIGHT as u32)]);
        let place = [vec![b.byte(0); NODE - 4], bytes::big_endian(b, place)].concat();
        let block = encrypt(&halves.concat(), &bytes::xor(b, &place, salt));
        bytes::xor(b, &block, &place)
    };

    b.stage("salted path", || {
        let present = present_chunks(b, chunks);
        let mut node = later.to_vec();
        for (index, chunk) in chunks.chunks(2 * CHUNK).enumerate().rev() {
            let hashed = hash([chunk, &node], index, position);
            node = hashed
                .into_iter()
                .map(|it| b.ite(present[index], it, b.byte(0)))
                .collect();
        }
        for (level, sibling) in (0..).zip(siblings.chunks(NODE)) {
            let is_right = b.bit(position, level);
            let left = Vec::from_iter((0..NODE).map(|it| b.ite(is_right, sibling[it], node[it])));
            let right = bytes::xor(b, &bytes::xor(b, &node, sibling), &left);
            let above = b.extract(position, height as u32 - 1, level + 1);
            node = hash([&left, &right], INNER + level as usize + 1, above);
        }
        let index = b.extract(position, height as u32 - 1, levels as u32);
        b.assert(
            "the path ends in the set's table",
            b.is_entry(tree, index, &node),
        );
    });
    b.stage("interval", || {
        let [low, high] = [0, 1].map(|which| {
            Vec::from_iter(
                chunks
                    .chunks(CHUNK)
                    .skip(which)
                    .step_by(2)
                    .flatten()
                    .copied(),
            )
        });
        // A bound has no zero before its end, so the zero after the key settles any tie.
        let key = [key, &[b.byte(0)]].concat();
        b.and(
            b.not(is_less(b, &key, &low[..key.len()])),
            is_less(b, &key, &high[..key.len()]),
        )
    })
}

/// For each chunk, whether a bound reaches it. The others are not hashed, so they must be zero.
fn present_chunks(b: &Builder, chunks: &[Term]) -> Vec<Term> {
    let is_zero = |byte: Term| b.eq(byte, b.byte(0));
    let mut present = vec![b.bool(true)];
    for chunk in chunks.chunks(2 * CHUNK).skip(1) {
        let has_ended = b.eq(b.concat(&[chunk[0], chunk[CHUNK]]), b.bv(16, 0));
        let is_present = b.and(present[present.len() - 1], b.not(has_ended));
        let all_zero = b.all(&Vec::from_iter(chunk.iter().copied().map(is_zero)));
        b.assert("a bound is zero past its end", b.or(is_present, all_zero));
        present.push(is_present);
    }
    present
}

/// Of strings of one length, as big-endian numbers.
fn is_less(b: &Builder, left: &[Term], right: &[Term]) -> Term {
    let parts = left.chunks(7).zip(right.chunks(7)).rev();
    parts.fold(b.bool(false), |later, (left, right)| {
        // What follows breaks a tie, as one more bit.
        let with = |part: &[Term], bit| b.concat(&[part, &[b.from_bool(bit)]].concat());
        b.ult(with(left, b.bool(false)), with(right, later))
    })
}
