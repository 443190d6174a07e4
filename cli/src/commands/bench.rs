//! `zkmbc bench`: what compiling, proving and verifying cost on this machine.

mod chart;
mod delay;
mod job;
mod report;
mod sample;
pub(super) mod subject;
mod tables;
mod timed_backend;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use zkmbc_backend::Backend;

use self::job::{Job, Target};
use self::report::{CircuitReport, Compilation, Machine, PolicyReport, Report};
use self::subject::Subject;
use super::compile::BackendArg;
use crate::output::{Outcome, print, print_json};

const LIST_SIZES: [usize; 2] = [200_000, 2_000_000];
const MARKER: &str = "<!-- zkmbc bench -->";

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or directories of them [default: the DoT example; with --compare, all four]
    #[arg(value_name = "POLICY")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    backend: BackendArg,
    /// Measure every backend
    #[arg(long, conflicts_with = "backend")]
    compare: bool,
    /// Report the median of this many proofs
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Also measure synthetic blocklists of these sizes [default: 200000,2000000]
    #[arg(long, value_name = "NAMES", num_args = 0..=1, value_delimiter = ',', require_equals = true)]
    lists: Option<Vec<usize>>,
    /// Also measure a query's delay through client and middlebox, over this many queries [default: 100]
    #[arg(long, value_name = "QUERIES", num_args = 0..=1, default_missing_value = "100", require_equals = true)]
    delay: Option<NonZeroUsize>,
    /// Measure only what --lists and --delay ask for
    #[arg(long, conflicts_with_all = ["paths", "svg"])]
    no_policies: bool,
    /// Write a chart of the times
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Put the tables into a Markdown file, between its two `<!-- zkmbc bench -->` lines
    #[arg(long, value_name = "FILE")]
    update: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    /// How the command gives one measurement to a process of its own. Not a stable interface.
    #[arg(long, hide = true, exclusive = true)]
    job: Option<String>,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    if let Some(job) = &args.job {
        serde_json::from_str::<Job>(job)
            .into_diagnostic()?
            .perform()?;
        return Ok(Outcome::Success);
    }
    miette::ensure!(
        !args.no_policies || args.lists.is_some() || args.delay.is_some(),
        "--no-policies leaves nothing to measure; add --lists or --delay"
    );
    // A mistake should show now, and not after minutes of measuring.
    if let Some(page) = &args.update {
        with_tables(page, "")?;
    }
    if let Some(folder) = args.svg.as_deref().and_then(Path::parent)
        && !Path::new(".").join(folder).is_dir()
    {
        miette::bail!(
            "cannot write the chart: there is no directory {}",
            folder.display()
        );
    }
    let scratch = tempfile::tempdir()
        .into_diagnostic()
        .wrap_err("cannot make a temporary directory")?;
    let subjects = match (args.no_policies, args.paths.is_empty()) {
        (true, _) => Vec::new(),
        (false, true) => subject::examples(scratch.path(), args.compare)?,
        (false, false) => subject::from_files(&args.paths)?,
    };
    let backends = if args.compare {
        zkmbc_bundle::backends()
    } else {
        &[args.backend.backend]
    };

    let mut report = Report {
        version: 1,
        machine: Machine::this(),
        runs: args.runs.get(),
        policies: Vec::new(),
        delays: Vec::new(),
        lists: Vec::new(),
    };
    for subject in &subjects {
        for backend in backends {
            report
                .policies
                .push(measure(subject, *backend, scratch.path(), report.runs)?);
        }
    }
    for (backend, queries) in backends.iter().zip(args.delay.iter().cycle()) {
        let (backend, queries) = (backend.name().to_owned(), queries.get());
        eprintln!("{backend}: timing queries through client and middlebox");
        report
            .delays
            .extend(Job::Delay { backend, queries }.spawn::<Vec<_>>()?);
    }
    let sizes = args
        .lists
        .as_deref()
        .map(|sizes| if sizes.is_empty() { &LIST_SIZES } else { sizes });
    for &names in sizes.unwrap_or_default() {
        eprintln!("building a list of {names} names");
        report.lists.push(Job::List { names }.spawn()?);
    }

    let tables = tables::render(&report);
    if args.json {
        print_json(&report)?
    } else {
        print(&tables)?
    }
    if let Some(path) = &args.svg {
        zkmbc_bundle::write_atomically(path, chart::render(&report).as_bytes())
            .into_diagnostic()?;
    }
    if let Some(page) = &args.update {
        zkmbc_bundle::write_atomically(page, with_tables(page, &tables)?.as_bytes())
            .into_diagnostic()?;
    }
    Ok(Outcome::Success)
}

fn measure(
    subject: &Subject,
    backend: &dyn Backend,
    scratch: &Path,
    runs: usize,
) -> miette::Result<PolicyReport> {
    let bundles = tempfile::tempdir_in(scratch).into_diagnostic()?;
    let target = || Target {
        subject: subject.clone(),
        folder: bundles.path().to_owned(),
    };
    let announce = |step: &str| eprintln!("{}, {}: {step}", subject.name, backend.name());

    announce("compiling");
    let Compilation { compile, setups } = Job::Compile {
        target: target(),
        backend: backend.name().to_owned(),
    }
    .spawn()?;
    let mut circuits = Vec::new();
    for (circuit, setup) in setups.into_iter().enumerate() {
        announce(&format!("proving and verifying {}", setup.name));
        circuits.push(CircuitReport {
            setup,
            proving: Job::Prove {
                target: target(),
                circuit,
                runs,
            }
            .spawn()?,
            verifying: Job::Verify {
                target: target(),
                circuit,
                runs,
            }
            .spawn()?,
        });
    }
    announce("starting as a client");
    let client = Job::Client { target: target() }.spawn()?;
    Ok(PolicyReport {
        name: subject.name.clone(),
        backend: backend.name(),
        compile,
        client,
        circuits,
    })
}

fn with_tables(page: &Path, tables: &str) -> miette::Result<String> {
    let text = std::fs::read_to_string(page)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot read {}", page.display()))?;
    let [before, _, after] = text.split(MARKER).collect::<Vec<_>>()[..] else {
        miette::bail!(
            "{} must have the line {MARKER} exactly twice",
            page.display()
        );
    };
    Ok(format!("{before}{MARKER}\n\n{tables}\n\n{MARKER}{after}"))
}
