//! Many proofs under one key, tested as one random linear combination.

use ff::{Field, PrimeField};
use group::Group;
use halo2curves::bn256::{G1Affine, multi_miller_loop};
use pairing::MillerLoopResult;
use rand_core::{OsRng, RngCore};
use zkmbc_curve::{Affine, limbs, short_sum};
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
        weighted.push(sum(&[proof.a], &[[low, high]]));
    }
    let c = Vec::from_iter(claims.iter().map(|(_, proof)| proof.c));
    weighted.extend([
        -sum(&[key.alpha_g1], &[limbs(&inputs[0])]),
        -weighted_inputs(key, &inputs),
        -sum(&c, weights),
    ]);
    let fixed = [&key.beta_g2, &key.gamma_g2, &key.delta_g2];
    let right = claims.iter().map(|(_, proof)| &proof.b).chain(fixed);
    let pairs = Vec::from_iter(weighted.iter().zip(right));
    multi_miller_loop(&pairs)
        .final_exponentiation()
        .is_identity()
        .into()
}

/// The key's point for each input, the constant first, times that input.
pub(crate) fn weighted_inputs(key: &VerifyingKey, inputs: &[Scalar]) -> G1Affine {
    sum(&key.ic, &Vec::from_iter(inputs.iter().map(limbs)))
}

fn sum<const N: usize>(points: &[G1Affine], scalars: &[[u64; N]]) -> G1Affine {
    let points = Vec::from_iter(points.iter().copied().map(Affine::from_library));
    short_sum(&points, scalars).to_library()
}
