//! What one instance remembers of its clients.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{QUOTA_WINDOW, Usage};
use crate::admission::ClientAddress;

/// With this many, about 40 MB, new clients are refused until some are forgotten.
const MAX_ACCOUNTS: usize = 200_000;
const SUSPICION: Duration = Duration::from_secs(60);

struct Account {
    proofs: u64,
    window_ends: Instant,
    banned_until: Instant,
    suspect_until: Instant,
}

#[derive(Default)]
pub struct Memory(HashMap<ClientAddress, Account>);

impl Memory {
    /// `None` if there is no room for the client.
    pub fn charge(&mut self, client: ClientAddress, proofs: u32, now: Instant) -> Option<Usage> {
        if !self.0.contains_key(&client) {
            if self.0.len() >= MAX_ACCOUNTS {
                return None;
            }
            if proofs == 0 {
                return Some(Usage::default());
            }
        }
        let account = self.account(client, now);
        if account.window_ends <= now {
            (account.proofs, account.window_ends) = (0, now + QUOTA_WINDOW);
        }
        account.proofs += u64::from(proofs);
        Some(Usage {
            banned: account.banned_until > now,
            proofs: account.proofs,
        })
    }

    pub fn ban(&mut self, client: ClientAddress, time: Duration, now: Instant) {
        self.account(client, now).banned_until = now + time;
    }

    pub fn suspect(&mut self, client: ClientAddress, now: Instant) {
        self.account(client, now).suspect_until = now + SUSPICION;
    }

    pub fn is_suspect(&self, client: ClientAddress, now: Instant) -> bool {
        self.0.get(&client).is_some_and(|it| it.suspect_until > now)
    }

    pub fn drop_expired(&mut self, now: Instant) {
        let last = |it: &Account| it.window_ends.max(it.banned_until).max(it.suspect_until);
        self.0.retain(|_, account| last(account) > now);
    }

    fn account(&mut self, client: ClientAddress, now: Instant) -> &mut Account {
        self.0.entry(client).or_insert(Account {
            proofs: 0,
            window_ends: now,
            banned_until: now,
            suspect_until: now,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use super::*;

    fn client(number: usize) -> ClientAddress {
        IpAddr::from(Ipv4Addr::from_bits(number as u32)).into()
    }

    #[test]
    fn quotas_renew_and_bans_end_each_in_their_time() {
        let (mut memory, start) = (Memory::default(), Instant::now());
        memory.ban(client(1), Duration::from_secs(100), start);
        let mut charge = |number, second| {
            let now = start + Duration::from_secs(second);
            memory.drop_expired(now);
            let usage = memory.charge(client(number), 2, now).unwrap();
            (usage.banned, usage.proofs)
        };
        assert_eq!(charge(1, 0), (true, 2));
        assert_eq!(charge(2, 0), (false, 2));
        assert_eq!(charge(1, 59), (true, 4));
        assert_eq!(charge(1, 99), (true, 2));
        assert_eq!(charge(1, 100), (false, 4));
    }

    #[test]
    fn a_full_table_refuses_new_clients_and_drops_no_ban() {
        let (mut memory, now) = (Memory::default(), Instant::now());
        memory.ban(client(0), QUOTA_WINDOW * 2, now);
        assert!((1..MAX_ACCOUNTS).all(|it| memory.charge(client(it), 1, now).is_some()));
        assert!(memory.charge(client(MAX_ACCOUNTS), 0, now).is_none());
        memory.drop_expired(now + QUOTA_WINDOW);
        assert!(memory.charge(client(MAX_ACCOUNTS), 1, now).is_some());
        assert!(memory.charge(client(0), 0, now).unwrap().banned);
    }
}
