//! The threads that verify the proofs of all connections, in batches, and make their correlations.

mod queue;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use zkmbc_wire::{Frame, Refusal, Verification, Verified};

use self::queue::Queue;
use crate::admission::ClientAddress;
use crate::report::Metrics;
use crate::{Error, lock};

/// Far longer than any batch takes.
const STUCK_AFTER: Duration = Duration::from_secs(60);

type Work = Box<dyn FnOnce() -> Result<Frame, Refusal> + Send>;

enum Job {
    Verify(Verification, oneshot::Sender<Verified>),
    Answer(Work, oneshot::Sender<Result<Frame, Refusal>>),
}

impl Job {
    fn is_wanted(&self) -> bool {
        match self {
            Self::Verify(_, reply) => !reply.is_closed(),
            Self::Answer(_, reply) => !reply.is_closed(),
        }
    }
}

struct SharedQueue {
    /// `None` once the threads should end.
    queue: Mutex<Option<Queue<Job>>>,
    arrived: Condvar,
    /// When a thread last took a batch, or the queue was last empty.
    moved: Mutex<Instant>,
}

pub(crate) struct Verifiers(Arc<SharedQueue>);

impl Verifiers {
    pub fn start(threads: u32, metrics: &Arc<Metrics>) -> Result<Self, Error> {
        let verifiers = Self(Arc::new(SharedQueue {
            queue: Mutex::new(Some(Queue::new())),
            arrived: Condvar::new(),
            moved: Mutex::new(Instant::now()),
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
        self.push(
            client,
            is_suspect,
            batches,
            Job::Verify(verification, reply),
        )?;
        result.await.ok()
    }

    /// Likewise. It takes the turn of one proof, so a flood of associations delays others no more.
    pub async fn answer(
        &self,
        client: ClientAddress,
        is_suspect: bool,
        work: Work,
    ) -> Option<Result<Frame, Refusal>> {
        let (reply, result) = oneshot::channel();
        self.push(client, is_suspect, false, Job::Answer(work, reply))?;
        result.await.ok()
    }

    fn push(&self, client: ClientAddress, is_suspect: bool, batches: bool, job: Job) -> Option<()> {
        let mut queue = lock(&self.0.queue);
        let queue = queue.as_mut()?;
        if queue.len() == 0 {
            *lock(&self.0.moved) = Instant::now();
        }
        queue.push(client, is_suspect, batches, job);
        self.0.arrived.notify_one();
        Some(())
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
            queue.retain(client, Job::is_wanted);
        }
    }

    pub fn are_stuck(&self) -> bool {
        self.waiting() > 0 && lock(&self.0.moved).elapsed() > STUCK_AFTER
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
            let started = Instant::now();
            // After a panic the replies are dropped, which ends those connections.
            if let Ok(true) = catch_unwind(AssertUnwindSafe(|| run(batch))) {
                metrics.count_batch(started.elapsed());
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<Job>> {
        let is_empty =
            |queue: &mut Option<Queue<Job>>| queue.as_ref().is_some_and(|it| it.len() == 0);
        let queue = self.arrived.wait_while(lock(&self.queue), is_empty);
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        *lock(&self.moved) = Instant::now();
        queue.as_mut().map(Queue::next_batch)
    }
}

/// Says whether it verified any proof.
fn run(batch: Vec<Job>) -> bool {
    let (mut jobs, mut replies) = (Vec::new(), Vec::new());
    for job in batch.into_iter().filter(Job::is_wanted) {
        match job {
            Job::Verify(job, reply) => {
                jobs.push(job);
                replies.push(reply);
            }
            Job::Answer(work, reply) => _ = reply.send(work()),
        }
    }
    let has_proofs = !jobs.is_empty();
    for (reply, result) in replies.into_iter().zip(Verification::run_all(jobs)) {
        let _ = reply.send(result);
    }
    has_proofs
}
