use std::io::Write;

use ff::{Field, PrimeField};
use group::{Curve, Group};
use halo2curves::{
    CurveAffine,
    bn256::{Fq, Fq2, Fr, G1, G1Affine, G2Affine},
};
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};

use super::*;

fn awkward_scalars(count: usize, rng: &mut ChaCha8Rng) -> Vec<Fr> {
    let edges = [
        Fr::ZERO,
        Fr::ONE,
        -Fr::ONE,
        Fr::from(1 << 15),
        Fr::from(u64::MAX),
        Fr::TWO_INV,
    ];
    (0..count)
        .map(|i| {
            edges
                .get(i % 20)
                .copied()
                .unwrap_or_else(|| Fr::random(&mut *rng))
        })
        .collect()
}

#[test]
fn signed_digits_add_up_to_the_scalar() {
    for scalar in awkward_scalars(40, &mut ChaCha8Rng::seed_from_u64(1)) {
        for width in 2..=16 {
            let total = (0..window_count(254, width))
                .rev()
                .fold(Fr::ZERO, |high, window| {
                    let digit = signed_digit(&limbs(&scalar), window, width);
                    assert!(digit.unsigned_abs() <= 1 << (width - 1));
                    let size = Fr::from(u64::from(digit.unsigned_abs()));
                    high * Fr::from(1 << width) + if digit < 0 { -size } else { size }
                });
            assert_eq!(total, scalar);
        }
    }
}

/// The bases repeat, cancel and include the identity, as those of a hostile key may.
fn msm_matches_the_library<C: CurveAffine<ScalarExt = Fr>>(count: usize) {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let mut pool: Vec<C> = (0..8)
        .map(|_| (C::generator() * Fr::random(&mut rng)).to_affine())
        .collect();
    pool.extend([-pool[0], -pool[1], C::identity()]);
    let picks: Vec<usize> = (0..count)
        .map(|_| rng.next_u32() as usize % pool.len())
        .collect();
    let bases: Vec<_> = picks
        .iter()
        .map(|&pick| Affine::from_library(pool[pick]))
        .collect();
    let expected = |scalars: &[Fr]| {
        let mut totals = vec![Fr::ZERO; pool.len()];
        picks
            .iter()
            .zip(scalars)
            .for_each(|(&pick, scalar)| totals[pick] += scalar);
        pool.iter()
            .zip(totals)
            .map(|(base, total)| *base * total)
            .sum::<C::Curve>()
    };
    let scalars = awkward_scalars(count, &mut rng);
    assert_eq!(
        msm::<C, 4>(&bases, &scalars.iter().map(limbs).collect::<Vec<_>>()),
        expected(&scalars)
    );
    let table = ShiftedBases::new(&bases);
    assert_eq!(
        table.sum::<C>(&Vec::from_iter(scalars.iter().map(limbs))),
        expected(&scalars)
    );
    for shift in [0, 56, 63] {
        let words: Vec<_> = (0..count).map(|_| [rng.next_u64() >> shift]).collect();
        let scalars: Vec<_> = words.iter().map(|word| Fr::from(word[0])).collect();
        assert_eq!(msm::<C, 1>(&bases, &words), expected(&scalars));
    }
}

#[test]
fn msm_is_right_on_equal_opposite_and_identity_bases() {
    for count in [0, 1, 2, 33, 2500] {
        msm_matches_the_library::<G1Affine>(count);
    }
    msm_matches_the_library::<G2Affine>(300);
}

#[test]
fn fixed_base_products_match_the_library() {
    let scalars = awkward_scalars(50, &mut ChaCha8Rng::seed_from_u64(3));
    for width in [2, 5, 8, 11] {
        let table = FixedBase::new(Affine::from_library(G1Affine::generator()), width);
        let mut buckets = Buckets::new(1);
        for (product, scalar) in table.products(&scalars, &|_| ()).iter().zip(&scalars) {
            assert_eq!(
                G1::from(product.to_library::<G1Affine>()),
                <G1 as Group>::generator() * scalar
            );
            table.add_product(&mut buckets, 0, scalar);
            assert_eq!(buckets.drain().next(), Some(*product));
        }
    }
}

/// The formulas hold for any coordinates, so these are chosen for their extreme limbs.
fn sums_match_the_portable_ones<F: Field>(mut coordinate: impl FnMut(&mut ChaCha8Rng) -> F) {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for (count, has_equal_pair) in [(16, false), (17, true), (1003, false)] {
        let mut point = || Affine {
            x: coordinate(&mut rng),
            y: coordinate(&mut rng),
        };
        let pairs = std::iter::repeat_with(|| additions::Addition {
            left: point(),
            right: point(),
            bucket: 0,
        });
        let mut fast = Vec::from_iter(pairs.filter(|it| it.left.x != it.right.x).take(count));
        if has_equal_pair {
            fast[16].right.x = fast[16].left.x;
        }
        let mut portable = fast.clone();
        assert_eq!(
            additions::add_distinct(&mut fast, &mut Vec::new()),
            !has_equal_pair
        );
        assert_eq!(
            additions::add_portably(&mut portable, &mut Vec::new()),
            !has_equal_pair
        );
        assert_eq!(fast, portable);
    }
}

/// Often 0, or the least or the greatest value in Montgomery form.
fn extreme<F: Field>(least: F, rng: &mut ChaCha8Rng) -> F {
    [F::ZERO, least, -least, F::random(&mut *rng)][rng.next_u32() as usize % 4]
}

/// Without the instructions, a test of the kernels would compare the portable code with itself.
fn skips_vector_kernels() -> bool {
    #[cfg(target_arch = "x86_64")]
    if ifma::Ifma::detect().is_some() {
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
fn vector_sums_match_the_portable_ones() {
    if skips_vector_kernels() {
        return;
    }
    let part = |rng: &mut ChaCha8Rng| extreme(halo2curves::bn256::Fq([1, 0, 0, 0]), rng);
    sums_match_the_portable_ones::<Fq>(part);
    sums_match_the_portable_ones(|rng| Fq2::new(part(rng), part(rng)));
}

#[test]
fn vector_butterflies_match_the_portable_ones() {
    if skips_vector_kernels() {
        return;
    }
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut values = |count| {
        Vec::from_iter((0..count).map(|_| extreme(halo2curves::bn256::Fr([1, 0, 0, 0]), &mut rng)))
    };
    for direction in [Direction::Split, Direction::Merge] {
        for blocks in [1, 16, 32, 64, 128] {
            let (data, twiddles) = (values(256), values(blocks));
            let [fast, portable] = [Butterflies::fastest(), Butterflies::PORTABLE].map(|way| {
                let mut data = data.clone();
                (way.layer)(&mut data, &twiddles, direction);
                let (low, high) = data.split_at_mut(128);
                (way.run)(low, high, &twiddles[0], direction);
                data
            });
            assert_eq!(fast, portable);
        }
    }
}
