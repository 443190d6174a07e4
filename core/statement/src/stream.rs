//! HTTP/1.1 as a stream of records, each of a public kind.
//!
//! All that says where a request ends is text that both ends know, so the verifier counts a body's
//! bytes itself. Circuits only read the rest of the head, and search the body.

use zkmbc_r1cs::Inputs;

use crate::{Error, Role, ServerName, input};

/// The most bytes of a request line and its headers.
pub const MAX_HEAD: usize = 64 * 1024;
/// With the content type, one block of AES. The longest line of a chunk has 10 bytes.
pub const KNOWN_LEN: usize = 15;
/// Room for the end of a head with a short host, and with any.
pub const HEAD_END_LENS: [usize; 2] = [95, 319];
/// An empty Pong, which needs no answer (RFC 6455, section 5.5.3). It starts the frames of a
/// WebSocket, so that a server which has declined the upgrade finds a broken request line,
/// which its mask ends before the client can add to it.
pub const FIRST_FRAME: &[u8] = b"\x8a\x80\r\n\r\n";
/// Some servers count a chunk in 32 bits with a sign.
const MAX_CHUNK: u32 = 1 << 24;

/// What follows a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    None,
    /// Not 0.
    Length(u64),
    Chunked,
    WebSocket,
}

/// What a client says that a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Part of the request line, and of the headers that are secret.
    Head,
    /// The header that frames the body, Host, and the empty line.
    HeadEnd { port: Option<u16>, body: BodyKind },
    /// The end of the chunk before, and the size of the next. Size 0 ends the body.
    Chunk(u32),
    /// Part of a body, of a chunk, or of a WebSocket's frames.
    Body,
}

/// A piece that is in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlacedPiece {
    piece: Piece,
    /// It starts a head, a chunked body, or a WebSocket's frames.
    is_first: bool,
    role: Role,
}

/// A piece that a stream cannot have at that place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misplaced {
    #[error("a record does not follow from the one before in its request")]
    Order,
    #[error("a record of a request is empty")]
    Empty,
    #[error("a request's head has more than {MAX_HEAD} bytes")]
    LongHead,
    #[error("a chunk has {MAX_CHUNK} bytes or more")]
    LongChunk,
    #[error("a record goes past the end of its body or chunk")]
    Overrun,
    #[error("a WebSocket is refused, since a rule on the body could not read its frames")]
    WebSocket,
}

/// Where a connection stands. Both machines keep one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    #[default]
    Between,
    InHead {
        length: usize,
    },
    InBody {
        left: u64,
        is_chunk: bool,
    },
    BeforeChunk {
        is_first: bool,
    },
    InWebSocket {
        is_first: bool,
    },
}

impl Position {
    /// Moves past a record with so much content. After an error it has not moved.
    pub fn advance(
        &mut self,
        piece: Piece,
        length: usize,
        searches_body: bool,
    ) -> Result<PlacedPiece, Misplaced> {
        let in_head = |length| match length {
            ..=MAX_HEAD => Ok(Self::InHead { length }),
            _ => Err(Misplaced::LongHead),
        };
        let in_body = |left, is_chunk| Self::InBody { left, is_chunk };
        let (next, role, is_first) = match (*self, piece) {
            _ if length == 0 => return Err(Misplaced::Empty),
            (Self::Between, Piece::Head) => (in_head(length)?, Role::Head, true),
            (Self::InHead { length: before }, Piece::Head) => {
                (in_head(before + length)?, Role::Head, false)
            }
            (Self::InHead { .. }, Piece::HeadEnd { body, .. }) => {
                let next = match body {
                    BodyKind::None => Self::Between,
                    BodyKind::Length(0) => return Err(Misplaced::Empty),
                    BodyKind::Length(length) => in_body(length, false),
                    BodyKind::Chunked => Self::BeforeChunk { is_first: true },
                    BodyKind::WebSocket if searches_body => return Err(Misplaced::WebSocket),
                    BodyKind::WebSocket => Self::InWebSocket { is_first: true },
                };
                (next, Role::HeadEnd, false)
            }
            (Self::BeforeChunk { is_first }, Piece::Chunk(0)) => {
                (Self::Between, Role::Known, is_first)
            }
            (_, Piece::Chunk(MAX_CHUNK..)) => return Err(Misplaced::LongChunk),
            (Self::BeforeChunk { is_first }, Piece::Chunk(size)) => {
                (in_body(size.into(), true), Role::Known, is_first)
            }
            (Self::InBody { left, is_chunk }, Piece::Body) => {
                let next = match left.checked_sub(length as u64).ok_or(Misplaced::Overrun)? {
                    0 if is_chunk => Self::BeforeChunk { is_first: false },
                    0 => Self::Between,
                    left => in_body(left, is_chunk),
                };
                (
                    next,
                    if searches_body {
                        Role::Body
                    } else {
                        Role::Unread
                    },
                    false,
                )
            }
            (Self::InWebSocket { is_first }, Piece::Body) => {
                let role = if is_first { Role::Known } else { Role::Unread };
                (Self::InWebSocket { is_first: false }, role, is_first)
            }
            _ => return Err(Misplaced::Order),
        };
        *self = next;
        Ok(PlacedPiece {
            piece,
            is_first,
            role,
        })
    }
}

impl Piece {
    /// The content of a record that holds no secret. `is_first` is for a body's first chunk.
    pub fn known_text(self, host: &str, is_first: bool) -> Option<String> {
        let before = if is_first { "" } else { "\r\n" };
        match self {
            Self::Head | Self::Body => None,
            Self::Chunk(0) => Some(format!("{before}0\r\n\r\n")),
            Self::Chunk(size) => Some(format!("{before}{size:x}\r\n")),
            Self::HeadEnd { port, body } => {
                let framing = match body {
                    BodyKind::None => String::new(),
                    BodyKind::Length(length) => format!("Content-Length: {length}\r\n"),
                    BodyKind::Chunked => "Transfer-Encoding: chunked\r\n".into(),
                    // A server that declines must then read no more (RFC 9112, section 9.6).
                    BodyKind::WebSocket => {
                        "Connection: Upgrade, close\r\nUpgrade: websocket\r\n".into()
                    }
                };
                let port = port.map(|it| format!(":{it}")).unwrap_or_default();
                Some(format!("{framing}Host: {host}{port}\r\n\r\n"))
            }
        }
    }
}

impl PlacedPiece {
    pub fn piece(self) -> Piece {
        self.piece
    }

    /// That of its circuit.
    pub fn role(self) -> Role {
        self.role
    }

    /// Whether its proof changes a cell, so that the next must wait for it.
    pub fn keeps_cells(self) -> bool {
        matches!(self.role, Role::Head | Role::HeadEnd | Role::Body)
    }

    /// Its public inputs, for a record of `length` bytes in a circuit with `room` for more.
    pub(crate) fn inputs(
        self,
        name: Option<&ServerName>,
        length: usize,
        room: usize,
    ) -> Result<Inputs, Error> {
        let mut inputs = Inputs::new().with(input::IS_FIRST, [u64::from(self.is_first)]);
        let mut host = String::new();
        if let Piece::HeadEnd { body, .. } = self.piece {
            host = name.ok_or(Error::NoServerName)?.text();
            let flags = [
                matches!(body, BodyKind::Length(_)),
                body == BodyKind::Chunked,
                body == BodyKind::WebSocket,
            ];
            inputs = inputs.with(input::BODY_KIND, flags.map(u64::from));
        }
        let text = match self.piece.known_text(&host, self.is_first) {
            Some(text) => text.into_bytes(),
            None if self.role == Role::Known => FIRST_FRAME.into(),
            None => return Ok(inputs),
        };
        if text.len() != length {
            return Err(Error::Length {
                what: "a record that frames a request",
                length,
                expected: text.len(),
            });
        }
        Ok(inputs.with(input::KNOWN_TEXT, input::zero_padded(&text, room)))
    }
}
