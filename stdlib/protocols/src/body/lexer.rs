//! The grammar of JSON (RFC 8259), a byte at a time, given the kind of the innermost bracket.
//!
//! Most rules look only at the last few bytes, whose wires are at hand and cost nothing to keep.

use zkmbc_ir::Term;
use zkmbc_parsers::body::fault;

use super::escapes::{Escape, delayed};
use super::logic::{Byte, Logic};
use crate::stream::State;

/// What a literal may still lack. Each leads to the one that is a letter shorter.
const LITERAL_ENDS: [&str; 9] = ["rue", "ue", "e", "alse", "lse", "se", "ull", "ll", "l"];

/// Where a byte stands.
#[derive(Clone, Copy)]
pub struct Context {
    pub in_object: Term,
    /// No bracket is open.
    pub is_outermost: Term,
}

/// What a byte is.
#[derive(Clone, Copy)]
pub struct Token {
    pub opens: Term,
    pub closes: Term,
    /// If it is a bracket, whether it is an object's.
    pub is_curly: Term,
    pub is_comma: Term,
    pub is_colon: Term,
    pub opens_string: Term,
    /// It starts a key or a value.
    pub starts: Term,
    /// It lies between a string's quotes.
    pub in_string: Term,
    /// That, or it is part of a number or a literal.
    pub in_scalar: Term,
    pub escape: Escape,
    /// The last token before it has ended a value.
    pub follows_value: Term,
}

pub fn step(state: &mut State, byte: Byte, context: Context) -> Token {
    let (b, ([in_quotes], place)) = (state.b, state.take());
    let escape = Escape::step(state, byte);
    let is_quote = byte.when(escape.is_unescaped, b"\"");
    state.put(place, &[b.xor(in_quotes, is_quote)]);
    let opens_string = b.and(is_quote, b.not(in_quotes));
    let in_string = b.parity(&[in_quotes, is_quote, opens_string]);
    let is_plain = b.xor(in_quotes, escape.goes_on(byte));
    b.forbid(fault::STRAY, &[byte.bits[7], b.not(is_plain)]);
    b.forbid(
        fault::CONTROL,
        &[in_quotes, b.not(byte.bits[7]), byte.high(&[0, 1])],
    );
    escape.assert_valid(byte);
    assert_utf8(state, byte);

    let literal = Literal::step(state, byte, in_quotes);
    let is_outside = b.not(b.xor(in_quotes, literal.goes_on));
    let number = Number::step(state, byte, is_outside);
    let [opens, closes, is_comma, is_colon, is_blank, is_control] =
        [&b"[{"[..], b"]}", b",", b":", b" ", b"\t\n\r"].map(|it| byte.when(is_outside, it));
    let (is_space, separates) = (b.xor(is_blank, is_control), b.xor(is_comma, is_colon));
    let in_word = b.xor(number.is_part, literal.starts);
    let known = [opens, closes, separates, is_space, opens_string, in_word];
    b.forbid(fault::STRAY, &[b.xor(is_outside, b.parity(&known))]);

    // `has_item`: the last token is a key or ends a value. `is_fresh`: it opens a bracket.
    let ([has_item, is_fresh, before_colon], place) = state.take();
    let starts_bare = b.parity(&[opens, number.starts, literal.starts]);
    let (starts, is_curly) = (b.xor(starts_bare, opens_string), byte.bits[5]);
    let closes_empty = b.and(closes, b.not(has_item));
    let is_no_key = b.parity(&[starts_bare, is_comma, closes, closes_empty]);
    for all in [
        [starts, has_item],
        [separates, b.not(has_item)],
        [closes_empty, b.not(is_fresh)],
        [is_no_key, before_colon],
        [is_colon, b.not(before_colon)],
        [b.xor(is_comma, closes), context.is_outermost],
    ] {
        b.forbid(fault::ORDER, &all);
    }
    b.forbid(
        fault::BRACKET,
        &[closes, b.xor(is_curly, context.in_object)],
    );
    let after = [
        b.parity(&[has_item, starts, opens, separates, closes_empty]),
        b.xor(opens, b.and(is_fresh, is_space)),
        b.parity(&[
            before_colon,
            is_colon,
            b.and(is_comma, context.in_object),
            b.and(b.xor(opens, closes_empty), is_curly),
        ]),
    ];
    state.put(place, &after);
    Token {
        opens,
        closes,
        is_curly,
        is_comma,
        is_colon,
        opens_string,
        starts,
        in_string,
        in_scalar: b.parity(&[in_string, in_word, literal.goes_on]),
        escape,
        follows_value: b.and(has_item, b.not(in_quotes)),
    }
}

/// RFC 3629, section 4.
fn assert_utf8(state: &mut State, byte: Byte) {
    let (b, bits) = (state.b, byte.bits);
    let leads = b.and(bits[7], bits[6]);
    let leads_long = b.and(leads, bits[5]);
    let leads_four = b.and(leads_long, bits[4]);
    // At least one, two and three bytes of a character are still to come.
    let ([one, two, three], place) = state.take();
    state.put(
        place,
        &[b.xor(leads, two), b.xor(leads_long, three), leads_four],
    );
    let first = [
        b.xor(leads_long, leads_four),
        bits[3],
        byte.low(&[0]),
        byte.low(&[4]),
        byte.low(&[5]),
    ];
    let [led_three, had_middle, had_0, had_4, had_5] = first.map(|it| delayed(state, it, 1));
    for all in [
        &[b.parity(&[bits[7], leads, one])][..],
        &[
            b.xor(leads, leads_long),
            b.not(bits[4]),
            b.not(bits[3]),
            byte.low(&[0, 1]),
        ],
        &[leads_four, bits[3]],
        &[leads_four, byte.low(&[5, 6, 7])],
        &[led_three, b.not(had_middle), had_0, b.not(bits[5])],
        &[led_three, had_middle, had_5, bits[5]],
        &[three, had_0, byte.high(&[0, 4])],
        &[three, had_4, b.not(byte.high(&[0, 4]))],
    ] {
        b.forbid(fault::UTF8, all);
    }
}

/// `true`, `false` or `null`.
struct Literal {
    starts: Term,
    goes_on: Term,
}

impl Literal {
    fn step(state: &mut State, byte: Byte, in_quotes: Term) -> Self {
        let (b, (lacks, place)) = (state.b, state.take::<{ LITERAL_ENDS.len() }>());
        let those = |wanted: &dyn Fn(&str) -> bool| {
            let ends = LITERAL_ENDS.iter().zip(lacks).filter(|it| wanted(it.0));
            b.parity(&Vec::from_iter(ends.map(|it| it.1)))
        };
        let goes_on = those(&|_| true);
        for place in 0..5 {
            let wanted = those(&|it| it.as_bytes()[0] >> place & 1 == 1);
            b.forbid(fault::LITERAL, &[goes_on, b.xor(byte.bits[place], wanted)]);
        }
        b.forbid(fault::LITERAL, &[goes_on, b.not(byte.high(&[6, 7]))]);
        // No literal goes on with a letter that starts one.
        let is_outside = b.not(in_quotes);
        let words = ["true", "false", "null"];
        let starts = words.map(|it| byte.when(is_outside, &it.as_bytes()[..1]));
        let next = |end: &str| match words.iter().position(|it| it[1..] == *end) {
            Some(word) => starts[word],
            None => those(&|it| it[1..] == *end),
        };
        state.put(place, &LITERAL_ENDS.map(next));
        Self {
            starts: b.parity(&starts),
            goes_on,
        }
    }
}

struct Number {
    starts: Term,
    is_part: Term,
}

impl Number {
    fn step(state: &mut State, byte: Byte, is_outside: Term) -> Self {
        let b = state.b;
        let [minus, plus, dot, e] =
            [&b"-"[..], b"+", b".", b"eE"].map(|it| byte.when(is_outside, it));
        let (digit, sign) = (byte.digit_when(is_outside), b.xor(minus, plus));
        let (
            [
                after_digit,
                wants_digit,
                after_e,
                after_zero,
                in_fraction,
                in_exponent,
            ],
            place,
        ) = state.take();
        let in_number = b.parity(&[after_digit, wants_digit, after_e]);
        let is_past_whole = b.xor(in_fraction, in_exponent);
        let starts = b.and(b.xor(minus, digit), b.not(in_number));
        let is_first_zero = b.product(&[
            digit,
            b.not(byte.bits[3]),
            byte.low(&[0]),
            b.not(after_digit),
            b.not(is_past_whole),
        ]);
        for all in [
            [wants_digit, b.not(digit)],
            [after_e, b.not(b.xor(digit, sign))],
            [plus, b.not(after_e)],
            [minus, b.xor(in_number, after_e)],
            [b.xor(dot, e), b.not(after_digit)],
            [dot, is_past_whole],
            [e, in_exponent],
            [after_zero, digit],
        ] {
            b.forbid(fault::NUMBER, &all);
        }
        let after = [
            digit,
            b.xor(sign, dot),
            e,
            is_first_zero,
            b.xor(dot, b.and(in_fraction, digit)),
            b.xor(e, b.and(in_exponent, b.xor(digit, sign))),
        ];
        state.put(place, &after);
        Self {
            starts,
            is_part: b.parity(&[digit, sign, dot, e]),
        }
    }
}
