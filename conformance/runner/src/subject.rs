//! The circuits and proofs that the tampering and privacy suites work on.

use std::path::Path;

use zkmbc_backend::Backend;
use zkmbc_lang::Document;
use zkmbc_prover::DryRun;
use zkmbc_r1cs::{Inputs, Oracle};
use zkmbc_statement::{Cipher, CircuitId, Opening, RecordPublic, Role, Source, TrafficKey, input};

use crate::Error;
use crate::corpus::Loaded;
use crate::judge::Keyed;
use crate::verdicts::{context, instance};

const POLICIES: &str = include_str!("subject.zkmb");

/// A circuit with true and false witnesses.
pub(crate) struct Subject<'a> {
    pub(crate) id: CircuitId,
    pub(crate) keyed: &'a Keyed,
    pub(crate) oracle: &'a dyn Oracle,
    pub(crate) honest: Proved,
    /// With other secrets, of other lengths.
    pub(crate) other: Proved,
    /// It does not satisfy the circuit.
    pub(crate) false_witness: Inputs,
}

pub(crate) struct Proved {
    pub(crate) inputs: Inputs,
    pub(crate) proof: Vec<u8>,
}

impl<'a> Subject<'a> {
    fn new(
        id: CircuitId,
        keyed: &'a Keyed,
        oracle: &'a dyn Oracle,
        [honest, other, false_witness]: [Inputs; 3],
    ) -> Result<Self, Error> {
        let prove = |inputs| {
            keyed
                .prove(&inputs, oracle)
                .map(|proof| Proved { inputs, proof })
        };
        Ok(Self {
            id,
            keyed,
            oracle,
            honest: prove(honest)?,
            other: prove(other)?,
            false_witness,
        })
    }

    pub(crate) fn opening(keyed: &'a Keyed, cipher: Cipher) -> Result<Self, Error> {
        let [one, two] = [1, 60].map(|seed| Opening::sample(cipher, seed));
        let pairs = [(&one, &one), (&two, &two), (&one, &two)];
        let witnesses =
            pairs.map(|(claim, secret)| claim.public.witness(context(), &secret.secret));
        Self::new(
            CircuitId::opening(cipher),
            keyed,
            &zkmbc_r1cs::NoOracle,
            witnesses,
        )
    }
}

/// A DNS blocklist whose circuits are small.
pub(crate) struct SmallPolicy(pub(crate) Loaded);

impl SmallPolicy {
    pub(crate) const CIPHER: Cipher = Cipher::ChaCha20;

    pub(crate) fn load(name: &str) -> Result<Self, Error> {
        let document = Document::parse("subject.zkmb", POLICIES)?;
        Loaded::new(document.policy(Some(name))?, Path::new(".")).map(Self)
    }

    pub(crate) fn id(&self, role: Role, cipher: Cipher) -> CircuitId {
        CircuitId {
            role,
            ..CircuitId::record(cipher, self.0.policy.channel.max_record)
        }
    }

    pub(crate) fn keyed(&self, backend: &dyn Backend, id: CircuitId) -> Result<Keyed, Error> {
        Keyed::new(backend, &zkmbc_driver::computation(&self.0.policy, id)?)
    }

    pub(crate) fn subject<'a>(
        &'a self,
        id: CircuitId,
        keyed: &'a Keyed,
    ) -> Result<Subject<'a>, Error> {
        let (honest, other) = (
            self.query(id, "a.org", 1)?,
            self.query(id, "longer.example.org", 2)?,
        );
        let false_witness = match id.role {
            Role::Pad => honest.clone().with_bytes(input::IV, &[0; 12]),
            _ => self.query(id, "blocked.example", 1)?,
        };
        Subject::new(id, keyed, &self.0.forest, [honest, other, false_witness])
    }

    /// A valid proof of the subject's honest query, from a record circuit of this policy.
    pub(crate) fn proof(&self, backend: &dyn Backend, cipher: Cipher) -> Result<Vec<u8>, Error> {
        let id = self.id(Role::Record, cipher);
        self.keyed(backend, id)?
            .prove(&self.query(id, "a.org", 1)?, &self.0.forest)
    }

    /// The witness of circuit `id` for a query under the key that follows from `seed`.
    fn query(&self, id: CircuitId, name: &str, seed: u8) -> Result<Inputs, Error> {
        let length = self.0.policy.channel.max_record;
        let key = TrafficKey::from_traffic_secret(id.cipher, &[seed; 32]);
        let content =
            zkmbc_parsers::example("dot", &[name.to_owned()]).expect("the names above are valid");
        let record = RecordPublic::sealing(&key, 3, &content)?;
        let cipher = id.cipher;
        let source = (id.role != Role::Record).then_some(Source::Pad { cipher, length });
        let plan = zkmbc_driver::plan(&self.0.policy, [CircuitId::pad(cipher, length)]);
        let proofs = DryRun::new(plan.clone(), key, None)?.record(&record, source)?;
        let proof = proofs.iter().find(|it| it.circuit(&plan) == id);
        let proof = proof.ok_or(zkmbc_driver::Error::NoCircuit(id))?;
        Ok(proof.inputs(&plan, &instance(&self.0))?)
    }
}
