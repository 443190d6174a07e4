//! `zkmbc client`: a local endpoint that proves what unchanged applications send.

use std::io::Read;
use std::net::SocketAddr;
use std::path::PathBuf;

use miette::{IntoDiagnostic, WrapErr, ensure};
use tokio::net::TcpListener;
use zkmbc_sdk::prove::{Client, DohMethod, Options, Prover, Route, UncheckedBundle, Upstream};

use super::middlebox::runtime;
use super::trust::{TrustArgs, direct_route, host_and_port, prover};
use crate::output::{Outcome, print};

/// A list behind a length of two bytes.
const MAX_ODOH_CONFIG: u64 = 2 + u16::MAX as u64;

#[derive(clap::Args)]
pub struct Args {
    /// Prover bundles to start with. Others are fetched when a middlebox announces them
    #[arg(value_name = "BUNDLE")]
    bundles: Vec<PathBuf>,
    /// The middlebox's CONNECT port. Without it, connect straight to servers
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    via: Option<String>,
    /// Where to serve applications; port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// A DNS resolver, tls://HOST[:PORT] or https://HOST[:PORT][/PATH]; later ones are spares.
    /// With none, be an HTTP proxy
    #[arg(long, value_name = "URL")]
    upstream: Vec<Upstream>,
    /// Take HTTP requests instead of DNS, and send them all to the upstream
    #[arg(long)]
    http: bool,
    /// How to send a query to an https:// resolver
    #[arg(
        long,
        value_enum,
        default_value = "post",
        requires = "upstream",
        conflicts_with = "http"
    )]
    doh_method: Method,
    /// Do not offer HTTP/2 to an https:// resolver
    #[arg(long)]
    http1: bool,
    /// Resume sessions, and send early data where the policy allows it. It lets an observer link connections
    #[arg(long)]
    resume: bool,
    /// Ask this resolver by Oblivious DoH, with each upstream as its proxy
    #[arg(long, value_name = "URL", requires_all = ["upstream", "odoh_config"], conflicts_with = "http")]
    odoh_target: Option<Upstream>,
    /// That resolver's key, as it serves it at /.well-known/odohconfigs
    #[arg(long, value_name = "FILE", requires = "odoh_target")]
    odoh_config: Option<PathBuf>,
    /// Connect to this address, whatever the server's name; once, or once for each upstream
    #[arg(long, value_name = "ADDR")]
    connect_to: Vec<SocketAddr>,
    #[command(flatten)]
    trust: TrustArgs,
    /// Pads to prove ahead on each connection; 0 proves every record whole
    #[arg(long, value_name = "N", default_value_t = Options::default().pads)]
    pads: usize,
    /// DNS answers to cache
    #[arg(long, value_name = "N", default_value_t = Options::default().cache_size)]
    cache_size: usize,
    /// Where to serve /health and /status
    #[arg(long, value_name = "ADDR")]
    admin: Option<SocketAddr>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Get,
    Post,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let bundles: Result<Vec<_>, _> = args.bundles.iter().map(UncheckedBundle::open).collect();
    let (bundles, prover) = (bundles.into_diagnostic()?, prover(&args.trust)?);
    let runtime = runtime()?;
    let (client, admin) = runtime.block_on(bind(&args))?;
    for (bundle, path) in bundles.into_iter().zip(&args.bundles) {
        (prover.add(bundle).into_diagnostic()).wrap_err_with(|| path.display().to_string())?;
    }
    let mut options = Options::default();
    (options.pads, options.cache_size) = (args.pads, args.cache_size);
    (options.http2, options.resume) = (!args.http1, args.resume);
    options.doh_method = match args.doh_method {
        Method::Get => DohMethod::Get,
        Method::Post => DohMethod::Post,
    };
    let outcome = runtime.block_on(serve(client, admin, prover, options));
    runtime.shutdown_background();
    outcome
}

async fn bind(args: &Args) -> miette::Result<(Client, Option<TcpListener>)> {
    let (upstreams, addresses) = (upstreams(args)?, &args.connect_to);
    ensure!(
        addresses.len() <= 1 || addresses.len() == upstreams.len(),
        "give --connect-to once, or once for each --upstream"
    );
    ensure!(
        !args.http || upstreams.len() <= 1,
        "--http takes one --upstream"
    );
    let direct = direct_route(&args.trust)?;
    let base = args.via.iter().fold(direct, Route::via);
    let route = |index: usize| match addresses.get(index).or(addresses.first()) {
        Some(address) => base.clone().connect_to(*address),
        None => base.clone(),
    };
    let client = if args.http || upstreams.is_empty() {
        Client::bind_http(args.listen, upstreams.first().cloned(), route(0)).await
    } else {
        Client::bind_dns(
            args.listen,
            upstreams.iter().cloned().zip((0..).map(route)).collect(),
        )
        .await
    };
    let client = client.into_diagnostic()?;
    let Some(address) = args.admin else {
        return Ok((client, None));
    };
    let admin = TcpListener::bind(address).await.into_diagnostic();
    Ok((
        client,
        Some(admin.wrap_err_with(|| format!("cannot listen on {address}"))?),
    ))
}

fn upstreams(args: &Args) -> miette::Result<Vec<Upstream>> {
    let (Some(target), Some(file)) = (&args.odoh_target, &args.odoh_config) else {
        return Ok(args.upstream.clone());
    };
    let mut configs = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|it| it.take(MAX_ODOH_CONFIG).read_to_end(&mut configs));
    read.into_diagnostic()
        .wrap_err_with(|| format!("cannot read {}", file.display()))?;
    let proxies: Result<_, _> = args
        .upstream
        .iter()
        .map(|it| it.clone().oblivious(target, &configs))
        .collect();
    proxies
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot use --odoh-target with {}", file.display()))
}

async fn serve(
    client: Client,
    admin: Option<TcpListener>,
    prover: Prover,
    options: Options,
) -> miette::Result<Outcome> {
    let stop = stop_signal()
        .into_diagnostic()
        .wrap_err("cannot watch for signals")?;
    if let Some(admin) = admin {
        print(format!(
            "admin on {}",
            admin.local_addr().into_diagnostic()?
        ))?;
        let monitor = client.monitor();
        let status = move || serde_json::to_value(monitor.status()).unwrap_or_default();
        tokio::spawn(zkmbc_middlebox::serve_status(admin, status));
    }
    print(format!("listening on {}", client.address()))?;
    let monitor = client.monitor();
    tokio::select! {
        () = prover.serve(client, options) => {}
        () = stop => {}
    }
    monitor.owed_proofs_sent().await;
    Ok(Outcome::Success)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
