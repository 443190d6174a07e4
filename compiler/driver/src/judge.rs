//! An engine's verdict, with the reference evaluator's explanation of it.

use serde::{Serialize, Serializer};
use zkmbc_lang::{Policy, Reason, Test, evaluate};

use crate::{Engine, EngineKind, Error, Judgement, LoadedPolicy};

pub struct Judge<'a> {
    loaded: &'a LoadedPolicy,
    kind: EngineKind,
    engine: Engine,
}

#[derive(Serialize)]
pub struct Ruling {
    /// From the engine.
    #[serde(rename = "verdict", serialize_with = "by_name")]
    pub allowed: bool,
    /// From the reference evaluator; empty if it disagrees.
    pub reasons: Vec<Reason>,
    /// Why an engine other than the reference denied.
    pub engine_reason: Option<String>,
    /// False only through a bug in zkmbc.
    pub agrees_with_reference: bool,
}

pub fn verdict_name(allowed: bool) -> &'static str {
    if allowed { "allow" } else { "deny" }
}

fn by_name<S: Serializer>(allowed: &bool, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(verdict_name(*allowed))
}

impl Ruling {
    pub fn passes(&self, test: &Test) -> bool {
        self.allowed == test.allow && self.agrees_with_reference
    }
}

impl<'a> Judge<'a> {
    pub fn new(kind: EngineKind, loaded: &'a LoadedPolicy) -> Result<Self, Error> {
        Ok(Self {
            loaded,
            kind,
            engine: Engine::new(kind, &loaded.policy, &loaded.sets)?,
        })
    }

    pub fn kind(&self) -> EngineKind {
        self.kind
    }

    pub fn policy(&self) -> &Policy {
        &self.loaded.policy
    }

    pub fn rule(&self, records: &[Vec<u8>]) -> Result<Ruling, Error> {
        let (policy, sets) = (self.engine.policy(), &self.loaded.sets);
        let judgement = self.engine.verdict(records)?;
        let reference = evaluate(policy, sets, records);
        let agrees = reference.allowed() == judgement.allowed();
        Ok(Ruling {
            allowed: judgement.allowed(),
            reasons: if agrees {
                reference.explain(policy, sets)
            } else {
                Vec::new()
            },
            engine_reason: match judgement {
                Judgement::Deny { reason, .. } if self.kind != EngineKind::Reference => {
                    Some(reason)
                }
                _ => None,
            },
            agrees_with_reference: agrees,
        })
    }
}
