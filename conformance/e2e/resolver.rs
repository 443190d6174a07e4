//! The client as a daily resolver: pads, its cache, bursts, spare upstreams and audit mode.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::servers::Server;
use crate::harness::*;
use crate::operations::site::{Site, eventually};

const UPSTREAM: &str = "--upstream=tls://dns.example.net";

fn unbound() -> Option<Server> {
    (!lacks(&["kdig", "unbound"])).then(|| servers::unbound("TLS_CHACHA20_POLY1305_SHA256"))
}

fn name(number: usize) -> String {
    format!("{number}.any.example.org")
}

/// Openings, pads, online proofs and whole proofs.
fn proofs(client: &Process) -> Value {
    let counters = &status(client)["counters"];
    json!(["opening", "pad", "online", "record"].map(|role| &counters[format!("{role}_proofs")]))
}

fn await_pads(client: &Process, count: usize) {
    eventually("pads", || {
        status(client)["upstreams"][0]["pads_ready"] == count
    });
}

#[test]
fn pads_are_proved_while_idle_up_to_the_quota_and_then_the_client_rests() {
    let _turn = alone();
    let (Some(server), files) = (unbound(), bundles::small_dot(STAND_IN)) else {
        return;
    };
    let site = Site::start(&files.verifier(), "limits.pads = 2");
    let client = client(&files, site.address, server.address(), &[UPSTREAM]);
    await_pads(&client, 2);
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    await_pads(&client, 2);
    assert_eq!(proofs(&client), json!([1, 3, 1, 0]));

    // Too long for a pad, which its record takes with it all the same.
    let long = format!("{0}.{0}.any.example.org", "x".repeat(63));
    assert_contains(&kdig(&client, &long, &[]), ANSWER);
    await_pads(&client, 2);
    assert_contains(&kdig(&client, &ALLOWED.to_uppercase(), &["+tcp"]), ANSWER);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(proofs(&client), json!([1, 4, 1, 1]));
    assert_eq!(status(&client)["counters"]["cache_hits"], 1);
    assert_eq!(server.seen().matches(ALLOWED).count(), 1);
}

/// Only real pads are slow enough to be outrun.
#[test]
fn many_queries_at_once_outrun_the_pads_and_are_all_answered_on_one_connection() {
    let _turn = alone();
    let (Some(server), files) = (unbound(), bundles::small_dot("spartan")) else {
        return;
    };
    let middlebox = middlebox(&[&files], &[]);
    let client = client(
        &files,
        middlebox.address,
        server.address(),
        &[UPSTREAM, "--pads=2"],
    );
    await_pads(&client, 2);
    std::thread::scope(|scope| {
        for (number, client) in (0..12).zip(std::iter::repeat(&client)) {
            scope.spawn(move || {
                let answer = kdig(client, &name(number), &["+noall", "+answer"]);
                assert!(
                    answer.contains(&name(number)) && answer.contains(ANSWER),
                    "{answer}"
                );
            });
        }
    });
    let proofs = proofs(&client);
    assert!(
        proofs[0] == 1 && proofs[2] != 0 && proofs[3] != 0,
        "{proofs}"
    );
}

#[test]
fn a_spare_upstream_takes_over() {
    let _turn = alone();
    let (Some(server), files) = (unbound(), bundles::small_dot(STAND_IN)) else {
        return;
    };
    let middlebox = middlebox(&[&files], &[]);
    let options = [
        UPSTREAM,
        UPSTREAM,
        &format!("--connect-to={}", server.address()),
    ];
    let client = client(&files, middlebox.address, free_address(), &options);
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    assert_contains(&kdig(&client, BLOCKED, &[]), "REFUSED");
    let status = status(&client);
    assert_contains(
        status["upstreams"][0]["error"].as_str().unwrap(),
        "cannot reach the server",
    );
    assert_eq!(status["healthy"], true);
}

#[test]
fn with_no_middlebox_it_speaks_plain_tls_under_the_systems_roots_and_proves_nothing() {
    let _turn = alone();
    let Some(server) = unbound() else { return };
    let roots = servers::Identity::shared().certificate_file();
    let mut command = zkmbc(["client", "--admin=127.0.0.1:0", UPSTREAM]);
    command
        .arg(bundles::small_dot(STAND_IN).prover())
        .env("SSL_CERT_FILE", roots.path());
    let client = Process::listening(command.arg(format!("--connect-to={}", server.address())));
    assert_contains(&kdig(&client, BLOCKED, &[]), "192.0.2.66");
    assert_eq!(proofs(&client), json!([0, 0, 0, 0]));
}

#[test]
fn in_audit_mode_the_client_pays_for_every_record_before_it_stops() {
    let _turn = alone();
    let (Some(server), files) = (unbound(), bundles::small_dot(STAND_IN)) else {
        return;
    };
    let site = Site::start(
        &files.verifier(),
        "audit = { enabled = true, records = 3, seconds = 60 }",
    );
    let mut client = client(&files, site.address, server.address(), &[UPSTREAM]);
    assert_contains(&kdig(&client, BLOCKED, &[]), "REFUSED");
    (0..6).for_each(|number| assert_contains(&kdig(&client, &name(number), &[]), ANSWER));
    client.signal("TERM");
    assert!(client.wait().success());
    assert_eq!(site.decision("closed", 0)["records"], 6);
    assert_eq!(
        (site.metric("proofs_total"), site.metric("bans_total")),
        (7.0, 0.0)
    );
    assert!(!server.seen().contains(BLOCKED) && !client.log().contains("proved requests"));
}
