//! `zkmbc smt`: has Z3 prove the rules, rewrites and gadgets that policies are made of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_lang::{Diagnostics, Document};
use zkmbc_loopback::examples::{ATTEST, CONTENT, POLICIES, PRIVATE};
use zkmbc_smt::{Finding, Solver, Suite, Usage, Verdict};

use super::check::counted;
use crate::output::{Outcome, Progress, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Check what these policies use [default: the whole library, at the examples' sizes]
    #[arg(value_name = "POLICY")]
    paths: Vec<PathBuf>,
    /// Check only rules and gadgets that have this text in their names
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Drop or change each constraint and guard in turn, and expect a counterexample
    #[arg(long)]
    mutants: bool,
    /// Write each query to this directory, as an .smt2 file
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// The limit for each query
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Ask the solver again, even where its answer is cached
    #[arg(long)]
    no_cache: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let solver = Solver::find().into_diagnostic()?;
    let mut solver = solver.with_timeout(Duration::from_secs(args.timeout));
    if let Some(directory) = &args.dump {
        solver = solver.dumping_to(directory.clone());
    }
    if args.no_cache {
        solver = solver.ignoring_cached_answers();
    }
    let progress = Progress::new();
    progress.report("lowering the circuits", 0, 1);
    let suite = suite(&args.paths)?.matching(args.only.as_deref().unwrap_or_default());
    let step = format!("asking {}", solver.version());
    let report = |done, total| progress.report(&step, done, total);
    let (findings, noun, passing): (_, _, &[_]) = match args.mutants {
        true => (
            suite.mutate(&solver, &report),
            "mutant",
            &[Verdict::Refuted, Verdict::Equivalent],
        ),
        false => (
            suite.prove(&solver, &report),
            "obligation",
            &[Verdict::Proved],
        ),
    };
    drop(progress);
    let (findings, plural) = (findings.into_diagnostic()?, format!("{noun}s"));
    miette::ensure!(!findings.is_empty(), "no {noun} has that text in its name");
    if args.json {
        print_json(&json!({ "solver": solver.version(), plural: findings }))?;
    } else {
        for finding in findings.iter().filter(|it| it.result != passing[0]) {
            let Finding { result, name, .. } = finding;
            print(format!("{result:10} {name}"))?;
            finding
                .detail
                .iter()
                .try_for_each(|it| print(format!("{:10} {it}", "")))?;
        }
        summary(&findings).into_iter().try_for_each(print)?;
        print(format!(
            "{}, by {}",
            counted(findings.len(), noun, &plural),
            solver.version()
        ))?;
    }
    Ok(Outcome::success_if(
        findings.iter().all(|it| passing.contains(&it.result)),
    ))
}

fn suite(paths: &[PathBuf]) -> miette::Result<Suite> {
    let documents: Result<Vec<_>, _> = match paths {
        [] => POLICIES
            .into_iter()
            .chain([CONTENT, PRIVATE, ATTEST])
            .map(|(name, text)| Document::parse(name, text))
            .collect(),
        _ => paths.iter().map(|path| with_wildcards(path)).collect(),
    };
    let mut usage = Usage::default();
    for policy in documents?.iter().flat_map(|document| &document.policies) {
        usage = usage.merged(zkmbc_driver::usage(policy).into_diagnostic()?);
    }
    let suite = if paths.is_empty() {
        Suite::with_whole_library
    } else {
        Suite::of
    };
    suite(&usage).into_diagnostic()
}

/// A line for each kind and result.
fn summary(findings: &[Finding]) -> Vec<String> {
    let mut groups = BTreeMap::<_, (usize, f64)>::new();
    for finding in findings {
        let group = groups
            .entry((finding.kind, finding.result.to_string()))
            .or_default();
        *group = (group.0 + 1, group.1 + finding.seconds);
    }
    let line = |((kind, result), (count, seconds))| {
        format!("{kind:13}{count:5} {result:10} {seconds:6.1} s")
    };
    groups.into_iter().map(line).collect()
}

/// Only a list's wildcards bear on the circuits, so a policy whose lists are not at hand does without.
fn with_wildcards(path: &Path) -> Result<Document, Diagnostics> {
    let mut document = Document::read(path)?;
    let directory = path.parent().unwrap_or(Path::new(""));
    for policy in &mut document.policies {
        if let Ok((loaded, _)) = policy.load(directory, &Default::default()) {
            *policy = loaded;
        }
    }
    Ok(document)
}
