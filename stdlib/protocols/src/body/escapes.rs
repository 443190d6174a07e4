//! The escapes of a JSON string (RFC 8259, section 7), and the bytes that they stand for.

use zkmbc_ir::Term;
use zkmbc_parsers::body::fault;

use super::logic::{Byte, Logic};
use crate::stream::State;

/// The part that a byte has in an escape. At most one of the first three holds.
#[derive(Clone, Copy)]
pub struct Escape {
    pub is_backslash: Term,
    /// It follows the backslash.
    pub is_letter: Term,
    /// It is that digit of four.
    pub is_digit: [Term; 4],
    /// It is the letter `u`.
    pub is_unicode: Term,
    /// It is ASCII, and does not follow a backslash.
    pub is_unescaped: Term,
}

/// What one byte adds to a decoded text: at most one byte.
#[derive(Clone, Copy)]
pub struct Decoded {
    pub reads: Term,
    pub byte: Term,
    /// The text has something here that this decoder gives no byte for.
    pub is_lost: Term,
}

impl Escape {
    /// It takes escapes to be well formed, as [`Self::assert_valid`] and the lexer make them.
    pub fn step(state: &mut State, byte: Byte) -> Self {
        let (b, ([is_letter, is_digit @ ..], place)) = (state.b, state.take::<5>());
        let is_unescaped = b.not(b.xor(is_letter, byte.bits[7]));
        let is_backslash = byte.when(is_unescaped, b"\\");
        let is_unicode = b.all(&[is_letter, byte.bits[0], byte.bits[4]]);
        let [first, second, third, _] = is_digit;
        state.put(place, &[is_backslash, is_unicode, first, second, third]);
        Self {
            is_backslash,
            is_letter,
            is_digit,
            is_unicode,
            is_unescaped,
        }
    }

    /// Whether an earlier byte has started an escape that this one is part of.
    pub fn goes_on(self, byte: Byte) -> Term {
        byte.b.xor(self.is_letter, byte.b.parity(&self.is_digit))
    }

    /// The caller sees to it that the byte is ASCII.
    pub fn assert_valid(self, byte: Byte) {
        let (b, middle) = (byte.b, byte.bits[3]);
        // With bit 3 as given, these high bits go with just these low bits.
        let pair = |gate, is_set, high: &[usize], low: &[usize]| {
            let all = [
                gate,
                b.is(middle, is_set),
                byte.high(high),
                b.not(byte.low(low)),
            ];
            b.forbid(fault::ESCAPE, &all);
        };
        let (letter, digit) = (self.is_letter, b.parity(&self.is_digit));
        pair(letter, false, &[2], &[2]);
        pair(letter, false, &[6], &[2, 6]);
        pair(letter, false, &[7], &[2, 4, 5]);
        pair(letter, true, &[2], &[7]);
        pair(letter, true, &[5], &[4]);
        pair(letter, true, &[6], &[6]);
        pair(digit, false, &[4, 6], &[1, 2, 3, 4, 5, 6]);
        pair(digit, true, &[3], &[0, 1]);
        pair(letter, false, &[0, 1, 3, 4, 5], &[]);
        pair(letter, true, &[0, 1, 3, 4, 7], &[]);
        pair(digit, false, &[0, 1, 2, 5, 7], &[]);
        pair(digit, true, &[0, 1, 2, 4, 5, 6, 7], &[]);
    }

    /// Whether a byte of a text stands for itself.
    fn is_plain(self, byte: Byte, in_text: Term) -> Term {
        (byte.b).parity(&[in_text, self.is_backslash, self.goes_on(byte)])
    }

    /// Whether it is the letter of `\"`, `\\` or `\/`.
    fn is_itself(self, byte: Byte) -> Term {
        (byte.b).and(self.is_letter, byte.b.xor(byte.bits[5], byte.bits[6]))
    }

    /// It loses escapes of all but printable ASCII, for a fifth of the cost of [`Self::decode`].
    /// The byte is arbitrary unless it is read.
    pub fn decode_ascii(self, state: &mut State, byte: Byte, in_text: Term) -> Decoded {
        let (b, bits, [first, second, third, last]) = (state.b, byte.bits, self.is_digit);
        let (previous, place) = state.take::<3>();
        state.put(place, &bits[..3]);
        let waits = b.parity(&[
            self.is_backslash,
            self.is_unicode,
            b.all(&[b.xor(first, second), b.not(bits[3]), byte.low(&[0])]),
            b.all(&[third, b.not(bits[3]), bits[4]]),
        ]);
        let reads = b.parity(&[self.is_plain(byte, in_text), self.is_itself(byte), last]);
        let high = (0..3).map(|it| b.ite(last, previous[it], bits[4 + it]));
        let low = digit_value(byte, b.and(last, bits[6]));
        Decoded {
            reads,
            byte: b.word(&Vec::from_iter(
                low.into_iter().chain(high).chain([bits[7]]),
            )),
            is_lost: b.parity(&[in_text, reads, waits]),
        }
    }

    /// Gives UTF-8, and zeros where nothing is read. It loses only half of a surrogate pair.
    ///
    /// An escape's bytes come at its second, third and last digit, as soon as each is known.
    pub fn decode(self, state: &mut State, byte: Byte, in_text: Term) -> Decoded {
        let (b, [_, second, third, last]) = (state.b, self.is_digit);
        let now = digit_value(byte, byte.bits[6]);
        let previous = now.map(|it| delayed(state, it, 1));
        let earlier = [0, 1].map(|it| delayed(state, previous[it], 4));

        let is_surrogate = b.all(&[&[second, now[3]], &b.spell(&previous, 0xd)[..]].concat());
        let is_wide = b.and(second, b.or(b.any(&previous), now[3]));
        let (is_low, has_three) = (b.and(is_surrogate, now[2]), b.xor(is_wide, is_surrogate));
        let kinds = [has_three, b.xor(is_surrogate, is_low), is_low];
        let [of_three, of_high, of_low] = kinds.map(|it| delayed(state, it, 1));
        let is_narrow = b.parity(&[third, of_three, of_high, of_low]);
        let of_two = b.and(is_narrow, b.or(b.any(&previous), now[3]));
        let ends_many = delayed(state, b.parity(&[of_three, of_two, of_low]), 1);
        let ends_high = delayed(state, of_high, 1);

        let middle = [now[2], now[3], previous[0], previous[1]];
        let plane = b.counted(&[&middle[..], &[b.bool(false)]].concat(), b.bool(true));
        let plane_low = [0, 1].map(|it| delayed(state, plane[it], 1));
        let is_itself = b.xor(self.is_plain(byte, in_text), self.is_itself(byte));
        let mut parts = vec![
            (is_itself, 0, byte.bits.to_vec()),
            (has_three, 0xe0, previous.to_vec()),
            (of_three, 0x80, [&middle[..], &previous[2..]].concat()),
            (of_two, 0xc0, [&middle[..], &previous[2..3]].concat()),
            (of_high, 0xf0, plane[2..].to_vec()),
            (ends_high, 0x80, [&middle[..], &plane_low].concat()),
            (of_low, 0x80, [&middle[..], &earlier].concat()),
            (ends_many, 0x80, [&now[..], &previous[..2]].concat()),
            (
                b.parity(&[last, ends_many, ends_high]),
                0,
                [&now[..], &previous[..3]].concat(),
            ),
        ];
        for (letter, control) in b"btnfr".iter().zip(b"\x08\t\n\x0c\r") {
            parts.push((byte.when(self.is_letter, &[*letter]), *control, Vec::new()));
        }
        let bit = |place: usize| {
            let of_part = |(gate, mark, bits): &(Term, u8, Vec<Term>)| {
                let fixed = || b.bool(mark >> place & 1 == 1);
                b.and(*gate, bits.get(place).copied().unwrap_or_else(fixed))
            };
            b.parity(&Vec::from_iter(parts.iter().map(of_part)))
        };
        Decoded {
            reads: b.parity(&Vec::from_iter(parts.iter().map(|it| it.0))),
            byte: b.word(&Vec::from_iter((0..8).map(bit))),
            is_lost: self.breaks_pair(state, ends_high, is_low),
        }
    }

    /// Whether a high surrogate is not followed by a low one, or a low one follows none.
    fn breaks_pair(self, state: &mut State, ends_high: Term, is_low: Term) -> Term {
        let (b, wants_backslash) = (state.b, delayed(state, ends_high, 1));
        let wants_letter = delayed(state, b.and(wants_backslash, self.is_backslash), 1);
        let wants_low = delayed(state, b.and(wants_letter, self.is_unicode), 2);
        b.any(&[
            b.and(wants_backslash, b.not(self.is_backslash)),
            b.and(wants_letter, b.not(self.is_unicode)),
            b.xor(wants_low, is_low),
        ])
    }
}

/// The value of a hexadecimal digit: its low bits, plus nine for a letter.
fn digit_value(byte: Byte, is_letter: Term) -> [Term; 4] {
    let (b, bits) = (byte.b, byte.bits);
    let carry = b.and(is_letter, bits[0]);
    [
        b.xor(bits[0], is_letter),
        b.xor(bits[1], carry),
        b.xor(bits[2], b.and(carry, bits[1])),
        b.xor(bits[3], is_letter),
    ]
}

/// What a bit was so many bytes ago.
pub fn delayed(state: &mut State, bit: Term, bytes: usize) -> Term {
    let (line, place) = state.take_some(bytes);
    state.put(place, &[&[bit], &line[..bytes - 1]].concat());
    line[bytes - 1]
}
