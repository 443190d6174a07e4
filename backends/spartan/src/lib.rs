//! Spartan on BN254: spartan2's zero-knowledge protocol, with a prover and a verifier of our own.
//!
//! In: an R1CS, then assignments. Out: keys that hold no secret, and proofs of about 80 kB.

mod generators;
mod keys;
mod label;
mod multilinear;
#[cfg(feature = "prover")]
mod prover;
#[cfg(any(test, feature = "reference"))]
pub mod reference;
mod shape;
mod small_circuit;
mod sums;
#[cfg(test)]
mod tests;
mod transcript;
mod verifier;

use zkmbc_backend::{Backend, Error, Verifier};
use zkmbc_r1cs::{CostModel, R1cs};
#[cfg(feature = "prover")]
use {
    std::sync::Arc,
    zkmbc_backend::{Keys, Progress, Prover},
};

type Point = zkmbc_curve::Affine<halo2curves::bn256::Fq>;

/// The Spartan backend. Its keys follow from the circuit alone, so nobody need be trusted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spartan;

impl Backend for Spartan {
    fn name(&self) -> &'static str {
        "spartan"
    }

    fn cost_model(&self) -> CostModel {
        CostModel::ENTRIES
    }

    fn padded_size(&self, r1cs: &R1cs) -> usize {
        let private_wires = r1cs.wires() - 1 - r1cs.public_inputs();
        r1cs.constraints().max(private_wires).next_power_of_two()
    }

    /// Spartan does not pad the public inputs and the constant. Editions 1 and 2 count them all
    /// the same, and a client refuses a bundle whose classes are not those that it computes.
    fn class_size(&self, r1cs: &R1cs) -> usize {
        (r1cs.constraints() + 1 + r1cs.public_inputs()).max(r1cs.wires())
    }

    #[cfg(feature = "prover")]
    fn setup(&self, r1cs: &R1cs, progress: Progress) -> Result<Keys, Error> {
        progress(0, 1);
        let shape = shape::Shape::of(r1cs)?;
        let label = label::of(r1cs, &shape, &small_circuit::SmallCircuit::new(&shape));
        let keys = keys::write(r1cs, label);
        progress(1, 1);
        Ok(keys)
    }

    #[cfg(feature = "prover")]
    fn prover(
        &self,
        r1cs: Arc<R1cs>,
        proving_key: &[u8],
        _verifying_key: &[u8],
    ) -> Result<Box<dyn Prover>, Error> {
        let label = keys::read_proving(proving_key, &r1cs)?;
        Ok(Box::new(prover::TunedProver::new(r1cs, label)?))
    }

    fn verifier(&self, verifying_key: &[u8]) -> Result<Box<dyn Verifier>, Error> {
        let r1cs = keys::read_verifying(verifying_key)?;
        Ok(Box::new(verifier::LeanVerifier::new(r1cs)?))
    }
}
