//! An R1CS as the circuit that spartan2 derives its keys from.

use bellpepper_core::{
    ConstraintSystem, Index, LinearCombination, SynthesisError, Variable, num::AllocatedNum,
};
use spartan2::traits::circuit::SpartanCircuit;
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use super::Engine;
use crate::shape::{ROW, Shape};

#[derive(Clone, Copy)]
pub(super) struct Circuit<'a> {
    pub r1cs: &'a R1cs,
    pub shape: Shape,
    pub assignment: Option<&'a Assignment>,
}

impl Circuit<'_> {
    fn value(&self, wire: usize) -> Result<Scalar, SynthesisError> {
        let assignment = self.assignment.ok_or(SynthesisError::AssignmentMissing)?;
        Ok(if wire < self.r1cs.wires() {
            assignment.wire(wire)
        } else {
            Scalar::zero()
        })
    }

    fn variable(&self, wire: usize) -> Variable {
        Variable::new_unchecked(
            wire.checked_sub(1 + self.shape.public)
                .map_or(Index::Input(wire), Index::Aux),
        )
    }
}

impl SpartanCircuit<Engine> for Circuit<'_> {
    fn public_values(&self) -> Result<Vec<Scalar>, SynthesisError> {
        (1..=self.shape.public)
            .map(|wire| self.value(wire))
            .collect()
    }

    fn shared<CS: ConstraintSystem<Scalar>>(
        &self,
        _: &mut CS,
    ) -> Result<Vec<AllocatedNum<Scalar>>, SynthesisError> {
        Ok(Vec::new())
    }

    /// All private wires stand here: for later ones, a key holds their matrix entries once more.
    fn precommitted<CS: ConstraintSystem<Scalar>>(
        &self,
        system: &mut CS,
        _: &[AllocatedNum<Scalar>],
    ) -> Result<Vec<AllocatedNum<Scalar>>, SynthesisError> {
        for private in 0..self.shape.used_rows * ROW {
            system.alloc(|| "", || self.value(1 + self.shape.public + private))?;
        }
        Ok(Vec::new())
    }

    fn num_challenges(&self) -> usize {
        0
    }

    fn synthesize<CS: ConstraintSystem<Scalar>>(
        &self,
        system: &mut CS,
        _: &[AllocatedNum<Scalar>],
        _: &[AllocatedNum<Scalar>],
        _: Option<&[Scalar]>,
    ) -> Result<(), SynthesisError> {
        for wire in 1..=self.shape.public {
            system.alloc_input(|| "", || self.value(wire))?;
        }
        if system.is_witness_generator() {
            return Ok(());
        }
        for position in 0..self.shape.constraints {
            let row = self.shape.constraint_at(position);
            let [a, b, c] = self.r1cs.matrices().each_ref().map(|matrix| {
                let entries = if row < self.r1cs.constraints() {
                    matrix.row(row)
                } else {
                    &[]
                };
                entries
                    .iter()
                    .fold(LinearCombination::zero(), |sum, entry| {
                        sum + (
                            self.r1cs.coefficients()[entry.coefficient as usize],
                            self.variable(entry.wire as usize),
                        )
                    })
            });
            system.enforce(|| "", |_| a, |_| b, |_| c);
        }
        Ok(())
    }
}
