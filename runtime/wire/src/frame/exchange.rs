//! The frames of an attested exchange.

use std::ops::RangeInclusive;

use zkmbc_statement::exchange::{
    ChunkLine, HandshakeSecrets, Purpose, RecordOutline, RequestOutline, ResponseOutline,
    ShownValue,
};

use super::write_optional;
use crate::cursor::Cursor;

const DISCLOSURE: u8 = 30;
const REQUEST: u8 = 31;
const RESPONSE: u8 = 32;
const PROOFS: u8 = 33;
const ACCEPTED: u8 = 34;
const SERVER_CLOSED: u8 = 35;
pub(super) const KINDS: RangeInclusive<u8> = DISCLOSURE..=SERVER_CLOSED;

/// Each of the first three starts a script, whose proofs must all come before the next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExchangeFrame {
    /// From the client: lets the attestor read the handshake.
    Disclosure {
        /// That of the bundle which makes all proofs.
        list_version: u64,
        /// The opening proves them.
        secrets: HandshakeSecrets,
    },
    /// From the client, after the records of its request.
    Request(Box<RequestOutline>),
    /// From the client, once it has the whole response.
    Response(Box<ResponseOutline>),
    /// From the client: those of the script's next steps.
    Proofs(Vec<Vec<u8>>),
    /// From the attestor: answers each of those.
    Accepted,
    /// From the attestor: the server will send no more.
    ServerClosed,
}

/// The inverse of [`Cursor`], for this file's structures.
#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn put(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend(bytes.as_ref());
        self
    }

    fn vector8(&mut self, bytes: &[u8]) -> &mut Self {
        self.put([bytes.len() as u8]).put(bytes)
    }

    fn vector32(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.put((bytes.as_ref().len() as u32).to_be_bytes())
            .put(bytes)
    }

    fn list16<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        self.put((items.len() as u16).to_be_bytes());
        items.iter().for_each(|it| write(self, it));
        self
    }

    fn shown(&mut self, values: &[ShownValue]) -> &mut Self {
        self.list16(values, |to, it| {
            _ = to.put([it.row]).put(it.at.to_be_bytes()).vector32(&it.text)
        })
    }
}

fn vector32(from: &mut Cursor) -> Option<Vec<u8>> {
    let length = from.u32()?;
    from.take(length as usize).map(Vec::from)
}

fn text(from: &mut Cursor) -> Option<String> {
    String::from_utf8(vector32(from)?).ok()
}

fn list16<'a, T>(from: &mut Cursor<'a>, read: fn(&mut Cursor<'a>) -> Option<T>) -> Option<Vec<T>> {
    (0..from.u16()?).map(|_| read(from)).collect()
}

fn shown(from: &mut Cursor) -> Option<Vec<ShownValue>> {
    list16(from, |it| {
        Some(ShownValue {
            row: it.u8()?,
            at: it.u32()?,
            text: vector32(it)?,
        })
    })
}

impl ExchangeFrame {
    pub(super) fn kind_and_body(&self) -> (u8, Vec<u8>) {
        let mut to = Writer::default();
        let kind = match self {
            Self::Disclosure {
                list_version,
                secrets,
            } => {
                to.put(list_version.to_be_bytes());
                to.vector8(&secrets.server).vector8(&secrets.client);
                DISCLOSURE
            }
            Self::Request(it) => {
                for text in [&it.purpose.nonce, &it.purpose.recipient] {
                    to.vector32(text.as_deref().unwrap_or_default());
                }
                to.vector32(&it.method).vector32(&it.path);
                to.put([it.has_query.into()]);
                write_optional(&mut to.0, it.port.map(u16::to_be_bytes));
                to.put(it.head_length.to_be_bytes())
                    .put(it.body_length.to_be_bytes());
                to.shown(&it.shown).vector32(&it.body);
                REQUEST
            }
            Self::Response(it) => {
                to.list16(&it.records, |to, it| {
                    _ = to.put([it.content_type]).put(it.length.to_be_bytes())
                });
                for lengths in [&it.tickets, &it.heads] {
                    to.list16(lengths, |to, it| _ = to.put(it.to_be_bytes()));
                }
                to.put([it.lacks_body.into()]).shown(&it.shown);
                to.list16(&it.chunks, |to, it| {
                    _ = to.vector8(&it.start).put(it.hidden.to_be_bytes())
                });
                to.list16(&it.revealed, |to, it| _ = to.vector32(it));
                RESPONSE
            }
            Self::Proofs(proofs) => {
                to.list16(proofs, |to, it| _ = to.vector32(it));
                PROOFS
            }
            Self::Accepted => ACCEPTED,
            Self::ServerClosed => SERVER_CLOSED,
        };
        (kind, to.0)
    }

    pub(super) fn read(kind: u8, from: &mut Cursor) -> Option<Self> {
        let optional_text = |it: &mut Cursor| Some(Some(text(it)?).filter(|it| !it.is_empty()));
        Some(match kind {
            DISCLOSURE => Self::Disclosure {
                list_version: from.u64()?,
                secrets: HandshakeSecrets {
                    server: from.vector8()?.into(),
                    client: from.vector8()?.into(),
                },
            },
            REQUEST => Self::Request(Box::new(RequestOutline {
                purpose: Purpose {
                    nonce: optional_text(from)?,
                    recipient: optional_text(from)?,
                },
                method: text(from)?,
                path: text(from)?,
                has_query: from.flag()?,
                port: from.optional(Cursor::u16)?,
                head_length: from.u32()?,
                body_length: from.u32()?,
                shown: shown(from)?,
                body: vector32(from)?,
            })),
            RESPONSE => Self::Response(Box::new(ResponseOutline {
                records: list16(from, |it| {
                    Some(RecordOutline {
                        content_type: it.u8()?,
                        length: it.u16()?,
                    })
                })?,
                tickets: list16(from, Cursor::u32)?,
                heads: list16(from, Cursor::u32)?,
                lacks_body: from.flag()?,
                shown: shown(from)?,
                chunks: list16(from, |it| {
                    Some(ChunkLine {
                        start: it.vector8()?.into(),
                        hidden: it.u16()?,
                    })
                })?,
                revealed: list16(from, text)?,
            })),
            PROOFS => Self::Proofs(list16(from, vector32)?),
            ACCEPTED => Self::Accepted,
            SERVER_CLOSED => Self::ServerClosed,
            _ => return None,
        })
    }
}
