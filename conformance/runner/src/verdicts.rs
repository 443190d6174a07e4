//! Runs a plaintext or recorded case on one engine.

use std::collections::HashMap;

use zkmbc_prover::{DryRun, PairedProof};
use zkmbc_r1cs::{NoOracle, Scalar};
use zkmbc_statement::{
    Channel, CircuitId, Coverage, Error as StatementError, Instance, Plan, Role, Source,
};

use crate::Engine;
use crate::case::{Case, Verdict};
use crate::connection::Connection;
use crate::corpus::Loaded;
use crate::error::{Failure, Finding, require};
use crate::judge::Judges;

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
                    let plan = zkmbc_driver::plan(&loaded.policy, []);
                    let mut sent = (0..).zip(DryRun::split(&plan, &connection.records).0);
                    sent.all(|(number, it)| it.is_plain_data || !plan.needs_proof(number))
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

pub(crate) fn instance(loaded: &Loaded) -> Instance {
    Instance {
        context: context(),
        roots: loaded.forest.roots(),
        list_key: loaded.sets.list_key().map(|it| it.public()),
    }
}

/// Runs the connection once for each source of plaintext, all of which must agree.
fn circuits_allow(
    judges: &mut Judges,
    loaded: &Loaded,
    connection: &Connection,
    contents: &[impl AsRef<[u8]>],
) -> Result<bool, Failure> {
    let (policy, cipher) = (&loaded.policy, connection.key.cipher());
    // An opening that does not hold is no denial: a real handshake always has one.
    if let Some(opening) = &connection.opening {
        let inputs = opening.public.witness(context(), &opening.secret);
        let holds = judges
            .get(policy, CircuitId::opening(cipher))?
            .holds(&inputs, &NoOracle)?;
        require(holds, "the opening does not hold")?;
    }
    let ids = judges.ids(policy)?;
    let mut run = Run {
        judges,
        loaded,
        connection,
        verdicts: HashMap::new(),
    };
    let plan = zkmbc_driver::plan(policy, ids);
    let mut sources = plan
        .sources(cipher)
        .map(|it| (it, run.denied_record(it, contents)));
    let (first, expected) = sources.next().expect("each cipher has a record circuit");
    let expected = expected?;
    for (source, found) in sources {
        let found = found?;
        require(
            found == expected,
            format!("{source:?} denies record {found:?}, where {first:?} denies {expected:?}"),
        )?;
    }
    Ok(expected.is_none())
}

struct Run<'a> {
    judges: &'a mut Judges,
    loaded: &'a Loaded,
    connection: &'a Connection,
    /// For records that two runs prove alike, by their place.
    verdicts: HashMap<(usize, CircuitId), bool>,
}

impl Run<'_> {
    /// The place of the first record that cannot be proved, when `source` serves wherever it can.
    fn denied_record(
        &mut self,
        source: Source,
        contents: &[impl AsRef<[u8]>],
    ) -> Result<Option<usize>, Failure> {
        let (Loaded { policy, sets, .. }, key) = (self.loaded, &self.connection.key);
        let own = match source {
            Source::Key { cipher, length } => Some(CircuitId::record(cipher, length)),
            Source::Pad { cipher, length } => Some(CircuitId::pad(cipher, length)),
            Source::EarlierRecords { .. } => None,
        };
        let ids = Vec::from_iter(zkmbc_driver::required_ids(policy).into_iter().chain(own));
        let plan = zkmbc_driver::plan(policy, ids.iter().copied());
        let mut dry_run = DryRun::new(plan.clone(), key.clone(), sets.list_key())?;
        let (sent, _) = DryRun::split(&plan, &self.connection.records);
        let proved = sent
            .iter()
            .enumerate()
            .take_while(|it| plan.needs_proof(it.0 as u64));
        for (place, record) in proved {
            let public = record.public.clone();
            let public = public.map(|it| it.offering_http2(policy.sees_http2(contents)));
            let Some(Ok(proofs)) = public.map(|it| dry_run.record(&it, Some(source))) else {
                return Ok(Some(place));
            };
            for proof in proofs {
                if !self.holds(&plan, &ids, place, &proof)? {
                    return Ok(Some(place));
                }
            }
        }
        let ends_well = match dry_run.finish(contents) {
            Ok(Some(response)) => self.holds(&plan, &ids, sent.len(), &response)?,
            Ok(None) => true,
            Err(_) => false,
        };
        Ok((!ends_well).then_some(sent.len()))
    }

    fn holds(
        &mut self,
        plan: &Plan,
        ids: &[CircuitId],
        place: usize,
        proof: &PairedProof,
    ) -> Result<bool, Failure> {
        let (Loaded { policy, forest, .. }, id) = (self.loaded, proof.circuit(plan));
        let is_repeated = matches!(id.role, Role::Record | Role::Response);
        if let Some(&known) = self.verdicts.get(&(place, id)).filter(|_| is_repeated) {
            return Ok(known);
        }
        let instance = instance(self.loaded);
        let inputs = match proof.inputs(plan, &instance) {
            Ok(inputs) => inputs,
            // Past the verifier's own check of the length, the circuit must deny it too.
            Err(StatementError::RecordTooLong { .. }) if id.role == Role::Record => {
                let any_length = Channel {
                    coverage: Coverage::FirstRecord,
                    ..policy.channel.clone()
                };
                let plan = Plan::new(&any_length, None, ids.iter().copied(), 0);
                proof.inputs(&plan, &instance)?
            }
            Err(_) => return Ok(false),
        };
        let holds = self.judges.get(policy, id)?.holds(&inputs, forest)?;
        self.verdicts.insert((place, id), holds);
        Ok(holds)
    }
}
