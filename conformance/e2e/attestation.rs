//! `zkmbc attest` against nginx, and `zkmbc verify` on what it writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::attestor::Attestor;
use crate::harness::*;

const ACCOUNT: &str = r#"{"account": {"owner": "a-17", "balance": 1234.5}}"#;

fn site(backend: &str) -> Attestor {
    let long = ACCOUNT.replace(", ", &format!(",{}", " ".repeat(500)));
    let locations = format!(
        "location /me {{ if ($http_cookie != 'id=hunter2') {{ return 403 '{{}}'; }} return 200 '{ACCOUNT}'; }}
        location /chunked {{ ssi on; ssi_types *; return 200 '{ACCOUNT}'; }}
        location /gzip {{ gzip on; gzip_types *; gzip_http_version 1.0; return 200 '{ACCOUNT}'; }}
        location /long {{ return 200 '{long}'; }}
        location /poor {{ return 200 '{}'; }}",
        ACCOUNT.replace("1234.5", "999")
    );
    Attestor::start(&bundles::attest(backend), &locations)
}

/// All that it printed.
#[track_caller]
pub fn exits(code: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

pub fn verify(file: &Path, key: &Path, policy: &Path) -> Command {
    let mut command = zkmbc(["verify"]);
    command
        .arg(file)
        .arg("--key")
        .arg(key)
        .arg("--policy")
        .arg(policy);
    command
}

#[test]
fn an_answer_from_nginx_is_attested_and_checked_offline() {
    if lacks(&["nginx"]) {
        return;
    }
    let _turn = turn();
    for backend in ["spartan", "groth16"] {
        let (site, bundles) = (site(backend), bundles::attest(backend));
        let [file, key, other] =
            ["attestation.json", "attestor.pub", "other"].map(|it| site.file(it));
        let said = exits(
            0,
            site.attest("/me?view=1").args(["-H", "Cookie: id=hunter2"]),
        );
        assert_contains(&said, "warning: this policy reveals the whole query");
        assert_contains(
            &exits(2, site.attest("/me").arg("--nonce=1")),
            "no `channel`",
        );
        let (text, policy) = (read(&file), bundles.policy());
        assert!(
            ["hunter2", "1234.5", "\"123450"]
                .iter()
                .all(|it| !text.contains(it) && !site.log().contains(it))
        );
        for policy in [&policy, &bundles.verifier()] {
            let shown = exits(0, &mut verify(&file, &key, policy));
            assert_contains(&shown, "GET https://localhost/me?view=1");
            assert_contains(&shown, "owner = \"a-17\"");
        }

        for (old, new) in [
            ("a-17", "a-18"),
            ("view=1", "view=2"),
            ("localhost", "bank.example"),
            ("\"time\": \"2", "\"time\": \"3"),
        ] {
            fs::write(&other, text.replace(old, new)).unwrap();
            assert_contains(
                &exits(1, &mut verify(&other, &key, &policy)),
                "changed after it was signed",
            );
        }
        for (damaged, words) in [
            (&text[..200], "not an attestation"),
            (
                &text.replace("\"version\": 1", "\"version\": 3"),
                "upgrade zkmbc",
            ),
        ] {
            fs::write(&other, damaged).unwrap();
            assert_contains(&exits(2, &mut verify(&other, &key, &policy)), words);
        }
        fs::write(&other, read(&policy).replace("100_000", "900_000")).unwrap();
        assert_contains(
            &exits(1, &mut verify(&file, &key, &other)),
            "another policy",
        );
        stdout(zkmbc(["keygen"]).arg(site.file("rival.key")));
        assert_contains(
            &exits(1, &mut verify(&file, &site.file("rival.pub"), &policy)),
            "not the attestor's key",
        );
    }
}

#[test]
fn a_response_that_cannot_be_attested_is_refused_with_its_cause() {
    if lacks(&["nginx"]) {
        return;
    }
    let _turn = turn();
    let site = site("spartan");
    for (path, words) in [
        ("/long", "max_response is 511"),
        ("/gzip", "compressed"),
        ("/text", "not JSON"),
        ("/poor", "the check on line 13 fails"),
    ] {
        assert_contains(
            &exits(1, site.attest(path).args(["-H", "Accept-Encoding: gzip"])),
            words,
        );
        assert!(!site.file("attestation.json").exists());
    }
    exits(0, &mut site.attest("/chunked"));
    assert_contains(&site.server.seen(), "GET /chunked HTTP/1.0");
}
