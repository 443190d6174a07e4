//! A client that proves a body which its own reader denies. One guard alone stops each.

use zkmbc_parsers::Malformed;
use zkmbc_parsers::body::fault::*;

use super::Reader;

/// In each body, `^` stands before the byte that the error must name.
fn denies(reader: &Reader, cases: &[(Malformed, &[u8])]) {
    for &(guard, marked) in cases {
        let at = marked.iter().position(|&it| it == b'^').unwrap();
        let body = [&marked[..at], &marked[at + 1..]].concat();
        assert_eq!(
            reader.cut(&body),
            Err(vec![guard.reason().to_owned()]),
            "{}",
            marked.escape_ascii()
        );
        let fault = reader.query.read(&body).err().unwrap();
        assert_eq!(
            (fault.cause, fault.at),
            (guard, at),
            "{}",
            marked.escape_ascii()
        );
    }
}

#[test]
fn each_rule_of_the_grammar_and_the_path_stops_a_body() {
    let reader = Reader::new(r#"check response.json("a.b") starts_with "x""#);
    let deep = format!(
        r#"{{"a":{{"b":1}},"c":{}^[{}}}"#,
        "[".repeat(31),
        "]".repeat(32)
    );
    denies(
        &reader,
        &[
            (UTF8, b"{\"a\":{\"b\":1},\"c\":\"^\xed\xa0\x80\"}"),
            (CONTROL, b"{\"a\":{\"b\":1},\"c\":\"^\n\"}"),
            (ESCAPE, br#"{"a":{"b":1},"c":"\^x"}"#),
            (STRAY, br#"{"a":{"b":1}}^;"#),
            (LITERAL, br#"{"a":{"b":nul^d}}"#),
            (NUMBER, br#"{"a":{"b":0^1}}"#),
            (ORDER, br#"{"a":{"b":1}}^{}"#),
            (BRACKET, br#"{"a":{"b":1^]}"#),
            (DEPTH, deep.as_bytes()),
            (UNFINISHED, br#"{"a":{"b":"x"}^"#),
            (ABSENT, br#"{"a":^{"c":"\",\"b\":\"x"}}"#),
            (ABSENT, br#"{"a":^"{\"b\":\"x\"}"}"#),
            (ABSENT, br#"{"a":^{"c\"b":"x","d":{"b":"x"}},"b":"x"}"#),
            (ABSENT, br#"^{"c":{"a":{"b":"x"}}}"#),
            (REPEATED_KEY, br#"{"a":{"b":"x",^"b":"y"}}"#),
            (REPEATED_KEY, br#"{"a":{"b":"x",^"\u0062":"y"}}"#),
            (REPEATED_KEY, br#"{"\u0061":null,^"a":{"b":"x"}}"#),
            (CONTAINER, br#"{"a":{"b":^["x"]}}"#),
            (SURROGATE, br#"{"a":{"b":^"x\ud83d"}}"#),
        ],
    );
    let pieces = [(1, &br#"{"a":{"b":1"#[..]), (0, b"}}")];
    assert_eq!(
        reader.constraints(&pieces),
        Err(vec![SHORT_PIECE.reason().to_owned()])
    );
}

#[test]
fn each_limit_of_a_value_stops_a_body() {
    let reader = Reader::new("extract it = response.json(\"[0]\")\nreveal it");
    let quoted = |text: String| format!("[^\"{text}\"]").into_bytes();
    let longest = "\\u0041".repeat(149) + "xx";
    assert_eq!(
        reader.read(format!("[\"{longest}\"]")).unwrap().1[0].len(),
        151
    );
    denies(
        &reader,
        &[
            (LONG_VALUE, &quoted(longest + "x")),
            (LONG_VALUE, &quoted("x".repeat(1025))),
            (UNREVEALABLE, &quoted("x".repeat(249))),
            (UNREVEALABLE, br#"[^"x\u0000"]"#),
            (SURROGATE, br#"[^"\udc00"]"#),
            (SURROGATE, br#"[^"x\ud83d"]"#),
        ],
    );
    let reader = Reader::new(
        r#"check response.decimal("a") > 1 and response.number("b") > 1 and response.json("c[*].d") == "x""#,
    );
    denies(
        &reader,
        &[
            (NOT_DECIMAL, br#"{"a":^"2 or so","b":2,"c":[]}"#),
            (NOT_SCALED, br#"{"a":2,"b":^-2,"c":[]}"#),
            (NOT_ARRAY, br#"{"a":2,"b":2,"c":^{"d":"x"}}"#),
            (
                REPEATED_KEY,
                br#"{"a":2,"b":2,"c":[{"d":"x"},{"d":"x",^"d":"y"}]}"#,
            ),
        ],
    );
}

#[test]
fn a_prover_cannot_pick_a_match() {
    let reader = Reader::new(r#"check response.capture(/=([a-z=]*);/) == "x""#);
    assert!(reader.read(format!("={};", "x".repeat(511))).is_ok());
    denies(
        &reader,
        &[
            (NO_MATCH, b"=x^"),
            (SECOND_MATCH, b"=y; =x^;"),
            (AMBIGUOUS, b"=y=x^;"),
            (LONG_MATCH, format!("={}=x^;", "y".repeat(510)).as_bytes()),
        ],
    );
}
