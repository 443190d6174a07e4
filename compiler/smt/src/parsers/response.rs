//! The head of an HTTP/1.1 response (RFC 9112 sections 4 and 5).
//!
//! This is edition 1. [`super::editions`] has what edition 2 adds.

use zkmbc_ir::Builder;
use zkmbc_protocols::{ValueTerms, parts};
use zkmbc_statement::{Coverage, Edition};

use super::grammar::{Grammar, any_case, anything, exactly, one_of};
use super::http::{field_lines, printable, trimmed};
use super::{Record, field_ref, guards};
use crate::contract::{Contract, Gadget};

pub(super) const ROOM: usize = 40;
/// Room for the header twice.
const HEADER: usize = 28;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::parser(format!("response/head/{ROOM}-bytes"), "response head", head)
            .also_in("response body")
            .mutating(guards(&["the response"])),
        Gadget::parser(
            format!("response/header/{HEADER}-bytes"),
            "response head",
            header,
        )
        .mutating(|_| false),
    ]
}

/// Everything before some header line, or before the blank line.
fn lines() -> Grammar {
    let (digit, reason) = (
        || one_of("0123456789"),
        exactly(" ") + printable().repeated(),
    );
    exactly("HTTP/1.")
        + one_of("01")
        + exactly(" ")
        + digit()
        + digit()
        + digit()
        + reason.optional()
        + exactly("\r\n")
        + field_lines()
}

fn field(record: &Record, name: &str, argument: Option<&str>) -> ValueTerms {
    record.read(field_ref("response", name, argument).in_edition(Edition::One))
}

/// With no field of the body, any coding is allowed.
fn header(b: &Builder) -> Contract {
    let record = Record::new(b, HEADER, Coverage::EveryRecord);
    let (text, field) = (&record.text, field(&record, "header", Some("X")));
    let (name, end) = (|| any_case("x:"), || exactly("\r\n"));
    let up_to_value = || lines() + name() + exactly(" ").optional();
    let repeats = lines() + name() + printable().repeated() + end() + field_lines() + name();
    record.contract(
        &[
            text.starts_with(lines() + end()),
            b.not(text.starts_with(repeats)),
            b.implies(
                text.starts_with(lines() + name()),
                text.starts_with(up_to_value() + trimmed() + end()),
            ),
        ],
        &[text
            .marked(up_to_value() + trimmed().marked())
            .is_text(&field)],
    )
}

fn head(b: &Builder) -> Contract {
    let record = Record::new(b, ROOM, Coverage::EveryRecord);
    let (text, starts) = (
        &record.text,
        parts::response_body_start(b, &record.terms, Edition::One),
    );
    let ValueTerms::Number(status) = field(&record, "status", None) else {
        unreachable!("the status is a number");
    };
    let digit = |(at, weight)| {
        b.mul(
            b.zext(b.sub(text.byte(at), b.byte(b'0')), 16),
            b.bv(16, weight),
        )
    };
    let body = text.marked(lines() + exactly("\r\n") + anything().marked());
    let is_encoded = text.starts_with(
        lines() + (any_case("content") | any_case("transfer")) + any_case("-encoding:"),
    );
    record.contract(
        &[
            text.starts_with(lines() + exactly("\r\n")),
            b.not(is_encoded),
            b.not(text.reads(9, "206")),
        ],
        &[
            b.eq(status, b.sum(&[(9, 100), (10, 10), (11, 1)].map(digit))),
            text.for_all(|at| b.eq(b.and(starts[at], text.reaches(at)), body.starts_at(at))),
        ],
    )
}
