//! Each mistake of an operator gets one clear message.

use std::fs;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::Command;

use zkmbc_bundle::{Bundles, Parts, PartsOnBits};

use crate::harness::recorder::Recorder;
use crate::harness::servers::Identity;
use crate::harness::*;

#[track_caller]
fn assert_ends_with_status_2(command: &mut Command, words: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(2), &b""[..]),
        "{message}"
    );
    assert_eq!(message.matches(words).count(), 1, "{message}");
}

fn start_middlebox(bundle: &Path, listen: &str) -> Command {
    let mut command = zkmbc(["middlebox", "--allow=127.0.0.1", "--listen", listen]);
    command.arg(bundle);
    command
}

fn start_client(bundle: &Path, listen: &str, ca: &Path) -> Command {
    let nobody = free_address();
    let mut command = zkmbc([
        "client",
        &format!("--via={nobody}"),
        &format!("--upstream=tls://{nobody}"),
    ]);
    command
        .args(["--listen", listen, "--ca"])
        .args([ca, bundle]);
    command
}

#[test]
fn a_bad_bundle_ends_either_command() {
    let _turn = turn();
    let (files, folder) = (bundles::small_dot(STAND_IN), tempfile::tempdir().unwrap());
    let ca = Identity::shared().certificate_file();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("foreign"), "policy p {}\n".repeat(20)).unwrap();
    fs::write(
        path("short.prover"),
        &fs::read(files.prover()).unwrap()[..2000],
    )
    .unwrap();
    fs::write(
        path("short.verifier"),
        &fs::read(files.verifier()).unwrap()[..2000],
    )
    .unwrap();
    for (prover, verifier, words) in [
        (path("missing"), path("missing"), "cannot read"),
        (path("foreign"), path("foreign"), "not a zkmbc bundle"),
        (path("short.prover"), path("short.verifier"), "truncated"),
        (files.verifier(), files.prover(), "is needed"),
    ] {
        assert_ends_with_status_2(&mut start_client(&prover, "127.0.0.1:0", ca.path()), words);
        assert_ends_with_status_2(&mut start_middlebox(&verifier, "127.0.0.1:0"), words);
    }
    let mut twice = start_middlebox(&files.verifier(), "127.0.0.1:0");
    assert_ends_with_status_2(
        twice.arg(files.verifier()),
        "two bundles hold a policy named",
    );
    let mut no_ca = start_client(&files.prover(), "127.0.0.1:0", &path("foreign"));
    assert_ends_with_status_2(&mut no_ca, "no certificate");
}

#[test]
fn a_port_in_use_ends_either_command() {
    let _turn = turn();
    let (files, ca) = (
        bundles::small_dot(STAND_IN),
        Identity::shared().certificate_file(),
    );
    let (tcp, udp) = (free_address(), free_address());
    let _taken = (
        TcpListener::bind(tcp).unwrap(),
        UdpSocket::bind(udp).unwrap(),
    );
    for address in [tcp, udp] {
        let mut client = start_client(&files.prover(), &address.to_string(), ca.path());
        assert_ends_with_status_2(&mut client, &format!("cannot listen on {address}"));
    }
    let mut middlebox = start_middlebox(&files.verifier(), &tcp.to_string());
    assert_ends_with_status_2(&mut middlebox, &format!("cannot listen on {tcp}"));
}

/// The honest circuits, under a text that says something else.
fn with_false_text(
    files: &bundles::Bundles,
    [true_words, false_words]: [&str; 2],
    folder: &Path,
) -> PathBuf {
    let honest = files.open().prover;
    let manifest = honest.manifest();
    let text = manifest.text.replace(true_words, false_words);
    let bundles = if manifest.backend == ON_BITS {
        let policy = zkmbc_driver::policy_of(manifest).unwrap();
        let ids = zkmbc_driver::program_ids(&policy).unwrap();
        let parts = PartsOnBits {
            name: manifest.name.clone(),
            text,
            scope: manifest.scope.clone(),
            channel: manifest.channel.clone(),
            edition: manifest.edition,
            reads: manifest.reads,
            circuits: zkmbc_driver::programs(&policy, ids).unwrap(),
            forest: Default::default(),
            evidence: manifest.evidence.clone(),
        };
        Bundles::build_on_bits(parts, Some(&honest))
    } else {
        let circuits = manifest
            .circuits
            .iter()
            .map(|info| (info.id, honest.circuit(info.id).unwrap().clone()));
        let parts = Parts {
            name: manifest.name.clone(),
            text,
            backend: zkmbc_bundle::backend(&manifest.backend).unwrap(),
            scope: manifest.scope.clone(),
            channel: manifest.channel.clone(),
            edition: manifest.edition,
            reads: manifest.reads,
            circuits: circuits.collect(),
            forest: honest.forest().unwrap().clone(),
            list_key: None,
            evidence: manifest.evidence.clone(),
        };
        Bundles::build(parts, Some(&honest), &|_, _, _| {})
    };
    let [lying, _] = bundles.unwrap().write(folder).unwrap();
    lying
}

#[test]
fn a_pin_does_not_admit_a_false_text_that_chooses_what_is_sent() {
    let (_turn, ca) = (turn(), Identity::shared().certificate_file());
    for rest in [
        "check note != \"a\"",
        "check response.status == 200 reveal note",
    ] {
        let text =
            format!("policy notes {{\nscope any extract note = http.header(\"x-note\") {rest} }}");
        let (files, folder) = (
            bundles::compile_text(&text, ON_BITS),
            tempfile::tempdir().unwrap(),
        );
        let lying = with_false_text(&files, ["x-note", "cookie"], folder.path());
        let digest = files.open().prover.manifest().policy_digest().to_string();
        assert_ends_with_status_2(
            start_client(&lying, "127.0.0.1:0", ca.path()).args(["--pin", &digest]),
            "does not match the policy text",
        );
    }
}

#[test]
fn the_client_proves_only_with_circuits_that_it_recompiled_or_pinned() {
    let _turn = turn();
    let (files, folder) = (bundles::small_dot(STAND_IN), tempfile::tempdir().unwrap());
    let words = [
        "check name not in blocked",
        "check name != \"blocked.example\"",
    ];
    let lying = with_false_text(&files, words, folder.path());
    let ca = Identity::shared().certificate_file();
    let start = |bundle: &Path| start_client(bundle, "127.0.0.1:0", ca.path());
    assert_ends_with_status_2(&mut start(&lying), "does not match the policy text");
    assert_ends_with_status_2(
        start(&files.prover()).args(["--pin", &"0".repeat(64)]),
        "not the pinned",
    );
}

/// The message must reach the log once, however many queries fail, and kdig too.
#[track_caller]
fn assert_reported(
    files: &bundles::Bundles,
    via: SocketAddr,
    server: SocketAddr,
    host: &str,
    words: &str,
) {
    let options = [
        "--upstream",
        &format!("tls://{host}"),
        "--pin",
        &files.digest(),
    ];
    let mut client = client(files, via, server, &options);
    client.wait_for(words);
    let answer = kdig(&client, ALLOWED, &["+edns"]);
    assert_contains(&answer, "SERVFAIL");
    assert_contains(&answer, words);
    assert_eq!(client.log().matches(words).count(), 1);
}

#[test]
fn the_client_says_why_it_cannot_reach_a_server() {
    if lacks(&["kdig"]) {
        return;
    }
    let _turn = turn();
    let (files, server, nobody) = (
        bundles::small_dot(STAND_IN),
        Recorder::start(),
        free_address(),
    );
    let middlebox = middlebox(&[&files], &[]);
    let via = middlebox.address;
    assert_reported(
        &files,
        nobody,
        server.address,
        HOST,
        &format!("cannot reach the middlebox {nobody}"),
    );
    assert_reported(
        &files,
        via,
        nobody,
        HOST,
        &format!("cannot reach the server {nobody}"),
    );
    assert_reported(
        &files,
        via,
        server.address,
        UNCERTIFIED_HOST,
        "invalid peer certificate",
    );
}
