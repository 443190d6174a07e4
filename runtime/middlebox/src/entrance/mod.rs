//! From an accepted socket to a known client and a connected server.

mod dial;
mod naming;
mod proxy_header;
mod rejection;

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use zkmbc_wire::Tracker;

use self::proxy_header::Header;
pub use self::rejection::Rejection;
use crate::admission::{ClientAddress, Slot};
use crate::report::{Event, Subject};
use crate::shared::Shared;
use crate::{Config, http, seconds, system};

/// How a client says where it is going.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ingress {
    Connect,
    Transparent,
}

/// An admitted connection.
pub struct Inbound {
    pub shared: Arc<Shared>,
    pub ingress: Ingress,
    pub slot: Slot,
    pub subject: Subject,
    /// The name that the middlebox itself resolved to reach the server.
    pub resolved: Option<String>,
    is_balancer: bool,
}

pub struct Tunnel {
    pub server: TcpStream,
    pub tracker: Tracker,
}

/// Decides without waiting, so that a flood of connections holds no task.
pub fn admit(
    shared: &Arc<Shared>,
    ingress: Ingress,
    peer: SocketAddr,
) -> Result<Inbound, Rejection> {
    let config = shared.config();
    let subject = Subject::new(shared.metrics.count_connection(), canonical(peer));
    let is_balancer =
        (config.proxy_protocol_from.iter()).any(|it| it.contains(&subject.client.ip()));
    let limit = config.limits.connections_per_client;
    let slot = shared.admission.admit(shared.connection_limit());
    let slot =
        slot.and_then(|mut it| (is_balancer || it.assign(peer.ip().into(), limit)).then_some(it));
    let Some(slot) = slot else {
        let rejection = Rejection::too_many_connections();
        shared.report(&subject, rejection.event());
        return Err(rejection);
    };
    Ok(Inbound {
        shared: shared.clone(),
        ingress,
        slot,
        subject,
        resolved: None,
        is_balancer,
    })
}

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// Waits for the next byte, and leaves it unread.
async fn has_left(stream: &TcpStream) -> bool {
    !matches!(stream.peek(&mut [0]).await, Ok(1..))
}

impl Inbound {
    pub fn client(&self) -> ClientAddress {
        self.subject.client.ip().into()
    }

    pub fn report(&self, event: Event) {
        self.shared.report(&self.subject, event);
    }

    /// `None` for a connection that asks for nothing, such as a health check.
    pub async fn enter(&mut self, stream: &mut TcpStream) -> Result<Option<Tunnel>, Rejection> {
        let config = self.shared.config();
        let time_limit = seconds(config.limits.connect_seconds);
        let request = timeout(time_limit, self.read_request(stream, &config)).await;
        let Some((target, after_head)) = request.map_err(|_| Rejection::late())?? else {
            return Ok(None);
        };
        match &target {
            Target::Address(address) => self.subject.server = Some(canonical(*address)),
            Target::Name(name) => {
                self.resolved = name.rsplit_once(':').map(|(host, _)| host.to_owned())
            }
        }
        let quota = config.limits.proofs_per_minute;
        self.shared.ledger.charge(self.client(), 0, quota).await?;
        let destination = dial::locate(&target, &config, &self.shared).await?;
        let (address, mut tunnel) = dial::open(destination, &config, self).await?;
        self.subject.server = Some(address);
        if self.ingress == Ingress::Connect {
            // A client that has gone is noticed at the next read.
            let _ = (stream.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")).await;
        }
        (tunnel.tracker).client_bytes(&after_head, std::time::Instant::now());
        self.follow_name(stream, after_head, (address, &mut tunnel), &config)
            .await;
        Ok(Some(tunnel))
    }

    /// The target, and the bytes that came after the request.
    async fn read_request(
        &mut self,
        stream: &mut TcpStream,
        config: &Config,
    ) -> Result<Option<(Target, Vec<u8>)>, Rejection> {
        let mut proxied_to = None;
        if self.is_balancer {
            if has_left(stream).await {
                return Ok(None);
            }
            let missing = Rejection::malformed("a load balancer must send a PROXY header");
            match proxy_header::read(stream).await.ok_or(missing)? {
                Header::Proxied {
                    source,
                    destination,
                } => {
                    (self.subject.client, proxied_to) = (canonical(source), Some(destination));
                }
                Header::Local if has_left(stream).await => return Ok(None),
                // The load balancer itself is then the client.
                Header::Local => {}
            }
            let client = self.client();
            if !(self.slot).assign(client, config.limits.connections_per_client) {
                return Err(Rejection::too_many_connections());
            }
        }
        if self.ingress == Ingress::Transparent {
            let destination = proxied_to.or_else(|| system::original_destination(stream).ok());
            let destination = destination.ok_or(Rejection::malformed(
                "the firewall did not redirect this connection",
            ))?;
            return Ok(Some((Target::Address(destination), Vec::new())));
        }
        match http::read_request(stream)
            .await
            .map_err(Rejection::malformed)?
        {
            None => Ok(None),
            Some(request) if request.method != "CONNECT" => Err(Rejection::not_connect()),
            Some(request) => match Target::parse(&request.target) {
                Some(target) => Ok(Some((target, request.after_head))),
                None => Err(Rejection::malformed("the CONNECT target must be HOST:PORT")),
            },
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Target {
    Address(SocketAddr),
    /// HOST:PORT, in letters, digits and `-_.`.
    Name(String),
}

impl Target {
    fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse() {
            return Some(Self::Address(address));
        }
        let (host, port) = text.rsplit_once(':')?;
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let is_name = (1..=253).contains(&host.len()) && host.bytes().all(plain);
        (is_name && port.parse::<u16>().is_ok()).then(|| Self::Name(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_plain_host_and_a_port() {
        for good in ["a.example:853", "192.0.2.1:443", "[2001:db8::1]:443"] {
            assert!(Target::parse(good).is_some(), "{good}");
        }
        for bad in [
            "a.example",
            ":1",
            "a:65536",
            "u@a:1",
            "a\u{1b}:1",
            "a\u{85}b:1",
            "http://a:1",
        ] {
            assert_eq!(Target::parse(bad), None, "{bad}");
        }
    }
}
