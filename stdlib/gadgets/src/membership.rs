//! Membership in a set of intervals, held as the leaves of a Poseidon Merkle tree.

use ff::Field;
use zkmbc_ir::{Builder, Target, Term};
use zkmbc_r1cs::Scalar;
use zkmbc_sets::{ARITY, KEY_BYTES, KEY_LIMBS, LEAF_TAG, LIMB_BYTES};

use crate::limbs::{Comparison, Order};
use crate::{aes, bytes, poseidon, salted_membership};

/// True only if `key` (at most 279 bytes, the rest being zero) lies in a leaf under `root`.
///
/// A prover can always make it false, so it must not be used under a negation. `tree` is
/// the tree's number in the prover's oracle, and `depth` counts the levels above the leaves.
/// On bits the tree is the salted one, and `root` is a tuple of its salt's bytes.
pub fn contains(b: &Builder, tree: usize, depth: usize, root: Term, key: &[Term]) -> Term {
    if b.target() == Target::Bits {
        let salt = b.elements(root).expect("a salt is a tuple");
        let key = if key.is_empty() { &[b.byte(0)] } else { key };
        let encrypt = |key: &[Term], block: &[Term]| aes::RoundKeys::new(b, key).encrypt(b, block);
        return salted_membership::contains(b, tree, depth, &salt, key, encrypt);
    }
    assert!(key.len() <= KEY_BYTES);
    let mut padded = key.to_vec();
    padded.resize(KEY_BYTES, b.byte(0));
    let key = bytes::pack(b, &padded);

    let answer = b.lookup(tree, &key, 2 * KEY_LIMBS + depth * (1 + ARITY));
    let (bounds, path) = answer.split_at(2 * KEY_LIMBS);
    let (low, high) = bounds.split_at(KEY_LIMBS);
    b.stage("merkle path", || {
        let climb = |node, level: &[Term]| {
            // Which child the node is does not matter, so the position is not read.
            let children = &level[1..];
            assert_child(b, node, children);
            poseidon::hash(b, children)
        };
        let top = path.chunks(1 + ARITY).fold(leaf_hash(b, low, high), climb);
        b.assert("the path ends at the set's root", b.eq(top, root));
    });
    // The bounds need no range check: the root fixes them, and the verifier built the tree.
    b.stage("interval", || {
        in_interval(b, low, &key, high, 8 * LIMB_BYTES as u32)
    })
}

/// True only if `low <= key < high`, and for the honest prover exactly then.
/// See [`Comparison`] for what the limbs must satisfy.
pub fn in_interval(b: &Builder, low: &[Term], key: &[Term], high: &[Term], limb_bits: u32) -> Term {
    let from = Comparison {
        left: low,
        order: Order::LessOrEqual,
        right: key,
        limb_bits,
    };
    let until = Comparison {
        left: key,
        order: Order::Less,
        right: high,
        limb_bits,
    };
    let member = b.hint("member", b.and(from.holds(b), until.holds(b)));
    from.assert_if(b, "the key is not below its interval", member);
    until.assert_if(b, "the key is below its interval's end", member);
    member
}

/// Leaves hash 4 elements and nodes 8, so neither can pass for the other.
fn leaf_hash(b: &Builder, low: &[Term], high: &[Term]) -> Term {
    let limbs: Vec<_> = low
        .iter()
        .zip(high)
        .flat_map(|(&low, &high)| [low, high])
        .collect();
    let tail = poseidon::hash(b, &limbs[8..]);
    let middle = poseidon::hash(b, &[&limbs[2..8], &[tail]].concat());
    poseidon::hash(
        b,
        &[b.field(Scalar::from(LEAF_TAG)), limbs[0], limbs[1], middle],
    )
}

/// Asserts that `node` is one of `children`.
pub fn assert_child(b: &Builder, node: Term, children: &[Term]) {
    let differences = children.iter().map(|&child| b.field_sub(child, node));
    let product = differences.fold(b.field(Scalar::ONE), |product, difference| {
        b.field_mul(product, difference)
    });
    b.assert(
        "each node of the path is a child of the next",
        b.eq(product, b.field(Scalar::ZERO)),
    );
}
