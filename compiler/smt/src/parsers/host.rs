//! Host names (RFC 1123 section 2.1, with the underscore), and the Host header (RFC 9110 section 7.2).

use zkmbc_ir::{Builder, Sort};
use zkmbc_parsers::Demand;
use zkmbc_protocols::parts;
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, alphanumeric_or, exactly, one_of};
use super::text::{Span, Text};
use super::{Record, field_ref, guards};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

/// Room for a name that is too long.
const TEXT: usize = 255;
const HEAD: usize = 36;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::parser(format!("host-name/{TEXT}-bytes"), "host", name)
            .solved_by(Strategy::Standard)
            .also_in("odoh"),
        Gadget::parser(format!("http/host/{HEAD}-bytes"), "host", header)
            .mutating(guards(&["port"])),
        Gadget::parser(
            format!("http/host-as-header/{HEAD}-bytes"),
            "host",
            as_header,
        )
        .only_with("header")
        .mutating(|_| false),
    ]
}

/// Without the limits on length, for obligations that have no room to reach them.
pub(super) fn host_name() -> Grammar {
    let label = || alphanumeric_or("-_").one_or_more();
    label() + (exactly(".") + label()).repeated()
}

/// A name that ends where the text does, so that the solver can afford one of any length.
fn name(b: &Builder) -> Contract {
    let text = Text::any(b, TEXT);
    let start = b.private("start", Sort::BitVector(16), 1)[0];
    let field = parts::host_name(b, &text.bytes, start, text.number(TEXT));
    let inside = (0..TEXT).map(|at| b.ule(start, text.number(at)));
    let name = Span {
        text: text.clone(),
        inside: inside.collect(),
    };

    let in_label = |at: usize| b.and(name.has(at), b.not(text.is(at, b'.')));
    let is_good = |at: usize| {
        let ranges = [
            (b'a', b'z'),
            (b'A', b'Z'),
            (b'0', b'9'),
            (b'-', b'-'),
            (b'_', b'_'),
        ];
        let plain = b.any(&ranges.map(|(low, high)| text.within(at, low, high)));
        let joins_labels = b.and(in_label(at.wrapping_sub(1)), in_label(at + 1));
        let too_long = b.all(&(at..at + 64).map(in_label).collect::<Vec<_>>());
        b.all(&[
            b.ite(in_label(at), plain, joins_labels),
            b.not(too_long),
            b.not(name.has(at + 253)),
        ])
    };
    let printable = text.for_all(|at| b.implies(name.has(at), text.within(at, b' ', b'~')));
    Contract {
        given: vec![b.ule(start, text.number(TEXT)), printable],
        accepts: b.and(
            b.not(name.is_empty()),
            text.for_all(|at| b.implies(name.has(at), is_good(at))),
        ),
        agrees: name.is_name(&field),
    }
}

fn authority() -> Grammar {
    host_name() + (exactly(":") + one_of("0123456789").repeated()).optional()
}

/// In edition 2, a policy that compares `http.header("host")` gets the guards of `http.host`.
fn as_header(b: &Builder) -> Contract {
    let record = Record::new(b, HEAD, Coverage::FirstRecord);
    let field = record.read(field_ref("http", "header", Some("host")).demanding(Demand::Host));
    let text = &record.text;
    record.contract(
        &[text.has_head(), text.has_one("host", authority())],
        &[text.in_header("host", authority().marked()).is_text(&field)],
    )
}

fn header(b: &Builder) -> Contract {
    let record = Record::new(b, HEAD, Coverage::FirstRecord);
    let (text, field) = (&record.text, record.field("http", "host", None));
    let accepts = [text.has_head(), text.has_one("host", authority())];
    record.contract(
        &accepts,
        &[text.in_header("host", host_name().marked()).is_name(&field)],
    )
}
