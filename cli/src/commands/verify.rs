//! `zkmbc verify`: checks an attestation against its attestor's key and its policy, offline.

use std::io::Read;
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr, bail};
use serde_json::json;
use zkmbc_bundle::{Attestation, AttestationError, Facts, Kind, Manifest, PublicKey};
use zkmbc_lang::Document;

use super::inspect::AnyFile;
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A file that `zkmbc attest` wrote
    attestation: PathBuf,
    /// The attestor's public key, as text or a .pub file
    #[arg(long, value_name = "KEY")]
    key: String,
    /// The policy's file, or one of its bundles
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

enum Expected {
    Text(Document),
    Bundle(Box<Manifest>),
}

impl Expected {
    fn read(path: &Path) -> miette::Result<Self> {
        if Kind::of(path).is_err() {
            return Ok(Self::Text(Document::read(path)?));
        }
        Ok(Self::Bundle(Box::new(
            match AnyFile::open(path).into_diagnostic()? {
                AnyFile::Prover(it) => it.manifest().clone(),
                AnyFile::Verifier(it) => it.manifest().clone(),
                AnyFile::Delta(_) => {
                    bail!("{} is a delta, not a policy or a bundle", path.display())
                }
            },
        )))
    }

    fn check(&self, facts: &Facts) -> Result<(), AttestationError> {
        match self {
            Self::Text(it) => facts.require_policy(
                &it.policy(Some(&facts.policy))
                    .unwrap_or(&it.policies[0])
                    .name,
                it.text(),
            ),
            Self::Bundle(it)
                if (it.policy_digest(), it.list_version)
                    == (facts.policy_digest, facts.list_version) =>
            {
                facts.require_policy(&it.name, &it.text)
            }
            Self::Bundle(_) => Err(AttestationError::Policy(
                "the policy digest or the list version differs".into(),
            )),
        }
    }
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (key, expected) = (
        PublicKey::from_argument(&args.key).into_diagnostic()?,
        Expected::read(&args.policy)?,
    );
    let (mut bytes, file) = (Vec::new(), args.attestation.display().to_string());
    let read = std::fs::File::open(&args.attestation).and_then(|it| {
        it.take(Attestation::MAX_LEN as u64 + 1)
            .read_to_end(&mut bytes)
    });
    read.into_diagnostic()
        .wrap_err_with(|| format!("cannot read {file}"))?;
    let attestation = Attestation::from_bytes(&bytes)
        .into_diagnostic()
        .wrap_err(file)?;
    if let Expected::Bundle(manifest) = &expected {
        super::compile::warn_of_weaknesses(manifest);
    }
    let outcome = attestation
        .facts(&key)
        .and_then(|facts| expected.check(facts).map(|()| facts));
    match (&outcome, args.json) {
        (Ok(facts), true) => print_json(&json!({ "valid": true, "facts": facts })),
        (Ok(facts), false) => print(format!("valid\n{}", describe(facts))),
        (Err(cause), true) => print_json(&json!({ "valid": false, "reason": cause.to_string() })),
        (Err(cause), false) => print(format!("not valid: {cause}")),
    }?;
    Ok(Outcome::success_if(outcome.is_ok()))
}

pub fn describe(facts: &Facts) -> String {
    let request = &facts.request;
    let mut lines = vec![
        format!(
            "{} https://{}{} at {}",
            request.method, request.host, request.target, facts.server
        )
        .escape_debug()
        .to_string(),
        format!("passed policy {} at {}", facts.policy, facts.time)
            .escape_debug()
            .to_string(),
    ];
    lines.extend(
        facts
            .revealed
            .iter()
            .map(|it| format!("{} = {:?}", it.name.escape_debug(), it.value)),
    );
    lines.join("\n")
}
