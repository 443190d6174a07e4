//! Audit mode: records that have gone ahead of their proofs.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::task::Task;
use crate::proving::Sealed;
use crate::{Error, Monitor, blocking};

/// A proof takes every core, so it lets a quick response go first.
const DELAY: Duration = Duration::from_millis(20);

pub(super) struct DeferredProofs {
    monitor: Monitor,
    owed: VecDeque<(Instant, Sealed)>,
    proving: Task<(Vec<u8>, Duration)>,
}

impl DeferredProofs {
    pub fn new(monitor: Monitor) -> Self {
        Self {
            monitor,
            owed: VecDeque::new(),
            proving: Task::idle(),
        }
    }

    pub fn len(&self) -> usize {
        self.owed.len() + usize::from(!self.proving.is_idle())
    }

    pub fn add(&mut self, record: Sealed) {
        if record.needs_proof() {
            self.owed.push_back((Instant::now() + DELAY, record));
        }
    }

    /// The oldest record's frames, and how long they took. Cancelling it loses nothing.
    pub async fn next_proof(&mut self) -> Result<(Vec<u8>, Duration), Error> {
        if let Some(&(due, _)) = self.owed.front().filter(|_| self.proving.is_idle()) {
            tokio::time::sleep_until(due).await;
            if let Some((_, mut record)) = self.owed.pop_front() {
                let (monitor, start) = (self.monitor.clone(), Instant::now());
                (self.proving).start(blocking(move || {
                    Ok((record.prove(&monitor)?.concat(), start.elapsed()))
                }));
            }
        }
        self.proving.finished().await
    }
}
