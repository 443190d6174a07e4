//! What edition 2 asks of a request whose path or target is read, or that is attested.

use zkmbc_ir::Builder;
use zkmbc_parsers::Demand;
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, alphanumeric_or, exactly, one_of, visible_but};
use super::http::{method, normal_path};
use super::{Record, field_ref, guards};
use crate::contract::{Contract, Gadget};

const ROOM: usize = 32;
/// Room for Host twice.
const HEAD: usize = 36;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: &str, stage, build: fn(&Builder) -> Contract| {
        Gadget::parser(format!("http/{name}/{ROOM}-bytes"), stage, build)
    };
    vec![
        gadget("plain-prefix", "plain prefix", plain_prefix).mutating(guards(&["the path"])),
        gadget("plain-target", "plain query", plain_target).mutating(guards(&["query"])),
        gadget("only-get", "only get", only_get).mutating(guards(&["GET"])),
        Gadget::parser(
            format!("http/authority/target/{HEAD}-bytes"),
            "authority",
            |b| authority(b, false),
        )
        .mutating(guards(&["Host is"])),
        Gadget::parser(
            format!("http/authority/path/{HEAD}-bytes"),
            "authority",
            |b| authority(b, true),
        )
        .only_sound()
        .mutating(|_| false),
    ]
}

/// `http.target` under `demand`, where what follows the method and its space must start so.
fn target(b: &Builder, demand: Demand, start: Grammar) -> Contract {
    let record = Record::new(b, ROOM, Coverage::FirstRecord);
    let field = record.read(field_ref("http", "target", None).demanding(demand));
    let text = &record.text;
    record.contract(
        &[
            text.has_request_line(),
            text.starts_with(method() + exactly(" ") + start),
        ],
        &[text.target().is_text(&field)],
    )
}

/// RFC 3986, section 2.1: only a space, or a byte from 0x80 on, may be escaped.
fn plain_prefix(b: &Builder) -> Contract {
    let high = || one_of("89abcdefABCDEF") + one_of("0123456789abcdefABCDEF");
    let path = normal_path(|plain| plain | (exactly("%") + (exactly("20") | high())));
    target(b, Demand::PlainPrefix, path + one_of("? "))
}

fn plain_target(b: &Builder) -> Contract {
    let query = exactly("?") + visible_but("%;#\\+").repeated();
    let start = normal_path(|plain| plain) + query.optional() + exactly(" ");
    target(b, Demand::PlainTarget, start)
}

/// Under `every_record`, a Host has only the characters of a name, an address and a port.
fn authority(b: &Builder, is_path: bool) -> Contract {
    let record = Record::new(b, HEAD, Coverage::EveryRecord);
    let text = &record.text;
    let is_plain = text.has_one("host", alphanumeric_or("-_.:[]").one_or_more());
    let mut accepts = vec![
        text.is_request(),
        b.implies(text.has_header("host:"), is_plain),
    ];
    accepts.extend(is_path.then(|| text.has_normal_path()));
    let (name, found) = match is_path {
        true => ("path", text.path()),
        false => ("target", text.target()),
    };
    record.contract(
        &accepts,
        &[found.is_text(&record.field("http", name, None))],
    )
}

/// That a GET has no body is part of the whole request's obligation.
fn only_get(b: &Builder) -> Contract {
    let record = Record::new(b, ROOM, Coverage::FirstRecord);
    let field = record.read(field_ref("http", "method", None).demanding(Demand::Get));
    let text = &record.text;
    record.contract(
        &[text.has_request_line(), text.starts_with(exactly("GET "))],
        &[text.marked(method().marked()).is_text(&field)],
    )
}
