//! `zkmbc export`: a record circuit, a witness, a key and a proof, for snarkjs.

use std::path::PathBuf;
use std::sync::Arc;

use miette::{IntoDiagnostic, WrapErr, bail, miette};
use zkmbc_bundle::ProverBundle;
use zkmbc_prover::DryRun;
use zkmbc_r1cs::iden3;
use zkmbc_statement::private::ListKey;
use zkmbc_statement::{Channel, Cipher, Plan, RecordPublic, TrafficKey};

use super::eval::Records;
use crate::output::{Outcome, note, print};

#[derive(clap::Args)]
pub struct Args {
    /// A prover bundle
    bundle: PathBuf,
    /// Which of its ciphers [default: the first]
    #[arg(long, value_parser = cipher)]
    cipher: Option<Cipher>,
    /// The directory to write to
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    record: Records,
}

fn cipher(name: &str) -> Result<Cipher, String> {
    let known = || Cipher::ALL.map(Cipher::name).join(", ");
    Cipher::from_name(name).ok_or_else(|| format!("choose one of {}", known()))
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let [content] = <[_; 1]>::try_from(args.record.read()?)
        .map_err(|given| miette!("an export is of one record, not {}", given.len()))?;
    let bundle = ProverBundle::open(&args.bundle).into_diagnostic()?;
    let manifest = bundle.manifest();
    let channel = &manifest.channel;
    let cipher = args.cipher.unwrap_or(channel.ciphers[0]);
    if !channel.ciphers.contains(&cipher) {
        bail!("the policy {} does not allow {cipher}", manifest.name);
    }

    let list_key = zkmbc_bundle::read_list_key(&args.bundle).into_diagnostic()?;
    if manifest.list_key.is_some() && list_key.is_none() {
        bail!(
            "an export under a private list needs {}.listkey beside the bundle",
            manifest.name
        );
    }
    let key = TrafficKey::from_traffic_secret(cipher, &rand::random::<[u8; 32]>());
    let files = match files(&bundle, key, list_key.as_ref(), &content) {
        Err(denial @ zkmbc_bundle::Error::Denied(_)) => {
            print(denial)?;
            return Ok(Outcome::Failure);
        }
        other => other.map_err(|cause| miette!("{cause}"))?,
    };

    let made = std::fs::create_dir_all(&args.output).into_diagnostic();
    made.wrap_err_with(|| format!("cannot make the directory {}", args.output.display()))?;
    for (name, bytes) in files {
        let path = args.output.join(name);
        zkmbc_bundle::write_atomically(&path, bytes).into_diagnostic()?;
        print(format!("wrote {}", path.display()))?;
    }
    Ok(Outcome::Success)
}

type Files = Vec<(&'static str, Vec<u8>)>;

/// The key and the proof are left out where snarkjs cannot read the backend's.
fn files(
    bundle: &ProverBundle,
    key: TrafficKey,
    list_key: Option<&ListKey>,
    content: &[u8],
) -> Result<Files, zkmbc_bundle::Error> {
    let manifest = bundle.manifest();
    // With no size classes and no backlog, the record's proof is for the largest record circuit.
    let channel = Channel {
        max_request: None,
        ..manifest.channel.clone()
    };
    let plan = Arc::new(Plan::new(
        &channel,
        manifest.reads.protocol,
        [],
        manifest.trees.len(),
    ));
    let record = RecordPublic::sealing(&key, 0, content)?;
    let proof = DryRun::new(plan.clone(), key, list_key)?
        .record(&record, None)?
        .remove(0);
    bundle.check(&proof.witness)?;
    let (id, inputs) = (
        proof.circuit(&plan),
        proof.inputs(&plan, &manifest.instance())?,
    );
    let circuit = bundle.circuit(id)?;
    let assignment = circuit.solve(&inputs, bundle.forest()?)?;
    let mut files = vec![
        ("circuit.r1cs", iden3::r1cs_file(circuit.r1cs())),
        ("witness.wtns", iden3::witness_file(&assignment)),
    ];
    match zkmbc_bundle::backend(&manifest.backend)?.export_snarkjs(
        &bundle.verifying_key(id)?,
        &circuit.interface().pack(&inputs)?,
        &bundle.prover(id)?.prove(&assignment)?,
    ) {
        Ok(export) => files.extend([
            ("verification_key.json", export.verification_key.into()),
            ("public.json", export.public.into()),
            ("proof.json", export.proof.into()),
        ]),
        Err(reason @ zkmbc_backend::Error::NoExport(_)) => note!("note: {reason}"),
        Err(cause) => return Err(cause.into()),
    }
    Ok(files)
}
