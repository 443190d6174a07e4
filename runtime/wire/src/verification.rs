//! Proof checking, as jobs that can leave the I/O thread and be batched.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use zkmbc_bundle::{BitsClaim, Cells, Claim, VerifierBundle, verify_all};
use zkmbc_r1cs::Scalar;
use zkmbc_statement::{CircuitId, Role, Statement};

use crate::rules::Policy;
use crate::tracker::Keeper;
use crate::{Proof, Reason, Refusal};

/// What verifies the proofs of one policy and list version.
#[derive(Clone)]
pub(crate) enum Judge {
    Bundle(VerifierBundle),
    #[cfg(test)]
    StandIn(crate::tests::StandIn),
}

impl Judge {
    pub fn bundle(&self) -> Option<&VerifierBundle> {
        match self {
            Self::Bundle(bundle) => Some(bundle),
            #[cfg(test)]
            Self::StandIn(_) => None,
        }
    }
}

/// Ties a result to its job, so that a mix-up in the caller cannot pass a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket(u64);

/// One proof to check, with its statement.
pub struct Verification {
    pub(crate) ticket: Ticket,
    policy: Arc<Policy>,
    judge: Judge,
    statement: Box<Statement>,
    proof: Vec<u8>,
    /// On bits, it takes the place of the statement and the proof.
    leased: Option<Box<BitsClaim>>,
    keeper: Option<Keeper>,
}

impl Verification {
    /// Fails unless the proof's list version was accepted at `time`.
    pub(crate) fn new(
        policy: &Arc<Policy>,
        statement: Statement,
        proof: Proof,
        time: Instant,
    ) -> Result<Self, Refusal> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            ticket: Ticket(NEXT.fetch_add(1, Ordering::Relaxed)),
            policy: policy.clone(),
            judge: policy.judge(proof.list_version, time)?,
            statement: Box::new(statement),
            proof: proof.bytes,
            leased: None,
            keeper: None,
        })
    }

    /// A proof on bits spends its correlations as it comes, wherever it is verified later.
    pub(crate) fn lease(
        &mut self,
        claim: impl FnOnce(
            &VerifierBundle,
            &Statement,
            &[u8],
        ) -> Result<(Option<BitsClaim>, Option<Keeper>), Refusal>,
    ) -> Result<(), Refusal> {
        if let Some(bundle) = self.judge.bundle() {
            let (claim, keeper) = claim(bundle, &self.statement, &self.proof)?;
            (self.leased, self.keeper) = (claim.map(Box::new), keeper);
        }
        Ok(())
    }

    pub(crate) fn keeps_cells(&self) -> bool {
        self.keeper.is_some()
    }

    fn run_on_bits(mut self) -> Verified {
        let cells = self.leased.take().and_then(|it| it.verify().ok());
        let is_valid = cells.is_some();
        Verified {
            kept: self.keeper.zip(cells),
            ..self.result(is_valid)
        }
    }

    /// Does the work, which keeps a core busy for a millisecond or more.
    pub fn run(mut self) -> Verified {
        if self.policy.is_on_bits {
            return self.run_on_bits();
        }
        let valid = match self.claim() {
            Ok(claim) => claim.verify().is_ok(),
            Err(verdict) => verdict,
        };
        self.result(valid)
    }

    /// For tests: like [`Self::run`], on the proof that `prove` makes once it has seen the circuit
    /// and the public inputs. A client could have sent that proof, so nothing more passes this way.
    #[doc(hidden)]
    pub fn run_with(mut self, prove: impl FnOnce(CircuitId, &[Scalar]) -> Vec<u8>) -> Verified {
        let claim = self.claim().map(|it| it.proved_by(prove));
        self.result(claim.is_ok_and(|it| it.verify().is_ok()))
    }

    /// Runs jobs of any connections together, which is faster where the backend has batches.
    ///
    /// The results are in the same order, and a false proof fails only its own job.
    pub fn run_all(mut jobs: Vec<Self>) -> Vec<Verified> {
        let claims: Vec<_> = jobs.iter_mut().map(Self::claim).collect();
        let mut verdicts = verify_all(claims.iter().flatten()).into_iter();
        let result = |(job, claim): (Self, Result<Claim, bool>)| {
            if job.policy.is_on_bits {
                return job.run_on_bits();
            }
            job.result(match claim {
                Ok(_) => matches!(verdicts.next(), Some(Ok(()))),
                Err(verdict) => verdict,
            })
        };
        jobs.into_iter().zip(claims).map(result).collect()
    }

    /// For tests: what the proof must show.
    #[doc(hidden)]
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    /// The kind of circuit.
    pub fn role(&self) -> Role {
        self.statement.circuit(&self.policy.plan).role
    }

    /// The policy's name.
    pub fn policy(&self) -> &str {
        &self.policy.name
    }

    /// Whether [`Self::run_all`] saves time on this job.
    pub fn gains_from_batches(&self) -> bool {
        self.policy.has_batches
    }

    pub(crate) fn proof_len(&self) -> usize {
        self.proof.len()
    }

    /// What the backend must verify, or the verdict if it has nothing to do.
    fn claim(&mut self) -> Result<Claim, bool> {
        let proof = std::mem::take(&mut self.proof);
        match &self.judge {
            _ if self.policy.is_on_bits => Err(false),
            Judge::Bundle(bundle) => bundle.claim(&self.statement, proof).map_err(|_| false),
            #[cfg(test)]
            Judge::StandIn(judge) => Err(proof == judge.prove(&self.statement).bytes),
        }
    }

    fn result(self, valid: bool) -> Verified {
        let refusal = || {
            let policy = self.policy();
            Reason::FalseProof.because(format!(
                "the proof of {self} does not verify under policy {policy}"
            ))
        };
        Verified {
            ticket: self.ticket,
            outcome: valid.then_some(()).ok_or_else(refusal),
            kept: None,
        }
    }
}

/// "the opening", "pad 3" or "record 3".
impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.statement, f)
    }
}

impl fmt::Debug for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Verification({self})")
    }
}

/// The result of a [`Verification`], good or bad, for [`Tracker::resume`](crate::Tracker::resume).
#[derive(Debug)]
#[must_use]
pub struct Verified {
    pub(crate) ticket: Ticket,
    pub(crate) outcome: Result<(), Refusal>,
    pub(crate) kept: Option<(Keeper, Cells)>,
}

impl Verified {
    /// Whether the proof holds.
    pub fn is_valid(&self) -> bool {
        self.outcome.is_ok()
    }
}
