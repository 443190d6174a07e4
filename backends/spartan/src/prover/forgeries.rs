//! For each check of the verifier, a proof that fails that check alone, and that spartan2 refuses.

use std::sync::LazyLock;

use group::prime::PrimeCurveAffine;
use halo2curves::bn256::G1Affine;
use rand_core::{CryptoRng, RngCore};
use zkmbc_backend::{Verifier, testing::sample};
use zkmbc_r1cs::Matrix;

use super::*;
use crate::label;
use crate::reference::StockVerifier;
use crate::shape::{ELEMENT, PUBLIC_VALUES, ROW, SHORT_ROW};
use crate::small_circuit::Step;
use crate::verifier::{Check, LeanVerifier};

struct Target {
    r1cs: R1cs,
    shape: Shape,
    label: Label,
    honest: Assignment,
    ours: LeanVerifier,
    stock: StockVerifier,
}

/// Its witness has three rows, and one of padding.
static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let (r1cs, honest) = sample(5000, 1);
    let shape = Shape::of(&r1cs).unwrap();
    Target {
        shape,
        label: label::of(&r1cs, &shape, &SmallCircuit::new(&shape)),
        honest,
        ours: LeanVerifier::new(r1cs.clone()).unwrap(),
        stock: StockVerifier::new(&r1cs).unwrap(),
        r1cs,
    }
});

fn prover_of(r1cs: &R1cs) -> TunedProver {
    TunedProver::new(Arc::new(r1cs.clone()), TARGET.label).unwrap()
}

/// It breaks only the last constraint.
fn false_claim() -> Assignment {
    let mut assignment = TARGET.honest.clone();
    assignment.public[1] += Scalar::ONE;
    assignment
}

#[track_caller]
fn assert_fails(checks: &[Check], claim: &Assignment, proof: &[u8]) {
    let failed = TARGET.ours.failed_checks(&claim.public, proof);
    assert_eq!(failed.as_deref(), Ok(checks));
    let verdict = checks.first().map_or(Ok(()), |_| Err(Error::Rejected));
    assert_eq!(TARGET.ours.verify(&claim.public, proof), verdict);
    assert_eq!(TARGET.stock.verify(&claim.public, proof), verdict);
}

#[track_caller]
fn assert_false_claim_fails(check: Check, prover: &TunedProver) {
    let proof = prover.prove_unchecked(&false_claim()).unwrap();
    assert_fails(&[check], &false_claim(), &proof);
}

/// The small circuit's constraint that ends the first sum-check, which a false witness breaks.
fn outer_check(shape: &Shape) -> usize {
    4 * shape.outer_rounds() + 2
}

#[test]
fn a_false_witness_fails_the_folded_outer_sumcheck() {
    assert_false_claim_fails(Check::FoldedOuter, &prover_of(&TARGET.r1cs));
}

#[test]
fn a_small_circuit_without_the_broken_constraint_fails_the_folded_inner_sumcheck() {
    let mut prover = prover_of(&TARGET.r1cs);
    prover.small.constraints[outer_check(&TARGET.shape)] = Default::default();
    assert_false_claim_fails(Check::FoldedInner, &prover);
}

#[test]
fn an_eq_that_is_chosen_to_fit_a_false_witness_fails() {
    let mut prover = prover_of(&TARGET.r1cs);
    let row = &mut prover.small.rows[TARGET.shape.outer_rounds()];
    row.steps.push(Step::Quotient(outer_check(&TARGET.shape)));
    assert_false_claim_fails(Check::Eq, &prover);
}

#[test]
fn a_proof_for_matrices_without_the_broken_constraint_fails() {
    let r1cs = &TARGET.r1cs;
    let matrices = r1cs.matrices().each_ref().map(|matrix| {
        let mut weaker = Matrix::default();
        let kept = matrix.rows().take(r1cs.constraints() - 1);
        kept.for_each(|row| weaker.push_row(row.iter().copied()));
        weaker
    });
    let weaker = R1cs::new(r1cs.counts(), r1cs.coefficients().to_vec(), matrices).unwrap();
    assert_false_claim_fails(Check::Matrices, &prover_of(&weaker));
}

#[test]
fn a_proof_that_hashes_false_public_inputs_and_computes_with_true_ones_fails() {
    let prover = prover_of(&TARGET.r1cs);
    let transcript = Transcript::new(&TARGET.label, &false_claim().public);
    let (mut workspace, rng) = (prover.workspace(), fresh_rng().unwrap());
    let proof = prover.prove_in(&mut workspace, &TARGET.honest, transcript, rng);
    assert_fails(&[Check::PublicInputs], &false_claim(), &proof);
}

#[test]
fn a_proving_key_with_a_false_label_fails_the_challenges() {
    let mut prover = prover_of(&TARGET.r1cs);
    prover.label[31] ^= 1;
    let proof = prover.prove(&TARGET.honest).unwrap();
    assert_fails(&[Check::Challenges], &TARGET.honest, &proof);
}

/// No challenge depends on a blind, so one equation alone can notice it.
#[test]
fn each_commitment_fails_to_open_under_another_blind() {
    let honest = prover_of(&TARGET.r1cs).prove(&TARGET.honest).unwrap();
    assert_fails(&[], &TARGET.honest, &honest);
    let (shape, end) = (TARGET.shape, honest.len() / ELEMENT);
    let error_blind = end - (ROW + 4) - 1;
    let first_challenge = shape.used_rows + shape.short_rows() + PUBLIC_VALUES;
    for (element, check) in [
        (first_challenge, Check::Challenges),
        (error_blind - SHORT_ROW - 1, Check::FoldedWires),
        (error_blind, Check::FoldedErrors),
        (end - 2, Check::Response),
        (end - 1, Check::ResponseValue),
    ] {
        let mut proof = honest.clone();
        proof[element * ELEMENT] ^= 1;
        assert_fails(&[check], &TARGET.honest, &proof);
    }
}

struct Zeros;

impl CryptoRng for Zeros {}

impl RngCore for Zeros {
    fn next_u32(&mut self) -> u32 {
        0
    }

    fn next_u64(&mut self) -> u64 {
        0
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        bytes.fill(0);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        bytes.fill(0);
        Ok(())
    }
}

/// With no randomness, the masks' commitments are all the point at infinity.
#[test]
fn points_at_infinity_neither_spoil_a_true_proof_nor_save_a_false_one() {
    let prover = prover_of(&TARGET.r1cs);
    let identity = G1Affine::identity().to_bytes();
    for (claim, checks) in [
        (TARGET.honest.clone(), &[][..]),
        (false_claim(), &[Check::FoldedOuter]),
    ] {
        let transcript = Transcript::new(&TARGET.label, &claim.public);
        let proof = prover.prove_in(&mut prover.workspace(), &claim, transcript, Zeros);
        let infinite = proof.chunks(ELEMENT).filter(|it| *it == identity.as_ref());
        assert!(infinite.count() > TARGET.shape.short_rows());
        assert_fails(checks, &claim, &proof);
    }
}
