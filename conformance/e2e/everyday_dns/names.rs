//! The names of services, long names, and aliases, from unbound's own zone.

use std::fs;

use crate::harness::servers::{Server, Tls, unbound_config};
use crate::harness::*;

const ZONE: &str = r"example. 300 SOA ns.example. admin.example. 1 2 3 4 5
www.shop.example. 300 A 192.0.2.2
cdn.shop.example. 300 CNAME www.host.example.
www.host.example. 300 A 192.0.2.3
stats.shop.example. 300 CNAME shop.blocked.example.
deep.shop.example. 300 CNAME stats.shop.example.
odd.shop.example. 300 CNAME \001.blocked.example.
\001.blocked.example. 300 A 192.0.2.66
shop.blocked.example. 300 A 192.0.2.66
*._ipp._tcp.shop.example. 300 SRV 0 0 631 printer.shop.example.
*.long.shop.example. 300 A 192.0.2.4
";
const INSTANCES: [&str; 4] = ["Lobby", r"Front\032Desk", r"B\195\188ro", r"Dr\.Lee"];

fn site(files: &bundles::Bundles) -> (Process, Server, Process) {
    let server = Server::start(
        &Tls::default(),
        "unbound",
        &["-d", "-c", "CONFIG"],
        |folder, address| {
            fs::write(format!("{folder}/zone"), ZONE).unwrap();
            let suites = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";
            unbound_config(folder, address, suites)
                + "server:\n local-zone: example. always_transparent\n do-not-query-address: 0.0.0.0/0\n\
               auth-zone:\n name: example.\n zonefile: zone\n"
        },
    );
    let middlebox = middlebox(&[files], &[]);
    let client = client(
        files,
        middlebox.address,
        server.address(),
        &[&format!("--upstream=tls://{HOST}")],
    );
    (client, server, middlebox)
}

fn policy(check: &str, backend: &str) -> bundles::Bundles {
    let text = format!(
        "policy names {{\n scope any channel {{ cipher chacha20 max_record 287 }}\n check dot.qname {check}\n}}"
    );
    bundles::compile_text(&text, backend)
}

fn ordinary_names_are_answered(client: &Process) {
    for instance in INSTANCES {
        let service = |domain| {
            kdig(
                client,
                &format!("{instance}._ipp._tcp.{domain}"),
                &["-t", "SRV", "+noidn"],
            )
        };
        assert_contains(&service("shop.example"), "printer.shop.example");
        assert_contains(&service("blocked.example"), "REFUSED");
    }
    let longest = [
        "a".repeat(63),
        "b".repeat(63),
        "c".repeat(63),
        "d".repeat(43),
    ]
    .join(".")
        + ".long.shop.example";
    assert_eq!(longest.len(), 253);
    assert_contains(&kdig(client, &longest, &[]), "192.0.2.4");
    for confusing in [
        r"www\.blocked.example",
        r"www.blocked\.example",
        r"evil\.shop.example",
    ] {
        assert_contains(&kdig(client, confusing, &[]), "REFUSED");
    }
    assert_contains(&kdig(client, "cdn.shop.example", &[]), "192.0.2.3");
}

#[test]
fn under_a_blocklist_ordinary_names_are_answered_and_a_cloaked_one_is_withheld() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    for files in [
        bundles::dns_on_bits(),
        policy("not in domains(\"blocked.txt\")", STAND_IN),
    ] {
        let (client, _server, _middlebox) = site(&files);
        ordinary_names_are_answered(&client);
        assert_contains(&kdig(&client, "www.shop.example", &[]), "192.0.2.2");
        // The second time it comes from the cache.
        for name in [
            "stats.shop.example",
            "stats.shop.example",
            "deep.shop.example",
            "odd.shop.example",
        ] {
            let answer = kdig(&client, name, &["+edns"]);
            assert_contains(&answer, "for a name that the answer leads to");
            assert!(answer.contains("REFUSED") && !answer.contains("192.0.2.66"));
        }
    }
}

#[test]
fn under_an_allowlist_ordinary_names_are_answered_and_so_are_their_aliases() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    for backend in [STAND_IN, ON_BITS] {
        let (client, _server, _middlebox) = site(&policy("in domains[\"shop.example\"]", backend));
        ordinary_names_are_answered(&client);
        assert_contains(&kdig(&client, r"evil\032shop.example", &[]), "REFUSED");
    }
}
