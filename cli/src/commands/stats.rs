//! `zkmbc stats`: where a policy's constraints go.

mod chart;

use miette::IntoDiagnostic;
use serde::Serialize;
use zkmbc_bundle::ProofSystem;
use zkmbc_driver::costs::{self, Cost, Hint};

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
    hints: Vec<Hint>,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (policies, mut report) = (args.policy.load_all()?, Report::default());
    // A report is of one backend.
    let chosen = policies
        .iter()
        .map(|it| args.backend.for_policy(&it.policy));
    let system = chosen.min_by_key(|it| matches!(it, ProofSystem::QuickSilver));
    let system = system.unwrap_or(args.backend.or_groth16());
    report.backend = system.name();
    for loaded in policies {
        let policy = &loaded.policy;
        let costs = match system {
            ProofSystem::R1cs(backend) => costs::measure(policy, backend),
            ProofSystem::QuickSilver => costs::measure_on_bits(policy),
        };
        let costs = costs.into_diagnostic()?;
        if !args.json {
            costs
                .iter()
                .try_for_each(|cost| print(chart::draw(cost, policy, system)))?;
        }
        let hints = match system {
            ProofSystem::R1cs(backend) => {
                costs::hints(&loaded, &costs, backend).into_diagnostic()?
            }
            // Hints are about powers of two.
            ProofSystem::QuickSilver => Vec::new(),
        };
        if !args.json {
            hints.iter().try_for_each(|hint| print(describe(hint)))?;
        }
        report.circuits.extend(costs);
        report.hints.extend(hints);
    }
    if args.json {
        print_json(&report)?;
    }
    Ok(Outcome::Success)
}

fn describe(hint: &Hint) -> String {
    let place = hint.set.as_ref().map(|set| format!(" on `{set}`"));
    format!(
        "hint: `{} {}`{} would cut the proving time of {} by up to half:\n      {} constraints, padded to {}. {}\n",
        hint.setting,
        hint.value,
        place.unwrap_or_default(),
        hint.circuit,
        grouped(hint.constraints),
        grouped(hint.padded),
        hint.caveat,
    )
}

fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}
