//! `zkmbc attest`: one request through an attestor, and a signed statement about its response.

use std::path::PathBuf;
use std::time::Instant;

use miette::{IntoDiagnostic, WrapErr};
use zkmbc_sdk::Error;
use zkmbc_sdk::error::ClientError;
use zkmbc_sdk::prove::{AttestingPolicy, Page, UncheckedBundle};

use super::service::runtime;
use super::trust::{TrustArgs, direct_route, host_and_port, prover};
use super::verify::describe;
use crate::output::{Outcome, note, print};

#[derive(clap::Args)]
pub struct Args {
    /// The prover bundle of the policy, which decides what is revealed
    bundle: PathBuf,
    /// What to GET: https://HOST[:PORT][/PATH][?QUERY]
    url: String,
    /// The attestor's CONNECT port
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    via: String,
    /// A header line to send, such as a cookie. It stays hidden unless the policy reveals it
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "attestation.json")]
    output: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (page, bundle) = (
        Page::new(&args.url, &args.header).into_diagnostic()?,
        UncheckedBundle::open(&args.bundle).into_diagnostic()?,
    );
    let policy = AttestingPolicy::of(&bundle).into_diagnostic()?;
    let (route, prover) = (
        direct_route(&args.trust)?.via(&args.via),
        prover(&args.trust)?,
    );
    prover
        .add(bundle)
        .into_diagnostic()
        .wrap_err_with(|| args.bundle.display().to_string())?;

    let start = Instant::now();
    let attestation = match runtime()?.block_on(prover.attest(&policy, &route, &page)) {
        Err(Error::Client(denial @ (ClientError::Denied { .. } | ClientError::Response(_)))) => {
            note!("not attested: {denial}");
            return Ok(Outcome::Failure);
        }
        other => other.into_diagnostic()?,
    };
    let facts = attestation
        .facts(&attestation.attestor())
        .into_diagnostic()?;
    zkmbc_bundle::write_atomically(&args.output, attestation.to_json()).into_diagnostic()?;
    note!(
        "wrote {} in {:.2} s",
        args.output.display(),
        start.elapsed().as_secs_f64()
    );
    print(describe(facts)).map(|()| Outcome::Success)
}
