//! Clients that break each channel rule in turn, on both backends. The server
//! keeps every byte, so each test can say exactly what reached it.

pub mod cheater;
mod combined;
mod early;
mod http2;
mod pads;
mod responses;
mod side_inputs;
mod spanning;

use zkmbc_bundle::Bundles;
use zkmbc_r1cs::Scalar;
use zkmbc_statement::{RecordPublic, TrafficKey};
use zkmbc_wire::Frame;

use self::cheater::{Stage, query};
use self::pads::*;
use crate::harness::recorder::Recorder;
use crate::harness::{ALLOWED, BLOCKED, HOST};

const HANDSHAKE: u8 = 22;
const FALSE_OPENING: &str = "the proof of the opening does not verify";
/// The record after the honest control.
const FALSE_RECORD: &str = "the proof of record 1 does not verify";

macro_rules! on_both_backends {
    ($($cheat:ident),* $(,)?) => {
        mod groth16 {
            $(#[test] fn $cheat() { super::$cheat(&super::Stage::new("groth16")) })*
        }
        mod spartan {
            $(#[test] fn $cheat() { super::$cheat(&super::Stage::new("spartan")) })*
        }
    };
}

on_both_backends![
    a_denied_name,
    a_record_under_another_key,
    an_opening_of_another_key,
    an_opening_of_another_connection,
    a_second_opening,
    a_false_offset,
    a_finished_from_later_records,
    data_in_place_of_finished,
    a_certificate_in_place_of_finished,
    a_record_with_no_proof,
    a_replayed_proof,
    a_dropped_or_reordered_record,
    a_flipped_ciphertext_bit,
    a_wrong_root,
    another_list_version,
    a_key_update,
    a_query_as_a_handshake_message,
    a_padded_record,
    a_record_over_max_record,
    a_proof_with_a_trailing_byte,
    a_denied_name_under_a_true_pad,
    a_pad_of_another_connection,
    a_pad_of_another_record,
    a_pad_that_was_used,
];

fn other_key(key: &TrafficKey) -> TrafficKey {
    TrafficKey::from_traffic_secret(key.cipher(), &[1; 32])
}

fn a_denied_name(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let record = cheater.key().seal(1, &query(BLOCKED)).unwrap();
    cheater.forces(&record, FALSE_RECORD);
}

/// The proof is true of that key, to which the connection is not committed.
fn a_record_under_another_key(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let bytes = stage.proved(&other_key(cheater.key()), 1, &query(ALLOWED));
    cheater.expect_refusal(&bytes, FALSE_RECORD);
}

fn an_opening_of_another_key(stage: &Stage) {
    let cheater = stage.after_finished();
    let mut public = cheater.opening.public.clone();
    public.commitment = other_key(cheater.key()).commitment();
    let frame = stage.forced_opening(&public, &cheater.opening.secret);
    cheater.expect_refusal(&frame, FALSE_OPENING);
}

fn an_opening_of_another_connection(stage: &Stage) {
    let first = stage.after_finished();
    let (public, proof) = (first.opening.public.clone(), first.opening_proof());
    first.succeeds_with(proof.clone());
    let second = stage.after_finished();
    let mut claim = second.opening.public.clone();
    claim.commitment = public.commitment;
    second.expect_refusal(&stage.opening_frame(&claim, proof), FALSE_OPENING);
}

fn a_second_opening(stage: &Stage) {
    let cheater = stage.after_finished();
    let frame = stage.opening_frame(&cheater.opening.public, cheater.opening_proof());
    cheater.expect_refusal(&frame.repeat(2), "one opening");
}

fn a_false_offset(stage: &Stage) {
    let cheater = stage.after_finished();
    let mut public = cheater.opening.public.clone();
    public.offset -= 1;
    let frame = stage.forced_opening(&public, &cheater.opening.secret);
    cheater.expect_refusal(&frame, FALSE_OPENING);
}

/// The server's next record, with its tickets, answers the client's Finished.
fn a_finished_from_later_records(stage: &Stage) {
    let mut cheater = stage.after_finished();
    cheater.wait_for_tickets();
    let mut public = cheater.opening.public.clone();
    (public.sequence, public.offset) = (public.sequence + 1, 0);
    let frame = stage.opening_frame(&public, Vec::new());
    let received = cheater.expect_refusal(&frame, "outside the server's handshake flight");
    assert!(received.answered);
}

fn data_in_place_of_finished(stage: &Stage) {
    let cheater = stage.before_finished();
    let record = cheater.key().seal(0, &query(BLOCKED)).unwrap();
    cheater.expect_refusal(&record, "but Finished has 53");

    // At Finished's length it passes, and the server reads it under the handshake key.
    let cheater = stage.before_finished();
    let record = cheater.key().seal(0, &query(BLOCKED)[..36]).unwrap();
    cheater.expect_server_alert(&record);
}

/// A server that asked for one would go on reading under the handshake key.
fn a_certificate_in_place_of_finished(stage: &Stage) {
    let mut cheater = stage.after_first_record(|cheater| {
        let secret = &cheater
            .opening
            .public
            .disclosure
            .as_ref()
            .unwrap()
            .client_secret;
        let start = [&[11, 0, 1, 0][..], &[0; 32]].concat();
        TrafficKey::from_traffic_secret(cheater.key().cipher(), secret)
            .seal_as(0, &start, HANDSHAKE)
            .unwrap()
    });
    cheater.open();
    let bytes = stage.proved(cheater.key(), 0, &query(ALLOWED));
    cheater.expect_refusal(&bytes, "client certificates are not supported");
}

fn a_record_with_no_proof(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let record = cheater.key().seal(1, &query(ALLOWED)).unwrap();
    cheater.expect_refusal(&record, "record 1 has no proof");
}

fn a_replayed_proof(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let again = cheater.control.clone();
    cheater.expect_refusal(&again, FALSE_RECORD);
}

/// Record 2 comes first, and record 1 after it.
fn a_dropped_or_reordered_record(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let swapped = [2, 1].map(|sequence| stage.proved(cheater.key(), sequence, &query(ALLOWED)));
    cheater.expect_refusal(&swapped.concat(), FALSE_RECORD);
}

/// In a stream cipher, one bit turns an allowed name into a blocked one.
fn a_flipped_ciphertext_bit(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let mut bytes = stage.proved(cheater.key(), 1, &query("www.clocked.example"));
    let record = cheater.key().seal(1, &query(BLOCKED)).unwrap();
    let start = bytes.len() - record.len();
    bytes.splice(start.., record);
    cheater.expect_refusal(&bytes, FALSE_RECORD);
}

/// The proof is true of a list without the name, under the middlebox's own context.
fn a_wrong_root(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let lenient = stage.with_another_list();
    let context = stage.bundles.prover.manifest().context();
    let bytes = true_proof(stage, &lenient, context, cheater.key(), BLOCKED);
    cheater.expect_refusal(&bytes, FALSE_RECORD);
}

fn another_list_version(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let context = stage.with_another_list().prover.manifest().context();
    let bytes = true_proof(stage, &stage.bundles, context, cheater.key(), ALLOWED);
    cheater.expect_refusal(&bytes, FALSE_RECORD);
}

fn true_proof(
    stage: &Stage,
    bundles: &Bundles,
    context: Scalar,
    key: &TrafficKey,
    name: &str,
) -> Vec<u8> {
    let record = key.seal(1, &query(name)).unwrap();
    let (proof, holds) = cheater::prove_anyway(stage, &bundles.prover, context, key, &record);
    assert!(holds);
    [proof, record].concat()
}

fn a_key_update(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let record = cheater
        .key()
        .seal_as(1, &[24, 0, 0, 1, 0], HANDSHAKE)
        .unwrap();
    cheater.forces(&record, FALSE_RECORD);
}

/// Only the inner type is wrong, so only its check can refuse this.
fn a_query_as_a_handshake_message(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let record = cheater
        .key()
        .seal_as(1, &query(ALLOWED), HANDSHAKE)
        .unwrap();
    cheater.forces(&record, FALSE_RECORD);
}

/// To the server the query's last byte is the inner type, and a zero pads the record.
fn a_padded_record(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let mut content = query(ALLOWED);
    *content.last_mut().unwrap() = 23;
    let record = cheater.key().seal_as(1, &content, 0).unwrap();
    cheater.forces(&record, FALSE_RECORD);
}

fn a_record_over_max_record(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let proof = record_proof(stage, cheater.key());
    let content = [query(ALLOWED), vec![0; 255], query(BLOCKED)].concat();
    let record = cheater.key().seal(1, &content).unwrap();
    cheater.expect_refusal(
        &[Frame::Record(stage.wrap(proof)).encode(0), record].concat(),
        "the max_record of policy dot_blocklist is 255",
    );
}

fn a_proof_with_a_trailing_byte(stage: &Stage) {
    let cheater = stage.after_honest_query();
    let proof = [record_proof(stage, cheater.key()), vec![0]].concat();
    let record = cheater.key().seal(1, &query(ALLOWED)).unwrap();
    cheater.expect_refusal(
        &[Frame::Record(stage.wrap(proof)).encode(0), record].concat(),
        FALSE_RECORD,
    );
}

fn record_proof(stage: &Stage, key: &TrafficKey) -> Vec<u8> {
    let public = RecordPublic::sealing(key, 1, &query(ALLOWED)).unwrap();
    stage.bundles.prover.prove_record(&public, key).unwrap()
}

#[test]
fn an_honest_client_passes_after_a_retry_request() {
    let groups = [rustls::crypto::ring::kx_group::SECP256R1];
    let stage = Stage::with_server("spartan", Recorder::with_groups(&groups));
    let cheater = stage.after_finished();
    let proof = cheater.opening_proof();
    let raw = cheater.succeeds_with(proof).raw;
    let hellos = raw
        .windows(HOST.len())
        .filter(|name| *name == HOST.as_bytes());
    assert_eq!(hellos.count(), 2);
}
