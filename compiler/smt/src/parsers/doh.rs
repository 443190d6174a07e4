//! DNS over HTTPS (RFC 8484 section 4.1), with base64url (RFC 4648 section 5).

use zkmbc_ir::{Builder, Term};
use zkmbc_protocols::parts;
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, alphanumeric_or, exactly, one_of};
use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const REQUEST: usize = 36;
/// A POST with a body of one byte takes 76 bytes, most of them in its headers.
const POST: usize = 80;

pub(super) fn gadgets() -> Vec<Gadget> {
    let own = guards(&["DoH", "dns", "Content-Type"]);
    vec![
        Gadget::new("base64url", "doh", base64url).shared(),
        Gadget::parser(format!("doh/{REQUEST}-bytes"), "doh", |b| {
            message(b, REQUEST, "")
        })
        .mutating(own),
        Gadget::parser(format!("doh/post/{POST}-bytes"), "doh", |b| {
            message(b, POST, "POST / HTTP/1.1\r\n")
        })
        .mutating(guards(&["Content-Encoding"])),
    ]
}

/// The three bytes for the four characters from `at` on.
fn decoded(text: &Text, at: usize) -> [Term; 3] {
    let b = text.b;
    let values: Vec<_> = (0..128u8)
        .map(|byte| ALPHABET.find(char::from(byte)).unwrap_or(0) as u64)
        .collect();
    let sextets = [0, 1, 2, 3].map(|offset| b.table(&values, 6, text.byte(at + offset)));
    [16, 8, 0].map(|low| b.extract(b.concat(&sextets), low + 7, low))
}

fn base64url(b: &Builder) -> Contract {
    let text = Text::any(b, 4);
    let contract = Contract::function(
        b,
        &[parts::base64url_group(b, &text.bytes)],
        &[b.concat(&decoded(&text, 0))],
    );
    Contract {
        given: vec![text.has_length(4), text.starts_with(four())],
        ..contract
    }
}

fn four() -> Grammar {
    one_of(ALPHABET) + one_of(ALPHABET) + one_of(ALPHABET) + one_of(ALPHABET)
}

/// No padding, and zeros in the bits that are left over.
fn canonical() -> Grammar {
    let any = || one_of(ALPHABET);
    let multiple_of = |step| one_of(&ALPHABET.chars().step_by(step).collect::<String>());
    let last = (any() + multiple_of(16)) | (any() + any() + multiple_of(4));
    four().repeated() + last.optional()
}

/// The request against the message that it carries, which the DNS parser then reads.
/// A fixed `start` makes a longer request affordable.
fn message(b: &Builder, room: usize, start: &str) -> Contract {
    let record = Record::new(b, room, Coverage::FirstRecord);
    let (bytes, length) = parts::doh_message(b, &record.terms, record.coverage);
    let (text, message) = (&record.text, Text { b, bytes, length });
    let path = || exactly("/") + alphanumeric_or("-_./").repeated();

    let up_to_value = || exactly("GET ") + path() + exactly("?dns=");
    let get = text.starts_with(up_to_value() + canonical() + exactly(" "));
    let value = text.marked(up_to_value() + one_of(ALPHABET).repeated().marked());
    let decodes_from = |start: usize| {
        text.for_all(|at| {
            let (group, place) = (start + at / 3 * 4, at % 3);
            let equal = b.eq(message.byte(at), decoded(text, group)[place]);
            b.implies(value.has(group + place + 1), equal)
        })
    };
    let characters = value.length();
    let decodes = b.and(
        text.for_all(|count| {
            b.implies(
                b.eq(characters, text.number(count)),
                message.has_length(count * 6 / 8),
            )
        }),
        text.for_all(|start| b.implies(value.starts_at(start), decodes_from(start))),
    );

    let post = b.and(
        text.starts_with(exactly("POST ") + path() + exactly(" ")),
        text.has_one("content-type", exactly("application/dns-message")),
    );
    let body = text.body();
    let copies_from = |start| {
        text.for_all(|at| {
            b.implies(
                body.has(start + at),
                b.eq(message.byte(at), text.byte(start + at)),
            )
        })
    };
    let copies = b.and(
        b.eq(length, body.length()),
        text.for_all(|start| b.implies(body.starts_at(start), copies_from(start))),
    );

    let plain = b.not(text.has_header("content-encoding"));
    let mut contract = record.contract(
        &[record.is_whole(), text.is_request(), plain, b.or(get, post)],
        &[b.ite(get, decodes, copies)],
    );
    contract.given.push(text.reads(0, start));
    contract
}
