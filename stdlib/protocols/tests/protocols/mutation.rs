//! Mutated records: all three forms agree, and what we accept other parsers read as we do.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_parsers::{FieldRef, Value, parse, registry};
use zkmbc_statement::Coverage::{self, EveryRecord, FirstRecord};

use crate::oracle;
use crate::parser::{Parser, show};
use crate::records::*;

const ROUNDS: usize = 1500;

#[rustfmt::skip]
const SPLICES: &[&str] = &[
    "\r\n", "\n", "\r", " ", "\t", ":", "?", "&", "=", "#", ";", "%2e", "/", "/.", "/..", ".", "-", "_", "@",
    "0", "1", "A", "\0", "\x01a", "\r\n\r\n", "\r\nHost: b", "\r\nX-A: b", "\r\nx-a:", "\r\nContent-Length: 0",
    "\r\nTransfer-Encoding: chunked", "\r\nContent-Type: a", " HTTP/1.1", "dns=", "&targethost=b", "?targetpath=/",
];

fn mutate(random: &mut ChaCha8Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..*[1, 1, 1, 2, 3].choose(random).unwrap() {
        if bytes.is_empty() {
            break;
        }
        let at = random.gen_range(0..bytes.len());
        let end = bytes.len().min(at + random.gen_range(1..12));
        let splice = SPLICES.choose(random).unwrap().bytes();
        match random.gen_range(0..16) {
            0..4 => bytes[at] ^= 1 << random.gen_range(0..8),
            4..6 => bytes[at] = random.r#gen(),
            6..10 => drop(bytes.splice(at..at, splice)),
            10..12 => drop(bytes.splice(at..=at, splice)),
            12 => drop(bytes.remove(at)),
            13 => drop(bytes.drain(at..end)),
            14 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            _ => bytes.truncate(at),
        }
    }
    bytes
}

fn agree(
    fields: &str,
    max_record: usize,
    coverage: Coverage,
    record: impl Fn(&mut ChaCha8Rng) -> Vec<u8>,
) {
    let parser = Parser::new(fields, max_record, coverage);
    let mut random = ChaCha8Rng::seed_from_u64(max_record as u64);
    let mut accepted = 0;
    for _ in 0..ROUNDS {
        let record = record(&mut random);
        if let Ok(values) = parser.read(&record) {
            let theirs: Vec<_> = parser
                .fields
                .iter()
                .map(|field| oracle::read(field, &record, coverage))
                .collect();
            assert_eq!(show(&values), theirs, "{}", record.escape_ascii());
            keeps_its_promises(&parser, &record, &values);
            accepted += 1;
        }
    }
    assert!(
        (ROUNDS / 20..ROUNDS * 19 / 20).contains(&accepted),
        "{accepted} records were accepted"
    );
}

/// What the registry tells policy analysis must be true of every record that parses.
fn keeps_its_promises(parser: &Parser, record: &[u8], values: &[Value]) {
    let shown = record.escape_ascii();
    for (known, value) in parser.fields.iter().zip(values) {
        assert!(record.len() >= known.protocol.shortest, "{shown}");
        assert!(
            value
                .text()
                .is_none_or(|text| known.field.range.admits(text)),
            "{shown}"
        );
        for protocol in registry() {
            for other in protocol.fields.iter().filter(|it| !it.needs_no_channel()) {
                let argument = other.takes_argument().then_some("y");
                let other = FieldRef::new(protocol.name, other.name, argument).unwrap();
                let parses = parse(std::slice::from_ref(&other), parser.opened(record)).is_ok();
                let excluded = known.protocol.excludes.contains(&protocol.name)
                    || protocol.excludes.contains(&known.protocol.name);
                assert!(
                    if parses {
                        !excluded
                    } else {
                        !other.comes_with(known)
                    },
                    "{other}: {shown}"
                );
            }
        }
    }
}

/// Half of the mutations are of the message, so that what carries it stays whole.
fn carried(random: &mut ChaCha8Rng, carry: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let names: [&[u8]; 4] = [
        b"",
        b"\x03wWw\x02a-\x03org",
        b"\x02_Z\x01~",
        b"\x04@[`{\x0209",
    ];
    let mut message = query(names.choose(random).unwrap());
    if random.r#gen() {
        message = padded(&message, random.gen_range(0..6));
    }
    if random.r#gen() {
        carry(&mutate(random, &message))
    } else {
        mutate(random, &carry(&message))
    }
}

fn request(random: &mut ChaCha8Rng) -> Vec<u8> {
    let requests = [
        http("GET /a/b.c/.d?e=%20 HTTP/1.1|Host: W_w.a-1.org:443|X-A: b c|Y:z"),
        http("M-X / HTTP/1.0|x-a:|host:a"),
        with_body("POST /ab/ HTTP/1.1|HOST: a.b", b"\r\n\r\nHost: c"),
        with_body("PUT /... HTTP/1.1|Host: a|x-A:1", b""),
    ];
    let request = requests.choose(random).unwrap();
    mutate(random, request)
}

#[test]
fn dot_is_read_in_one_way() {
    agree("dot.qname dot.qtype", 52, EveryRecord, |random| {
        carried(random, dot)
    });
}

#[test]
fn doh_get_is_read_in_one_way() {
    agree("doh.qname doh.qtype", 96, EveryRecord, |random| {
        carried(random, doh_get)
    });
}

#[test]
fn doh_post_is_read_in_one_way() {
    agree("doh.qname doh.qtype", 136, EveryRecord, |random| {
        carried(random, doh_post)
    });
}

#[test]
fn a_whole_request_is_read_in_one_way() {
    agree(
        "http.method http.path http.version http.host http.header:x-a",
        90,
        EveryRecord,
        request,
    );
}

#[test]
fn a_request_line_is_read_in_one_way() {
    agree(
        "http.method http.path http.version",
        32,
        FirstRecord,
        request,
    );
}

#[test]
fn a_head_is_read_in_one_way() {
    agree("http.header:x-a", 72, FirstRecord, request);
}

#[test]
fn odoh_is_read_in_one_way() {
    let targets = [
        "/p?targethost=A.b-c.d_e&targetpath=/q",
        "/?targetpath=%2Fq=&targethost=ab.c",
    ];
    agree("odoh.target", 144, EveryRecord, |random| {
        let target = targets.choose(random).unwrap();
        match random.r#gen() {
            true => mutate(random, &odoh(target)),
            false => odoh(&String::from_utf8_lossy(&mutate(random, target.as_bytes()))),
        }
    });
}

#[test]
fn a_target_that_is_compared_is_read_in_one_way() {
    let heads = [
        "GET /a%20b/%c3%A9.x?e=%41+ HTTP/1.1|Host: [::1]:8",
        "GET /a/.b/c.?d=e&f=/../ HTTP/1.1|host:a",
    ];
    for field in ["http.target!prefix", "http.target!plain http.method!get"] {
        agree(field, 64, EveryRecord, |random| {
            let head = http(heads.choose(random).unwrap());
            mutate(random, &head)
        });
    }
}
