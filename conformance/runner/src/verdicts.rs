//! Runs a plaintext or recorded case on one engine.

use zkmbc_driver::Asides;
use zkmbc_r1cs::{Inputs, NoOracle, Scalar};
use zkmbc_statement::{
    Backlog, Channel, CircuitId, Coverage, Pad, RecordPublic, Role, SideWitness, TrafficKey,
};

use crate::case::{Case, Verdict};
use crate::connection::{Connection, Record};
use crate::corpus::Loaded;
use crate::error::{Failure, Finding, require};
use crate::judge::Judges;
use crate::{Engine, Error};

/// Stands in for a bundle's hash of its policy: circuits take any.
pub(crate) fn context() -> Scalar {
    Scalar::from(8446)
}

/// A plaintext case runs under each of the policy's ciphers.
pub(crate) fn check(engine: Engine, judges: &mut Judges, loaded: &Loaded, case: &Case) -> Finding {
    let ciphers = &loaded.policy.channel.ciphers;
    let connections = match &case.tls {
        Some(recording) => vec![Connection::replaying(recording, &case.records)?],
        None => ciphers
            .iter()
            .map(|&cipher| Connection::sealing(cipher, &case.records))
            .collect(),
    };
    for connection in connections {
        let cipher = connection.key.cipher();
        let allowed = ciphers.contains(&cipher)
            && match engine {
                Engine::Reference => {
                    proved_records(loaded, &connection).all(|record| record.is_plain_data)
                        && zkmbc_lang::evaluate(&loaded.policy, &loaded.sets, &case.records)
                            .allowed()
                }
                _ => circuits_allow(judges, loaded, &connection, &case.records)?,
            };
        let (verdict, expected) = (Verdict::allow_if(allowed), case.expect);
        require(
            verdict == expected,
            format!("expected {expected}, got {verdict} under {cipher}"),
        )?;
    }
    Ok(())
}

/// An opening that does not hold is no denial: a real handshake always has one.
fn circuits_allow(
    judges: &mut Judges,
    loaded: &Loaded,
    connection: &Connection,
    contents: &[impl AsRef<[u8]>],
) -> Result<bool, Failure> {
    let (policy, cipher) = (&loaded.policy, connection.key.cipher());
    if let Some(opening) = &connection.opening {
        let inputs = opening.public.witness(context(), &opening.secret);
        let holds = judges
            .get(policy, CircuitId::opening(cipher))?
            .holds(&inputs, &NoOracle)?;
        require(holds, "the opening does not hold")?;
    }
    let is_http2 = policy.sees_http2(contents);
    let mut backlog = Backlog::new(&policy.channel).filter(|_| !is_http2);
    let mut asides = Asides::new(&policy.channel, loaded.sets.list_key(), is_http2)?;
    for (record, content) in proved_records(loaded, connection).zip(contents) {
        let Some(public) = record.public.clone().map(|it| it.offering_http2(is_http2)) else {
            return Ok(false);
        };
        let passes = match &mut backlog {
            Some(backlog) => joins(
                judges,
                loaded,
                backlog,
                (&public, content.as_ref()),
                &connection.key,
            )?,
            None => record_passes(
                judges,
                loaded,
                &public,
                &connection.key,
                &asides.of_next(content.as_ref())?,
            )?,
        };
        if !passes {
            return Ok(false);
        }
    }
    if policy.channel.max_response.is_some() {
        let witness = zkmbc_driver::response_witness(
            policy,
            &connection.key,
            contents,
            context(),
            &loaded.forest.roots(),
        );
        return witness.map_or(Ok(false), |(id, it)| {
            Ok(judges.get(policy, id)?.holds(&it, &loaded.forest)?)
        });
    }
    Ok(backlog.is_none_or(|it| it.bytes().is_empty()))
}

/// Whether the record joins the backlog, and every request that it completes passes.
fn joins(
    judges: &mut Judges,
    loaded: &Loaded,
    backlog: &mut Backlog,
    record: (&RecordPublic, &[u8]),
    key: &TrafficKey,
) -> Result<bool, Failure> {
    let Loaded { policy, forest, .. } = loaded;
    let Ok(witnesses) =
        zkmbc_driver::spanning_witnesses(policy, backlog, record, key, context(), &forest.roots())
    else {
        return Ok(false);
    };
    for (id, witness) in witnesses {
        if !judges.get(policy, id)?.holds(&witness, forest)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Every circuit that the record fits must agree with the longest one.
fn record_passes(
    judges: &mut Judges,
    loaded: &Loaded,
    public: &RecordPublic,
    key: &TrafficKey,
    aside: &SideWitness,
) -> Result<bool, Failure> {
    let (policy, forest) = (&loaded.policy, &loaded.forest);
    let longest =
        CircuitId::record(public.cipher, policy.channel.max_record).over_http2(public.offers_http2);
    let witness = aside.added_to(record_witness(
        loaded,
        policy.channel.max_record,
        public,
        key,
    )?)?;
    let passes = judges.get(policy, longest)?.holds(&witness, forest)?;

    for id in judges.ids(policy)? {
        let length = match id.max_record {
            Some(length)
                if id != longest
                    && (id.cipher, id.http2) == (longest.cipher, longest.http2)
                    && !id.role.is_opening()
                    && id.role != Role::Response
                    && public.ciphertext.len() <= length =>
            {
                length
            }
            _ => continue,
        };
        let pad = || Pad::new(key, public.sequence, length);
        let (witness, expected) = match id.role {
            Role::Record => (record_witness(loaded, length, public, key)?, passes),
            Role::Pad => (pad().witness(context(), key), true),
            Role::Online => (
                public.online_witness(&pad(), context(), &forest.roots())?,
                passes,
            ),
            _ => return Err(Failure(format!("the suite has no witness for {id}"))),
        };
        let holds = judges
            .get(policy, id)?
            .holds(&aside.added_to(witness)?, forest)?;
        require(
            holds == expected,
            format!(
                "{id} gives {holds} on record {}, where {longest} gives {passes}",
                public.sequence
            ),
        )?;
    }
    Ok(passes)
}

/// Skips the verifier's own check of the length, so that each denial comes from the circuit.
pub(crate) fn record_witness(
    loaded: &Loaded,
    max_record: usize,
    public: &RecordPublic,
    key: &TrafficKey,
) -> Result<Inputs, Error> {
    let any_length = Channel {
        coverage: Coverage::FirstRecord,
        ..loaded.policy.channel.with_max_record(max_record)
    };
    Ok(public.witness(&any_length, context(), &loaded.forest.roots(), key)?)
}

fn proved_records<'a>(
    loaded: &Loaded,
    connection: &'a Connection,
) -> impl Iterator<Item = &'a Record> + use<'a> {
    let channel = &loaded.policy.channel;
    let is_whole = channel.coverage == Coverage::EveryRecord && channel.max_response.is_none();
    connection
        .records
        .iter()
        .take(if is_whole { usize::MAX } else { 1 })
}
