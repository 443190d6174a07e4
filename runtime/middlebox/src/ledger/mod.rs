//! Bans and quotas: all that instances share.

mod memory;
mod servers;
mod store;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use zkmbc_wire::{Reason, Refusal};

use self::memory::Memory;
pub(crate) use self::servers::Servers;
use self::store::Store;
use crate::admission::ClientAddress;
use crate::config::{self, WhenDown};
use crate::{Error, lock};

const QUOTA_WINDOW: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
struct Usage {
    banned: bool,
    /// In the present window.
    proofs: u64,
}

/// Why a client is not served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LedgerRefusal {
    Banned,
    OverQuota,
    OutOfEvaluations,
    StoreDown,
    Full,
}

impl LedgerRefusal {
    pub fn refusal(self) -> Refusal {
        let (reason, detail) = match self {
            Self::Banned => (
                Reason::Banned,
                "this address is banned for a missing or false proof",
            ),
            Self::OverQuota => (
                Reason::Limit,
                "this address has used up its proofs for the minute",
            ),
            Self::OutOfEvaluations => (
                Reason::Limit,
                "this address has used up its lookups in private lists for the minute",
            ),
            Self::StoreDown => (
                Reason::Closing,
                "the middlebox cannot reach its store of bans",
            ),
            Self::Full => (Reason::Closing, "the middlebox has too many clients"),
        };
        Refusal::new(reason, detail)
    }
}

pub(crate) struct Ledger {
    memory: Mutex<Memory>,
    /// The same accounts, for lookups in private lists.
    evaluations: Mutex<Memory>,
    store: Option<(Arc<Store>, WhenDown)>,
}

impl Ledger {
    pub async fn new(store: Option<&config::Store>) -> Result<Self, Error> {
        let store = match store {
            Some(it) => Some((Store::start(it).await?, it.when_down)),
            None => None,
        };
        Ok(Self {
            memory: Mutex::default(),
            evaluations: Mutex::default(),
            store,
        })
    }

    /// Counts proofs against the client's quota. With none, it only asks.
    pub async fn charge(
        &self,
        client: ClientAddress,
        proofs: u32,
        quota: u32,
    ) -> Result<(), LedgerRefusal> {
        self.count(&self.memory, "proofs", client, proofs, quota)
            .await
    }

    pub async fn charge_evaluation(
        &self,
        client: ClientAddress,
        quota: u32,
    ) -> Result<(), LedgerRefusal> {
        let outcome = self
            .count(&self.evaluations, "evaluations", client, 1, quota)
            .await;
        outcome.map_err(|it| {
            if it == LedgerRefusal::OverQuota {
                LedgerRefusal::OutOfEvaluations
            } else {
                it
            }
        })
    }

    /// `counter` is the name in the store of what `memory` counts.
    async fn count(
        &self,
        memory: &Mutex<Memory>,
        counter: &'static str,
        client: ClientAddress,
        proofs: u32,
        quota: u32,
    ) -> Result<(), LedgerRefusal> {
        let local = lock(memory).charge(client, proofs, Instant::now());
        let mut usage = local.ok_or(LedgerRefusal::Full)?;
        if let Some((store, when_down)) = &self.store {
            // The store has the last word, so that deleting a ban there lifts it everywhere.
            match (store.charge(counter, client, proofs).await, when_down) {
                (Some(shared), _) => usage = shared,
                (None, WhenDown::Local) => {}
                (None, WhenDown::Refuse) => return Err(LedgerRefusal::StoreDown),
            }
        }
        match usage {
            Usage { banned: true, .. } => Err(LedgerRefusal::Banned),
            Usage { proofs, .. } if proofs > quota.into() => Err(LedgerRefusal::OverQuota),
            _ => Ok(()),
        }
    }

    pub async fn ban(&self, client: ClientAddress, time: Duration) {
        let now = Instant::now();
        lock(&self.memory).ban(client, time, now);
        if let Some((store, _)) = &self.store {
            store.ban(client, now + time).await;
        }
    }

    pub fn suspect(&self, client: ClientAddress) {
        lock(&self.memory).suspect(client, Instant::now());
    }

    pub fn is_suspect(&self, client: ClientAddress) -> bool {
        lock(&self.memory).is_suspect(client, Instant::now())
    }

    pub fn drop_expired(&self) {
        lock(&self.memory).drop_expired(Instant::now());
        lock(&self.evaluations).drop_expired(Instant::now());
    }

    /// `None` without a store.
    pub fn store_is_up(&self) -> Option<bool> {
        self.store.as_ref().map(|(store, _)| store.is_up())
    }

    pub fn refuses_everyone(&self) -> bool {
        matches!(&self.store, Some((store, WhenDown::Refuse)) if !store.is_up())
    }
}
