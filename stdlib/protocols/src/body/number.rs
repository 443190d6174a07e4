//! The twin of [`Decimal::parse`] and of its order, for a text that comes byte by byte.

use std::cmp::Ordering;

use zkmbc_ir::{Builder, Term, mask};
use zkmbc_parsers::body::{Decimal, MAX_DECIMAL, MAX_EXPONENT, SCALED_DIGITS, Shape};
use zkmbc_parsers::response::NUMBER_BITS;

use super::logic::{Byte, Logic};
use crate::stream::State;

const EXPONENT_BITS: usize = MAX_EXPONENT.ilog2() as usize + 1;
const LENGTH_BITS: usize = MAX_DECIMAL.ilog2() as usize + 1;
/// A power of ten is held in so many bits, plus [`BIAS`] so that it is positive.
const POWER_BITS: u32 = 12;
const BIAS: i32 = 1 << (POWER_BITS - 1);

/// The text before this byte as a number, and the part that this byte has in it.
pub struct Number {
    /// It has the field's shape. If not, the rest means nothing.
    pub is_valid: Term,
    is_negative: Term,
    is_zero: Term,
    /// As [`Decimal::power`].
    power: Term,
    /// The byte's low bits.
    digit: Term,
    /// It is a digit before the exponent, and no leading zero.
    is_significant: Term,
    /// It is a digit of the number that a scaled field stands for.
    counts: Term,
    /// For each decimal that such a field has, whether that is written.
    has_decimals: Vec<Term>,
}

/// Which part of the grammar a byte is, or the last byte was.
#[derive(Clone, Copy)]
struct Parts {
    sign: Term,
    whole: Term,
    dot: Term,
    fraction: Term,
    e: Term,
    exponent_sign: Term,
    exponent: Term,
}

impl From<[Term; 7]> for Parts {
    fn from([sign, whole, dot, fraction, e, exponent_sign, exponent]: [Term; 7]) -> Self {
        Self {
            sign,
            whole,
            dot,
            fraction,
            e,
            exponent_sign,
            exponent,
        }
    }
}

impl Parts {
    /// Those of the last byte that was read, and of this one. After a fault no part holds.
    fn step(state: &mut State, byte: Byte, reads: Term) -> [Self; 2] {
        let (b, is_first) = (state.b, state.b.not(state.latch(reads)));
        let (before, place) = state.take();
        let (last, is_ascii) = (Self::from(before), b.and(reads, b.not(byte.bits[7])));
        let [sign, dot, e] = [&b"+-"[..], b".", b"eE"].map(|it| byte.when(is_ascii, it));
        let digit = byte.digit_when(is_ascii);
        let now = [
            (sign, &[is_first][..]),
            (digit, &[is_first, last.sign, last.whole]),
            (dot, &[last.whole]),
            (digit, &[last.dot, last.fraction]),
            (e, &[last.whole, last.fraction]),
            (sign, &[last.e]),
            (digit, &[last.e, last.exponent_sign, last.exponent]),
        ]
        .map(|(class, follows)| b.and(class, b.parity(follows)));
        let kept = (now.iter().zip(before)).map(|(&now, old)| b.xor(now, b.and(b.not(reads), old)));
        state.put(place, &Vec::from_iter(kept));
        [last, now.into()]
    }
}

/// Ten times the word, plus a digit, in so many bits.
fn appended(b: &Builder, word: Term, digit: Term, width: u32) -> Term {
    let word = b.zext(word, width);
    b.sum(&[b.shl(word, 3), b.shl(word, 1), b.zext(digit, width)])
}

/// How often an event has happened at earlier bytes, modulo a power of two.
fn count(state: &mut State, event: Term) -> Term {
    let (bits, place) = state.take_some(LENGTH_BITS);
    state.put(place, &state.b.counted(&bits, event));
    state.b.word(&bits)
}

/// For each number from 1 to `most`, whether an event has happened so often at earlier bytes.
fn tally(state: &mut State, event: Term, most: usize) -> Vec<Term> {
    let (b, (marks, place)) = (state.b, state.take_some(most));
    let lower = [b.bool(true)].into_iter().chain(marks.iter().copied());
    let next = (lower.zip(&marks)).map(|(lower, &own)| b.ite(event, lower, own));
    state.put(place, &Vec::from_iter(next));
    marks
}

impl Number {
    pub fn step(state: &mut State, shape: Shape, byte: Byte, reads: Term) -> Self {
        let (b, [last, now]) = (state.b, Parts::step(state, byte, reads));
        let digit = b.extract(byte.word, 3, 0);
        let is_not_zero = b.and(b.xor(now.whole, now.fraction), b.any(&byte.bits[..4]));
        let is_zero = b.not(state.latch(is_not_zero));
        let has_started = b.or(b.not(is_zero), is_not_zero);
        // Only a minus has this bit.
        let [is_negative, divides] =
            [now.sign, now.exponent_sign].map(|it| state.latch(b.and(it, byte.bits[2])));
        let [whole_digits, leading_zeros] = [
            b.and(now.whole, has_started),
            b.and(now.fraction, b.not(has_started)),
        ]
        .map(|it| b.zext(count(state, it), POWER_BITS));

        let (exponent, place) = state.take_some(EXPONENT_BITS);
        let exponent = b.word(&exponent);
        let longer = b.bits(appended(b, exponent, digit, EXPONENT_BITS as u32 + 4));
        let (longer, excess) = longer.split_at(EXPONENT_BITS);
        state.put(
            place,
            &b.bits(b.ite(now.exponent, b.word(longer), exponent)),
        );
        let is_full = b.eq(
            count(state, reads),
            b.bv(LENGTH_BITS as u32, MAX_DECIMAL as u64),
        );
        let mut faults = vec![b.and(now.exponent, b.any(excess)), b.and(reads, is_full)];

        let (mut counts, mut has_decimals, mut fits) = (now.whole, Vec::new(), b.bool(true));
        if let Shape::Scaled(places) = shape {
            has_decimals = tally(state, now.fraction, places);
            let is_beyond = b.and(now.fraction, *has_decimals.last().unwrap_or(&b.bool(true)));
            faults.extend([now.sign, now.e, b.and(is_beyond, is_not_zero)]);
            counts = b.parity(&[now.whole, now.fraction, is_beyond]);
            fits = b.ule(
                whole_digits,
                b.bv(POWER_BITS, (SCALED_DIGITS - places) as u64),
            );
        }
        let is_complete = b.parity(&[last.whole, last.fraction, last.exponent]);
        let point = b.sub(
            b.add(whole_digits, b.bv(POWER_BITS, BIAS as u64)),
            leading_zeros,
        );
        let exponent = b.zext(exponent, POWER_BITS);
        Self {
            is_valid: b.all(&[is_complete, fits, b.not(state.latch(b.any(&faults)))]),
            is_negative,
            is_zero,
            power: b.ite(divides, b.sub(point, exponent), b.add(point, exponent)),
            digit,
            is_significant: b.and(b.xor(now.whole, now.fraction), has_started),
            counts,
            has_decimals,
        }
    }

    /// Whether it stands so to the bound.
    pub fn is(&self, state: &mut State, ordering: Ordering, bound: &Decimal) -> Term {
        let (b, [has_fewer, has_same]) = (state.b, self.compare_digits(state, &bound.digits));
        let power = b.bv(POWER_BITS, (bound.power + BIAS) as u64 & mask(POWER_BITS));
        let same_power = b.eq(self.power, power);
        let is_nearer = b.xor(b.ult(self.power, power), b.and(same_power, has_fewer));
        let is_as_far = b.and(same_power, has_same);
        let is_further = b.not(b.xor(is_nearer, is_as_far));
        let is_other_sign = b.is(self.is_negative, !bound.is_negative);
        let [is_less, is_equal] = match (bound.digits.is_empty(), bound.is_negative) {
            (true, _) => [b.and(self.is_negative, b.not(self.is_zero)), self.is_zero],
            (false, is_negative) => {
                let is_alike = b.not(b.or(self.is_zero, is_other_sign));
                let is_less = match is_negative {
                    true => b.and(is_alike, is_further),
                    false => b.implies(is_alike, is_nearer),
                };
                [is_less, b.and(is_alike, is_as_far)]
            }
        };
        match ordering {
            Ordering::Less => is_less,
            Ordering::Equal => is_equal,
            Ordering::Greater => b.not(b.xor(is_less, is_equal)),
        }
    }

    /// Whether its significant digits come before `digits` in a dictionary, and whether they are those.
    fn compare_digits(&self, state: &mut State, digits: &[u8]) -> [Term; 2] {
        let b = state.b;
        let passed = [
            vec![b.bool(true)],
            tally(state, self.is_significant, digits.len()),
        ]
        .concat();
        let bit = |place: u8| {
            let set = (0..digits.len()).filter(|&at| digits[at] >> place & 1 == 1);
            b.parity(&Vec::from_iter(
                set.flat_map(|at| [passed[at], passed[at + 1]]),
            ))
        };
        let wanted = b.word(&[0, 1, 2, 3].map(bit));
        let differs = b.and(self.is_significant, b.not(b.eq(self.digit, wanted)));
        let has_differed = state.latch(differs);
        let was_less =
            state.latch(b.all(&[differs, b.not(has_differed), b.ult(self.digit, wanted)]));
        let is_whole = passed[digits.len()];
        [
            b.ite(has_differed, was_less, b.not(is_whole)),
            b.and(b.not(has_differed), is_whole),
        ]
    }

    /// The whole number that a scaled field stands for.
    pub fn scaled(&self, state: &mut State) -> Term {
        let (b, (bits, place)) = (state.b, state.take_some(NUMBER_BITS as usize));
        let with = |digit, word| appended(b, word, digit, NUMBER_BITS);
        let so_far = b.word(&bits);
        state.put(
            place,
            &b.bits(b.ite(self.counts, with(self.digit, so_far), so_far)),
        );
        (self.has_decimals.iter()).fold(so_far, |word, &it| b.ite(it, word, with(b.bv(4, 0), word)))
    }
}
