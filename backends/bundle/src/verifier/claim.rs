//! Proofs with their public inputs, ready to be verified alone or in batches.

use std::collections::BTreeMap;
use std::fmt;

use zkmbc_r1cs::{Digest, Inputs, Scalar};
use zkmbc_statement::{
    BaselinePublic, Cipher, CircuitId, EarlyPublic, OpeningPublic, PadPublic, RecordPublic,
    ResponsePublic, ServerName, Step,
};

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
    /// `public` must be built from bytes that the caller saw on the connection.
    pub fn opening_claim(&self, public: &OpeningPublic, proof: Vec<u8>) -> Result<Claim, Error> {
        let inputs = public.try_inputs(self.manifest().context())?;
        self.claim(public.circuit(), &inputs, proof)
    }

    /// Like [`Self::opening_claim`], under `opening baseline`.
    pub fn baseline_claim(&self, public: &BaselinePublic, proof: Vec<u8>) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let id = CircuitId::baseline_opening(
            public.exchange.cipher,
            manifest.channel.max_flight.unwrap_or_default(),
        );
        self.claim(id, &public.try_inputs(manifest.context())?, proof)
    }

    /// The caller must have checked that `public` [binds](EarlyPublic::binds) the hello's first binder.
    pub fn early_claim(&self, public: &EarlyPublic, proof: Vec<u8>) -> Result<Claim, Error> {
        self.claim(
            CircuitId::early_opening(public.cipher),
            &public.try_inputs(self.manifest().context())?,
            proof,
        )
    }

    /// It says nothing of the policy: the record must wait until request claims have emptied the backlog.
    pub fn append_claim(
        &self,
        public: &RecordPublic,
        step: &Step,
        proof: Vec<u8>,
    ) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let inputs = step.append_inputs(public, &manifest.channel, manifest.context())?;
        self.claim(
            CircuitId::append(public.cipher, manifest.channel.max_record),
            &inputs,
            proof,
        )
    }

    /// `step` must start where the connection's last one ended.
    pub fn request_claim(
        &self,
        cipher: Cipher,
        step: &Step,
        proof: Vec<u8>,
    ) -> Result<Claim, Error> {
        self.request_claim_to(cipher, step, None, proof)
    }

    /// The same with the name as in [`RecordPublic`], which a policy that binds `http.host` needs.
    pub fn request_claim_to(
        &self,
        cipher: Cipher,
        step: &Step,
        server_name: Option<&ServerName>,
        proof: Vec<u8>,
    ) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let inputs = step.request_inputs(manifest.context(), &manifest.roots());
        let inputs = server_name.iter().fold(inputs, |all, it| it.added_to(all));
        self.claim(
            CircuitId::request(cipher, manifest.channel.longest_request()),
            &inputs,
            proof,
        )
    }

    /// `public` must hold the commitment of the connection's verified opening, and a sequence
    /// number that the caller counted. Its length selects the size class.
    pub fn record_claim(&self, public: &RecordPublic, proof: Vec<u8>) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let (id, channel) = manifest.size_class(public);
        let inputs = public.inputs(&channel, manifest.context(), &manifest.roots())?;
        self.claim(id, &self.with_shown(public, inputs)?, proof)
    }

    /// `pad` must hold the commitment of the connection's verified opening.
    pub fn pad_claim(&self, pad: &PadPublic, proof: Vec<u8>) -> Result<Claim, Error> {
        let inputs = pad.inputs(self.manifest().context());
        self.claim(CircuitId::pad(pad.cipher, pad.length), &inputs, proof)
    }

    /// `public` is as for [`Self::record_claim`]. The claim says something of the record only
    /// if the pad's own claim verifies too.
    pub fn online_claim(
        &self,
        public: &RecordPublic,
        pad: &PadPublic,
        proof: Vec<u8>,
    ) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let id = manifest.for_version(CircuitId::online(pad.cipher, pad.length), public);
        // Before the inputs are built, which takes memory for the pad's length.
        manifest.circuit(id)?;
        let inputs = public.online_inputs(pad, manifest.context(), &manifest.roots())?;
        self.claim(id, &self.with_shown(public, inputs)?, proof)
    }

    /// `public` must be built from bytes that the caller saw, under the commitments of a duplex
    /// opening. The request needs its own claim too.
    pub fn response_claim(&self, public: &ResponsePublic, proof: Vec<u8>) -> Result<Claim, Error> {
        let manifest = self.manifest();
        let inputs = public.inputs(&manifest.channel, manifest.context(), &manifest.roots())?;
        self.claim(
            CircuitId::response(
                public.request.cipher,
                manifest.channel.max_response.unwrap_or_default(),
            ),
            &inputs,
            proof,
        )
    }

    /// An evaluation counts only if it is under the list's key: with another, every name is unlisted.
    fn with_shown(&self, public: &RecordPublic, inputs: Inputs) -> Result<Inputs, Error> {
        if public.shown.memory.is_some() == self.manifest().channel.watched.is_empty() {
            return Err(zkmbc_statement::Error::Shown.into());
        }
        if let Some(evaluation) = &public.shown.evaluation {
            evaluation.check(
                &self
                    .manifest()
                    .list_key
                    .ok_or(zkmbc_statement::Error::Evaluation)?
                    .0,
            )?;
        }
        Ok(public.shown.added_to(inputs)?)
    }

    fn claim(&self, circuit: CircuitId, inputs: &Inputs, proof: Vec<u8>) -> Result<Claim, Error> {
        let (_, info) = self.manifest().circuit(circuit)?;
        Ok(Claim {
            bundle: self.clone(),
            circuit,
            verifying_key: info.verifying_key_digest,
            public: info.interface.pack(inputs)?,
            proof,
        })
    }

    /// Verifies an [`Self::opening_claim`].
    pub fn verify_opening(&self, public: &OpeningPublic, proof: &[u8]) -> Result<(), Error> {
        self.opening_claim(public, proof.to_vec())?.verify()
    }

    /// Verifies a [`Self::record_claim`].
    pub fn verify_record(&self, public: &RecordPublic, proof: &[u8]) -> Result<(), Error> {
        self.record_claim(public, proof.to_vec())?.verify()
    }

    /// Verifies a [`Self::pad_claim`].
    pub fn verify_pad(&self, pad: &PadPublic, proof: &[u8]) -> Result<(), Error> {
        self.pad_claim(pad, proof.to_vec())?.verify()
    }

    /// Verifies an [`Self::online_claim`].
    pub fn verify_online(
        &self,
        public: &RecordPublic,
        pad: &PadPublic,
        proof: &[u8],
    ) -> Result<(), Error> {
        self.online_claim(public, pad, proof.to_vec())?.verify()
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
