//! What an administrator can set. The names are the keys of the configuration file.

mod file;
#[cfg(test)]
mod tests;
mod values;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;
use serde::Deserialize;

pub use self::values::{MAX_SECONDS, parse_network};
use self::values::{count, networks, seconds, seconds_or_zero};

/// A middlebox's settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(
    clippy::manual_non_exhaustive,
    reason = "`version` is a key of the file"
)]
pub struct Config {
    #[serde(default, deserialize_with = "zkmbc_config::format_version")]
    version: (),
    /// Verifier bundles. The prover bundle and the deltas beside each are served to clients.
    pub bundles: Vec<PathBuf>,
    /// Where to take HTTP CONNECT.
    #[serde(default, deserialize_with = "values::addresses")]
    pub listen: Vec<SocketAddr>,
    /// Where to take connections that the firewall redirects.
    #[serde(default, deserialize_with = "values::addresses")]
    pub transparent: Vec<SocketAddr>,
    /// Whether a redirected connection goes to the name that a policy binds, if the client chose
    /// another address. Otherwise it is refused.
    #[serde(default = "yes")]
    pub redial: bool,
    /// Where to serve metrics, health and status.
    #[serde(default = "default_admin", deserialize_with = "values::address_or_off")]
    pub admin: Option<SocketAddr>,
    /// The only networks to connect to.
    #[serde(deserialize_with = "networks")]
    pub allow: Vec<IpNet>,
    /// Exceptions to `allow`.
    #[serde(default, deserialize_with = "networks")]
    pub deny: Vec<IpNet>,
    /// What happens to a connection that no scope covers.
    #[serde(default)]
    pub uncovered: Uncovered,
    /// An HTTP CONNECT proxy through which to reach every server.
    #[serde(default, deserialize_with = "values::address_or_off")]
    pub next_hop: Option<SocketAddr>,
    /// Load balancers, which must name the client by the PROXY protocol.
    #[serde(default, deserialize_with = "networks")]
    pub proxy_protocol_from: Vec<IpNet>,
    /// How long a bundle stays accepted after a reload has replaced it.
    #[serde(default = "an_hour", deserialize_with = "seconds_or_zero")]
    pub previous_list_seconds: u32,
    /// How long open connections may go on after the order to stop.
    #[serde(default = "ten_seconds", deserialize_with = "seconds_or_zero")]
    pub shutdown_seconds: u32,
    /// The key file with which to sign attestations, for policies that read responses.
    pub attestor_key: Option<PathBuf>,
    /// The PEM certificates under which an attestor trusts servers, instead of the system's.
    pub attestor_ca: Option<PathBuf>,
    /// Bounds on what clients can hold.
    #[serde(default)]
    pub limits: Limits,
    /// If set, records are forwarded before their proofs.
    #[serde(default, deserialize_with = "values::audit")]
    pub audit: Option<Audit>,
    /// If set, bans and quotas are shared with other instances.
    pub store: Option<Store>,
    /// The decision log.
    #[serde(default)]
    pub log: Log,
}

impl Config {
    /// The defaults, with one CONNECT listener, no admin port and no decision log.
    pub fn new(listen: SocketAddr, allow: Vec<IpNet>) -> Self {
        Self {
            version: (),
            bundles: Vec::new(),
            listen: vec![listen],
            transparent: Vec::new(),
            redial: true,
            admin: None,
            allow,
            deny: Vec::new(),
            uncovered: Uncovered::default(),
            next_hop: None,
            proxy_protocol_from: Vec::new(),
            previous_list_seconds: an_hour(),
            shutdown_seconds: ten_seconds(),
            attestor_key: None,
            attestor_ca: None,
            limits: Limits::default(),
            audit: None,
            store: None,
            log: Log {
                decisions: Decisions::None,
                file: None,
            },
        }
    }

    /// Takes back the settings that only a restart can change, and names those that differed.
    pub(crate) fn keep_fixed_settings(&mut self, running: &Self) -> Vec<&'static str> {
        fn keep<T: Clone + PartialEq>(new: &mut T, running: &T) -> bool {
            std::mem::replace(new, running.clone()) != *running
        }
        let threads = &mut self.limits.verifier_threads;
        let differed = [
            ("listen", keep(&mut self.listen, &running.listen)),
            (
                "transparent",
                keep(&mut self.transparent, &running.transparent),
            ),
            ("admin", keep(&mut self.admin, &running.admin)),
            ("store", keep(&mut self.store, &running.store)),
            // A ban must follow the terms that the client was told.
            ("audit", keep(&mut self.audit, &running.audit)),
            (
                "limits.verifier_threads",
                keep(threads, &running.limits.verifier_threads),
            ),
        ];
        let keys = differed.into_iter().filter(|(_, differed)| *differed);
        keys.map(|(key, _)| key).collect()
    }
}

fn default_admin() -> Option<SocketAddr> {
    Some((Ipv4Addr::LOCALHOST, 9853).into())
}

fn yes() -> bool {
    true
}

fn an_hour() -> u32 {
    3600
}

fn ten_seconds() -> u32 {
    10
}

/// What happens to a connection that no policy's scope covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Uncovered {
    /// It is refused.
    #[default]
    Deny,
    /// It passes unchecked.
    Relay,
}

/// Bounds on what clients can hold. A client is an IPv4 address or an IPv6 /64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of limits")]
#[non_exhaustive]
pub struct Limits {
    /// Open connections in all.
    #[serde(deserialize_with = "count")]
    pub connections: u32,
    /// Open connections of one client.
    #[serde(deserialize_with = "count")]
    pub connections_per_client: u32,
    /// Proofs of one client in a minute, on all instances that share a store.
    #[serde(deserialize_with = "count")]
    pub proofs_per_minute: u32,
    /// Lookups in private lists by one client in a minute. Each tests up to 8 names.
    #[serde(deserialize_with = "count")]
    pub evaluations_per_minute: u32,
    /// The memory for the correlations of all clients, under policies compiled for quicksilver.
    #[serde(deserialize_with = "count")]
    pub association_megabytes: u32,
    /// Pads that one connection may have waiting, for each pad length.
    #[serde(deserialize_with = "values::pads")]
    pub pads: u16,
    /// For the PROXY header, the CONNECT request, and each step of reaching the server.
    #[serde(deserialize_with = "seconds")]
    pub connect_seconds: u32,
    /// From reaching the server until the opening is verified.
    #[serde(deserialize_with = "seconds")]
    pub opening_seconds: u32,
    /// From the first byte of a proof until its record is whole.
    #[serde(deserialize_with = "seconds")]
    pub proof_seconds: u32,
    /// With no byte forwarded in either direction.
    #[serde(deserialize_with = "seconds")]
    pub idle_seconds: u32,
    /// One a core by default.
    #[serde(deserialize_with = "values::threads")]
    pub verifier_threads: u32,
}

impl Limits {
    pub(crate) fn association_bytes(&self) -> usize {
        (self.association_megabytes as usize).saturating_mul(1_000_000)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 10_240,
            connections_per_client: 256,
            proofs_per_minute: 6000,
            evaluations_per_minute: 300,
            association_megabytes: 2048,
            pads: 16,
            connect_seconds: 10,
            opening_seconds: 60,
            proof_seconds: 30,
            idle_seconds: 300,
            verifier_threads: std::thread::available_parallelism().map_or(1, |it| it.get() as u32),
        }
    }
}

/// The terms on which records go ahead of their proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Audit {
    /// How many records of a connection may be forwarded and not yet verified.
    pub records: u16,
    /// How long after its record a proof is due.
    pub seconds: u32,
    /// How long a missing or false proof bans the client.
    pub ban_seconds: u32,
}

impl Audit {
    /// The highest value of `records`. Each is kept until it is proved.
    pub const MAX_RECORDS: u16 = 64;
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            records: 16,
            seconds: 10,
            ban_seconds: 600,
        }
    }
}

/// A Valkey or Redis server, or a cluster of them.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a url")]
#[non_exhaustive]
pub struct Store {
    /// One server, or some nodes of one cluster.
    #[serde(deserialize_with = "values::store_urls")]
    pub(crate) url: Vec<String>,
    /// The certificates to trust for `rediss://`, instead of the system's.
    pub(crate) ca: Option<PathBuf>,
    #[serde(default)]
    pub(crate) when_down: WhenDown,
}

/// The URL may hold a password.
impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WhenDown {
    #[default]
    Refuse,
    /// Go on with this instance's own quotas.
    Local,
}

/// Where decisions go, and which.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct Log {
    /// Which to write.
    pub decisions: Decisions,
    /// Standard error by default.
    pub file: Option<PathBuf>,
}

/// How much the decision log holds. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decisions {
    /// Nothing.
    None,
    /// Refusals and bans.
    Refusals,
    /// The start and the end of each connection.
    #[default]
    Connections,
    /// Each proof that verifies.
    Proofs,
}
