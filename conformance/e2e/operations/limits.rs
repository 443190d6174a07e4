//! Batches, quotas and deadlines.

use std::io::Read;

use super::site::{Site, eventually};
use super::tape::{Tape, dial, tunnel};
use super::{assert_refused, player, site};
use crate::harness::{alone, assert_contains, bundles};

#[test]
fn false_groth16_proofs_in_a_batch_end_only_their_own_connections() {
    let _turn = alone();
    let files = bundles::dot("groth16");
    let server = Tape::record(&files.open().prover, 1).play();
    let site = Site::start(&files.verifier(), "limits.verifier_threads = 1");
    let mut calls = Vec::from_iter((1..=48).map(|from| server.call(site.address, from).unwrap()));
    eventually("the openings", || site.metric("opened_total") == 48.0);
    let (tape, batches) = (&server.tape, site.metric("batches_total"));
    let cheats = |number| number % 16 == 7;

    // So that all proofs are there at once.
    site.process.signal("STOP");
    for (number, call) in calls.iter_mut().enumerate() {
        let record = if cheats(number) {
            &tape.forged(0)
        } else {
            &tape.records[0]
        };
        call.send(&[&tape.proofs[0], record]);
    }
    site.process.signal("CONT");
    for (number, call) in calls.iter_mut().enumerate() {
        assert_eq!(
            call.receive().err().as_deref(),
            cheats(number).then_some("false_proof")
        );
    }
    assert_eq!(server.received(), 45);
    assert!(site.metric("batches_total") - batches < 48.0);
}

#[test]
fn a_client_over_its_quota_gets_no_more_proofs_verified() {
    let _turn = alone();
    let (server, site) = (player(), site("limits.proofs_per_minute = 2"));
    let mut call = server.call(site.address, 1).unwrap();
    call.ask(0).unwrap();
    assert_refused(call.ask(1), "limit");
    assert_refused(server.call(site.address, 1), "429");
    assert_eq!((site.metric("proofs_total"), server.received()), (2.0, 1));
    server.call(site.address, 2).unwrap().ask(0).unwrap();
}

#[test]
fn slow_senders_are_cut_off_at_each_stage_and_a_quiet_client_is_not() {
    let _turn = alone();
    let (server, site) = (
        player(),
        site("limits = { connect_seconds = 2, proof_seconds = 2 }"),
    );
    let mut silent = dial(site.address, 1);
    let [mut quiet, mut slow] = [2, 3].map(|from| server.call(site.address, from).unwrap());
    quiet.ask(0).unwrap();
    slow.ask(0).unwrap();
    let proof = &server.tape.proofs[1];
    slow.send(&[&proof[..proof.len() / 2]]);
    assert_refused(slow.receive(), "timeout");
    let mut answer = String::new();
    silent.read_to_string(&mut answer).unwrap();
    assert_contains(&answer, "408");
    quiet.ask(1).unwrap();
}

#[test]
fn an_idle_connection_is_closed_whether_proved_or_relayed() {
    let _turn = alone();
    let (server, site) = (
        player(),
        site("uncovered = 'relay'\nlimits.idle_seconds = 1"),
    );
    let mut relayed = tunnel(site.address, 1, server.address).unwrap();
    std::io::Write::write_all(&mut relayed, &super::tape::client_hello("other.example")).unwrap();
    assert_refused(server.call(site.address, 2).unwrap().receive(), "timeout");
    relayed.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(site.decision("relayed", 0)["host"], "other.example");
    for number in 0..2 {
        assert_eq!(site.decision("refused", number)["reason"], "timeout");
    }
}

#[test]
fn the_middlebox_does_not_connect_to_itself() {
    let _turn = alone();
    let site = site("uncovered = 'relay'");
    for own in [site.address, site.admin] {
        assert_refused(tunnel(site.address, 1, own), "403");
    }
}
