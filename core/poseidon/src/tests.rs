use std::io::Write;

use ff::Field;
use ff_ce::PrimeField as _;
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

use crate::schedule::Element;
use crate::{MAX_INPUTS, MAX_WIDTH, Parameters, Scalar, hash, hash_chunks};

fn foreign(scalar: &Scalar) -> poseidon_rs::Fr {
    let bytes = scalar.to_bytes();
    let words = std::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i]));
    poseidon_rs::Fr::from_repr(poseidon_rs::FrRepr(words)).unwrap()
}

fn all_foreign<'a>(scalars: impl IntoIterator<Item = &'a Scalar>) -> Vec<poseidon_rs::Fr> {
    scalars.into_iter().map(foreign).collect()
}

/// The element whose Montgomery form is greatest, which strains the lazy reduction most.
fn heaviest() -> Scalar {
    -halo2curves::bn256::Fr([1, 0, 0, 0])
}

/// `count` runs of inputs: extreme ones, then random ones.
fn samples(arity: usize, count: usize) -> Vec<Scalar> {
    let mut rng = ChaCha8Rng::seed_from_u64(arity as u64);
    [Scalar::ZERO, -Scalar::ONE, heaviest()]
        .iter()
        .flat_map(|&extreme| vec![extreme; arity])
        .chain(std::iter::repeat_with(|| Scalar::random(&mut rng)))
        .take(arity * count)
        .collect()
}

#[test]
fn derived_constants_are_those_of_poseidon_rs() {
    let theirs = poseidon_rs::load_constants();
    for width in 2..=MAX_WIDTH {
        let ours = Parameters::of_width(width);
        assert_eq!(ours.full_rounds, theirs.n_rounds_f);
        assert_eq!(ours.partial_rounds, theirs.n_rounds_p[width - 2]);
        let constants = all_foreign(ours.round_constants.iter().flatten());
        assert!(constants == theirs.c[width - 2], "width {width}");
        let mds = all_foreign(ours.mds.iter().flatten());
        assert!(mds == theirs.m[width - 2].concat(), "width {width}");
    }
}

#[test]
fn hashes_equal_poseidon_rs_at_every_width() {
    let theirs = poseidon_rs::Poseidon::new();
    for arity in 1..=MAX_INPUTS {
        let samples = samples(arity, 12);
        let in_bulk = hash_chunks(&samples, arity);
        assert_eq!(in_bulk.len(), 12);
        for (inputs, in_bulk) in samples.chunks(arity).zip(in_bulk) {
            let expected = theirs.hash(all_foreign(inputs)).unwrap();
            assert_eq!(foreign(&hash(inputs)), expected, "{arity} inputs");
            assert_eq!(foreign(&in_bulk), expected, "{arity} inputs, in bulk");
        }
    }
}

/// Without the instructions, a test of the kernels would compare the portable code with itself.
fn skips_vector_kernels() -> bool {
    #[cfg(target_arch = "x86_64")]
    if crate::ifma::hash_chunks(&[], 1).is_some() {
        return false;
    }
    let test = std::thread::current();
    let name = test.name().unwrap();
    let note = format!("skipped {name}: this processor lacks AVX-512 IFMA\n");
    // Written past the test runner's capture, so that it shows.
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    true
}

#[test]
fn vector_hashes_match_the_portable_ones() {
    if skips_vector_kernels() {
        return;
    }
    for arity in 1..=MAX_INPUTS {
        for count in [0, 1, 8, 203] {
            let inputs = samples(arity, count);
            let expected: Vec<Scalar> = inputs.chunks(arity).map(hash).collect();
            assert!(hash_chunks(&inputs, arity) == expected, "{count} x {arity}");
        }
    }
}

#[test]
fn the_heaviest_dot_products_are_fully_reduced() {
    for length in 1..=MAX_WIDTH {
        for step in 0..50 {
            let factor = heaviest() * Scalar::from(step + 1);
            let terms = vec![factor; length];
            let expected = factor.square() * Scalar::from(length as u64);
            assert_eq!(Scalar::dot(&terms, &terms).0, expected.0);
        }
    }
}
