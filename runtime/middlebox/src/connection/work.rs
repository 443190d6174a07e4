//! What a connection waits for besides its sockets: verifications, errands, and reads from the disk.

use std::sync::Arc;
use std::time::Instant;

use tokio::task::JoinSet;
use zkmbc_wire::{BundleRequest, Chunk, Frame, Reason, Refusal, Tracker, Verification, Verified};

use crate::admission::Client;
use crate::entrance::Visitor;
use crate::ledger::Objection;
use crate::report::Event;
use crate::shared::Shared;

pub enum Done {
    Verification {
        policy: String,
        role: &'static str,
        objection: Option<Objection>,
        result: Option<Verified>,
    },
    Read(Chunk),
    CallerTask(Result<Frame, Refusal>),
    Failed,
}

#[derive(Default)]
pub struct Work {
    tasks: JoinSet<Done>,
    pub found_false_proof: bool,
}

impl Work {
    pub fn verify(&mut self, job: Verification, visitor: &Visitor) {
        self.tasks
            .spawn(verify(job, visitor.client(), visitor.shared.clone()));
    }

    pub fn errand(
        &mut self,
        errand: impl Future<Output = Result<Frame, Refusal>> + Send + 'static,
    ) {
        self.tasks.spawn(async { Done::CallerTask(errand.await) });
    }

    pub fn read(&mut self, request: BundleRequest, shared: &Shared) {
        let catalogue = shared.catalogue();
        self.tasks
            .spawn_blocking(move || Done::Read(catalogue.chunk(&request)));
    }

    pub async fn next(&mut self) -> Option<Done> {
        let done = self.tasks.join_next().await?.unwrap_or(Done::Failed);
        self.found_false_proof |= done.is_false_proof();
        Some(done)
    }

    /// Without this, a client could queue proofs without bound by connecting and leaving.
    pub async fn withdraw(&mut self, visitor: &Visitor) {
        if !self.tasks.is_empty() {
            self.tasks.shutdown().await;
            visitor.shared.verifiers.purge(visitor.client());
        }
    }
}

async fn verify(job: Verification, client: Client, shared: Arc<Shared>) -> Done {
    let (policy, role) = (job.policy().to_owned(), job.role().name());
    let (config, started) = (shared.config(), Instant::now());
    let quota = config.limits.proofs_per_minute;
    let objection = shared.ledger.charge(client, 1, quota).await.err();
    let mut result = None;
    // In audit mode the record may have gone out, and its proof decides on a ban.
    if objection.is_none() || config.audit.is_some() {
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
    Done::Verification {
        policy,
        role,
        objection,
        result,
    }
}

impl Done {
    fn is_false_proof(&self) -> bool {
        matches!(self, Self::Verification { result: Some(it), .. } if !it.is_valid())
    }

    pub fn tell(self, tracker: &mut Tracker, visitor: &Visitor) {
        let (now, failure) = (
            Instant::now(),
            Refusal::new(Reason::Other, "the verifier failed"),
        );
        let is_false = self.is_false_proof();
        match self {
            Self::Verification {
                policy,
                role,
                objection,
                result,
            } => {
                // First, so that the result releases no record. A false proof is the graver reason.
                if let Some(objection) = objection.filter(|_| !is_false) {
                    tracker.refuse(objection.refusal());
                }
                let Some(result) = result else {
                    return tracker.refuse(failure);
                };
                if !is_false {
                    let policy = &policy;
                    visitor.report(Event::Proved { policy, role });
                }
                tracker.resume(result, now);
            }
            Self::Read(chunk) => {
                visitor.shared.metrics.count_served(chunk.bytes.len());
                tracker.serve(chunk, now);
            }
            Self::CallerTask(outcome) => {
                if let Ok(Frame::Attestation(_)) = outcome {
                    visitor.report(Event::Attested);
                }
                tracker.reply(outcome, now);
            }
            Self::Failed => tracker.refuse(failure),
        }
    }
}
