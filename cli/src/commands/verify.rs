//! `zkmbc verify`: checks an attestation against its attestor's key and its policy, offline.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_sdk::PublicKey;
use zkmbc_sdk::attestation::{self, Expectations, ExpectedPolicy, Facts};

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
    /// Require that this server answered
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Require this nonce
    #[arg(long, value_name = "TEXT")]
    nonce: Option<String>,
    /// Require this recipient
    #[arg(long, value_name = "NAME")]
    recipient: Option<String>,
    /// Require that it is no older than this
    #[arg(long, value_name = "SECONDS")]
    max_age: Option<u64>,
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
    let mut expected = Expectations::default();
    (expected.nonce, expected.recipient) = (args.nonce, args.recipient);
    expected.host = args.host;
    expected.max_age = args.max_age.map(Duration::from_secs);
    let outcome = attestation::verify(&signed, &key, &policy)
        .and_then(|it| Ok(it.require(&expected, SystemTime::now()).map(|()| it)?));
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
    let unseen = [
        (request.has_query == Some(true)).then(|| "a query".to_owned()),
        (request.body_length.filter(|&it| it > 0)).map(|it| format!("a body of {it} bytes")),
    ];
    let unseen = Vec::from_iter(unseen.into_iter().flatten()).join(" and ");
    let more = [
        (!unseen.is_empty()).then(|| format!("with {unseen}")),
        (facts.certificates.first()).map(|it| format!("under the certificate {it}")),
        (facts.recipient.as_ref()).map(|it| format!("for {it:?}")),
        (facts.nonce.as_ref()).map(|it| format!("with the nonce {it:?}")),
    ];
    lines.splice(1..1, more.into_iter().flatten());
    lines.extend(
        facts
            .revealed
            .iter()
            .map(|it| format!("{} = {:?}", it.name.escape_debug(), it.value)),
    );
    lines.join("\n")
}
