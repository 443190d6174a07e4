//! Conversions between field elements and integers.

use ff::{Field, PrimeField};
use zkmbc_field::Arithmetic;

use crate::Scalar;

/// The canonical value, least significant word first.
pub fn to_words(value: &Scalar) -> [u64; 4] {
    zkmbc_field::integer(value)
}

/// The canonical value, least significant byte first.
pub fn to_bytes(value: &Scalar) -> [u8; 32] {
    value.to_repr().into()
}

/// Refuses a value that is not below the modulus.
pub fn from_bytes(bytes: [u8; 32]) -> Option<Scalar> {
    Scalar::from_repr(bytes.into()).into()
}

pub fn from_i128(value: i128) -> Scalar {
    let magnitude = match value.unsigned_abs() {
        0 => return Scalar::ZERO,
        1 => Scalar::ONE,
        other => Scalar::from_raw([other as u64, (other >> 64) as u64, 0, 0]),
    };
    if value < 0 {
        magnitude.negated()
    } else {
        magnitude
    }
}

/// The representative nearest to zero, if it is small enough.
pub fn to_i128(value: &Scalar) -> Option<i128> {
    let small = |value: &Scalar| match to_words(value) {
        [low, high, 0, 0] => i128::try_from(u128::from(high) << 64 | u128::from(low)).ok(),
        _ => None,
    };
    small(value).or_else(|| small(&-value).map(|magnitude| -magnitude))
}

pub fn power_of_two(exponent: u32) -> Scalar {
    match exponent {
        0..254 => {
            let mut words = [0; 4];
            words[exponent as usize / 64] = 1 << (exponent % 64);
            Scalar::from_raw(words)
        }
        _ => Scalar::from(2).pow_vartime([u64::from(exponent)]),
    }
}

/// The 64 bits of the canonical value from `shift` up.
pub fn bits_from(value: &Scalar, shift: u8) -> u64 {
    let words = to_words(value);
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    let index = usize::from(shift / 64);
    ((word(index + 1) << 64 | word(index)) >> (shift % 64)) as u64
}

/// How many bits the canonical value has.
pub fn bit_length(value: &Scalar) -> u32 {
    let words = to_words(value);
    let top = words.iter().rposition(|&word| word != 0);
    top.map_or(0, |top| 64 * (top as u32 + 1) - words[top].leading_zeros())
}

/// The canonical value in decimal.
pub fn to_decimal(value: &Scalar) -> String {
    const CHUNK: u128 = 10_000_000_000_000_000_000;
    let mut words = to_words(value);
    let mut text = String::new();
    loop {
        let mut remainder = 0;
        for word in words.iter_mut().rev() {
            let current = remainder << 64 | u128::from(*word);
            (*word, remainder) = ((current / CHUNK) as u64, current % CHUNK);
        }
        if words == [0; 4] {
            return format!("{remainder}{text}");
        }
        text = format!("{remainder:019}{text}");
    }
}

/// The field's modulus in decimal.
pub const MODULUS_DECIMAL: &str =
    "21888242871839275222246405745257275088548364400416034343698204186575808495617";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_survive_the_field() {
        for value in [0, 1, -1, 77, i128::from(u64::MAX) + 9, -i128::MAX] {
            assert_eq!(to_i128(&from_i128(value)), Some(value));
        }
        assert_eq!(to_i128(&power_of_two(127)), None);
    }

    #[test]
    fn decimals_match_the_modulus() {
        assert_eq!(to_decimal(&Scalar::ZERO), "0");
        let largest = MODULUS_DECIMAL.replace("495617", "495616");
        assert_eq!(to_decimal(&-Scalar::ONE), largest);
    }

    #[test]
    fn bits_are_read_across_words() {
        let value = power_of_two(130) + power_of_two(100);
        assert_eq!(bits_from(&value, 100), 1 << 30 | 1);
        assert_eq!(bit_length(&value), 131);
    }
}
