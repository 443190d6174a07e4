//! Counts open connections, in all and for each client.

use std::collections::HashMap;
use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::lock;

/// Who limits, quotas and bans apply to: an IPv4 address, or an IPv6 /64, which one host can fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClientAddress(IpAddr);

impl From<IpAddr> for ClientAddress {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

impl From<ClientAddress> for IpAddr {
    fn from(client: ClientAddress) -> Self {
        client.0
    }
}

impl fmt::Display for ClientAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            IpAddr::V4(address) => write!(f, "{address}"),
            IpAddr::V6(network) => write!(f, "{network}/64"),
        }
    }
}

#[derive(Default)]
struct OpenConnections {
    total: usize,
    /// Each of a client's connections holds one receiver.
    by_client: HashMap<ClientAddress, watch::Sender<()>>,
}

#[derive(Clone, Default)]
pub(crate) struct Admission(Arc<Mutex<OpenConnections>>);

/// A connection's place, given back on drop.
pub(crate) struct Slot {
    admission: Admission,
    holder: Option<(ClientAddress, watch::Receiver<()>)>,
}

impl Admission {
    /// A slot with no name yet: behind a load balancer, the client is known only later.
    pub fn admit(&self, limit: u32) -> Option<Slot> {
        let mut counts = lock(&self.0);
        (counts.total < limit as usize).then(|| {
            counts.total += 1;
            Slot {
                admission: self.clone(),
                holder: None,
            }
        })
    }

    pub fn connections(&self) -> usize {
        lock(&self.0).total
    }

    /// Wakes [`Slot::evicted`] on each of the client's connections.
    pub fn evict(&self, client: ClientAddress) {
        if let Some(slots) = lock(&self.0).by_client.get(&client) {
            slots.send_replace(());
        }
    }
}

impl Slot {
    /// False if the client already holds `limit` slots.
    pub fn assign(&mut self, client: ClientAddress, limit: u32) -> bool {
        let mut counts = lock(&self.admission.0);
        let slots = counts.by_client.entry(client).or_default();
        if slots.receiver_count() < limit.max(1) as usize {
            self.holder = Some((client, slots.subscribe()));
        }
        self.holder.is_some()
    }

    pub async fn evicted(&mut self) {
        if let Some((_, evictions)) = &mut self.holder
            && evictions.changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut counts = lock(&self.admission.0);
        counts.total -= 1;
        if let Some((client, evictions)) = self.holder.take() {
            drop(evictions);
            if counts
                .by_client
                .get(&client)
                .is_some_and(|it| it.is_closed())
            {
                counts.by_client.remove(&client);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_are_bounded_in_all_and_for_each_client() {
        let admission = Admission::default();
        let admit = |address: &str| {
            let client = address.parse::<IpAddr>().unwrap().into();
            let mut slot = admission.admit(3)?;
            slot.assign(client, 2).then_some(slot)
        };
        let slots = [admit("2001:db8::1").unwrap(), admit("2001:db8::2").unwrap()];
        assert!(admit("2001:db8::3").is_none());
        let third = admit("192.0.2.1").unwrap();
        assert!(admit("192.0.2.2").is_none());
        drop(slots);
        assert!(admit("2001:db8::3").is_some());
        drop(third);
        assert!(lock(&admission.0).by_client.is_empty());
        assert_eq!(admission.connections(), 0);
    }
}
