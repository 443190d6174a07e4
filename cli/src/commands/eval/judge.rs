//! An engine's verdict, with the reference evaluator's explanation of it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use miette::IntoDiagnostic;
use serde::Serialize;
use zkmbc_driver::{Engine, EngineKind, Judgement};
use zkmbc_lang::{Reason, evaluate};

use crate::commands::check::Loaded;

#[derive(clap::Args)]
pub struct EngineArg {
    /// What judges: the reference evaluator, the IR, the constraints, or a backend's proofs
    #[arg(long, default_value_t = EngineKind::Reference, value_parser = engine_names())]
    pub engine: EngineKind,
}

fn engine_names() -> impl TypedValueParser<Value = EngineKind> {
    let names = EngineKind::all().into_iter().map(EngineKind::name);
    PossibleValuesParser::new(names).try_map(|name| {
        name.parse::<EngineKind>()
            .map_err(|error| error.to_string())
    })
}

pub struct Judge<'a> {
    loaded: &'a Loaded,
    kind: EngineKind,
    engine: Engine,
}

#[derive(Serialize)]
pub struct Ruling {
    /// `allow` or `deny`, from the engine.
    pub verdict: &'static str,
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

impl<'a> Judge<'a> {
    pub fn new(kind: EngineKind, loaded: &'a Loaded) -> miette::Result<Self> {
        if let EngineKind::Proving(backend) = kind {
            eprintln!("setting up {backend} for {}", loaded.policy.name);
        }
        let engine = Engine::new(kind, &loaded.policy, &loaded.sets).into_diagnostic()?;
        Ok(Self {
            loaded,
            kind,
            engine,
        })
    }

    pub fn rule(&self, records: &[Vec<u8>]) -> miette::Result<Ruling> {
        let Loaded { policy, sets } = self.loaded;
        let judgement = self.engine.verdict(records).into_diagnostic()?;
        let reference = evaluate(policy, sets, records);
        let agrees = reference.allowed() == judgement.allowed();
        Ok(Ruling {
            verdict: verdict_name(judgement.allowed()),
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

    /// Indented lines, each ending in a line feed.
    pub fn describe(&self, ruling: &Ruling, records: usize, indent: &str) -> String {
        let mut text = String::new();
        for Reason {
            record,
            line,
            text: reason,
            ..
        } in &ruling.reasons
        {
            let record = if records > 1 {
                format!("record {record}, ")
            } else {
                String::new()
            };
            let source = self.loaded.policy.line_text(*line);
            text += &format!("{indent}{record}line {line}: {source}\n{indent}  {reason}\n");
        }
        if let Some(reason) = &ruling.engine_reason {
            text += &format!("{indent}{}: {reason}\n", self.kind);
        }
        if !ruling.agrees_with_reference {
            text += &format!("{indent}the reference evaluator disagrees: this is a bug in zkmbc\n");
        }
        text
    }
}
