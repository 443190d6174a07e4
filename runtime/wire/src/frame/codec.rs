//! Frames as bytes.

use std::time::Duration;

use zkmbc_statement::private::Evaluation;
use zkmbc_statement::{LoggedValue, Report};

use super::exchange::{self, ExchangeFrame};
use super::{
    Announcement, Binding, Chunk, Fetch, Frame, ListName, Proof, VERSION, piece, write_optional,
};
use crate::cursor::Cursor;
use crate::record::MAX_PLAINTEXT;
use crate::{ContentType, Reason};

const ANNOUNCEMENT: u8 = 1;
const REFUSAL: u8 = 2;
const RECORD: u8 = 4;
const PAD: u8 = 5;
const ONLINE: u8 = 6;
const FETCH: u8 = 7;
const CHUNK: u8 = 8;
const OPENING: u8 = 9;
const BASELINE_OPENING: u8 = 10;
const EARLY_OPENING: u8 = 11;
const APPEND: u8 = 12;
const REQUEST: u8 = 13;
const SHOWN: u8 = 14;
const EVALUATE: u8 = 15;
const EVALUATED: u8 = 16;
const SERVER_KEY: u8 = 17;
const RESPONSE: u8 = 18;
const ATTESTATION: u8 = 19;
const ASSOCIATE: u8 = 20;
const ASSOCIATED: u8 = 21;
const CORRELATION: u8 = 22;
const BITS_OPENING: u8 = 23;
const PIECE: u8 = 24;
const REPORT: u8 = 25;
const CONCEDE: u8 = 26;
/// Optional, so that a client of an earlier release comes as far as to learn that it needs a newer one.
const INSTANCE: u8 = 160;
const LISTS: u8 = 161;
const PERIOD: u8 = 162;

impl Frame {
    /// The frame as one or more records. `hop` counts the middleboxes between its two ends.
    pub fn encode(&self, hop: u8) -> Vec<u8> {
        let (kind, body) = self.kind_and_body();
        let length = u32::try_from(body.len()).unwrap_or(u32::MAX);
        let message = [&[VERSION, kind, hop][..], &length.to_be_bytes(), &body].concat();
        let mut records = Vec::new();
        for piece in message.chunks(MAX_PLAINTEXT) {
            records.extend([ContentType::Frame as u8, 3, 3]);
            records.extend((piece.len() as u16).to_be_bytes());
            records.extend(piece);
        }
        records
    }

    fn kind_and_body(&self) -> (u8, Vec<u8>) {
        match self {
            Self::Announcement(announcement) => (ANNOUNCEMENT, announcement.body()),
            Self::Refusal(refusal) => {
                let text = refusal.to_string();
                (
                    REFUSAL,
                    [&[refusal.reason() as u8], text.as_bytes()].concat(),
                )
            }
            Self::Opening {
                binding,
                inner_states,
                disclosure,
                proof,
            } => (
                OPENING,
                proof.after(&[
                    &binding.to_bytes(),
                    &vector16(inner_states),
                    &vector16(disclosure.as_deref().unwrap_or_default()),
                ]),
            ),
            Self::BaselineOpening {
                binding,
                client_secret,
                proof,
            } => (
                BASELINE_OPENING,
                proof.after(&[&binding.to_bytes(), &vector16(client_secret)]),
            ),
            Self::EarlyOpening {
                commitment,
                binder_key,
                proof,
            } => (
                EARLY_OPENING,
                proof.after(&[commitment, &vector16(binder_key)]),
            ),
            Self::Append { backlog, proof } => (APPEND, proof.after(&[backlog])),
            Self::Request { backlog, proof } => (REQUEST, proof.after(&[backlog])),
            Self::Record(proof) => (RECORD, proof.after(&[])),
            Self::Piece(it, proof) => (PIECE, proof.after(&[&piece::write(*it)])),
            Self::Pad {
                sequence,
                commitment,
                proof,
            } => (PAD, proof.after(&[&sequence.to_be_bytes(), commitment])),
            Self::Online(proof) => (ONLINE, proof.after(&[])),
            Self::Shown {
                slot,
                memory,
                evaluation,
            } => {
                let mut body = vec![*slot];
                write_optional(&mut body, *memory);
                write_optional(&mut body, evaluation.as_ref().map(Evaluation::as_bytes));
                (SHOWN, body)
            }
            Self::Report { slot, report } => {
                let head = [*slot, report.is_denied.into(), report.values.len() as u8];
                (
                    REPORT,
                    head.into_iter()
                        .chain(report.values.iter().flat_map(|it| it.0))
                        .collect(),
                )
            }
            Self::Concede(slot) => (CONCEDE, vec![*slot]),
            Self::Period(left) => {
                let milliseconds = left
                    .as_nanos()
                    .div_ceil(1_000_000)
                    .try_into()
                    .unwrap_or(u32::MAX);
                (PERIOD, milliseconds.to_be_bytes().into())
            }
            Self::Evaluate { slot, points } => (EVALUATE, [&[*slot], &points[..]].concat()),
            Self::Evaluated(evaluation) => (EVALUATED, evaluation.as_bytes().to_vec()),
            Self::ServerKey(commitment) => (SERVER_KEY, commitment.to_vec()),
            Self::Response {
                first,
                count,
                revealed,
                proof,
            } => {
                let texts = Vec::from_iter(revealed.iter().flat_map(|it| vector16(it.as_bytes())));
                (
                    RESPONSE,
                    proof.after(&[&[*first, *count, revealed.len() as u8], &texts]),
                )
            }
            Self::Exchange(it) => it.kind_and_body(),
            Self::Attestation(json) => (ATTESTATION, json.clone()),
            Self::Fetch(fetch) => (FETCH, fetch.body()),
            Self::Chunk(chunk) => (CHUNK, chunk.body()),
            Self::Lists(names) => {
                let items = names.iter().flat_map(|it| it.to_bytes());
                (
                    LISTS,
                    [names.len() as u8].into_iter().chain(items).collect(),
                )
            }
            Self::Instance(name) => (INSTANCE, name.to_vec()),
            Self::Associate { name, earlier } => {
                let mut body = name.to_vec();
                let earlier = earlier.map(|(name, at)| [&name[..], &at.to_be_bytes()].concat());
                write_optional(&mut body, earlier);
                (ASSOCIATE, body)
            }
            Self::Associated { is_resumed } => (ASSOCIATED, vec![(*is_resumed).into()]),
            Self::Correlation(message) => (CORRELATION, message.clone()),
            Self::BitsOpening {
                record,
                offset,
                disclosure: [secret, hash],
                proof,
            } => (
                BITS_OPENING,
                proof.after(&[
                    &record.to_be_bytes(),
                    &offset.to_be_bytes(),
                    &vector16(secret),
                    &vector16(hash),
                ]),
            ),
            Self::Unknown { kind, body } => (*kind, body.clone()),
        }
    }

    pub(super) fn decode(kind: u8, body: &[u8]) -> Option<Self> {
        let body = &mut Cursor(body);
        let frame = match kind {
            ANNOUNCEMENT => Self::Announcement(Announcement::read(body)?),
            REFUSAL => {
                let reason = Reason::from_code(body.u8()?);
                Self::Refusal(reason.because(String::from_utf8_lossy(body.rest())))
            }
            OPENING => Self::Opening {
                binding: Binding::read(body)?,
                inner_states: body.vector16()?.to_vec(),
                disclosure: Some(body.vector16()?.to_vec()),
                proof: Proof::read(body)?,
            },
            BASELINE_OPENING => Self::BaselineOpening {
                binding: Binding::read(body)?,
                client_secret: body.vector16()?.to_vec(),
                proof: Proof::read(body)?,
            },
            EARLY_OPENING => Self::EarlyOpening {
                commitment: body.array()?,
                binder_key: body.vector16()?.to_vec(),
                proof: Proof::read(body)?,
            },
            APPEND => Self::Append {
                backlog: body.array()?,
                proof: Proof::read(body)?,
            },
            REQUEST => Self::Request {
                backlog: body.array()?,
                proof: Proof::read(body)?,
            },
            RECORD => Self::Record(Proof::read(body)?),
            PIECE => Self::Piece(piece::read(body)?, Proof::read(body)?),
            PAD => Self::Pad {
                sequence: body.u64()?,
                commitment: body.array()?,
                proof: Proof::read(body)?,
            },
            ONLINE => Self::Online(Proof::read(body)?),
            SHOWN => Self::Shown {
                slot: body.u8()?,
                memory: body.optional(Cursor::array)?,
                evaluation: body
                    .optional(|it| Evaluation::from_bytes(it.take(Evaluation::LEN)?))?,
            },
            REPORT => Self::Report {
                slot: body.u8()?,
                report: Report {
                    is_denied: body.flag()?,
                    values: body.list(|it| it.array().map(LoggedValue))?,
                },
            },
            CONCEDE => Self::Concede(body.u8()?),
            PERIOD => Self::Period(Duration::from_millis(body.u32()?.into())),
            EVALUATE => Self::Evaluate {
                slot: body.u8()?,
                points: body.take(Evaluation::QUESTION_LEN)?.to_vec(),
            },
            EVALUATED => Self::Evaluated(Evaluation::from_bytes(body.rest())?),
            SERVER_KEY => Self::ServerKey(body.array()?),
            RESPONSE => Self::Response {
                first: body.u8()?,
                count: body.u8()?,
                revealed: body.list(|it| String::from_utf8(it.vector16()?.to_vec()).ok())?,
                proof: Proof::read(body)?,
            },
            _ if exchange::KINDS.contains(&kind) => {
                Self::Exchange(ExchangeFrame::read(kind, body)?)
            }
            ATTESTATION => Self::Attestation(body.rest().to_vec()),
            FETCH => Self::Fetch(Fetch::read(body)?),
            CHUNK => Self::Chunk(Chunk::read(body)?),
            LISTS => Self::Lists(body.list(ListName::read)?),
            INSTANCE => Self::Instance(body.array()?),
            ASSOCIATE => Self::Associate {
                name: body.array()?,
                earlier: body.optional(|it| Some((it.array()?, it.u64()?)))?,
            },
            ASSOCIATED => Self::Associated {
                is_resumed: body.flag()?,
            },
            CORRELATION => Self::Correlation(body.rest().to_vec()),
            BITS_OPENING => Self::BitsOpening {
                record: body.u32()?,
                offset: body.u16()?,
                disclosure: [body.vector16()?.to_vec(), body.vector16()?.to_vec()],
                proof: Proof::read(body)?,
            },
            _ => Self::Unknown {
                kind,
                body: body.rest().to_vec(),
            },
        };
        body.end().map(|()| frame)
    }
}

/// The inverse of [`Cursor::vector16`].
fn vector16(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}
