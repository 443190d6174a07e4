//! `zkmbc check`: everything that can be said of a policy without compiling it.

mod load;

use std::path::{Path, PathBuf};

use serde::Serialize;
use zkmbc_driver::LoadedPolicy;
use zkmbc_driver::costs::{Estimate, Machine};
use zkmbc_lang::Diagnostic;
use zkmbc_statement::{Cipher, Coverage};

pub(super) use self::load::{
    LoadOptions, PolicyArgs, counted, fail_with, policy_files, print_diagnostic,
};
use super::compile::BackendArg;
use crate::output::{Outcome, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or directories of them
    #[arg(value_name = "POLICY", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: LoadOptions,
    #[command(flatten)]
    backend: BackendArg,
    /// Exit with status 1 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    policies: Vec<Summary>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct Summary {
    file: String,
    name: String,
    scope: String,
    ciphers: Vec<Cipher>,
    max_record: usize,
    prove: Coverage,
    sets: Vec<SetSummary>,
    checks: usize,
    tests: usize,
    estimate: Estimate,
}

#[derive(Serialize)]
struct SetSummary {
    name: String,
    line: usize,
    entries: usize,
    capacity: u64,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (mut report, mut failures) = (Report::default(), Vec::new());
    for path in policy_files(&args.paths)? {
        let mut warn = |warning: &Diagnostic| {
            if !args.json {
                print_diagnostic(warning);
            }
            report.diagnostics.push(warning.clone());
        };
        match args.options.loader().load_all(&path, &mut warn) {
            Ok(policies) => {
                for loaded in &policies {
                    let findings = zkmbc_smt::analysis::warnings(&loaded.policy, &loaded.sets);
                    findings.iter().for_each(&mut warn);
                    let summary = summarize(&path, loaded, &args.backend);
                    summary.estimate.warning().iter().for_each(&mut warn);
                    if !args.json {
                        print(&summary)?;
                    }
                    report.policies.push(summary);
                }
            }
            Err(failure) => {
                report.diagnostics.extend_from_slice(failure.errors());
                failures.push(failure);
            }
        }
    }
    report.ok = failures.is_empty() && (!args.deny_warnings || report.diagnostics.is_empty());
    if args.json {
        print_json(&report)?;
    }
    fail_with(failures)?;
    if !report.ok && !args.json {
        note!(
            "--deny-warnings: {}",
            counted(report.diagnostics.len(), "warning", "warnings")
        );
    }
    Ok(Outcome::success_if(report.ok))
}

fn summarize(
    path: &Path,
    LoadedPolicy { policy, sets }: &LoadedPolicy,
    backend: &BackendArg,
) -> Summary {
    let estimate = Estimate::of(policy, sets, backend.for_policy(policy), Machine::this());
    let sets = policy
        .sets
        .iter()
        .zip(sets.as_slice())
        .map(|(set, names)| SetSummary {
            name: set.name.clone(),
            line: set.line,
            entries: names.len(),
            capacity: set.capacity(),
        });
    Summary {
        file: path.display().to_string(),
        name: policy.name.clone(),
        scope: policy.scope.to_string(),
        ciphers: policy.channel.ciphers.clone(),
        max_record: policy.channel.max_record,
        prove: policy.channel.coverage,
        sets: sets.collect(),
        checks: policy.checks.len(),
        tests: policy.tests.len(),
        estimate,
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (checks, tests) = (
            counted(self.checks, "check", "checks"),
            counted(self.tests, "test", "tests"),
        );
        write!(f, "ok  {} in {}: {checks}, {tests}", self.name, self.file)?;
        for set in &self.sets {
            let entries = counted(set.entries, "entry", "entries");
            write!(
                f,
                "\n    {}: {entries}, room for {}",
                set.name, set.capacity
            )?;
        }
        let Estimate {
            backend,
            compile,
            proof,
            ..
        } = &self.estimate;
        write!(
            f,
            "\n    on {backend}: about {compile} to compile, and {proof} for a proof"
        )
    }
}
