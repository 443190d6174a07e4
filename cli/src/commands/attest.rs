//! `zkmbc attest`: one request through an attestor, and a signed statement about its response.

use std::path::PathBuf;
use std::time::Instant;

use miette::{IntoDiagnostic, WrapErr, ensure};
use zkmbc_bundle::ProverBundle;
use zkmbc_client::{Error, Page};

use super::middlebox::runtime;
use super::trust::{TrustArgs, direct_route, host_and_port, library};
use super::verify::describe;
use crate::output::{Outcome, print};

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
        ProverBundle::open(&args.bundle).into_diagnostic()?,
    );
    let manifest = bundle.manifest().clone();
    ensure!(
        manifest.channel.max_response.is_some(),
        "policy {} has no `max_response`, so it attests to nothing",
        manifest.name
    );
    let (route, library) = (
        direct_route(&args.trust)?.via(&args.via),
        library(&args.trust)?,
    );
    library
        .add(bundle)
        .into_diagnostic()
        .wrap_err_with(|| args.bundle.display().to_string())?;

    let start = Instant::now();
    let attestation =
        match runtime()?.block_on(zkmbc_client::attest(&library, &route, &manifest, &page)) {
            Err(denial @ (Error::Denied { .. } | Error::Response(_))) => {
                eprintln!("not attested: {denial}");
                return Ok(Outcome::Failure);
            }
            other => other.into_diagnostic()?,
        };
    let facts = attestation
        .facts(&attestation.attestor())
        .into_diagnostic()?;
    zkmbc_bundle::write_atomically(&args.output, attestation.to_json()).into_diagnostic()?;
    eprintln!(
        "wrote {} in {:.2} s",
        args.output.display(),
        start.elapsed().as_secs_f64()
    );
    print(describe(facts)).map(|()| Outcome::Success)
}
