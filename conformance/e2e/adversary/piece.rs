//! An exchange as pieces with named fields. They are encoded here, from the manual's tables, so
//! that the search can write what the product's own types cannot hold.

use std::time::Instant;

use zkmbc_r1cs::{Scalar, scalar};
use zkmbc_statement::TrafficKey;
use zkmbc_wire::Tracker;

pub const HANDSHAKE: u8 = 22;
pub const APPLICATION_DATA: u8 = 23;
const FRAME: u8 = 122;

/// It decides how a field is encoded, and which changes suit it.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A number that all frames have, and that is no part of a statement.
    Envelope,
    Number,
    /// A field element of the client's choice.
    Commitment,
    Fixed,
    /// Bytes behind their length.
    Vector,
    /// Bytes whose length the record gives.
    Open,
    /// Never changed: TLS's own bytes, and the place of a proof.
    Opaque,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub bytes: Vec<u8>,
    /// Set once a change or a repair has chosen its value.
    pub is_settled: bool,
}

impl Field {
    pub fn new(name: &'static str, shape: Shape, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name,
            shape,
            bytes: bytes.into(),
            is_settled: false,
        }
    }

    pub fn commitment(value: Scalar) -> Self {
        Self::new("commitment", Shape::Commitment, scalar::to_bytes(&value))
    }

    fn encode(&self) -> Vec<u8> {
        match self.shape {
            Shape::Vector => vector(&self.bytes),
            _ => self.bytes.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    FromServer,
    /// A record of the client's handshake.
    Handshake,
    Frame,
    /// A record that is sealed as it is sent.
    Record,
}

#[derive(Clone, PartialEq)]
pub struct Piece {
    pub name: &'static str,
    pub kind: Kind,
    pub fields: Vec<Field>,
}

impl Piece {
    pub fn recorded(is_client: bool, bytes: Vec<u8>) -> Self {
        let (name, kind) = match is_client {
            true => ("handshake record", Kind::Handshake),
            false => ("server's record", Kind::FromServer),
        };
        let fields = vec![Field::new("bytes", Shape::Opaque, bytes)];
        Self { name, kind, fields }
    }

    pub fn frame(name: &'static str, kind: u8, body: impl IntoIterator<Item = Field>) -> Self {
        let header = [
            ("split", 0),
            ("error in the length", 0),
            ("version", 1),
            ("kind", kind),
            ("hop", 0),
        ];
        let header = header.map(|(name, value)| Field::new(name, Shape::Envelope, [value]));
        Self {
            name,
            kind: Kind::Frame,
            fields: header.into_iter().chain(body).collect(),
        }
    }

    /// The proof itself is made once the tracker has said what it must show.
    pub fn with_proof(mut self, list_version: u64) -> Self {
        self.fields.extend([
            Field::new("slot", Shape::Envelope, [0]),
            Field::new("list version", Shape::Envelope, list_version.to_be_bytes()),
            Field::new("proof", Shape::Opaque, [0; 64]),
        ]);
        self
    }

    pub fn record(content: &[u8], inner_type: u8) -> Self {
        Self {
            name: "record",
            kind: Kind::Record,
            fields: vec![
                Field::new("error in the sequence number", Shape::Number, [0]),
                Field::new("content", Shape::Open, content),
                Field::new("inner type", Shape::Number, [inner_type]),
                Field::new("padding", Shape::Open, []),
            ],
        }
    }

    /// Gives it to the tracker from its own side, and counts it in `sequence`.
    pub fn feed(&self, tracker: &mut Tracker, key: &TrafficKey, sequence: &mut u64, now: Instant) {
        let bytes = self.encode(key, *sequence);
        *sequence += u64::from(self.kind == Kind::Record);
        match self.kind {
            Kind::FromServer => tracker.server_bytes(&bytes, now),
            Kind::Handshake | Kind::Frame | Kind::Record => tracker.client_bytes(&bytes, now),
        }
    }

    /// `sequence` counts the pieces of [`Kind::Record`] before it.
    pub fn encode(&self, key: &TrafficKey, sequence: u64) -> Vec<u8> {
        let bytes = Vec::from_iter(self.fields.iter().flat_map(Field::encode));
        match (self.kind, &bytes[..]) {
            (Kind::Frame, &[split, error, version, kind, hop, ref body @ ..]) => {
                let length = (body.len() as u32).wrapping_add_signed((error as i8).into());
                let frame = [&[version, kind, hop], &length.to_be_bytes()[..], body].concat();
                let (first, second) = frame.split_at(usize::from(split) % frame.len());
                let parts = first.chunks(1 << 14).chain(second.chunks(1 << 14));
                parts
                    .flat_map(|it| [vec![FRAME, 3, 3], vector(it)].concat())
                    .collect()
            }
            (Kind::Record, &[error, ref content @ .., last]) => {
                let sequence = sequence.wrapping_add_signed((error as i8).into());
                key.seal_as(sequence, content, last).unwrap()
            }
            _ => bytes,
        }
    }
}

fn vector(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

/// What a key encrypts the first `length` bytes of a record with.
pub fn keystream(key: &TrafficKey, sequence: u64, length: usize) -> Vec<u8> {
    key.seal(sequence, &vec![0; length]).unwrap()[5..][..length].to_vec()
}

pub fn xor(left: &[u8], right: &[u8]) -> Vec<u8> {
    left.iter().zip(right).map(|(a, b)| a ^ b).collect()
}
