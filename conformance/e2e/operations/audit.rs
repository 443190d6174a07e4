//! Audit mode: records go first, and whoever does not prove them is banned.

use super::site::Site;
use super::tape::Tape;
use super::{assert_refused, player, site};
use crate::harness::{alone, bundles};

#[test]
fn records_pass_ahead_of_proofs_that_may_come_as_the_client_leaves() {
    let _turn = alone();
    let (server, site) = (player(), site("audit = { enabled = true, seconds = 60 }"));
    let tape = &server.tape;
    let mut call = server.call(site.address, 1).unwrap();
    for record in &tape.records[..2] {
        call.send(&[record]);
        call.receive().unwrap();
    }
    assert_eq!(site.metric("proofs_total"), 1.0);
    call.send(&[&tape.proofs[0], &tape.proofs[1]]);
    drop(call);
    assert_eq!(site.decision("closed", 0)["records"], 2);
    assert_eq!(site.metric("proofs_total"), 3.0);
    server.call(site.address, 1).unwrap().ask(0).unwrap();
    assert_eq!(site.metric("bans_total"), 0.0);
}

#[test]
fn a_missing_or_false_proof_bans_the_client_also_after_it_has_left() {
    let _turn = alone();
    let settings = "audit = { enabled = true, records = 2, seconds = 600 }";
    let files = bundles::small_dot("spartan");
    let server = Tape::record(&files.open().prover, 3).play();
    let site = Site::start(&files.verifier(), settings);
    let (tape, forged) = (&server.tape, server.tape.forged(0));
    let cheats: [(&[&[u8]], &str, usize); 3] = [
        (&[&tape.records[0]], "overdue", 1),
        (&[&forged, &tape.proofs[0]], "false_proof", 1),
        (
            &[&tape.records[0], &tape.records[1], &tape.records[2]],
            "overdue",
            2,
        ),
    ];
    let mut bystander = server.call(site.address, 1).unwrap();
    for (number, (bytes, reason, slipped)) in cheats.into_iter().enumerate() {
        let from = 10 + number as u32;
        let mut other = server.greet(site.address, from).unwrap();
        server.call(site.address, from).unwrap().send(bytes);
        let ban = site.decision("banned", number);
        assert!(
            ban["client"]
                .as_str()
                .unwrap()
                .starts_with(&format!("127.0.0.{from}:"))
        );
        assert_eq!(ban["records"], slipped);
        let is_its_own = |it: &&serde_json::Value| it["connection"] == ban["connection"];
        assert_eq!(
            site.decisions("refused").iter().find(is_its_own).unwrap()["reason"],
            reason
        );
        assert_refused(other.receive(), "banned");
        assert_refused(server.call(site.address, from), "403");
    }
    bystander.ask(0).unwrap();
    assert_eq!(server.received(), 5);
}

#[test]
fn a_late_proof_bans_the_client_until_the_ban_ends() {
    let _turn = alone();
    let settings = "audit = { enabled = true, seconds = 1, ban_seconds = 1 }";
    let (server, site) = (player(), site(settings));
    let mut call = server.call(site.address, 1).unwrap();
    call.send(&[&server.tape.records[0]]);
    call.receive().unwrap();
    assert_refused(call.receive(), "overdue");
    assert_eq!(site.decision("banned", 0)["seconds"], 1);
    super::site::eventually("the ban's end", || server.greet(site.address, 1).is_ok());
}

#[test]
fn without_the_setting_no_record_goes_ahead_and_nobody_is_banned() {
    let _turn = alone();
    let (server, site) = (player(), site("audit.enabled = false"));
    let mut call = server.call(site.address, 1).unwrap();
    call.send(&[&server.tape.records[0]]);
    assert_refused(call.receive(), "unproved");
    server.call(site.address, 1).unwrap().ask(0).unwrap();
    assert_eq!(server.received(), 1);
}

#[test]
fn a_shutdown_logs_what_was_unproved_and_bans_nobody() {
    let _turn = alone();
    let settings = "shutdown_seconds = 0\naudit = { enabled = true, seconds = 600 }";
    let (server, mut site) = (player(), site(settings));
    let mut call = server.call(site.address, 1).unwrap();
    call.send(&[&server.tape.records[0]]);
    call.receive().unwrap();
    site.process.signal("TERM");
    assert_refused(call.receive(), "closing");
    drop(call);
    assert!(site.process.wait().success());
    assert_eq!(site.decisions("unproved")[0]["records"], 1);
    assert!(site.decisions("banned").is_empty());
}
