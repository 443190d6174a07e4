//! `zkmbc compile`: from a policy to its two bundles, or to files for other tools.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{HumanBytes, HumanCount};
use miette::{IntoDiagnostic, WrapErr};
use serde::Serialize;
use zkmbc_bundle::ProofSystem;
use zkmbc_driver::costs::{Estimate, Machine};
use zkmbc_lang::Policy;
use zkmbc_sdk::compile::{Edition, LoadedPolicy, Options, compile};
use zkmbc_sdk::{Manifest, SigningKey};

use super::check::PolicyArgs;
use super::lock::lock_folder;
use super::sign::{KeyArg, warn_of_new_signer};
use crate::advice::WithAdvice;
use crate::output::{Outcome, Progress, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    backend: BackendArg,
    /// The edition of the circuits; 1 serves clients that are not yet upgraded
    #[arg(long, value_name = "N", default_value_t = Edition::NEWEST)]
    #[arg(value_parser = clap::value_parser!(u64).try_map(Edition::try_from))]
    edition: Edition,
    /// The directory to write to
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Write one file for each circuit, instead of bundles
    #[arg(long, value_name = "FORMAT", conflicts_with = "key")]
    emit: Option<Format>,
    /// Make new keys, even where the earlier bundle in DIR has keys that fit
    #[arg(long, conflicts_with = "emit")]
    new_keys: bool,
    /// Give the bundles this list version, where DIR has lost the earlier ones
    #[arg(long, value_name = "N", conflicts_with = "emit")]
    list_version: Option<u64>,
    /// Try even if the estimate says that the policy is out of reach
    #[arg(long, conflicts_with = "emit")]
    ignore_estimate: bool,
    #[command(flatten)]
    key: KeyArg,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct BackendArg {
    /// The proof system [default: groth16, or quicksilver for a policy with no `channel`]
    #[arg(long, value_parser = backend_parser())]
    pub backend: Option<ProofSystem>,
}

impl BackendArg {
    pub fn for_policy(&self, policy: &Policy) -> ProofSystem {
        (self.backend).unwrap_or_else(|| zkmbc_driver::default_backend(policy))
    }

    pub fn or_groth16(&self) -> ProofSystem {
        (self.backend).unwrap_or(ProofSystem::R1cs(zkmbc_bundle::backends()[0]))
    }
}

fn backend_parser() -> impl TypedValueParser<Value = ProofSystem> {
    let names = ProofSystem::all().map(ProofSystem::name);
    PossibleValuesParser::new(names).try_map(|name| ProofSystem::named(&name))
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// CirC's text format
    Circ,
    /// iden3's binary format
    R1cs,
}

#[derive(Serialize)]
struct Report {
    name: String,
    /// Absent with `--emit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    policy_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    list_version: Option<u64>,
    files: Vec<WrittenFile>,
    seconds: f64,
}

#[derive(Serialize)]
pub(super) struct WrittenFile {
    path: String,
    bytes: u64,
}

impl std::fmt::Display for WrittenFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "  wrote {} ({})", self.path, HumanBytes(self.bytes))
    }
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let lock = || {
        (args.emit.is_none())
            .then(|| lock_folder(&args.output))
            .transpose()
            .map(Option::flatten)
    };
    let early_lock = lock()?;
    let (key, policies) = (args.key.read()?, args.policy.load_all()?);
    let policies = policies.into_iter().map(|loaded| {
        let newest = loaded.policy.clone();
        loaded.in_edition(args.edition).inspect(|it| {
            super::list::warn_of_wildcards(&newest.name, newest.wildcards_beyond(&it.policy).len());
        })
    });
    let policies = policies.collect::<Result<Vec<_>, _>>()?;
    // Before the first policy of the file is written.
    for LoadedPolicy { policy, sets } in &policies {
        let estimate = Estimate::of(
            policy,
            sets,
            args.backend.for_policy(policy),
            Machine::this(),
        );
        let is_heeded = args.emit.is_none() && !args.ignore_estimate;
        if let Some(obstacle) = estimate.obstacle().filter(|_| is_heeded) {
            return Err(obstacle.clone().into());
        }
    }
    let made = std::fs::create_dir_all(&args.output).into_diagnostic();
    made.wrap_err_with(|| format!("cannot make the directory {}", args.output.display()))?;
    let _lock = early_lock.map_or_else(lock, |it| Ok(Some(it)))?;
    let mut reports = Vec::new();
    for loaded in &policies {
        let start = Instant::now();
        let (files, manifest) = match args.emit {
            Some(format) => (emit(&args, &loaded.policy, format)?, None),
            None => bundle(&args, loaded, key.as_ref())
                .map(|(files, manifest)| (files, Some(manifest)))?,
        };
        let manifest = manifest.as_ref();
        manifest.into_iter().for_each(warn_of_weaknesses);
        let report = Report {
            name: loaded.policy.name.clone(),
            policy_digest: manifest.map(|manifest| manifest.policy_digest().to_string()),
            list_version: manifest.map(|manifest| manifest.list_version),
            files,
            seconds: start.elapsed().as_secs_f64(),
        };
        if !args.json {
            let version = report
                .list_version
                .map(|it| format!(", at list version {it}"));
            let (name, seconds, version) =
                (&report.name, report.seconds, version.unwrap_or_default());
            print(format!("compiled {name} in {seconds:.1} s{version}"))?;
            for circuit in manifest.iter().flat_map(|manifest| &manifest.circuits) {
                let size = HumanCount(circuit.constraints as u64).to_string();
                let unit = manifest.map_or("", Manifest::unit);
                print(format!("  {:24}{size:>9} {unit}", circuit.id))?;
            }
            report.files.iter().try_for_each(print)?;
        }
        reports.push(report);
    }
    if args.json {
        print_json(&serde_json::json!({ "policies": reports }))?;
    }
    Ok(Outcome::Success)
}

pub(super) fn warn_of_weaknesses(manifest: &Manifest) {
    for weakness in manifest.weaknesses() {
        note!("warning: {}: {weakness}", manifest.name);
    }
}

pub(super) fn written(path: &Path, bytes: u64) -> WrittenFile {
    let path = path.display().to_string();
    WrittenFile { path, bytes }
}

fn bundle(
    args: &Args,
    loaded: &LoadedPolicy,
    key: Option<&SigningKey>,
) -> miette::Result<(Vec<WrittenFile>, Manifest)> {
    let progress = Progress::new();
    let report = |step: &str, done, total| progress.report(step, done, total);
    let warn = |message: &str| progress.warn(message);
    let mut options = Options::default();
    (options.backend, options.key) = (args.backend.backend.map(ProofSystem::name), key);
    (options.new_keys, options.list_version) = (args.new_keys, args.list_version);
    options.ignore_estimate = args.ignore_estimate;
    (options.progress, options.warn) = (&report, &warn);
    let compiled = compile(loaded, &args.output, &options).with_advice()?;
    drop(progress);
    let signer = key.map(SigningKey::public_key);
    warn_of_new_signer(&loaded.policy.name, compiled.earlier_signer, signer);
    let files = compiled.files.iter().map(|it| written(&it.path, it.bytes));
    Ok((files.collect(), compiled.manifest))
}

fn emit(args: &Args, policy: &Policy, format: Format) -> miette::Result<Vec<WrittenFile>> {
    let backend = args.backend.or_groth16().r1cs().into_diagnostic()?;
    let cost = backend.cost_model();
    let write = |id| {
        let (ending, bytes) = match format {
            Format::Circ => {
                let computation = zkmbc_driver::computation(policy, id).into_diagnostic()?;
                ("circ", zkmbc_ir::text::print(&computation).into_bytes())
            }
            Format::R1cs => {
                let circuit = zkmbc_driver::circuit(policy, id, cost).into_diagnostic()?;
                ("r1cs", zkmbc_r1cs::iden3::r1cs_file(circuit.r1cs()))
            }
        };
        let path = args.output.join(format!("{}.{id}.{ending}", policy.name));
        zkmbc_bundle::write_atomically(&path, &bytes).into_diagnostic()?;
        Ok(written(&path, bytes.len() as u64))
    };
    zkmbc_driver::circuit_ids(policy, backend)
        .into_diagnostic()?
        .into_iter()
        .map(write)
        .collect()
}
