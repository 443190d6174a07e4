//! The flag that chooses an engine, and its ruling in words.

use crate::output::note;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use miette::IntoDiagnostic;
use zkmbc_driver::{EngineKind, Judge, LoadedPolicy, Ruling};
use zkmbc_lang::Reason;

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

impl EngineArg {
    pub fn judge<'a>(&self, loaded: &'a LoadedPolicy) -> miette::Result<Judge<'a>> {
        if let EngineKind::Proving(backend) = self.engine {
            note!("setting up {backend} for {}", loaded.policy.name);
        }
        Judge::new(self.engine, loaded).into_diagnostic()
    }
}

/// Indented lines, each ending in a line feed.
pub fn describe(judge: &Judge, ruling: &Ruling, records: usize, indent: &str) -> String {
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
        let source = judge.policy().line_text(*line);
        text += &format!("{indent}{record}line {line}: {source}\n{indent}  {reason}\n");
    }
    if let Some(reason) = &ruling.engine_reason {
        text += &format!("{indent}{}: {reason}\n", judge.kind());
    }
    if !ruling.agrees_with_reference {
        text += &format!("{indent}the reference evaluator disagrees: this is a bug in zkmbc\n");
    }
    text
}
