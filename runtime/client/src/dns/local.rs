//! Names that only the network's own resolver knows. They go to it in plain DNS, under no policy.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hickory_proto::rr::Name;
use resolv_conf::ScopedIp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use super::answer::is_truncated;
use super::{Query, read_at_most};
use crate::error::printable;
use crate::{Error, blocking};

const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_FILE: u64 = 64 * 1024;
/// As many as glibc asks.
const MAX_SERVERS: usize = 3;

/// Home networks (RFC 8375), and the reverse zones of private and link-local addresses (RFC 6303).
/// Those of 172.16.0.0/12 are added by number.
const USUAL_ZONES: [&str; 12] = [
    "lan",
    "home.arpa",
    "internal",
    "10.in-addr.arpa",
    "168.192.in-addr.arpa",
    "254.169.in-addr.arpa",
    "c.f.ip6.arpa",
    "d.f.ip6.arpa",
    "8.e.f.ip6.arpa",
    "9.e.f.ip6.arpa",
    "a.e.f.ip6.arpa",
    "b.e.f.ip6.arpa",
];

/// Where the network's own resolver is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LocalResolver {
    At(SocketAddr),
    /// A file in the form of `resolv.conf`. It is read for each query, so it may follow the network.
    NamedIn(PathBuf),
}

/// Zones that go to the network's own resolver.
#[derive(Clone, Debug)]
pub struct LocalZones {
    resolver: LocalResolver,
    zones: Vec<Name>,
}

impl LocalZones {
    /// `lan`, `home.arpa`, `internal`, and the reverse zones of private addresses.
    pub fn new(resolver: LocalResolver) -> Self {
        let numbered = (16..32).map(|it| format!("{it}.172.in-addr.arpa"));
        let zones = USUAL_ZONES.map(String::from).into_iter().chain(numbered);
        Self {
            resolver,
            zones: zones.flat_map(|it| Name::from_ascii(it + ".")).collect(),
        }
    }

    /// Adds a domain and all below it.
    pub fn with_zone(mut self, domain: &str) -> Result<Self, Error> {
        let zone = Name::from_str_relaxed(domain)
            .ok()
            .filter(|it| it.num_labels() > 0 && !it.is_wildcard());
        let mut zone = zone.ok_or(Error::Url(
            "a local zone is a domain, such as office.example",
        ))?;
        zone.set_fqdn(true);
        self.zones.push(zone);
        Ok(self)
    }

    pub(super) fn covers(&self, name: &Name) -> bool {
        self.zones.iter().any(|it| it.zone_of(name))
    }

    /// `own` is the client's address, which the file may well name.
    pub(super) async fn ask(&self, query: &Query, own: SocketAddr) -> Result<Vec<u8>, Error> {
        let mut servers = match self.resolver.clone() {
            LocalResolver::At(address) => vec![address],
            LocalResolver::NamedIn(file) => blocking(move || servers_in(&file)).await?,
        };
        let is_own = |it: &SocketAddr| {
            it.ip() == own.ip() || own.ip().is_unspecified() && it.ip().is_loopback()
        };
        servers.retain(|it| it.port() != own.port() || !is_own(it));
        let mut cause = "none is named but this client".to_owned();
        for server in servers.into_iter().take(MAX_SERVERS) {
            cause = match timeout(TIMEOUT, exchange(server, query)).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => format!("{server}: {error}"),
                Err(_) => format!("{server} is silent"),
            };
        }
        Err(Error::LocalResolver(cause))
    }
}

fn servers_in(file: &Path) -> Result<Vec<SocketAddr>, Error> {
    let unreadable = |cause| {
        Error::LocalResolver(printable(format!(
            "cannot read {}: {cause}",
            file.display()
        )))
    };
    // A line that the crate does not know says nothing of the servers.
    let (config, _) =
        resolv_conf::Config::parse_with_errors(&read_at_most(file, MAX_FILE).map_err(unreadable)?);
    let address = |server: &ScopedIp| match server {
        ScopedIp::V4(ip) => Some(SocketAddr::from((*ip, 53))),
        ScopedIp::V6(ip, None) => Some((*ip, 53).into()),
        ScopedIp::V6(ip, Some(link)) => {
            std::net::ToSocketAddrs::to_socket_addrs(&(format!("{ip}%{link}"), 53))
                .ok()?
                .next()
        }
    };
    Ok(config.nameservers.iter().filter_map(address).collect())
}

/// From a fresh port and under a random ID, since nothing else protects the answer.
async fn exchange(server: SocketAddr, query: &Query) -> std::io::Result<Vec<u8>> {
    let message = query.in_the_clear(rand10::random());
    let socket = match server {
        SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?,
        SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)).await?,
    };
    socket.connect(server).await?;
    socket.send(&message).await?;
    let mut answer = Vec::with_capacity(4096);
    while !answer.starts_with(&message[..2]) {
        answer.clear();
        socket.recv_buf(&mut answer).await?;
    }
    if is_truncated(&answer) {
        let mut stream = TcpStream::connect(server).await?;
        stream
            .write_all(&[&(message.len() as u16).to_be_bytes()[..], &message].concat())
            .await?;
        answer.resize(stream.read_u16().await?.into(), 0);
        stream.read_exact(&mut answer).await?;
    }
    Ok(answer)
}
