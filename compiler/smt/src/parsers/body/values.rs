//! What is done with a value: copying, capturing, decoding, and reading it as a number.

use std::cmp::Ordering;

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::body::{Decimal, Test};
use zkmbc_patterns::capture::Capture;
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::body::parts;

use super::query;
use crate::contract::Contract;
use crate::parsers::grammar::{Grammar, class, exactly, one_of};
use crate::parsers::text::Text;

fn slots(text: &Text) -> Vec<(Term, Term)> {
    let (b, zero) = (text.b, text.b.byte(0));
    Vec::from_iter((0..text.room()).map(|at| {
        (
            text.reaches(at),
            b.ite(text.reaches(at), text.byte(at), zero),
        )
    }))
}

/// Whether a value is the text's bytes from `start` to before `end`, then zeros.
fn is_part(text: &Text, value: &ValueTerms, start: usize, end: Term) -> Term {
    let (b, ValueTerms::Text { bytes, length }) = (text.b, value) else {
        unreachable!("a copy is a text");
    };
    let expected = |at: usize| {
        b.ite(
            b.ult(text.number(start + at), end),
            text.byte(start + at),
            b.byte(0),
        )
    };
    b.and(
        text.spells(bytes, expected),
        b.eq(*length, b.sub(end, text.number(start))),
    )
}

/// Any run of a text, also one that goes round the ring.
pub(super) fn copy(b: &Builder) -> Contract {
    const ROOM: usize = 14;
    let text = Text::any(b, 20);
    let (start, end) = (b.private("start", Sort::BitVector(16), 1)[0], text.length);
    let is_inside = |at: usize| b.and(b.ule(start, text.number(at)), text.reaches(at));
    let marked = Vec::from_iter((0..text.room()).map(|at| (is_inside(at), text.byte(at))));
    let value = parts::copied(b, ROOM, &marked);
    let has_no_zero = text.for_all(|at| b.not(b.and(is_inside(at), text.is(at, 0))));
    Contract {
        given: vec![b.ule(start, end), text.fits()],
        accepts: b.and(b.ule(b.sub(end, start), text.number(ROOM)), has_no_zero),
        agrees: text.for_all(|at| {
            b.implies(
                b.eq(start, text.number(at)),
                is_part(&text, &value, at, end),
            )
        }),
    }
}

/// A pattern whose group could start at either of two `<`, and end before or after an `a`.
pub(super) fn capture(b: &Builder) -> Contract {
    const SLOTS: usize = 8;
    let text = Text::any(b, 11);
    let pattern = Capture::new("<([^>]*)a?>").expect("it has one group");
    let value = parts::captured(b, &pattern, SLOTS, &slots(&text));
    let pairs = (0..text.room()).flat_map(|close| (0..close).map(move |open| (open, close)));
    let matches = Vec::from_iter(pairs.map(|(open, close)| {
        let between = (open + 1..close).map(|at| b.not(text.is(at, b'>')));
        let ends = [text.is(open, b'<'), text.is(close, b'>')];
        (open, close, b.all(&Vec::from_iter(between.chain(ends))))
    }));
    let count = b.sum(&Vec::from_iter(
        matches.iter().map(|it| b.zext(b.from_bool(it.2), 8)),
    ));
    let (mut accepts, mut agrees) = (vec![b.eq(count, b.byte(1))], Vec::new());
    for &(open, close, is_match) in &matches {
        let is_plain = b.and(
            b.bool(close - open <= SLOTS),
            b.not(text.is(close - 1, b'a')),
        );
        accepts.push(b.implies(is_match, is_plain));
        agrees.push(b.implies(
            is_match,
            is_part(&text, &value, open + 1, text.number(close)),
        ));
    }
    Contract {
        given: vec![
            text.has_length(text.room()),
            text.for_all(|at| b.not(text.is(at, 0))),
        ],
        accepts: b.all(&accepts),
        agrees: b.all(&agrees),
    }
}

/// Any `\uXXXX`, and a second if that is a surrogate, against RFC 2781 and RFC 3629.
pub(super) fn escape(b: &Builder) -> Contract {
    let (text, word) = (Text::any(b, 12), |value: u64| b.bv(32, value));
    let decoded = parts::decoded(b, &slots(&text));
    let append = |all, &(reads, byte)| b.ite(reads, b.bv_or(b.shl(all, 8), b.zext(byte, 32)), all);
    let count = b.sum(&Vec::from_iter(
        decoded.iter().map(|it| b.zext(b.from_bool(it.0), 32)),
    ));
    let digit = |at: usize| {
        let offset = b.ite(text.within(at, b'0', b'9'), b.byte(b'0'), b.byte(b'a' - 10));
        b.extract(b.sub(text.lower_case(at), offset), 3, 0)
    };
    let [first, second] =
        [2, 8].map(|at| b.zext(b.concat(&[at, at + 1, at + 2, at + 3].map(digit)), 32));
    let has = |unit, start: u64| b.eq(b.shr(unit, 10), word(start >> 10));
    let (is_pair, low_ten) = (text.has_length(12), |unit| b.bv_and(unit, word(0x3ff)));
    let joined = b.sum(&[word(0x10000), b.shl(low_ten(first), 10), low_ten(second)]);
    let point = b.ite(is_pair, joined, first);
    let encoded = |length: u32, marks: u64| {
        let six = |at: u32| b.shl(b.bv_and(b.shr(point, 6 * at), word(0x3f)), 8 * at);
        (
            word(length.into()),
            (0..length)
                .map(six)
                .fold(word(marks), |all, it| b.bv_or(all, it)),
        )
    };
    let mut expected = (word(1), point);
    for (least, longer) in [
        (0x80, encoded(2, 0xc080)),
        (0x800, encoded(3, 0xe0_8080)),
        (0x10000, encoded(4, 0xf080_8080)),
    ] {
        let is_long = b.ule(word(least), point);
        expected = (
            b.ite(is_long, longer.0, expected.0),
            b.ite(is_long, longer.1, expected.1),
        );
    }
    let hex = || class(|it| it.is_ascii_hexdigit());
    let unit = || exactly("\\u") + hex() + hex() + hex() + hex();
    let is_surrogate = b.or(has(first, 0xd800), has(first, 0xdc00));
    let is_clean = decoded
        .iter()
        .map(|&(reads, byte)| b.or(reads, b.eq(byte, b.byte(0))));
    let is_right = [
        b.eq(count, expected.0),
        b.eq(decoded.iter().fold(word(0), append), expected.1),
    ];
    Contract {
        given: vec![b.ite(
            is_pair,
            b.and(is_surrogate, text.starts_with(unit() + unit())),
            b.and(text.has_length(6), text.starts_with(unit())),
        )],
        accepts: b.ite(
            is_pair,
            b.and(has(first, 0xd800), has(second, 0xdc00)),
            b.not(is_surrogate),
        ),
        agrees: b.all(&Vec::from_iter(is_clean.chain(is_right))),
    }
}

/// A number's digits before any exponent as a whole number, its decimals, and its exponent.
struct Written {
    digits: Term,
    decimals: Term,
    exponent: Term,
}

impl Written {
    fn of(text: &Text) -> Self {
        let (b, zero) = (text.b, text.b.bv(24, 0));
        let (mut digits, mut decimals, mut exponent) = (zero, zero, zero);
        let (mut has_dot, mut has_e) = (b.bool(false), b.bool(false));
        for at in 0..text.room() {
            let is_digit = b.and(text.reaches(at), text.within(at, b'0', b'9'));
            let longer = |it| {
                b.add(
                    b.mul(it, b.bv(24, 10)),
                    b.zext(b.extract(text.byte(at), 3, 0), 24),
                )
            };
            let in_mantissa = b.and(is_digit, b.not(has_e));
            digits = b.ite(in_mantissa, longer(digits), digits);
            exponent = b.ite(b.and(is_digit, has_e), longer(exponent), exponent);
            decimals = b.add(
                decimals,
                b.zext(b.from_bool(b.and(in_mantissa, has_dot)), 24),
            );
            has_dot = b.or(has_dot, text.is(at, b'.'));
            has_e = b.any(&[has_e, text.is(at, b'e'), text.is(at, b'E')]);
        }
        Self {
            digits,
            decimals,
            exponent,
        }
    }
}

/// Whether all of the text is in the grammar.
fn is_all(text: &Text, grammar: Grammar) -> Term {
    let (b, mut ended) = (text.b, text.clone());
    ended.bytes = Vec::from_iter(slots(text).iter().map(|it| it.1).chain([b.byte(0)]));
    ended.length = text.number(ended.bytes.len());
    let has_no_zero = text.for_all(|at| b.not(b.and(text.reaches(at), text.is(at, 0))));
    b.and(has_no_zero, ended.starts_with(grammar + exactly("\0")))
}

fn digits() -> Grammar {
    class(|it| it.is_ascii_digit()).one_or_more()
}

/// The order of any number and 10.5, and of it and -10.5.
pub(super) fn decimal(b: &Builder) -> Contract {
    let (text, number) = (Text::any(b, 6), |it: u64| b.bv(24, it));
    let tests = ["10.5", "-10.5"].map(|it| Decimal::parse(it.as_bytes()).expect("a number"));
    let tests = tests.iter().flat_map(|it| {
        [Ordering::Greater, Ordering::Equal].map(|order| Test::Number(order, it.clone()))
    });
    let (holds, _) = parts::judged(b, &query("decimal", "a", tests), &slots(&text));

    let Written {
        digits: own,
        decimals,
        exponent,
    } = Written::of(&text);
    let divides = text.for_some(|at| b.all(&[b.bool(at > 0), text.reaches(at), text.is(at, b'-')]));
    // The number is `own` times ten to the power of `up - down`.
    let up = b.ite(divides, number(0), exponent);
    let down = b.add(decimals, b.ite(divides, exponent, number(0)));
    let mut further = vec![b.and(b.ule(b.add(down, number(2)), up), b.ult(number(0), own))];
    let mut as_far = Vec::new();
    for (shift, bound) in [1, 10, 105, 1050, 10_500, 105_000].into_iter().enumerate() {
        let is_scale = b.eq(b.add(up, number(shift as u64)), b.add(down, number(1)));
        further.push(b.and(is_scale, b.ult(number(bound), own)));
        as_far.push(b.all(&[b.bool(shift >= 2), is_scale, b.eq(own, number(bound))]));
    }
    let (is_further, is_as_far, is_negative) = (b.any(&further), b.any(&as_far), text.is(0, b'-'));
    let expected = [
        b.and(b.not(is_negative), is_further),
        b.and(b.not(is_negative), is_as_far),
        b.not(b.and(is_negative, b.or(is_further, is_as_far))),
        b.and(is_negative, is_as_far),
    ];
    let signed = || one_of("+-").optional() + digits();
    let grammar =
        signed() + (exactly(".") + digits()).optional() + (one_of("eE") + signed()).optional();
    Contract {
        given: vec![text.fits()],
        accepts: b.and(is_all(&text, grammar), b.ule(exponent, number(1023))),
        ..Contract::function(b, &holds, &expected)
    }
}

pub(super) fn hundredths(b: &Builder) -> Contract {
    let (text, mut query) = (Text::any(b, 5), query("hundredths", "a", []));
    query.reveals.push(0);
    let value = parts::judged(b, &query, &slots(&text))
        .1
        .expect("it is revealed");
    let Written {
        digits: own,
        decimals,
        ..
    } = Written::of(&text);
    let times = |word, factor| b.mul(b.zext(word, 56), b.bv(56, factor));
    let agrees = [(1, 100), (1, 10), (1, 1), (10, 1)]
        .into_iter()
        .zip(0..)
        .map(|((left, right), count)| {
            b.implies(
                b.eq(decimals, b.bv(24, count)),
                b.eq(times(value, left), times(own, right)),
            )
        });
    let fraction =
        exactly(".") + class(|it| it.is_ascii_digit()) + class(|it| it.is_ascii_digit()).optional();
    Contract {
        given: vec![text.fits()],
        accepts: is_all(
            &text,
            digits() + (fraction + exactly("0").repeated()).optional(),
        ),
        agrees: b.all(&Vec::from_iter(agrees)),
    }
}

/// One character of a key, in any spelling, is read as itself unless it is an escape of no printable ASCII.
pub(super) fn ascii_escape(b: &Builder) -> Contract {
    let text = Text::any(b, 6);
    let (decoded, is_lost) = parts::decoded_ascii(b, &slots(&text));
    let append = |all, &(reads, byte)| b.ite(reads, b.bv_or(b.shl(all, 8), b.zext(byte, 64)), all);
    let digit = |at: usize| {
        let offset = b.ite(text.within(at, b'0', b'9'), b.byte(b'0'), b.byte(b'a' - 10));
        b.extract(b.sub(text.lower_case(at), offset), 3, 0)
    };
    let hex = || class(|it| it.is_ascii_hexdigit());
    let is_spelled = |length, form| b.and(text.has_length(length), text.starts_with(form));
    let is_plain = is_spelled(1, class(|it| it >= b' ' && !b"\"\\".contains(&it)));
    let is_itself = is_spelled(2, exactly("\\") + class(|it| b"\"\\/".contains(&it)));
    let is_control = is_spelled(2, exactly("\\") + class(|it| b"bfnrt".contains(&it)));
    let is_unit = is_spelled(6, exactly("\\u") + hex() + hex() + hex() + hex());
    let written = b.zext(b.ite(is_plain, text.bytes[0], text.bytes[1]), 16);
    let point = b.ite(is_unit, b.concat(&[2, 3, 4, 5].map(digit)), written);
    let is_printable = b.and(b.ule(b.bv(16, 0x20), point), b.ult(point, b.bv(16, 0x7f)));
    // The leading 1 counts the bytes.
    let is_right = b.eq(
        decoded.iter().fold(b.bv(64, 1), append),
        b.add(b.zext(point, 64), b.bv(64, 0x100)),
    );
    let may_be_lost = b.or(is_control, b.and(is_unit, b.not(is_printable)));
    Contract {
        given: vec![b.any(&[is_plain, is_itself, is_control, is_unit])],
        accepts: b.bool(true),
        agrees: b.ite(is_lost, may_be_lost, b.and(b.not(is_control), is_right)),
    }
}
