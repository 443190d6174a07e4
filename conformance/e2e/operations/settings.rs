//! The configuration file, `--check`, and what the admin port tells.

use std::fs;
use std::path::Path;

use super::site::Site;
use super::{assert_refused, player, site};
use crate::harness::*;

#[test]
fn a_wrong_configuration_is_refused_with_its_key_and_line() {
    let _turn = turn();
    let (folder, bundle) = (
        tempfile::tempdir().unwrap(),
        bundles::small_dot(STAND_IN).verifier(),
    );
    for (bundle, settings, words) in [
        (
            &*bundle,
            "\nlimits.conections = 5",
            "middlebox.toml:7:8: limits.conections: unknown key",
        ),
        (
            &*bundle,
            "[audit]\nenabled = 'yes'",
            "middlebox.toml:7:11: audit.enabled: invalid type",
        ),
        (
            &*bundle,
            "next_hop = 127.0.0.1:3128",
            "middlebox.toml:6:17: next_hop: ",
        ),
        (
            Path::new("lost.verifier"),
            "",
            "middlebox.toml:1:12: bundles: cannot read",
        ),
        (
            Path::new("middlebox.toml"),
            "",
            "this is not a zkmbc bundle",
        ),
    ] {
        let file = Site::write_settings(folder.path(), bundle, settings);
        for check in [Some("--check"), None] {
            let output = zkmbc(["middlebox", "--config"])
                .arg(&file)
                .args(check)
                .output()
                .unwrap();
            assert_contains(&String::from_utf8_lossy(&output.stderr), words);
            assert_eq!(
                (output.status.code(), &output.stdout[..]),
                (Some(2), &b""[..])
            );
        }
    }
    let mixed = zkmbc(["middlebox", "--config=middlebox.toml", "--audit"])
        .output()
        .unwrap();
    assert_contains(
        &String::from_utf8_lossy(&mixed.stderr),
        "cannot be used with",
    );
}

#[test]
fn the_example_configuration_passes_the_check() {
    let _turn = turn();
    let folder = tempfile::tempdir().unwrap();
    bundles::small_dot(STAND_IN).copy_to(folder.path());
    let example = include_str!("../../../examples/systemd/middlebox.toml");
    let example = example
        .replace("/var/lib/zkmbc/", "")
        .replace("/var/log/zkmbc/", "");
    // As it stands, and with every setting that is commented out.
    for text in [example.clone(), example.replace("\n#:", "\n")] {
        fs::write(folder.path().join("middlebox.toml"), text).unwrap();
        let mut check = zkmbc(["middlebox", "--check", "--config=middlebox.toml"]);
        assert_contains(&stdout(check.current_dir(&folder)), "valid");
    }
    assert!(!folder.path().join("decisions.jsonl").exists());
}

#[test]
fn decisions_metrics_and_status_tell_what_happened() {
    let _turn = turn();
    let (server, site) = (player(), site(""));
    let mut call = server.call(site.address, 7).unwrap();
    call.ask(0).unwrap();
    call.send(&[&server.tape.proofs[1], &server.tape.forged(1)]);
    assert_refused(call.receive(), "false_proof");
    let mut call = server.greet(site.address, 8).unwrap();
    call.send(&[&server.tape.false_opening]);
    assert_refused(call.receive(), "false_proof");

    // A client hears of its refusal before that is counted and logged.
    site.decision("refused", 1);
    let is_of_record = |it: &serde_json::Value| it["detail"].to_string().contains("record 1");
    let refusal = site.decisions("refused").into_iter().find(is_of_record);
    let refusal = refusal.unwrap();
    assert_eq!(refusal["server"], server.address.to_string());
    assert_eq!(refusal["host"], HOST);
    assert_eq!(refusal["policies"][0], "dot_blocklist");
    for (series, value) in [
        (
            r#"proofs_total{policy="dot_blocklist",role="record",valid="false"}"#,
            1.0,
        ),
        (r#"refused_total{reason="false_proof"}"#, 2.0),
        (r#"proof_delay_seconds_bucket{le="+Inf"}"#, 4.0),
        ("opened_total", 1.0),
    ] {
        assert_eq!(site.metric(series), value, "{series}");
    }
    assert_contains(&site.get("/health"), "200 OK");
    let admin = site.admin.to_string();
    assert_contains(
        &stdout(&mut zkmbc(["status", &admin])),
        "- name                dot_blocklist",
    );
    let status = stdout(&mut zkmbc(["status", "--json", &admin]));
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    assert_eq!(status["counters"]["false_proofs"], 2);

    let wrong_port = zkmbc(["status", &site.address.to_string()])
        .output()
        .unwrap();
    assert_eq!(wrong_port.status.code(), Some(2));
}
