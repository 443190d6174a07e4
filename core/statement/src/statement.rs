//! What one proof shows: its circuit, and its public inputs.

use std::fmt;

use zkmbc_r1cs::{Inputs, Scalar};

use crate::{
    BaselinePublic, Cipher, CircuitId, EarlyPublic, Error, Feature, Framing, OpeningPublic,
    PadPublic, Plan, RecordPublic, ResponsePublic, ServerName, SideInputs, Step,
};

/// What ties a proof to one policy and one version of its lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub context: Scalar,
    pub roots: Vec<Scalar>,
    /// The public half of the key of its private lists.
    pub list_key: Option<[u8; 32]>,
}

/// A verifier builds it from bytes that it saw, under the commitment of a verified opening.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Opening(OpeningPublic),
    BaselineOpening(BaselinePublic),
    /// The verifier must check that it [binds](EarlyPublic::binds) the hello's first binder.
    EarlyOpening(EarlyPublic),
    Record(RecordPublic),
    Pad(PadPublic),
    /// It says something of the record only if the pad's own statement is proved too.
    Online(RecordPublic, PadPublic),
    /// It says nothing of the policy: the record must wait until requests have emptied the backlog.
    Append(RecordPublic, Step),
    Request(RequestPublic),
    /// The request needs its own proof too.
    Response(ResponsePublic),
}

/// The claim that the backlog starts with a request that obeys the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestPublic {
    pub cipher: Cipher,
    /// It must start where the connection's last one ended.
    pub backlog: Step,
    /// As in [`RecordPublic`].
    pub server_name: Option<ServerName>,
    pub side: SideInputs,
}

impl Statement {
    /// It depends on public values alone.
    pub fn circuit(&self, plan: &Plan) -> CircuitId {
        let channel = plan.channel();
        let framed = |id: CircuitId, record: &RecordPublic| {
            id.over_http2(plan.framing(record.offers_http2) == Framing::Http2)
        };
        match self {
            Self::Opening(public) => public.circuit(),
            Self::BaselineOpening(public) => CircuitId::baseline_opening(
                public.exchange.cipher,
                channel.max_flight.unwrap_or_default(),
            ),
            Self::EarlyOpening(public) => CircuitId::early_opening(public.cipher),
            Self::Record(
                record @ RecordPublic {
                    piece: Some(piece), ..
                },
            ) => plan.piece_circuit(piece.role(), record.cipher, record.ciphertext.len()),
            Self::Record(record) => {
                let class = plan.size_class(record.cipher, record.ciphertext.len());
                framed(CircuitId::record(record.cipher, class), record)
            }
            Self::Pad(pad) => CircuitId::pad(pad.cipher, pad.length),
            Self::Online(record, pad) => framed(CircuitId::online(pad.cipher, pad.length), record),
            Self::Append(record, _) => CircuitId::append(record.cipher, channel.max_record),
            Self::Request(it) => CircuitId::request(it.cipher, channel.longest_request()),
            Self::Response(public) => CircuitId::response(
                public.request.cipher,
                channel.max_response.unwrap_or_default(),
            ),
        }
    }

    /// The verifier's inputs to [that circuit](Self::circuit), which the caller must first have
    /// found: a pad's length decides how much memory this takes.
    pub fn inputs(&self, plan: &Plan, instance: &Instance) -> Result<Inputs, Error> {
        let (channel, context, roots) = (plan.channel(), instance.context, &instance.roots[..]);
        let inputs = match self {
            Self::Opening(public) => public.try_inputs(context),
            Self::BaselineOpening(public) => public.try_inputs(context),
            Self::EarlyOpening(public) => public.try_inputs(context),
            Self::Record(record) => record.inputs(&plan.channel_of(record), context, roots),
            Self::Pad(pad) => Ok(pad.inputs(context)),
            Self::Online(record, pad) => record.online_inputs(pad, context, roots),
            Self::Append(record, step) => step.append_inputs(record, channel, context),
            Self::Request(it) => Ok(it
                .server_name
                .iter()
                .fold(it.backlog.request_inputs(context, roots), |all, name| {
                    name.added_to(all)
                })),
            Self::Response(public) => public.inputs(channel, context, roots),
        }?;
        let Some(side) = self.side_inputs() else {
            return Ok(inputs);
        };
        if side.memory.is_some() != plan.has(Feature::ContentRules) {
            return Err(Error::Shown);
        }
        side.report.require_fit(plan)?;
        // Under any other key, every name is unlisted.
        if let Some(evaluation) = &side.evaluation {
            evaluation.check(&instance.list_key.ok_or(Error::Evaluation)?)?;
        }
        side.added_to(inputs)
    }

    /// Whether its proof on bits changes a cell that the next one reads.
    pub fn keeps_cells(&self, plan: &Plan) -> bool {
        match self {
            Self::Record(RecordPublic {
                piece: Some(piece), ..
            }) => piece.keeps_cells(),
            _ => plan.has(Feature::ContentRules),
        }
    }

    /// `None` if its circuit holds none of the policy's checks.
    pub fn side_inputs(&self) -> Option<&SideInputs> {
        match self {
            Self::Record(record) | Self::Online(record, _) => Some(&record.shown),
            Self::Request(request) => Some(&request.side),
            Self::Response(response) => Some(&response.request.shown),
            Self::Opening(_)
            | Self::BaselineOpening(_)
            | Self::EarlyOpening(_)
            | Self::Pad(_)
            | Self::Append(..) => None,
        }
    }
}

/// "the opening", "pad 3" or "record 3".
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opening(_) | Self::BaselineOpening(_) => f.write_str("the opening"),
            Self::EarlyOpening(_) => f.write_str("the early opening"),
            Self::Request(_) => f.write_str("a request"),
            Self::Response(_) => f.write_str("the response"),
            Self::Pad(pad) => write!(f, "pad {}", pad.sequence),
            Self::Record(record) | Self::Online(record, _) | Self::Append(record, _) => {
                write!(f, "record {}", record.sequence)
            }
        }
    }
}
