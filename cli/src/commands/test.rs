//! `zkmbc test`: runs the examples that live with a policy.

use std::path::{Path, PathBuf};

use miette::IntoDiagnostic;
use serde::Serialize;
use zkmbc_driver::{LoadedPolicy, Ruling, verdict_name};

use super::check::{LoadOptions, policy_files};
use super::eval::{EngineArg, describe};
use crate::output::{Outcome, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or directories of them
    #[arg(value_name = "POLICY", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: LoadOptions,
    #[command(flatten)]
    engine: EngineArg,
    /// Give the reason for tests that pass, too
    #[arg(long, short)]
    verbose: bool,
    /// Exit with status 1 if a policy has no test
    #[arg(long)]
    require_tests: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    engine: &'static str,
    passed: usize,
    failed: usize,
    /// The policies that have no test.
    untested: Vec<String>,
    tests: Vec<TestResult>,
}

#[derive(Serialize)]
struct TestResult {
    file: String,
    policy: String,
    line: usize,
    request: String,
    expect: &'static str,
    passed: bool,
    #[serde(flatten)]
    ruling: Ruling,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let mut report = Report {
        engine: args.engine.engine.name(),
        ..Report::default()
    };
    for path in policy_files(&args.paths)? {
        for loaded in args.options.load_all(&path)? {
            if loaded.policy.tests.is_empty() {
                note!("{} in {} has no test", loaded.policy.name, path.display());
                report.untested.push(loaded.policy.name);
            } else {
                report.tests.extend(run_tests(&args, &path, &loaded)?);
            }
        }
    }
    report.passed = report.tests.iter().filter(|test| test.passed).count();
    report.failed = report.tests.len() - report.passed;
    if args.json {
        print_json(&report)?;
    } else {
        print(format_args!(
            "{} passed, {} failed",
            report.passed, report.failed
        ))?;
    }
    Ok(Outcome::success_if(
        report.failed == 0 && (report.untested.is_empty() || !args.require_tests),
    ))
}

fn run_tests(args: &Args, path: &Path, loaded: &LoadedPolicy) -> miette::Result<Vec<TestResult>> {
    let judge = args.engine.judge(loaded)?;
    let (file, mut results) = (path.display().to_string(), Vec::new());
    for test in &loaded.policy.tests {
        let ruling = judge.rule(&test.records).into_diagnostic()?;
        let (expect, passed) = (verdict_name(test.allow), ruling.passes(test));
        if !args.json {
            let mut text = format!(
                "{:4}  {file}:{}  {expect} {}",
                if passed { "ok" } else { "FAIL" },
                test.line,
                test.text
            );
            if !passed || args.verbose {
                let reasons = describe(&judge, &ruling, test.records.len(), "      ");
                text += &format!(
                    "\n      the verdict is {}\n{reasons}",
                    verdict_name(ruling.allowed)
                );
            }
            print(text.trim_end())?;
        }
        let (file, policy, request) = (file.clone(), loaded.policy.name.clone(), test.text.clone());
        results.push(TestResult {
            file,
            policy,
            line: test.line,
            request,
            expect,
            passed,
            ruling,
        });
    }
    Ok(results)
}
