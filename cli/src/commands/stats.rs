//! `zkmbc stats`: where a policy's constraints go.

mod chart;

use miette::IntoDiagnostic;
use serde::Serialize;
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
    let backend = args.backend.backend;
    let mut report = Report {
        backend: backend.name(),
        ..Report::default()
    };
    for loaded in args.policy.load_all()? {
        let policy = &loaded.policy;
        let costs = costs::measure(policy, backend).into_diagnostic()?;
        if !args.json {
            costs
                .iter()
                .try_for_each(|cost| print(chart::draw(cost, policy)))?;
        }
        let hints = costs::hints(&loaded, &costs, backend).into_diagnostic()?;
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
