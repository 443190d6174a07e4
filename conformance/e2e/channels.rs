//! The real client over each kind of channel: HTTP/2, long requests, early data, new keys,
//! Oblivious DoH and the baseline opening.

use std::net::SocketAddr;

use rustls::ServerConfig;
use rustls::crypto::ring::DEFAULT_KX_GROUPS;

use crate::harness::recorder::Recorder;
use crate::harness::servers::{self, Identity, Server, Tls};
use crate::harness::*;
use crate::http::curl;

pub fn config() -> ServerConfig {
    Recorder::config(DEFAULT_KX_GROUPS, &Identity::shared().files())
}

/// Makes a DoT query its own empty answer.
fn answer(query: &mut [u8]) {
    query[4] |= 0x80;
}

fn dot_client(bundles: &bundles::Bundles, server: SocketAddr, options: &[&str]) -> [Process; 2] {
    let (middlebox, upstream) = (
        middlebox(&[bundles], &[]),
        format!("--upstream=tls://{HOST}"),
    );
    [
        client(
            bundles,
            middlebox.address,
            server,
            &[&[&upstream, "--cache-size=0", "--pads=0"], options].concat(),
        ),
        middlebox,
    ]
}

#[test]
fn unbound_answers_many_queries_at_once_over_http2() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let bundles = bundles::doh("spartan");
    let (server, middlebox) = (
        servers::unbound_with(&Tls::default(), "https-port"),
        middlebox(&[&bundles], &[]),
    );
    let client = client(
        &bundles,
        middlebox.address,
        server.address(),
        &["--upstream", &format!("https://{HOST}")],
    );
    crate::dns::assert_filters(&client, &server);
    std::thread::scope(|scope| {
        for number in 0..6 {
            let client = &client;
            scope.spawn(move || {
                assert_contains(
                    &kdig(client, &format!("n{number}.any.example.org"), &[]),
                    ANSWER,
                )
            });
        }
    });
    assert_contains(&client.log(), "HTTP/2: true");
    assert_eq!(counter(&client, "opening_proofs"), 1);
}

#[test]
fn a_query_longer_than_a_record_is_answered_by_a_server_that_also_speaks_http2() {
    if lacks(&["kdig", "dnsdist"]) {
        return;
    }
    let _turn = turn();
    let changes = [
        ("port 443 and ", ""),
        ("max_record 500", "max_record 255 max_request 500"),
    ];
    let bundles = bundles::compile("doh-blocklist", STAND_IN, &changes);
    let (server, middlebox) = (servers::dnsdist("addDOHLocal"), middlebox(&[&bundles], &[]));
    let upstream = format!("--upstream=https://{HOST}");
    let client = client(&bundles, middlebox.address, server.address(), &[&upstream]);
    let long = format!("{0}.{0}.{0}.example.org", "x".repeat(60));
    for name in [ALLOWED, &long] {
        assert_contains(&kdig(&client, name, &["+edns"]), ANSWER);
    }
    assert!(counter(&client, "append_proofs") > 1);
    // A client learns the cipher from a refusal of its first hello.
    for refusal in middlebox.log().lines().filter(|it| it.contains("refused")) {
        assert_contains(refusal, "the server chose no cipher");
    }
}

#[test]
fn long_requests_reach_nginx_on_one_connection() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let bundles = bundles::uploads();
    let (server, middlebox) = (servers::nginx(), middlebox(&[&bundles], &[]));
    let proxy = client(&bundles, middlebox.address, server.address(), &[]);
    let post = |host: &str, length| {
        curl(
            &proxy,
            &format!("http://{host}/"),
            &["-d", &"x".repeat(length)],
        )
    };
    for length in [700, 1, 300] {
        assert_eq!(post("localhost", length), "POST to localhost\nstatus 200");
    }
    assert_eq!(
        ["opening_proofs", "append_proofs", "request_proofs"].map(|it| counter(&proxy, it)),
        [1, 6, 2]
    );
    assert_contains(&post("localhost", 1000), "max_request is 1000");
    assert_contains(&post("127.0.0.1", 700), "status 403");
    assert_eq!(server.seen().matches("POST").count(), 3);
}

#[test]
fn a_key_update_costs_the_application_nothing() {
    if lacks(&["kdig"]) {
        return;
    }
    let _turn = turn();
    let server = Recorder::with(config(), |_, query, tls| {
        answer(query);
        tls.refresh_traffic_keys().unwrap();
    });
    let [client, _middlebox] = dot_client(&bundles::small_dot(STAND_IN), server.address, &[]);
    for _ in 0..2 {
        assert_contains(&kdig(&client, ALLOWED, &[]), "NOERROR");
    }
    assert_contains(&client.log(), "asks for new keys");
    assert!(counter(&client, "opening_proofs") >= 2);
}

/// Closes connection `N` over its query, which so waits for the next.
pub fn closes_over_a_query<const N: usize>(config: ServerConfig) -> Recorder {
    Recorder::with(config, |number, query, tls| match number {
        _ if number == N => {
            query.clear();
            tls.send_close_notify();
        }
        _ => answer(query),
    })
}

#[test]
fn a_waiting_query_goes_as_early_data_and_again_if_the_server_rejects_that() {
    if lacks(&["kdig"]) {
        return;
    }
    let _turn = turn();
    for remembers in [true, false] {
        let mut config = config();
        if !remembers {
            config.session_storage = std::sync::Arc::new(Forgetful);
        }
        // From the first connection the client learns the policy's cipher.
        let server = closes_over_a_query::<1>(config);
        let [client, _middlebox] = dot_client(&bundles::early(), server.address, &["--resume"]);
        for _ in 0..2 {
            assert_contains(&kdig(&client, ALLOWED, &[]), "NOERROR");
        }
        assert_contains(
            &client.log(),
            &format!("resumed: {remembers}, early data: {remembers}"),
        );
        assert_eq!(
            [
                counter(&client, "early_opening_proofs"),
                counter(&client, "record_proofs")
            ],
            [1, if remembers { 3 } else { 4 }]
        );
    }
}

/// Issues tickets, and knows none of them later.
#[derive(Debug)]
struct Forgetful;

impl rustls::server::StoresServerSessions for Forgetful {
    fn put(&self, _: Vec<u8>, _: Vec<u8>) -> bool {
        true
    }
    fn get(&self, _: &[u8]) -> Option<Vec<u8>> {
        None
    }
    fn take(&self, _: &[u8]) -> Option<Vec<u8>> {
        None
    }
    fn can_cache(&self) -> bool {
        true
    }
}

#[test]
fn a_request_for_a_client_certificate_is_named() {
    if lacks(&["kdig", "openssl"]) {
        return;
    }
    let _turn = turn();
    let line = "s_server -accept 127.0.0.1:PORT -cert cert.pem -key key.pem -verify 1";
    let server = Server::start(
        &Tls::default(),
        "openssl",
        &Vec::from_iter(line.split(' ')),
        |_, _| String::new(),
    );
    let [client, _middlebox] = dot_client(&bundles::small_dot(STAND_IN), server.address(), &[]);
    assert_contains(
        &kdig(&client, ALLOWED, &["+edns"]),
        "asks for a client certificate",
    );
}

fn baseline_passes(bundles: &bundles::Bundles) {
    let server = servers::unbound_with(&Tls::default(), "tls-port");
    let [client, _middlebox] = dot_client(bundles, server.address(), &[]);
    crate::dns::assert_filters(&client, &server);
    let memory = read(format!("/proc/{}/status", client.id()).as_ref());
    println!(
        "{}{}",
        client.log(),
        memory
            .lines()
            .find(|it| it.starts_with("VmHWM"))
            .unwrap_or_default()
    );
}

#[test]
fn a_small_baseline_opening_passes_and_a_server_without_p256_is_named() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let bundles = bundles::dot_with("opening baseline max_flight 640");
    baseline_passes(&bundles);

    let server = Recorder::with_groups(&[rustls::crypto::ring::kx_group::X25519]);
    let [client, _middlebox] = dot_client(&bundles, server.address, &["--pin", &bundles.digest()]);
    assert_contains(&kdig(&client, ALLOWED, &["+edns"]), "P-256");
}

#[test]
#[ignore = "takes minutes and gigabytes"]
fn the_baseline_opening_passes_at_its_default_size() {
    let _turn = turn();
    for backend in ["spartan", "groth16"] {
        baseline_passes(&bundles::compile(
            "dot-blocklist",
            backend,
            &[
                ("port 853", "any"),
                ("cipher chacha20", "cipher aes128 opening baseline"),
            ],
        ));
    }
}
