//! The threads that verify the proofs of all connections, in batches.

mod queue;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use tokio::sync::oneshot;
use zkmbc_wire::{Verification, Verified};

use self::queue::Queue;
use crate::admission::ClientAddress;
use crate::report::Metrics;
use crate::{Error, lock};

struct Job {
    verification: Verification,
    reply: oneshot::Sender<Verified>,
}

struct SharedQueue {
    /// `None` once the threads should end.
    queue: Mutex<Option<Queue<Job>>>,
    arrived: Condvar,
}

pub(crate) struct Verifiers(Arc<SharedQueue>);

impl Verifiers {
    pub fn start(threads: u32, metrics: &Arc<Metrics>) -> Result<Self, Error> {
        let verifiers = Self(Arc::new(SharedQueue {
            queue: Mutex::new(Some(Queue::new())),
            arrived: Condvar::new(),
        }));
        for _ in 0..threads.max(1) {
            let (queue, metrics) = (verifiers.0.clone(), metrics.clone());
            let thread = std::thread::Builder::new().name("verifier".to_owned());
            (thread.spawn(move || queue.serve(&metrics))).map_err(Error::Thread)?;
        }
        Ok(verifiers)
    }

    /// `None` if the verifier failed. Dropping the future withdraws the job.
    pub async fn verify(
        &self,
        client: ClientAddress,
        is_suspect: bool,
        verification: Verification,
    ) -> Option<Verified> {
        let (reply, result) = oneshot::channel();
        let batches = verification.gains_from_batches();
        let job = Job {
            verification,
            reply,
        };
        lock(&self.0.queue)
            .as_mut()?
            .push(client, is_suspect, batches, job);
        self.0.arrived.notify_one();
        result.await.ok()
    }

    /// Puts the client's waiting proofs behind everyone else's.
    pub fn demote(&self, client: ClientAddress) {
        if let Some(queue) = lock(&self.0.queue).as_mut() {
            queue.demote(client);
        }
    }

    /// Frees the jobs of the client's connections that have ended.
    pub fn purge(&self, client: ClientAddress) {
        if let Some(queue) = lock(&self.0.queue).as_mut() {
            queue.retain(client, |job| !job.reply.is_closed());
        }
    }

    pub fn waiting(&self) -> usize {
        lock(&self.0.queue).as_ref().map_or(0, Queue::len)
    }
}

impl Drop for Verifiers {
    fn drop(&mut self) {
        *lock(&self.0.queue) = None;
        self.0.arrived.notify_all();
    }
}

impl SharedQueue {
    fn serve(&self, metrics: &Metrics) {
        while let Some(batch) = self.next_batch() {
            let wanted = batch.into_iter().filter(|job| !job.reply.is_closed());
            let (jobs, replies): (Vec<_>, Vec<_>) =
                wanted.map(|job| (job.verification, job.reply)).unzip();
            if jobs.is_empty() {
                continue;
            }
            let started = Instant::now();
            // After a panic the replies are dropped, which ends those connections.
            let results = catch_unwind(AssertUnwindSafe(|| Verification::run_all(jobs)));
            metrics.count_batch(started.elapsed());
            for (reply, result) in replies.into_iter().zip(results.unwrap_or_default()) {
                let _ = reply.send(result);
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<Job>> {
        let is_empty =
            |queue: &mut Option<Queue<Job>>| queue.as_ref().is_some_and(|it| it.len() == 0);
        let queue = self.arrived.wait_while(lock(&self.queue), is_empty);
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        queue.as_mut().map(Queue::next_batch)
    }
}
