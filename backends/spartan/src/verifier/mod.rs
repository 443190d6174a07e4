//! Accepts exactly the proofs that spartan2's `spartan_zk` accepts, with less work and memory.
//!
//! A proof commits to the private wires, and to each round of two sum-checks. The verifier derives
//! the challenges, computes the small circuit's three public values, checks that the small circuit
//! is satisfied, and checks that the wires take the value that its last row commits to.

mod commitments;
mod folded;
mod points;
mod proof;
mod tiles;

use std::sync::LazyLock;

use ff::Field;
use zkmbc_backend::{Error, Verifier};
use zkmbc_r1cs::{R1cs, Scalar};

use crate::generators::to_point;
use crate::label::{self, Label};
use crate::multilinear::{eq, sparse_value, split_eq};
use crate::shape::{ROW, Shape};
use crate::small_circuit::SmallCircuit;
use crate::sums::dot;
use crate::transcript::Transcript;
use commitments::{SHIFTED, combine, commit_long_row, opens};
use proof::Proof;
use tiles::Tiles;

/// What a well-formed proof can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    /// The challenges that it states are the transcript's.
    Challenges,
    /// Its first public value is eq(τ, x).
    Eq,
    /// Its second is the extension of the constant and the public inputs at y.
    PublicInputs,
    /// Its third is A + rB + r²C at (x, y).
    Matrices,
    /// The folded instance's first sum-check ends in its three claims.
    FoldedOuter,
    /// Its second ends in the small circuit's matrices times the folded wires.
    FoldedInner,
    /// The revealed row of folded wires is the committed one.
    FoldedWires,
    /// The same for the folded errors.
    FoldedErrors,
    /// The inner-product argument's response fits the commitment to the private wires.
    Response,
    /// Its inner product fits the commitment to their value at y.
    ResponseValue,
}

pub(crate) struct LeanVerifier {
    shape: Shape,
    label: Label,
    small: SmallCircuit,
    tiles: Tiles,
}

impl LeanVerifier {
    pub fn new(r1cs: R1cs) -> Result<Self, Error> {
        let shape = Shape::of(&r1cs)?;
        let small = SmallCircuit::new(&shape);
        let (label, tiles) = (label::of(&r1cs, &shape, &small), Tiles::new(&r1cs, &shape));
        // The generators' table takes the memory that this leaves.
        drop(r1cs);
        LazyLock::force(&SHIFTED);
        Ok(Self {
            shape,
            label,
            small,
            tiles,
        })
    }

    /// Empty only for a valid proof. The checks are all made, side by side, unless the challenges
    /// are false: a cheat could always make a verifier reach the last one.
    pub fn failed_checks(&self, public: &[Scalar], proof: &[u8]) -> Result<Vec<Check>, Error> {
        let shape = &self.shape;
        if public.len() != shape.public {
            return Err(Error::PublicInputCount {
                expected: shape.public,
                found: public.len(),
            });
        }
        let proof = Proof::read(shape, proof)?;

        let mut transcript = Transcript::new(&self.label, public);
        let taus = transcript.witness(shape, &proof.rows);
        let mut challenges = Vec::new();
        for (round, commitment) in proof.rounds.iter().enumerate() {
            transcript.commitment(b"comm_w_round", &[*commitment]);
            if round < shape.challenges() {
                challenges.push(transcript.challenge(b"challenge"));
            }
        }
        if challenges != proof.challenges {
            return Ok(vec![Check::Challenges]);
        }
        let (x, rest) = challenges.split_at(shape.outer_rounds());
        let (r, y) = (rest[0], &rest[1..]);
        let (matrices, (folded, opened)) = rayon::join(
            || self.tiles.evaluate(&shape.by_constraint(x), r, y),
            || {
                let folded = folded::Folded::replay(shape, &proof, &mut transcript);
                rayon::join(
                    || folded.checks(&self.small),
                    || self.inner_product(&proof, &y[1..], transcript),
                )
            },
        );

        let stated = &proof.public_values;
        let inputs = sparse_value(&[&[Scalar::ONE], public].concat(), &y[1..]);
        let values = [
            (Check::Eq, stated[0] == eq(&taus, x)),
            (Check::PublicInputs, stated[1] == inputs),
            (Check::Matrices, stated[2] == matrices),
        ];
        let checks = values.into_iter().chain(folded).chain(opened);
        Ok(Vec::from_iter(
            checks.filter_map(|(check, holds)| (!holds).then_some(check)),
        ))
    }

    /// The private wires take, at `point`, the value in the small circuit's last row.
    fn inner_product(
        &self,
        proof: &Proof,
        point: &[Scalar],
        mut transcript: Transcript,
    ) -> [(Check, bool); 2] {
        let argument = &proof.inner_product;
        let [by_row, by_place] = split_eq(point, ROW);
        let (response, row) = rayon::join(
            || commit_long_row(&argument.response),
            || to_point(combine(proof.rows.iter().copied().zip(by_row))),
        );
        let value = proof.rounds[self.shape.short_rows() - 1];
        transcript.commitment(b"poly_com", &proof.rows);
        let r = transcript.inner_product([row, value], argument.masks);

        let [row_mask, value_mask] = argument.masks.map(|mask| (mask, Scalar::ONE));
        let product = dot(&argument.response.values, &by_place);
        let (row_fits, value_fits) = rayon::join(
            || combine([(row, r), row_mask]) == response,
            || opens([(value, r), value_mask], &[product], argument.value_blind),
        );
        [
            (Check::Response, row_fits),
            (Check::ResponseValue, value_fits),
        ]
    }
}

impl Verifier for LeanVerifier {
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error> {
        match self.failed_checks(public, proof)?[..] {
            [] => Ok(()),
            _ => Err(Error::Rejected),
        }
    }

    fn max_proof_len(&self) -> usize {
        Proof::len(&self.shape)
    }
}
