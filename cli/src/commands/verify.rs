//! `zkmbc verify`: checks an attestation against its attestor's key and its policy, offline.

use std::path::PathBuf;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_sdk::PublicKey;
use zkmbc_sdk::attestation::{self, ExpectedPolicy, Facts};

use crate::advice::WithAdvice;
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

pub fn run(args: Args) -> miette::Result<Outcome> {
    let key = PublicKey::from_argument(&args.key).into_diagnostic()?;
    let policy = ExpectedPolicy::open(&args.policy).with_advice()?;
    let signed = attestation::read(&args.attestation).with_advice()?;
    if let Some(manifest) = policy.manifest() {
        super::compile::warn_of_weaknesses(manifest);
    }
    let outcome = attestation::verify(&signed, &key, &policy);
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
