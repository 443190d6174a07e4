//! A stand-in for a proof system, so that a test of the protocol's logic costs no curve arithmetic.
//!
//! Its prover checks every constraint, and then gives a hash of the circuit and the public inputs.
//! **Anyone can compute that hash, so it proves nothing.** It is compiled only under a feature that
//! dev-dependencies turn on, and only with debug assertions. No flag names it.

use std::sync::Arc;

use zkmbc_backend::{Backend, Error, Keys, Progress, Prover, Verifier};
use zkmbc_r1cs::{Assignment, CostModel, Digest, R1cs, Scalar, scalar};
use zkmbc_spartan::Spartan;

const PROOF_LEN: usize = 32;

/// Its circuits and size classes are Spartan's.
pub(crate) struct StandIn;

impl Backend for StandIn {
    fn name(&self) -> &'static str {
        "stand-in"
    }

    fn cost_model(&self) -> CostModel {
        Spartan.cost_model()
    }

    fn padded_size(&self, r1cs: &R1cs) -> usize {
        Spartan.padded_size(r1cs)
    }

    fn class_size(&self, r1cs: &R1cs) -> usize {
        Spartan.class_size(r1cs)
    }

    fn setup(&self, r1cs: &R1cs, _: Progress) -> Result<Keys, Error> {
        Ok(Keys {
            proving: Vec::new(),
            verifying: r1cs.digest().0.into(),
        })
    }

    fn prover(&self, r1cs: Arc<R1cs>, _: &[u8], _: &[u8]) -> Result<Box<dyn Prover>, Error> {
        let hash = StatementHash(r1cs.digest());
        Ok(Box::new(ConstraintChecker { r1cs, hash }))
    }

    fn verifier(&self, verifying_key: &[u8]) -> Result<Box<dyn Verifier>, Error> {
        let digest = (verifying_key.try_into())
            .map_err(|_| Error::MalformedKey("it is not a circuit's digest".to_owned()))?;
        Ok(Box::new(StatementHash(Digest(digest))))
    }
}

/// Holds the circuit's digest.
struct StatementHash(Digest);

impl StatementHash {
    fn of(&self, public: &[Scalar]) -> [u8; PROOF_LEN] {
        let mut bytes = Vec::from(self.0.0);
        bytes.extend(public.iter().flat_map(scalar::to_bytes));
        Digest::of(&bytes).0
    }
}

impl Verifier for StatementHash {
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error> {
        (proof == self.of(public))
            .then_some(())
            .ok_or(Error::Rejected)
    }

    fn max_proof_len(&self) -> usize {
        PROOF_LEN
    }
}

struct ConstraintChecker {
    r1cs: Arc<R1cs>,
    hash: StatementHash,
}

impl Prover for ConstraintChecker {
    fn prove_unchecked(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        if !self.r1cs.fits(assignment) {
            return Err(Error::ForeignAssignment);
        }
        Ok(match self.r1cs.first_unsatisfied(assignment) {
            None => self.hash.of(&assignment.public).into(),
            Some(_) => vec![0; PROOF_LEN],
        })
    }
}
