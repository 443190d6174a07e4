//! Edition 2 of the response's parsers against edition 1, which has obligations of its own.
//!
//! Edition 2 gives the same values, and accepts exactly what edition 1 does, less what it adds a
//! guard for. The two share nearly all of their terms, so this is quicker than a second proof.

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_protocols::{ValueTerms, parts};
use zkmbc_statement::{Coverage, Edition};

use super::grammar::exactly;
use super::json::{OBJECT, escapes_in_key};
use super::response::ROOM;
use super::text::Text;
use super::{Record, field_ref, guards};
use crate::contract::{Contract, Gadget};
use crate::gadgets::Instance;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::parser(
            format!("response/not-interim/{ROOM}-bytes"),
            "response head",
            status,
        )
        .mutating(guards(&["interim"])),
        Gadget::parser(format!("json/escaped-key/{OBJECT}-bytes"), "json", key)
            .mutating(guards(&["JSON key"])),
    ]
}

fn terms_of(value: ValueTerms) -> Vec<Term> {
    match value {
        ValueTerms::Name { key } => key,
        ValueTerms::Text { bytes, length } => [bytes, vec![length]].concat(),
        ValueTerms::Number(number) => vec![number],
    }
}

/// Whether edition 1 accepts, and whether its values are the `new` ones.
fn compared(b: &Builder, circuit: Instance, old: &[Term], new: &[Term]) -> [Term; 2] {
    assert_eq!(old.len(), new.len());
    let (copies, accepts) = circuit.observe();
    let equal = |(old, &new): (&Term, &Term)| b.eq(copies[old.index()], new);
    [
        accepts,
        b.all(&Vec::from_iter(old.iter().zip(new).map(equal))),
    ]
}

/// A final status is at least 200 (RFC 9110, section 15.2).
fn status(b: &Builder) -> Contract {
    let fields = |b: &Builder, terms: &RecordTerms, edition| {
        let fields = [("status", None), ("header", Some("x"))]
            .map(|(name, argument)| field_ref("response", name, argument).in_edition(edition));
        let values = zkmbc_protocols::build(b, &fields, terms, Coverage::EveryRecord);
        let values = values.into_iter().flat_map(terms_of);
        Vec::from_iter(values.chain(parts::response_body_start(b, terms, edition)))
    };
    let (circuit, old) = Instance::new(b, |b| {
        fields(
            b,
            &Record::new(b, ROOM, Coverage::EveryRecord).terms,
            Edition::One,
        )
    });
    let (bytes, length) = (circuit.all("bytes"), circuit.one("length"));
    let record = Record::of(Text { b, bytes, length }, Coverage::EveryRecord);
    let new = fields(b, &record.terms, Edition::Two);
    let [accepts, agrees] = compared(b, circuit, &old, &new);
    record.contract(&[accepts, b.ule(b.bv(16, 200), new[0])], &[agrees])
}

/// RFC 8259, section 7: `a` is also `\u0061`, and `/` is also `\u002f` and `\/`.
fn key(b: &Builder) -> Contract {
    let value =
        |b: &Builder, body: &[Term], edition| terms_of(parts::json_value(b, body, "a/", edition));
    let (circuit, old) = Instance::new(b, |b| {
        value(b, &b.private("body", Sort::BYTE, OBJECT), Edition::One)
    });
    let body = circuit.all("body");
    let new = value(b, &body, Edition::Two);
    let [accepts, agrees] = compared(b, circuit, &old, &new);
    let escape = exactly("\\u006") | exactly("\\u002") | exactly("\\/");
    let [is_object, has_escape] = escapes_in_key(b, body, escape);
    Contract {
        given: vec![is_object],
        accepts: b.and(accepts, b.not(has_escape)),
        agrees,
    }
}
