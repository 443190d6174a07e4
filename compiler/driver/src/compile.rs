//! From IR to circuits and bundles.

use std::collections::BTreeSet;

use rayon::prelude::*;
use zkmbc_backend::Backend;
use zkmbc_bundle::{Bundles, Evidence, Manifest, Parts, Progress, ProofSystem, ProverBundle};
use zkmbc_ir::Computation;
use zkmbc_lang::{Diagnostics, Document, Policy, Sets};
use zkmbc_lower::{Lowered, Rule};
use zkmbc_r1cs::{Circuit, CostModel, Digest};
use zkmbc_smt::Usage;
use zkmbc_statement::CircuitId;

use crate::tally::Tally;
use crate::{
    Error, circuit_ids, computation, computation_on_bits, on_bits, program_ids, programs, trees,
};

/// Bounds the work that a hostile bundle can ask of its client.
const MOST_CIRCUITS_PER_CIPHER: usize = 12;

fn lower(policy: &Policy, id: CircuitId, cost: CostModel) -> Result<(Computation, Lowered), Error> {
    let computation = computation(policy, id)?;
    let lowered = zkmbc_lower::lower_traced(&computation, Some(cost));
    Ok((
        computation,
        lowered.map_err(|cause| Error::Circuit { id, cause })?,
    ))
}

/// See [`computation`] for the circuits that there can be.
pub fn circuit(policy: &Policy, id: CircuitId, cost: CostModel) -> Result<Circuit, Error> {
    Ok(lower(policy, id, cost)?.1.circuit)
}

pub fn circuits(
    policy: &Policy,
    backend: &dyn Backend,
) -> Result<Vec<(CircuitId, Circuit)>, Error> {
    lower_all(policy, circuit_ids(policy, backend)?, backend.cost_model())
}

fn lower_all(
    policy: &Policy,
    ids: Vec<CircuitId>,
    cost: CostModel,
) -> Result<Vec<(CircuitId, Circuit)>, Error> {
    ids.into_par_iter()
        .map(|id| Ok((id, circuit(policy, id, cost)?)))
        .collect()
}

/// The lowering rules, rewrites and gadgets that a policy's circuits are made of, on any backend.
pub fn usage(policy: &Policy) -> Result<Usage, Error> {
    let mut ids = BTreeSet::new();
    // Nobody would want the default channel's large circuits on R1CS unasked.
    let is_on_r1cs = matches!(default_backend(policy), ProofSystem::R1cs(_));
    for backend in zkmbc_bundle::backends().iter().filter(|_| is_on_r1cs) {
        ids.extend(circuit_ids(policy, *backend)?);
    }
    let of = |id| {
        lower(policy, id, CostModel::default()).map(|(ir, lowered)| usage_of(&ir, &lowered.rules))
    };
    let on_bits = |id| computation_on_bits(policy, id).map(|it| on_bits::usage_of(&it));
    // A policy that cannot be proved on bits has no such circuits.
    let on_bits = (program_ids(policy).unwrap_or_default().into_par_iter()).map(on_bits);
    ids.into_par_iter()
        .map(of)
        .chain(on_bits)
        .try_reduce(Usage::default, |all, one| Ok(all.merged(one)))
}

fn usage_of(computation: &Computation, rules: &BTreeSet<Rule>) -> Usage {
    let mut usage = Usage::default();
    usage.add(computation, rules);
    usage
}

/// Groth16, or for a policy with no `channel`, QuickSilver if that can prove it.
pub fn default_backend(policy: &Policy) -> ProofSystem {
    match policy.has_channel || crate::plan(policy, []).feature_without_bits().is_some() {
        true => ProofSystem::R1cs(zkmbc_bundle::backends()[0]),
        false => ProofSystem::QuickSilver,
    }
}

/// [`compile`], or its like on bits. `earlier` must be the caller's own.
pub fn compile_for(
    policy: &Policy,
    sets: &Sets,
    system: ProofSystem,
    earlier: Option<&ProverBundle>,
    progress: Progress,
) -> Result<Bundles, Error> {
    match system {
        ProofSystem::R1cs(backend) => compile(policy, sets, backend, earlier, progress),
        ProofSystem::QuickSilver => on_bits::compile(policy, sets, earlier, progress),
    }
}

pub(crate) fn evidence(usages: Vec<Usage>) -> Result<Vec<Evidence>, Error> {
    let evidence = zkmbc_smt::evidence(&usages.into_iter().fold(Usage::default(), Usage::merged))?;
    let entry = |it: zkmbc_smt::Evidence| Evidence {
        name: it.name,
        digest: Digest(it.digest),
    };
    Ok(evidence.into_iter().map(entry).collect())
}

/// Refuses a rule that has no proof obligation, audits every circuit, and makes its keys unless `earlier` has them.
pub fn compile(
    policy: &Policy,
    sets: &Sets,
    backend: &'static dyn Backend,
    earlier: Option<&ProverBundle>,
    progress: Progress,
) -> Result<Bundles, Error> {
    let forest = trees(policy, sets, progress)?;
    let at_least = crate::required_ids(policy).len();
    let tally = Tally::start("lowering and auditing circuits", at_least, progress);
    let audited = |id| {
        let (computation, lowered) = lower(policy, id, backend.cost_model())?;
        zkmbc_lower::audit(&lowered).map_err(|cause| Error::Circuit { id, cause })?;
        tally.count();
        Ok((
            (id, lowered.circuit),
            usage_of(&computation, &lowered.rules),
        ))
    };
    // The openings are the largest, and need not wait for the size classes.
    let openings = Vec::from_iter(
        policy
            .channel
            .ciphers
            .iter()
            .map(|&it| policy.channel.opening(it)),
    );
    let all = |ids: Vec<_>| {
        ids.into_par_iter()
            .map(audited)
            .collect::<Result<Vec<_>, Error>>()
    };
    let (early, late) = rayon::join(
        || all(openings.clone()),
        || {
            let ids = circuit_ids(policy, backend)?;
            tally.expect(ids.len());
            let others = ids.iter().copied().filter(|id| !openings.contains(id));
            Ok::<_, Error>((all(others.collect())?, ids))
        },
    );
    let (mut lowered, ids) = late?;
    lowered.extend(early?);
    lowered.sort_by_key(|((id, _), _)| ids.iter().position(|it| it == id));
    let (circuits, usages): (Vec<_>, Vec<_>) = lowered.into_iter().unzip();
    progress("listing the proof obligations", 0, 1);
    let parts = Parts {
        name: policy.name.clone(),
        text: policy.text().to_owned(),
        backend,
        scope: policy.scope.clone(),
        channel: policy.channel.clone(),
        edition: policy.edition(),
        reads: policy.reads,
        circuits,
        forest,
        list_key: sets.list_key().cloned(),
        evidence: evidence(usages)?,
    };
    Ok(Bundles::build(parts, earlier, progress)?)
}

/// The policy that a bundle says it holds, in the bundle's edition.
pub fn policy_of(manifest: &Manifest) -> Result<Policy, Diagnostics> {
    let policy = Document::parse(&manifest.name, &manifest.text)?
        .policy(Some(&manifest.name))?
        .in_edition(manifest.edition)?;
    Ok(
        match manifest.plan().streams() || policy.attests_exchange() {
            true => policy,
            false => policy.by_whole_records(),
        },
    )
}

/// Checks that a bundle's circuits are what its own policy text compiles to, and makes
/// it use the recompiled ones. A client does this before it proves anything.
pub fn check_bundle(bundle: &ProverBundle) -> Result<(), Error> {
    let manifest = bundle.manifest();
    let mismatch = |what: &str| Error::Mismatch(what.to_owned());
    let policy = &policy_of(manifest)
        .map_err(|_| mismatch("that text has no valid policy of the bundle's name"))?;
    if (&policy.scope, &policy.channel) != (&manifest.scope, &manifest.channel) {
        return Err(mismatch("its scope or channel differs"));
    }
    // Every size class states the same policy, so the bundle may choose them.
    let ids: Vec<_> = manifest.circuits.iter().map(|circuit| circuit.id).collect();
    let known = |id: &CircuitId| policy.channel.ciphers.contains(&id.cipher);
    if ids.len() > MOST_CIRCUITS_PER_CIPHER * policy.channel.ciphers.len() || !ids.iter().all(known)
    {
        return Err(mismatch(
            "it has circuits that the policy does not call for",
        ));
    }
    if crate::plan(policy, ids.iter().copied()) != *manifest.plan() {
        return Err(mismatch("its plan differs"));
    }
    match ProofSystem::named(&manifest.backend)? {
        ProofSystem::R1cs(backend) => bundle.adopt(lower_all(policy, ids, backend.cost_model())?),
        ProofSystem::QuickSilver => bundle.adopt_programs(programs(policy, ids)?),
    }
    .map_err(|cause| mismatch(&cause.to_string()))
}

/// Checks that a policy compiles to the circuits of the caller's own bundle.
pub fn require_circuits_of(policy: &Policy, manifest: &Manifest) -> Result<(), Error> {
    let ids = manifest.circuits.iter().map(|it| it.id).collect();
    Ok(match ProofSystem::named(&manifest.backend)? {
        ProofSystem::R1cs(it) => manifest.check_circuits(&lower_all(policy, ids, it.cost_model())?),
        ProofSystem::QuickSilver => manifest.check_programs(&programs(policy, ids)?),
    }?)
}
