//! A statement with the secrets that make it true.

use zeroize::Zeroizing;
use zkmbc_r1cs::Inputs;
use zkmbc_statement::{
    Backlog, BaselinePublic, Cipher, EarlyOpening, Error, Instance, OpeningPublic, OpeningSecret,
    Pad, Plan, RecordPublic, RequestPublic, ResponsePublic, ServerName, SideWitness, Statement,
    TrafficKey,
};

/// One for each kind of [`Statement`]. A pair of backlogs is the one before and the one after.
#[derive(Clone)]
pub enum Witness {
    Opening(OpeningPublic, OpeningSecret),
    /// With the client's P-256 secret, big-endian.
    BaselineOpening(BaselinePublic, OpeningSecret, Zeroizing<[u8; 32]>),
    EarlyOpening(EarlyOpening),
    Record(RecordPublic, TrafficKey, SideWitness),
    Pad(Pad, TrafficKey),
    Online(RecordPublic, Pad, SideWitness),
    Append(RecordPublic, TrafficKey, [Backlog; 2]),
    Request(Cipher, [Backlog; 2], SideWitness),
    /// With the client's key and the server's.
    Response(ResponsePublic, [TrafficKey; 2], SideWitness),
}

impl Witness {
    /// All that the middlebox may be told.
    pub fn statement(&self) -> Statement {
        let showing = |record: &RecordPublic, side: &SideWitness| RecordPublic {
            shown: side.shown(),
            ..record.clone()
        };
        match self {
            Self::Opening(public, _) => Statement::Opening(public.clone()),
            Self::BaselineOpening(public, ..) => Statement::BaselineOpening(public.clone()),
            Self::EarlyOpening(opening) => Statement::EarlyOpening(opening.public.clone()),
            Self::Record(record, _, side) => Statement::Record(showing(record, side)),
            Self::Pad(pad, _) => Statement::Pad(pad.public().clone()),
            Self::Online(record, pad, side) => {
                Statement::Online(showing(record, side), pad.public().clone())
            }
            Self::Append(record, _, [before, after]) => {
                Statement::Append(record.clone(), before.step_to(after))
            }
            Self::Request(cipher, [before, after], side) => Statement::Request(RequestPublic {
                cipher: *cipher,
                backlog: before.step_to(after),
                server_name: None,
                side: side.shown(),
            }),
            Self::Response(public, _, side) => Statement::Response(ResponsePublic {
                request: showing(&public.request, side),
                ..public.clone()
            }),
        }
    }

    /// The prover's inputs to the circuit of its statement.
    pub fn inputs(&self, plan: &Plan, instance: &Instance) -> Result<Inputs, Error> {
        let (channel, context, roots) = (plan.channel(), instance.context, &instance.roots[..]);
        match self {
            Self::Opening(public, secret) => {
                public.try_inputs(context)?;
                Ok(public.witness(context, secret))
            }
            Self::BaselineOpening(public, secret, share) => {
                let max_flight = channel.max_flight.unwrap_or_default();
                public.witness(context, max_flight, secret, share)
            }
            Self::EarlyOpening(opening) => Ok(opening.witness(context)),
            Self::Record(record, key, side) => {
                side.added_to(record.witness(&plan.channel_of(record), context, roots, key)?)
            }
            Self::Pad(pad, key) => Ok(pad.witness(context, key)),
            Self::Online(record, pad, side) => {
                side.added_to(record.online_witness(pad, context, roots)?)
            }
            Self::Append(record, key, [before, after]) => {
                before.append_witness(after, record, channel, context, key)
            }
            Self::Request(_, [before, after], side) => {
                let most = channel.longest_request();
                side.added_to(before.request_witness(after, most, context, roots)?)
            }
            Self::Response(public, [client, server], side) => {
                side.added_to(public.witness(channel, context, roots, [client, server])?)
            }
        }
    }

    /// Likewise, on bits. `salts` has those of the policy's trees.
    pub fn inputs_on_bits(&self, plan: &Plan, salts: &[u8]) -> Result<Inputs, Error> {
        match self {
            Self::Opening(public, secret) => public.witness_on_bits(secret),
            Self::Record(record, key, side) => {
                let mut record = record.clone();
                record.shown.report = side.report.clone();
                if record.server_name.is_none() && record.piece.is_none() {
                    record.server_name = Some(ServerName::claimed_by(&record.content(key)));
                }
                Ok(side.with_cells(key, Statement::Record(record).inputs_on_bits(plan, salts)?))
            }
            Self::BaselineOpening(..)
            | Self::EarlyOpening(_)
            | Self::Pad(..)
            | Self::Online(..)
            | Self::Append(..)
            | Self::Request(..)
            | Self::Response(..) => Err(Error::NotOnBits),
        }
    }

    /// The witness of the response to the request that this one is of, which it reads again.
    /// The keys are the client's and the server's.
    pub fn response(&self, public: ResponsePublic, keys: [TrafficKey; 2]) -> Self {
        Self::Response(public, keys, self.side().cloned().unwrap_or_default())
    }

    /// Under `mode monitor`: the same witness, for the claim that a check fails.
    pub fn denied(mut self) -> Self {
        match &mut self {
            Self::Record(.., side) | Self::Online(.., side) | Self::Request(.., side) => {
                side.report.is_denied = true
            }
            Self::Opening(..)
            | Self::BaselineOpening(..)
            | Self::EarlyOpening(_)
            | Self::Pad(..)
            | Self::Append(..)
            | Self::Response(..) => {}
        }
        self
    }

    /// `None` if its circuit holds none of the policy's checks, and so cannot deny.
    pub fn side(&self) -> Option<&SideWitness> {
        match self {
            Self::Record(.., side)
            | Self::Online(.., side)
            | Self::Request(.., side)
            | Self::Response(.., side) => Some(side),
            Self::Opening(..)
            | Self::BaselineOpening(..)
            | Self::EarlyOpening(_)
            | Self::Pad(..)
            | Self::Append(..) => None,
        }
    }
}
