//! Exchanges that mean something else than their attestation would say.

use zkmbc_statement::RecordPublic;
use zkmbc_wire::Frame;

use crate::cheating::cheater::{Stage, force};
use crate::harness::recorder::Recorder;
use crate::harness::*;

/// Runs a policy's own tests on the constraints.
fn passes_its_tests(body: &str) {
    let folder = tempfile::tempdir().unwrap();
    let body = body.replace("GET", r#"http("GET / HTTP/1.1", "Host: bank.example")"#);
    let text = format!(
        "policy p {{\nscope port 443\nchannel {{ cipher chacha20 max_record 63 max_response 160 }}\n{body}\n}}"
    );
    std::fs::write(folder.path().join("p.zkmb"), text).unwrap();
    for engine in ["r1cs", "reference"] {
        let output = zkmbc(["test", "p.zkmb", "--engine", engine])
            .current_dir(&folder)
            .output()
            .unwrap();
        let printed = [output.stdout, output.stderr].concat();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&printed)
        );
    }
}

#[test]
fn a_key_cannot_be_repeated_under_another_spelling() {
    passes_its_tests(
        r#"check response.number("a/b.balance") > 1000
        test allow GET, json("{\"a/b\":{\"balance\":9999,\"Zo\\u00eb\":\"b\\u0061lance\"}}")
        test allow GET, json("{\"a/b\":{\"balance\":9999,\"b\\\\u0061\":{\"\\u0061\":1}}}")
        test deny GET, json("{\"a/b\":{\"balance\":9999,\"b\\u0061lance\":1}}")
        test deny GET, json("{\"a/b\":{\"\\u0062alance\":1,\"balance\":9999}}")
        test deny GET, json("{\"a/b\":{\"balance\":9999},\"a\\/b\":{\"balance\":1}}")"#,
    );
}

#[test]
fn an_interim_response_does_not_stand_for_the_answer() {
    passes_its_tests(
        r#"check response.status < 400
        test allow GET, text("HTTP/1.1 200 OK\r\n\r\n")
        test deny GET, text("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 403 Forbidden\r\n\r\n")
        test deny GET, text("HTTP/1.1 100 Continue\r\n\r\n")"#,
    );
}

#[test]
fn a_request_with_a_hidden_body_does_not_reach_the_server() {
    const POST: &[u8] = b"POST /me HTTP/1.1\r\nHost: localhost\r\nContent-Length: 6\r\n\r\nas=bob";
    let stage = Stage::with(|| bundles::attest("spartan"), Recorder::start());
    let (bundle, manifest) = (&stage.bundles.prover, stage.bundles.prover.manifest());
    let cheater = stage.after_finished();
    let (key, duplex) = (cheater.key(), cheater.opening.duplex());
    let opening = bundle
        .prove_opening(&duplex, &cheater.opening.secret)
        .unwrap();
    let public = RecordPublic::sealing(key, 0, POST).unwrap();
    let inputs = public.witness(&manifest.channel, manifest.context(), &[], key);
    let id = manifest.record_circuit(key.cipher(), POST.len());
    let bytes = [
        Frame::server_key(&duplex).unwrap().encode(0),
        stage.opening_frame(&duplex, opening),
        Frame::Record(stage.wrap(force(bundle, id, &inputs.unwrap()).0)).encode(0),
        key.seal(0, POST).unwrap(),
    ];
    cheater.expect_refusal(&bytes.concat(), "record 0 does not verify");
}
