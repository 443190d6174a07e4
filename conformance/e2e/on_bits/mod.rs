//! What only the backend `quicksilver` has: associations, and their life and death.

pub mod cheating;
mod streams;
mod wildcards;

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use crate::dns::assert_filters;
use crate::harness::namespace::{Namespace, start};
use crate::harness::servers::{Identity, Tls, unbound_config};
use crate::harness::tap::Tap;
use crate::harness::*;
use crate::http::curl;
use crate::operations::site::{Site, eventually};
use zkmbc_wire::{ContentType, Frame, FrameReader};

const UPSTREAM: [&str; 2] = ["--upstream=tls://dns.example.net", "--cache-size=0"];
const AES128: &str = "TLS_AES_128_GCM_SHA256";

/// The frames that the client sent on each connection.
fn frames(tap: &Tap) -> Vec<Vec<Frame>> {
    let of = |records: Vec<(bool, zkmbc_wire::Record)>| {
        let mut reader = FrameReader::default();
        let own = records
            .iter()
            .filter(|it| it.0 && it.1.kind() == ContentType::Frame);
        own.filter_map(|it| Some(reader.push(it.1.payload()).unwrap()?.1))
            .collect()
    };
    tap.connections().into_iter().map(of).collect()
}

/// A connection's name for its association, and where it went on with an earlier one.
type Named = ([u8; 16], Option<([u8; 16], u64)>);

fn associations(tap: &Tap) -> Vec<Named> {
    let named = |frames: Vec<Frame>| match frames.first()? {
        Frame::Associate { name, earlier } => Some((*name, *earlier)),
        other => panic!("{other:?} comes first"),
    };
    frames(tap).into_iter().filter_map(named).collect()
}

#[test]
fn a_policy_with_no_channel_takes_each_cipher_and_prefers_aes128() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let files = bundles::dns_on_bits();
    let middlebox = middlebox(&[&files], &[]);
    let longest = format!(
        "{0}.{0}.{0}.{1}.any.example.org",
        "x".repeat(63),
        "x".repeat(45)
    );
    for (server, cipher) in [
        (servers::unbound_with(&Tls::default(), "tls-port"), "aes128"),
        (servers::unbound("TLS_AES_256_GCM_SHA384"), "aes256"),
        (servers::unbound("TLS_CHACHA20_POLY1305_SHA256"), "chacha20"),
    ] {
        let client = client(&files, middlebox.address, server.address(), &UPSTREAM);
        assert_filters(&client, &server);
        assert_contains(&kdig(&client, &longest, &[]), ANSWER);
        assert_contains(
            &kdig(&client, BLOCKED, &["+edns"]),
            "the check on line 3 fails",
        );
        assert_contains(&client.log(), &format!("connected with {cipher}"));
        assert_eq!(status(&client)["counters"]["opening_proofs"], 1);
    }
    assert!(!middlebox.log().contains("refused"));
}

#[test]
fn forty_calls_of_getaddrinfo_at_once_all_succeed() {
    if lacks(&["unbound", "unshare", "nsenter", "ip", "getent"]) {
        return;
    }
    let _turn = alone();
    let (files, folder, host) = (
        bundles::dns_on_bits(),
        tempfile::tempdir().unwrap(),
        Namespace::new(None),
    );
    let ([chain, key], resolver) = (Identity::shared().files(), "127.0.0.1:853".parse().unwrap());
    for (file, text) in [
        ("cert.pem", chain),
        ("key.pem", key),
        (
            "config",
            unbound_config(folder.path().to_str().unwrap(), resolver, AES128),
        ),
        (
            "resolv.conf",
            "nameserver 127.0.0.1\noptions attempts:1\n".to_owned(),
        ),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    host.ip(&["link set lo up"]);
    let mut unbound = start(
        host.command("unbound")
            .args(["-d", "-c"])
            .arg(folder.path().join("config")),
    );
    unbound.wait_for("start of service");
    let mut middlebox = host.enter(zkmbc(["middlebox", "--allow=127.0.0.1"]).arg(files.verifier()));
    let middlebox = Process::listening(&mut middlebox);
    let mut client = client_command(resolver, &[UPSTREAM[0], "--listen=127.0.0.1:53"]);
    client
        .arg(files.prover())
        .arg(format!("--via={}", middlebox.address));
    let mut client = start(&mut host.enter(&client));
    client.wait_for("listening on");

    let script = "mount --bind \"$0\" /etc/resolv.conf && for n in $(seq 40); do getent ahosts $n.any.example.org & done; wait";
    let mut calls = Command::new("unshare");
    calls
        .args(["--mount", "sh", "-c", script])
        .arg(folder.path().join("resolv.conf"));
    let answers = stdout(&mut host.enter(&calls));
    for number in 1..=40 {
        assert_contains(&answers, &format!("STREAM {number}.any.example.org"));
    }
    // Each call asks for both kinds of address.
    assert_eq!(unbound.log().matches(".any.example.org").count(), 80);
}

#[test]
fn an_association_outlives_its_connections_and_no_name_goes_on_twice() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let files = bundles::firewall(ON_BITS);
    let (server, site) = (
        servers::nginx_with(&Tls::default(), "keepalive_timeout 0;"),
        Site::start(&files.verifier(), ""),
    );
    let tap = Tap::before_middlebox(site.address);
    let proxy = client(&files, tap.address, server.address(), &[]);
    for _ in 0..4 {
        assert_contains(&curl(&proxy, &format!("http://{HOST}/"), &[]), "status 200");
    }
    let used = associations(&tap);
    let is_new = |it: &Frame| matches!(it, Frame::Correlation(it) if it.len() > 500_000);
    let made = frames(&tap).concat().into_iter().filter(is_new).count();
    assert!(
        used.len() >= 4 && made < used.len(),
        "{made} made for {used:?}"
    );
    let names = HashSet::<_>::from_iter(used.iter().map(|it| it.0));
    let earlier = Vec::from_iter(used.iter().filter_map(|it| Some(it.1?.0)));
    assert_eq!(names.len(), used.len(), "{used:?}");
    assert_eq!(earlier.len(), HashSet::<_>::from_iter(&earlier).len());

    // A lower budget takes effect at a reload.
    drop(proxy);
    for _ in 0..7 {
        let proxy = client(&files, site.address, server.address(), &[]);
        assert_contains(&curl(&proxy, &format!("http://{HOST}/"), &[]), "status 200");
    }
    eventually("the end", || site.metric("connections") == 0.0);
    assert!(site.metric("association_bytes") > 9e6);
    Site::write_settings(
        site.folder.path(),
        &files.verifier(),
        "limits.association_megabytes = 9",
    );
    assert!(site.reload() && site.metric("association_bytes") < 9e6);
}

#[test]
fn after_either_end_is_killed_the_next_query_works_in_a_new_association() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (files, server, address) = (
        bundles::dns_on_bits(),
        servers::unbound(AES128),
        free_address(),
    );
    let restart = || {
        let mut command = zkmbc([
            "middlebox",
            "--allow=127.0.0.1",
            &format!("--listen={address}"),
        ]);
        let mut middlebox = Process::spawn(command.arg(files.verifier()), address);
        middlebox.wait_for("listening on");
        middlebox
    };
    let (first, tap) = (restart(), Tap::before_middlebox(address));
    let connect = || client(&files, tap.address, server.address(), &UPSTREAM);
    assert_contains(&kdig(&connect(), ALLOWED, &[]), ANSWER);
    let client = connect();
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    client.signal("STOP");
    drop(first);
    let _second = restart();
    client.signal("CONT");
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    let used = associations(&tap);
    assert!(used.iter().all(|it| it.1.is_none()), "{used:?}");
    assert_eq!(HashSet::<_>::from_iter(used).len(), 3);
}

#[test]
fn under_audit_mode_the_client_proves_ahead_and_is_not_banned() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (files, server) = (bundles::dns_on_bits(), servers::unbound(AES128));
    let site = Site::start(&files.verifier(), "audit.enabled = true");
    assert_filters(
        &client(&files, site.address, server.address(), &UPSTREAM),
        &server,
    );
    eventually("the end", || site.metric("connections") == 0.0);
    assert_eq!(
        (site.metric("proofs_total"), site.metric("bans_total")),
        (3.0, 0.0)
    );
    // Making correlations is no batch.
    assert!(site.metric("batches_total") <= 3.0);
}

#[test]
fn a_long_upload_under_content_rules_spends_many_rounds_in_bounded_memory() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let files = bundles::content(ON_BITS);
    let (server, site) = (
        servers::nginx(),
        Site::start(&files.verifier(), "limits.association_megabytes = 9"),
    );
    let proxy = client(&files, site.address, server.address(), &[]);
    let post = |body: String| curl(&proxy, &format!("http://{HOST}/upload"), &["-d", &body]);
    assert_contains(&post("x".repeat(40_000)), "status 200");
    assert_contains(&post("x".repeat(40_000) + "CONFIDENTIAL"), "status 403");
    assert_eq!(server.seen().matches("POST").count(), 1);
    assert_eq!(site.metric("refused_total"), 0.0);
}
