//! HTTP/1.1 requests (RFC 9112 sections 2 to 6).

use zkmbc_ir::{Builder, Term};
use zkmbc_statement::Coverage::{EveryRecord, FirstRecord};

use super::grammar::{
    Grammar, alphanumeric_or, any_case, anything, class, exactly, one_of, visible_but,
};
use super::text::{Span, Text};
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const LINE: usize = 48;
const PATH: usize = 32;
const HEAD: usize = 40;
const WHOLE: usize = 52;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::parser(
            format!("http/request-line/{LINE}-bytes"),
            "http",
            request_line,
        ),
        Gadget::parser(format!("http/path/{PATH}-bytes"), "path", path)
            .mutating(guards(&["the path"])),
        Gadget::parser(format!("http/header/{HEAD}-bytes"), "header", header)
            .mutating(guards(&["header", "printable"])),
        Gadget::parser(
            format!("http/whole-request/{WHOLE}-bytes"),
            "http",
            whole_request,
        )
        .mutating(guards(&[
            "Transfer-Encoding",
            "Content-Length",
            "body",
            "twice",
        ])),
        Gadget::parser(format!("http/target/{PATH}-bytes"), "target", target).mutating(|_| false),
        Gadget::parser(format!("http/body/{HEAD}-bytes"), "body", body).mutating(|_| false),
    ]
}

pub(super) fn method() -> Grammar {
    class(|byte| byte.is_ascii_uppercase())
        + class(|byte| byte.is_ascii_uppercase() || byte == b'-').at_most(19)
}

fn origin_form() -> Grammar {
    exactly("/") + visible_but("").repeated()
}

fn version() -> Grammar {
    exactly("HTTP/1.") + one_of("01")
}

fn line(method: Grammar, target: Grammar, version: Grammar) -> Grammar {
    method + exactly(" ") + target + exactly(" ") + version + exactly("\r\n")
}

pub(super) fn printable() -> Grammar {
    class(|byte| byte.is_ascii_graphic() || byte == b' ')
}

/// A header's value with no space at either end.
pub(super) fn trimmed() -> Grammar {
    (visible_but("") + (printable().repeated() + visible_but("")).optional()).optional()
}

pub(super) fn field_lines() -> Grammar {
    (alphanumeric_or("-").one_or_more() + exactly(":") + printable().repeated() + exactly("\r\n"))
        .repeated()
}

/// Everything before some header line, or before the blank line.
fn lines() -> Grammar {
    line(method(), origin_form(), version()) + field_lines()
}

fn head() -> Grammar {
    lines() + exactly("\r\n")
}

fn up_to_value(name: &str) -> Grammar {
    lines() + any_case(name) + exactly(":") + exactly(" ").optional()
}

impl<'a> Text<'a> {
    pub fn has_request_line(&self) -> Term {
        let connect = self.starts_with(exactly("CONNECT "));
        self.b.and(
            self.starts_with(line(method(), origin_form(), version())),
            self.b.not(connect),
        )
    }

    pub fn has_head(&self) -> Term {
        self.b
            .and(self.has_request_line(), self.starts_with(head()))
    }

    /// Whether a header line starts with `start`.
    pub fn has_header(&self, start: &str) -> Term {
        self.starts_with(lines() + any_case(start))
    }

    fn repeats(&self, name: &str) -> Term {
        let start = || any_case(name) + exactly(":");
        self.starts_with(
            lines() + start() + printable().repeated() + exactly("\r\n") + field_lines() + start(),
        )
    }

    /// Whether the header appears exactly once, with such a value.
    pub fn has_one(&self, name: &str, value: Grammar) -> Term {
        let found = self.starts_with(up_to_value(name) + value + exactly("\r\n"));
        self.b.and(found, self.b.not(self.repeats(name)))
    }

    /// The marked part of a header's value.
    pub fn in_header(&self, name: &str, value: Grammar) -> Span<'a> {
        self.marked(up_to_value(name) + value)
    }

    pub fn has_normal_path(&self) -> Term {
        self.starts_with(method() + exactly(" ") + normal_path(|it| it) + one_of("? "))
    }

    pub fn path(&self) -> Span<'a> {
        self.marked(method() + exactly(" ") + visible_but("?").repeated().marked())
    }

    pub fn target(&self) -> Span<'a> {
        self.marked(line(method(), origin_form().marked(), version()))
    }

    pub fn body(&self) -> Span<'a> {
        self.marked(head() + anything().marked())
    }

    /// Whether the text is exactly one request.
    pub fn is_request(&self) -> Term {
        let (b, body) = (self.b, self.body());
        let digits = || one_of("0123456789").one_or_more();
        let (stated, actual) = (
            self.in_header("content-length", digits().marked()),
            body.length(),
        );
        let states = |length: usize| {
            let decimal = format!("{length}\r");
            let found = self.for_some(|at| b.and(stated.starts_at(at), self.reads(at, &decimal)));
            b.and(b.eq(actual, self.number(length)), found)
        };
        let framed = b.ite(
            self.has_header("content-length:"),
            b.and(
                self.has_one("content-length", digits()),
                self.for_some(states),
            ),
            body.is_empty(),
        );
        let takes_body =
            self.starts_with((exactly("POST") | exactly("PUT") | exactly("PATCH")) + exactly(" "));
        let reframed =
            b.any(&["transfer", "upgrade:", "expect:"].map(|start| self.has_header(start)));
        b.all(&[
            self.has_head(),
            framed,
            b.or(takes_body, body.is_empty()),
            b.not(reframed),
        ])
    }
}

/// The version and the method, against the request line.
fn line_fields(record: &Record) -> [Term; 2] {
    let version = line(method(), origin_form(), version().marked());
    [("method", method().marked()), ("version", version)].map(|(name, grammar)| {
        record
            .text
            .marked(grammar)
            .is_text(&record.field("http", name, None))
    })
}

fn request_line(b: &Builder) -> Contract {
    let record = Record::new(b, LINE, FirstRecord);
    record.contract(&[record.text.has_request_line()], &line_fields(&record))
}

fn whole_request(b: &Builder) -> Contract {
    let record = Record::new(b, WHOLE, EveryRecord);
    record.contract(&[record.text.is_request()], &line_fields(&record))
}

/// A path with no segment "", "." or "..". `widen` may add to the characters that a segment has.
pub(super) fn normal_path(widen: impl Fn(Grammar) -> Grammar) -> Grammar {
    let (character, not_dot) = (
        || widen(visible_but("/?%;#\\")),
        || widen(visible_but("./?%;#\\")),
    );
    let start = not_dot() | (exactly(".") + not_dot()) | (exactly("..") + character());
    let segment = start + character().repeated();
    exactly("/") + (segment.clone() + exactly("/")).repeated() + segment.optional()
}

fn path(b: &Builder) -> Contract {
    let record = Record::new(b, PATH, FirstRecord);
    let (text, field) = (&record.text, record.field("http", "path", None));
    let (normal, found) = (text.has_normal_path(), text.path());
    record.contract(&[text.has_request_line(), normal], &[found.is_text(&field)])
}

fn header(b: &Builder) -> Contract {
    let record = Record::new(b, HEAD, FirstRecord);
    let (text, field) = (&record.text, record.field("http", "header", Some("X-1")));
    let tidy = b.implies(text.has_header("x-1:"), text.has_one("x-1", trimmed()));
    let found = text.in_header("x-1", trimmed().marked());
    record.contract(&[text.has_head(), tidy], &[found.is_text(&field)])
}

fn target(b: &Builder) -> Contract {
    let record = Record::new(b, PATH, FirstRecord);
    let found = record.text.target();
    record.contract(
        &[record.text.has_request_line()],
        &[found.is_text(&record.field("http", "target", None))],
    )
}

fn body(b: &Builder) -> Contract {
    let record = Record::new(b, HEAD, FirstRecord);
    record.contract(
        &[record.is_whole(), record.text.is_request()],
        &[record
            .text
            .body()
            .is_text(&record.field("http", "body", None))],
    )
}
