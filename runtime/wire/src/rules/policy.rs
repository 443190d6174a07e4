//! One policy, with each of its lists that is accepted.

use std::sync::Arc;
use std::time::Instant;

use zkmbc_bundle::VerifierBundle;
use zkmbc_r1cs::Scalar;
use zkmbc_statement::{Feature, Occasion, Plan, Protocol, Scope, Violation};

use super::{Endpoints, RulesError};
use crate::verification::Judge;
use crate::{Offer, OlderList, Reason, Refusal};

/// The newest list, and up to three that it replaced.
const MAX_LISTS: usize = 4;

#[derive(Clone)]
pub(crate) struct List {
    pub version: u64,
    pub roots: Vec<Scalar>,
    pub judge: Judge,
    /// `None` for the newest.
    pub ends: Option<Instant>,
}

impl List {
    fn is_accepted(&self, time: Instant) -> bool {
        self.ends.is_none_or(|ends| time < ends)
    }
}

pub(crate) struct Policy {
    pub name: String,
    pub has_batches: bool,
    pub is_on_bits: bool,
    pub protocol: Option<Protocol>,
    /// Whether its proofs tie `http.host` to the server's name.
    pub binds_name: bool,
    pub scope: Scope,
    pub plan: Arc<Plan>,
    pub policy_digest: [u8; 32],
    pub setup_digest: [u8; 32],
    pub signing_key: Option<[u8; 32]>,
    pub max_proof_len: usize,
    /// Newest first, and never empty.
    pub lists: Vec<List>,
}

impl Policy {
    pub fn all(bundles: impl IntoIterator<Item = VerifierBundle>) -> Result<Vec<Self>, RulesError> {
        bundles.into_iter().map(Self::new).collect()
    }

    fn new(bundle: VerifierBundle) -> Result<Self, RulesError> {
        let manifest = bundle.manifest();
        if manifest.list_key.is_some() && bundle.list_key().is_none() {
            return Err(RulesError::NoListKey(manifest.name.clone()));
        }
        Ok(Self {
            name: manifest.name.clone(),
            has_batches: zkmbc_bundle::backend(&manifest.backend).is_ok_and(|it| it.has_batches()),
            is_on_bits: manifest.is_on_bits(),
            protocol: manifest.reads.protocol,
            binds_name: manifest.binds_server_name(),
            scope: manifest.scope.clone(),
            plan: manifest.plan().clone(),
            policy_digest: manifest.policy_digest().0,
            setup_digest: manifest.setup_digest().0,
            signing_key: bundle.signer().map(|key| key.0),
            max_proof_len: bundle.max_proof_len()?,
            lists: vec![List {
                version: manifest.list_version,
                roots: manifest.roots(),
                judge: Judge::Bundle(bundle.clone()),
                ends: None,
            }],
        })
    }

    /// Whether the two differ at most in their lists.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.policy_digest, self.setup_digest) == (other.policy_digest, other.setup_digest)
    }

    /// Goes on accepting the lists of `earlier`, until `ends` at the latest.
    pub fn inherit_lists(
        &mut self,
        earlier: &Self,
        now: Instant,
        ends: Instant,
    ) -> Result<(), RulesError> {
        let (new, old) = (&self.lists[0], &earlier.lists[0]);
        if new.version < old.version || (new.version == old.version && new.roots != old.roots) {
            return Err(RulesError::Rollback {
                name: self.name.clone(),
                held: old.version,
                offered: new.version,
            });
        }
        let newest = new.version;
        for list in &earlier.lists {
            if list.version < newest && list.is_accepted(now) && self.lists.len() < MAX_LISTS {
                self.lists.push(List {
                    ends: Some(list.ends.map_or(ends, |own| own.min(ends))),
                    ..list.clone()
                });
            }
        }
        Ok(())
    }

    pub fn accepted_lists(&self, now: Instant) -> impl Iterator<Item = &List> {
        self.lists.iter().filter(move |list| list.is_accepted(now))
    }

    /// That of its newest list.
    pub fn bundle(&self) -> Option<&VerifierBundle> {
        match &self.lists[0].judge {
            Judge::Bundle(bundle) => Some(bundle),
            #[cfg(test)]
            _ => None,
        }
    }

    pub fn offer(&self, now: Instant) -> Offer {
        let older = |list: &List| {
            Some(OlderList {
                version: list.version,
                remaining: list.ends?.duration_since(now),
            })
        };
        Offer {
            name: self.name.clone(),
            policy_digest: self.policy_digest,
            setup_digest: self.setup_digest,
            signing_key: self.signing_key,
            list_version: self.lists[0].version,
            older_lists: self.accepted_lists(now).filter_map(older).collect(),
        }
    }

    /// What verifies proofs of this list version, if it was accepted at `time`.
    pub fn judge(&self, version: u64, time: Instant) -> Result<Judge, Refusal> {
        let named = self.lists.iter().find(|list| list.version == version);
        match named.filter(|list| list.is_accepted(time)) {
            Some(list) => Ok(list.judge.clone()),
            None => Err(Reason::StaleList.because(format!(
                "list version {version} of policy {} is not accepted; the newest is {}",
                self.name, self.lists[0].version
            ))),
        }
    }

    pub fn refusal(&self, violation: &Violation) -> Refusal {
        let reason = match violation {
            Violation::NoBacklog | Violation::AppendOverHttp2(_) => Reason::Unsupported,
            Violation::Unfinished(_) => Reason::Unproved,
            Violation::EmptyBacklog
            | Violation::StraySideInputs
            | Violation::WrongForm
            | Violation::Misplaced(_) => Reason::Malformed,
            Violation::NoPads | Violation::MissingPad(_) | Violation::ShortPad { .. } => {
                Reason::Pad
            }
        };
        reason.because(format!("under policy {}, {violation}", self.name))
    }

    pub fn is_trial(&self) -> bool {
        self.plan.has(Feature::Trial)
    }

    /// Whether one connection can be proved for both.
    pub fn goes_with(&self, other: &Self) -> bool {
        let ciphers = [self, other].map(|it| &it.plan.channel().ciphers);
        ![self, other].iter().any(|it| it.plan.attests_exchange())
            && (self.is_on_bits, self.plan.streams()) == (other.is_on_bits, other.plan.streams())
            && self
                .protocol
                .zip(other.protocol)
                .is_none_or(|(a, b)| a.is_http() == b.is_http())
            && ciphers[0].iter().any(|it| ciphers[1].contains(it))
    }

    /// Whether it covers the connection under some server name, at some time.
    pub fn may_cover(&self, Endpoints { server, client }: Endpoints) -> bool {
        let occasion = Occasion { client, time: None };
        self.scope.holds_if(&|term| {
            matches!(term, Scope::Host(_))
                || term.covers_on(occasion, server.ip(), server.port(), None)
        })
    }
}
