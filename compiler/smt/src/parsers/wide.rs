//! Whole requests as programs write them (RFC 9110, section 5).

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::Demand;
use zkmbc_parsers::stream::Test;
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::stream::decide_path;
use zkmbc_statement::Coverage::{EveryRecord, FirstRecord};

use super::grammar::{Grammar, alphanumeric_or, any_case, anything, class, exactly};
use super::http::trimmed;
use super::stream::{PUNCTUATION, decides_prefix};
use super::text::Text;
use super::{Record, field_ref, guards};
use crate::contract::{Contract, Gadget};

const HEAD: usize = 36;
const WHOLE: usize = 44;
const PATH: usize = 26;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::parser(
            format!("http/wide/unencoded/{WHOLE}-bytes"),
            "unencoded",
            unencoded,
        )
        .mutating(guards(&["Encoding"])),
        Gadget::parser(format!("http/wide/header/{HEAD}-bytes"), "http", header)
            .also_in("header")
            .also_in("host")
            .also_in("authority")
            .mutating(guards(&["resembles", "a tab"])),
        Gadget::parser(
            format!("http/wide/whole-request/{WHOLE}-bytes"),
            "http",
            whole_request,
        )
        .only_sound()
        .mutating(guards(&["TRACE"])),
        Gadget::parser(format!("http/wide/path/{PATH}-bytes"), "written path", path)
            .mutating(|_| false),
    ]
}

fn read(record: &Record, field: &str, argument: Option<&str>) -> ValueTerms {
    record.read(field_ref("http", field, argument).widened())
}

fn rest_of_line() -> Grammar {
    class(|it| it == b'\t' || !it.is_ascii_control()).repeated() + exactly("\r\n")
}

fn header_lines() -> Grammar {
    (alphanumeric_or(PUNCTUATION).one_or_more() + exactly(":") + rest_of_line()).repeated()
}

/// Everything before some header line, or before the blank line.
fn lines() -> Grammar {
    rest_of_line() + header_lines()
}

/// Whether the head is well formed, and has that header at most once and under no other spelling.
fn has_head_for(text: &Text, before: &str, after: &str) -> Term {
    let name = |dash: Grammar| any_case(before) + dash + any_case(after) + exactly(":");
    let twice = lines() + name(exactly("-")) + lines() + name(exactly("-"));
    text.b.all(&[
        text.has_request_line(),
        text.starts_with(lines() + exactly("\r\n")),
        text.b.not(text.starts_with(twice)),
        text.b
            .not(text.starts_with(lines() + name(class(|it| it != b'-')))),
    ])
}

fn header(b: &Builder) -> Contract {
    let record = Record::new(b, HEAD, FirstRecord);
    let (text, field) = (&record.text, read(&record, "header", Some("X-1")));
    let start = || lines() + any_case("x-1:");
    let value = |value: Grammar| start() + exactly(" ").optional() + value;
    let is_tidy = b.implies(
        text.starts_with(start()),
        text.starts_with(value(trimmed()) + exactly("\r\n")),
    );
    let found = text.marked(value(trimmed().marked()));
    record.contract(
        &[has_head_for(text, "x", "1"), is_tidy],
        &[found.is_text(&field)],
    )
}

fn unencoded(b: &Builder) -> Contract {
    let record = Record::new(b, WHOLE, FirstRecord);
    record.read(
        field_ref("http", "method", None)
            .widened()
            .demanding(Demand::Unencoded),
    );
    let (text, start) = (&record.text, || lines() + any_case("content-encoding:"));
    let is_empty = text.starts_with(start() + exactly(" ").optional() + exactly("\r"));
    record.contract(
        &[
            has_head_for(text, "content", "encoding"),
            b.implies(text.starts_with(start()), is_empty),
        ],
        &[],
    )
}

/// A body of this room has at most ten bytes, if a header states its length.
fn whole_request(b: &Builder) -> Contract {
    let record = Record::new(b, WHOLE, EveryRecord);
    let text = &record.text;
    read(&record, "method", None);
    let body = text.marked(lines() + exactly("\r\n") + anything().marked());
    let has = |start: &str| text.starts_with(lines() + any_case(start));
    let states = |length: usize| {
        let line =
            any_case("content-length:") + exactly(" ").optional() + exactly(&format!("{length}\r"));
        b.and(
            text.starts_with(lines() + line),
            b.eq(body.length(), text.number(length)),
        )
    };
    let takes_none = ["GET ", "HEAD ", "OPTIONS ", "TRACE "].map(|it| text.reads(0, it));
    let accepts = [
        has_head_for(text, "content", "length"),
        b.ite(
            has("content-length:"),
            b.any(&Vec::from_iter((0..11).map(states))),
            body.is_empty(),
        ),
        b.implies(b.any(&takes_none), body.is_empty()),
        b.not(b.any(&["transfer", "upgrade:", "expect:"].map(has))),
    ];
    record.contract(&accepts, &[])
}

fn path(b: &Builder) -> Contract {
    let record = Record::new(b, PATH, FirstRecord);
    let (text, field) = (&record.text, read(&record, "path", None));
    let [if_true, if_false] = decides_prefix(
        text,
        decide_path(b, &field, &Test::StartsWith(b"/ab".into())),
    );
    record.contract(
        &[text.has_request_line()],
        &[text.path().is_text(&field), if_true, if_false],
    )
}
