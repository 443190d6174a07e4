//! `zkmbc middlebox`: enforces verifier bundles.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::RangedI64ValueParser;
use clap::value_parser;
use ipnet::IpNet;
use miette::{IntoDiagnostic, WrapErr};
use zkmbc_middlebox::{
    Audit, Config, Control, Error, Limits, Log, MAX_SECONDS, Middlebox, Uncovered, parse_network,
};

use super::service::{AdminPort, runtime};
use crate::outlet::never_block;
use crate::output::{Outcome, print};

#[derive(clap::Args)]
pub struct Args {
    /// Take all settings from this TOML file
    #[arg(long, short, value_name = "FILE", conflicts_with = "Flags")]
    config: Option<PathBuf>,
    /// Check the settings and the bundles, and exit
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    /// Verifier bundles; each governs the connections in its scope
    #[arg(value_name = "BUNDLE", required_unless_present = "config")]
    bundles: Vec<PathBuf>,
    /// Where to take HTTP CONNECT; port 0 picks a free one
    #[arg(long, value_name = "ADDR", required_unless_present_any = ["config", "transparent"])]
    listen: Vec<SocketAddr>,
    /// Where to take connections that the firewall redirects
    #[arg(long, value_name = "ADDR")]
    transparent: Vec<SocketAddr>,
    /// The only networks to connect to
    #[arg(long, value_name = "CIDR", required_unless_present = "config")]
    #[arg(num_args = 1.., value_delimiter = ',', value_parser = parse_network)]
    allow: Vec<IpNet>,
    /// What to do with a connection that no policy's scope covers
    #[arg(long, value_enum, default_value = "deny")]
    uncovered: UncoveredArg,
    /// Reach servers through this HTTP CONNECT proxy, such as another middlebox
    #[arg(long, value_name = "ADDR")]
    next_hop: Option<SocketAddr>,
    /// Sign attestations with this key, from `zkmbc keygen`
    #[arg(long, value_name = "FILE")]
    attestor_key: Option<PathBuf>,
    /// Attest only to servers under these PEM certificates, instead of the system's
    #[arg(long, value_name = "FILE")]
    attestor_ca: Option<PathBuf>,
    /// Where to serve /metrics, /health, /status, and a page for administrators
    #[arg(long, value_name = "ADDR", default_value = "off")]
    admin: AdminPort,
    /// Forward records before their proofs, and ban a client that then fails to prove them.
    /// Policies still hold. To try one out and stop nothing, write `mode monitor` in it instead
    #[arg(long)]
    audit: bool,
    /// How many records of a connection may await their proofs
    #[arg(long, value_name = "N", requires = "audit", default_value_t = Audit::default().records)]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(Audit::MAX_RECORDS)))]
    audit_records: u16,
    /// How long after its record a proof is due
    #[arg(long, value_name = "SECONDS", requires = "audit", value_parser = seconds())]
    #[arg(default_value_t = Audit::default().seconds)]
    audit_seconds: u32,
    /// The time from a tunnel's start to its verified opening
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    #[arg(default_value_t = Limits::default().opening_seconds)]
    opening_timeout: u32,
    /// The time that a connection may forward nothing
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    #[arg(default_value_t = Limits::default().idle_seconds)]
    idle_timeout: u32,
    /// Open connections in all
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = Limits::default().connections)]
    max_connections: u32,
    /// Open connections from one IPv4 address or IPv6 /64
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = Limits::default().connections_per_client)]
    max_per_client: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum UncoveredArg {
    /// Refuse it
    Deny,
    /// Let it pass unchecked
    Relay,
}

fn seconds() -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(MAX_SECONDS))
}

impl Args {
    fn read(&self) -> Result<Config, Error> {
        if let Some(path) = &self.config {
            return Config::read(path);
        }
        let flags = &self.flags;
        let mut config = Config::new(([0; 4], 0).into(), flags.allow.clone());
        config.bundles = flags.bundles.clone();
        config.listen = flags.listen.clone();
        config.transparent = flags.transparent.clone();
        config.uncovered = match flags.uncovered {
            UncoveredArg::Deny => Uncovered::Deny,
            UncoveredArg::Relay => Uncovered::Relay,
        };
        config.next_hop = flags.next_hop;
        config.admin = flags.admin.0;
        config.attestor_key = flags.attestor_key.clone();
        config.attestor_ca = flags.attestor_ca.clone();
        config.log = Log::default();
        if flags.audit {
            let audit = config.audit.insert(Audit::default());
            (audit.records, audit.seconds) = (flags.audit_records, flags.audit_seconds);
        }
        config.limits.opening_seconds = flags.opening_timeout;
        config.limits.idle_seconds = flags.idle_timeout;
        config.limits.connections = flags.max_connections;
        config.limits.connections_per_client = flags.max_per_client;
        Ok(config)
    }
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let config = args.read().into_diagnostic()?;
    if args.check {
        Middlebox::check(&config).into_diagnostic()?;
        print("the configuration is valid")?;
        return Ok(Outcome::Success);
    }
    never_block()?;
    let runtime = runtime()?;
    let outcome = runtime.block_on(serve(args, config));
    runtime.shutdown_background();
    outcome
}

async fn serve(args: Args, config: Config) -> miette::Result<Outcome> {
    let connect_ports = config.listen.len();
    let middlebox = Middlebox::bind(config).await.into_diagnostic()?;
    obey_signals(args, middlebox.control())
        .into_diagnostic()
        .wrap_err("cannot watch for signals")?;
    if let Some(address) = middlebox.admin_address() {
        print(format!("admin on {address}"))?;
    }
    for address in middlebox.addresses().skip(connect_ports) {
        print(format!("transparent on {address}"))?;
    }
    for address in middlebox.addresses().take(connect_ports) {
        print(format!("listening on {address}"))?;
    }
    middlebox.serve().await;
    Ok(Outcome::Success)
}

#[cfg(unix)]
fn obey_signals(args: Args, control: Control) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut stop, control) = (signal(kind)?, control.clone());
        tokio::spawn(async move {
            while stop.recv().await.is_some() {
                control.shut_down();
            }
        });
    }
    let (mut hangup, args) = (signal(SignalKind::hangup())?, std::sync::Arc::new(args));
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            let (args, control) = (args.clone(), control.clone());
            // The outcome is logged, and shown by `zkmbc status`.
            let _ = tokio::task::spawn_blocking(move || control.reload(|| args.read())).await;
        }
    });
    Ok(())
}

#[cfg(not(unix))]
fn obey_signals(_: Args, control: Control) -> std::io::Result<()> {
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            control.shut_down();
        }
    });
    Ok(())
}
