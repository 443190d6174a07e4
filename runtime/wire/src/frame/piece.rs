//! What a client says that a record of a stream is.

use zkmbc_statement::stream::{BodyKind, Piece};

use super::write_optional;
use crate::cursor::Cursor;

pub(super) fn write(piece: Piece) -> Vec<u8> {
    match piece {
        Piece::Head => vec![0],
        Piece::HeadEnd { port, body } => {
            let mut bytes = vec![1];
            write_optional(&mut bytes, port.map(u16::to_be_bytes));
            match body {
                BodyKind::None => bytes.push(0),
                BodyKind::Length(length) => {
                    bytes.extend([&[1], &length.to_be_bytes()[..]].concat())
                }
                BodyKind::Chunked => bytes.push(2),
                BodyKind::WebSocket => bytes.push(3),
            }
            bytes
        }
        Piece::Chunk(size) => [&[2], &size.to_be_bytes()[..]].concat(),
        Piece::Body => vec![3],
    }
}

pub(super) fn read(bytes: &mut Cursor) -> Option<Piece> {
    Some(match bytes.u8()? {
        0 => Piece::Head,
        1 => Piece::HeadEnd {
            port: bytes.optional(Cursor::u16)?,
            body: match bytes.u8()? {
                0 => BodyKind::None,
                1 => BodyKind::Length(bytes.u64()?),
                2 => BodyKind::Chunked,
                3 => BodyKind::WebSocket,
                _ => return None,
            },
        },
        2 => Piece::Chunk(bytes.u32()?),
        3 => Piece::Body,
        _ => return None,
    })
}
