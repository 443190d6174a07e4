//! Records that exactly one guard denies, and that pass the constraints once it is removed.

use std::collections::BTreeSet;

use zkmbc_ir::Op;
use zkmbc_parsers::registry;
use zkmbc_statement::Coverage::{self, EveryRecord, FirstRecord};

use crate::parser::{CLAIM, DEMANDS, Parser, failing_guard, lower};
use crate::records::*;
use crate::response::response_guards;

/// A part of a guard's name, and the records that only it denies.
type Attacks = Vec<(&'static str, Vec<Vec<u8>>)>;

/// Gives the guards that were attacked.
fn attack(
    fields: &str,
    max_record: usize,
    coverage: Coverage,
    attacks: Attacks,
) -> BTreeSet<String> {
    let parser = Parser::new(fields, max_record, coverage);
    let mut attacked = BTreeSet::new();
    for (words, records) in attacks {
        let mutant = lower(
            &parser
                .computation
                .retaining(|assertion| !assertion.guard.contains(words)),
        );
        for record in records {
            let shown = record.escape_ascii();
            let failed = parser.read(&record).expect_err(&shown.to_string());
            assert!(
                failed.len() == 1 && failed.iter().all(|guard| guard.contains(words)),
                "{failed:?}: {shown}"
            );
            assert_eq!(
                failing_guard(&mutant, &parser.evaluate(&record).1),
                None,
                "{shown}"
            );
            attacked.extend(failed);
        }
    }
    attacked
}

fn heads(heads: &[&str]) -> Vec<Vec<u8>> {
    heads.iter().map(|head| http(head)).collect()
}

fn each(parts: &[&str], record: impl Fn(&str) -> Vec<u8>) -> Vec<Vec<u8>> {
    parts.iter().map(|part| record(part)).collect()
}

fn dns_attacks(carry: fn(&[u8]) -> Vec<u8>) -> Attacks {
    let plain = query(b"\x01a\x03org");
    let edns = padded(&plain, 3);
    let opt = plain.len();
    let in_label = |byte| query(&[2, b'a', byte]);
    let attacks = [
        (
            "standard query",
            [0x81, 0x41, 0x29, 0x11, 0x09]
                .map(|flags| changed(&plain, 2, flags))
                .to_vec(),
        ),
        (
            "one question",
            vec![
                changed(&plain, 5, 0),
                changed(&plain, 5, 2),
                changed(&plain, 4, 1),
            ],
        ),
        (
            "other than one OPT",
            (6..=10).map(|at| changed(&plain, at, 1)).collect(),
        ),
        (
            "other than one OPT",
            vec![
                changed(&edns, 11, 3),
                changed(&edns, opt, 1),
                changed(&edns, opt + 2, 250),
            ],
        ),
        (
            "compressed",
            [0x41, 0x81, 0xc1]
                .map(|length| query(&[length, b'a']))
                .to_vec(),
        ),
        ("compressed", vec![changed(&plain, opt - 5, 0xc0)]),
        (
            "control character",
            [0, 0x0e, 0x1f, 0x7f, 0xff].map(in_label).to_vec(),
        ),
        (
            "holds a dot",
            vec![
                in_label(b'.'),
                query(b"\x03a.b\x03org"),
                query(b"\x01x\x03a.b\x02_c"),
                query(b"\x01x\x03_.b"),
                // The underscore is the first byte of the type.
                changed(&query(b"\x03a.b"), 17, b'_'),
            ],
        ),
        (
            "last section",
            vec![
                [&plain[..], b"\0"].concat(),
                plain[..opt - 1].to_vec(),
                changed(&edns, 11, 0),
            ],
        ),
        (
            "last section",
            vec![
                changed(&edns, opt + 10, 6),
                changed(&edns, opt + 10, 8),
                changed(&edns, opt + 9, 1),
            ],
        ),
    ];
    let carried = |(guard, messages): (_, Vec<Vec<u8>>)| {
        (
            guard,
            messages.iter().map(|message| carry(message)).collect(),
        )
    };
    attacks.into_iter().map(carried).collect()
}

fn dot_guards() -> BTreeSet<String> {
    let good = dot(&query(b"\x01a"));
    let mut attacks = dns_attacks(dot);
    attacks.push((
        "length prefix",
        vec![[&good[..], &good].concat(), good[..good.len() - 1].to_vec()],
    ));
    let mut attacked = attack("dot.qname dot.qtype", 64, EveryRecord, attacks);

    let endless = vec![(
        "name does not end",
        vec![dot(&[&query(b"")[..12], b"\x3faaaa"].concat())],
    )];
    attacked.extend(attack("dot.qname", 19, EveryRecord, endless));
    let longer = vec![("longer than max_record", vec![[&good[..], &good].concat()])];
    attacked.extend(attack("dot.qname", good.len(), FirstRecord, longer));
    attacked
}

fn http_guards() -> BTreeSet<String> {
    let method = |method: &str| http(&format!("{method} / HTTP/1.1|Host: a"));
    let target = |target: &str| http(&format!("GET {target} HTTP/1.1|Host: a"));
    let version = |version: &str| http(&format!("GET /{version}|Host: a"));
    let header = |line: &str| http(&format!("GET / HTTP/1.1|Host: a|{line}"));
    let host_is = |host: &str| http(&format!("GET / HTTP/1.1|Host: {host}"));
    let length = |text: &str| {
        [
            &http(&format!("PUT / HTTP/1.1|Host: a|Content-Length:{text}")),
            &b"0123456789"[..],
        ]
        .concat()
    };
    let body = |method: &str| with_body(&format!("{method} / HTTP/1.1|Host: a"), b"x");
    let unfinished = format!("GET / HTTP/1.1\r\nHost: a\r\nY: {}", "y".repeat(300));
    let attacks = vec![
        (
            "HTTP method",
            each(&["get", "-GET", "G_T", "G1", "G@", "G["], method),
        ),
        ("is CONNECT", each(&["CONNECT"], method)),
        (
            "request target is not",
            each(&["*", "https:/b", "b:443", "/a /b", " /", "/ "], target),
        ),
        (
            "HTTP/1.0 or",
            each(
                &[" HTTP/2.0", " HTTP/1.2", " http/1.1", "aHTTP/1.1"],
                version,
            ),
        ),
        (
            "printable ASCII ended",
            each(
                &[
                    "Y: a\n\nZ: b",
                    "Y: a\r\rZ: b",
                    "Y: a\t Z: b",
                    "Y: \x7f",
                    "Y: \u{a0}",
                ],
                header,
            ),
        ),
        (
            "name and a colon",
            each(
                &["Y : a", " folded: a", ": a", "X_A: b", "X.A: b", "Y|Z: a"],
                header,
            ),
        ),
        (
            "appears twice",
            each(
                &["Content-Length: 0|content-length: 0", "X-A:|x-a:"],
                header,
            ),
        ),
        (
            "extra spaces",
            each(&["X-A:  b", "X-A: b ", "X-A:  "], header),
        ),
        (
            "Transfer-Encoding",
            each(
                &[
                    "tRANSFER-encoding: chunked",
                    "Upgrade: h2c",
                    "Expect: 100-continue",
                ],
                header,
            ),
        ),
        (
            "Content-Length is not",
            each(
                &[
                    "9", "11", "010", "+10", "10 ", "  10", "10,10", ":", "", "65546",
                ],
                length,
            ),
        ),
        (
            "Content-Length is not",
            vec![[method("PUT"), method("GET")].concat()],
        ),
        (
            "has a body",
            each(&["GET", "HEAD", "DELETE", "POSTS"], body),
        ),
        (
            "the path holds",
            each(&["/%61", "/a;b", "/a#b", "/a\\b"], target),
        ),
        (
            "dot segment",
            each(
                &["//", "/a//b", "/./a", "/a/../b", "/a/.", "/..", "/a/..?b"],
                target,
            ),
        ),
    ];
    let hosts = vec![
        (
            "host holds",
            each(&["a@b", "a/b", "a b", "a,b", "%61", "[a]"], host_is),
        ),
        (
            "empty label",
            each(&["", ".", "a.", ".a", "a..b", ":80"], host_is),
        ),
        ("empty label", heads(&["GET / HTTP/1.1"])),
        (
            "too long",
            each(
                &[
                    &host(&[64]),
                    &host(&[1, 64, 1]),
                    &host(&[63, 63, 63, 60, 1, 9])[1..],
                ],
                host_is,
            ),
        ),
        (
            "port in Host",
            each(&["a:b", "a:80@b", "a::80", "a:80 "], host_is),
        ),
    ];
    let fields = "http.method http.version http.host http.path http.header:x-a";
    let mut attacked = attack(fields, 300, EveryRecord, attacks);
    attacked.extend(attack("http.host", 300, EveryRecord, hosts));
    let prefix = vec![("block does not end", vec![unfinished.into_bytes()])];
    attacked.extend(attack("http.host", 64, FirstRecord, prefix));
    let line = vec![
        (
            "block does not end",
            each(&[&format!("/{}", "a".repeat(64))], target),
        ),
        (
            "HTTP method",
            heads(&[&format!("{}/ HTTP/1.1", "A".repeat(21))]),
        ),
    ];
    attacked.extend(attack("http.version", 64, FirstRecord, line));
    attacked
}

fn doh_guards() -> BTreeSet<String> {
    let message = query(b"\x01a");
    let encoded = base64(&message);
    let get = |target: &str| http(&format!("GET {} HTTP/1.1", target.replace('$', &encoded)));
    let post = |head: &str| with_body(head, &message);
    let headers = |lines: &str| post(&format!("POST /q HTTP/1.1|{lines}"));
    let first_is = |first: &str| get(&format!("/q?dns={first}{}", &encoded[1..]));
    let stray_bits = |name: &[u8]| {
        let encoded = base64(&query(name));
        let (rest, last) = encoded.split_at(encoded.len() - 1);
        get(&format!(
            "/q?dns={rest}{}",
            char::from(last.as_bytes()[0] + 1)
        ))
    };
    let mut attacks = vec![
        ("neither GET nor POST", each(&["PUT /q HTTP/1.1"], post)),
        (
            "DoH target",
            each(
                &["/dns=a?dns=$", "/q#?dns=$", "/q&?dns=$", "/%71?dns=$"],
                get,
            ),
        ),
        ("one dns for GET", each(&["/q?DNS=$", "/q?ct=&$"], get)),
        (
            "one dns for GET",
            each(&[&format!("POST /q?dns={encoded} HTTP/1.1|{DNS}")], post),
        ),
        (
            "base64url",
            vec![stray_bits(b"\x01a"), stray_bits(b"\x02ab")],
        ),
        (
            "base64url",
            vec![get(&format!("/q?dns={}A", base64(&query(b"\x03abc"))))],
        ),
        ("base64url", each(&[".", "/"], first_is)),
        ("DoH target", each(&["+", "=", "&", "%"], first_is)),
        (
            "has Content-Encoding",
            each(&[&format!("{DNS}|Content-Encoding: br")], headers),
        ),
        (
            "Content-Type is",
            each(
                &[
                    "X: y",
                    "Content-Type: application/x-www-form-urlencoded",
                    &format!("{DNS},a"),
                ],
                headers,
            ),
        ),
        ("appears twice", each(&[&format!("{DNS}|{DNS}")], headers)),
    ];
    attacks.extend(
        dns_attacks(doh_get)
            .into_iter()
            .zip(dns_attacks(doh_post))
            .map(|(get, post)| (get.0, [get.1, post.1].concat())),
    );
    attack("doh.qname doh.qtype", 160, EveryRecord, attacks)
}

fn odoh_guards() -> BTreeSet<String> {
    let path = |path: &str| odoh(&format!("/p?targethost=a&targetpath={path}"));
    let line = "/p?targethost=a&targetpath=/ HTTP/1.1";
    // These also put the host in the wrong place.
    let parameters = [
        "/p?targethost=a&targetpath=/&targethost=b",
        "/p?targethost=a&targetpath=/&%74argethost=b",
        "/p&targetpath=/?targethost=a",
    ];
    let attacks = vec![
        (
            "method is not POST",
            heads(&[&format!("GET {line}|{OBLIVIOUS}")]),
        ),
        (
            "Content-Type is",
            heads(&[&format!("POST {line}"), &format!("POST {line}|{DNS}")]),
        ),
        ("holds ; or #", each(&["/;targethost=b", "/#"], path)),
        (
            "one targethost",
            each(
                &[
                    "/p?targetpath=/&%74argethost=b&targethost=a",
                    "/p?targetpath=/?&targethost=a",
                ],
                odoh,
            ),
        ),
        (
            "targetpath does not",
            each(&["@b/", ".b/", "", "%40b/", "%2"], path),
        ),
        (
            "host holds",
            each(
                &[
                    "/p?targethost=a:1&targetpath=/",
                    "/p?targetpath=/&targethost=a%2eb",
                ],
                odoh,
            ),
        ),
    ];
    let parser = Parser::new("odoh.target", 200, EveryRecord);
    for target in parameters {
        let failed = parser.read(&odoh(target)).unwrap_err();
        assert!(
            failed.iter().any(|guard| guard.contains("one targethost")),
            "{target}"
        );
    }
    attack("odoh.target", 200, EveryRecord, attacks)
}

fn query_guards() -> BTreeSet<String> {
    let lines = |queries: &[&str]| each(queries, |it| http(&format!("GET /?{it} HTTP/1.1")));
    let attacks = vec![
        (
            "servers differ",
            lines(&["a=1&a=2", "A=1", "b=1;a=2", "a[]=1", "b=%"]),
        ),
        ("or a plus", lines(&["a=%41", "b=1&a=x+y"])),
    ];
    attack("http.query:a", 48, EveryRecord, attacks)
}

fn spelling_guards() -> BTreeSet<String> {
    let lines = |targets: &[&str]| each(targets, |it| http(&format!("GET {it} HTTP/1.1")));
    let hosts = |hosts: &[&str]| each(hosts, |it| http(&format!("GET / HTTP/1.1|Host:{it}")));
    let prefix = vec![
        (
            "an escape other than",
            lines(&[
                "/%70rivate",
                "/a/%2e%2e/b",
                "/a%2Fb",
                "/%2",
                "/%8g",
                "/%u0070",
            ]),
        ),
        ("the path holds", lines(&["/a;b", "/a\\b", "/a#b"])),
        (
            "dot segment",
            lines(&["/x/../private", "//private", "/./private", "/a/..?b"]),
        ),
    ];
    let plain = vec![
        (
            "a query that is compared",
            lines(&["/?%61=1", "/?a+b", "/?a;b", "/?a#b"]),
        ),
        ("the path holds", lines(&["/a%20b"])),
        (
            "more than a host",
            hosts(&["x/private?", "x\\a", "x#", "x?", "a@b", "", " "]),
        ),
    ];
    let get = vec![("not a GET", heads(&["POST / HTTP/1.1", "GETS / HTTP/1.1"]))];
    let attacks = [
        ("http.target!prefix", prefix),
        ("http.target!plain", plain),
        ("http.method!get", get),
    ];
    let carriers = [
        ("doh.qname", doh_get(&query(b"\x01a"))),
        ("odoh.target", odoh("/p?targethost=a&targetpath=/")),
    ];
    for (field, request) in carriers {
        let request = String::from_utf8(request).unwrap();
        let request = request
            .replacen("\r\n", "\r\nHost: x/p?dns=AA#\r\n", 1)
            .into_bytes();
        attack(
            field,
            200,
            EveryRecord,
            vec![("more than a host", vec![request])],
        );
    }
    let attacked = attacks
        .into_iter()
        .flat_map(|(field, it)| attack(field, 48, EveryRecord, it));
    attacked.collect()
}

fn every_field(coverage: Coverage) -> Parser {
    let fields = registry().iter().flat_map(|protocol| {
        protocol
            .fields
            .iter()
            .filter(|it| !it.needs_no_channel())
            .map(|field| {
                let argument = if field.takes_argument() { ":a" } else { "" };
                format!("{}.{}{argument}", protocol.name, field.name)
            })
    });
    let fields = fields.chain(DEMANDS.map(|it| it.0.to_owned()));
    Parser::new(&fields.collect::<Vec<_>>().join(" "), 200, coverage)
}

#[test]
fn every_guard_is_the_only_one_to_stop_some_record() {
    let attacked: BTreeSet<_> = [
        dot_guards,
        http_guards,
        doh_guards,
        odoh_guards,
        response_guards,
        query_guards,
        spelling_guards,
    ]
    .iter()
    .flat_map(|run| run())
    .collect();
    let parsers = [FirstRecord, EveryRecord].map(every_field);
    let assertions = parsers.iter().flat_map(|it| it.computation.assertions());
    let own = assertions.filter(|assertion| assertion.origin.stage.starts_with("parse"));
    let guards: BTreeSet<_> = own.map(|assertion| assertion.guard.clone()).collect();
    assert_eq!(guards, attacked);
}

#[test]
fn no_parser_takes_a_hint() {
    let computation = every_field(EveryRecord).computation;
    assert!(
        !computation
            .terms()
            .any(|term| matches!(computation.op(term), Op::Hint { .. } | Op::Lookup { .. }))
    );
}

#[test]
fn a_false_claim_of_a_field_fails_the_constraints() {
    let parser = Parser::new("dot.qname", 40, EveryRecord);
    let (_, inputs) = parser.evaluate(&dot(&query(b"\x03bad")));
    assert_eq!(failing_guard(&parser.circuit, &inputs), None);
    let lie = inputs.with("claim 0", [u64::from(b'g')]);
    assert_eq!(failing_guard(&parser.circuit, &lie).as_deref(), Some(CLAIM));
}
