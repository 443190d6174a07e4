//! Proofs with their public inputs, ready to be verified alone or in batches.

use std::collections::BTreeMap;
use std::fmt;

use zkmbc_r1cs::{Digest, Scalar};
use zkmbc_statement::{CircuitId, Statement};

use crate::{Error, Manifest, VerifierBundle};

/// A proof, and all that its verification needs. It shows nothing until it is verified.
#[derive(Clone)]
pub struct Claim {
    bundle: VerifierBundle,
    circuit: CircuitId,
    verifying_key: Digest,
    public: Vec<Scalar>,
    proof: Vec<u8>,
}

impl VerifierBundle {
    /// The bundle supplies the context and the roots, and its plan chooses the circuit.
    pub fn claim(&self, statement: &Statement, proof: Vec<u8>) -> Result<Claim, Error> {
        self.contents.backend.r1cs()?;
        let manifest = self.manifest();
        let circuit = statement.circuit(manifest.plan());
        let (_, info) = manifest.circuit(circuit)?;
        let inputs = statement.inputs(manifest.plan(), &manifest.instance())?;
        Ok(Claim {
            bundle: self.clone(),
            circuit,
            verifying_key: info.verifying_key_digest,
            public: info.interface.pack(&inputs)?,
            proof,
        })
    }
}

impl Claim {
    pub fn verify(&self) -> Result<(), Error> {
        Ok(self
            .bundle
            .verifier(self.circuit)?
            .verify(&self.public, &self.proof)?)
    }

    /// The same claim, with the proof that `prove` makes for its circuit and public inputs.
    #[doc(hidden)]
    pub fn proved_by(self, prove: impl FnOnce(CircuitId, &[Scalar]) -> Vec<u8>) -> Self {
        Self {
            proof: prove(self.circuit, &self.public),
            ..self
        }
    }

    pub fn circuit(&self) -> CircuitId {
        self.circuit
    }

    pub fn manifest(&self) -> &Manifest {
        self.bundle.manifest()
    }

    pub fn proof_len(&self) -> usize {
        self.proof.len()
    }
}

/// What [`Claim::verify`] says of each, in order. Claims under one verifying key make one batch,
/// whatever their bundle or list version, and a false one fails alone.
pub fn verify_all<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> Vec<Result<(), Error>> {
    let mut batches: BTreeMap<_, Vec<(usize, &Claim)>> = BTreeMap::new();
    for (place, claim) in claims.into_iter().enumerate() {
        let key = (&claim.manifest().backend, claim.verifying_key);
        batches.entry(key).or_default().push((place, claim));
    }
    let mut verdicts = Vec::new();
    for batch in batches.into_values() {
        let (places, claims): (Vec<usize>, Vec<&Claim>) = batch.into_iter().unzip();
        verdicts.extend(places.into_iter().zip(verify_batch(&claims)));
    }
    verdicts.sort_by_key(|(place, _)| *place);
    verdicts.into_iter().map(|(_, verdict)| verdict).collect()
}

fn verify_batch(claims: &[&Claim]) -> Vec<Result<(), Error>> {
    let Ok(verifier) = claims[0].bundle.verifier(claims[0].circuit) else {
        return claims.iter().map(|claim| claim.verify()).collect();
    };
    let pairs: Vec<_> = claims
        .iter()
        .map(|it| (&it.public[..], &it.proof[..]))
        .collect();
    let verdicts = verifier.verify_batch(&pairs);
    assert_eq!(
        verdicts.len(),
        claims.len(),
        "a backend gives one verdict for each claim"
    );
    verdicts.into_iter().map(|verdict| Ok(verdict?)).collect()
}

impl fmt::Debug for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Claim({}, {}, ..)", self.manifest().name, self.circuit)
    }
}
