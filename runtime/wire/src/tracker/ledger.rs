//! Pairs each application record with a proof for each policy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use zkmbc_r1cs::Scalar;
use zkmbc_statement::private::Evaluation;
use zkmbc_statement::{Cipher, Coverage, PadPublic, RecordPublic, SideInputs, Step};

use super::context::Context;
use super::pads::Pads;
use super::protocol;
use crate::rules::Policy;
use crate::verification::Statement;
use crate::{Proof, Reason, Record, Refusal, Verification};

/// A record's proof, of any kind.
struct RecordProof {
    proof: Proof,
    kind: Kind,
    shown: SideInputs,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Whole,
    Online,
    /// With the commitment to the backlog afterwards.
    Append(Scalar),
}

/// A record that has come, while some of its proofs have not.
struct Unproved {
    public: RecordPublic,
    pads: Vec<PadPublic>,
    came: Instant,
    /// The slots that still owe a proof.
    slots: Vec<u8>,
}

impl Unproved {
    /// The list counts as of the record's coming: a proof sent ahead cannot outlive its list.
    fn job(
        &mut self,
        policy: &Arc<Policy>,
        given: RecordProof,
        backlogs: &mut Backlogs,
    ) -> Result<Verification, Refusal> {
        let (slot, public) = (
            given.proof.slot,
            RecordPublic {
                shown: given.shown,
                ..self.public.clone()
            },
        );
        self.slots.retain(|&other| other != slot);
        let statement = match given.kind {
            Kind::Append(_) if public.offers_http2 && policy.reads_http2 => {
                return Err(Reason::Unsupported
                    .because("over HTTP/2 each record must be one whole request"));
            }
            Kind::Append(after) => Statement::Append(public, backlogs.step(policy, slot, after)?),
            _ if backlogs.0.contains_key(&slot) => {
                return Err(Reason::Unproved.because(format!(
                    "record {} goes on with an unfinished request, and is proved as a whole one",
                    public.sequence
                )));
            }
            Kind::Online => Statement::Online(public, self.pad(policy)?),
            Kind::Whole => Statement::Record(public),
        };
        Verification::new(policy, statement, given.proof, self.came)
    }

    fn pad(&self, policy: &Policy) -> Result<PadPublic, Refusal> {
        let (sequence, length) = (self.public.sequence, self.public.ciphertext.len());
        let wanted = policy.pad_length(self.public.cipher);
        let problem = match self.pads.iter().find(|pad| Some(pad.length) == wanted) {
            Some(pad) if length <= pad.length => return Ok(pad.clone()),
            Some(pad) => format!(
                "record {sequence} has {length} bytes, and its pad covers {}",
                pad.length
            ),
            None => format!("record {sequence} has no pad"),
        };
        Err(Reason::Pad.because(problem))
    }
}

/// By slot, the commitment to each backlog that is not empty.
#[derive(Default)]
struct Backlogs(BTreeMap<u8, Scalar>);

impl Backlogs {
    fn step(&mut self, policy: &Policy, slot: u8, after: Scalar) -> Result<Step, Refusal> {
        if policy.channel.max_request.is_none() {
            return Err(Reason::Unsupported.because(format!(
                "policy {} has no max_request, so each record must be one whole request",
                policy.name
            )));
        }
        let before = if after == Scalar::from(0) {
            self.0.remove(&slot)
        } else {
            self.0.insert(slot, after)
        };
        Ok(Step {
            before: before.unwrap_or(Scalar::from(0)),
            after,
        })
    }
}

/// Exists once the opening has come. Its jobs take effect only behind the opening's.
pub(super) struct Ledger {
    cipher: Cipher,
    commitment: Scalar,
    /// Of the next record.
    sequence: u64,
    pads: Pads,
    backlogs: Backlogs,
    /// By slot, the commitment to the memory of its watched patterns.
    memories: BTreeMap<u8, Scalar>,
    /// By slot, what awaits the next proof.
    shown: BTreeMap<u8, SideInputs>,
    /// Proofs of the next record, at most one for each slot.
    ahead: Vec<RecordProof>,
    /// Oldest first. Only audit mode has any.
    unproved: Vec<Unproved>,
}

impl Ledger {
    pub fn new(cipher: Cipher, commitment: Scalar) -> Self {
        Self {
            cipher,
            commitment,
            sequence: 0,
            pads: Pads::default(),
            backlogs: Backlogs::default(),
            memories: BTreeMap::new(),
            shown: BTreeMap::new(),
            ahead: Vec::new(),
            unproved: Vec::new(),
        }
    }

    pub fn pad(
        &mut self,
        sequence: u64,
        pad_commitment: Scalar,
        proof: Proof,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let policy = context.policies.slot(proof.slot)?;
        let no_pads = || Reason::Pad.because(format!("policy {} has no pads", policy.name));
        let pad = PadPublic {
            cipher: self.cipher,
            length: policy.pad_length(self.cipher).ok_or_else(no_pads)?,
            sequence,
            commitment: self.commitment,
            pad_commitment,
        };
        self.pads.store(
            pad.clone(),
            self.sequence,
            context.policies.settings().pad_quota,
        )?;
        let job = Verification::new(policy, Statement::Pad(pad), proof, now)?;
        context.check(job);
        Ok(())
    }

    /// Each memory goes on from the one before, so a search cannot be started afresh.
    pub fn show(
        &mut self,
        slot: u8,
        memory: Option<Scalar>,
        evaluation: Option<Evaluation>,
        context: &Context,
    ) -> Result<(), Refusal> {
        if !context.policies.slot(slot)?.channel.has_asides() || self.shown.contains_key(&slot) {
            return Err(Reason::Malformed.because("something is shown that no proof is about"));
        }
        let memory = memory.map(|after| Step {
            before: self.memories.insert(slot, after).unwrap_or_default(),
            after,
        });
        self.shown.insert(slot, SideInputs { memory, evaluation });
        Ok(())
    }

    pub fn proof(
        &mut self,
        proof: Proof,
        kind: Kind,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let slot = proof.slot;
        let given = RecordProof {
            proof,
            kind,
            shown: self.shown.remove(&slot).unwrap_or_default(),
        };
        let policy = context.policies.slot(slot)?;
        if let Some(index) = self.unproved.iter().position(|it| it.slots.contains(&slot)) {
            let job = self.unproved[index].job(policy, given, &mut self.backlogs)?;
            context.check(job);
            if self.unproved[index].slots.is_empty() {
                self.unproved.remove(index);
                context.queue.repay();
            }
        } else if policy.needs_proof(self.sequence)
            && self.ahead.iter().all(|it| it.proof.slot != slot)
        {
            self.ahead.push(given);
        } else {
            return Err(Reason::Malformed.because("a proof has no record"));
        }
        Ok(())
    }

    /// Once no backlog holds anything, every byte so far belongs to an allowed request.
    pub fn request(
        &mut self,
        after: Scalar,
        proof: Proof,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let policy = context.policies.slot(proof.slot)?;
        if !self.backlogs.0.contains_key(&proof.slot) {
            return Err(Reason::Malformed.because("a request's proof has no backlog"));
        }
        let step = self.backlogs.step(policy, proof.slot, after)?;
        let job = Verification::new(
            policy,
            Statement::Request(self.cipher, step, context.policies.host()?),
            proof,
            now,
        )?;
        context.check(job);
        context.queue.withhold(!self.backlogs.0.is_empty());
        Ok(())
    }

    /// Whether the next record must wait for verification, to keep the debt within its count.
    pub fn must_wait(&self, context: &Context) -> bool {
        let debt = context.queue.debt;
        let audit = context.policies.audit();
        audit.is_some_and(|audit| debt >= audit.records.into() && debt > self.unproved.len())
    }

    pub fn record(
        &mut self,
        record: Record,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let sequence = self.sequence;
        let mut entry = self.entry(&record, context, now)?;
        protocol::count(entry.public.ciphertext.len(), context, now)?;
        if let Some(exchange) = &mut context.exchange {
            exchange.note_request(&entry.public);
        }
        let audit = context.policies.audit();
        let is_exempt = entry.slots.is_empty();
        for given in std::mem::take(&mut self.ahead) {
            let job = entry.job(
                context.policies.slot(given.proof.slot)?,
                given,
                &mut self.backlogs,
            )?;
            context.check(job);
        }
        context.queue.withhold(!self.backlogs.0.is_empty());
        match (audit, entry.slots.first()) {
            (None, None) => context.queue.release(record.into_bytes()),
            (None, Some(&slot)) => {
                let name = &context.policies.slot(slot)?.name;
                return Err(Reason::Unproved
                    .because(format!("record {sequence} has no proof for policy {name}")));
            }
            (Some(audit), _) if !is_exempt && context.queue.debt >= audit.records.into() => {
                return Err(Reason::Overdue.because(format!(
                    "record {sequence} came while {} records had no proof",
                    audit.records
                )));
            }
            (Some(_), owed) => {
                context.send_to_server(record.into_bytes());
                context.queue.records += 1;
                context.queue.debt += usize::from(!is_exempt);
                match owed {
                    Some(_) => self.unproved.push(entry),
                    None if is_exempt => {}
                    None => context.queue.repay(),
                }
            }
        }
        self.sequence += 1;
        Ok(())
    }

    /// The sequence number and time of the oldest forwarded record whose proofs have not come.
    pub fn oldest_unproved(&self) -> Option<(u64, Instant)> {
        self.unproved
            .first()
            .map(|it| (it.public.sequence, it.came))
    }

    fn entry(
        &mut self,
        record: &Record,
        context: &Context,
        now: Instant,
    ) -> Result<Unproved, Refusal> {
        let sequence = self.sequence;
        let mut public =
            RecordPublic::new(self.cipher, record.payload(), sequence, self.commitment)
                .map_err(|error| Reason::Malformed.because(error.to_string()))?
                .offering_http2(context.offers_http2);
        public.server_name = context.policies.host()?;
        let (length, mut slots) = (public.ciphertext.len(), Vec::new());
        for (slot, policy) in (0..).zip(context.policies.slots()) {
            let channel = &policy.channel;
            if channel.coverage == Coverage::EveryRecord && length > channel.max_record {
                return Err(Reason::Malformed.because(format!(
                    "record {sequence} has {length} bytes, and the max_record of policy {} is {}",
                    policy.name, channel.max_record
                )));
            }
            if policy.needs_proof(sequence) {
                slots.push(slot);
            }
        }
        Ok(Unproved {
            public,
            pads: self.pads.take(sequence),
            came: now,
            slots,
        })
    }
}
