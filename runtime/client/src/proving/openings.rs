//! The proofs that bind a key to a handshake.

use zkmbc_prover::{Preference, ProvingMachine, Witness};
use zkmbc_statement::{Cipher, EarlyOpening, Feature, Plan, RecordPublic};

use super::{Sealed, Terms, count};
use crate::{Error, Handshake, Monitor};

/// One opening for each middlebox, which all of its policies share.
pub(crate) fn openings(terms: &Terms, handshake: &Handshake) -> Result<Sealed, Error> {
    let (policies, mut openings) = (Vec::from_iter(terms.policies()), Sealed::new(Vec::new()));
    terms.require_no_attestor()?;
    for hop in policies.chunk_by(|a, b| a.hop == b.hop) {
        let place = Plan::shared_opening(hop.iter().map(|it| &**it.plan()));
        let (policy, share) = (&hop[place.unwrap_or_default()], handshake.exchange.as_ref());
        let witness = zkmbc_prover::opening(policy.plan(), &handshake.opening, share);
        (openings.witnesses).push((policy.clone(), witness.map_err(|_| Error::NoBaseline)?));
    }
    Ok(openings)
}

/// It first makes every circuit of the connection's cipher ready.
pub(crate) fn prove_openings(
    mut openings: Sealed,
    terms: &Terms,
    cipher: Cipher,
    monitor: &Monitor,
) -> Result<Vec<u8>, Error> {
    // The tables pay off only over many records.
    for policy in terms
        .policies()
        .filter(|it| !it.plan().has(Feature::MaxResponse))
    {
        policy
            .bundle
            .prepare_cipher(cipher)
            .map_err(Error::proving)?;
    }
    Ok(openings.prove(monitor)?.concat())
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
