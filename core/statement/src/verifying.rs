//! The verifying machine: from what a client says of its records to the statements that it must prove.

use std::sync::Arc;

use zkmbc_r1cs::Scalar;

use crate::cell::CellCommitment;
use crate::private::Evaluation;
use crate::stream::{Misplaced, Piece, Position};
use crate::{
    Cipher, Conflict, Feature, Framing, PadPublic, Plan, RecordPublic, Report, RequestPublic,
    ResponsePublic, ServerName, SideInputs, Statement, conflict,
};

/// Follows one connection under one plan. It verifies nothing itself: a record may pass once
/// every statement so far is proved, and the machine [is between requests](Self::is_between_requests).
#[derive(Debug)]
pub struct VerifyingMachine {
    plan: Arc<Plan>,
    backlog: CellCommitment,
    search: CellCommitment,
    /// Those of the first record, which a response's proof reads again.
    first_side: SideInputs,
    position: Position,
}

/// How a client says that it proves a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordProof {
    Whole,
    Online,
    /// With the commitment to the backlog afterwards.
    Append(Scalar),
    Piece(Piece),
}

/// The client's part of [`SideInputs`]. Where the search stood before is not its to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideMessage {
    /// The commitment to the search afterwards.
    pub memory: Option<Scalar>,
    pub evaluation: Option<Evaluation>,
    pub report: Report,
}

/// A step that the plan does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("the channel has no max_request, so each record must be one whole request")]
    NoBacklog,
    #[error("over HTTP/2 each record must be one whole request ({0})")]
    AppendOverHttp2(Conflict),
    #[error("record {0} goes on with an unfinished request, and is proved as a whole one")]
    Unfinished(u64),
    #[error("a request's proof has no backlog")]
    EmptyBacklog,
    #[error("something is shown that no proof is about")]
    StraySideInputs,
    #[error("records are proved as pieces of a stream if the policy streams, and only then")]
    WrongForm,
    #[error(transparent)]
    Misplaced(#[from] Misplaced),
    #[error("the channel has no pads")]
    NoPads,
    #[error("record {0} has no pad")]
    MissingPad(u64),
    #[error("record {sequence} has {length} bytes, and its pad covers {covered}")]
    ShortPad {
        sequence: u64,
        length: usize,
        covered: usize,
    },
}

impl VerifyingMachine {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self {
            plan,
            backlog: CellCommitment::default(),
            search: CellCommitment::default(),
            first_side: SideInputs::default(),
            position: Position::default(),
        }
    }

    /// Whether every byte so far belongs to a request that has its statement. Of a stream, only a
    /// head must be whole.
    pub fn is_between_requests(&self) -> bool {
        self.backlog.is_empty() && !matches!(self.position, Position::InHead { .. })
    }

    /// Whether the latest piece of a stream was the last of its request that a check could read.
    pub fn has_judged_request(&self) -> bool {
        matches!(
            self.position,
            Position::Between | Position::InWebSocket { is_first: true }
        )
    }

    /// The plan, and not the client, gives a pad its length.
    pub fn pad(
        &self,
        cipher: Cipher,
        sequence: u64,
        commitment: Scalar,
        pad_commitment: Scalar,
    ) -> Result<PadPublic, Violation> {
        Ok(PadPublic {
            cipher,
            length: self.plan.pad_length(cipher).ok_or(Violation::NoPads)?,
            sequence,
            commitment,
            pad_commitment,
        })
    }

    /// Call it for the records in their order, which is then the order that the cells see.
    /// `pads` are those of this record.
    pub fn record(
        &mut self,
        mut record: RecordPublic,
        proof: RecordProof,
        side: SideMessage,
        pads: &[PadPublic],
    ) -> Result<Statement, Violation> {
        let pad = match proof {
            RecordProof::Piece(piece) if self.plan.streams() => {
                let (length, searches) = (record.ciphertext.len(), self.plan.searches_body());
                record.piece = Some(self.position.advance(piece, length, searches)?);
                None
            }
            RecordProof::Piece(_) => return Err(Violation::WrongForm),
            _ if self.plan.streams() => return Err(Violation::WrongForm),
            RecordProof::Append(after) => return self.append(record, after, &side),
            _ if !self.is_between_requests() => return Err(Violation::Unfinished(record.sequence)),
            RecordProof::Online => Some(self.pad_of(&record, pads)?),
            RecordProof::Whole => None,
        };
        record.shown = self.side_inputs(side);
        if record.sequence == 0 {
            self.first_side = record.shown.clone();
        }
        Ok(match pad {
            Some(pad) => Statement::Online(record, pad),
            None => Statement::Record(record),
        })
    }

    /// `after` is the commitment to what the request leaves of the backlog.
    pub fn request(
        &mut self,
        cipher: Cipher,
        after: Scalar,
        side: SideMessage,
        server_name: Option<ServerName>,
    ) -> Result<Statement, Violation> {
        if self.is_between_requests() {
            return Err(Violation::EmptyBacklog);
        }
        Ok(Statement::Request(RequestPublic {
            cipher,
            backlog: self.backlog.advance(after),
            server_name,
            side: self.side_inputs(side),
        }))
    }

    pub fn response(&self, mut public: ResponsePublic) -> Statement {
        public.request.shown = self.first_side.clone();
        Statement::Response(public)
    }

    fn append(
        &mut self,
        record: RecordPublic,
        after: Scalar,
        side: &SideMessage,
    ) -> Result<Statement, Violation> {
        let is_http2 = self.plan.framing(record.offers_http2) == Framing::Http2;
        if let Some(conflict) = conflict(Feature::Http2, Feature::MaxRequest).filter(|_| is_http2) {
            return Err(Violation::AppendOverHttp2(conflict));
        }
        if !self.plan.has(Feature::MaxRequest) {
            return Err(Violation::NoBacklog);
        }
        if *side != SideMessage::default() {
            return Err(Violation::StraySideInputs);
        }
        Ok(Statement::Append(record, self.backlog.advance(after)))
    }

    fn side_inputs(
        &mut self,
        SideMessage {
            memory,
            evaluation,
            report,
        }: SideMessage,
    ) -> SideInputs {
        SideInputs {
            memory: memory.map(|after| self.search.advance(after)),
            evaluation,
            report,
        }
    }

    fn pad_of(&self, record: &RecordPublic, pads: &[PadPublic]) -> Result<PadPublic, Violation> {
        let (sequence, length) = (record.sequence, record.ciphertext.len());
        let wanted = self.plan.pad_length(record.cipher);
        match pads.iter().find(|pad| Some(pad.length) == wanted) {
            Some(pad) if length <= pad.length => Ok(pad.clone()),
            Some(pad) => Err(Violation::ShortPad {
                sequence,
                length,
                covered: pad.length,
            }),
            None => Err(Violation::MissingPad(sequence)),
        }
    }
}

impl From<&SideInputs> for SideMessage {
    fn from(side: &SideInputs) -> Self {
        Self {
            memory: side.memory.map(|it| it.after),
            evaluation: side.evaluation.clone(),
            report: side.report.clone(),
        }
    }
}
