//! A trial of a policy that streams.

use serde_json::json;

use super::*;

const TRIAL: &str = r#"policy trial {
    scope host "localhost"
    mode monitor
    check http.method in ["GET", "POST"] else "Nur lesen, bitte schön."
    check http.body not contains "secret"
}
"#;

#[test]
fn a_request_counts_as_allowed_only_once_its_whole_body_is() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::with(TRIAL, &["--admin=127.0.0.1:0"]);
    let client = Process::listening(
        site.zkmbc("client", site.nginx.address())
            .arg("--accept=monitor"),
    );
    site.write("body", "a".repeat(20_000) + "secret" + &"a".repeat(100));
    for (options, path, code) in [
        (&[][..], "/hello", 200),
        (&["-X", "DELETE"], "/hello", 405),
        (&["-d", "harmless"], "/hello", 405),
        (&["--data-binary", "@body"], "/v1/upload", 200),
        (&[], "/hello", 200),
    ] {
        assert_contains(
            &stdout(site.curl(&client).args(options).arg(site.url(path))),
            &format!("status {code}"),
        );
    }
    let counts = &status(&site.middlebox)["counters"]["trials"]["trial"];
    assert_eq!(
        [&counts["allowed"], &counts["denied"]],
        [&json!(3), &json!(2)]
    );
}

#[test]
fn status_403_has_the_policys_message() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(
        &TRIAL
            .replace("mode monitor", "")
            .replace("check http.body not contains \"secret\"", ""),
    );
    let client = site.client(site.nginx.address());
    let answer = stdout(
        site.curl(&client)
            .args(["-X", "DELETE", &site.url("/hello")]),
    );
    assert_contains(
        &answer,
        "Nur lesen, bitte schön. (the check on line 4 fails)\nstatus 403",
    );
}
