//! Many proofs under one key, tested as one random linear combination.

use ff::{Field, PrimeField};
use group::{Curve, Group};
use halo2curves::bn256::{G1, G1Affine, multi_miller_loop};
use pairing::MillerLoopResult;
use rand_core::{OsRng, RngCore};
use zkmbc_curve::{Affine, limbs, msm};
use zkmbc_r1cs::Scalar;

use crate::{Proof, VerifyingKey};

/// A proof whose points are in their groups, and the right number of public inputs.
pub(crate) type Claim<'a> = (&'a [Scalar], Proof);

/// Weights are secret and have 128 bits, so a false proof passes once in 2^128.
pub(crate) fn weights(count: usize) -> Result<Vec<[u64; 2]>, rand_core::Error> {
    let mut bytes = vec![[[0; 8]; 2]; count];
    OsRng.try_fill_bytes(bytes.as_flattened_mut().as_flattened_mut())?;
    Ok(bytes.iter().map(|it| it.map(u64::from_le_bytes)).collect())
}

/// `weights` are fresh, one for each claim.
pub(crate) fn all_hold(key: &VerifyingKey, claims: &[Claim], weights: &[[u64; 2]]) -> bool {
    assert_eq!(claims.len(), weights.len());
    // The first is the constant input's, and so the sum of the weights.
    let (mut inputs, mut weighted) = (vec![Scalar::ZERO; key.ic.len()], Vec::new());
    for ((public, proof), &[low, high]) in claims.iter().zip(weights) {
        let weight = u128::from(high) << 64 | u128::from(low);
        let scalar = Scalar::from_u128(weight);
        for (sum, input) in inputs
            .iter_mut()
            .zip([&Scalar::ONE].into_iter().chain(*public))
        {
            *sum += scalar * input;
        }
        weighted.push(product(proof.a, weight));
    }
    let c = Vec::from_iter(
        claims
            .iter()
            .map(|(_, proof)| Affine::from_library(proof.c)),
    );
    let ic = Vec::from_iter(key.ic.iter().copied().map(Affine::from_library));
    weighted.extend([
        -(key.alpha_g1 * inputs[0]),
        -msm::<G1Affine, 4>(&ic, &Vec::from_iter(inputs.iter().map(limbs))),
        -msm::<G1Affine, 2>(&c, weights),
    ]);
    let mut left = vec![G1Affine::default(); weighted.len()];
    G1::batch_normalize(&weighted, &mut left);
    let fixed = [&key.beta_g2, &key.gamma_g2, &key.delta_g2];
    let right = claims.iter().map(|(_, proof)| &proof.b).chain(fixed);
    let pairs = Vec::from_iter(left.iter().zip(right));
    multi_miller_loop(&pairs)
        .final_exponentiation()
        .is_identity()
        .into()
}

fn product(point: G1Affine, weight: u128) -> G1 {
    (0..u128::BITS)
        .rev()
        .fold(G1::identity(), |sum, bit| match weight >> bit & 1 {
            1 => sum.double() + point,
            _ => sum.double(),
        })
}
