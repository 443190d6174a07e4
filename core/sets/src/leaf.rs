//! The hash of an interval `[lo, hi)`, from the limbs of its bounds:
//!
//! `P(LEAF_TAG, lo0, hi0, P(lo1, hi1, .., lo3, hi3, P(lo4, hi4, .., lo8, hi8)))`
//!
//! Most names fit the first limb, so the inner hashes are nearly always those of zeros.
//! Nodes have eight inputs and no hash here does, so a leaf cannot pass for a node.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::LazyLock;
use std::vec::IntoIter;

use zkmbc_poseidon::{Scalar, hash, hash_chunks};

use crate::intervals::Interval;
use crate::key::{KEY_LIMBS, LIMB_BYTES, key_limbs};

/// The first input of a leaf's outer hash: "leaf" in ASCII.
pub const LEAF_TAG: u64 = 0x6c65_6166;

const MIDDLE: Range<usize> = 1..4;
const INNER: Range<usize> = 4..KEY_LIMBS;

static ZERO_INNER: LazyLock<Scalar> = LazyLock::new(|| hash(&[Scalar::zero(); 10]));
static ZERO_MIDDLE: LazyLock<Scalar> = LazyLock::new(|| {
    let mut inputs = [Scalar::zero(); 7];
    inputs[6] = *ZERO_INNER;
    hash(&inputs)
});

pub(crate) fn hash_leaves(intervals: &[Interval]) -> Vec<Scalar> {
    let reaches = |interval: &Interval, limbs: &Range<usize>| {
        (interval.iter()).any(|bound| bound.len() > limbs.start * LIMB_BYTES)
    };
    let pairs = |interval: &Interval, limbs: Range<usize>| {
        let [low, high] = interval.each_ref().map(|bound| key_limbs(bound));
        limbs.flat_map(move |limb| [low[limb], high[limb]])
    };

    let mut inputs = Vec::new();
    for interval in intervals.iter().filter(|it| reaches(it, &INNER)) {
        inputs.extend(pairs(interval, INNER));
    }
    let mut inner = hash_some(&inputs, 10);

    inputs.clear();
    for interval in intervals.iter().filter(|it| reaches(it, &MIDDLE)) {
        inputs.extend(pairs(interval, MIDDLE));
        let tail = inner.next_if(|_| reaches(interval, &INNER));
        inputs.push(tail.unwrap_or(*ZERO_INNER));
    }
    let mut middle = hash_some(&inputs, 7);

    inputs.clear();
    let tag = Scalar::from(LEAF_TAG);
    for interval in intervals {
        let [low, high] = interval.each_ref().map(|bound| key_limbs(bound)[0]);
        let tail = middle.next_if(|_| reaches(interval, &MIDDLE));
        inputs.extend([tag, low, high, tail.unwrap_or(*ZERO_MIDDLE)]);
    }
    hash_chunks(&inputs, 4)
}

fn hash_some(inputs: &[Scalar], arity: usize) -> Peekable<IntoIter<Scalar>> {
    hash_chunks(inputs, arity).into_iter().peekable()
}
