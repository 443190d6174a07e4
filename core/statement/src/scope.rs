//! Which connections a policy governs, decided from what is sent in the clear.

use std::fmt;
use std::net::IpAddr;
use std::time::SystemTime;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::Hours;

/// A policy's `scope`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Any,
    /// The server's port.
    Port(u16),
    /// The server name in the ClientHello, which the client chooses.
    Host(String),
    /// The server's address.
    Address(IpNet),
    /// The client's address.
    Client(IpNet),
    Time(Hours),
    And(#[serde(deserialize_with = "nested")] Vec<Scope>),
    Or(#[serde(deserialize_with = "nested")] Vec<Scope>),
}

/// Who connects, and when. What is not given counts as in scope.
#[derive(Clone, Copy, Debug, Default)]
pub struct Occasion {
    pub client: Option<IpAddr>,
    pub time: Option<SystemTime>,
}

impl Scope {
    /// The deepest nesting of `and` and `or` that is read from a file.
    pub const MAX_DEPTH: usize = 128;

    /// Whether a connection to this server is in scope, for some client at some time.
    ///
    /// Case, a final dot and the IPv6 spelling of an IPv4 address make no
    /// difference, since none of them leads to another server.
    pub fn covers(&self, address: IpAddr, port: u16, server_name: Option<&str>) -> bool {
        self.covers_on(Occasion::default(), address, port, server_name)
    }

    /// Like [`Self::covers`], for one client or one time.
    pub fn covers_on(
        &self,
        occasion: Occasion,
        address: IpAddr,
        port: u16,
        server_name: Option<&str>,
    ) -> bool {
        let covers = |scope: &Scope| scope.covers_on(occasion, address, port, server_name);
        match self {
            Scope::Any => true,
            Scope::Port(wanted) => *wanted == port,
            Scope::Host(host) => server_name.is_some_and(|name| {
                name.trim_end_matches('.')
                    .eq_ignore_ascii_case(host.trim_end_matches('.'))
            }),
            Scope::Address(network) => holds(network, address),
            Scope::Client(network) => occasion.client.is_none_or(|it| holds(network, it)),
            Scope::Time(hours) => occasion.time.is_none_or(|it| hours.contains(it)),
            Scope::And(parts) => parts.iter().all(covers),
            Scope::Or(parts) => parts.iter().any(covers),
        }
    }

    /// Whether it holds if each of its terms is as `term` says.
    pub fn holds_if(&self, term: &impl Fn(&Scope) -> bool) -> bool {
        match self {
            Scope::And(parts) => parts.iter().all(|it| it.holds_if(term)),
            Scope::Or(parts) => parts.iter().any(|it| it.holds_if(term)),
            _ => term(self),
        }
    }

    /// All that `and` and `or` join, from left to right.
    pub fn terms(&self) -> Vec<&Scope> {
        match self {
            Scope::And(parts) | Scope::Or(parts) => parts.iter().flat_map(Self::terms).collect(),
            term => vec![term],
        }
    }

    /// Those of its `time` terms.
    pub fn hours(&self) -> impl Iterator<Item = &Hours> {
        self.terms().into_iter().filter_map(|it| match it {
            Scope::Time(hours) => Some(hours),
            _ => None,
        })
    }

    pub fn names_clients(&self) -> bool {
        self.terms().iter().any(|it| matches!(it, Scope::Client(_)))
    }

    /// Whether it covers this server on every port.
    pub fn covers_any_port(&self, address: IpAddr, server_name: Option<&str>) -> bool {
        // No scope can name port 0.
        self.covers(address, 0, server_name)
    }

    /// Whether every connection in it goes to an address that it names.
    pub fn names_addresses(&self) -> bool {
        match self {
            Scope::Any | Scope::Port(_) | Scope::Host(_) | Scope::Client(_) | Scope::Time(_) => {
                false
            }
            Scope::Address(network) => network.prefix_len() > 0,
            Scope::And(parts) => parts.iter().any(Self::names_addresses),
            Scope::Or(parts) => parts.iter().all(Self::names_addresses),
        }
    }
}

fn holds(network: &IpNet, address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) if network.contains(&IpAddr::V4(v4)) => true,
        IpAddr::V4(v4) => {
            network.prefix_len() >= 96 && network.contains(&IpAddr::V6(v4.to_ipv6_mapped()))
        }
        v6 => network.contains(&v6),
    }
}

/// Reads the operands of `and` or `or`, without letting a file overflow the stack.
fn nested<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Scope>, D::Error> {
    thread_local!(static DEPTH: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    let depth = DEPTH.get();
    if depth >= Scope::MAX_DEPTH {
        return Err(serde::de::Error::custom("the scope is nested too deeply"));
    }
    DEPTH.set(depth + 1);
    let parts = Vec::deserialize(deserializer);
    DEPTH.set(depth);
    parts
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, joint) = match self {
            Scope::Any => return f.write_str("any"),
            Scope::Port(port) => return write!(f, "port {port}"),
            Scope::Host(host) => return write!(f, "host {host:?}"),
            Scope::Address(network) => return write!(f, "address \"{network}\""),
            Scope::Client(network) => return write!(f, "client \"{network}\""),
            Scope::Time(hours) => return write!(f, "time \"{hours}\""),
            Scope::And(parts) => (parts, " and "),
            Scope::Or(parts) => (parts, " or "),
        };
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                f.write_str(joint)?;
            }
            match part {
                Scope::And(_) | Scope::Or(_) => write!(f, "({part})")?,
                _ => write!(f, "{part}")?,
            }
        }
        Ok(())
    }
}
