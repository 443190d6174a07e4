//! One DoH request on HTTP/2 (RFC 9113 sections 3.4, 4.1 and 6, RFC 7541 section 6).

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_protocols::parts;
use zkmbc_statement::{Coverage, Edition};

use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const GREETING: &str =
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x0c\x04\0\0\0\0\0\0\x01\0\0\0\0\0\x02\0\0\0\0";
/// Each frame's header, and the length of its payload.
const CONTROL: [(&str, usize); 3] = [
    ("\0\0\0\x04\x01\0\0\0\0", 0),
    ("\0\0\x08\x06\x01\0\0\0\0", 8),
    ("\0\0\x04\x08\0\0\0\0\0", 4),
];
const CONTENT_TYPE: &str = "\x0f\x10\x17application/dns-message";
/// A request with an empty path, authority and message.
const FRAMING: usize = 9 + 4 + 2 + CONTENT_TYPE.len() + 9;
/// For the path, the authority and the message together.
const SPARE: usize = 5;

/// The shortest whose length has three digits, and a few more.
const LONG_MESSAGE: usize = 112;

pub(super) fn gadgets() -> Vec<Gadget> {
    let longest = FRAMING + SPARE + GREETING.len() + 9 * 3 + 8 + 4;
    let name = format!("{SPARE}-bytes-beside-the-framing");
    vec![
        Gadget::parser(format!("http2/{name}"), "http2", move |b| {
            message(b, longest, Edition::Two)
        }),
        Gadget::parser(format!("http2/edition-1/{name}"), "http2", move |b| {
            message(b, longest, Edition::One)
        })
        .mutating(guards(&["header block"])),
        Gadget::parser(
            format!("http2/content-length/{LONG_MESSAGE}-bytes"),
            "http2",
            lengths,
        )
        .mutating(guards(&["content-length"])),
    ]
}

/// Where the request may start, and what must stand before it then.
fn starts(text: &Text, is_first: Term) -> Vec<(usize, Term)> {
    let b = text.b;
    let mut starts = vec![(0, b.not(is_first)), (GREETING.len(), is_first)];
    for (header, payload) in CONTROL {
        let after = |&(at, holds): &(usize, Term)| {
            (
                at + header.len() + payload,
                b.and(holds, text.reads(at, header)),
            )
        };
        starts.extend(starts.iter().map(after).collect::<Vec<_>>());
    }
    starts
}

fn has_old_method(text: &Text) -> Term {
    text.for_some(|at| text.b.or(text.reads(at, "GET "), text.reads(at, "POST ")))
}

/// The length of a `content-length` field with so many digits. With none it is left out.
fn length_field(digits: usize) -> usize {
    if digits == 0 { 0 } else { 3 + digits }
}

/// Whether a request with parts of these lengths stands from `start` to the end.
fn is_request(text: &Text, start: usize, [path, authority, digits]: [usize; 3]) -> Term {
    let b = text.b;
    let (field, content_type) = (start + 13 + path, start + 15 + path + authority);
    let stated = content_type + CONTENT_TYPE.len();
    let data = stated + length_field(digits);
    let states = |length: usize| {
        let field = format!("\x0f\x0d{}{length}", char::from(digits as u8));
        b.all(&[
            b.bool(field.len() == length_field(digits)),
            text.reads(stated, &field),
            text.has_length(data + 9 + length),
        ])
    };
    let spelt = |from: usize, count: usize, others: &str| {
        let is_allowed = |at| {
            let ranges = [(b'a', b'z'), (b'A', b'Z'), (b'0', b'9')]
                .into_iter()
                .chain(others.bytes().map(|it| (it, it)));
            b.any(&Vec::from_iter(
                ranges.map(|(low, high)| text.within(at, low, high)),
            ))
        };
        b.all(&Vec::from_iter((from..from + count).map(is_allowed)))
    };
    let bytes = |at: usize, bytes: &[u8]| {
        b.all(&Vec::from_iter(
            (at..).zip(bytes).map(|(at, &byte)| text.is(at, byte)),
        ))
    };
    b.all(&[
        bytes(start, &[0, 0, (data - start - 9) as u8, 1, 4]),
        text.within(start + 5, 0, 127),
        b.bit(text.byte(start + 8), 0),
        bytes(start + 9, &[0x83, 0x87, 4, path as u8, b'/']),
        spelt(start + 13, path, "-_./"),
        bytes(field, &[1, authority as u8]),
        spelt(field + 2, authority, "-_.:[]"),
        text.reads(content_type, CONTENT_TYPE),
        b.or(b.bool(digits == 0), text.for_some(states)),
        text.is(data, 0),
        bytes(data + 3, &[0, 1]),
        b.eq(text.u16(data + 5), text.u16(start + 5)),
        b.eq(text.u16(data + 7), text.u16(start + 7)),
        text.reaches(data + 8),
        b.eq(
            text.u16(data + 1),
            b.sub(text.length, text.number(data + 9)),
        ),
    ])
}

/// The record against the message that it carries, which the DNS parser then reads.
fn message(b: &Builder, room: usize, edition: Edition) -> Contract {
    let (record, is_first) = (
        Record::new(b, room, Coverage::EveryRecord),
        b.private("first", Sort::Bool, 1)[0],
    );
    let (bytes, length) = parts::http2_message(b, &record.terms, is_first, edition);
    let (text, message) = (&record.text, Text { b, bytes, length });
    let (mut ways, mut agrees, mut is_short) = (Vec::new(), Vec::new(), Vec::new());
    for (start, begins) in starts(text, is_first) {
        is_short.push(b.and(
            begins,
            b.ule(text.length, text.number(start + FRAMING + SPARE)),
        ));
        let without_length =
            (1..=SPARE).flat_map(|path| (0..=SPARE - path).map(move |it| [path, it, 0]));
        let with_length = (edition >= Edition::Two).then_some([1, 0, 1]);
        for shape @ [path, authority, digits] in without_length.chain(with_length) {
            let (holds, from) = (
                b.and(begins, is_request(text, start, shape)),
                start + FRAMING + path + authority + length_field(digits),
            );
            let copies = (0..SPARE).map(|at| b.eq(message.byte(at), text.byte(from + at)));
            let copies =
                Vec::from_iter(copies.chain([b.eq(length, b.sub(text.length, text.number(from)))]));
            agrees.push(b.implies(holds, b.all(&copies)));
            ways.push(holds);
        }
    }
    let greets = b.implies(is_first, text.reads(0, GREETING));
    let mut contract = record.contract(
        &[greets, b.any(&ways), b.not(has_old_method(text))],
        &agrees,
    );
    contract.given.push(b.any(&is_short));
    contract
}

/// Messages whose lengths have one to three digits, in the shortest request that is not the first.
fn lengths(b: &Builder) -> Contract {
    let room = FRAMING + 1 + length_field(3) + LONG_MESSAGE;
    let record = Record::new(b, room, Coverage::EveryRecord);
    let (bytes, length) = parts::http2_message(b, &record.terms, b.bool(false), Edition::Two);
    let (text, message) = (&record.text, Text { b, bytes, length });
    let (mut ways, mut agrees) = (Vec::new(), Vec::new());
    for digits in 0..=3 {
        let (holds, from) = (
            is_request(text, 0, [1, 0, digits]),
            FRAMING + 1 + length_field(digits),
        );
        let copies = text.for_all(|at| b.eq(message.byte(at), text.byte(from + at)));
        let has_length = b.eq(length, b.sub(text.length, text.number(from)));
        agrees.push(b.implies(holds, b.and(copies, has_length)));
        ways.push(holds);
    }
    let mut contract = record.contract(&[b.any(&ways), b.not(has_old_method(text))], &agrees);
    contract
        .given
        .extend([text.is(3, 1), text.reads(12, "\x01/\x01\0")]);
    contract
}
