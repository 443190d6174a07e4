//! A stream between the wire and its circuits, and what nginx makes of one that is allowed.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use rand::prelude::*;
use zkmbc_lang::Document;
use zkmbc_lang::stream::{Rules, Sizes, Writer};
use zkmbc_loopback::by_hand::ClientOnBits;
use zkmbc_prover::Witness;
use zkmbc_statement::ServerName;
use zkmbc_statement::stream::{BodyKind, Piece, Position};
use zkmbc_wire::Frame;

use super::cheating::{Stage, run, send};
use crate::channels::config;
use crate::harness::recorder::Recorder;
use crate::harness::servers::Tls;
use crate::harness::*;

const POST: &str = "POST / HTTP/1.1\r\n";

fn stage(check: &str) -> Stage {
    let text = format!("policy stream {{\nscope any\ncheck {check}\n}}\n");
    let mut stage = Stage::new(&bundles::compile_text(&text, ON_BITS), "");
    stage.server = Recorder::with(config(), |_, _, _| ());
    stage
}

/// It proves each record from the place that it likes, and as the piece that it likes.
struct Cheater {
    client: ClientOnBits,
    position: Position,
    sequence: u64,
    host: &'static str,
}

impl Cheater {
    async fn on(stage: &Stage) -> Self {
        Self {
            client: stage.opened().await,
            position: Position::Between,
            sequence: 0,
            host: "localhost",
        }
    }

    async fn proof(&mut self, piece: Piece, content: &str) -> Frame {
        let (_, mut witness) = self
            .client
            .record(self.sequence, content.as_bytes())
            .unwrap();
        let searches = self.client.bundle.manifest().plan().searches_body();
        if let Witness::Record(record, ..) = &mut witness {
            record.piece = Some(
                self.position
                    .advance(piece, content.len(), searches)
                    .unwrap(),
            );
            record.server_name = ServerName::new(self.host.as_bytes());
        }
        self.client.frame(&witness).await.unwrap()
    }

    async fn send(&mut self, piece: Piece, content: &str) {
        let proof = self.proof(piece, content).await;
        send(&mut self.client, &proof, self.sequence, content.as_bytes()).await;
        self.sequence += 1;
    }

    /// Gives the whole head.
    async fn head(&mut self, lines: &str, body: BodyKind) -> String {
        let piece = Piece::HeadEnd { port: None, body };
        let end = piece.known_text(self.host, false).unwrap();
        self.send(Piece::Head, lines).await;
        self.send(piece, &end).await;
        format!("{lines}{end}")
    }
}

#[test]
fn no_byte_of_a_denied_head_reaches_the_server_and_no_body_holds_a_request() {
    run(async {
        let stage = stage("http.method == \"POST\"");
        let mut cheater = Cheater::on(&stage).await;
        let allowed = cheater.head(POST, BodyKind::None).await;
        cheater.head("PUT / HTTP/1.1\r\n", BodyKind::None).await;
        stage
            .assert_refuses(
                cheater.client,
                "record 3 does not verify",
                allowed.as_bytes(),
            )
            .await;

        let mut cheater = Cheater {
            host: "otherhost",
            ..Cheater::on(&stage).await
        };
        cheater.head(POST, BodyKind::None).await;
        stage
            .assert_refuses(cheater.client, "record 1 does not verify", b"")
            .await;

        let mut cheater = Cheater::on(&stage).await;
        let allowed = cheater.head(POST, BodyKind::Length(1)).await;
        cheater.position = Position::InBody {
            left: 99,
            is_chunk: false,
        };
        cheater.send(Piece::Body, "xPUT / HTTP/1.0\r\n\r\n").await;
        stage
            .assert_refuses(
                cheater.client,
                "past the end of its body",
                allowed.as_bytes(),
            )
            .await;

        let mut cheater = Cheater::on(&stage).await;
        let Frame::Piece(_, proof) = cheater.proof(Piece::Head, POST).await else {
            panic!("a stream has pieces");
        };
        send(
            &mut cheater.client,
            &Frame::Record(proof),
            0,
            POST.as_bytes(),
        )
        .await;
        stage
            .assert_refuses(cheater.client, "as pieces of a stream", b"")
            .await;
    });
}

#[test]
fn an_unread_record_is_application_data() {
    run(async {
        let stage = stage("http.method == \"POST\"");
        let mut cheater = Cheater::on(&stage).await;
        let allowed = cheater.head(POST, BodyKind::Length(5)).await;
        let (mut bytes, mut witness) = cheater.client.record(2, b"\x18\0\0\x01\0").unwrap();
        // The inner type turns from 23 to 22, which makes the content a KeyUpdate.
        bytes[5 + 5] ^= 1;
        if let Witness::Record(record, ..) = &mut witness {
            record.type_ciphertext ^= 1;
            record.piece = cheater.position.advance(Piece::Body, 5, false).ok();
        }
        let proof = cheater.client.frame(&witness).await.unwrap().encode(0);
        cheater
            .client
            .link
            .send(&[proof, bytes].concat())
            .await
            .unwrap();
        stage
            .assert_refuses(
                cheater.client,
                "record 2 does not verify",
                allowed.as_bytes(),
            )
            .await;
    });
}

#[test]
fn a_search_cannot_forget_the_record_before() {
    run(async {
        let stage = stage("http.body not contains \"secret\"");
        for forgets in [false, true] {
            let mut cheater = Cheater::on(&stage).await;
            let allowed = cheater.head(POST, BodyKind::Length(7)).await + "sec";
            let cells = cheater.client.cells.clone();
            cheater.send(Piece::Body, "sec").await;
            if forgets {
                cheater.client.cells = cells;
            }
            cheater.send(Piece::Body, "ret").await;
            stage
                .assert_refuses(
                    cheater.client,
                    "record 3 does not verify",
                    allowed.as_bytes(),
                )
                .await;
        }
    });
}

#[test]
fn nginx_acts_once_on_each_allowed_request_and_only_as_the_policy_allows() {
    if lacks(&["nginx"]) {
        return;
    }
    let checks = r#"check not http.path starts_with "/a/"  check http.query("q") != "a"  check http.header("x-a") != "a""#;
    let document = Document::parse("p", &format!("policy p {{ scope any {checks} }}")).unwrap();
    let policy = &document.policies[0];
    let sets = &policy.load_sets("".as_ref(), &Default::default()).unwrap();
    let plain = free_address();
    let server = format!(
        r#"listen {plain}; location / {{ return 200 "\nuri=$uri\nq=$arg_q\nx=$http_x_a\n"; }}"#
    );
    let _nginx = servers::bare_nginx(&Tls::default(), |_| {
        [
            "access_log off; underscores_in_headers on;".into(),
            server.clone(),
        ]
    });

    let (mut rng, mut answered) = (StdRng::seed_from_u64(17), 0);
    let mut words = |all: &[&str], most| {
        String::from_iter((0..rng.gen_range(0..=most)).map(|_| *all.choose(&mut rng).unwrap()))
    };
    let hidden = "GET /a/hidden HTTP/1.1\r\nHost: a\r\n\r\n";
    for round in 0..3000 {
        let path = words(
            &["a", "a/", "/", "b/", ".", "../", "%61", "%2f", "%2e", ";"],
            5,
        );
        let query = words(&["q=a", "Q=a", "q=b", "&", "&", "%71=a", ";"], 3);
        let headers = words(
            &[
                "X-A: a\r\n",
                "x_a: a\r\n",
                "X-A:  b\r\n",
                "Content_Length: 1\r\n",
                "Expect: 100-continue\r\n",
            ],
            2,
        );
        let body = match round % 3 {
            0 => "\r\n".to_owned(),
            1 => format!("Content-Length: {}\r\n\r\n{hidden}", hidden.len()),
            _ => format!(
                "Transfer-Encoding: chunked\r\n\r\n{:x};e\r\n{hidden}\r\n0\r\nX-A: a\r\n\r\n",
                hidden.len()
            ),
        };
        let request = format!("DELETE /{path}?{query} HTTP/1.1\r\nHost: {HOST}\r\n{headers}{body}");
        let written =
            Writer::new(Sizes::default()).write(&[Rules { policy, sets }], request.as_bytes());
        if written.denial.is_some() {
            continue;
        }
        let (mut stream, mut answer) = (TcpStream::connect(plain).unwrap(), String::new());
        stream
            .write_all(&Vec::from_iter(
                written.records.into_iter().flat_map(|it| it.content),
            ))
            .unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert_eq!(answer.matches("HTTP/1.1 ").count(), 1, "{request}");
        assert!(
            ["\nuri=/a/", "\nq=a\n", "\nx=a\n"]
                .iter()
                .all(|it| !answer.contains(it)),
            "{request}"
        );
        answered += usize::from(answer.contains("\nuri="));
    }
    assert!(answered > 300, "{answered}");
}
