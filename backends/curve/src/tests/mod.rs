use ff::{Field, PrimeField};
use group::{Curve, Group};
use halo2curves::{
    CurveAffine,
    bn256::{Fr, G1, G1Affine, G2Affine},
};
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};

use super::*;

#[cfg(target_arch = "x86_64")]
mod kernels;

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
    let few = Vec::from_iter(scalars.iter().take(33).map(limbs));
    let sum = short_sum(&bases[..few.len()], &few).to_library::<C>();
    assert_eq!(sum.to_curve(), expected(&scalars[..few.len()]));
    let table = ShiftedBases::new(&bases, 1 + count % 3);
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

#[test]
fn short_sums_pass_through_equal_and_opposite_points() {
    let generator = G1Affine::generator();
    let point = Affine::from_library(generator);
    let (opposite, twice) = (
        point.negated_if(true),
        Affine::from_library((generator + generator).to_affine()),
    );
    assert_eq!(short_sum(&[point, point], &[[1], [1]]), twice);
    assert_eq!(short_sum(&[point, opposite], &[[7], [7]]), Affine::IDENTITY);
    assert_eq!(short_sum(&[point, opposite], &[[7], [5]]), twice);
}
