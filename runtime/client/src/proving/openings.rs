//! The proofs that bind a key to a handshake.

use zkmbc_statement::{BaselinePublic, EarlyOpening, Opening, RecordPublic};
use zkmbc_wire::Frame;

use super::Terms;
use crate::{Error, Handshake, Monitor};

/// One opening for each middlebox, which all of its policies share.
pub(crate) fn prove_openings(
    terms: &Terms,
    handshake: &Handshake,
    monitor: &Monitor,
) -> Result<Vec<u8>, Error> {
    let Opening { public, secret, .. } = &handshake.opening;
    let duties: Vec<_> = terms.duties().collect();
    // The tables pay off only over many records.
    for duty in duties
        .iter()
        .filter(|it| it.channel().max_response.is_none())
    {
        duty.bundle
            .prepare_cipher(public.cipher)
            .map_err(Error::proving)?;
    }
    let mut frames = Vec::new();
    for hop in duties.chunk_by(|a, b| a.hop == b.hop) {
        let frame = match hop
            .iter()
            .filter(|it| it.channel().max_flight.is_some())
            .max_by_key(|it| it.channel().max_flight)
        {
            Some(duty) => {
                let (exchange, share_secret) =
                    handshake.exchange.as_ref().ok_or(Error::NoBaseline)?;
                let public = BaselinePublic::of(exchange.clone(), &handshake.opening);
                Frame::baseline_opening(
                    &public,
                    duty.wrap(duty.bundle.prove_baseline(&public, secret, share_secret))?,
                )
            }
            None => {
                let attestor = hop.iter().find(|it| it.channel().max_response.is_some());
                let duty = attestor.unwrap_or(&hop[0]);
                let public =
                    attestor.map_or_else(|| public.clone(), |_| handshake.opening.duplex());
                frames.extend(
                    Frame::server_key(&public)
                        .iter()
                        .flat_map(|it| it.encode(duty.hop)),
                );
                Frame::opening(
                    &public,
                    duty.wrap(duty.bundle.prove_opening(&public, secret))?,
                )
            }
        };
        frames.extend(frame.encode(hop[0].hop));
        monitor.count(|it| it.opening_proofs += 1);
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
    let public = RecordPublic::sealing(&opening.key, 0, request).map_err(Error::proving)?;
    let mut flight = Vec::new();
    for duty in terms.duties() {
        if duty.slot == 0 {
            flight.extend(
                Frame::early_opening(
                    &opening.public,
                    duty.wrap(duty.bundle.prove_early(opening))?,
                )
                .encode(0),
            );
        }
        flight.extend(
            Frame::Record(duty.wrap(duty.bundle.prove_record(&public, &opening.key))?).encode(0),
        );
        monitor.count(|it| it.record_proofs += 1);
    }
    monitor.count(|it| it.early_opening_proofs += 1);
    flight.extend(opening.key.seal(0, request).map_err(Error::proving)?);
    Ok([flight, opening.end_record.clone()].concat())
}
