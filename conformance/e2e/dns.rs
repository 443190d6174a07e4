//! kdig, through client and middlebox, to real resolvers.

use std::time::Duration;

use crate::harness::servers::{self, Server};
use crate::harness::*;
use crate::operations::site::eventually;

#[track_caller]
pub fn assert_filters(client: &Process, server: &Server) {
    assert_contains(&kdig(client, ALLOWED, &[]), ANSWER);
    let refused = kdig(client, BLOCKED, &["+edns"]);
    assert_contains(&refused, "status: REFUSED");
    assert_contains(&refused, "EDE: 15 (Blocked): 'denied by policy");
    // The denied query has spent no sequence number.
    assert_contains(&kdig(client, ALLOWED, &["+tcp", "+dnssec"]), ANSWER);
    assert_contains(&server.seen(), ALLOWED);
    assert!(!server.seen().contains(BLOCKED));
    assert!(!client.log().contains("example.org") && !client.log().contains(BLOCKED));
}

fn unbound_answers(backend: &str, suite: &str) {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = alone();
    let bundles = bundles::dot(backend);
    let (server, middlebox) = (servers::unbound(suite), middlebox(&[&bundles], &[]));
    let client = client(
        &bundles,
        middlebox.address,
        server.address(),
        &["--upstream", &format!("tls://{HOST}")],
    );
    assert_filters(&client, &server);
    let long = kdig(&client, "long.example.org", &["-t", "TXT", "+noedns"]);
    assert_contains(&long, "(TCP)");
    assert_contains(&long, "xxxx");
    assert!(!middlebox.log().contains("refused"));
}

#[test]
fn unbound_answers_under_groth16_and_aes128() {
    unbound_answers("groth16", "TLS_AES_128_GCM_SHA256");
}

#[test]
fn unbound_answers_under_groth16_and_chacha20() {
    unbound_answers("groth16", "TLS_CHACHA20_POLY1305_SHA256");
}

#[test]
fn unbound_answers_under_spartan_and_aes128() {
    unbound_answers("spartan", "TLS_AES_128_GCM_SHA256");
}

#[test]
fn unbound_answers_under_spartan_and_chacha20() {
    unbound_answers("spartan", "TLS_CHACHA20_POLY1305_SHA256");
}

fn dnsdist_answers_doh_by_get_and_post(backend: &str) {
    if lacks(&["kdig", "dnsdist"]) {
        return;
    }
    let _turn = alone();
    let bundles = bundles::doh(backend);
    let middlebox = middlebox(&[&bundles], &[]);
    for (method, version) in [
        ("get", "--pads=8"),
        ("post", "--pads=8"),
        ("post", "--http1"),
    ] {
        let client = match method {
            "get" => recompiling_client,
            _ => client,
        };
        let server = servers::dnsdist("addDOHLocal");
        let options = [
            "--upstream",
            &format!("https://{HOST}/dns-query"),
            "--doh-method",
            method,
            version,
        ];
        assert_filters(
            &client(&bundles, middlebox.address, server.address(), &options),
            &server,
        );
    }
}

#[test]
fn dnsdist_answers_doh_by_get_and_post_on_r1cs() {
    dnsdist_answers_doh_by_get_and_post(STAND_IN);
}

#[test]
fn dnsdist_answers_doh_by_get_and_post_on_bits() {
    dnsdist_answers_doh_by_get_and_post(ON_BITS);
}

#[test]
fn a_server_that_drops_silent_connections_after_two_seconds_is_served_under_groth16() {
    if lacks(&["kdig", "dnsdist"]) {
        return;
    }
    let _turn = alone();
    let bundles = bundles::dot("groth16");
    let (server, middlebox) = (servers::dnsdist("addTLSLocal"), middlebox(&[&bundles], &[]));
    let mut client = client(
        &bundles,
        middlebox.address,
        server.address(),
        &["--upstream", &format!("tls://{HOST}"), "--cache-size=0"],
    );
    client.wait_for("proved the opening");
    std::thread::sleep(Duration::from_secs(3));
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    assert_eq!(client.log().matches("proved the opening").count(), 1);

    client.wait_for("the server closed the connection");
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
}

fn a_connection_is_kept_alive_once_the_servers_limit_is_known(backend: &str) {
    if lacks(&["kdig", "dnsdist"]) {
        return;
    }
    let _turn = alone();
    let bundles = bundles::small_dot(backend);
    let (server, middlebox) = (servers::dnsdist("addTLSLocal"), middlebox(&[&bundles], &[]));
    let mut client = client(
        &bundles,
        middlebox.address,
        server.address(),
        &["--upstream", &format!("tls://{HOST}"), "--cache-size=0"],
    );
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    client.wait_for("the server closed the connection");
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    let openings = status(&client)["counters"]["opening_proofs"].clone();
    eventually("keep-alives", || {
        server.seen().matches(ALLOWED).count() >= 5
    });
    assert_eq!(status(&client)["counters"]["opening_proofs"], openings);
}

#[test]
fn a_connection_is_kept_alive_once_the_servers_limit_is_known_on_r1cs() {
    a_connection_is_kept_alive_once_the_servers_limit_is_known(STAND_IN);
}

#[test]
fn a_connection_is_kept_alive_once_the_servers_limit_is_known_on_bits() {
    a_connection_is_kept_alive_once_the_servers_limit_is_known(ON_BITS);
}
