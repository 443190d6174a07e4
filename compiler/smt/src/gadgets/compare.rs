//! `==`, `starts_with` and `ends_with`: every field of up to `ROOM` bytes, against sample constants.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::Value;
use zkmbc_protocols::{ValueTerms, compare};
use zkmbc_sets::CanonicalName;

use super::{every, is, literal, number, octets, same};
use crate::contract::{Contract, Gadget};

const ROOM: usize = 20;
/// With the empty text, a zero byte, and lengths around `ROOM`.
const TEXTS: [&[u8]; 9] = [
    b"",
    b".",
    b"a",
    b"a\0",
    b"HTTP/1.1",
    b".Example.org",
    b"nineteen-characters",
    b"twenty-characters-20",
    b"twenty-one-characters",
];
const NAMES: [&str; 4] = [".", "a", "www.example.org", "nineteen-characters"];

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::new(format!("compare/text, {ROOM} bytes"), "check", text).shared(),
        Gadget::new(format!("compare/name, {ROOM} bytes"), "check", name).shared(),
        Gadget::new("compare/number", "check", numbers).shared(),
        Gadget::new("compare/order", "check", order).shared(),
    ]
}

/// Whether `text` is `constant`, starts with it, and ends with it.
fn relations(b: &Builder, text: &[Term], constant: &[u8]) -> [Term; 3] {
    let Some(spare) = text.len().checked_sub(constant.len()) else {
        return [b.bool(false); 3];
    };
    let stands_at = |at: usize| same(b, &text[at..][..constant.len()], &literal(b, constant));
    [
        b.and(b.bool(spare == 0), stands_at(0)),
        stands_at(0),
        stands_at(spare),
    ]
}

/// `length` bytes that are not zero, and then zeros.
fn zero_padded(b: &Builder, bytes: &[Term], length: Term) -> Vec<Term> {
    let padding = |(at, &byte)| b.eq(is(b, byte, 0), b.ule(length, b.bv(16, at)));
    (0..)
        .zip(bytes)
        .map(padding)
        .chain([b.ule(length, b.bv(16, bytes.len() as u64))])
        .collect()
}

fn text(b: &Builder) -> Contract {
    let (bytes, length) = (octets(b, "text", ROOM), number(b, "length", 16));
    let field = ValueTerms::Text {
        bytes: bytes.clone(),
        length,
    };
    let mut cases = Vec::new();
    for constant in TEXTS {
        let value = Value::Text(constant.to_vec());
        let actual = [compare::equals, compare::starts_with, compare::ends_with]
            .map(|gadget| gadget(b, &field, &value));
        cases.extend((0..=ROOM).map(|n| {
            b.implies(
                is(b, length, n),
                same(b, &actual, &relations(b, &bytes[..n], constant)),
            )
        }));
    }
    Contract {
        given: zero_padded(b, &bytes, length),
        ..Contract::property(b, every(b, cases))
    }
}

pub(super) struct AnyName {
    pub key: Vec<Term>,
    pub given: Vec<Term>,
    /// For each length: the condition that the key has it, and the name's text.
    pub texts: Vec<(Term, Vec<Term>)>,
}

/// A key is the name backwards and then a dot, or nothing for the root.
pub(super) fn any_name(b: &Builder, room: usize) -> AnyName {
    let (key, length) = (octets(b, "key", room), number(b, "length", 16));
    let (mut given, mut texts) = (zero_padded(b, &key, length), Vec::new());
    given.push(b.not(is(b, length, 1)));
    for n in 0..=room {
        let (has_length, last) = (is(b, length, n), key[..n].last());
        given.extend(last.map(|&last| b.implies(has_length, is(b, last, b'.'.into()))));
        texts.push((has_length, key[..n].iter().rev().skip(1).copied().collect()));
    }
    AnyName { key, given, texts }
}

fn name(b: &Builder) -> Contract {
    let AnyName { key, given, texts } = any_name(b, ROOM);
    let (field, mut cases) = (ValueTerms::Name { key }, Vec::new());
    for (has_length, text) in texts {
        let mut claim = |actual: &[Term], expected: &[Term]| {
            cases.push(b.implies(has_length, same(b, actual, expected)))
        };
        for constant in TEXTS {
            let value = Value::Text(constant.to_vec());
            let actual =
                [compare::starts_with, compare::ends_with].map(|gadget| gadget(b, &field, &value));
            claim(
                &actual,
                &relations(b, &text, &constant.to_ascii_lowercase())[1..],
            );
        }
        for name in NAMES.map(|name| CanonicalName::parse(name).expect("a valid name")) {
            let expected = relations(b, &text, name.as_str().as_bytes())[0];
            claim(
                &[compare::equals(b, &field, &Value::Name(name))],
                &[expected],
            );
        }
    }
    Contract {
        given,
        ..Contract::property(b, every(b, cases))
    }
}

fn numbers(b: &Builder) -> Contract {
    let (field, constants) = (number(b, "number", 16), [0, 16, 0xffff, 0x1_0010]);
    let actual = constants
        .map(|constant| compare::equals(b, &ValueTerms::Number(field), &Value::Number(constant)));
    let expected = constants.map(|constant| b.eq(b.zext(field, 64), b.bv(64, constant)));
    Contract::function(b, &actual, &expected)
}

fn order(b: &Builder) -> Contract {
    let (field, bounds) = (
        number(b, "number", 56),
        [0, 1, 100_001, (1 << 56) - 1, 1 << 56],
    );
    let actual = bounds.map(|bound| compare::is_below(b, &ValueTerms::Number(field), bound));
    Contract::function(
        b,
        &actual,
        &bounds.map(|bound| b.ult(b.zext(field, 64), b.bv(64, bound))),
    )
}
