//! Runs a lane's connections in turn, and decides what a failure means for its requests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};
use tracing::{debug, info, warn};

use super::dialer::Memory;
use super::job::Job;
use super::patience::Patience;
use super::session::Session;
use crate::proving::{PolicySlot, Terms};
use crate::status::{LaneStatus, PolicyStatus};
use crate::{Error, Route, Shared, Upstream, lock};

/// Connections that one request may try.
const ATTEMPTS: u32 = 3;
/// Proofs cost power, so after its last request a lane opens only so many connections.
const SPARE_OPENINGS: u32 = 3;

pub(super) struct Worker {
    pub shared: Arc<Shared>,
    pub route: Route,
    pub server: Upstream,
    pub queue: mpsc::Receiver<Job>,
    /// Taken from the queue, and not on any connection.
    pub waiting: VecDeque<Job>,
    pub patience: Patience,
    pub status: Arc<Mutex<LaneStatus>>,
    pub memory: Memory,
    pub terms: watch::Sender<Option<Arc<Terms>>>,
    spare_openings: u32,
}

impl Worker {
    pub fn new(
        shared: Arc<Shared>,
        route: Route,
        server: Upstream,
        http2: bool,
        queue: mpsc::Receiver<Job>,
        terms: watch::Sender<Option<Arc<Terms>>>,
    ) -> Self {
        Self {
            status: shared.monitor.add_lane(server.to_string()),
            shared,
            route,
            server,
            queue,
            waiting: VecDeque::new(),
            patience: Patience::default(),
            memory: Memory::new(http2),
            terms,
            spare_openings: SPARE_OPENINGS + 1,
        }
    }

    pub async fn run(mut self) {
        let mut pause = Duration::ZERO;
        loop {
            self.waiting
                .retain(|job| !job.is_withdrawn() && !job.is_keep_alive());
            if self.waiting.is_empty() {
                let wait = if self.spare_openings == 0 {
                    Duration::MAX
                } else {
                    pause
                };
                match timeout(wait, self.queue.recv()).await {
                    Ok(None) => return,
                    Ok(job) => self.waiting.extend(job),
                    Err(_) => self.spare_openings -= 1,
                }
            }
            let start = Instant::now();
            lock(&self.status).state = "connecting";
            if let Err(error) = self.connect_and_serve().await {
                self.fail(error);
            }
            let mut status = lock(&self.status);
            (status.state, status.pads_ready, status.proofs_owed) = ("closed", 0, 0);
            // Back off from a server that keeps no connection for long.
            let wasted = SPARE_OPENINGS.saturating_sub(self.spare_openings);
            pause = Duration::from_secs(4u64.pow(wasted) - 1).saturating_sub(start.elapsed());
        }
    }

    /// Notes that the connection has answered an application.
    pub fn note_use(&mut self) {
        self.spare_openings = SPARE_OPENINGS;
        lock(&self.status).error = None;
    }

    pub fn publish(&self, terms: Terms) -> Arc<Terms> {
        let describe = |duty: PolicySlot| {
            let manifest = duty.bundle.manifest();
            PolicyStatus {
                name: manifest.name.clone(),
                hop: duty.hop,
                backend: manifest.backend.clone(),
                list_version: manifest.list_version,
                policy_digest: manifest.policy_digest().to_string(),
            }
        };
        lock(&self.status).policies = terms.policies().map(describe).collect();
        let terms = Arc::new(terms);
        let earlier = self.terms.send_replace(Some(terms.clone()));
        if terms.0.is_empty() && earlier.is_none_or(|it| !it.0.is_empty()) {
            info!(
                "{}: no middlebox asks for proofs, so this is plain TLS",
                self.server
            );
        }
        terms
    }

    async fn connect_and_serve(&mut self) -> Result<(), Error> {
        // A handshake must not age behind another connection's opening.
        drop(self.shared.opening_turn.acquire().await);
        let connection = self.dial().await?;
        Session::run(self, connection).await
    }

    /// Keeps the requests that another connection may still serve.
    fn fail(&mut self, error: Error) {
        let is_transient = error.is_transient();
        let mut reported = Some(error.clone()).filter(|_| !is_transient);
        if is_transient {
            debug!("{}: {error}", self.server);
        } else {
            self.waiting
                .extend(std::iter::from_fn(|| self.queue.try_recv().ok()));
        }
        for mut job in std::mem::take(&mut self.waiting) {
            job.attempts += 1;
            if is_transient && job.may_repeat() && job.attempts < ATTEMPTS {
                job.is_sent = false;
                self.waiting.push_back(job);
            } else if !job.is_keep_alive() {
                let is_too_slow = error == Error::Closed && !job.is_sent;
                let cause = if is_too_slow {
                    Error::Impatient
                } else {
                    error.clone()
                };
                job.fail(reported.insert(cause).clone());
            }
        }
        if let Some(text) = reported.map(|it| it.to_string())
            && lock(&self.status).error.replace(text.clone()).as_ref() != Some(&text)
        {
            warn!("{}: {text}", self.server);
        }
    }
}
