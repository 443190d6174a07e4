//! What all connections of one middlebox share.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{Semaphore, watch};
use zkmbc_wire::Rules;

use crate::Config;
use crate::admission::Admission;
use crate::catalogue::Catalogue;
use crate::connection::Pipes;
use crate::ledger::Ledger;
use crate::report::{Activity, DecisionLog, Metrics};
use crate::verifiers::Verifiers;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lifecycle {
    Serving,
    /// No connection is taken, and clients are asked to leave.
    Draining,
    Stopping,
}

/// What a reload or a shutdown changes.
pub(crate) struct InForce {
    pub config: Arc<Config>,
    pub catalogue: Arc<Catalogue>,
    pub lifecycle: Lifecycle,
}

pub(crate) struct Shared {
    pub in_force: watch::Sender<InForce>,
    pub rules: Rules,
    pub admission: Admission,
    pub ledger: Ledger,
    pub verifiers: Verifiers,
    pub pipes: Pipes,
    pub lookups: Arc<Semaphore>,
    pub metrics: Arc<Metrics>,
    pub activity: Mutex<Activity>,
    pub log: DecisionLog,
    pub own_sockets: Vec<SocketAddr>,
    /// As many as the limit on open files leaves room for.
    pub possible_connections: u32,
    pub started: Instant,
}

impl Shared {
    pub fn config(&self) -> Arc<Config> {
        self.in_force.borrow().config.clone()
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.in_force.borrow().catalogue.clone()
    }

    pub fn lifecycle(&self) -> Lifecycle {
        self.in_force.borrow().lifecycle
    }

    pub fn connection_limit(&self) -> u32 {
        (self.config().limits.connections).min(self.possible_connections)
    }
}
