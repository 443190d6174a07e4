//! `zkmbc attest`: one request through an attestor, and a signed statement about its response.

use std::io::Read;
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
    /// What to ask for: https://HOST[:PORT][/PATH][?QUERY]
    url: String,
    /// The attestor's CONNECT port
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    via: String,
    /// A header line to send, such as a cookie. It stays hidden unless the policy reveals it
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The method [default: GET, or POST with -d]
    #[arg(short = 'X', long, value_name = "METHOD")]
    request: Option<String>,
    /// The body, or @FILE for a file's text without its line breaks. Several are joined by `&`
    #[arg(short, long, value_name = "DATA")]
    data: Vec<String>,
    /// A text that the attestation's verifier has chosen, to show that it is fresh
    #[arg(long, value_name = "TEXT")]
    nonce: Option<String>,
    /// Whom the attestation is for
    #[arg(long, value_name = "NAME")]
    recipient: Option<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "attestation.json")]
    output: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
}

/// More than any request may have.
const FILE_BYTES: u64 = 4 << 20;

impl Args {
    fn page(&self) -> miette::Result<Page> {
        let mut page = Page::new(&self.url, &self.header)
            .and_then(|it| it.bound_to(self.nonce.as_deref(), self.recipient.as_deref()))
            .into_diagnostic()?;
        if let Some(method) = &self.request {
            page = page.with_method(method).into_diagnostic()?;
        }
        if !self.data.is_empty() {
            let parts = miette::Result::<Vec<_>>::from_iter(self.data.iter().map(|it| data(it)))?;
            page = page.with_body(parts.join(&b'&'));
        }
        Ok(page.with_preview(|name, value| note!("reveals {} = {value:?}", name.escape_debug())))
    }
}

fn data(argument: &str) -> miette::Result<Vec<u8>> {
    let Some(path) = argument.strip_prefix('@') else {
        return Ok(argument.into());
    };
    let mut bytes = Vec::new();
    let read = match path {
        "-" => std::io::stdin().take(FILE_BYTES).read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|it| it.take(FILE_BYTES).read_to_end(&mut bytes)),
    };
    (read.into_diagnostic()).wrap_err_with(|| format!("cannot read {path}"))?;
    miette::ensure!(
        (bytes.len() as u64) < FILE_BYTES,
        "{path} is too long for a request"
    );
    bytes.retain(|it| !b"\r\n".contains(it));
    Ok(bytes)
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (page, bundle) = (
        args.page()?,
        UncheckedBundle::open(&args.bundle).into_diagnostic()?,
    );
    let policy = AttestingPolicy::of(&bundle).into_diagnostic()?;
    if page.has_query() && policy.reveals_query() {
        note!(
            "warning: this policy reveals the whole query, with any key in it, to the attestor and in the signed file"
        );
    }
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
