//! AES's S-box (FIPS 197, section 5.1.1): an inverse, and then an affine map.

use zkmbc_vole::{Gates, Wire};

const CONSTANT: u8 = 0x63;

/// What [`Action::Substitute`](crate::Action::Substitute) computes. It is for public bytes only.
pub fn s_box(byte: u8) -> u8 {
    let times = |x: u8, y: u8| {
        let double = |it: u8| (it << 1) ^ (0x1b * (it >> 7));
        (0..8)
            .rev()
            .fold(0, |sum, bit| double(sum) ^ (x * (y >> bit & 1)))
    };
    let inverse = (1..=255).find(|it| times(byte, *it) == 1).unwrap_or(0);
    (0..5).fold(CONSTANT, |sum, turn| sum ^ inverse.rotate_left(turn))
}

/// The S-box of each byte of a secret word.
pub(crate) fn substitute_word(word: u64) -> u64 {
    let affine = |it: u8| (0..5).fold(CONSTANT, |sum, turn| sum ^ it.rotate_left(turn));
    u64::from_le_bytes(zkmbc_vole::invert_bytes(word).to_le_bytes().map(affine))
}

pub(crate) fn substitute<'p>(gates: &mut Gates<'p>, word: &[Wire<'p>], out: &mut [Wire<'p>]) {
    gates.invert(word, out);
    let mut constant = [Wire::ZERO; 8];
    gates.add_constant(CONSTANT.into(), &mut constant);
    for byte in out.as_chunks_mut::<8>().0 {
        let y = *byte;
        let all = y.iter().fold(Wire::ZERO, |sum, it| sum ^ *it);
        for (i, bit) in byte.iter_mut().enumerate() {
            *bit = all ^ y[(i + 1) % 8] ^ y[(i + 2) % 8] ^ y[(i + 3) % 8] ^ constant[i];
        }
    }
}
