//! A check on `http.host` is a check on the server only if the middlebox itself finds that server.

use std::net::SocketAddr;
use std::time::Instant;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use zkmbc_wire::{Reason, Refusal, Tracker};

use super::{Inbound, Ingress, Rejection, Target, Tunnel, dial};
use crate::{Config, seconds};

impl Inbound {
    /// The name that the tracker's proofs are about, unless that is what the middlebox resolved.
    pub fn unresolved_name<'a>(&self, tracker: &'a Tracker) -> Option<&'a str> {
        let resolved = self.resolved.as_deref().unwrap_or_default();
        (tracker.bound_name()).filter(|it| !it.eq_ignore_ascii_case(resolved.trim_end_matches('.')))
    }

    /// Waits for the ClientHello if a policy may bind its name, and then leads the tunnel to that
    /// name. `received` is all that the tracker has had from the client.
    pub(super) async fn follow_name(
        &mut self,
        client: &mut TcpStream,
        mut received: Vec<u8>,
        (address, tunnel): (SocketAddr, &mut Tunnel),
        config: &Config,
    ) {
        let receiving = async {
            // The tracker bounds a hello.
            while tunnel.tracker.awaits_bound_name() {
                let start = received.len();
                if !matches!(client.read_buf(&mut received).await, Ok(1..)) {
                    break;
                }
                tunnel
                    .tracker
                    .client_bytes(&received[start..], Instant::now());
            }
        };
        if timeout(seconds(config.limits.opening_seconds), receiving)
            .await
            .is_err()
        {
            let late = Refusal::new(Reason::Timeout, "the ClientHello did not come in time");
            return tunnel.tracker.refuse(late);
        }
        let Some(name) = self.unresolved_name(&tunnel.tracker).map(str::to_owned) else {
            return;
        };
        match self.reach(&name, address, &received, config).await {
            Ok(None) => {}
            Ok(Some((address, other))) => (self.subject.server, *tunnel) = (Some(address), other),
            Err(rejection) => return tunnel.tracker.refuse_server(rejection.into()),
        }
        self.resolved = Some(name);
    }

    /// `None` if the name has that address.
    async fn reach(
        &self,
        name: &str,
        address: SocketAddr,
        received: &[u8],
        config: &Config,
    ) -> Result<Option<(SocketAddr, Tunnel)>, Rejection> {
        let target = Target::Name(format!("{name}:{}", address.port()));
        let destination = dial::locate(&target, config, &self.shared).await?;
        if destination.addresses.contains(&address) {
            return Ok(None);
        }
        let refusal = || {
            Rejection::forbidden(&format!(
                "{address} is not an address of {name}, the name in the ClientHello"
            ))
        };
        // A large site gives each who asks other addresses, and a redirected client cannot ask for
        // a name. CONNECT can, and may come from a middlebox that has judged this very address.
        if self.ingress == Ingress::Connect || !config.redial {
            return Err(refusal());
        }
        let (address, mut tunnel) = dial::open(destination, config, self).await?;
        tunnel.tracker.client_bytes(received, Instant::now());
        // Otherwise a name would lead out of the scope, to where the firewall sends nobody.
        tunnel.tracker.bound_name().ok_or_else(refusal)?;
        Ok(Some((address, tunnel)))
    }
}
