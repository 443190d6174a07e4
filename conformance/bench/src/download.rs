//! What a new device downloads for a policy on Groth16, and how long its first answer takes.

use std::path::Path;
use std::time::Instant;

use miette::{IntoDiagnostic, miette};
use serde::Serialize;
use tokio::runtime::Runtime;
use zkmbc_bundle::ProverBundle;
use zkmbc_loopback::examples::{LIST, POLICIES, anywhere};
use zkmbc_loopback::resolver::{self, HOST};
use zkmbc_loopback::server::Server;

use crate::browsing::ask;
use crate::browsing::programs::{Daemon, timed};
use crate::browsing::relay::Relay;

/// With no `channel`, it has circuits for every cipher.
const EVERY_CIPHER: &str = r#"policy every_cipher {
    scope any
    check dot.qname not in domains("blocked.txt")
}"#;

#[derive(Serialize)]
pub struct DownloadReport {
    pub policy: String,
    /// A client with `--pin` does not recompile the circuits, and so fetches them.
    pub is_pinned: bool,
    pub prover_bundle_bytes: u64,
    /// All that crossed the link before the first answer, both ways.
    pub download_bytes: u64,
    /// From the start of a client that has stored nothing.
    pub first_answer_seconds: f64,
    /// The same, for its second start.
    pub restart_seconds: f64,
}

pub(crate) fn measure(
    scratch: &Path,
    announce: &dyn Fn(&str),
) -> miette::Result<Vec<DownloadReport>> {
    let (runtime, mut reports) = (Runtime::new().into_diagnostic()?, Vec::new());
    for (name, text) in [
        ("dot_blocklist", anywhere(POLICIES[0])),
        ("every_cipher", EVERY_CIPHER.to_owned()),
    ] {
        announce(&format!("{name}: compiling, and starting new devices"));
        let folder = tempfile::tempdir_in(scratch).into_diagnostic()?;
        reports.extend(runtime.block_on(measure_policy(folder.path(), name, &text))?);
    }
    runtime.shutdown_background();
    Ok(reports)
}

async fn measure_policy(
    folder: &Path,
    name: &str,
    text: &str,
) -> miette::Result<Vec<DownloadReport>> {
    let resolver = Server::start(HOST, resolver::serve)
        .map_err(|it| miette!("cannot start the resolver: {it}"))?;
    let ca = resolver.certificate_pem.as_str();
    for (file, text) in [("policy.zkmb", text), ("ca.pem", ca), LIST] {
        std::fs::write(folder.join(file), text).into_diagnostic()?;
    }
    timed(folder, "keygen admin.key")?;
    timed(
        folder,
        "compile policy.zkmb --backend groth16 --key admin.key",
    )?;
    let bundle = ProverBundle::open(folder.join(format!("{name}.prover"))).into_diagnostic()?;
    let arguments =
        format!("middlebox {name}.verifier --listen 127.0.0.1:0 --allow 127.0.0.1 --admin off");
    let middlebox = Daemon::start(folder, &arguments)?;
    let relay = Relay::start(middlebox.address).await?;

    let mut reports = Vec::new();
    for is_pinned in [false, true] {
        let device = tempfile::tempdir_in(folder).into_diagnostic()?;
        let mut arguments = format!(
            "client --via {} --listen 127.0.0.1:0 --upstream tls://{HOST} --connect-to {} --ca ../ca.pem --state state --trust ../admin.pub",
            relay.address, resolver.address
        );
        if is_pinned {
            arguments += &format!(" --pin {}", bundle.manifest().policy_digest());
        }
        let first_answer = async || {
            let start = Instant::now();
            let client = Daemon::start(device.path(), &arguments)?;
            let answered = ask(client.address, 0).await;
            answered.map(|()| start.elapsed().as_secs_f64())
        };
        relay.take_bytes();
        reports.push(DownloadReport {
            policy: name.to_owned(),
            is_pinned,
            prover_bundle_bytes: bundle.size(),
            first_answer_seconds: first_answer().await?,
            download_bytes: relay.take_bytes(),
            restart_seconds: first_answer().await?,
        });
    }
    Ok(reports)
}
