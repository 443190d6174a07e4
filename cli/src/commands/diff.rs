//! `zkmbc diff`: what changes between two policies or bundles.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, bail};
use zkmbc_bundle::Kind;
use zkmbc_driver::AnyFile;
use zkmbc_driver::diff::{self, Side};

use super::check::LoadOptions;
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A policy, a prover bundle or a verifier bundle
    old: PathBuf,
    /// Another
    new: PathBuf,
    #[command(flatten)]
    options: LoadOptions,
    /// Show at most this many names that join or leave each set
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Exit with status 1 if they differ
    #[arg(long)]
    exit_code: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let old = side(&args.old, &args.options)?;
    let new = side(&args.new, &args.options)?;
    let report = diff::between(&old, &new, args.limit).into_diagnostic()?;
    if args.json {
        print_json(&report)?
    } else {
        print(report.to_string().trim_end())?
    }
    Ok(Outcome::success_if(report.same || !args.exit_code))
}

fn side(path: &Path, options: &LoadOptions) -> miette::Result<Side> {
    let has_ending = path
        .extension()
        .is_some_and(|it| it == "prover" || it == "verifier");
    if !has_ending && Kind::of(path).is_err() {
        return options.load(path).map(Side::of_policy);
    }
    let file = AnyFile::open(path).into_diagnostic()?;
    let (manifest, prover) = match &file {
        AnyFile::Prover(bundle) => (bundle.manifest(), Some(bundle)),
        AnyFile::Verifier(bundle) => (bundle.manifest(), None),
        AnyFile::Delta(_) => bail!(
            "{} is a delta; `zkmbc inspect` describes it",
            path.display()
        ),
    };
    Side::of_bundle(zkmbc_driver::policy_of(manifest)?, manifest, prover).into_diagnostic()
}
