//! spartan2's own prover and verifier on our circuits, for tests and benchmarks.
//!
//! The product does not link spartan2, which would make it need a processor with ADX.

mod circuit;
mod verifier;

use std::time::{Duration, Instant};

use spartan2::errors::SpartanError;
use spartan2::neutronnova_zk::NeutronNovaZkSNARK;
use spartan2::spartan_zk::{SpartanProverKey, SpartanVerifierKey};
use spartan2::traits::snark::R1CSSNARKTrait;
use zkmbc_backend::Error;
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use crate::shape::Shape;
use circuit::Circuit;
pub use verifier::StockVerifier;

type Engine = spartan2::provider::Bn254Engine;
/// The module `spartan` of the same crate does not hide the witness.
type Snark = spartan2::spartan_zk::SpartanZkSNARK<Engine>;

pub struct StockProver<'a> {
    circuit: Circuit<'a>,
    keys: (SpartanProverKey<Engine>, SpartanVerifierKey<Engine>),
}

pub struct StockProof(Snark);

fn failed(error: SpartanError) -> Error {
    Error::ProvingFailed(error.to_string())
}

impl<'a> StockProver<'a> {
    pub fn new(r1cs: &'a R1cs) -> Result<Self, Error> {
        let circuit = Circuit {
            r1cs,
            shape: Shape::of(r1cs)?,
            assignment: None,
        };
        Ok(Self {
            circuit,
            keys: Snark::setup(circuit).map_err(failed)?,
        })
    }

    pub fn prove(&self, assignment: &Assignment) -> Result<StockProof, Error> {
        // `is_small` would cut every wire to 64 bits. Without it, each row is tested for that.
        let is_small = false;
        let circuit = Circuit {
            assignment: Some(assignment),
            ..self.circuit
        };
        let prepared = Snark::prep_prove(&self.keys.0, circuit, is_small).map_err(failed)?;
        let (proof, _) = Snark::prove(&self.keys.0, circuit, prepared, is_small).map_err(failed)?;
        Ok(StockProof(proof))
    }

    /// In our encoding, which leaves out the rows that pad the witness.
    #[cfg(test)]
    pub(crate) fn encode(&self, proof: &StockProof) -> Vec<u8> {
        let bytes = bincode::serialize(&proof.0).expect("plain data always serialises");
        let slots = verifier::Template::new(&self.circuit.shape).slots;
        let element = |&slot: &usize| &bytes[slot..][..crate::shape::ELEMENT];
        slots.iter().flat_map(element).copied().collect()
    }

    pub fn accepts(&self, public: &[Scalar], proof: &StockProof) -> bool {
        proof
            .0
            .verify(&self.keys.1)
            .is_ok_and(|proved| proved == public)
    }
}

/// The time for each proof of `count` that NeutronNova folds into one, which is then verified.
pub fn folding_time(r1cs: &R1cs, assignment: &Assignment, count: usize) -> Result<Duration, Error> {
    type Folded = NeutronNovaZkSNARK<Engine>;
    let circuit = Circuit {
        r1cs,
        shape: Shape::of(r1cs)?,
        assignment: Some(assignment),
    };
    // It proves one more circuit, its core, beside those that it folds.
    let steps = vec![circuit; count];
    let (proving, verifying) = Folded::setup(&circuit, &circuit, count).map_err(failed)?;
    let start = Instant::now();
    let prepared = Folded::prep_prove(&proving, &steps, &circuit, false).map_err(failed)?;
    let (proof, _) = Folded::prove(&proving, &steps, &circuit, prepared, false).map_err(failed)?;
    let time = start.elapsed() / (count as u32 + 1);
    proof
        .verify(&verifying, count)
        .map(|_| time)
        .map_err(failed)
}
