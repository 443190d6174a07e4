//! Responses in all three forms, against serde_json and httparse.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value as Json, json};
use zkmbc_parsers::FieldRef;
use zkmbc_statement::Coverage::EveryRecord;

use crate::parser::{Parser, failing_guard, lower, show};

const ROOM: usize = 150;
const OK: &str = "HTTP/1.1 200 OK\r\n\r\n";
/// What a forger would put into a string.
const TEXTS: [&str; 8] = [
    "",
    "a",
    "b c",
    "\"a\":{\"b\":[1,2]}",
    "\",\"a\":7,\"",
    "]}",
    "\\",
    "é",
];

fn document(rng: &mut ChaCha8Rng, depth: usize) -> Json {
    match rng.gen_range(0..if depth == 0 { 3 } else { 8 }) {
        0 => json!(TEXTS.choose(rng)),
        1 => json!(rng.gen_range(0..2000)),
        2 => [json!(null), json!(true), json!(-1.5)]
            .choose(rng)
            .unwrap()
            .clone(),
        3 | 4 => (0..rng.gen_range(0..4))
            .map(|_| document(rng, depth - 1))
            .collect(),
        _ => (0..rng.gen_range(0..4))
            .map(|_| {
                (
                    *["a", "a", "b", "ab", "x\"a"].choose(rng).unwrap(),
                    document(rng, depth - 1),
                )
            })
            .collect(),
    }
}

fn read(parser: &Parser, response: &[u8]) -> Option<Vec<u8>> {
    let value = parser.read(response).ok()?.remove(0);
    Some(value.text().unwrap().to_vec())
}

#[test]
fn a_json_field_is_the_one_that_serde_json_reads() {
    let mut rng = ChaCha8Rng::seed_from_u64(8259);
    for (path, pointer) in [
        ("a", "/a"),
        ("[1]", "/1"),
        ("a.b", "/a/b"),
        ("a[0]", "/a/0"),
        ("[0].a", "/0/a"),
    ] {
        let (parser, mut counts) = (
            Parser::new(&format!("response.json:{path}"), ROOM, EveryRecord),
            [0; 2],
        );
        while counts.iter().any(|&it| it < 40) {
            let document = document(&mut rng, 3);
            let body = if rng.r#gen() {
                document.to_string()
            } else {
                format!("\n{document:#}\n")
            };
            let expected = match document.pointer(pointer) {
                Some(Json::String(text)) => {
                    Some(text.clone()).filter(|it| !it.contains(['"', '\\']))
                }
                Some(Json::Array(_) | Json::Object(_)) | None => None,
                Some(other) => Some(other.to_string()),
            };
            let (mut response, count) = (
                format!("{OK}{body}").into_bytes(),
                &mut counts[usize::from(expected.is_some())],
            );
            if response.len() > ROOM || *count > 80 {
                continue;
            }
            *count += 1;
            assert_eq!(
                read(&parser, &response),
                expected.map(String::into_bytes),
                "{path} in {body}"
            );
            // Where it is no longer JSON, the three forms must still agree.
            for _ in 0..3 {
                let at = rng.gen_range(0..response.len());
                response[at] = *b"\"\\{}[],: \0\ra1".choose(&mut rng).unwrap();
                read(&parser, &response);
            }
        }
    }
}

#[test]
fn status_headers_and_numbers_are_read() {
    let parser = Parser::new(
        "response.status response.header:etag response.number:n response.hundredths:n response.hundredths:p",
        ROOM,
        EveryRecord,
    );
    for (price, hundredths) in [
        ("0", "0"),
        ("12.5", "1250"),
        ("\"0.07\"", "7"),
        ("99999999999999", "9999999999999900"),
    ] {
        let response = format!("HTTP/1.0 404\r\nETag: \"x y\"\r\n\r\n{{\"n\":42,\"p\":{price}}}");
        let mut headers = [httparse::EMPTY_HEADER; 4];
        let mut theirs = httparse::Response::new(&mut headers);
        theirs.parse(response.as_bytes()).unwrap();
        let expected = [
            &theirs.code.unwrap().to_string(),
            str::from_utf8(theirs.headers[0].value).unwrap(),
            "42",
            "4200",
            hundredths,
        ];
        assert_eq!(show(&parser.read(response.as_bytes()).unwrap()), expected);
    }
    for path in [
        "",
        "a.",
        "a..b",
        "a[",
        "a[x]",
        "a\"",
        "a[0]b",
        "a.b.c.d.e.f.g.h.i",
    ] {
        assert!(
            FieldRef::new("response", "json", Some(path)).is_err(),
            "{path}"
        );
    }
}

#[test]
fn a_request_gives_its_target_and_body() {
    let parser = Parser::new("http.target http.body record.bytes", 70, EveryRecord);
    let request = "PUT /a/../%2e?b=c HTTP/1.1\r\nContent-Length: 6\r\n\r\n\0\r\n\r\n.";
    assert_eq!(
        show(&parser.read(request.as_bytes()).unwrap()),
        ["/a/../%2e?b=c", "\0\r\n\r\n.", request]
    );
}

/// Gives the guards that were attacked.
pub fn response_guards() -> BTreeSet<String> {
    let with = |body: &str| format!("{OK}{body}");
    let table = [
        (
            "json:a",
            "status line",
            vec![
                "HTTP/2.0 200 OK\r\n\r\n{\"a\":1}".to_owned(),
                "HTTP/1.1 2x0 OK\r\n\r\n{\"a\":1}".into(),
                "HTTP/1.1 2000\r\n\r\n{\"a\":1}".into(),
            ],
        ),
        (
            "status",
            "interim",
            vec![
                "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 403 No\r\n\r\n".into(),
                "HTTP/1.1 099 Odd\r\n\r\n".into(),
            ],
        ),
        (
            "json:a/",
            "could spell",
            vec![
                with(r#"{"a/":1,"\u0061/":2}"#),
                with(r#"{"a\/":2,"a/":1}"#),
                with(r#"{"a/":1, "a\u002F":2}"#),
            ],
        ),
        (
            "json:a",
            "compressed",
            vec![
                "HTTP/1.1 206 Part\r\n\r\n{\"a\":1}".into(),
                "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n{\"a\":1}".into(),
                "HTTP/1.1 200 OK\r\ntransfer-encoding: x\r\n\r\n{\"a\":1}".into(),
            ],
        ),
        (
            "json:a",
            "not JSON",
            vec![
                with("{\"a\":1,"),
                with("{\"a\":1} x"),
                with("{\"a\":1,\"b\":\"}"),
            ],
        ),
        (
            "json:a",
            "JSON path",
            vec![
                with("{\"b\":\"\\\"a\\\":1\",\"a\" 2 3}"),
                with("[\"a\":1]"),
                with("{\"a\":1,\"a\":2}"),
            ],
        ),
        (
            "json:a",
            "an array",
            vec![
                with("{\"a\":[1]}"),
                with("{\"a\":\"\\u0031\"}"),
                with("{\"a\":}"),
            ],
        ),
        (
            "hundredths:a",
            "unsigned",
            [
                "-1",
                "1e3",
                "1.",
                ".5",
                "1.234",
                "1..2",
                "true",
                "\"\"",
                "100000000000000",
            ]
            .map(|it| with(&format!("{{\"a\":{it}}}")))
            .into(),
        ),
    ];
    let mut attacked = BTreeSet::new();
    for (field, words, responses) in table {
        let parser = Parser::new(&format!("response.{field}"), 70, EveryRecord);
        let unguarded = lower(&parser.computation.retaining(|it| !it.guard.contains(words)));
        for response in responses {
            assert!(
                parser
                    .native(response.as_bytes())
                    .unwrap_err()
                    .reason()
                    .contains(words),
                "{response}"
            );
            attacked.extend(parser.read(response.as_bytes()).unwrap_err());
            assert_eq!(
                failing_guard(&unguarded, &parser.evaluate(response.as_bytes()).1),
                None,
                "{response}"
            );
        }
    }
    attacked
}
