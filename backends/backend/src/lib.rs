//! The interface between circuits and proof systems.
//!
//! In: an R1CS, and for each proof an assignment. Out: keys and proofs, as bytes.
//! Code outside `backends/` sees a proof system only through these traits.

mod cpu;
#[cfg(feature = "testing")]
pub mod testing;

use std::sync::Arc;

use zkmbc_r1cs::{Assignment, CostModel, R1cs, Scalar};

pub use cpu::require_cpu;

/// Why a key could not be made or read, or a proof made or accepted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the circuit is not supported: {0}")]
    UnsupportedCircuit(String),
    #[error("the key is malformed: {0}")]
    MalformedKey(String),
    #[error("the proof is malformed: {0}")]
    MalformedProof(String),
    #[error("the assignment belongs to another circuit")]
    ForeignAssignment,
    #[error("the circuit has {expected} public inputs, but {found} were given")]
    PublicInputCount { expected: usize, found: usize },
    #[error("the proof does not verify")]
    Rejected,
    #[error("proving failed: {0}")]
    ProvingFailed(String),
    #[error("{0} proofs have no snarkjs form")]
    NoExport(&'static str),
    #[error("this build only verifies {0} proofs; turn on the cargo feature `prover`")]
    VerifierOnly(&'static str),
    #[error("this processor lacks {0}, which this build of zkmbc needs")]
    UnsupportedCpu(String),
    #[error("{0}")]
    VectorLimit(String),
}

/// The keys of one circuit. A prover needs both; a verifier only `verifying`.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    pub proving: Vec<u8>,
    pub verifying: Vec<u8>,
}

/// Bytes that a prover may keep and read in place, such as part of a memory-mapped file.
pub type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Whether the points of a proving key still have to be checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyCheck {
    Now,
    /// These very bytes have passed [`KeyCheck::Now`].
    DoneBefore,
}

/// Told of work done so far and of work in all, from any thread.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The three JSON documents that `snarkjs groth16 verify` reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnarkjsExport {
    pub verification_key: String,
    pub public: String,
    pub proof: String,
}

/// A proof system for R1CS over BN254's scalar field.
pub trait Backend: Send + Sync {
    /// The name in bundles and on the command line.
    fn name(&self) -> &'static str;

    /// What lowering should minimise for this proof system.
    fn cost_model(&self) -> CostModel;

    /// The power of two that proving time follows.
    fn padded_size(&self, r1cs: &R1cs) -> usize;

    /// The size, before padding, that the compiler fits into a power of two when it chooses size
    /// classes. It decides which circuits a bundle has, so only a new edition may change it.
    fn class_size(&self, r1cs: &R1cs) -> usize;

    /// Whether [`Verifier::verify_batch`] is faster than one proof at a time.
    fn has_batches(&self) -> bool {
        false
    }

    /// Makes the keys of a circuit. Any secret comes from the operating system and is erased.
    /// A build that only verifies leaves this and [`Self::prover`] out.
    fn setup(&self, _r1cs: &R1cs, _progress: Progress) -> Result<Keys, Error> {
        Err(Error::VerifierOnly(self.name()))
    }

    /// Reads keys from a party that is not trusted, and checks them. This is slow: keep the result.
    fn prover(
        &self,
        _r1cs: Arc<R1cs>,
        _proving_key: &[u8],
        _verifying_key: &[u8],
    ) -> Result<Box<dyn Prover>, Error> {
        Err(Error::VerifierOnly(self.name()))
    }

    /// As [`Self::prover`], but with no copy of a large key, and no second check of it.
    fn prover_in_place(
        &self,
        r1cs: Arc<R1cs>,
        proving_key: SharedBytes,
        verifying_key: &[u8],
        _check: KeyCheck,
    ) -> Result<Box<dyn Prover>, Error> {
        self.prover(r1cs, (*proving_key).as_ref(), verifying_key)
    }

    /// Reads a verifying key.
    fn verifier(&self, verifying_key: &[u8]) -> Result<Box<dyn Verifier>, Error>;

    /// Writes a verifying key, public inputs and a proof as snarkjs does.
    fn export_snarkjs(
        &self,
        _verifying_key: &[u8],
        _public: &[Scalar],
        _proof: &[u8],
    ) -> Result<SnarkjsExport, Error> {
        Err(Error::NoExport(self.name()))
    }
}

/// Makes proofs for one circuit, each with fresh randomness.
pub trait Prover: Send + Sync {
    /// Makes a proof that is safe to send. The caller checks that the assignment satisfies the
    /// circuit; where it does not, the result is an error or a proof that no verifier accepts.
    fn prove(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        self.prove_unchecked(assignment)
    }

    /// Makes a proof without testing it, so that a verifier can be shown a false one.
    /// Under a dishonest key such a proof can reveal the witness: use it only in tests.
    fn prove_unchecked(&self, assignment: &Assignment) -> Result<Vec<u8>, Error>;

    /// Spends time and memory once, where that makes every later proof faster.
    /// Proofs may be made meanwhile.
    fn precompute(&self) {}
}

/// Checks proofs for one circuit.
pub trait Verifier: Send + Sync {
    /// Accepts only the canonical encoding of a valid proof for exactly these public inputs,
    /// which do not include the constant one.
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error>;

    /// What [`Self::verify`] says of each pair of public inputs and proof, in order.
    /// A false proof does not change the verdict on the others.
    fn verify_batch(&self, claims: &[(&[Scalar], &[u8])]) -> Vec<Result<(), Error>> {
        let verify = |&(public, proof)| self.verify(public, proof);
        claims.iter().map(verify).collect()
    }

    /// No valid proof is longer than this many bytes.
    fn max_proof_len(&self) -> usize;
}
