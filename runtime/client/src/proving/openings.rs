//! The proofs that bind a key to a handshake.

use zkmbc_prover::{Preference, ProvingMachine, Witness};
use zkmbc_statement::{EarlyOpening, Feature, Plan, RecordPublic};

use super::{Terms, count};
use crate::{Error, Handshake, Monitor};

/// One opening for each middlebox, which all of its policies share.
pub(crate) fn prove_openings(
    terms: &Terms,
    handshake: &Handshake,
    monitor: &Monitor,
) -> Result<Vec<u8>, Error> {
    let policies: Vec<_> = terms.policies().collect();
    // The tables pay off only over many records.
    for policy in policies
        .iter()
        .filter(|it| !it.plan().has(Feature::MaxResponse))
    {
        let prepared = policy
            .bundle
            .prepare_cipher(handshake.opening.public.cipher);
        prepared.map_err(Error::proving)?;
    }
    let mut frames = Vec::new();
    for hop in policies.chunk_by(|a, b| a.hop == b.hop) {
        let place = Plan::shared_opening(hop.iter().map(|it| &**it.plan()));
        let (policy, share) = (&hop[place.unwrap_or_default()], handshake.exchange.as_ref());
        let witness = zkmbc_prover::opening(policy.plan(), &handshake.opening, share);
        let witness = witness.map_err(|_| Error::NoBaseline)?;
        frames.extend(policy.prove(&witness)?);
        count(monitor, &witness);
    }
    Ok(frames)
}

/// All that follows a hello with early data: the proofs, the request and EndOfEarlyData.
pub(crate) fn prove_early_flight(
    terms: &Terms,
    opening: &EarlyOpening,
    request: &[u8],
    monitor: &Monitor,
) -> Result<Vec<u8>, Error> {
    let record = [RecordPublic::sealing(&opening.key, 0, request).map_err(Error::proving)?];
    let mut flight = Vec::new();
    for policy in terms.policies() {
        let first = (policy.slot == 0).then(|| Ok(Witness::EarlyOpening(opening.clone())));
        let owed = ProvingMachine::new(policy.plan().clone(), opening.key.clone())
            .and_then(|mut it| it.request(&record, |_| Preference::Key));
        let owed = owed.map_err(Error::proving)?.into_iter().flatten();
        for witness in first.into_iter().chain(owed.map(|it| it.witness(None))) {
            let witness = witness.map_err(Error::proving)?;
            flight.extend(policy.prove(&witness)?);
            count(monitor, &witness);
        }
    }
    flight.extend(opening.key.seal(0, request).map_err(Error::proving)?);
    Ok([flight, opening.end_record.clone()].concat())
}
