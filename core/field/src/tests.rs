use ff::PrimeField;
use halo2curves::bn256::Fq2;
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

use super::*;

/// Those with the longest carries, then random ones.
fn elements<F: Prime>() -> Vec<F> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let word = |mask: u64, i: usize| (mask >> i & 1).wrapping_neg();
    let top = |mask: u64| word(mask, 3) & (F::MODULUS[3] - 1);
    (0..16)
        .map(|mask| F::from_words([word(mask, 0), word(mask, 1), word(mask, 2), top(mask)]))
        .chain([F::ONE, F::from_words([1, 0, 0, 0])])
        .flat_map(|element| [element, -element])
        .chain((0..100).map(|_| F::random(&mut rng)))
        .collect()
}

fn matches_the_operators<F: Field>(elements: &[F]) {
    for a in elements {
        assert_eq!(
            [a.squared(), a.doubled(), a.negated()],
            [a.square(), a.double(), -*a]
        );
        for b in elements {
            assert_eq!(
                [a.plus(b), a.minus(b), a.times(b)],
                [*a + b, *a - b, *a * b]
            );
        }
    }
}

#[test]
fn each_field_matches_the_library() {
    let parts = elements::<Fq>();
    let pair = |i: usize| Fq2::new(parts[i], parts[i * 7 % parts.len()]);
    matches_the_operators(&elements::<Fr>());
    matches_the_operators(&parts);
    matches_the_operators(&Vec::from_iter((0..parts.len()).map(pair)));
    matches_the_operators(&[1, 5, u64::MAX].map(halo2curves::secp256r1::Fp::from));
}

#[test]
fn integers_match_the_library() {
    for element in elements::<Fr>() {
        let bytes = integer(&element).map(u64::to_le_bytes);
        assert_eq!(bytes.as_flattened(), element.to_repr().as_ref());
    }
}
