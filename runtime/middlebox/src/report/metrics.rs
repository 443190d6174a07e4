//! Counters, for `/status` and `/metrics`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use prometheus_client::metrics::histogram::Histogram;
use serde::Serialize;

use super::Event;
use crate::{Error, lock};

/// In seconds.
const DELAY_BUCKETS: [f64; 10] = [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0];

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Counts {
    pub connections: u64,
    pub opened: u64,
    pub relayed: u64,
    pub refused: BTreeMap<&'static str, u64>,
    true_proofs: u64,
    false_proofs: u64,
    pub batches: u64,
    pub bans: u64,
    pub unproved_records: u64,
    pub served_bytes: u64,
    pub lost_log_lines: u64,
    pub reloads: u64,
    failed_reloads: u64,
    /// By policy and verdict.
    pub trials: BTreeMap<String, BTreeMap<&'static str, u64>>,
    #[serde(skip)]
    pub reload_error: Option<String>,
    /// By policy, role and validity.
    #[serde(skip)]
    pub proofs: BTreeMap<(String, &'static str, bool), u64>,
    #[serde(skip)]
    pub verifying: Duration,
    #[serde(skip)]
    pub delays: ProofDelays,
}

#[derive(Clone, Debug)]
pub(super) struct ProofDelays(pub Histogram);

impl Default for ProofDelays {
    fn default() -> Self {
        Self(Histogram::new(DELAY_BUCKETS))
    }
}

#[derive(Default)]
pub struct Metrics {
    counts: Mutex<Counts>,
    relayed_bytes: AtomicU64,
}

impl Metrics {
    pub(super) fn counts(&self) -> Counts {
        lock(&self.counts).clone()
    }

    pub(super) fn relayed_bytes(&self) -> u64 {
        self.relayed_bytes.load(Ordering::Relaxed)
    }

    /// Returns the connection's number.
    pub fn count_connection(&self) -> u64 {
        let mut counts = lock(&self.counts);
        counts.connections += 1;
        counts.connections
    }

    pub(super) fn count_event(&self, event: &Event) {
        let mut counts = lock(&self.counts);
        match event {
            Event::Opened => counts.opened += 1,
            Event::Relayed => counts.relayed += 1,
            Event::Refused { reason, .. } => *counts.refused.entry(reason).or_default() += 1,
            Event::Unproved { records } => counts.unproved_records += *records as u64,
            Event::Banned { records, .. } => {
                counts.unproved_records += *records as u64;
                counts.bans += 1;
            }
            Event::Judged(it) if it.is_trial => {
                let verdicts = counts.trials.entry(it.policy.clone()).or_default();
                *verdicts.entry(it.verdict.name()).or_default() += 1;
            }
            Event::Judged(_)
            | Event::Fetching
            | Event::Attested
            | Event::Proved { .. }
            | Event::Closed { .. } => {}
        }
    }

    pub fn count_proof(&self, policy: &str, role: &'static str, is_valid: bool, delay: Duration) {
        let counts = &mut *lock(&self.counts);
        *counts
            .proofs
            .entry((policy.to_owned(), role, is_valid))
            .or_default() += 1;
        counts.true_proofs += u64::from(is_valid);
        counts.false_proofs += u64::from(!is_valid);
        counts.delays.0.observe(delay.as_secs_f64());
    }

    pub fn count_batch(&self, time: Duration) {
        let mut counts = lock(&self.counts);
        counts.batches += 1;
        counts.verifying += time;
    }

    pub fn count_reload(&self, outcome: &Result<(), Error>) {
        let mut counts = lock(&self.counts);
        counts.reloads += u64::from(outcome.is_ok());
        counts.failed_reloads += u64::from(outcome.is_err());
        counts.reload_error = outcome.as_ref().err().map(Error::to_string);
    }

    pub fn count_served(&self, bytes: usize) {
        lock(&self.counts).served_bytes += bytes as u64;
    }

    pub fn count_lost_line(&self) {
        lock(&self.counts).lost_log_lines += 1;
    }

    pub fn count_relayed(&self, bytes: usize) {
        self.relayed_bytes
            .fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
