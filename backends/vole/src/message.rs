//! The messages of an association. Each is a version, a kind, and a body of one fixed length.

use bytemuck::Pod;

use crate::{Error, base_ot, ferret, softspoken};

const VERSION: u8 = 1;
pub(crate) const HEADER: usize = 2;

/// No message is longer, so a transport can refuse a longer one unread.
pub const MAX_MESSAGE: usize = HEADER + Kind::Extension.body_length();

/// The prover sends the odd ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hello = 1,
    Keys,
    Extension,
    Trees,
    Challenge,
    Answer,
    Refill,
}

impl Kind {
    const fn body_length(self) -> usize {
        match self {
            Self::Hello | Self::Answer => 32,
            Self::Keys => base_ot::KEYS_LENGTH,
            Self::Extension => base_ot::CIPHERTEXTS_LENGTH + softspoken::LENGTH,
            Self::Trees => ferret::TREES_LENGTH,
            Self::Challenge => ferret::CHALLENGE_LENGTH,
            Self::Refill => 0,
        }
    }

    /// A message with only its header so far.
    pub fn start(self) -> Vec<u8> {
        let mut message = Vec::with_capacity(HEADER + self.body_length());
        message.extend([VERSION, self as u8]);
        message
    }

    /// The body of a message that must be of this kind.
    pub fn open(self, message: &[u8]) -> Result<Reader<'_>, Error> {
        let (expected, found) = (HEADER + self.body_length(), message.len());
        match *message {
            [version, ..] if version != VERSION => Err(Error::Version(version)),
            [_, kind, ..] if kind != self as u8 => Err(Error::OutOfTurn),
            _ if found != expected => Err(Error::Length { expected, found }),
            _ => Ok(Reader(&message[HEADER..])),
        }
    }
}

/// Reads a body whose length was checked.
pub(crate) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> &'a [u8] {
        let (bytes, rest) = self.0.split_at(count);
        self.0 = rest;
        bytes
    }

    pub fn read<T: Pod>(&mut self) -> T {
        bytemuck::pod_read_unaligned(self.bytes(size_of::<T>()))
    }
}
