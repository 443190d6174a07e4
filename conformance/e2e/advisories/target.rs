//! A check on `http.target` holds for the path that the server decodes, however it is spelt.

use std::process::Command;

use crate::cheating::cheater::Stage;
use crate::harness::bundles::{self, Bundles};
use crate::harness::recorder::Recorder;
use crate::harness::servers::{self, Identity, Server, Tls};
use crate::harness::{HOST, assert_contains, client, lacks, middlebox, stdout, turn};
use crate::http::curl;

const SECRET: &str = "the private area";
/// nginx reads each of them as a path that starts with `/private`.
const DISGUISES: [&str; 9] = [
    "/%70rivate",
    "/privat%65/a?b",
    "/x/../private",
    "/x/%2e%2E/private",
    "/x%2f..%2fprivate",
    "/my%20file/../private",
    "/./private",
    "//private",
    "/%2fprivate",
];

fn no_private_area() -> Bundles {
    let changes = [
        ("max_record 500", "max_record 191"),
        ("prove first_record", "prove every_record"),
        ("version = http.version", "target = http.target"),
        (
            r#"version == "HTTP/1.1""#,
            r#"not target starts_with "/private""#,
        ),
    ];
    bundles::compile("http-firewall", "spartan", &changes)
}

/// With no client and no middlebox.
fn fetch_directly(server: &Server, target: &str) -> String {
    let (ca, mut curl) = (Identity::shared().certificate_file(), Command::new("curl"));
    curl.args(["-q", "-sS", "--noproxy", "*", "--path-as-is", "--cacert"])
        .arg(ca.path())
        .args(["--connect-to", &format!("::{}", server.address())]);
    stdout(curl.arg(format!("https://{HOST}{target}")))
}

#[test]
fn nginx_serves_a_denied_area_under_no_spelling() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let area = format!(r#"location /private {{ return 200 "{SECRET}"; }}"#);
    let server = servers::nginx_with(&Tls::default(), &area);
    let bundles = no_private_area();
    let middlebox = middlebox(&[&bundles], &[]);
    let proxy = client(&bundles, middlebox.address, server.address(), &[]);
    let fetch = |target: &str| curl(&proxy, &format!("http://{HOST}{target}"), &["--path-as-is"]);

    for target in ["/search?q=a%20b", "/my%20file", "/caf%C3%A9"] {
        assert_eq!(fetch(target), format!("GET to {HOST}\nstatus 200"));
    }
    let answers = DISGUISES.map(|target| (target, fetch(target)));
    let served = Vec::from_iter(answers.iter().filter(|(_, answer)| answer.contains(SECRET)));
    assert!(served.is_empty(), "nginx served {served:#?}");
    for (_, answer) in &answers {
        assert_contains(answer, "denied by policy");
    }
    assert_contains(&fetch("/private"), "denied by policy");
    let seen = server.seen();
    assert_contains(&seen, "GET /search?q=a%20b ");
    assert_eq!(seen.matches("GET ").count(), 3, "{seen}");

    for target in DISGUISES {
        assert_eq!(fetch_directly(&server, target), SECRET, "{target}");
    }
}

#[test]
fn a_proof_forced_from_a_disguised_target_is_refused() {
    let stage = Stage::with(no_private_area, Recorder::start());
    let get = |target: &str| format!("GET {target} HTTP/1.1\r\nHost: {HOST}\r\n\r\n").into_bytes();
    for target in ["/%70rivate", "/x/../private", "//private"] {
        let (mut cheater, honest) = (stage.after_finished(), get("/my%20file"));
        cheater.open();
        let record = cheater.key().seal(0, &honest).unwrap();
        cheater.delivers(&stage.proved(cheater.key(), 0, &honest), &record, &honest);
        let disguised = cheater.key().seal(1, &get(target)).unwrap();
        cheater.forces(&disguised, "the proof of record 1 does not verify");
    }
}
