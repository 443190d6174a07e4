//! `zkmbc conformance`: the same checks on each engine, as a matrix.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use miette::IntoDiagnostic;
use zkmbc_conformance::{Engine, Error, Options, Suite};

use crate::output::{Outcome, Progress, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Case files, instead of the built-in cases
    #[arg(value_name = "CASES.jsonl")]
    cases: Vec<PathBuf>,
    /// Where the cases' policies are [default: beside the cases, or else built in]
    #[arg(long, value_name = "DIR")]
    policies: Option<PathBuf>,
    /// The engines [default: reference, ir and r1cs]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = named(Engine::all(), Engine::name))]
    engine: Vec<Engine>,
    /// Every engine, with real proofs on each backend
    #[arg(long, conflicts_with = "engine")]
    all: bool,
    /// The suites [default: all, or with case files those that read them]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = named(Suite::ALL.to_vec(), Suite::name))]
    suite: Vec<Suite>,
    /// Give the backends only a few checks of each kind
    #[arg(long)]
    sample: bool,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

fn named<T>(choices: Vec<T>, name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.iter().copied().map(name)).map(move |given| {
        let chosen = choices.iter().find(|&&choice| name(choice) == given);
        *chosen.expect("clap has checked the name")
    })
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let mut options = Options::default();
    options.cases = args.cases;
    options.policies = args.policies;
    options.engines = if args.all { Engine::all() } else { args.engine };
    options.suites = args.suite;
    options.sample = args.sample;

    let progress = Progress::new();
    let report = match zkmbc_conformance::run(&options, &|step, done, total| {
        progress.report(step, done, total)
    }) {
        Err(Error::Policy(mistakes)) => return Err(mistakes.into()),
        other => other.into_diagnostic()?,
    };
    drop(progress);

    match args.json {
        true => print_json(&report.to_json())?,
        false => print(&report)?,
    }
    if let Some(path) = args.junit {
        zkmbc_bundle::write_atomically(path, report.to_junit()).into_diagnostic()?;
    }
    Ok(Outcome::success_if(report.passed()))
}
