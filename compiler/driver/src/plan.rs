//! From a checked policy to its plan.

use std::sync::Arc;

use zkmbc_lang::Policy;
use zkmbc_statement::{CircuitId, Plan, Role};

use crate::tree_uses;

/// The plan of a bundle that has these circuits.
pub fn plan(policy: &Policy, circuits: impl IntoIterator<Item = CircuitId>) -> Arc<Plan> {
    let trees = tree_uses(policy).len();
    Plan::new(&policy.channel, policy.reads.protocol, circuits, trees).into()
}

/// The circuits that every bundle of the policy has, whatever its size classes.
pub fn required_ids(policy: &Policy) -> Vec<CircuitId> {
    let ciphers = policy.channel.ciphers.iter();
    let ids = Vec::from_iter(ciphers.flat_map(|&it| policy.channel.required_circuits(it)));
    let has_twin = |id: &&CircuitId| policy.reads_http2() && id.role == Role::Record;
    let twins = ids.iter().filter(has_twin).map(|id| id.over_http2(true));
    ids.iter().copied().chain(twins).collect()
}
