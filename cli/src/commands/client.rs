//! `zkmbc client`: a local endpoint that proves what unchanged applications send.

pub mod file;
#[cfg(windows)]
mod windows;

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Report, WrapErr, miette};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use zkmbc_config::Source;
use zkmbc_sdk::prove::{
    Client, DohMethod, KeySource, LocalCa, LocalResolver, LocalZones, Options, Prover, Route,
    UncheckedBundle, Upstream,
};

use super::service::{AdminPort, runtime};
use super::trust::{TrustArgs, direct_route, host_and_port, prover};
use crate::outlet::never_block;
use crate::output::{Outcome, note, print};

/// A list behind a length of two bytes.
const MAX_ODOH_CONFIG: u64 = 2 + u16::MAX as u64;

#[derive(clap::Args)]
#[command(mut_arg("listen", |it| it.required_unless_present("config")))]
pub struct Args {
    /// Take all settings from this TOML file
    #[arg(long, short, value_name = "FILE", conflicts_with_all = file::keys())]
    config: Option<PathBuf>,
    /// Check the settings, the keys and the bundles, and exit
    #[arg(long)]
    check: bool,
    /// Run under Windows's service manager, and log to this file
    #[arg(long, value_name = "FILE", hide = true)]
    windows_service: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

// Each of these is also a key of the configuration file.
#[derive(clap::Args)]
pub struct Flags {
    /// Where to serve applications; port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Take https:// too, under a certificate authority that is kept in this folder. Applications trust DIR/ca.pem
    #[arg(long, value_name = "DIR", conflicts_with = "http")]
    local_ca: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

// What `client` and `run` share. A doc comment would replace their descriptions.
#[derive(clap::Args)]
pub struct Settings {
    /// Prover bundles to start with. Others are fetched when a middlebox announces them
    #[arg(value_name = "BUNDLE")]
    bundles: Vec<PathBuf>,
    /// The middlebox's CONNECT port. Without it, connect straight to servers
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    via: Option<String>,
    /// What to do while that middlebox takes no connection
    #[arg(long, value_enum, default_value = "fail", requires = "via")]
    when_unreachable: WhenUnreachable,
    /// A DNS resolver, tls://HOST[:PORT] or https://HOST[:PORT][/PATH]; later ones are spares.
    /// With none, be an HTTP proxy
    #[arg(long, value_name = "URL")]
    upstream: Vec<Upstream>,
    /// Take HTTP requests instead of DNS, and send them all to the upstream
    #[arg(long)]
    pub http: bool,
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
    /// How to get its new key without connecting to it: through the CONNECT proxy at HOST:PORT, or
    /// from the `upstream`, which could then give a false key and read the queries
    #[arg(long, value_name = "HOST:PORT|upstream", requires = "odoh_target", value_parser = key_source)]
    odoh_key_via: Option<KeySource>,
    /// Send lan, home.arpa, internal and private reverse zones to the network's own resolver, in
    /// plain DNS. Give its address, or a resolv.conf file that follows the network
    #[arg(long, value_name = "ADDR|FILE", requires = "upstream", conflicts_with = "http", value_parser = local_resolver)]
    local_resolver: Option<LocalResolver>,
    /// Send this domain there too
    #[arg(long, value_name = "DOMAIN", requires = "local_resolver")]
    local_zone: Vec<String>,
    /// Connect to this address, whatever the server's name; once, or once for each upstream and then for HTTPS
    #[arg(long, value_name = "ADDR")]
    connect_to: Vec<SocketAddr>,
    #[command(flatten)]
    pub trust: TrustArgs,
    /// Pads to prove ahead on each connection; 0 proves every record whole
    #[arg(long, value_name = "N", default_value_t = Options::default().pads)]
    pads: usize,
    /// DNS answers to cache
    #[arg(long, value_name = "N", default_value_t = Options::default().cache_size)]
    cache_size: usize,
    /// Where to serve /health, /status, and a page for this device's user
    #[arg(long, value_name = "ADDR", default_value = "off")]
    admin: AdminPort,
    /// The file that they come from.
    #[arg(skip)]
    source: Option<Source>,
}

impl Settings {
    /// Gives an error the place of its setting, if that stands in a file.
    fn blame(&self, key: &str, item: Option<usize>, error: Report) -> Report {
        let Some(source) = &self.source else {
            return error;
        };
        let causes: Vec<_> = error.chain().map(ToString::to_string).collect();
        Report::from_err(source.mistake_in(key, item, &causes.join(": ")))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Get,
    Post,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WhenUnreachable {
    /// Fail every request
    Fail,
    /// Go straight to the server, under no policy
    Direct,
}

fn key_source(text: &str) -> Result<KeySource, &'static str> {
    match text {
        "upstream" => Ok(KeySource::Proxy),
        _ => host_and_port(text).map(KeySource::Tunnel),
    }
}

fn local_resolver(text: &str) -> Result<LocalResolver, &'static str> {
    let address = (text.parse()).or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, 53)));
    match address {
        Ok(address) => Ok(LocalResolver::At(address)),
        // The file may come only once there is a network.
        Err(_) if text.contains(std::path::is_separator) || Path::new(text).is_file() => {
            Ok(LocalResolver::NamedIn(text.into()))
        }
        Err(_) => Err(
            "expected an address such as 192.168.1.1, or a file such as /run/systemd/resolve/resolv.conf",
        ),
    }
}

pub fn run(mut args: Args) -> miette::Result<Outcome> {
    match args.windows_service.take() {
        #[cfg(windows)]
        Some(log) => windows::run(&log, move |stop| serve(args.read()?, || Ok(stop))),
        #[cfg(not(windows))]
        Some(_) => Err(miette!("--windows-service works on Windows only")),
        None if args.check => {
            check(args.read()?)?;
            print("the configuration is valid")?;
            Ok(Outcome::Success)
        }
        None => serve(args.read()?, stop_signal),
    }
}

impl Args {
    fn read(self) -> miette::Result<Flags> {
        match &self.config {
            Some(path) => file::read(path).into_diagnostic(),
            None => Ok(self.flags),
        }
    }
}

/// Starts up as the client would, but leaves its ports and its folders to one that may be running.
pub fn check(mut flags: Flags) -> miette::Result<()> {
    let ca = flags.local_ca.map(|it| match it.join("ca.pem").exists() {
        true => LocalCa::open(it),
        false => LocalCa::temporary(),
    });
    let ca = ca.transpose().into_diagnostic();
    let ca = ca.map_err(|it| flags.settings.blame("local_ca", None, it))?;
    flags.settings.admin = AdminPort(None);
    prepare(&flags.settings, (Ipv4Addr::LOCALHOST, 0).into(), ca).map(drop)
}

fn serve<F: Future>(
    flags: Flags,
    stop: impl FnOnce() -> std::io::Result<F>,
) -> miette::Result<Outcome> {
    let listen = flags.listen.ok_or_else(|| miette!("give --listen"))?;
    let ca = flags.local_ca.map(LocalCa::open).transpose();
    let ca = (ca.into_diagnostic()).map_err(|it| flags.settings.blame("local_ca", None, it))?;
    let (runtime, ready) = prepare(&flags.settings, listen, ca)?;
    let outcome = runtime.block_on(async {
        let stop = (stop().into_diagnostic()).wrap_err("cannot watch for signals")?;
        if let Some(admin) = ready.admin_address() {
            print(format!("admin on {admin}"))?;
        }
        print(format!("listening on {}", ready.address()))?;
        ready.serve_until(stop).await;
        Ok(Outcome::Success)
    });
    runtime.shutdown_background();
    outcome
}

/// A client that is bound, and has checked its bundles.
pub struct Ready {
    client: Client,
    admin: Option<TcpListener>,
    prover: Prover,
    options: Options,
}

impl Ready {
    pub fn address(&self) -> SocketAddr {
        self.client.address()
    }

    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin.as_ref()?.local_addr().ok()
    }

    /// Gives what `end` gives, once no proof is owed.
    pub async fn serve_until<T>(self, end: impl Future<Output = T>) -> T {
        let monitor = self.client.monitor();
        if let Some(admin) = self.admin {
            let (monitor, own) = (monitor.clone(), monitor.clone());
            let status = move || serde_json::to_value(monitor.status()).unwrap_or_default();
            tokio::spawn(zkmbc_middlebox::serve_status_and_page(
                admin,
                status,
                move || own.page(),
            ));
        }
        let serving = async {
            self.prover.serve(self.client, self.options).await;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = serving => outcome,
            outcome = end => outcome,
        };
        monitor.owed_proofs_sent().await;
        outcome
    }
}

pub fn prepare(
    args: &Settings,
    listen: SocketAddr,
    ca: Option<LocalCa>,
) -> miette::Result<(Runtime, Ready)> {
    never_block()?;
    let in_bundle = |index, error| args.blame("bundles", Some(index), error);
    let bundles = args.bundles.iter().enumerate().map(|(index, path)| {
        (UncheckedBundle::open(path).into_diagnostic()).map_err(|it| in_bundle(index, it))
    });
    let bundles = bundles.collect::<Result<Vec<_>, _>>()?;
    let prover = prover(&args.trust).map_err(|it| args.blame("trust", None, it))?;
    let runtime = runtime()?;
    let (client, admin) = runtime.block_on(bind(args, listen, ca))?;
    for (index, bundle) in bundles.into_iter().enumerate() {
        (prover.add(bundle).into_diagnostic())
            .wrap_err_with(|| args.bundles[index].display().to_string())
            .map_err(|it| in_bundle(index, it))?;
    }
    let mut options = Options::default();
    (options.pads, options.cache_size) = (args.pads, args.cache_size);
    (options.http2, options.resume) = (!args.http1, args.resume);
    options.doh_method = match args.doh_method {
        Method::Get => DohMethod::Get,
        Method::Post => DohMethod::Post,
    };
    let ready = Ready {
        client,
        admin,
        prover,
        options,
    };
    Ok((runtime, ready))
}

async fn bind(
    args: &Settings,
    listen: SocketAddr,
    ca: Option<LocalCa>,
) -> miette::Result<(Client, Option<TcpListener>)> {
    let upstreams = upstreams(args).map_err(|it| args.blame("odoh_config", None, it))?;
    let addresses = &args.connect_to;
    // A resolver's address is not that of every web server.
    let for_https = addresses.get(upstreams.len()).filter(|_| ca.is_some());
    if addresses.len() > 1 && addresses.len() != upstreams.len() + for_https.iter().len() {
        let error = miette!("give --connect-to once, or once for each --upstream");
        return Err(args.blame("connect_to", None, error));
    }
    if args.http && upstreams.len() > 1 {
        return Err(args.blame("upstream", None, miette!("--http takes one --upstream")));
    }
    let direct = direct_route(&args.trust).map_err(|it| args.blame("ca", None, it))?;
    let base = args.via.iter().fold(direct, Route::via);
    let base = match args.when_unreachable {
        WhenUnreachable::Fail => base,
        WhenUnreachable::Direct => base.or_direct(),
    };
    let route = |index: usize| match addresses.get(index).or(addresses.first()) {
        Some(address) => base.clone().connect_to(*address),
        None => base.clone(),
    };
    let client = if args.http || upstreams.is_empty() {
        Client::bind_http(listen, upstreams.first().cloned(), route(0)).await
    } else {
        Client::bind_dns(
            listen,
            upstreams.iter().cloned().zip((0..).map(route)).collect(),
        )
        .await
    };
    let key_sources = args
        .odoh_config
        .iter()
        .cloned()
        .map(KeySource::File)
        .chain(args.odoh_key_via.clone());
    let client = key_sources.fold(client.into_diagnostic()?, Client::with_key_source);
    let client = (local_zones(args).map_err(|it| args.blame("local_zone", None, it))?)
        .into_iter()
        .fold(client, Client::with_local_zones);
    let client = match ca {
        Some(ca) => client.with_local_ca(
            ca,
            for_https.into_iter().copied().fold(base, Route::connect_to),
        ),
        None => client,
    };
    let Some(address) = args.admin.0 else {
        return Ok((client, None));
    };
    let admin = TcpListener::bind(address).await.into_diagnostic();
    Ok((
        client,
        Some(admin.wrap_err_with(|| format!("cannot listen on {address}"))?),
    ))
}

fn local_zones(args: &Settings) -> miette::Result<Option<LocalZones>> {
    let add = |zones: LocalZones, domain: &String| {
        (zones.with_zone(domain).into_diagnostic())
            .wrap_err_with(|| format!("cannot use --local-zone {domain:?}"))
    };
    let usual = args.local_resolver.clone().map(LocalZones::new);
    usual
        .map(|it| args.local_zone.iter().try_fold(it, add))
        .transpose()
}

fn upstreams(args: &Settings) -> miette::Result<Vec<Upstream>> {
    let (Some(target), Some(file)) = (&args.odoh_target, &args.odoh_config) else {
        return Ok(args.upstream.clone());
    };
    if args.odoh_key_via.is_none() {
        note!(
            "warning: when the target changes its key, queries fail until {} has the new one; --odoh-key-via fetches it",
            file.display()
        );
    }
    if let Some(KeySource::Tunnel(proxy)) = &args.odoh_key_via {
        note!(
            "warning: when it fetches a key, the network on the way to {proxy} sees the target's name"
        );
    }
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

#[cfg(unix)]
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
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
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
