//! The reference evaluator on what a prover bundle holds.

use std::sync::Arc;

use zkmbc_bundle::ProverBundle;
use zkmbc_lang::stream::Rules;
use zkmbc_lang::{Membership, Policy, evaluate};
use zkmbc_sets::{CanonicalName, Forest, NameSet, Tree};

use crate::{TreeUse, policy_of, tree_uses};

/// Says in microseconds what a bundle's policy allows.
pub struct Screen {
    policy: Arc<Policy>,
    uses: Vec<TreeUse>,
    bundle: ProverBundle,
}

/// `None` if this release cannot read the policy's text, or if the verdict needs a private list or
/// a response.
pub fn screen(bundle: &ProverBundle) -> Option<impl Fn(&[u8]) -> bool + Send + Sync + use<>> {
    Screen::of(bundle).map(|screen| move |record: &[u8]| screen.allows(record))
}

impl Screen {
    /// See [`screen`].
    pub fn of(bundle: &ProverBundle) -> Option<Self> {
        Self::with_policy(policy_of(bundle.manifest()).ok()?.into(), bundle)
    }

    /// For a caller that has the result of [`policy_of`].
    pub fn with_policy(policy: Arc<Policy>, bundle: &ProverBundle) -> Option<Self> {
        let policy = Some(policy)
            .filter(|it| it.channel.private_field.is_none() && it.channel.max_response.is_none())?;
        Some(Self {
            uses: tree_uses(&policy),
            policy,
            bundle: bundle.clone(),
        })
    }

    /// Of a first request.
    pub fn allows(&self, record: &[u8]) -> bool {
        (self.bundle.trees())
            .is_ok_and(|it| sets_allow(&self.policy, &self.uses, &it.sets(), record))
    }

    /// For a policy that streams.
    pub fn rules(&self) -> Rules<'_> {
        Rules {
            policy: &self.policy,
            sets: self,
        }
    }
}

impl Membership for Screen {
    fn has(&self, set: usize, name: &CanonicalName) -> bool {
        let uses = &self.uses;
        (self.bundle.trees()).is_ok_and(|it| {
            Trees {
                uses,
                sets: &it.sets(),
            }
            .has(set, name)
        })
    }
}

/// The verdict on a first request, with the trees in place of the sets that they were built from.
pub fn forest_allows(policy: &Policy, forest: &Forest, record: &[u8]) -> bool {
    sets_allow(
        policy,
        &tree_uses(policy),
        &Vec::from_iter(forest.trees().iter().map(Tree::set)),
        record,
    )
}

fn sets_allow(policy: &Policy, uses: &[TreeUse], sets: &[&NameSet], record: &[u8]) -> bool {
    let cut = if policy.channel.cuts_requests() {
        policy.channel.max_record
    } else {
        usize::MAX
    };
    let records: Vec<_> = if record.is_empty() {
        vec![record]
    } else {
        record.chunks(cut).collect()
    };
    uses.len() == sets.len() && evaluate(policy, &Trees { uses, sets }, &records).allowed()
}

struct Trees<'a> {
    uses: &'a [TreeUse],
    sets: &'a [&'a NameSet],
}

impl Membership for Trees<'_> {
    fn has(&self, set: usize, name: &CanonicalName) -> bool {
        let mut trees = self.uses.iter().zip(self.sets);
        let found = trees.find(|(usage, _)| usage.set == set);
        found.is_some_and(|(usage, set)| set.contains(name) == usage.inside)
    }
}
