//! Cheating with early data. The hello is written here, since no TLS library offers two keys.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use ring::{digest, hmac};
use zkmbc_statement::{Cipher, CircuitId, EarlyOpening, RecordPublic};
use zkmbc_wire::{ALPN, Frame};

use super::HANDSHAKE;
use super::cheater::{Stage, force, query};
use crate::harness::recorder::Recorder;
use crate::harness::{ALLOWED, BLOCKED, assert_contains, bundles};

const KEYS: [[u8; 48]; 2] = [[1; 48], [2; 48]];
const SUITE: [u8; 2] = Cipher::EARLY.suite().to_be_bytes();

fn stage() -> Stage {
    Stage::with(bundles::early, Recorder::start())
}

fn vector(length_bytes: usize, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [
        &body.len().to_be_bytes()[size_of::<usize>() - length_bytes..],
        &body,
    ]
    .concat()
}

/// A ClientHello with early data, these suites, and both keys with their true binders.
fn hello(suites: &[u8]) -> Vec<u8> {
    let extension = |kind: u8, data: &[u8]| [&[0, kind][..], &vector(2, &[data])].concat();
    let identities = vector(2, &[b"\0\x01a\0\0\0\0", b"\0\x01b\0\0\0\0"]);
    let keys = extension(41, &[identities, vector(2, &[&[48; 98]])].concat());
    let extensions = [
        extension(43, &[2, 3, 4]),
        extension(16, &vector(2, &[&vector(1, &[ALPN])])),
        extension(42, &[]),
        keys,
    ]
    .concat();
    let mut hello = [
        vec![1],
        vector(
            3,
            &[
                &[3; 34],
                &[0],
                &vector(2, &[suites]),
                &[1, 0],
                &vector(2, &[&extensions]),
            ],
        ),
    ]
    .concat();
    let covered = hello.len() - 100;
    let sign = |key: &[u8], text: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA384, key), text);
    for (index, key) in KEYS.iter().enumerate() {
        let binder_key = EarlyOpening::new(Cipher::EARLY, key, b"")
            .unwrap()
            .public
            .binder_key;
        let finished_key = sign(&binder_key, b"\0\x30\x0etls13 finished\0\x01");
        let binder = sign(
            finished_key.as_ref(),
            digest::digest(&digest::SHA384, &hello[..covered]).as_ref(),
        );
        hello[covered + 3 + 49 * index..][..48].copy_from_slice(binder.as_ref());
    }
    hello
}

/// Sends the hello and the flight that `write` makes of an opening by one key. Gives the middlebox's
/// answer, and what reached the server.
fn attempt(
    stage: &Stage,
    suites: &[u8],
    key: usize,
    write: impl FnOnce(&EarlyOpening) -> Vec<u8>,
) -> (String, Vec<u8>) {
    let hello = hello(suites);
    let flight = write(&EarlyOpening::new(Cipher::EARLY, &KEYS[key], &hello).unwrap());
    let mut stream = TcpStream::connect(stage.middlebox).unwrap();
    write!(stream, "CONNECT {} HTTP/1.1\r\n\r\n", stage.server.address).unwrap();
    let mut answer = vec![0; 12];
    stream.read_exact(&mut answer).unwrap();
    let _ = stream.write_all(&[&[HANDSHAKE, 3, 1][..], &vector(2, &[&hello]), &flight].concat());
    let _ = stream.shutdown(Shutdown::Write);
    let _ = stream.read_to_end(&mut answer);
    (
        String::from_utf8_lossy(&answer).into_owned(),
        stage.server.next().raw,
    )
}

#[track_caller]
fn assert_refused(
    stage: &Stage,
    key: usize,
    words: &str,
    write: impl FnOnce(&EarlyOpening) -> Vec<u8>,
) {
    let (answer, received) = attempt(stage, &SUITE, key, write);
    assert_contains(&answer, words);
    assert_eq!(received, b"");
}

#[test]
fn only_the_first_key_opens_early_data() {
    let stage = stage();
    let honest = |it: &EarlyOpening| stage.early_flight(it, &query(ALLOWED));
    let (_, received) = attempt(&stage, &SUITE, 0, honest);
    assert_eq!(
        received.len(),
        5 + hello(&SUITE).len() + 22 + query(ALLOWED).len() + 26
    );

    assert_refused(&stage, 1, "not that of the first pre-shared key", honest);
    assert_refused(&stage, 1, "the early opening does not verify", |second| {
        let mut public = second.public.clone();
        public.binder_key = EarlyOpening::new(public.cipher, &KEYS[0], b"")
            .unwrap()
            .public
            .binder_key;
        let frame = Frame::early_opening(
            &public,
            stage.wrap(stage.bundles.prover.prove_early(second).unwrap()),
        );
        [
            frame.encode(0),
            stage.proved(&second.key, 0, &query(ALLOWED)),
            second.end_record.clone(),
        ]
        .concat()
    });
    let (answer, _) = attempt(&stage, &[0x13, 2, 0x13, 1], 0, honest);
    assert_contains(&answer, "only one cipher");
}

#[test]
fn early_data_needs_its_proofs() {
    let stage = stage();
    let blocked = |it: &EarlyOpening| {
        [
            it.key.seal(0, &query(BLOCKED)).unwrap(),
            it.end_record.clone(),
        ]
        .concat()
    };
    assert_refused(&stage, 0, "early data has no proof", blocked);
    assert_refused(&stage, 0, "early data has no proof", |it| {
        [stage.early_frame(it), blocked(it)].concat()
    });
    assert_refused(&stage, 0, "record 0 does not verify", |it| {
        let (bundle, public) = (
            &stage.bundles.prover,
            RecordPublic::sealing(&it.key, 0, &query(BLOCKED)).unwrap(),
        );
        let (manifest, id): (_, CircuitId) = (
            bundle.manifest(),
            bundle
                .manifest()
                .record_circuit(public.cipher, public.ciphertext.len()),
        );
        let channel = manifest.channel.with_max_record(id.max_record.unwrap());
        let (proof, _) = force(
            bundle,
            id,
            &public
                .witness(&channel, manifest.context(), &manifest.roots(), &it.key)
                .unwrap(),
        );
        [
            stage.early_frame(it),
            Frame::Record(stage.wrap(proof)).encode(0),
            blocked(it),
        ]
        .concat()
    });
}

#[test]
fn the_second_early_record_is_end_of_early_data() {
    let stage = stage();
    let followed_by = |content: &'static [u8], inner_type| {
        let stage = &stage;
        move |it: &EarlyOpening| {
            [
                stage.early_frame(it),
                stage.proved(&it.key, 0, &query(ALLOWED)),
                it.key.seal_as(1, content, inner_type).unwrap(),
            ]
            .concat()
        }
    };
    assert_refused(
        &stage,
        0,
        "the early opening does not verify",
        followed_by(b"data", 23),
    );
    assert_refused(
        &stage,
        0,
        "and then EndOfEarlyData",
        followed_by(&[24, 0, 0, 1, 0], HANDSHAKE),
    );
}

#[test]
fn a_policy_without_early_data_says_so() {
    let stage = Stage::new("spartan");
    let (answer, received) = attempt(&stage, &[0x13, 3], 0, |_| Vec::new());
    assert_contains(&answer, "which policy dot_blocklist does not allow");
    assert_eq!(received, b"");
}
