//! Interval membership against the order of byte strings, and Merkle paths.

use zkmbc_gadgets::{membership, poseidon};
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_sets::{ARITY, KEY_BYTES, KEY_LIMBS, LEAF_TAG, LIMB_BYTES};

use super::instance::Instance;
use super::{element_of, octets};
use crate::contract::{Contract, Gadget, Specification};
use crate::formula::Strategy;

const DEPTH: usize = 2;

pub(super) fn gadgets() -> Vec<Gadget> {
    let name = format!("membership/interval, {KEY_BYTES} bytes");
    vec![
        Gadget::new(&name, "interval", |b| {
            let (member, within) = interval(b);
            Contract::property(b, b.implies(member, within))
        })
        .solved_by(Strategy::Bits)
        .only_sound(),
        Gadget::new(format!("{name}, honest prover"), "interval", |b| {
            let (member, within) = interval(b);
            b.assert("the answer is right", b.eq(member, within));
            Contract::property(b, b.bool(true))
        })
        .solved_by(Strategy::Bits)
        .only_complete(),
        Gadget::new("membership/child of a node", "merkle path", child),
        Gadget::new(
            format!("membership/path of {DEPTH} levels"),
            "merkle path",
            path,
        )
        .abstracting("poseidon")
        .mutating(|guard| guard.contains("root")),
    ]
}

fn precedes(b: &Builder, left: &[Term], right: &[Term]) -> Term {
    let limb = |later, (left, right): (&[Term], &[Term])| {
        let pairs = left.iter().zip(right);
        let less = pairs.clone().rev().fold(b.bool(false), |later, (&x, &y)| {
            b.ite(b.eq(x, y), later, b.ult(x, y))
        });
        b.ite(super::same(b, left, right), later, less)
    };
    left.chunks(LIMB_BYTES)
        .zip(right.chunks(LIMB_BYTES))
        .rev()
        .fold(b.bool(false), limb)
}

/// The gadget's answer, and whether `low <= key < high` in dictionary order.
fn interval(b: &Builder) -> (Term, Term) {
    let [low, key, high] = ["low", "key", "high"].map(|name| octets(b, name, KEY_BYTES));
    let limbs = |bytes: &[Term]| {
        bytes
            .chunks(LIMB_BYTES)
            .map(|limb| element_of(b, limb))
            .collect::<Vec<_>>()
    };
    let member = membership::in_interval(
        b,
        &limbs(&low),
        &limbs(&key),
        &limbs(&high),
        8 * LIMB_BYTES as u32,
    );
    (
        member,
        b.and(b.not(precedes(b, &key, &low)), precedes(b, &key, &high)),
    )
}

fn child(b: &Builder) -> Contract {
    let (node, children) = (
        b.private("node", Sort::Field, 1)[0],
        b.private("children", Sort::Field, ARITY),
    );
    membership::assert_child(b, node, &children);
    let matches: Vec<_> = children.iter().map(|&child| b.eq(child, node)).collect();
    Contract {
        given: Vec::new(),
        accepts: b.any(&matches),
        agrees: b.bool(true),
    }
}

/// The bounds hash to a leaf as `zkmbc_sets` defines it, and each level holds the hash of the one below.
fn path(b: &Builder) -> Specification {
    let (circuit, _) = Instance::new(b, |b| {
        membership::contains(b, 0, DEPTH, b.private("root", Sort::Field, 1)[0], &[])
    });
    let (root, answers) = (circuit.one("root"), circuit.answers());
    let copies = circuit.run_asserting(|stage| stage == "merkle path");
    let answers = Vec::from_iter(answers.iter().map(|it| copies[it.index()]));
    let (bounds, levels) = answers.split_at(2 * KEY_LIMBS);
    let hash = |before: &[Term], limbs: std::ops::Range<usize>, after: &[Term]| {
        let pairs = Vec::from_iter(limbs.flat_map(|at| [bounds[at], bounds[KEY_LIMBS + at]]));
        poseidon::hash(b, &[before, &pairs, after].concat())
    };
    let middle = hash(&[], 1..4, &[hash(&[], 4..KEY_LIMBS, &[])]);
    let mut node = hash(&[b.field(LEAF_TAG.into())], 0..1, &[middle]);
    let (mut accepts, mut digests) = (Vec::new(), Vec::new());
    // A level starts with the node's position, which says nothing about membership.
    for children in levels.chunks(1 + ARITY).map(|level| &level[1..]) {
        accepts.push(b.any(&Vec::from_iter(children.iter().map(|&it| b.eq(it, node)))));
        digests.push((vec![children[0]], vec![node]));
        node = poseidon::hash(b, children);
    }
    accepts.push(b.eq(node, root));
    digests.push((vec![root], vec![node]));
    Contract {
        given: Vec::new(),
        accepts: b.all(&accepts),
        agrees: b.bool(true),
    }
    .with_digests(digests)
}
