//! DNS queries (RFC 1035 section 4.1, RFC 6891 section 6.1), and their framing over TLS (RFC 7858 section 3.3).

use zkmbc_ir::{Builder, Term};
use zkmbc_protocols::{ValueTerms, parts};
use zkmbc_statement::{Coverage, Edition};

use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const MESSAGE: usize = 48;
const RECORD: usize = 40;
const NAME_START: usize = 12;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::new("case-folding", "dns", case_folding).shared(),
        Gadget::parser(format!("dns/{MESSAGE}-bytes"), "dns", |b| {
            message(b, Edition::Two)
        }),
        Gadget::parser(format!("dns/edition-1/{MESSAGE}-bytes"), "dns", |b| {
            message(b, Edition::One)
        })
        .mutating(guards(&["a dot, a space"])),
        Gadget::parser(format!("dot/{RECORD}-bytes"), "dot", record)
            .mutating(guards(&["length prefix", "max_record"])),
    ]
}

fn case_folding(b: &Builder) -> Contract {
    let text = Text::any(b, 1);
    let contract = Contract::function(
        b,
        &[parts::lower_case(b, text.byte(0))],
        &[text.lower_case(0)],
    );
    Contract {
        given: vec![text.within(0, 0, 127)],
        ..contract
    }
}

/// Whatever follows the message: DoH leaves other bytes there.
fn message(b: &Builder, edition: Edition) -> Contract {
    let message = Text::any(b, MESSAGE);
    let (accepts, agrees) = query(
        &message,
        &parts::dns_question(b, &message.bytes, message.length, edition),
        edition,
    );
    Contract {
        given: vec![message.fits()],
        accepts,
        agrees,
    }
}

fn record(b: &Builder) -> Contract {
    let record = Record::new(b, RECORD, Coverage::FirstRecord);
    let fields = ["qname", "qtype"].map(|field| record.field("dot", field, None));
    let text = &record.text;
    let message = Text {
        b,
        bytes: text.bytes[2..].to_vec(),
        length: text.u16(0),
    };
    let framed =
        text.for_some(|length| b.and(message.has_length(length), text.has_length(length + 2)));
    let (accepts, agrees) = query(&message, &fields, Edition::NEWEST);
    record.contract(&[record.is_whole(), framed, accepts], &[agrees])
}

/// Whether the message is one standard query, and whether the fields are its name and type.
fn query(message: &Text, fields: &[ValueTerms; 2], edition: Edition) -> (Term, Term) {
    let [ValueTerms::Name { key }, ValueTerms::Number(qtype)] = fields else {
        panic!("a name and a number")
    };
    let b = message.b;
    let count =
        |section: usize, records| b.eq(message.u16(4 + 2 * section), message.number(records));
    // QR and OPCODE are the top five bits.
    let header = b.all(&[
        message.within(2, 0, 7),
        count(0, 1),
        count(1, 0),
        count(2, 0),
    ]);

    let label_starts = label_starts(message, edition);
    let ends_at = |at: usize| b.and(label_starts[at], message.is(at, 0));
    let rest_fits = |end: usize| {
        let opt = end + 5;
        let covers = |length| {
            b.and(
                b.eq(message.u16(opt + 9), message.number(length)),
                message.has_length(opt + 11 + length),
            )
        };
        let is_opt = b.all(&[
            message.is(opt, 0),
            b.eq(message.u16(opt + 1), message.number(41)),
            message.for_some(covers),
        ]);
        b.or(
            b.and(count(3, 0), message.has_length(opt)),
            b.and(count(3, 1), is_opt),
        )
    };
    let accepts = message
        .for_some(|end| b.all(&[ends_at(end), b.bool(end < NAME_START + 255), rest_fits(end)]));

    let is_question = |end: usize| {
        let name = message.spells(key, |offset| match end.checked_sub(offset + 1) {
            Some(at) if at >= NAME_START => {
                let in_label = b.ite(message.is(at, b'.'), b.byte(0x0e), message.lower_case(at));
                b.ite(label_starts[at], b.byte(b'.'), in_label)
            }
            _ => b.byte(0),
        });
        b.and(name, b.eq(*qtype, message.u16(end + 1)))
    };
    (
        b.and(header, accepts),
        message.for_all(|end| b.implies(ends_at(end), is_question(end))),
    )
}

/// For each position, whether zero or more good labels lead from the header to it.
fn label_starts(message: &Text, edition: Edition) -> Vec<Term> {
    let b = message.b;
    let good = |at| match edition {
        Edition::One => message.within(at, b'!', b'~'),
        Edition::Two => b.or(
            message.within(at, b' ', b'~'),
            message.within(at, 0x80, 0xfe),
        ),
    };
    // RFC 6763, section 4.1: an instance, and then a service.
    let is_instance = |start, next| {
        let is_first = edition == Edition::Two && start == NAME_START;
        b.all(&[
            b.bool(is_first),
            b.not(message.is(next, 0)),
            message.is(next + 1, b'_'),
        ])
    };
    let mut starts = Vec::new();
    for next in 0..message.room() {
        let mut ways = vec![b.bool(next == NAME_START)];
        let (mut all_good, mut has_dot) = (b.bool(true), b.bool(false));
        for length in 1..next.min(64) {
            let start = next - length - 1;
            all_good = b.and(all_good, good(start + 1));
            has_dot = b.or(has_dot, message.is(start + 1, b'.'));
            let is_label = b.and(all_good, b.implies(has_dot, is_instance(start, next)));
            ways.push(b.all(&[starts[start], message.is(start, length as u8), is_label]));
        }
        starts.push(b.any(&ways));
    }
    starts
}
