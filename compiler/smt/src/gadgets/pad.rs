//! What the pad circuit commits to, and what the online circuit opens.

use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::{pad, poseidon};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, input};

use super::instance::Instance;
use super::tls::commitment;
use super::{cipher_stage, packed};
use crate::contract::{Contract, Gadget, Specification};

/// Long enough for a chain of two hashes.
const LENGTH: usize = 470;

pub(super) fn gadget(cipher: Cipher) -> Gadget {
    let stage = cipher_stage(cipher);
    let gadget = Gadget::new(
        format!("pad/{stage}, {LENGTH} bytes"),
        "pad commitment",
        move |b| keystream(b, cipher),
    );
    gadget
        .only_with(stage)
        .abstracting(stage)
        .abstracting("poseidon")
        .mutating(super::is_not_the_context)
}

pub(super) fn pad_commitment(b: &Builder, circuit: &Instance, stream: &[Term]) -> Term {
    chain(b, circuit.one(input::BLINDING), &packed(b, stream))
}

/// A chain of hashes that starts at the blinding value and takes in 15 elements a link.
pub(super) fn chain(b: &Builder, blinding: Term, elements: &[Term]) -> Term {
    let mut state = blinding;
    for link in elements.chunks(15) {
        state = poseidon::hash(b, &[&[state], link].concat());
    }
    state
}

pub(super) fn key_of(circuit: &Instance, cipher: Cipher) -> KeyTerms {
    KeyTerms {
        cipher,
        key: circuit.all(input::KEY),
        iv: circuit.all(input::IV),
    }
}

/// The committed pad is the keystream of the committed key, for this sequence number.
fn keystream(b: &Builder, cipher: Cipher) -> Specification {
    let (circuit, ()) = Instance::new(b, |b| pad::build(b, cipher, LENGTH));
    let key = key_of(&circuit, cipher);
    let stream = key.keystream(b, circuit.one(input::SEQUENCE), LENGTH + 1);
    let shown = [input::COMMITMENT, input::PAD_COMMITMENT].map(|name| circuit.one(name));
    let expected = [commitment(b, &key), pad_commitment(b, &circuit, &stream)];
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: super::same(b, &shown, &expected),
        agrees: b.bool(true),
    }
    .with_digests([0, 1].map(|i| (vec![shown[i]], vec![expected[i]])))
}
