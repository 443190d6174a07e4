//! The associations of all connections, under one budget of memory.
//!
//! A connection has its association to itself. Between connections it is *parked* here, where the
//! oldest gives way as soon as room is needed.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rand_core::{OsRng, RngCore};
use zkmbc_bundle::Association;

use crate::{Reason, Refusal};

/// What a round of correlations takes, or else the longest message while it comes.
const ROUND_BYTES: usize = 1_400_000;
pub(super) const DEFAULT_MEMORY: usize = 2048 << 20;
/// An opening under SHA-384 needs them, and so the budget always has room for one client.
const MOST_ROUNDS: usize = 6;
/// Once half of the budget is in use, one client gets no more than this part of it.
const FAIR_SHARES: usize = 64;
/// This part of the budget is only for connections that are open, so that no flood ends those.
const KEPT_SHARES: usize = 8;

/// `None` where the caller has not said who the client is.
pub(crate) type Owner = Option<IpAddr>;
/// Only the client that made an association can go on with it.
pub(crate) type Name = (Owner, [u8; 16]);

pub(crate) struct Associations {
    pub instance: [u8; 16],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// All in rounds.
    budget: usize,
    in_use: usize,
    by_owner: HashMap<Owner, usize>,
    parked_rounds: usize,
    parked: HashMap<Name, (u64, Association)>,
    /// The names of those, by when they were parked.
    order: BTreeMap<u64, Name>,
    clock: u64,
}

/// The rounds that one connection may hold. They are free again when it is dropped.
pub(crate) struct Share {
    associations: Arc<Associations>,
    owner: Owner,
    rounds: usize,
    /// Whether its opening has verified.
    pub is_open: bool,
}

impl Associations {
    pub fn new(memory: usize) -> Arc<Self> {
        let mut instance = [0; 16];
        OsRng.fill_bytes(&mut instance);
        let this = Self {
            instance,
            state: Mutex::default(),
        };
        this.set_memory(memory);
        this.into()
    }

    pub fn set_memory(&self, bytes: usize) {
        let mut state = self.state();
        state.budget = (bytes / ROUND_BYTES).max(MOST_ROUNDS);
        state.evict();
    }

    /// The bytes that all associations take, in use and parked.
    pub fn memory(&self) -> usize {
        let state = self.state();
        (state.in_use + state.parked_rounds) * ROUND_BYTES
    }

    pub fn share(self: &Arc<Self>, owner: Owner) -> Share {
        Share {
            associations: self.clone(),
            owner,
            rounds: 0,
            is_open: false,
        }
    }

    pub fn park(&self, name: Name, association: Association) {
        let mut state = self.state();
        state.unpark(&name);
        state.clock += 1;
        state.parked_rounds += association.rounds();
        let time = state.clock;
        state.order.insert(time, name);
        state.parked.insert(name, (time, association));
        state.evict();
    }

    pub fn take(&self, name: &Name) -> Option<Association> {
        self.state().unpark(name)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn unpark(&mut self, name: &Name) -> Option<Association> {
        let (time, association) = self.parked.remove(name)?;
        self.order.remove(&time);
        self.parked_rounds -= association.rounds();
        Some(association)
    }

    fn evict(&mut self) {
        while self.in_use + self.parked_rounds > self.budget
            && let Some((_, &oldest)) = self.order.first_key_value()
        {
            self.unpark(&oldest);
        }
    }
}

impl Share {
    /// Sets room aside for so many bytes of something else.
    pub fn hold(&mut self, bytes: usize) -> Result<(), Refusal> {
        match bytes.div_ceil(ROUND_BYTES) {
            rounds if rounds == self.rounds => Ok(()),
            rounds => self.resize(rounds),
        }
    }

    /// Fewer rounds are always granted.
    pub fn resize(&mut self, rounds: usize) -> Result<(), Refusal> {
        let mut state = self.associations.state();
        let in_use = state.in_use - self.rounds + rounds;
        let own = state.by_owner.get(&self.owner).unwrap_or(&0) - self.rounds + rounds;
        if rounds > self.rounds {
            let is_greedy =
                self.owner.is_some() && own > (state.budget / FAIR_SHARES).max(MOST_ROUNDS);
            let kept = if self.is_open {
                0
            } else {
                state.budget / KEPT_SHARES
            };
            if in_use > state.budget - kept {
                return Err(
                    Reason::Limit.because("the middlebox has no memory for more correlations")
                );
            } else if is_greedy && in_use > state.budget / 2 {
                return Err(
                    Reason::Limit.because("this address has used up its memory for correlations")
                );
            }
        }
        match own {
            0 => state.by_owner.remove(&self.owner),
            _ => state.by_owner.insert(self.owner, own),
        };
        (state.in_use, self.rounds) = (in_use, rounds);
        state.evict();
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let _ = self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(number: u8) -> Owner {
        Some([192, 0, 2, number].into())
    }

    fn flood(all: &Arc<Associations>, owner: Owner) -> Vec<Share> {
        let granted =
            || Some(all.share(owner)).and_then(|mut it| it.resize(1).is_ok().then_some(it));
        std::iter::from_fn(granted).collect()
    }

    #[test]
    fn a_flood_from_a_few_addresses_leaves_room_for_others() {
        let all = Associations::new(640 * ROUND_BYTES);
        let floods = [1, 2, 3].map(|it| flood(&all, owner(it)));
        assert_eq!(floods.each_ref().map(Vec::len), [320, 10, 10]);
        assert!(all.share(owner(4)).resize(MOST_ROUNDS).is_ok());
        drop(floods);
        assert_eq!(all.memory(), 0);
    }

    #[test]
    fn a_flood_from_everywhere_leaves_room_for_open_connections() {
        let all = Associations::new(640 * ROUND_BYTES);
        let (flood, mut share) = (flood(&all, None), all.share(None));
        assert_eq!(flood.len(), 560);
        share.is_open = true;
        assert!(share.resize(80).is_ok() && share.resize(81).is_err());
    }

    #[test]
    fn the_oldest_parked_association_gives_way_and_a_name_serves_only_its_owner() {
        let all = Associations::new(0);
        for number in 0..3 {
            all.park((owner(1), [number; 16]), Association::start().unwrap());
        }
        let mut share = all.share(owner(2));
        share.resize(MOST_ROUNDS - 2).unwrap();
        assert!(all.take(&(owner(2), [1; 16])).is_none());
        let found = [0, 1, 2, 2].map(|it| all.take(&(owner(1), [it; 16])).is_some());
        assert_eq!(found, [false, true, true, false]);
    }
}
