//! Fetching a prover bundle or a delta from the middlebox, piece by piece.

use super::write_optional;
use crate::cursor::Cursor;

/// The most bytes of a file in one [`Chunk`].
pub const MAX_CHUNK: usize = 256 * 1024;

/// The list versions from here on name parts. An earlier release has no delta from such a version,
/// so it says that it has no such file, and in a chain it passes the request on.
const FIRST_PART: u64 = 0xffff_ffff_0000_0000;

/// A file of a policy, as [`Fetch::from_version`] names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileName {
    /// The whole prover bundle.
    Bundle,
    /// The delta from this list version.
    Delta(u64),
    /// The part of the prover bundle with this number.
    Part(u32),
}

impl FileName {
    /// The inverse of [`Self::to_version`].
    pub fn from_version(version: Option<u64>) -> Self {
        match version {
            None => Self::Bundle,
            Some(version @ ..FIRST_PART) => Self::Delta(version),
            Some(version) => Self::Part(version as u32),
        }
    }

    /// What a [`Fetch`] holds.
    pub fn to_version(self) -> Option<u64> {
        match self {
            Self::Bundle => None,
            Self::Delta(version) => Some(version),
            Self::Part(number) => Some(FIRST_PART + u64::from(number)),
        }
    }
}

/// A request for one piece of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// The policy's place in the [`Announcement`](crate::Announcement).
    pub slot: u8,
    /// The list version that a delta must start from, or `None` for the prover bundle.
    /// The highest versions name its parts: see [`FileName`].
    pub from_version: Option<u64>,
    /// Where the piece starts.
    pub offset: u64,
}

impl Fetch {
    pub(super) fn body(&self) -> Vec<u8> {
        let mut body = vec![self.slot];
        write_optional(&mut body, self.from_version.map(u64::to_be_bytes));
        body.extend(self.offset.to_be_bytes());
        body
    }

    pub(super) fn read(body: &mut Cursor) -> Option<Self> {
        Some(Self {
            slot: body.u8()?,
            from_version: body.optional(Cursor::u64)?,
            offset: body.u64()?,
        })
    }
}

/// One piece of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Names the file's content. Pieces with different tags do not belong together.
    pub tag: [u8; 32],
    /// The file's length, or 0 if the middlebox has no such file.
    pub total: u64,
    /// Where the piece starts.
    pub offset: u64,
    /// [`MAX_CHUNK`] bytes, or as many as the file has left.
    pub bytes: Vec<u8>,
}

impl Chunk {
    /// The answer for a file that the middlebox does not have.
    pub fn missing() -> Self {
        Self {
            tag: [0; 32],
            total: 0,
            offset: 0,
            bytes: Vec::new(),
        }
    }

    pub(super) fn body(&self) -> Vec<u8> {
        let (total, offset) = (self.total.to_be_bytes(), self.offset.to_be_bytes());
        [&self.tag[..], &total, &offset, &self.bytes].concat()
    }

    pub(super) fn read(body: &mut Cursor) -> Option<Self> {
        let chunk = Self {
            tag: body.array()?,
            total: body.u64()?,
            offset: body.u64()?,
            bytes: body.rest().to_vec(),
        };
        let left = chunk.total.saturating_sub(chunk.offset);
        (chunk.bytes.len() as u64 <= left.min(MAX_CHUNK as u64)).then_some(chunk)
    }
}
