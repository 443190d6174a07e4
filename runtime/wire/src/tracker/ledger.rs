//! Pairs each application record with a proof for each policy.

use std::time::Instant;

use zkmbc_r1cs::Scalar;
use zkmbc_statement::{
    Cipher, PadPublic, RecordProof, RecordPublic, Report, ResponsePublic, SideMessage, Statement,
    VerifyingMachine, Violation,
};

use super::context::Context;
use super::pads::Pads;
use super::policies::ActivePolicies;
use super::{Finding, Verdict, protocol, task};
use crate::{Proof, Reason, Record, Refusal};

/// A record's proof, and what the client said with it.
struct GivenProof {
    proof: Proof,
    kind: RecordProof,
    side: SideMessage,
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
    fn settle(
        &mut self,
        GivenProof { proof, kind, side }: GivenProof,
        slots: &mut [Slot],
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let policy = context.policies.slot(proof.slot)?;
        self.slots.retain(|&other| other != proof.slot);
        let machine = &mut slots[usize::from(proof.slot)].machine;
        let statement = machine.record(self.public.clone(), kind, side, &self.pads);
        let statement = statement.map_err(|it| policy.refusal(&it))?;
        judge(statement, proof, machine, context, self.came)
    }
}

/// Has a proof verified. If it ends a request, what it reports counts once it and all before it hold.
fn judge(
    statement: Statement,
    proof: Proof,
    machine: &VerifyingMachine,
    context: &mut Context,
    time: Instant,
) -> Result<(), Refusal> {
    let policy = context.policies.slot(proof.slot)?;
    let side = statement
        .side_inputs()
        .filter(|_| policy.plan.reports() && machine.has_judged_request());
    let finding = side.map(|it| Finding::reported(policy, &it.report));
    context.check(statement, proof, time)?;
    finding.into_iter().for_each(|it| context.queue.note(it));
    Ok(())
}

/// Where one policy stands. A reload leaves a connection the same plans in the same slots.
struct Slot {
    machine: VerifyingMachine,
    /// What awaits the next proof.
    side: Option<SideMessage>,
    report: Option<Report>,
    /// The record from which a trial is owed no proofs. Nobody knows where a later request starts.
    conceded: Option<u64>,
}

impl Slot {
    fn take_side(&mut self) -> Result<SideMessage, Refusal> {
        if self.conceded.is_some() {
            return Err(Reason::Malformed.because("a conceded policy takes no more proofs"));
        }
        Ok(SideMessage {
            report: self.report.take().unwrap_or_default(),
            ..self.side.take().unwrap_or_default()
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
    slots: Vec<Slot>,
    /// Proofs of the next record, at most one for each slot.
    ahead: Vec<GivenProof>,
    /// Oldest first. Only audit mode has any.
    unproved: Vec<Unproved>,
}

impl Ledger {
    pub fn new(cipher: Cipher, commitment: Scalar, policies: &ActivePolicies) -> Self {
        let slots = policies.slots().iter().map(|policy| Slot {
            machine: VerifyingMachine::new(policy.plan.clone()),
            side: None,
            report: None,
            conceded: None,
        });
        Self {
            cipher,
            commitment,
            sequence: 0,
            pads: Pads::default(),
            slots: slots.collect(),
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
        let machine = &self.slots[usize::from(proof.slot)].machine;
        let pad = machine.pad(self.cipher, sequence, self.commitment, pad_commitment);
        let pad = pad.map_err(|it| policy.refusal(&it))?;
        self.pads.store(
            pad.clone(),
            self.sequence,
            context.policies.settings().pad_quota,
        )?;
        context.check(Statement::Pad(pad), proof, now)
    }

    pub fn show(&mut self, slot: u8, side: SideMessage, context: &Context) -> Result<(), Refusal> {
        let policy = context.policies.slot(slot)?;
        let earlier = self.slots[usize::from(slot)].side.replace(side);
        match policy.plan.has_side_inputs() && !policy.is_on_bits && earlier.is_none() {
            true => Ok(()),
            false => Err(policy.refusal(&Violation::StraySideInputs)),
        }
    }

    pub fn report(&mut self, slot: u8, report: Report, context: &Context) -> Result<(), Refusal> {
        let policy = context.policies.slot(slot)?;
        let earlier = self.slots[usize::from(slot)].report.replace(report);
        match policy.plan.reports() && earlier.is_none() {
            true => Ok(()),
            false => Err(policy.refusal(&Violation::StraySideInputs)),
        }
    }

    pub fn concede(&mut self, slot: u8, context: &mut Context) -> Result<(), Refusal> {
        let policy = context.policies.slot(slot)?;
        let earlier = self.slots[usize::from(slot)].conceded;
        if !policy.is_trial()
            || earlier.is_some()
            || self.ahead.iter().any(|it| it.proof.slot == slot)
        {
            let name = &policy.name;
            return Err(Reason::Unproved.because(format!("policy {name} cannot be conceded here")));
        }
        self.slots[usize::from(slot)].conceded = Some(self.sequence);
        context.queue.note(Finding::bare(policy, Verdict::Denied));
        context.queue.withhold(self.is_inside_request());
        Ok(())
    }

    pub fn proof(
        &mut self,
        proof: Proof,
        kind: RecordProof,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let slot = proof.slot;
        let is_owed = context.policies.slot(slot)?.plan.needs_proof(self.sequence);
        let side = self.slots[usize::from(slot)].take_side()?;
        let given = GivenProof { proof, kind, side };
        if let Some(index) = self.unproved.iter().position(|it| it.slots.contains(&slot)) {
            self.unproved[index].settle(given, &mut self.slots, context)?;
            if self.unproved[index].slots.is_empty() {
                self.unproved.remove(index);
                context.queue.repay();
            }
        } else if is_owed && self.ahead.iter().all(|it| it.proof.slot != slot) {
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
        let (policy, host) = (context.policies.slot(proof.slot)?, context.policies.host()?);
        let slot = &mut self.slots[usize::from(proof.slot)];
        let side = slot.take_side()?;
        let statement = slot.machine.request(self.cipher, after, side, host);
        let statement = statement.map_err(|it| policy.refusal(&it))?;
        judge(statement, proof, &slot.machine, context, now)?;
        context.queue.withhold(self.is_inside_request());
        Ok(())
    }

    pub fn response(
        &self,
        public: ResponsePublic,
        proof: Proof,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let (policy, revealed) = (context.policies.slot(proof.slot)?, &public.revealed);
        let attest = task::attest(policy, revealed, &proof, context.policies.server(), now)?;
        let statement = self.slots[usize::from(proof.slot)].machine.response(public);
        context.check(statement, proof, now)?;
        context.queue.task(attest);
        Ok(())
    }

    fn is_inside_request(&self) -> bool {
        !self
            .slots
            .iter()
            .all(|it| it.conceded.is_some() || it.machine.is_between_requests())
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
            entry.settle(given, &mut self.slots, context)?;
        }
        context.queue.withhold(self.is_inside_request());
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
        context: &mut Context,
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
            if let Some(first) = self.slots[usize::from(slot)].conceded {
                if sequence > first {
                    context.queue.note(Finding::bare(policy, Verdict::Unproved));
                }
                continue;
            }
            if let Some(most) = policy.plan.longest_record().filter(|&most| length > most) {
                return Err(Reason::Malformed.because(format!(
                    "record {sequence} has {length} bytes, and the max_record of policy {} is {most}",
                    policy.name
                )));
            }
            if policy.plan.needs_proof(sequence) {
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
