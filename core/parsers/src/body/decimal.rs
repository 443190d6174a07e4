//! Decimal numbers, compared exactly.

use std::cmp::Ordering;
use std::fmt;

/// The most characters of a number.
pub const MAX_DECIMAL: usize = 112;
/// The greatest exponent that may be written, with either sign.
pub const MAX_EXPONENT: i32 = 1023;
/// The most digits of a whole number, or of a number of hundredths.
pub const SCALED_DIGITS: usize = 16;

/// The number 0.`digits` times 10 to the `power`. Equal numbers have equal parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decimal {
    pub is_negative: bool,
    /// From 0 to 9, with no 0 at either end. Zero has none.
    pub digits: Vec<u8>,
    pub power: i32,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

impl Decimal {
    /// A number of JSON, which may also have a plus and leading zeros, as one in quotes does.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let exponent: i32 = exponent.parse().ok()?;
        let fits = text.len() <= MAX_DECIMAL && (-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent);
        if !(fits && is_digits(whole) && is_digits(fraction)) {
            return None;
        }
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        Some(match significant {
            "" => Self::default(),
            _ => Self {
                is_negative: text.starts_with('-'),
                digits: (significant.trim_end_matches('0').bytes())
                    .map(|it| it - b'0')
                    .collect(),
                power: significant.len() as i32 - fraction.len() as i32 + exponent,
            },
        })
    }

    /// `number` divided by 10 to the `places`.
    pub fn unscaled(number: u64, places: usize) -> Self {
        Self::parse(format!("{number}e-{places}").as_bytes()).expect("it is short")
    }

    /// It times 10 to the `places`, if that is whole, not negative, and short enough.
    pub(super) fn scaled(&self, places: usize) -> Option<u64> {
        let length = usize::try_from(self.power + places as i32).ok()?;
        let digits = self.digits.iter().chain(std::iter::repeat(&0)).take(length);
        (!self.is_negative && (self.digits.len()..=SCALED_DIGITS).contains(&length))
            .then(|| digits.fold(0, |sum, &it| 10 * sum + u64::from(it)))
    }

    fn magnitude(&self) -> (bool, i32, &[u8]) {
        (!self.digits.is_empty(), self.power, &self.digits)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digit = |place: i32| {
            let at = usize::try_from(self.power - 1 - place).ok();
            at.and_then(|it| self.digits.get(it)).unwrap_or(&0)
        };
        f.write_str(if self.is_negative { "-" } else { "" })?;
        let lowest = (self.power - self.digits.len() as i32).min(0);
        (lowest..self.power.max(1)).rev().try_for_each(|place| {
            write!(f, "{}{}", if place == -1 { "." } else { "" }, digit(place))
        })
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.is_negative, other.is_negative) {
            (false, false) => self.magnitude().cmp(&other.magnitude()),
            (true, true) => other.magnitude().cmp(&self.magnitude()),
            (own, others) => others.cmp(&own),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
