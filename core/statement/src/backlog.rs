//! The inputs of the append and request circuits, for requests that span or share records.
//!
//! The backlog is the content that has been sent, and that no proved request has yet taken.

use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar};

use crate::input::{self, zero_padded};
use crate::{Cell, CellValue, Channel, Error, RecordPublic, ServerName, Step, TrafficKey};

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

/// A backlog as the client knows it.
pub type Backlog = Cell<UnprovedBytes>;

#[derive(Clone)]
pub struct UnprovedBytes {
    bytes: Zeroizing<Vec<u8>>,
    capacity: usize,
}

impl UnprovedBytes {
    fn packed(&self) -> Vec<Scalar> {
        let mut padded = self.bytes.clone();
        padded.resize(self.capacity, 0);
        input::pack(&padded)
    }
}

impl CellValue for UnprovedBytes {
    fn elements(&self) -> Option<Vec<Scalar>> {
        let length = self.bytes.len() as u64;
        (length > 0).then(|| [vec![length.into()], self.packed()].concat())
    }
}

impl Backlog {
    /// An empty one, if the channel has `max_request`.
    pub fn new(channel: &Channel) -> Option<Self> {
        Some(Self::of(Vec::new(), channel.backlog_len()?))
    }

    fn of(bytes: Vec<u8>, capacity: usize) -> Self {
        let bytes = Zeroizing::new(bytes);
        Self::holding(UnprovedBytes { bytes, capacity })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.value.bytes
    }

    /// The backlog with `content` at its end.
    pub fn with(&self, content: &[u8]) -> Result<Self, Error> {
        let (length, capacity) = (self.bytes().len() + content.len(), self.value.capacity);
        if length > capacity {
            return Err(Error::BacklogFull { length, capacity });
        }
        Ok(Self::of([self.bytes(), content].concat(), capacity))
    }

    /// The backlog without its first `length` bytes.
    pub fn without(&self, length: usize) -> Self {
        let rest = self.bytes().get(length..).unwrap_or_default();
        Self::of(rest.to_vec(), self.value.capacity)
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
            .with(input::BACKLOG, self.value.packed()))
    }

    /// The prover's inputs to the request circuit. `next` is this backlog [without](Self::without) the request.
    pub fn request_witness(
        &self,
        next: &Self,
        max_request: usize,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let length = self.bytes().len().saturating_sub(next.bytes().len());
        if length > max_request {
            return Err(Error::RequestTooLong {
                length,
                max_request,
            });
        }
        let inputs = self.step_to(next).request_inputs(context, roots);
        Ok(self
            .secrets(next, ServerName::claimed_by(self.bytes()).added_to(inputs))
            .with(
                input::BACKLOG,
                zero_padded(self.bytes(), self.value.capacity),
            )
            .with(
                input::PLAINTEXT,
                zero_padded(&self.bytes()[..length], max_request),
            )
            .with(input::CONTENT_LENGTH, [length as u64]))
    }

    fn secrets(&self, next: &Self, inputs: Inputs) -> Inputs {
        inputs
            .with(input::BACKLOG_LENGTH, [self.bytes().len() as u64])
            .with(input::BACKLOG_BLINDINGS, [self.blinding(), next.blinding()])
    }
}
