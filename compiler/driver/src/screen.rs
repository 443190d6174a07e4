//! The reference evaluator on what a prover bundle holds.

use zkmbc_bundle::ProverBundle;
use zkmbc_lang::{Membership, Policy, evaluate};
use zkmbc_sets::{CanonicalName, Forest, NameSet, Tree};

use crate::{TreeUse, policy_of, tree_uses};

/// Says in microseconds whether the bundle's policy allows a first request. `None` if this release
/// cannot read the policy's text, or if the verdict needs a private list or a response.
pub fn screen(bundle: &ProverBundle) -> Option<impl Fn(&[u8]) -> bool + Send + Sync + use<>> {
    let policy = policy_of(bundle.manifest())
        .ok()
        .filter(|it| it.channel.private_field.is_none() && it.channel.max_response.is_none())?;
    let bundle = bundle.clone();
    Some(move |record: &[u8]| {
        (bundle.trees()).is_ok_and(|it| sets_allow(&policy, &it.sets(), record))
    })
}

/// The verdict on a first request, with the trees in place of the sets that they were built from.
pub fn forest_allows(policy: &Policy, forest: &Forest, record: &[u8]) -> bool {
    sets_allow(
        policy,
        &Vec::from_iter(forest.trees().iter().map(Tree::set)),
        record,
    )
}

fn sets_allow(policy: &Policy, sets: &[&NameSet], record: &[u8]) -> bool {
    let uses = tree_uses(policy);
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
    uses: Vec<TreeUse>,
    sets: &'a [&'a NameSet],
}

impl Membership for Trees<'_> {
    fn has(&self, set: usize, name: &CanonicalName) -> bool {
        let mut trees = self.uses.iter().zip(self.sets);
        let found = trees.find(|(usage, _)| usage.set == set);
        found.is_some_and(|(usage, set)| set.contains(name) == usage.inside)
    }
}
