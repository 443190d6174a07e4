//! Anchors and word boundaries, as conditions on the two bytes around a position.

use regex_syntax::hir::Look;

use crate::Error;

/// What stands on one side of a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Neighbour {
    /// The text starts or ends there.
    Nothing,
    LineFeed,
    Word,
    Other,
}

impl Neighbour {
    pub const ALL: [Self; 4] = [Self::Nothing, Self::LineFeed, Self::Word, Self::Other];

    pub fn of(byte: u8) -> Self {
        match byte {
            b'\n' => Self::LineFeed,
            _ if regex_syntax::is_word_byte(byte) => Self::Word,
            _ => Self::Other,
        }
    }
}

/// A set of pairs of neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contexts(u16);

impl Contexts {
    pub const ALL: Self = Self(u16::MAX);
    pub(crate) const NONE: Self = Self(0);

    pub fn has(self, before: Neighbour, after: Neighbour) -> bool {
        self.0 & bit(before, after) != 0
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn of(look: Look) -> Result<Self, Error> {
        use Neighbour::{LineFeed, Nothing, Word};
        let holds: fn(Neighbour, Neighbour) -> bool = match look {
            Look::Start => |before, _| before == Nothing,
            Look::End => |_, after| after == Nothing,
            Look::StartLF => |before, _| matches!(before, Nothing | LineFeed),
            Look::EndLF => |_, after| matches!(after, Nothing | LineFeed),
            Look::WordAscii => |before, after| (before == Word) != (after == Word),
            Look::WordAsciiNegate => |before, after| (before == Word) == (after == Word),
            Look::WordStartAscii => |before, after| before != Word && after == Word,
            Look::WordEndAscii => |before, after| before == Word && after != Word,
            Look::WordStartHalfAscii => |before, _| before != Word,
            Look::WordEndHalfAscii => |_, after| after != Word,
            Look::StartCRLF | Look::EndCRLF => {
                return Err(Error::Unsupported("anchors in CRLF mode"));
            }
            _ => return Err(Error::Unsupported("Unicode word boundaries")),
        };
        let pairs = Neighbour::ALL
            .into_iter()
            .flat_map(|before| Neighbour::ALL.map(|after| (before, after)));
        Ok(Self(
            pairs
                .filter(|&(before, after)| holds(before, after))
                .map(|(before, after)| bit(before, after))
                .sum(),
        ))
    }
}

fn bit(before: Neighbour, after: Neighbour) -> u16 {
    1 << (4 * before as u16 + after as u16)
}
