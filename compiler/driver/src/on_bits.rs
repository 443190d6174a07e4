//! From a policy to programs on bits, and to the bundles of the backend `quicksilver`.

use rayon::prelude::*;
use zkmbc_bits::Circuit;
use zkmbc_bundle::{Bundles, PartsOnBits, Progress, ProverBundle};
use zkmbc_ir::Computation;
use zkmbc_lang::{Policy, Sets};
use zkmbc_smt::Usage;
use zkmbc_statement::CircuitId;
use zkmbc_vole::MAX_WITNESS;

use crate::compile::evidence;
use crate::tally::Tally;
use crate::{Error, computation_on_bits, plan, salted_trees};

/// A padded DNS query (RFC 8467) after its length, one inside DoH, and a short HTTP request.
const SIZE_CLASSES: [usize; 3] = [130, 272, 544];

/// For each cipher: the opening, and record circuits. A proof pays for each byte of its class, so a
/// policy has the small classes that save a quarter or more. Then their twins for HTTP/2.
pub fn program_ids(policy: &Policy) -> Result<Vec<CircuitId>, Error> {
    if let Some(feature) = plan(policy, []).feature_without_bits() {
        return Err(Error::NotOnBits(feature));
    }
    if policy.attests_exchange() {
        return Ok(crate::exchange::circuit_ids(policy));
    }
    if policy.streams() {
        return crate::stream::circuit_ids(policy);
    }
    let longest = policy.channel.max_record;
    let smaller = SIZE_CLASSES.into_iter().filter(|it| 4 * it <= 3 * longest);
    let mut ids = Vec::new();
    for &cipher in &policy.channel.ciphers {
        ids.push(CircuitId::opening(cipher));
        for length in [longest].into_iter().chain(smaller.clone()) {
            let id = CircuitId::record(cipher, length);
            ids.push(id);
            ids.extend(policy.reads_http2().then(|| id.over_http2(true)));
        }
    }
    Ok(ids)
}

fn lower(id: CircuitId, computation: &Computation) -> Result<Circuit, Error> {
    let circuit = zkmbc_lower::lower_to_bits(computation);
    let circuit = circuit.map_err(|cause| Error::Circuit { id, cause })?;
    match circuit.witness_bits() {
        ..=MAX_WITNESS => Ok(circuit),
        bits => Err(Error::TooManyBits { id, bits }),
    }
}

pub fn programs(policy: &Policy, ids: Vec<CircuitId>) -> Result<Vec<(CircuitId, Circuit)>, Error> {
    let program = |id| Ok((id, lower(id, &computation_on_bits(policy, id)?)?));
    ids.into_par_iter().map(program).collect()
}

pub(crate) fn usage_of(computation: &Computation) -> Usage {
    let mut usage = Usage::default();
    usage.add_on_bits(computation);
    usage
}

pub(crate) fn compile(
    policy: &Policy,
    sets: &Sets,
    earlier: Option<&ProverBundle>,
    progress: Progress,
) -> Result<Bundles, Error> {
    let ids = program_ids(policy)?;
    progress("hashing the sets", 0, 1);
    let forest = salted_trees(policy, sets, earlier.map(ProverBundle::manifest))?;
    let tally = Tally::start("lowering circuits", ids.len(), progress);
    let lowered = |id| {
        let computation = computation_on_bits(policy, id)?;
        let circuit = lower(id, &computation)?;
        tally.count();
        Ok(((id, circuit), usage_of(&computation)))
    };
    let lowered: Result<Vec<_>, Error> = ids.into_par_iter().map(lowered).collect();
    let (circuits, usages): (_, Vec<_>) = lowered?.into_iter().unzip();
    progress("listing the proof obligations", 0, 1);
    let parts = PartsOnBits {
        name: policy.name.clone(),
        text: policy.text().to_owned(),
        scope: policy.scope.clone(),
        channel: policy.channel.clone(),
        edition: policy.edition(),
        reads: policy.reads,
        circuits,
        forest,
        evidence: evidence(usages)?,
    };
    Ok(Bundles::build_on_bits(parts, earlier)?)
}
