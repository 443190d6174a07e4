//! Messages between client and middlebox, carried in records of their own type.

mod announcement;
mod codec;
mod exchange;
mod fetch;
mod opening;
mod piece;
mod reader;

use std::time::Duration;

use zkmbc_bundle::Manifest;
use zkmbc_r1cs::scalar;
use zkmbc_statement::private::Evaluation;
use zkmbc_statement::stream::Piece;
use zkmbc_statement::{PadPublic, Report, ResponsePublic, SideInputs, Statement, Step};

pub use self::announcement::{Announcement, Audit, ListName, Offer, OlderList};
pub use self::exchange::ExchangeFrame;
pub use self::fetch::{Chunk, Fetch, FileName, MAX_CHUNK};
pub use self::opening::Binding;
pub use self::reader::FrameReader;
use crate::Refusal;
use crate::cursor::Cursor;

const VERSION: u8 = 1;
/// The most that a body holds besides its proof, or its piece of a file.
pub(crate) const MAX_FIELDS: usize = 4096;
/// No message of an association is longer, and no chunk or proof.
pub(crate) const MAX_CORRELATION: usize = 576 * 1024;
pub(crate) const MAX_BODY: usize = MAX_CORRELATION + MAX_FIELDS;

const FIRST_OPTIONAL: u8 = 128;

/// A proof, and the bundle that it was made with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    /// The policy's place in the [`Announcement`].
    pub slot: u8,
    /// The bundle's list version.
    pub list_version: u64,
    /// In the backend's format.
    pub bytes: Vec<u8>,
}

impl Proof {
    /// A proof made with the bundle of `manifest`.
    pub fn new(slot: u8, manifest: &Manifest, bytes: Vec<u8>) -> Self {
        Self {
            slot,
            list_version: manifest.list_version,
            bytes,
        }
    }

    fn after(&self, fields: &[&[u8]]) -> Vec<u8> {
        let version = self.list_version.to_be_bytes();
        [fields, &[&[self.slot], &version, &self.bytes]]
            .concat()
            .concat()
    }

    fn read(body: &mut Cursor) -> Option<Self> {
        Some(Self {
            slot: body.u8()?,
            list_version: body.u64()?,
            bytes: body.rest().to_vec(),
        })
    }
}

/// One message. The server sees none of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// From the middlebox, before the server's hello, and again when its rules change.
    Announcement(Announcement),
    /// From the middlebox, after each announcement: every list that it accepts.
    Lists(Vec<ListName>),
    /// From the middlebox, before it closes.
    Refusal(Refusal),
    /// From the client, once: binds its key to the handshake, for every policy of the hop.
    Opening {
        /// What it binds.
        binding: Binding,
        /// See [`InnerStates`](zkmbc_statement::InnerStates).
        inner_states: Vec<u8>,
        /// See [`Disclosure`](zkmbc_statement::Disclosure). An opening without one is refused.
        disclosure: Option<Vec<u8>>,
        /// For the opening circuit.
        proof: Proof,
    },
    /// From the client: takes the place of [`Frame::Opening`] if a policy has `opening baseline`.
    BaselineOpening {
        /// What it binds.
        binding: Binding,
        /// The client's handshake traffic secret.
        client_secret: Vec<u8>,
        /// For that policy's baseline opening circuit.
        proof: Proof,
    },
    /// From the client, after a ClientHello that offers early data: binds the early key to it.
    EarlyOpening {
        /// The commitment to that key, a little-endian field element.
        commitment: [u8; 32],
        /// Of the first pre-shared key.
        binder_key: Vec<u8>,
        /// For the early opening circuit.
        proof: Proof,
    },
    /// From the client: in place of [`Frame::Record`], adds the next record to the policy's backlog.
    Append {
        /// The commitment to the backlog afterwards, a little-endian field element.
        backlog: [u8; 32],
        /// For the append circuit.
        proof: Proof,
    },
    /// From the client: takes an allowed request from the policy's backlog.
    Request {
        /// The commitment to what is left, which is zero if nothing is.
        backlog: [u8; 32],
        /// For the request circuit.
        proof: Proof,
    },
    /// From the client: the whole proof of the first record that has none for this policy.
    Record(Proof),
    /// From the client: takes the place of [`Frame::Record`] if the policy streams.
    Piece(Piece, Proof),
    /// From the client: commits to the keystream of a record that is not yet sent.
    Pad {
        /// That record's sequence number.
        sequence: u64,
        /// The blinded commitment to the pad, a little-endian field element.
        commitment: [u8; 32],
        /// For the pad circuit.
        proof: Proof,
    },
    /// From the client: like [`Frame::Record`], from the record's pad.
    Online(Proof),
    /// From the client: what its next proof of a policy's checks is about, besides the plaintext.
    Shown {
        /// The policy's place in the [`Announcement`].
        slot: u8,
        /// The commitment to the memory afterwards, a little-endian field element.
        memory: Option<[u8; 32]>,
        /// From a [`Frame::Evaluated`].
        evaluation: Option<Evaluation>,
    },
    /// From the client: what its next proof of a policy's checks tells the middlebox.
    Report {
        /// The policy's place in the [`Announcement`].
        slot: u8,
        /// A trial's verdict, and the values for the log.
        report: Report,
    },
    /// From the client: admits that the trial in this slot denies the next record, of which nothing
    /// can be proved. The connection owes that policy no more proofs.
    Concede(u8),
    /// From the middlebox: other policies may apply after this time.
    Period(Duration),
    /// From the client: asks for a private list's key to be applied to blinded points.
    Evaluate {
        /// The policy's place in the [`Announcement`].
        slot: u8,
        /// See [`Blinded::points`](zkmbc_statement::private::Blinded::points).
        points: Vec<u8>,
    },
    /// From the middlebox: answers one [`Frame::Evaluate`].
    Evaluated(Evaluation),
    /// From the client: makes the [`Frame::Opening`] that follows a duplex one, with this commitment to the server's key.
    ServerKey([u8; 32]),
    /// From the client, once: asks for an attestation of the response to its first request.
    Response {
        /// How many of the server's records lie between its Finished and the response.
        first: u8,
        /// How many records the response has.
        count: u8,
        /// The value of each field that the policy reveals.
        revealed: Vec<String>,
        /// For the response circuit.
        proof: Proof,
    },
    /// Under a policy that attests to an exchange, these take the place of all proofs.
    Exchange(ExchangeFrame),
    /// From the middlebox: answers [`Frame::Response`] or an exchange's last proof, in JSON.
    Attestation(Vec<u8>),
    /// From the client: asks for a piece of a prover bundle or a delta.
    Fetch(Fetch),
    /// From the middlebox: answers one [`Frame::Fetch`].
    Chunk(Chunk),
    /// From a middlebox whose policies are on bits, after its first announcement: a random name
    /// that it keeps until it stops.
    Instance([u8; 16]),
    /// From the client, before its opening on bits: names the connection's association.
    Associate {
        /// The client chooses it at random, anew for each connection.
        name: [u8; 16],
        /// Set to go on with an association: its last name, and the number of its next unspent batch.
        earlier: Option<([u8; 16], u64)>,
    },
    /// From the middlebox: answers an [`Frame::Associate`] that names an earlier association.
    Associated {
        /// If not, the connection has a new one.
        is_resumed: bool,
    },
    /// A message of the association. Each of the client's gets one reply.
    Correlation(Vec<u8>),
    /// From the client: takes the place of [`Frame::Opening`] if the policies are on bits.
    BitsOpening {
        /// See [`Binding::record`].
        record: u32,
        /// See [`Binding::offset`].
        offset: u16,
        /// The client's handshake traffic secret, and the transcript's hash.
        disclosure: [Vec<u8>; 2],
        /// For the opening circuit.
        proof: Proof,
    },
    /// A kind that this release does not know. See [`Frame::is_optional`].
    Unknown {
        /// The number in its header.
        kind: u8,
        /// What follows its header.
        body: Vec<u8>,
    },
}

impl Frame {
    /// The frames that tell a middlebox of a statement and its proof, in order.
    pub fn carrying(statement: &Statement, proof: Proof) -> Vec<Self> {
        let slot = proof.slot;
        let side = |it: &SideInputs| Self::shown(slot, it.clone());
        let (before, frame) = match statement {
            Statement::Opening(public) => (Self::server_key(public), Self::opening(public, proof)),
            Statement::BaselineOpening(public) => (None, Self::baseline_opening(public, proof)),
            Statement::EarlyOpening(public) => (None, Self::early_opening(public, proof)),
            Statement::Record(record) => (side(&record.shown), Self::Record(proof)),
            Statement::Pad(public) => (None, Self::pad(public, proof)),
            Statement::Online(record, _) => (side(&record.shown), Self::Online(proof)),
            Statement::Append(_, step) => (None, Self::append(step, proof)),
            Statement::Request(it) => (side(&it.side), Self::request(&it.backlog, proof)),
            Statement::Response(public) => (None, Self::response(public, proof)),
        };
        let report = Self::report(slot, statement);
        before.into_iter().chain(report).chain([frame]).collect()
    }

    /// The frame that goes before a proof which tells more than "allowed".
    pub fn report(slot: u8, statement: &Statement) -> Option<Self> {
        let report = statement.side_inputs()?.report.clone();
        (report != Report::default()).then_some(Self::Report { slot, report })
    }

    /// The frame for a statement on bits, which shows no commitment. It follows any [`Self::report`].
    /// `None` for a statement that has no such form.
    pub fn carrying_on_bits(statement: &Statement, proof: Proof) -> Option<Self> {
        match statement {
            Statement::Opening(public) => Self::bits_opening(public, proof),
            Statement::Record(record) => Some(match record.piece {
                Some(placed) => Self::Piece(placed.piece(), proof),
                None => Self::Record(proof),
            }),
            Statement::BaselineOpening(_)
            | Statement::EarlyOpening(_)
            | Statement::Pad(_)
            | Statement::Online(..)
            | Statement::Append(..)
            | Statement::Request(_)
            | Statement::Response(_) => None,
        }
    }

    /// The frame that carries the proof of an append.
    pub fn append(step: &Step, proof: Proof) -> Self {
        Self::Append {
            backlog: scalar::to_bytes(&step.after),
            proof,
        }
    }

    /// The frame that carries a request's proof.
    pub fn request(step: &Step, proof: Proof) -> Self {
        Self::Request {
            backlog: scalar::to_bytes(&step.after),
            proof,
        }
    }

    /// The frame that carries a pad's proof.
    pub fn pad(public: &PadPublic, proof: Proof) -> Self {
        Self::Pad {
            sequence: public.sequence,
            commitment: scalar::to_bytes(&public.pad_commitment),
            proof,
        }
    }

    /// The frame that goes before a record's proof, if anything is to be shown.
    pub fn shown(slot: u8, shown: SideInputs) -> Option<Self> {
        (shown.memory.is_some() || shown.evaluation.is_some()).then(|| Self::Shown {
            slot,
            memory: shown.memory.map(|it| scalar::to_bytes(&it.after)),
            evaluation: shown.evaluation,
        })
    }

    /// The frame that carries a response's proof.
    pub fn response(public: &ResponsePublic, proof: Proof) -> Self {
        Self::Response {
            first: public.tickets.len() as u8,
            count: public.records.len() as u8,
            revealed: public.revealed.clone(),
            proof,
        }
    }

    /// Whether this is an unknown frame that its receiver may skip.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Unknown { kind, .. } if *kind >= FIRST_OPTIONAL)
    }
}

/// The inverse of [`Cursor::optional`].
fn write_optional(body: &mut Vec<u8>, value: Option<impl AsRef<[u8]>>) {
    body.push(value.is_some().into());
    if let Some(value) = value {
        body.extend(value.as_ref());
    }
}
