//! Groth16 on BN254: bellman's parameters and proofs, with a faster setup, prover and verifier.
//!
//! In: an R1CS, then assignments. Out: keys, and proofs of 128 bytes.

mod batch;
#[cfg(feature = "prover")]
mod domain;
mod encoding;
#[cfg(feature = "prover")]
mod keys;
#[cfg(feature = "prover")]
mod packing;
#[cfg(feature = "prover")]
mod prover;
#[cfg(feature = "prover")]
mod query;
#[cfg(any(test, feature = "reference"))]
pub mod reference;
#[cfg(feature = "prover")]
mod setup;
mod snarkjs;
mod subgroup;
#[cfg(test)]
mod tests;
mod verifier;

use halo2curves::bn256::Bn256;
use zkmbc_backend::{Backend, Error, SnarkjsExport, Verifier};
use zkmbc_r1cs::{CostModel, R1cs, Scalar};
#[cfg(feature = "prover")]
use {
    std::sync::Arc,
    zkmbc_backend::{KeyCheck, Keys, Progress, Prover, SharedBytes},
};

#[cfg(feature = "prover")]
pub use packing::Packing;

/// The Groth16 backend. Whoever runs its setup could forge proofs, so the verifier's owner does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Groth16;

impl Backend for Groth16 {
    fn name(&self) -> &'static str {
        "groth16"
    }

    fn cost_model(&self) -> CostModel {
        CostModel::CONSTRAINTS
    }

    fn padded_size(&self, r1cs: &R1cs) -> usize {
        self.class_size(r1cs).next_power_of_two()
    }

    /// The transforms follow the rows, and the sums of points follow the wires.
    fn class_size(&self, r1cs: &R1cs) -> usize {
        rows(r1cs).max(r1cs.wires())
    }

    fn has_batches(&self) -> bool {
        true
    }

    #[cfg(feature = "prover")]
    fn setup(&self, r1cs: &R1cs, progress: Progress) -> Result<Keys, Error> {
        let trapdoor = setup::Trapdoor::random()?;
        let (proving, verifying) =
            setup::generate::<Bn256>(r1cs, r1cs.coefficients(), &trapdoor, progress)?;
        Ok(Keys {
            proving: keys::write_proving(proving),
            verifying: keys::write_verifying(&verifying),
        })
    }

    #[cfg(feature = "prover")]
    fn prover(
        &self,
        r1cs: Arc<R1cs>,
        proving_key: &[u8],
        verifying_key: &[u8],
    ) -> Result<Box<dyn Prover>, Error> {
        self.prover_in_place(
            r1cs,
            Arc::new(proving_key.to_vec()),
            verifying_key,
            KeyCheck::Now,
        )
    }

    #[cfg(feature = "prover")]
    fn prover_in_place(
        &self,
        r1cs: Arc<R1cs>,
        proving_key: SharedBytes,
        verifying_key: &[u8],
        check: KeyCheck,
    ) -> Result<Box<dyn Prover>, Error> {
        let verifying = verifier::read_verifying(verifying_key)?;
        if verifying.ic.len() != 1 + r1cs.public_inputs() {
            return Err(encoding::malformed("it belongs to another circuit"));
        }
        Ok(Box::new(prover::TunedProver::new(
            r1cs,
            proving_key,
            verifying,
            check,
        )?))
    }

    fn verifier(&self, verifying_key: &[u8]) -> Result<Box<dyn Verifier>, Error> {
        Ok(Box::new(verifier::PairingVerifier::new(
            &verifier::read_verifying(verifying_key)?,
        )))
    }

    fn export_snarkjs(
        &self,
        verifying_key: &[u8],
        public: &[Scalar],
        proof: &[u8],
    ) -> Result<SnarkjsExport, Error> {
        let key = verifier::read_verifying(verifying_key)?;
        verifier::check_input_count(key.ic.len() - 1, public)?;
        Ok(snarkjs::export(&key, public, &verifier::read_proof(proof)?))
    }
}

/// One row for each constraint and, as in bellman, for each public input and the constant.
fn rows(r1cs: &R1cs) -> usize {
    r1cs.constraints() + 1 + r1cs.public_inputs()
}

type VerifyingKey = bellman::groth16::VerifyingKey<Bn256>;
type Proof = bellman::groth16::Proof<Bn256>;

#[cfg(feature = "prover")]
fn no_randomness(error: rand_core::Error) -> Error {
    Error::ProvingFailed(format!("the operating system gave no randomness: {error}"))
}
