//! `zkmbc stats`: where a policy's constraints go.

mod chart;
mod hints;

use std::collections::BTreeMap;

use miette::IntoDiagnostic;
use rayon::prelude::*;
use serde::Serialize;
use zkmbc_backend::Backend;
use zkmbc_lang::Policy;
use zkmbc_r1cs::Circuit;
use zkmbc_statement::{Cipher, CircuitId, Role};

use super::check::PolicyArgs;
use super::compile::BackendArg;
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    backend: BackendArg,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    backend: &'static str,
    circuits: Vec<Cost>,
    hints: Vec<hints::Hint>,
}

#[derive(Serialize)]
struct Cost {
    policy: String,
    name: String,
    role: Role,
    cipher: Cipher,
    max_record: Option<usize>,
    constraints: usize,
    /// The power of two that a prover pays for.
    padded: usize,
    stages: BTreeMap<String, usize>,
    lines: BTreeMap<u32, usize>,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let backend = args.backend.backend;
    let model = backend.cost_model();
    let mut report = Report {
        backend: backend.name(),
        ..Report::default()
    };
    for loaded in args.policy.load_all()? {
        let policy = &loaded.policy;
        let measure = |id| {
            Ok(Cost::of(
                policy,
                id,
                &zkmbc_driver::circuit(policy, id, model)?,
                backend,
            ))
        };
        let costs: Result<Vec<Cost>, zkmbc_driver::Error> =
            zkmbc_driver::circuit_ids(policy, model)
                .and_then(|ids| ids.into_par_iter().map(measure).collect());
        let costs = costs.into_diagnostic()?;
        if !args.json {
            costs
                .iter()
                .try_for_each(|cost| print(chart::draw(cost, policy)))?;
        }
        let hints = hints::find(&loaded, &costs, backend).into_diagnostic()?;
        if !args.json {
            hints
                .iter()
                .try_for_each(|hint| print(format_args!("{hint}\n")))?;
        }
        report.circuits.extend(costs);
        report.hints.extend(hints);
    }
    if args.json {
        print_json(&report)?;
    }
    Ok(Outcome::Success)
}

impl Cost {
    fn of(policy: &Policy, id: CircuitId, circuit: &Circuit, backend: &dyn Backend) -> Self {
        let (mut stages, mut lines) = (BTreeMap::new(), BTreeMap::new());
        for (rows, label) in circuit.labels() {
            let stage = label
                .stage
                .split('/')
                .next()
                .filter(|stage| !stage.is_empty());
            *stages
                .entry(stage.unwrap_or("other").to_owned())
                .or_default() += rows.len();
            if let Some(line) = label.line {
                *lines.entry(line).or_default() += rows.len();
            }
        }
        Self {
            policy: policy.name.clone(),
            name: id.name(),
            role: id.role,
            cipher: id.cipher,
            max_record: id.max_record,
            constraints: circuit.r1cs().constraints(),
            padded: backend.padded_size(circuit.r1cs()),
            stages,
            lines,
        }
    }
}

fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}
