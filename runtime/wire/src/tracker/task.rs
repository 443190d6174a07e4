//! What a tracker cannot do itself, since it takes time, a quota or a signing key.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use zkmbc_bundle::{Association, Facts};
use zkmbc_statement::private::ListKey;

use super::context::Context;
use crate::rules::Policy;
use crate::{Frame, Proof, Reason, Refusal};

/// The client is not read until [`Tracker::reply`](crate::Tracker::reply) has the outcome.
#[derive(Debug)]
#[non_exhaustive]
pub enum CallerTask {
    /// Count it against the client's quota first: each one is a guess at a private list.
    Evaluate(Question),
    /// Every proof has verified. Sign only if the request's host is known to be that server,
    /// and reply with a [`Frame::Attestation`].
    Attest(Box<Facts>),
    /// Count it against the client's quota first: a few bytes ask for this work.
    Correlate(Correlation),
    /// Its correlations have paid for it.
    Examine(super::Examination),
}

/// A client's message, with the association that must answer it.
pub struct Correlation {
    pub(super) association: Arc<Mutex<Association>>,
    pub(super) message: Vec<u8>,
}

impl Correlation {
    /// Keeps a core busy for up to some tens of milliseconds.
    pub fn answer(self) -> Result<Frame, Refusal> {
        let association = self.association.lock();
        let mut association =
            association.map_err(|_| Reason::Other.because("the verifier failed"))?;
        (association.receive(&self.message).map(Frame::Correlation))
            .map_err(|cause| Reason::Malformed.because(format!("in making correlations, {cause}")))
    }
}

impl std::fmt::Debug for Correlation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Correlation(..)")
    }
}

/// Blinded points, with the key to apply to them.
#[derive(Debug)]
pub struct Question {
    pub(super) key: ListKey,
    pub(super) points: Vec<u8>,
}

impl Question {
    /// Keeps a core busy for a few milliseconds.
    pub fn answer(self) -> Result<Frame, Refusal> {
        let evaluation = self.key.evaluate(&self.points);
        evaluation
            .map(Frame::Evaluated)
            .ok_or_else(|| Reason::Malformed.because("a blinded point is not on the curve"))
    }
}

pub(super) fn evaluate(slot: u8, points: Vec<u8>, context: &mut Context) -> Result<(), Refusal> {
    let policy = context.policies.slot(slot)?;
    let key = policy.lists[0]
        .judge
        .bundle()
        .and_then(|it| it.list_key())
        .cloned();
    let key = key.ok_or_else(|| {
        Reason::Unsupported.because(format!("policy {} has no private list", policy.name))
    })?;
    context
        .queue
        .task(CallerTask::Evaluate(Question { key, points }));
    Ok(())
}

/// What to sign once a response's proof has verified.
pub(super) fn attest(
    policy: &Policy,
    revealed: &[String],
    proof: &Proof,
    server: SocketAddr,
    now: Instant,
) -> Result<CallerTask, Refusal> {
    let judge = policy.judge(proof.list_version, now)?;
    let facts = judge
        .bundle()
        .and_then(|it| Facts::new(it.manifest(), revealed, server));
    let facts = facts
        .ok_or_else(|| Reason::Malformed.because("a response's proof must reveal its request"))?;
    // The circuits of edition 1 allow a body, which the attestation would not show.
    if facts.request.method != "GET" {
        return Err(Reason::Unsupported.because("only a GET is attested"));
    }
    Ok(CallerTask::Attest(facts.into()))
}
