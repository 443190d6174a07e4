//! The verdict on plaintext records, from any level of the compiler.

mod exchange;
mod level;
mod on_bits;
mod stream;

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use zkmbc_bundle::{Bundles, ProofSystem};
use zkmbc_lang::stream::Rules;
use zkmbc_lang::{Policy, Sets};
use zkmbc_prover::{DryRun, PairedProof};
use zkmbc_r1cs::{Inputs, Label, Scalar};
use zkmbc_sets::Forest;
use zkmbc_statement::{Cipher, CircuitId, Instance, Plan, RecordPublic, TrafficKey};

pub use self::exchange::ExchangeInIr;
use self::level::Level;
pub use self::on_bits::LocalConnection;
pub use self::stream::StreamInIr;
use crate::{Error, compile_for, plan, required_ids, trees};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EngineKind {
    Reference,
    Ir,
    R1cs,
    /// Real proofs, with the backend of this name.
    Proving(&'static str),
}

impl EngineKind {
    pub fn all() -> Vec<Self> {
        let proving = ProofSystem::all().map(|backend| Self::Proving(backend.name()));
        [Self::Reference, Self::Ir, Self::R1cs]
            .into_iter()
            .chain(proving)
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::Ir => "ir",
            Self::R1cs => "r1cs",
            Self::Proving(backend) => backend,
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for EngineKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = Self::all();
        let found = all.iter().copied().find(|kind| kind.name() == name);
        found.ok_or_else(|| Error::UnknownEngine {
            name: name.to_owned(),
            known: all
                .iter()
                .map(|kind| kind.name())
                .collect::<Vec<_>>()
                .join(", "),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Judgement {
    Allow,
    /// `record` counts from 1.
    Deny {
        record: usize,
        line: Option<usize>,
        reason: String,
    },
}

impl Judgement {
    pub fn allowed(&self) -> bool {
        *self == Self::Allow
    }

    fn unprovable(record: usize, cause: impl ToString) -> Self {
        Self::Deny {
            record,
            line: None,
            reason: cause.to_string(),
        }
    }

    fn failing(record: usize, label: Label) -> Self {
        let line = label.line.map(|line| line as usize);
        Self::Deny {
            record,
            line,
            reason: format!("a constraint fails in {label}"),
        }
    }
}

/// Judges records under each of the policy's ciphers, encrypted with a fresh key.
pub struct Engine {
    policy: Policy,
    sets: Sets,
    forest: Forest,
    plan: Arc<Plan>,
    instance: Instance,
    kind: EngineKind,
    /// Set if the proofs are on bits.
    bundles: Option<Bundles>,
    stream: Option<StreamInIr>,
    exchange: Option<ExchangeInIr>,
    /// Each is built at its first use.
    levels: Mutex<HashMap<CircuitId, Arc<Level>>>,
}

impl Engine {
    pub fn new(kind: EngineKind, policy: &Policy, sets: &Sets) -> Result<Self, Error> {
        let system = ProofSystem::QuickSilver;
        let bundles = (kind == EngineKind::Proving(system.name()))
            .then(|| compile_for(policy, sets, system, None, &|_, _, _| ()))
            .transpose()?;
        let stream = (kind == EngineKind::Ir && policy.streams())
            .then(|| StreamInIr::new(policy, sets, &policy.channel.ciphers))
            .transpose()?;
        let exchange = (kind == EngineKind::Ir && policy.attests_exchange())
            .then(|| ExchangeInIr::new(policy, sets, &policy.channel.ciphers))
            .transpose()?;
        let is_on_bits = bundles.is_some() || stream.is_some() || exchange.is_some();
        if policy.attests_exchange() && !is_on_bits && kind != EngineKind::Reference {
            return Err(Error::OnlyOnBits);
        }
        let forest = match kind {
            _ if is_on_bits => Forest::default(),
            EngineKind::Reference => Forest::default(),
            _ => trees(policy, sets, &|_, _, _| ())?,
        };
        Ok(Self {
            policy: match is_on_bits || kind == EngineKind::Reference {
                true => policy.clone(),
                false => policy.by_whole_records(),
            },
            stream,
            exchange,
            sets: sets.clone(),
            plan: plan(policy, required_ids(policy)),
            instance: Instance {
                context: Scalar::from(rand::random::<u64>()),
                roots: forest.roots(),
                list_key: sets.list_key().map(|it| it.public()),
            },
            forest,
            kind,
            bundles,
            levels: Mutex::default(),
        })
    }

    /// As this engine reads it: those for R1CS do not stream.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The verdict on the records of one connection.
    pub fn verdict(&self, records: &[impl AsRef<[u8]>]) -> Result<Judgement, Error> {
        let ciphers = self
            .policy
            .channel
            .ciphers
            .iter()
            .filter(|_| self.kind != EngineKind::Reference);
        let mut verdicts = ciphers.map(|&cipher| self.judge(cipher, records));
        let Some(first) = verdicts.next().transpose()? else {
            return Ok(self.reference(records));
        };
        for other in verdicts {
            if other?.allowed() != first.allowed() {
                return Err(Error::CiphersDisagree);
            }
        }
        Ok(first)
    }

    fn reference(&self, records: &[impl AsRef<[u8]>]) -> Judgement {
        let verdict = zkmbc_lang::evaluate(&self.policy, &self.sets, records);
        if verdict.allowed() {
            return Judgement::Allow;
        }
        let reasons = verdict.explain(&self.policy, &self.sets);
        let denial = reasons
            .into_iter()
            .find(|reason| !reason.allows)
            .expect("a denial has a reason");
        Judgement::Deny {
            record: denial.record,
            line: Some(denial.line),
            reason: denial.text,
        }
    }

    fn judge(&self, cipher: Cipher, records: &[impl AsRef<[u8]>]) -> Result<Judgement, Error> {
        let rules = Rules {
            policy: &self.policy,
            sets: &self.sets,
        };
        if let Some(ir) = &self.stream {
            return stream::judge(rules, (ir.plan(), cipher), records, |it| {
                ir.judge(cipher, it)
            });
        }
        if let Some(ir) = &self.exchange {
            return ir.judge(&self.policy, cipher, records);
        }
        if let Some(bundles) = &self.bundles {
            let plan = bundles.prover.manifest().plan();
            if plan.attests_exchange() {
                return exchange::prove(bundles, &self.policy, cipher, records);
            }
            if plan.streams() {
                return stream::judge(rules, (plan, cipher), records, |it| {
                    stream::prove(bundles, cipher, it)
                });
            }
            return on_bits::judge(bundles, cipher, records, self.policy.sees_http2(records));
        }
        let key = TrafficKey::from_traffic_secret(cipher, &rand::random::<[u8; 32]>());
        let mut connection = DryRun::new(self.plan.clone(), key.clone(), self.sets.list_key())?;
        let (sent, _) = DryRun::split(&self.plan, records);
        for (sequence, content) in (0..).zip(sent).take_while(|it| self.plan.needs_proof(it.0)) {
            let proofs = RecordPublic::sealing(&key, sequence, content.as_ref()).and_then(|it| {
                connection.record(&it.offering_http2(self.policy.sees_http2(records)), None)
            });
            let judgement = self.judge_proofs(sequence as usize + 1, proofs)?;
            if !judgement.allowed() {
                return Ok(judgement);
            }
        }
        self.judge_proofs(sent.len(), connection.finish(records).map(Vec::from_iter))
    }

    /// What is too long has no witness at all.
    fn judge_proofs(
        &self,
        record: usize,
        proofs: Result<Vec<PairedProof>, zkmbc_statement::Error>,
    ) -> Result<Judgement, Error> {
        let inputs = |it: &PairedProof| {
            Ok((
                it.circuit(&self.plan),
                it.inputs(&self.plan, &self.instance)?,
            ))
        };
        let witnesses: Vec<_> = match proofs.and_then(|all| all.iter().map(inputs).collect()) {
            Ok(witnesses) => witnesses,
            Err(cause) => return Ok(Judgement::unprovable(record, cause)),
        };
        for (id, inputs) in witnesses {
            if let Some(label) = self.failure(id, &inputs)? {
                return Ok(Judgement::failing(record, label));
            }
        }
        Ok(Judgement::Allow)
    }

    fn failure(&self, id: CircuitId, inputs: &Inputs) -> Result<Option<Label>, Error> {
        let levels = || self.levels.lock().unwrap_or_else(PoisonError::into_inner);
        // Building uses rayon's pool, so the lock is not held meanwhile.
        let known = levels().get(&id).cloned();
        let level =
            known.map_or_else(|| Level::new(self.kind, &self.policy, id).map(Arc::new), Ok)?;
        levels().insert(id, level.clone());
        level.failure(inputs, &self.forest)
    }
}
