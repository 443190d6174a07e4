//! `zkmbc update`: new lists under the same circuits and keys.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use rayon::prelude::*;
use serde::Serialize;
use zkmbc_bundle::{Bundles, Delta, Kind, Manifest, ProverBundle, SigningKey, Update};
use zkmbc_lang::Policy;

use super::check::{LoadOptions, Loaded, counted};
use super::compile::{WrittenFile, written};
use super::sign::{KeyArg, warn_of_new_signer};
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
    /// Apply these deltas to the prover bundle, in place and in the order of their versions
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["output", "name", "strict", "key"])]
    delta: Vec<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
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
        vec![apply_deltas(&args.path, &args.delta)?]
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
    let (key, policies) = (args.key.read()?, args.options.load_all(&args.path)?);
    let progress = Progress::new();
    // Nothing is written until every policy of the file has passed.
    let prepared = policies.iter().map(|loaded| {
        prepare(loaded, &args.output, &progress)
            .wrap_err_with(|| format!("cannot update {}", loaded.policy.name))
    });
    let prepared = prepared.collect::<miette::Result<Vec<_>>>()?;
    drop(progress);
    let written = (prepared.into_iter())
        .map(|(before, update)| write(&before, update, key.as_ref(), &args.output));
    written.collect::<Result<_, _>>().into_diagnostic()
}

fn prepare(
    Loaded { policy, sets }: &Loaded,
    folder: &Path,
    progress: &Progress,
) -> miette::Result<(Bundles, Option<Update>)> {
    let bundles = Bundles::open(folder, &policy.name).map_err(|cause| {
        let help = "-o names the directory into which `zkmbc compile` wrote the bundles";
        miette::miette!(help = help, "{cause}")
    })?;
    let manifest = bundles.prover.manifest();
    if let Some((version, path)) = Delta::paths(folder, &policy.name).pop()
        && version > manifest.list_version
    {
        miette::bail!(
            help = "these bundles are older than what clients may hold: run `zkmbc compile`",
            "the bundles have list version {}, and {} exists",
            manifest.list_version,
            path.display()
        );
    }
    if policy.text() != manifest.text {
        progress.report("comparing the circuits", 0, 1);
        require_same_statement(&policy.in_edition(manifest.edition)?, manifest)?;
    }
    let report = |step: &str, done, total| progress.report(step, done, total);
    let sets = sets.clone().with_list_key(bundles.verifier.list_key());
    let forest = zkmbc_driver::trees(policy, &sets, &report).into_diagnostic()?;
    progress.report("packing the lists", 0, 1);
    let update = bundles.update(policy.text(), forest).into_diagnostic()?;
    Ok((bundles, update))
}

fn write(
    before: &Bundles,
    update: Option<Update>,
    key: Option<&SigningKey>,
    folder: &Path,
) -> Result<Report, zkmbc_bundle::Error> {
    let mut report = Report::new(before.prover.manifest());
    let signer = key.map(SigningKey::public_key);
    let (after, paths, delta_size) = match (update, key) {
        (Some(update), _) => {
            let update = key.map(|key| update.signed(key)).unwrap_or(update);
            report.add(&update.delta)?;
            let paths = update.write(folder)?.to_vec();
            (update.bundles, paths, Some(update.delta.size()))
        }
        (None, Some(key)) if before.prover.signer() != signer => {
            let signed = before.signed(key);
            let paths = signed.write(folder)?.to_vec();
            (signed, paths, None)
        }
        (None, _) => return Ok(report),
    };
    let sizes = [after.prover.size(), after.verifier.size()]
        .into_iter()
        .chain(delta_size);
    report.files = paths
        .iter()
        .zip(sizes)
        .map(|(path, size)| written(path, size))
        .collect();
    warn_of_new_signer(&report.name, before.prover.signer(), signer);
    Ok(report)
}

fn require_same_statement(policy: &Policy, manifest: &Manifest) -> miette::Result<()> {
    let help = "more than the lists has changed: run `zkmbc compile`, which keeps the keys that \
                still fit, and give clients the whole bundle";
    let refuse = |what: &dyn std::fmt::Display| miette::miette!(help = help, "{what}");
    if (&policy.scope, &policy.channel) != (&manifest.scope, &manifest.channel) {
        return Err(refuse(&"the scope or the channel is not the bundle's"));
    }
    let backend = zkmbc_bundle::backend(&manifest.backend).into_diagnostic()?;
    let compile = |id| zkmbc_driver::circuit(policy, id, backend.cost_model()).map(|it| (id, it));
    let circuits = manifest.circuits.par_iter().map(|info| compile(info.id));
    let circuits: Vec<_> = circuits
        .collect::<Result<_, _>>()
        .map_err(|it| refuse(&it))?;
    manifest.check_circuits(&circuits).map_err(|it| refuse(&it))
}

fn apply_deltas(path: &Path, files: &[PathBuf]) -> miette::Result<Report> {
    let mut bundle = ProverBundle::open(path).into_diagnostic()?;
    let deltas = files
        .iter()
        .map(|file| Ok((file, Delta::open(file).into_diagnostic()?)));
    let mut deltas = deltas.collect::<miette::Result<Vec<_>>>()?;
    // A shell puts version 10 before version 2.
    deltas.sort_by_key(|(_, delta)| delta.header().from_version);

    let (mut report, progress) = (Report::new(bundle.manifest()), Progress::new());
    for (file, delta) in deltas {
        let applied = delta.apply(&bundle, &|step, done, total| {
            progress.report(step, done, total)
        });
        bundle = (applied.into_diagnostic())
            .wrap_err_with(|| format!("cannot apply {} to {}", file.display(), path.display()))?;
        report.add(&delta).into_diagnostic()?;
    }
    progress.report("writing the bundle", 0, 1);
    bundle.write(path).into_diagnostic()?;
    report.files.push(written(path, bundle.size()));
    Ok(report)
}

impl Report {
    fn new(manifest: &Manifest) -> Self {
        Self {
            name: manifest.name.clone(),
            from_version: manifest.list_version,
            to_version: manifest.list_version,
            changes: 0,
            files: Vec::new(),
        }
    }

    fn add(&mut self, delta: &Delta) -> Result<(), zkmbc_bundle::Error> {
        self.to_version = delta.header().to_version;
        for tree in 0..delta.header().to_trees.len() {
            self.changes += delta.change(tree)?.len();
        }
        Ok(())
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
