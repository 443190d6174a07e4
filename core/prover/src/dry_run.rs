//! Both machines of a plan, with no network between them.

use std::sync::Arc;

use zkmbc_r1cs::Inputs;
use zkmbc_statement::private::ListKey;
use zkmbc_statement::{
    CircuitId, Error, Instance, Output, Pad, Plan, RecordProof, RecordPublic, ResponsePublic,
    SideMessage, Source, Statement, TrafficKey, VerifyingMachine,
};

use crate::{Preference, ProvingMachine, Witness};

/// A made-up connection. The verifying machine hears only what frames would tell it.
pub struct DryRun {
    plan: Arc<Plan>,
    key: TrafficKey,
    list_key: Option<ListKey>,
    prover: ProvingMachine,
    verifier: VerifyingMachine,
    first: Option<Witness>,
}

/// What the client would prove, and what the middlebox would verify that proof against.
pub struct PairedProof {
    pub witness: Witness,
    pub statement: Statement,
}

impl PairedProof {
    pub fn circuit(&self, plan: &Plan) -> CircuitId {
        self.statement.circuit(plan)
    }

    /// The client's secrets with the middlebox's public inputs, so a circuit holds only if they agree.
    pub fn inputs(&self, plan: &Plan, instance: &Instance) -> Result<Inputs, Error> {
        let public = self.statement.inputs(plan, instance)?;
        Ok(self.witness.inputs(plan, instance)?.merged(&public))
    }
}

impl DryRun {
    /// It answers the lookups in private lists itself.
    pub fn new(
        plan: Arc<Plan>,
        key: TrafficKey,
        list_key: Option<&ListKey>,
    ) -> Result<Self, Error> {
        Ok(Self {
            prover: ProvingMachine::new(plan.clone(), key.clone())?,
            verifier: VerifyingMachine::new(plan.clone()),
            list_key: list_key.cloned(),
            first: None,
            plan,
            key,
        })
    }

    /// The proofs of the next record, with that of its pad if `source` is one.
    pub fn record(
        &mut self,
        record: &RecordPublic,
        source: Option<Source>,
    ) -> Result<Vec<PairedProof>, Error> {
        let prefer = match source {
            Some(Source::Pad { length, .. }) => {
                Preference::Pad(Pad::new(&self.key, record.sequence, length))
            }
            Some(Source::EarlierRecords { .. }) => Preference::Backlog,
            Some(Source::Key { .. }) | None => Preference::Key,
        };
        let mut proofs = Vec::new();
        for owed in self.prover.record(record, prefer)? {
            let answer = owed.question().zip(self.list_key.as_ref());
            let answer = answer.and_then(|(it, key)| Some((key.evaluate(&it)?, key.public())));
            let witness = owed.witness(answer)?;
            let mut pads = Vec::new();
            if let Witness::Online(_, pad, _) = &witness {
                let (cipher, sequence, pad_commitment) =
                    (record.cipher, record.sequence, pad.public().pad_commitment);
                let public =
                    (self.verifier).pad(cipher, sequence, record.commitment, pad_commitment)?;
                proofs.push(PairedProof {
                    witness: Witness::Pad(pad.clone(), self.key.clone()),
                    statement: Statement::Pad(public.clone()),
                });
                pads.push(public);
            }
            let said = witness.statement();
            let side = said
                .side_inputs()
                .map(SideMessage::from)
                .unwrap_or_default();
            let verifier = &mut self.verifier;
            let statement = match said {
                Statement::Request(it) => verifier.request(it.cipher, it.backlog.after, side, None),
                Statement::Append(_, step) => {
                    verifier.record(record.clone(), RecordProof::Append(step.after), side, &pads)
                }
                Statement::Online(..) => {
                    verifier.record(record.clone(), RecordProof::Online, side, &pads)
                }
                Statement::Record(_) => {
                    verifier.record(record.clone(), RecordProof::Whole, side, &pads)
                }
                Statement::Opening(_)
                | Statement::BaselineOpening(_)
                | Statement::EarlyOpening(_)
                | Statement::Pad(_)
                | Statement::Response(_) => unreachable!("no record owes {said}"),
            }?;
            self.first.get_or_insert_with(|| witness.clone());
            proofs.push(PairedProof { witness, statement });
        }
        Ok(proofs)
    }

    /// Of a list of plaintext records, those that the client sends. Under an attestation the
    /// others are the response.
    pub fn split<'a, T>(plan: &Plan, records: &'a [T]) -> (&'a [T], &'a [T]) {
        match plan.output() {
            Output::Attestation { .. } => records.split_at(records.len().min(1)),
            Output::Verdict => (records, &[]),
        }
    }

    /// Ends the connection, whose `records` were as for [`Self::split`]. Gives the response's
    /// proof, if the plan has one.
    pub fn finish(self, records: &[impl AsRef<[u8]>]) -> Result<Option<PairedProof>, Error> {
        if !self.verifier.is_between_requests() {
            return Err(Error::Unfinished);
        }
        let Output::Attestation { reveals, .. } = self.plan.output() else {
            return Ok(None);
        };
        let records = Vec::from_iter(records.iter().map(AsRef::as_ref));
        let (Some(first), Some((request, response))) = (&self.first, records.split_first()) else {
            return Err(Error::ResponseRecords(0));
        };
        let server = TrafficKey::from_traffic_secret(self.key.cipher(), self.key.key());
        let revealed = zkmbc_parsers::revealed(self.plan.channel(), request, &response.concat());
        let public = ResponsePublic {
            request: RecordPublic::sealing(&self.key, 0, request)?,
            tickets: Vec::new(),
            records: (0..)
                .zip(response)
                .map(|(sequence, it)| RecordPublic::sealing(&server, sequence, it))
                .collect::<Result<_, _>>()?,
            // Where a field does not parse, it is the circuit that must deny it.
            revealed: revealed.unwrap_or_else(|_| vec!["0".to_owned(); reveals.len()]),
        };
        Ok(Some(PairedProof {
            statement: self.verifier.response(public.clone()),
            witness: first.response(public, [self.key.clone(), server]),
        }))
    }
}
