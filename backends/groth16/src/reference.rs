//! Our circuits and keys as bellman's own generator and prover take them, for tests and benchmarks.

use std::sync::Arc;

use bellman::groth16::Parameters;
use bellman::{ConstraintSystem, LinearCombination, SynthesisError};
use ff::PrimeField;
use halo2curves::CurveAffine;
use halo2curves::bn256::{Bn256, G1Affine, G2Affine};
use zkmbc_backend::{Error, Keys};
use zkmbc_curve::{Affine, Point};
use zkmbc_r1cs::R1cs;

use crate::encoding::Coordinate;
use crate::keys::{Layout, Place, ProvingKey, WirePoints};

/// An R1CS with its coefficients in any field. For a setup, `wires` may be empty.
pub struct Circuit<'a, F> {
    pub r1cs: &'a R1cs,
    pub coefficients: &'a [F],
    pub wires: &'a [F],
}

impl<F: PrimeField> bellman::Circuit<F> for Circuit<'_, F> {
    fn synthesize<CS: ConstraintSystem<F>>(self, system: &mut CS) -> Result<(), SynthesisError> {
        let mut variables = vec![CS::one()];
        for wire in 1..self.r1cs.wires() {
            let value = || {
                self.wires
                    .get(wire)
                    .copied()
                    .ok_or(SynthesisError::AssignmentMissing)
            };
            let public = wire <= self.r1cs.public_inputs();
            variables.push(if public {
                system.alloc_input(|| "", value)?
            } else {
                system.alloc(|| "", value)?
            });
        }
        for row in 0..self.r1cs.constraints() {
            let [a, b, c] = self.r1cs.matrices().each_ref().map(|matrix| {
                matrix
                    .row(row)
                    .iter()
                    .fold(LinearCombination::zero(), |sum, entry| {
                        sum + (
                            self.coefficients[entry.coefficient as usize],
                            variables[entry.wire as usize],
                        )
                    })
            });
            system.enforce(|| "", |_| a, |_| b, |_| c);
        }
        Ok(())
    }
}

/// The same points as `keys` holds.
pub fn parameters(r1cs: &R1cs, keys: &Keys) -> Result<Parameters<Bn256>, Error> {
    let key = read_proving(&keys.proving, r1cs)?;
    Ok(Parameters {
        vk: crate::verifier::read_verifying(&keys.verifying)?,
        h: convert(key.h),
        l: convert(key.l.points),
        a: convert(key.a.points),
        b_g1: convert(key.b_g1.points),
        b_g2: convert(key.b_g2.points),
    })
}

pub(crate) fn read_proving(
    bytes: &[u8],
    r1cs: &R1cs,
) -> Result<ProvingKey<G1Affine, G2Affine>, Error> {
    fn copy<C: CurveAffine<Base: Coordinate>>(
        bytes: &[u8],
        (wires, place): Place,
    ) -> WirePoints<C> {
        let points = C::Base::stored(&bytes[place])
            .iter()
            .map(Point::affine)
            .collect();
        WirePoints { wires, points }
    }
    let layout = Layout::read(bytes, r1cs)?;
    layout.check_points(bytes)?;
    let [l, a, b_g1] = layout.g1.map(|place| copy(bytes, place));
    let h = copy::<G1Affine>(bytes, (Vec::new(), layout.h)).points;
    Ok(ProvingKey {
        h,
        l,
        a,
        b_g1,
        b_g2: copy(bytes, layout.b_g2),
    })
}

fn convert<C: CurveAffine>(points: Vec<Affine<C::Base>>) -> Arc<Vec<C>> {
    Arc::new(points.iter().map(Affine::to_library).collect())
}
