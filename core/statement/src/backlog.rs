//! The inputs of the append and request circuits, for requests that span or share records.
//!
//! The backlog is the content that has been sent, and that no proved request has yet taken.

use std::fmt;

use ff::Field;
use rand_core::OsRng;
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar, scalar};

use crate::input::{self, zero_padded};
use crate::{Channel, Error, RecordPublic, ServerName, TrafficKey};

/// The commitments to the backlog before and after one proof. That of an empty one is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub before: Scalar,
    pub after: Scalar,
}

impl Step {
    /// The verifier's inputs to the append circuit.
    pub fn append_inputs(
        &self,
        record: &RecordPublic,
        channel: &Channel,
        context: Scalar,
    ) -> Result<Inputs, Error> {
        Ok(record
            .inputs(channel, context, &[])?
            .with(input::BACKLOG_COMMITMENTS, [self.before, self.after]))
    }

    /// The verifier's inputs to the request circuit.
    pub fn request_inputs(&self, context: Scalar, roots: &[Scalar]) -> Inputs {
        Inputs::new()
            .with(input::CONTEXT, [context])
            .with(input::ROOTS, roots.iter().copied())
            .with(input::BACKLOG_COMMITMENTS, [self.before, self.after])
    }
}

/// A backlog as the client knows it, and what hides it.
#[derive(Clone)]
pub struct Backlog {
    bytes: Zeroizing<Vec<u8>>,
    blinding: Zeroizing<[u8; 32]>,
    capacity: usize,
}

impl Backlog {
    /// An empty one, if the channel has `max_request`.
    pub fn new(channel: &Channel) -> Option<Self> {
        Some(Self::holding(Vec::new(), channel.backlog_len()?))
    }

    fn holding(bytes: Vec<u8>, capacity: usize) -> Self {
        Self {
            bytes: Zeroizing::new(bytes),
            blinding: Zeroizing::new(scalar::to_bytes(&Scalar::random(OsRng))),
            capacity,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The backlog with `content` at its end.
    pub fn with(&self, content: &[u8]) -> Result<Self, Error> {
        let (length, capacity) = (self.bytes.len() + content.len(), self.capacity);
        if length > capacity {
            return Err(Error::BacklogFull { length, capacity });
        }
        Ok(Self::holding([&self.bytes, content].concat(), capacity))
    }

    /// The backlog without its first `length` bytes.
    pub fn without(&self, length: usize) -> Self {
        Self::holding(
            self.bytes.get(length..).unwrap_or_default().to_vec(),
            self.capacity,
        )
    }

    /// What the verifier is told of going from this backlog to `next`.
    pub fn step_to(&self, next: &Self) -> Step {
        Step {
            before: self.commitment(),
            after: next.commitment(),
        }
    }

    /// The prover's inputs to the append circuit. `next` is this backlog [with](Self::with) the record's content.
    pub fn append_witness(
        &self,
        next: &Self,
        record: &RecordPublic,
        channel: &Channel,
        context: Scalar,
        key: &TrafficKey,
    ) -> Result<Inputs, Error> {
        let inputs = self.step_to(next).append_inputs(record, channel, context)?;
        Ok(self
            .secrets(
                next,
                inputs.merged(&record.witness(channel, context, &[], key)?),
            )
            .with(input::BACKLOG, self.packed()))
    }

    /// The prover's inputs to the request circuit. `next` is this backlog [without](Self::without) the request.
    pub fn request_witness(
        &self,
        next: &Self,
        max_request: usize,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let length = self.bytes.len().saturating_sub(next.bytes.len());
        if length > max_request {
            return Err(Error::RequestTooLong {
                length,
                max_request,
            });
        }
        let inputs = self.step_to(next).request_inputs(context, roots);
        Ok(self
            .secrets(next, ServerName::claimed_by(&self.bytes).added_to(inputs))
            .with(input::BACKLOG, zero_padded(&self.bytes, self.capacity))
            .with(
                input::PLAINTEXT,
                zero_padded(&self.bytes[..length], max_request),
            )
            .with(input::CONTENT_LENGTH, [length as u64]))
    }

    fn secrets(&self, next: &Self, inputs: Inputs) -> Inputs {
        inputs
            .with(input::BACKLOG_LENGTH, [self.bytes.len() as u64])
            .with(input::BACKLOG_BLINDINGS, [self.blinding(), next.blinding()])
    }

    fn blinding(&self) -> Scalar {
        scalar::from_bytes(*self.blinding).expect("it was a field element")
    }

    fn packed(&self) -> Vec<Scalar> {
        let mut padded = self.bytes.clone();
        padded.resize(self.capacity, 0);
        input::pack(&padded)
    }

    fn commitment(&self) -> Scalar {
        match self.bytes.len() as u64 {
            0 => Scalar::ZERO,
            length => input::hash_chain(
                self.blinding(),
                &[vec![length.into()], self.packed()].concat(),
            ),
        }
    }
}

impl fmt::Debug for Backlog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Backlog(..)")
    }
}
