//! One of the two things compared: a policy file or a bundle.

use rayon::prelude::*;
use zkmbc_bundle::{Manifest, ProofSystem, ProverBundle};
use zkmbc_lang::{Policy, Sets};
use zkmbc_r1cs::Digest;
use zkmbc_sets::NameSet;
use zkmbc_statement::CircuitId;

use crate::{Error, LoadedPolicy, TreeUse, circuit, circuit_ids, program_ids, programs, tree_uses};

pub struct Side {
    pub(super) policy: Policy,
    /// A verifier bundle holds no names, and nor does a private list.
    pub(super) sets: Option<Sets>,
    pub(super) manifest: Option<Manifest>,
}

impl Side {
    pub fn of_policy(LoadedPolicy { policy, sets }: LoadedPolicy) -> Self {
        Self {
            policy,
            sets: Some(sets),
            manifest: None,
        }
    }

    /// `policy` is the manifest's own, from [`crate::policy_of`].
    pub fn of_bundle(
        policy: Policy,
        manifest: &Manifest,
        prover: Option<&ProverBundle>,
    ) -> Result<Self, Error> {
        let sets = prover
            .filter(|_| manifest.list_key.is_none())
            .map(|bundle| sets_of(&policy, bundle))
            .transpose()?;
        Ok(Self {
            policy,
            sets,
            manifest: Some(manifest.clone()),
        })
    }

    /// `None` for what a policy file does not fix.
    pub(super) fn settings(&self) -> [(&'static str, Option<String>); 17] {
        let Policy {
            name,
            scope,
            channel,
            ..
        } = &self.policy;
        let or_none = |limit: Option<usize>| limit.map_or("none".to_owned(), |it| it.to_string());
        let ciphers = Vec::from_iter(channel.ciphers.iter().map(|it| it.name()));
        [
            ("name", Some(name.clone())),
            ("scope", Some(scope.to_string())),
            (
                "edition",
                self.manifest.as_ref().map(|it| it.edition.to_string()),
            ),
            (
                "http.host binds the server",
                Some(self.policy.line_of_bound_host().is_some().to_string()),
            ),
            ("cipher", Some(ciphers.join(", "))),
            ("max_record", Some(channel.max_record.to_string())),
            ("prove", Some(channel.coverage.to_string())),
            ("max_request", Some(or_none(channel.max_request))),
            ("early_data", Some(channel.early_data.to_string())),
            ("max_flight", Some(or_none(channel.max_flight))),
            ("max_response", Some(or_none(channel.max_response))),
            (
                "reveal",
                Some(
                    Vec::from_iter(
                        self.policy
                            .reveals
                            .iter()
                            .chain(&self.policy.logged)
                            .map(|&it| self.policy.extracts[it].field.to_string()),
                    )
                    .join(", "),
                ),
            ),
            (
                "mode",
                Some(
                    if channel.is_trial {
                        "monitor"
                    } else {
                        "enforce"
                    }
                    .to_owned(),
                ),
            ),
            ("deny with", Some(self.policy.deny_with.name().to_owned())),
            (
                "rewrite",
                Some(or_nothing(
                    channel
                        .rewrites
                        .iter()
                        .map(|it| format!("{} to {}", it.from, it.to)),
                )),
            ),
            (
                "else",
                Some(or_nothing(self.policy.checks.iter().filter_map(|it| {
                    Some(format!("{:?}", it.message.as_ref()?))
                }))),
            ),
            (
                "backend",
                self.manifest.as_ref().map(|it| it.backend.clone()),
            ),
        ]
    }

    /// Of the names in each tree.
    pub(super) fn list_digests(&self) -> Vec<Digest> {
        match (&self.manifest, &self.sets) {
            (None, Some(sets)) => (tree_uses(&self.policy).into_iter())
                .map(|TreeUse { set, inside }| {
                    turned(&sets.tree(&self.policy, set), inside).digest()
                })
                .collect(),
            (manifest, _) => manifest
                .iter()
                .flat_map(|it| &it.trees)
                .map(|it| it.set_digest)
                .collect(),
        }
    }

    /// The sets that some check names.
    pub(super) fn used_sets(&self) -> Vec<(&str, &NameSet)> {
        let uses = tree_uses(&self.policy);
        let sets = self
            .policy
            .sets
            .iter()
            .zip(self.sets.iter().flat_map(Sets::as_slice));
        let used = sets
            .enumerate()
            .filter(|(index, _)| uses.iter().any(|it| it.set == *index));
        used.map(|(_, (set, names))| (set.name.as_str(), names))
            .collect()
    }

    /// The circuits for which `old` has no keys that fit.
    pub(super) fn circuits_unlike(&self, old: &Self) -> Result<Vec<String>, Error> {
        let backend_of = |first: &Self, second: &Self| match first
            .manifest
            .iter()
            .chain(&second.manifest)
            .next()
        {
            Some(manifest) => ProofSystem::named(&manifest.backend),
            None => Ok(crate::default_backend(&first.policy)),
        };
        let (ours, theirs) = (backend_of(self, old)?, backend_of(old, self)?);
        // Between two policy files, only the cipher decides an opening.
        let with_openings = self.manifest.is_some() || old.manifest.is_some();
        let mut known = old.circuits(theirs, with_openings)?;
        known.retain(|_| ours.name() == theirs.name());
        let circuits = self.circuits(ours, with_openings)?.into_iter();
        Ok(circuits
            .filter(|it| !known.contains(it))
            .map(|(id, _)| id.name())
            .collect())
    }

    fn circuits(
        &self,
        system: ProofSystem,
        with_openings: bool,
    ) -> Result<Vec<(CircuitId, Option<Digest>)>, Error> {
        if let Some(manifest) = &self.manifest {
            return Ok(manifest
                .circuits
                .iter()
                .map(|it| (it.id, Some(it.r1cs_digest)))
                .collect());
        }
        let ProofSystem::R1cs(backend) = system else {
            // A policy that cannot be proved on bits shares no circuit with a bundle that is.
            let ids = program_ids(&self.policy).unwrap_or_default();
            let all = programs(&self.policy, ids)?.into_iter();
            return Ok(all
                .map(|(id, it)| (id, Some(Digest(it.digest()))))
                .collect());
        };
        let (policy, cost) = (&self.policy, backend.cost_model());
        let digest = |id: CircuitId| match with_openings || !id.role.is_opening() {
            true => circuit(policy, id, cost).map(|it| (id, Some(it.r1cs().digest()))),
            false => Ok((id, None)),
        };
        let ids = circuit_ids(policy, backend)?;
        ids.into_par_iter().map(digest).collect()
    }
}

/// A set that no check names is not in the bundle, and comes out empty.
fn sets_of(policy: &Policy, bundle: &ProverBundle) -> Result<Sets, Error> {
    let mut sets = vec![NameSet::empty(); policy.sets.len()];
    let trees = bundle.trees()?.sets();
    for (TreeUse { set, inside }, tree) in tree_uses(policy).into_iter().zip(trees) {
        sets[set] = turned(tree, inside);
    }
    Ok(Sets::of_trees(policy, sets))
}

fn turned(names: &NameSet, inside: bool) -> NameSet {
    if inside {
        names.clone()
    } else {
        names.complement()
    }
}

fn or_nothing(items: impl Iterator<Item = String>) -> String {
    let joined = items.reduce(|all, it| format!("{all}, {it}"));
    joined.unwrap_or_else(|| "none".to_owned())
}
