//! The Merkle trees that a policy's checks need.

use rayon::prelude::*;
use zkmbc_bundle::{Manifest, Progress};
use zkmbc_lang::{Condition, Policy, Sets};
use zkmbc_sets::salted::{SaltedForest, SaltedTree, height_for};
use zkmbc_sets::{CanonicalName, Entry, Extent, Forest, NameSet, Tree};
use zkmbc_statement::private::ListKey;

use crate::Error;

/// A tree holds the names of `policy.sets[set]` if `inside`, and all other names if not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeUse {
    pub set: usize,
    pub inside: bool,
}

/// In the order of the roots and of the prover's oracle.
pub fn tree_uses(policy: &Policy) -> Vec<TreeUse> {
    fn collect(condition: &Condition, inside: bool, uses: &mut Vec<TreeUse>) {
        match *condition {
            Condition::And(ref parts) | Condition::Or(ref parts) => {
                parts.iter().for_each(|part| collect(part, inside, uses));
            }
            Condition::Not(ref inner) => collect(inner, !inside, uses),
            Condition::InSet { set, .. } if !uses.contains(&TreeUse { set, inside }) => {
                uses.push(TreeUse { set, inside });
            }
            _ => {}
        }
    }
    let mut uses = Vec::new();
    for check in &policy.checks {
        collect(&check.condition, true, &mut uses);
    }
    uses
}

pub fn trees(policy: &Policy, sets: &Sets, progress: Progress) -> Result<Forest, Error> {
    let build = |TreeUse { set, inside }| {
        let (definition, names) = (&policy.sets[set], sets.tree(policy, set));
        let names = match sets.list_key().filter(|_| definition.is_private()) {
            Some(key) => {
                let step = format!("hiding set {}", definition.name);
                tokens(&names, key, &|done, total| progress(&step, done, total))
            }
            None => names,
        };
        let passing = if inside { names } else { names.complement() };
        let step = format!("hashing set {}", definition.name);
        let report = |done, total| progress(&step, done, total);
        Tree::build(&passing, definition.depth(), &report).map_err(|it| at_set(policy, set, it))
    };
    let trees = tree_uses(policy).into_iter().map(build);
    trees.collect::<Result<_, _>>().map(Forest::new)
}

/// The same trees for circuits on bits, which have no private sets. Each gets a new salt, unless
/// the caller's own `earlier` bundle has the same names in its place.
pub fn salted_trees(
    policy: &Policy,
    sets: &Sets,
    earlier: Option<&Manifest>,
) -> Result<SaltedForest, Error> {
    let build = |(index, TreeUse { set, inside }): (usize, _)| {
        let names = sets.tree(policy, set);
        let passing = if inside { names } else { names.complement() };
        let before = earlier.and_then(|it| it.trees.get(index));
        let salt = before
            .filter(|it| it.set_digest == passing.digest())
            .and_then(|it| it.salt);
        let (salt, height) = (
            salt.map_or_else(rand::random, |it| it.0),
            height_for(policy.sets[set].depth()),
        );
        SaltedTree::build(&passing, height, salt).map_err(|it| at_set(policy, set, it))
    };
    let trees = tree_uses(policy).into_iter().enumerate().map(build);
    trees.collect::<Result<_, _>>().map(SaltedForest)
}

fn at_set(policy: &Policy, set: usize, cause: zkmbc_sets::Error) -> Error {
    Error::Set {
        name: policy.sets[set].name.clone(),
        line: policy.sets[set].line,
        cause: Box::new(cause),
    }
}

/// What clients get of a private set. Each token stands as a name of one label.
fn tokens(names: &NameSet, key: &ListKey, progress: &dyn Fn(u64, u64)) -> NameSet {
    const BATCH: usize = 4096;
    let of_entry = |entry: &Entry| {
        let wanted = [entry.extent != Extent::Name, entry.extent != Extent::Below];
        key.tokens(&entry.name.key())
            .into_iter()
            .zip(wanted)
            .filter(|it| it.1)
            .map(|(mut token, _)| {
                token.reverse();
                CanonicalName::from_labels([token]).expect("a token is a label")
            })
    };
    let (entries, mut all) = (Vec::from_iter(names.entries()), Vec::new());
    for (index, batch) in entries.chunks(BATCH).enumerate() {
        progress((index * BATCH) as u64, entries.len() as u64);
        all.par_extend(batch.par_iter().flat_map_iter(of_entry));
    }
    NameSet::names(all)
}
