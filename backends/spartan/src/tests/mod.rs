mod oracle;

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use group::{GroupEncoding, prime::PrimeCurveAffine};
use halo2curves::bn256::{Fq, G1Affine};
use zkmbc_backend::testing::{Fixture, sample};
use zkmbc_r1cs::Scalar;

use super::*;
use crate::shape::{ELEMENT, ROW};
use oracle::fixture_with_oracle;

static SMALL: LazyLock<Fixture> = LazyLock::new(|| fixture_with_oracle(100));
/// Its witness has several rows and a row of padding, and its tables fill several tasks.
static LARGE: LazyLock<Fixture> = LazyLock::new(|| fixture_with_oracle(25_000));

#[test]
fn proofs_are_fresh_and_of_one_size() {
    SMALL.proofs_are_fresh_and_of_one_size();
    LARGE.proofs_are_fresh_and_of_one_size();
}

#[test]
fn every_public_input_is_bound() {
    SMALL.every_public_input_is_bound();
}

#[test]
fn false_witnesses_give_rejected_proofs() {
    SMALL.false_witnesses_give_rejected_proofs();
    LARGE.false_witnesses_give_rejected_proofs();
}

#[test]
fn another_circuit_is_refused() {
    SMALL.another_circuit_is_refused();
}

#[test]
fn fuzzed_proofs_are_refused() {
    SMALL.fuzz_proofs(300);
}

#[test]
fn fuzzed_keys_are_refused() {
    SMALL.fuzz_keys(60);
}

#[test]
fn anyone_derives_the_same_keys() {
    assert!(Spartan.setup(&SMALL.r1cs, &|_, _| ()).unwrap() == SMALL.keys);
}

/// A commitment that lacked its blind would repeat, since the witness does.
#[test]
fn two_proofs_of_one_witness_share_no_element() {
    let second = LARGE.prover.prove(&LARGE.assignment).unwrap();
    let first: HashSet<_> = LARGE.proof.chunks(ELEMENT).collect();
    let shared: Vec<_> = second
        .chunks(ELEMENT)
        .filter(|element| first.contains(element))
        .collect();
    // The folded instance's first polynomial has no constant term, whatever the witness.
    assert_eq!(shared, [[0; ELEMENT]]);
}

/// Well-formed values get past the decoder, which most fuzzed bytes do not.
#[test]
fn every_element_is_checked_and_none_causes_a_panic() {
    let elements = SMALL.proof.len() / ELEMENT;
    let long_row = elements - ROW..elements - 4;
    // As bytes, the generator is the scalar 1 too.
    let replacements = [
        G1Affine::generator().to_bytes(),
        G1Affine::identity().to_bytes(),
    ];
    for element in (0..elements).filter(|element| !long_row.contains(element)) {
        for replacement in replacements {
            let mut proof = SMALL.proof.clone();
            proof[element * ELEMENT..][..ELEMENT].copy_from_slice(replacement.as_ref());
            assert!(SMALL.verify(&proof).is_err(), "element {element}");
        }
    }
}

fn plus_modulus(element: &[u8], minus_one: [u8; ELEMENT]) -> [u8; ELEMENT] {
    let mut carry = 1;
    std::array::from_fn(|i| {
        let sum = carry + u16::from(element[i]) + u16::from(minus_one[i]);
        carry = sum >> 8;
        sum as u8
    })
}

#[track_caller]
fn assert_malformed(element: usize, bytes: [u8; ELEMENT]) {
    let mut proof = SMALL.proof.clone();
    proof[element * ELEMENT..][..ELEMENT].copy_from_slice(&bytes);
    let verdict = SMALL.verify(&proof);
    assert!(
        matches!(verdict, Err(Error::MalformedProof(_))),
        "{element}"
    );
}

#[test]
fn no_element_may_be_unreduced() {
    let elements = SMALL.proof.len() / ELEMENT;
    for element in (0..elements - ROW).chain(elements - 3..elements) {
        assert_malformed(element, [0xff; ELEMENT]);
    }
    let last = &SMALL.proof[SMALL.proof.len() - ELEMENT..];
    assert_malformed(
        elements - 1,
        plus_modulus(last, (-Scalar::one()).to_bytes()),
    );
}

#[test]
fn a_point_off_the_curve_or_in_a_second_encoding_is_malformed() {
    const INFINITE: u8 = 0x40;
    const ODD: u8 = 0x80;
    let point = |x: u8, flags: u8| {
        let mut bytes = [0; ELEMENT];
        (bytes[0], bytes[ELEMENT - 1]) = (x, flags);
        bytes
    };
    for bytes in [
        // Neither 4³ + 3 nor 3 is a square.
        point(4, 0),
        point(0, 0),
        point(1, INFINITE),
        point(0, INFINITE | ODD),
        plus_modulus(&point(1, 0), (-Fq::one()).to_bytes()),
    ] {
        assert_malformed(0, bytes);
        assert_malformed(SMALL.proof.len() / ELEMENT - ROW - 3, bytes);
    }
}

#[test]
fn a_proof_of_another_length_is_malformed() {
    let len = SMALL.proof.len();
    for found in [0, len - ELEMENT, len - 1, len + 1, len + ELEMENT] {
        let mut proof = SMALL.proof.clone();
        proof.resize(found, 0);
        let reason = format!("it has {found} bytes, not {len}");
        assert_eq!(SMALL.verify(&proof), Err(Error::MalformedProof(reason)));
    }
}

#[test]
fn a_key_with_bytes_after_its_end_is_refused() {
    let refusal = Spartan.verifier(&[&SMALL.keys.verifying[..], &[0]].concat());
    let expected = Error::MalformedKey("bytes follow its end".into());
    assert_eq!(refusal.err(), Some(expected));
}

#[test]
fn a_key_that_unpacks_without_end_is_refused() {
    let mut encoder = flate2::write::ZlibEncoder::new(
        SMALL.keys.verifying[..4].to_vec(),
        flate2::Compression::fast(),
    );
    std::io::copy(
        &mut std::io::Read::take(std::io::repeat(0), 257 << 20),
        &mut encoder,
    )
    .unwrap();
    let refusal = Spartan.verifier(&encoder.finish().unwrap()).err();
    assert_eq!(
        refusal,
        Some(Error::MalformedKey("it unpacks to over 256 MiB".into()))
    );
}
