//! Inputs as strings of bits.

use zeroize::Zeroizing;
use zkmbc_r1cs::{Datum, InputDeclaration, InputKind, Inputs};

/// The lowest bit of the first byte comes first.
#[derive(Default)]
pub(crate) struct BitString(pub Zeroizing<Vec<u8>>);

pub(crate) fn width_of(input: &InputDeclaration) -> usize {
    match input.kind {
        InputKind::Word { width } => width.into(),
        InputKind::Field => unreachable!("the lowering refuses field terms"),
    }
}

impl BitString {
    pub fn of(input: &InputDeclaration, inputs: &Inputs) -> Result<Self, zkmbc_r1cs::Error> {
        let (values, width) = (input.values(inputs)?, width_of(input));
        let mut bytes = Zeroizing::new(vec![0; (values.len() * width).div_ceil(8)]);
        for (index, value) in values.iter().enumerate() {
            let Datum::Word(word) = value else {
                unreachable!("`values` checked its kind")
            };
            for (bit, at) in (0..width).zip(index * width..) {
                bytes[at / 8] |= ((word >> bit) as u8 & 1) << (at % 8);
            }
        }
        Ok(Self(bytes))
    }

    /// Zeros follow its end, so a verifier can read the empty string in place of a secret.
    pub fn word_at(&self, start: u32) -> u64 {
        let bytes = self.0.iter().skip(start as usize / 8).take(9);
        let window = bytes.rev().fold(0, |all, it| all << 8 | u128::from(*it));
        (window >> (start % 8)) as u64
    }
}
