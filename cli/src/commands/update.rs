//! `zkmbc update`: new lists under the same circuits and keys.

use std::path::PathBuf;

use miette::WrapErr;
use serde::Serialize;
use zkmbc_bundle::Kind;
use zkmbc_sdk::SigningKey;
use zkmbc_sdk::compile::{Update, Updated, apply_deltas};

use super::check::{LoadOptions, counted};
use super::compile::{WrittenFile, written};
use super::list::warn_of_wildcards;
use super::lock::{lock_folder, lock_folder_of};
use super::sign::{KeyArg, warn_of_new_signer};
use crate::advice::WithAdvice;
use crate::output::{Outcome, Progress, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A policy whose lists have changed; with --delta, a prover bundle
    #[arg(value_name = "POLICY|BUNDLE")]
    path: PathBuf,
    #[command(flatten)]
    options: LoadOptions,
    /// The directory that holds the policy's bundles
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    key: KeyArg,
    /// After restoring a backup: publish the present lists under a version above any that was lost
    #[arg(long)]
    roll_back: bool,
    /// If a list's wildcards have changed, keep those of the bundles and take only its names
    #[arg(long, conflicts_with_all = ["roll_back", "delta"])]
    keep_wildcards: bool,
    /// Apply these deltas to the prover bundle, in place and in the order of their versions
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["output", "name", "strict", "key", "roll_back"])]
    delta: Vec<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub(super) struct Report {
    name: String,
    from_version: u64,
    to_version: u64,
    /// Entries that differ between the trees of the two versions.
    changes: usize,
    files: Vec<WrittenFile>,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let reports = if args.delta.is_empty() {
        update_bundles(&args)?
    } else {
        let _lock = lock_folder_of(&args.path)?;
        let applied = apply_deltas(&args.path, &args.delta, &Progress::reporter());
        vec![applied.with_advice()?.into()]
    };
    if args.json {
        print_json(&serde_json::json!({ "policies": reports }))?;
    } else {
        reports.iter().try_for_each(print)?;
    }
    Ok(Outcome::Success)
}

fn update_bundles(args: &Args) -> miette::Result<Vec<Report>> {
    if let Ok(kind) = Kind::of(&args.path) {
        miette::bail!(
            help = "`zkmbc update POLICY` gives its bundles new lists; \
                    `zkmbc update NAME.prover --delta FILE` applies a delta",
            "{} is a {kind}, not a policy",
            args.path.display()
        );
    }
    let _lock = lock_folder(&args.output)?;
    let (key, policies) = (args.key.read()?, args.options.load_all(&args.path)?);
    let progress = Progress::reporter();
    // Nothing is written until every policy of the file has passed.
    let prepared = policies.iter().map(|loaded| {
        let update = match (args.roll_back, args.keep_wildcards) {
            (true, _) => Update::prepare_roll_back(loaded, &args.output, &progress),
            (_, true) => Update::prepare_keeping_wildcards(loaded, &args.output, &progress),
            _ => Update::prepare(loaded, &args.output, &progress),
        };
        (update.with_advice()).wrap_err_with(|| format!("cannot update {}", loaded.policy.name))
    });
    let prepared = prepared.collect::<miette::Result<Vec<_>>>()?;
    drop(progress);
    let write = |update: Update| {
        let updated = update.write(key.as_ref()).with_advice()?;
        warn_of_wildcards(&updated.name, updated.wildcards_left_out);
        if !updated.files.is_empty() {
            let signer = key.as_ref().map(SigningKey::public_key);
            warn_of_new_signer(&updated.name, updated.earlier_signer, signer);
        }
        Ok(updated.into())
    };
    prepared.into_iter().map(write).collect()
}

impl From<Updated> for Report {
    fn from(updated: Updated) -> Self {
        let files = updated.files.iter().map(|it| written(&it.path, it.bytes));
        Self {
            files: files.collect(),
            name: updated.name,
            from_version: updated.from_version,
            to_version: updated.to_version,
            changes: updated.changes,
        }
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (name, from, to) = (&self.name, self.from_version, self.to_version);
        if from == to {
            write!(f, "{name} is up to date, at list version {to}")?;
        } else {
            let changes = counted(self.changes, "change", "changes");
            write!(
                f,
                "updated {name} from list version {from} to {to}: {changes}"
            )?;
        }
        for file in &self.files {
            write!(f, "\n{file}")?;
        }
        Ok(())
    }
}
