//! The circuits against the reference evaluator and the `regex` crate, on generated requests and cuts.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use zkmbc_driver::{Engine, EngineKind};
use zkmbc_lang::stream::{Rules, Sizes, Writer};
use zkmbc_statement::Cipher;
use zkmbc_statement::stream::Piece;

use super::{Subject, chunked, request};

fn words(rng: &mut impl Rng, all: &[&str], most: usize) -> String {
    (0..rng.gen_range(0..=most))
        .map(|_| *all.choose(rng).unwrap())
        .collect()
}

fn cut<'a>(rng: &mut impl Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while !bytes.is_empty() {
        let part;
        (part, bytes) = bytes.split_at(rng.gen_range(1..=bytes.len()));
        parts.push(part);
    }
    parts
}

#[test]
fn circuits_and_the_reference_agree_on_each_kind_of_comparison() {
    let path = [
        "a", "a", "b", "/", "/", ".", "%61", "%2f", "%2e", "%", "%4", ";", "%20", "\\", "%25",
        "%3F", "+",
    ];
    let query = [
        "a", "a", "q=", "q=", "&", "&", "q", "Q", "=", "%71", "%61", "+", "[", "]", ";", "%",
        "%00", "%26", "?", "//",
    ];
    let headers = [
        "X-A: a\r\n",
        "x-a: ab\r\n",
        "X_A: a\r\n",
        "X-A:\r\n",
        "X-AB: a\r\n",
        "Y: X-A: a\r\n",
        "X-A: b a\r\n",
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(17);
    for (field, constant) in [
        ("path", "/a"),
        ("target", "/a"),
        ("query(\"q\")", "a"),
        ("header(\"x-a\")", "a"),
    ] {
        for operator in ["==", "starts_with", "ends_with", "contains"] {
            for not in ["", "not "] {
                let check = format!("{not}http.{field} {operator} \"{constant}\"");
                let subject = Subject::new(&[&check]);
                let engine = Engine::new(EngineKind::Ir, &subject.policy, &subject.sets).unwrap();
                let mut seen = [0; 2];
                for round in 0.. {
                    let query = ["", &format!("?{}", words(&mut rng, &query, 5))]
                        [rng.gen_range(0..2)]
                    .to_owned();
                    let method = "M".repeat(rng.gen_range(1..=20));
                    // Sometimes the end of the first record falls into the headers that are read.
                    let padding = format!("P: {}\r\n", "p".repeat(rng.gen_range(195..225)));
                    let headers = [&padding, ""][usize::from(round % 4 > 0)].to_owned()
                        + &words(&mut rng, &headers, 2);
                    let bytes = request(
                        &format!("{method} /{}{query}", words(&mut rng, &path, 4)),
                        &headers,
                        "",
                    );
                    let allowed = subject.allows(&cut(&mut rng, &bytes));
                    if seen[usize::from(allowed)] < 12 {
                        assert_eq!(
                            engine.verdict(&[&bytes]).unwrap().allowed(),
                            allowed,
                            "{check}: {}",
                            bytes.escape_ascii()
                        );
                        seen[usize::from(allowed)] += 1;
                    }
                    if seen == [12; 2] {
                        break;
                    }
                }
            }
        }
    }
}

#[test]
fn a_body_is_judged_as_the_regex_crate_does_wherever_it_is_cut_and_no_record_ends_with_a_match() {
    let source = r"\b[0-9]{4}\b|KEY[A-Z]{2}";
    let (subject, regex) = (
        Subject::new(&[&format!("http.body not matches /{source}/")]),
        regex::Regex::new(source).unwrap(),
    );
    let engine = Engine::new(EngineKind::Ir, &subject.policy, &subject.sets).unwrap();
    let rules = Rules {
        policy: &subject.policy,
        sets: &subject.sets,
    };
    let (mut rng, mut seen) = (ChaCha8Rng::seed_from_u64(18), [0; 2]);
    for round in 0..2000 {
        let body = words(&mut rng, &["12", "12", "3", " ", "KE", "Y", "YAB", "x"], 12);
        let bytes = match round % 2 {
            0 => request("POST /", "", &body),
            _ => chunked(&cut(&mut rng, body.as_bytes())),
        };
        let (parts, allowed) = (cut(&mut rng, &bytes), !regex.is_match(&body));
        seen[usize::from(allowed)] += 1;
        let (mut writer, mut sent, mut is_denied) = (
            Writer::new(Sizes {
                head: [64; 2],
                body: [4, 8],
            }),
            Vec::new(),
            false,
        );
        for written in parts.iter().map(|it| writer.write(&[rules], it)) {
            is_denied = written.denial.is_some();
            if is_denied {
                break;
            }
            for record in written.records.iter().filter(|it| it.piece == Piece::Body) {
                sent.extend(&record.content);
                assert!(!regex.is_match(str::from_utf8(&sent).unwrap()), "{body}");
            }
        }
        assert_eq!(
            (!is_denied, subject.allows(&parts)),
            (allowed, allowed),
            "{body}"
        );
        assert!(is_denied || sent == body.as_bytes(), "{body}");
        if round < 60 {
            assert_eq!(engine.verdict(&parts).unwrap().allowed(), allowed, "{body}");
        }
    }
    assert!(seen.iter().all(|&it| it > 200), "{seen:?}");
}

#[test]
fn real_proofs_carry_long_heads_and_bodies_under_every_cipher() {
    let cookie = format!("Cookie: {}\r\n", "c".repeat(2300));
    let body = "b".repeat(2047);
    for rule in [
        "http.method == \"POST\"",
        "http.body not contains \"secret\"",
    ] {
        let mut subject = Subject::new(&[rule, "http.host in domains[\"a.example\"]"]);
        let searches = rule.contains("body");
        subject.policy.channel.ciphers = Cipher::ALL[..if searches { 1 } else { 3 }].into();
        let engine = Engine::new(
            EngineKind::Proving("quicksilver"),
            &subject.policy,
            &subject.sets,
        )
        .unwrap();
        let upload = request(
            "POST /",
            &cookie,
            &body.repeat(if searches { 2 } else { 9 }),
        );
        assert!(
            engine
                .verdict(&[upload, chunked(&[b"sec", b"ure"])])
                .unwrap()
                .allowed()
        );
        let denied = request(
            if searches { "POST /" } else { "PUT /" },
            "",
            &format!("{body}secret"),
        );
        assert!(!engine.verdict(&[denied]).unwrap().allowed());
    }
}
