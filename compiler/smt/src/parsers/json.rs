//! JSON (RFC 8259), in a grammar that nests as deeply as its few bytes can.
//!
//! This is edition 1. [`super::editions`] has what edition 2 adds.

use zkmbc_ir::{Builder, Term};
use zkmbc_protocols::{ValueTerms, parts};
use zkmbc_statement::{Coverage, Edition};

use super::grammar::{Grammar, class, exactly, one_of};
use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

/// Room for `{"":"\"a\":1","a":2}`.
pub(super) const OBJECT: usize = 20;
/// The deepest value that such an object has room for.
const DEPTH: usize = (OBJECT - r#"{"":}"#.len()) / 2;
const ARRAY: usize = 12;
const NUMBER: usize = 5;
/// It follows the body, so that a grammar can ask for all of it.
const END: u8 = 0xff;

pub(super) fn gadgets() -> Vec<Gadget> {
    let of_values = guards(&["JSON path", "JSON value"]);
    let mut all = vec![
        Gadget::parser(format!("json/key/{OBJECT}-bytes"), "json", key).mutating(of_values),
        Gadget::parser(format!("json/index/{ARRAY}-bytes"), "json", index).mutating(|_| false),
        Gadget::parser(format!("json/whole/{ARRAY}-bytes"), "json", whole)
            .only_sound()
            .mutating(guards(&["not JSON"])),
    ];
    all.extend([0, 2].map(|places| {
        Gadget::parser(
            format!("json/number-with-{places}-decimals/{NUMBER}-bytes"),
            "json number",
            move |b| number(b, places),
        )
    }));
    all
}

fn but(excluded: &'static [u8], least: u8) -> Grammar {
    class(|it| (least..END).contains(&it) && !excluded.contains(&it))
}

fn blank() -> Grammar {
    class(|it| it <= b' ').repeated()
}

fn plain() -> Grammar {
    but(b"\"\\", b' ').repeated()
}

fn open_string() -> Grammar {
    exactly("\"") + (but(b"\"\\", 0) | (exactly("\\") + but(b"", 0))).repeated()
}

fn string() -> Grammar {
    open_string() + exactly("\"")
}

/// A number, a boolean or null, loosely.
fn word() -> Grammar {
    but(b"\"\\,:[]{}", b'!').one_or_more()
}

/// Brackets around strings, other bytes and more brackets.
fn nested(depth: usize) -> Grammar {
    let inner = (1..depth)
        .take(1)
        .fold(string() | but(b"\"\\[]{}", 0), |flat, _| {
            flat | nested(depth - 1)
        });
    one_of("[{") + inner.repeated() + one_of("]}")
}

fn value(depth: usize) -> Grammar {
    blank() + (string() | word() | nested(depth)) + blank()
}

/// A body of any bytes but the last value, with that value after it.
fn body(b: &Builder, room: usize) -> (Text<'_>, Term) {
    ended(b, b.private("body", zkmbc_ir::Sort::BYTE, room))
}

fn ended(b: &Builder, bytes: Vec<Term>) -> (Text<'_>, Term) {
    let room = bytes.len();
    let has_no_end = b.all(&Vec::from_iter(
        bytes.iter().map(|&it| b.ult(it, b.byte(END))),
    ));
    (
        Text {
            b,
            bytes: [bytes, vec![b.byte(END)]].concat(),
            length: b.bv(16, room as u64 + 1),
        },
        has_no_end,
    )
}

fn is_all(text: &Text, grammar: Grammar) -> Term {
    text.starts_with(blank() + grammar + blank() + class(|it| it == END))
}

/// For any well-formed `document`: the value is the plain one after `lead`, unless `repeats`.
fn follows(
    b: &Builder,
    room: usize,
    path: &str,
    document: Grammar,
    lead: Grammar,
    repeats: Option<Grammar>,
) -> Contract {
    let (text, has_no_end) = body(b, room);
    let actual = parts::json_value(b, &text.bytes[..room], path, Edition::One);
    let (lead, quote) = (blank() + lead + blank(), || exactly("\""));
    let is_plain = text.starts_with(lead.clone() + ((quote() + plain() + quote()) | word()));
    let is_repeated = repeats.map_or(b.bool(false), |it| text.starts_with(lead.clone() + it));
    Contract {
        given: vec![has_no_end, is_all(&text, document)],
        accepts: b.and(is_plain, b.not(is_repeated)),
        agrees: text
            .marked(lead + ((quote() + plain().marked()) | word().marked()))
            .is_text(&actual),
    }
}

/// Members of an object, each with a comma after it.
fn members() -> Grammar {
    (member() + exactly(",")).repeated()
}

fn member() -> Grammar {
    blank() + string() + blank() + exactly(":") + value(DEPTH)
}

fn object() -> Grammar {
    exactly("{") + members() + member() + exactly("}")
}

/// Whether these bytes are an object, and whether one of its own keys has such an escape.
pub(super) fn escapes_in_key(b: &Builder, bytes: Vec<Term>, escape: Grammar) -> [Term; 2] {
    let (text, has_no_end) = ended(b, bytes);
    let up_to_key = blank() + exactly("{") + members() + blank();
    [
        b.and(has_no_end, is_all(&text, object())),
        text.starts_with(up_to_key + open_string() + escape),
    ]
}

fn key(b: &Builder) -> Contract {
    let up_to_key = || members() + blank() + exactly("\"a\"");
    let lead = exactly("{") + up_to_key() + blank() + exactly(":");
    follows(
        b,
        OBJECT,
        "a",
        object(),
        lead,
        Some(value(DEPTH) + exactly(",") + up_to_key()),
    )
}

fn index(b: &Builder) -> Contract {
    let element = || value(ARRAY / 2 - 1);
    let document = exactly("[") + (element() + exactly(",")).repeated() + element() + exactly("]");
    follows(
        b,
        ARRAY,
        "[1]",
        document,
        exactly("[") + element() + exactly(","),
        None,
    )
}

/// So a client cannot stop a response short.
fn whole(b: &Builder) -> Contract {
    let (text, has_no_end) = body(b, ARRAY);
    parts::json_value(b, &text.bytes[..ARRAY], "[0]", Edition::One);
    // Outside a string, a backslash is no JSON.
    let is_stray = text.starts_with((string() | but(b"\"\\", 0)).repeated() + exactly("\\"));
    Contract {
        given: vec![has_no_end, b.not(is_stray)],
        accepts: is_all(&text, nested(ARRAY / 2)),
        agrees: b.bool(true),
    }
}

fn number(b: &Builder, places: usize) -> Contract {
    let record = Record::new(b, NUMBER, Coverage::EveryRecord);
    let text = &record.text;
    let ValueTerms::Number(actual) = parts::json_number(
        b,
        &ValueTerms::Text {
            bytes: text.bytes.clone(),
            length: text.length,
        },
        places as isize,
    ) else {
        unreachable!("it gives a number");
    };
    let (mut shapes, mut agrees) = (Vec::new(), Vec::new());
    for (whole, decimals) in (1..=NUMBER).flat_map(|whole| (0..=places).map(move |it| (whole, it)))
    {
        let digits = Vec::from_iter((0..whole).chain((whole + 1..).take(decimals)));
        let mut shape = Vec::from_iter(digits.iter().map(|&at| text.within(at, b'0', b'9')));
        shape.extend([
            text.has_length(digits[digits.len() - 1] + 1),
            b.or(b.bool(decimals == 0), text.is(whole, b'.')),
        ]);
        let weighted = (0..whole + places).rev().zip(digits).map(|(power, at)| {
            b.mul(
                b.zext(b.extract(text.byte(at), 3, 0), 56),
                b.bv(56, 10u64.pow(power as u32)),
            )
        });
        shapes.push(b.all(&shape));
        agrees.push(b.implies(
            b.all(&shape),
            b.eq(actual, b.sum(&Vec::from_iter(weighted))),
        ));
    }
    record.contract(&[b.any(&shapes)], &agrees)
}
