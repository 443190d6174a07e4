//! `zkmbc bench`: what compiling, proving and verifying cost on this machine.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use zkmbc_bench::{
    Attestations, Benchmark, Browsing, Requests, chart, perform_job, subject, tables, with_tables,
};
use zkmbc_bundle::ProofSystem;

use super::check::{policy_files, print_diagnostic};
use super::compile::BackendArg;
use crate::output::{Outcome, Progress, note, print, print_json};

const LIST_SIZES: [usize; 2] = [200_000, 2_000_000];
const BROWSING_NAMES: usize = 2_000_000;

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
    /// Also measure a browser's DNS through client and middlebox, under a list of this size
    /// [default: 2000000]
    #[arg(long, value_name = "NAMES", num_args = 0..=1, default_missing_value = "2000000", require_equals = true)]
    browsing: Option<usize>,
    /// How many devices then connect under quicksilver, for the middlebox's memory
    #[arg(long, value_name = "N", default_value = "1000")]
    devices: usize,
    /// Also measure HTTP requests and uploads through client and middlebox, on quicksilver and spartan
    #[arg(long)]
    requests: bool,
    /// With --requests, also an upload under this file of gitleaks rules
    #[arg(long, value_name = "FILE", requires = "requests")]
    secrets: Option<PathBuf>,
    /// Also measure `zkmbc attest` on a response of 2 kB, and on one of so many bytes [default: 1000000]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "1000000", require_equals = true)]
    attestations: Option<usize>,
    /// Measure only what --lists, --delay, --browsing, --requests and --attestations ask for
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
        print(perform_job(job, Progress::reporter)?)?;
        return Ok(Outcome::Success);
    }
    let is_on_bits = matches!(args.backend.backend, Some(ProofSystem::QuickSilver));
    miette::ensure!(
        !is_on_bits || args.paths.is_empty() && args.delay.is_none() && args.svg.is_none(),
        "quicksilver is measured only by --browsing, --requests and --attestations; `zkmbc stats` gives a policy's cost on it"
    );
    let is_of_http = args.requests || args.attestations.is_some();
    let names = args
        .browsing
        .or((is_on_bits && !is_of_http).then_some(BROWSING_NAMES));
    miette::ensure!(
        !args.no_policies
            || args.lists.is_some()
            || args.delay.is_some()
            || names.is_some()
            || is_of_http,
        "--no-policies leaves nothing to measure; add --lists, --delay, --browsing, --requests or --attestations"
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
        (false, false) => subject::from_files(&policy_files(&args.paths)?, &mut print_diagnostic)?,
    };
    let backends = match args.compare {
        true => ProofSystem::all().collect(),
        false => vec![args.backend.or_groth16()],
    };

    let sizes = args
        .lists
        .as_deref()
        .map(|sizes| if sizes.is_empty() { &LIST_SIZES } else { sizes });
    let benchmark = Benchmark {
        subjects: &subjects,
        backends: &backends,
        browsing: names.map(|names| Browsing {
            names,
            devices: args.devices,
        }),
        requests: args.requests.then(|| Requests {
            secrets: args.secrets.clone(),
        }),
        attestations: (args.attestations).map(|response_bytes| Attestations { response_bytes }),
        download: !args.no_policies
            && args.paths.is_empty()
            && backends.iter().any(|it| it.name() == "groth16"),
        runs: args.runs,
        delay_queries: args.delay,
        list_sizes: sizes.unwrap_or_default(),
    };
    let report = benchmark.run(scratch.path(), &|step| note!("{step}"))?;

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
