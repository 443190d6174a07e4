//! What every state of a connection works on.

use std::collections::VecDeque;
use std::time::Instant;

use zkmbc_r1cs::{Scalar, scalar};
use zkmbc_statement::Statement;

use super::association::Associated;
use super::exchange::Exchange;
use super::policies::ActivePolicies;
use super::queue::Queue;
use super::{Action, CallerTask};
use crate::rules::Owner;
use crate::{ContentType, Frame, Proof, Reason, Record, Refusal, Verification};

pub(super) struct Context {
    pub policies: ActivePolicies,
    pub queue: Queue,
    pub actions: VecDeque<Action>,
    /// Whether the first ClientHello offered [`ALPN`](crate::ALPN).
    pub client_reads_frames: bool,
    /// Whether it offered `h2`, which the server may then have chosen.
    pub offers_http2: bool,
    /// Whether the handshake failed only by its cipher, which the announcement lets the client mend.
    pub has_wrong_cipher: bool,
    /// Set under a policy with `max_response`, until the client asks for its attestation.
    pub exchange: Option<Box<Exchange>>,
    /// Counted only where the server may speak another protocol.
    pub content_sent: usize,
    pub client: Owner,
    /// Set under policies on bits, once the client has named its association.
    pub associated: Option<Box<Associated>>,
    changed_cipher_spec: bool,
}

impl Context {
    pub fn new(policies: ActivePolicies) -> Self {
        Self {
            policies,
            queue: Queue::default(),
            actions: VecDeque::new(),
            client_reads_frames: false,
            offers_http2: false,
            has_wrong_cipher: false,
            exchange: None,
            content_sent: 0,
            client: None,
            associated: None,
            changed_cipher_spec: false,
        }
    }

    pub fn send_to_server(&mut self, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.actions.push_back(Action::ToServer(bytes));
        }
    }

    /// Sends what needs no proof here, in its place. Out of order, a frame could land inside
    /// Finished, and the next hop would then cut the stream into other records than this one.
    pub fn pass_on(&mut self, bytes: Vec<u8>) {
        match self.policies.audit().filter(|_| !self.queue.has_bytes()) {
            Some(_) => self.send_to_server(bytes),
            None => self.queue.forward(bytes),
        }
    }

    pub fn send_to_client(&mut self, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            self.actions.push_back(Action::ToClient(bytes));
        }
    }

    pub fn announce(&mut self, now: Instant) {
        if let Some(announcement) = self.policies.announcement(now) {
            let frames = [
                Frame::Announcement(announcement),
                Frame::Lists(self.policies.list_names(now)),
            ];
            self.send_to_client(frames.map(|it| it.encode(0)).concat());
            self.announce_period();
        }
    }

    /// Tells the client when its cache and its own verdicts may be out of date.
    pub fn announce_period(&mut self) {
        if let Some(left) = self.policies.period().filter(|_| self.client_reads_frames) {
            self.send_to_client(Frame::Period(left).encode(0));
        }
    }

    pub fn announce_closing(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.policies.closing, true) {
            self.announce(now);
        }
    }

    /// Tells a client which of its associations could serve here.
    pub fn introduce(&mut self) {
        if self.policies.are_on_bits() {
            self.send_to_client(Frame::Instance(self.policies.associations().instance).encode(0));
        }
    }

    pub fn associate(
        &mut self,
        name: [u8; 16],
        earlier: Option<([u8; 16], u64)>,
    ) -> Result<(), Refusal> {
        if !self.policies.are_on_bits() || self.associated.is_some() {
            return Err(Reason::Malformed.because("an association has no place here"));
        }
        let (all, slots) = (self.policies.associations(), self.policies.slots().len());
        let (associated, is_resumed) = Associated::new(all, (self.client, name), earlier, slots)?;
        self.associated = Some(associated.into());
        if earlier.is_some() {
            self.send_to_client(Frame::Associated { is_resumed }.encode(0));
        }
        Ok(())
    }

    pub fn correlate(&mut self, message: Vec<u8>) -> Result<(), Refusal> {
        let associated = self.associated.as_mut().ok_or_else(no_association)?;
        self.queue
            .task(CallerTask::Correlate(associated.correlate(message)?));
        Ok(())
    }

    /// The longest body of a frame for this middlebox.
    pub fn max_body(&self) -> usize {
        match self.associated {
            Some(_) => crate::frame::MAX_BODY,
            None => self.policies.max_body(),
        }
    }

    /// Has the proof verified under the policy of its slot, if its list was accepted at `time`.
    pub fn check(
        &mut self,
        statement: Statement,
        proof: Proof,
        time: Instant,
    ) -> Result<(), Refusal> {
        let (slot, policy) = (proof.slot, self.policies.slot(proof.slot)?);
        let mut job = Verification::new(policy, statement, proof, time)?;
        if policy.is_on_bits {
            let associated = self.associated.as_mut().ok_or_else(no_association)?;
            job.lease(|bundle, statement, proof| {
                associated.claim((slot, policy), bundle, statement, proof)
            })?;
        }
        self.queue.check(job, &mut self.actions);
        Ok(())
    }

    /// Gives the record back, if it may pass.
    pub fn change_cipher_spec(&mut self, record: Record) -> Result<Vec<u8>, Refusal> {
        if record.payload() != [1] || self.changed_cipher_spec {
            return Err(Reason::Unproved.because("only one ChangeCipherSpec of one byte may pass"));
        }
        self.changed_cipher_spec = true;
        Ok(record.into_bytes())
    }
}

fn no_association() -> Refusal {
    Reason::Malformed.because("correlations and proofs on bits need an association")
}

pub(super) fn out_of_place(side: &str, kind: ContentType) -> Refusal {
    Reason::Malformed.because(format!(
        "the {side} sent a record of type {} out of place",
        kind as u8
    ))
}

pub(super) fn canonical(commitment: [u8; 32]) -> Result<Scalar, Refusal> {
    scalar::from_bytes(commitment)
        .ok_or_else(|| Reason::Malformed.because("a commitment is not a canonical field element"))
}
