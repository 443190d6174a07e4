//! Reaching a server, at allowed addresses only.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};

use ipnet::IpNet;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use zkmbc_wire::Tracker;

use super::{Inbound, Rejection, Target, Tunnel, canonical};
use crate::shared::Shared;
use crate::{Config, http, seconds};

const MAX_ADDRESSES: usize = 4;

/// A target as it was written, and its addresses.
pub(super) struct Destination {
    name: String,
    pub addresses: Vec<SocketAddr>,
}

/// Resolves once, so the address that is judged is the address that is dialled.
pub(super) async fn locate(
    target: &Target,
    config: &Config,
    shared: &Shared,
) -> Result<Destination, Rejection> {
    let time_limit = seconds(config.limits.connect_seconds);
    let (name, addresses) = match target {
        Target::Address(address) => (address.to_string(), vec![*address]),
        Target::Name(name) => match timeout(time_limit, resolve(name, shared)).await {
            Ok(Some(addresses)) => (name.clone(), addresses),
            _ => return Err(Rejection::unreachable(&format!("cannot resolve {name}"))),
        },
    };
    let addresses = addresses.into_iter().map(canonical).collect();
    Ok(Destination { name, addresses })
}

pub(super) async fn open(
    Destination { name, addresses }: Destination,
    config: &Config,
    inbound: &Inbound,
) -> Result<(SocketAddr, Tunnel), Rejection> {
    let shared = &inbound.shared;
    let time_limit = seconds(config.limits.connect_seconds);
    let mut rejection = Rejection::forbidden(&format!("{name} is not in an allowed network"));
    let candidates = addresses.into_iter().filter(|it| permits(config, it.ip()));
    for address in candidates.take(MAX_ADDRESSES) {
        let attempt = async {
            if is_own(address, &shared.own_sockets) {
                return Err(Rejection::forbidden(&format!(
                    "{address} is the middlebox itself"
                )));
            }
            let mut tracker =
                Tracker::for_client(&shared.rules, address, inbound.subject.client.ip())?;
            // Associations are shared out by network, as all limits are.
            tracker.set_client(inbound.client().into());
            let cause = match timeout(time_limit, connect(address, config.next_hop)).await {
                Ok(Ok(server)) => return Ok(Tunnel { server, tracker }),
                Ok(Err(cause)) => cause.to_string(),
                Err(_) => "no answer".to_owned(),
            };
            let route = (config.next_hop).map_or(String::new(), |it| format!(" through {it}"));
            let detail = format!("cannot reach the server {address}{route}: {cause}");
            Err(Rejection::unreachable(&detail))
        };
        match attempt.await {
            Ok(tunnel) => return Ok((address, tunnel)),
            Err(latest) => rejection = latest,
        }
    }
    Err(rejection)
}

async fn resolve(name: &str, shared: &Shared) -> Option<Vec<SocketAddr>> {
    let permit = shared.lookups.clone().acquire_owned().await.ok()?;
    let name = name.to_owned();
    let lookup = move || {
        let _held = permit;
        name.to_socket_addrs().ok().map(Vec::from_iter)
    };
    tokio::task::spawn_blocking(lookup).await.ok()?
}

fn permits(config: &Config, ip: IpAddr) -> bool {
    // A wide network must not open this host's own services, or a cloud's metadata, to clients.
    let is_meant = |network: &IpNet| !is_local(ip) || is_local(network.network());
    // The kernel takes the unspecified address for loopback, which would dodge an address scope.
    !ip.is_unspecified()
        && config
            .allow
            .iter()
            .any(|it| it.contains(&ip) && is_meant(it))
        && !config.deny.iter().any(|it| it.contains(&ip))
}

fn is_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unicast_link_local(),
    }
}

/// Whether dialling it would make a loop, or reach the admin port.
fn is_own(address: SocketAddr, own: &[SocketAddr]) -> bool {
    let is_this_host = || UdpSocket::bind((address.ip(), 0)).is_ok();
    (own.iter().filter(|it| it.port() == address.port()))
        .any(|it| it.ip() == address.ip() || it.ip().is_unspecified() && is_this_host())
}

async fn connect(address: SocketAddr, next_hop: Option<SocketAddr>) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(next_hop.unwrap_or(address)).await?;
    stream.set_nodelay(true)?;
    if next_hop.is_some() {
        let request = format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n");
        stream.write_all(request.as_bytes()).await?;
        // Byte by byte, since what follows the head is the server's.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < http::MAX_HEAD {
            head.push(stream.read_u8().await?);
        }
        require_success(&head)?;
    }
    Ok(stream)
}

fn require_success(head: &[u8]) -> io::Result<()> {
    let mut headers = [httparse::EMPTY_HEADER; http::MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let is_whole = response.parse(head).is_ok_and(|it| it.is_complete());
    match response.code.filter(|_| is_whole) {
        Some(200..300) => Ok(()),
        Some(code) => Err(io::Error::other(format!("it answered with status {code}"))),
        None => Err(io::Error::other("its answer is not HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(address: &str, allow: &str, deny: &[&str]) -> bool {
        let address = address.parse().unwrap();
        let mut config = Config::new(address, vec![allow.parse().unwrap()]);
        config.deny = deny.iter().map(|it| it.parse().unwrap()).collect();
        permits(&config, canonical(address).ip())
    }

    #[test]
    fn another_spelling_of_an_address_gains_nothing() {
        assert!(passes("[::ffff:192.0.2.1]:1", "192.0.2.0/24", &[]));
        assert!(!passes("[::ffff:192.0.2.1]:1", "::/0", &[]));
        assert!(!passes(
            "[::ffff:192.0.2.1]:1",
            "0.0.0.0/0",
            &["192.0.2.0/24"]
        ));
        assert!(!passes("192.0.3.1:1", "192.0.2.0/24", &[]));
        assert!(!passes("0.0.0.0:1", "0.0.0.0/0", &[]));
        assert!(!passes("[::]:1", "::/0", &[]));
    }

    #[test]
    fn a_wide_network_leaves_out_loopback_and_link_local_addresses() {
        for (address, wide, narrow) in [
            ("127.0.0.1:1", "0.0.0.0/0", "127.0.0.0/8"),
            ("169.254.7.7:1", "128.0.0.0/1", "169.254.7.7/32"),
            ("[::1]:1", "::/0", "::1/128"),
            ("[fe80::1]:1", "::/0", "fe80::/10"),
        ] {
            assert!(!passes(address, wide, &[]), "{address}");
            assert!(passes(address, narrow, &[]), "{address}");
        }
    }

    #[test]
    fn only_a_whole_successful_answer_of_the_next_hop_opens_a_tunnel() {
        assert!(require_success(b"HTTP/1.1 200 OK\r\nVia: x\r\n\r\n").is_ok());
        assert!(require_success(b"HTTP/1.1 200 OK\r\nVia: x").is_err());
        assert!(require_success(b"HTTP/1.1 403 Forbidden\r\n\r\n").is_err());
    }
}
