//! curl, through client and middlebox, to nginx.

use std::collections::HashSet;
use std::process::Command;

use crate::harness::servers::{self, PROXY_HOST};
use crate::harness::*;

pub fn curl(proxy: &Process, url: &str, options: &[&str]) -> String {
    let mut curl = Command::new("curl");
    curl.args([
        "-q",
        "-sS",
        "--max-time",
        "90",
        "--noproxy",
        "",
        "-x",
        &format!("http://{}", proxy.address),
    ]);
    stdout(
        curl.args(["-w", "status %{http_code}"])
            .args(options)
            .arg(url),
    )
}

fn curl_reaches_nginx_under_the_firewall_policy(backend: &str) {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let bundles = bundles::firewall(backend);
    let (server, middlebox) = (servers::nginx(), middlebox(&[&bundles], &[]));
    let proxy = recompiling_client(&bundles, middlebox.address, server.address(), &[]);
    let url = |path: &str| format!("http://{HOST}/{path}");

    let body = "x".repeat(50_000);
    assert_eq!(
        curl(&proxy, &url("upload"), &["-d", &body]),
        format!("POST to {HOST}\nstatus 200")
    );
    let denied = curl(&proxy, &url("old"), &["--http1.0"]);
    assert_contains(&denied, "denied by policy http_firewall");
    assert_contains(&denied, "status 403");
    for options in [&[][..], &["--compressed"]] {
        assert!(curl(&proxy, &url("large"), options) == servers::large_file() + "status 200");
    }
    assert_contains(
        &curl(&proxy, &url("large"), &["--head"]),
        "Content-Length: 1288890",
    );

    let seen = server.seen();
    assert_contains(&seen, "POST /upload HTTP/1.1 50000");
    assert!(!seen.contains("/old"));
    let connections: HashSet<_> = seen
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(connections.len(), 1, "{seen}");
}

#[test]
fn curl_reaches_nginx_under_the_firewall_policy_on_r1cs() {
    curl_reaches_nginx_under_the_firewall_policy(STAND_IN);
}

#[test]
fn curl_reaches_nginx_under_the_firewall_policy_on_bits() {
    curl_reaches_nginx_under_the_firewall_policy(ON_BITS);
}

#[test]
fn an_oblivious_query_goes_only_to_a_listed_target() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let bundles = bundles::odoh(STAND_IN);
    // The server's name chooses between the two policies.
    let (server, middlebox) = (
        servers::nginx(),
        middlebox(&[&bundles::doh(STAND_IN), &bundles], &[]),
    );
    let options = ["--http", "--upstream", &format!("https://{PROXY_HOST}")];
    let proxy = client(&bundles, middlebox.address, server.address(), &options);
    let post = |target: &str| {
        let url = format!("http://{PROXY_HOST}/proxy?targethost={target}&targetpath=/dns-query");
        curl(
            &proxy,
            &url,
            &[
                "-H",
                "Content-Type: application/oblivious-dns-message",
                "-d",
                "sealed",
            ],
        )
    };
    assert_contains(&post("safe.example.net"), "status 200");
    assert_contains(&post("open.example.net"), "status 403");
    assert_contains(&post("family.example.org"), "status 200");
    assert!(
        server.seen().contains("safe.example.net") && !server.seen().contains("open.example.net")
    );
}
