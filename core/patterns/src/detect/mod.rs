//! Numbers that are known by their shape and their checksum.

mod card;
mod iban;
mod modular;

use crate::machine::{ByteSet, Finding, Logic, Reader, Wire};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detector {
    CardNumber,
    Iban,
}

impl Detector {
    pub const ALL: [Self; 2] = [Self::CardNumber, Self::Iban];

    pub fn name(self) -> &'static str {
        match self {
            Self::CardNumber => "card_number",
            Self::Iban => "iban",
        }
    }

    pub(crate) fn build(self, logic: &mut Logic, reader: &mut Reader) -> Finding {
        let is_word = reader.reads(logic, ByteSet::matching(regex_syntax::is_word_byte));
        let is_whole = match self {
            Self::CardNumber => card::build(logic, reader, is_word),
            Self::Iban => iban::build(logic, reader, is_word),
        };
        // A number counts once it is certain that no letter or digit follows it.
        let is_other = logic.xor(reader.decoded.is_there, is_word);
        let stops = logic.any(&[is_other, reader.breaks]);
        let (found, ends) = (logic.latch(), logic.and(is_whole, stops));
        let next = logic.any(&[found, ends]);
        logic.set(found, next);
        Finding {
            found,
            matches: logic.any(&[found, is_whole]),
        }
    }
}

/// A flag for whether the last character was one that `fits`.
fn last_was(logic: &mut Logic, reader: &Reader, fits: Wire) -> Wire {
    let flag = logic.latch();
    let next = reader.or_held(logic, fits, flag);
    logic.set(flag, next);
    flag
}
