//! Shows that the committed wires take the committed value at a point, and reveals neither.

use halo2curves::bn256::G1Affine;
use zkmbc_curve::{Secret, limbs, msm};
use zkmbc_r1cs::Scalar;

use super::ProofWriter;
use super::commit::Tables;
use super::masks::OpeningMask;
use super::rounds::Rounds;
use super::witness::Witness;
use crate::Point;
use crate::generators::to_point;
use crate::multilinear::split_eq;
use crate::shape::ROW;
use crate::sums::dot;
use crate::transcript::Transcript;

/// The witness's rows, combined as a point asks.
pub(super) struct Opening {
    row_weights: Vec<Scalar>,
    column_weights: Vec<Scalar>,
    row: Secret<Scalar>,
}

impl Opening {
    pub fn new(witness: &Witness, point: &[Scalar]) -> Self {
        let [row_weights, column_weights] = split_eq(point, ROW);
        let mut row = Secret::zeros(ROW);
        witness.combine(&row_weights[..witness.small.len() / ROW], &mut row);
        Self {
            row_weights,
            column_weights,
            row,
        }
    }

    pub fn value(&self) -> Scalar {
        dot(&self.row, &self.column_weights)
    }

    /// The commitment to the combined row, as the verifier computes it.
    pub fn combine(&self, rows: &[Point]) -> Point {
        let weights: Vec<_> = self.row_weights.iter().map(limbs).collect();
        to_point(msm::<G1Affine, 4>(rows, &weights))
    }

    /// `blinds` are those of the witness's rows. The last of the `rounds` commits to the value.
    pub fn prove(
        &self,
        combined: Point,
        blinds: &[Scalar],
        rounds: &Rounds,
        mask: &OpeningMask,
        transcript: &mut Transcript,
        proof: &mut ProofWriter,
    ) {
        let last = rounds.commitments.len() - 1;
        let masked_value = Tables::get()
            .commit_short_rows(&[dot(&mask.row, &self.column_weights)], &mask.blinds[1..]);
        let masks = [mask.commitment, masked_value[0]];
        proof.points(&masks);

        let r = transcript.inner_product([combined, rounds.commitments[last]], masks);
        for (secret, random) in self.row.iter().zip(mask.row.iter()) {
            proof.scalars(&[r * secret + random]);
        }
        proof.scalars(&[
            r * dot(&self.row_weights, blinds) + mask.blinds[0],
            r * rounds.blinds[last] + mask.blinds[1],
        ]);
    }
}
