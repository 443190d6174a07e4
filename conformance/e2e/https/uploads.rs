//! Secrets in uploads.

use super::*;

const KEY: &str = "AKIAIOSFODNN7EXAMPLE";
const LENGTH: usize = 1_000_000;

fn text(length: usize) -> String {
    "some words of no worth, "
        .chars()
        .cycle()
        .take(length)
        .collect()
}

/// A compressed body is searched, and reaches the server in the clear.
fn compression_hides_no_key(policy: &str, length: usize) {
    if lacks(&["curl", "gzip", "nginx"]) {
        return;
    }
    let site = Site::new(policy);
    let client = site.client(site.nginx.address());
    let post = |flag: &str, body: String| {
        site.write("body", body);
        stdout(site.isolate(&mut Command::new("gzip")).args(["-f", "body"]));
        let mut curl = site.curl(&client);
        curl.args([
            flag,
            "-H",
            "Content-Encoding: gzip",
            "--data-binary",
            "@body.gz",
        ]);
        stdout(curl.arg(site.url("/v1/upload")))
    };
    for (flag, _) in VERSIONS {
        assert_contains(&post(flag, text(length)), "status 200");
        let received = site.backend.next();
        assert!(received.body == text(length).as_bytes() && !received.head.contains("gzip"));
        assert_contains(&post(flag, text(length) + KEY), "status 403");
        assert!(site.backend.rest().iter().all(|it| !it.is_whole));
    }
    let mut curl = site.curl(&client);
    curl.args([
        "-H",
        "Content-Encoding: gzip",
        "-d",
        KEY,
        &site.url("/v1/upload"),
    ]);
    assert_contains(&stdout(&mut curl), "status 400");
}

#[test]
fn compression_hides_no_key_in_a_short_request() {
    let rules = "\n check http.body not matches /AKIA[0-9A-Z]{16}/\n channel { cipher aes128 max_record 400 }\n}";
    compression_hides_no_key(&HOSTS.replace("\n}", rules), 100);
}

#[test]
fn compression_hides_no_key_in_a_stream() {
    compression_hides_no_key(EGRESS, 100_000);
}

#[test]
fn a_key_in_a_megabyte_does_not_reach_the_server_wherever_it_is_cut() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(EGRESS);
    let client = site.client(site.nginx.address());
    let post = |options: &[&str], body: &str| {
        site.write("body", body);
        let mut curl = site.curl(&client);
        stdout(
            curl.args(options)
                .args(["--data-binary", "@body", &site.url("/v1/upload")]),
        )
    };
    let ways = [
        &["--http2"][..],
        &["--http1.1", "-H", "Expect: 100-continue"],
        &["--http1.1", "-H", "Transfer-Encoding: chunked"],
        &["--http2", "-H", "Transfer-Encoding: chunked"],
    ];
    assert_contains(&post(ways[0], &text(LENGTH)), "1000000 bytes\nstatus 200");
    assert!(site.backend.next().body == text(LENGTH).as_bytes());
    // At the start, across the ends of records, of curl's chunks and of the client's parts, and last.
    let places = [
        0,
        16_384 - 10,
        65_524 - 1,
        65_536 - 19,
        131_072 - 4,
        LENGTH - KEY.len(),
    ];
    for (place, options) in places.into_iter().zip(ways.iter().cycle()) {
        let body = text(place) + KEY + &text(LENGTH - place - KEY.len());
        let response = post(options, &body);
        assert_contains(
            &response,
            "denied by policy egress: the check on line 7 fails",
        );
        assert_contains(&response, "status 403");
        for received in site.backend.rest() {
            assert!(
                !received.is_whole && received.length < place + KEY.len(),
                "{place}"
            );
        }
    }
    assert_contains(&post(ways[0], "a last word"), "status 200");
}
