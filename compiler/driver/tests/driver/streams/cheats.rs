//! A client that writes its own records. Each guard is what stops one of them.

use zkmbc_driver::{Judgement, StreamInIr};
use zkmbc_lang::stream::Record;
use zkmbc_parsers::guard;
use zkmbc_statement::stream::{BodyKind, Misplaced, Piece};

use super::Subject;

const FRAMING: &str = "the text that frames its request";

fn record(piece: Piece, content: impl Into<Vec<u8>>) -> Record {
    Record {
        piece,
        content: content.into(),
        host: Some("a.example".into()),
    }
}

fn head(text: &str) -> Record {
    record(Piece::Head, text)
}

fn body(text: &str) -> Record {
    record(Piece::Body, text)
}

fn known(piece: Piece, is_first: bool) -> Record {
    record(piece, piece.known_text("a.example", is_first).unwrap())
}

fn end(body: BodyKind) -> Record {
    known(Piece::HeadEnd { port: None, body }, false)
}

fn post(kind: BodyKind, rest: impl IntoIterator<Item = Record>) -> Vec<Record> {
    Vec::from_iter(
        [head("POST / HTTP/1.1\r\n"), end(kind)]
            .into_iter()
            .chain(rest),
    )
}

struct Verifier(Subject, StreamInIr);

impl Verifier {
    fn new(check: &str) -> Self {
        let subject = Subject::new(&[check]);
        let circuits = StreamInIr::new(
            &subject.policy,
            &subject.sets,
            &subject.policy.channel.ciphers,
        )
        .unwrap();
        Self(subject, circuits)
    }

    fn judge(&self, records: &[Record]) -> Judgement {
        self.1
            .judge(self.0.policy.channel.ciphers[0], records)
            .unwrap()
    }

    #[track_caller]
    fn refuses(&self, records: &[Record], wanted: impl ToString) {
        let judgement = self.judge(records);
        let is_it = matches!(&judgement, Judgement::Deny { reason, .. } if reason.contains(&wanted.to_string()));
        assert!(
            is_it,
            "{}: {judgement:?}",
            records[0].content.escape_ascii()
        );
    }
}

#[test]
fn a_head_smuggles_nothing_wherever_it_is_cut() {
    let verifier = Verifier::new("http.body not contains \"secret\"");
    let lines = [
        ("\r\nGET /other HTTP/1.1\r\n", guard::HEADER_NAME),
        (" folded\r\n", guard::HEADER_NAME),
        ("Content-Length : 5\r\n", guard::HEADER_NAME),
        ("A: b\nContent-Length: 5\r\n", guard::HEADER_VALUE),
        ("A: b \r\n", guard::HEADER_VALUE),
        ("A:b\r\n", guard::HEADER_VALUE),
        ("A: b\rContent-Length: 5\r\n", guard::LINE_BYTE),
        ("content-LENGTH: 5\r\n", guard::OWN_HEADER),
        ("Content_Length: 05\r\n", guard::OWN_HEADER),
        ("Transfer.Encoding: chunked\r\n", guard::OWN_HEADER),
        ("Host: b.example\r\n", guard::OWN_HEADER),
        ("Connection: keep-alive\r\n", guard::OWN_HEADER),
        ("Upgrade: h2c\r\n", guard::OWN_HEADER),
        ("Expect: 100-continue\r\n", guard::OWN_HEADER),
        ("Content-Encoding: gzip\r\n", guard::CONTENT_ENCODING),
        ("Content-Length: 0\r\n", guard::BODY_FRAMING),
        ("Hides-The-Length: ", guard::UNFINISHED),
    ];
    for (line, guard) in lines {
        for at in (1..line.len()).step_by(3).chain([line.len() - 1]) {
            let (first, second) = line.split_at(at);
            verifier.refuses(
                &[
                    head(&format!("POST / HTTP/1.1\r\n{first}")),
                    head(second),
                    end(BodyKind::Length(1)),
                ],
                guard,
            );
        }
    }
    for (line, kind, guard) in [
        ("\r\nGET / HTTP/1.1\r\n", BodyKind::None, guard::METHOD),
        (" / HTTP/1.1\r\n", BodyKind::None, guard::METHOD),
        ("GE", BodyKind::None, guard::METHOD),
        (
            "AAAAAAAAAAAAAAAAAAAAB / HTTP/1.1\r\n",
            BodyKind::None,
            guard::METHOD,
        ),
        ("connect / HTTP/1.1\r\n", BodyKind::None, guard::CONNECT),
        (
            "GET http://b.example/ HTTP/1.1\r\n",
            BodyKind::None,
            guard::TARGET,
        ),
        (
            "GET /admin\u{a0} HTTP/1.1\r\n",
            BodyKind::None,
            guard::TARGET,
        ),
        ("GET /\r\n", BodyKind::None, guard::TARGET),
        ("PRI / HTTP/2.0\r\n", BodyKind::None, guard::VERSION),
        (
            "Get / HTTP/1.1\r\n",
            BodyKind::Length(1),
            guard::NEEDLESS_BODY,
        ),
        ("POST / HTTP/1.0\r\n", BodyKind::Chunked, guard::OLD_VERSION),
    ] {
        verifier.refuses(&[head(line), end(kind)], guard);
    }
}

#[test]
fn lengths_chunks_and_trailers_smuggle_nothing() {
    let verifier = Verifier::new("http.method == \"POST\"");
    let hidden = "x\r\nGET / HTTP/1.1\r\n\r\n";
    let honest = post(
        BodyKind::Chunked,
        [
            known(Piece::Chunk(1), true),
            body("x"),
            known(Piece::Chunk(0), false),
        ],
    );
    assert_eq!(verifier.judge(&honest), Judgement::Allow);

    let claiming = |body, text: &str| {
        [
            head("POST / HTTP/1.1\r\n"),
            record(Piece::HeadEnd { port: None, body }, text),
        ]
    };
    verifier.refuses(
        &claiming(
            BodyKind::Length(21),
            "Content-Length: 01\r\nHost: a.example\r\n\r\n",
        ),
        FRAMING,
    );
    verifier.refuses(
        &claiming(BodyKind::None, "Host: b.example\r\n\r\n"),
        FRAMING,
    );
    verifier.refuses(
        &claiming(BodyKind::None, "Host: a.example\r\n\r\nGET /"),
        "must have 19 bytes",
    );
    verifier.refuses(
        &post(BodyKind::Length(1), [body(hidden)]),
        Misplaced::Overrun,
    );
    verifier.refuses(
        &post(BodyKind::Length(1), [body("x"), body(hidden)]),
        Misplaced::Order,
    );
    verifier.refuses(
        &post(
            BodyKind::Length(2),
            [body("x"), head("POST / HTTP/1.1\r\n")],
        ),
        Misplaced::Order,
    );
    verifier.refuses(&post(BodyKind::Chunked, [body(hidden)]), Misplaced::Order);
    verifier.refuses(
        &post(BodyKind::Chunked, [record(Piece::Chunk(0x15), "01\r\n")]),
        FRAMING,
    );
    verifier.refuses(
        &post(BodyKind::Chunked, [record(Piece::Chunk(0), "0\r\nA:")]),
        FRAMING,
    );
    verifier.refuses(
        &post(BodyKind::None, [end(BodyKind::None)]),
        Misplaced::Order,
    );
    verifier.refuses(&post(BodyKind::WebSocket, [body(" \u{a0}GET")]), FRAMING);
    verifier.refuses(&post(BodyKind::Length(1), [body("")]), Misplaced::Empty);
    verifier.refuses(
        &post(BodyKind::Chunked, [known(Piece::Chunk(1 << 31), true)]),
        Misplaced::LongChunk,
    );
    // The verdict on one head does not carry over to the next.
    verifier.refuses(
        &post(
            BodyKind::None,
            [head("PUT / HTTP/1.1\r\n"), end(BodyKind::None)],
        ),
        "check",
    );
}

#[test]
fn a_search_is_not_skipped_and_no_record_completes_a_match() {
    let verifier = Verifier::new("http.body not matches /secret\\b/");
    verifier.refuses(
        &post(BodyKind::Length(99), [body("sec"), body("ret")]),
        "check",
    );
    let chunks = [
        known(Piece::Chunk(3), true),
        body("sec"),
        known(Piece::Chunk(9), false),
        body("ret"),
    ];
    verifier.refuses(&post(BodyKind::Chunked, chunks), "check");
    verifier.refuses(&post(BodyKind::WebSocket, []), Misplaced::WebSocket);
    verifier.refuses(
        &post(BodyKind::Length(9000), [body(&"x".repeat(9000))]),
        "has no circuit",
    );
}
