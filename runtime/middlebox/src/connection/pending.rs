//! What a connection waits for besides its sockets: verifications, tasks, and reads from the disk.

use std::sync::Arc;
use std::time::Instant;

use tokio::task::JoinSet;
use zkmbc_wire::{BundleRequest, Chunk, Frame, Reason, Refusal, Tracker, Verification, Verified};

use crate::admission::ClientAddress;
use crate::entrance::Inbound;
use crate::ledger::LedgerRefusal;
use crate::report::Event;
use crate::shared::Shared;

pub enum Finished {
    Verification {
        policy: String,
        role: &'static str,
        refused: Option<LedgerRefusal>,
        result: Option<Verified>,
    },
    Read(Chunk),
    CallerTask(Result<Frame, Refusal>),
    Failed,
}

#[derive(Default)]
pub struct Pending {
    tasks: JoinSet<Finished>,
    pub found_false_proof: bool,
}

impl Pending {
    pub fn verify(&mut self, job: Verification, inbound: &Inbound) {
        self.tasks
            .spawn(verify(job, inbound.client(), inbound.shared.clone()));
    }

    pub fn run_task(
        &mut self,
        task: impl Future<Output = Result<Frame, Refusal>> + Send + 'static,
    ) {
        self.tasks.spawn(async { Finished::CallerTask(task.await) });
    }

    pub fn read(&mut self, request: BundleRequest, shared: &Shared) {
        let catalogue = shared.catalogue();
        self.tasks
            .spawn_blocking(move || Finished::Read(catalogue.chunk(&request)));
    }

    pub async fn next(&mut self) -> Option<Finished> {
        let done = self.tasks.join_next().await?.unwrap_or(Finished::Failed);
        self.found_false_proof |= done.is_false_proof();
        Some(done)
    }

    /// Without this, a client could queue proofs without bound by connecting and leaving.
    pub async fn withdraw(&mut self, inbound: &Inbound) {
        if !self.tasks.is_empty() {
            self.tasks.shutdown().await;
            inbound.shared.verifiers.purge(inbound.client());
        }
    }
}

async fn verify(job: Verification, client: ClientAddress, shared: Arc<Shared>) -> Finished {
    let (policy, role) = (job.policy().to_owned(), job.role().name());
    let (config, started) = (shared.config(), Instant::now());
    let quota = config.limits.proofs_per_minute;
    // An upload has thousands of small proofs a second. Their correlations bound the work, and count.
    let refused = match job.role().is_of_stream() {
        true => None,
        false => shared.ledger.charge(client, 1, quota).await.err(),
    };
    let mut result = None;
    // In audit mode the record may have gone out, and its proof decides on a ban.
    if refused.is_none() || config.audit.is_some() {
        let is_suspect = shared.ledger.is_suspect(client);
        result = shared.verifiers.verify(client, is_suspect, job).await;
    }
    if let Some(result) = &result {
        (shared.metrics).count_proof(&policy, role, result.is_valid(), started.elapsed());
        if !result.is_valid() {
            shared.ledger.suspect(client);
            shared.verifiers.demote(client);
        }
    }
    Finished::Verification {
        policy,
        role,
        refused,
        result,
    }
}

impl Finished {
    fn is_false_proof(&self) -> bool {
        matches!(self, Self::Verification { result: Some(it), .. } if !it.is_valid())
    }

    pub fn apply(self, tracker: &mut Tracker, inbound: &Inbound) {
        let (now, failure) = (
            Instant::now(),
            Refusal::new(Reason::Other, "the verifier failed"),
        );
        let is_false = self.is_false_proof();
        match self {
            Self::Verification {
                policy,
                role,
                refused,
                result,
            } => {
                // First, so that the result releases no record. A false proof is the graver reason.
                if let Some(refused) = refused.filter(|_| !is_false) {
                    tracker.refuse(refused.refusal());
                }
                let Some(result) = result else {
                    return tracker.refuse(failure);
                };
                if !is_false {
                    let policy = &policy;
                    inbound.report(Event::Proved { policy, role });
                }
                tracker.resume(result, now);
            }
            Self::Read(chunk) => {
                inbound.shared.metrics.count_served(chunk.bytes.len());
                tracker.serve(chunk, now);
            }
            Self::CallerTask(outcome) => {
                if let Ok(Frame::Attestation(_)) = outcome {
                    inbound.report(Event::Attested);
                }
                tracker.reply(outcome, now);
            }
            Self::Failed => tracker.refuse(failure),
        }
    }
}
