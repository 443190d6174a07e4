//! What CONNECT leads to: TLS that ends at the client, a tunnel, or the cause of neither.

use super::backend::TOGETHER;
use super::*;

#[test]
fn a_server_that_no_policy_covers_shows_its_own_certificate() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::with(HOSTS, &["--uncovered=relay"]);
    let client = site.client(site.nginx.address());
    let (covered, uncovered) = (
        site.url("/hello"),
        site.url("/hello").replace("localhost", "127.0.0.1"),
    );
    let own = ["--cacert", "server.pem"];
    assert_contains(
        &stdout(site.curl(&client).args(own).arg(&uncovered)),
        "hello\nstatus 200",
    );
    assert_contains(&failure(site.curl(&client).arg(&uncovered)), "certificate");
    assert_eq!(counter(&client, "requests"), 0);
    assert_contains(
        &failure(site.curl(&client).args(own).arg(&covered)),
        "certificate",
    );
    assert_eq!(
        stdout(site.run("curl").args(["-sS", &covered, &uncovered])),
        "hello\nhello\n"
    );
}

#[test]
fn a_server_that_the_middlebox_refuses_gets_a_response_with_the_cause() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(HOSTS);
    let client = site.client(site.nginx.address());
    let response = stdout(site.curl(&client).arg("https://127.0.0.1/hello"));
    assert_contains(&response, "the middlebox refused the connection");
    assert_contains(&response, "status 502");
    // A server would take the request for its default site.
    let mut curl = site.curl(&client);
    curl.args(["-H", "Host: paste.example", &site.url("/hello")]);
    assert_contains(&stdout(&mut curl), "status 403");
    assert!(!site.nginx.seen().contains("hello"));
}

#[test]
fn a_server_with_a_false_certificate_gets_no_request() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(HOSTS);
    let issue = |name: &str, last_year| {
        let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        [params.self_signed(&key).unwrap().pem(), key.serialize_pem()]
    };
    for (files, is_trusted, words) in [
        (issue("localhost", 4000), false, "invalid peer certificate"),
        (issue("other.example", 4000), true, "not valid for name"),
        (issue("localhost", 2001), true, "expired"),
    ] {
        if is_trusted {
            site.write("server.pem", &files[0]);
        }
        let server = servers::nginx_with(
            &Tls {
                files,
                ..Tls::default()
            },
            "",
        );
        let client = site.client(server.address());
        let url = format!("https://localhost:{}/secret", server.address().port());
        let response = stdout(site.curl(&client).arg(url));
        assert_contains(&response, words);
        assert_contains(&response, "status 502");
        assert!(!server.seen().contains("secret"));
    }
}

#[test]
fn requests_to_one_server_go_side_by_side_and_later_ones_reuse_the_connections() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(HOSTS);
    let client = site.client(site.nginx.address());
    for _ in 0..2 {
        let urls = vec![site.url("/v1/together"); TOGETHER];
        let output = stdout(site.curl(&client).arg("--parallel").args(urls));
        assert_eq!(output.matches("together").count(), TOGETHER, "{output}");
        assert_eq!(counter(&client, "opening_proofs"), TOGETHER as u64);
    }
}

#[test]
fn one_port_serves_dns_and_https() {
    if lacks(&["curl", "kdig", "nginx", "unbound"]) {
        return;
    }
    let site = Site::with(HOSTS, &["--uncovered=relay"]);
    let resolver = servers::unbound("TLS_AES_128_GCM_SHA256");
    let mut command = site.zkmbc("client", resolver.address());
    command.arg(format!("--upstream=tls://{HOST}"));
    let client = Process::listening(command.arg(format!("--connect-to={}", site.nginx.address())));
    for transport in ["+notcp", "+tcp"] {
        assert_contains(&kdig(&client, ALLOWED, &[transport]), ANSWER);
    }
    assert_eq!(
        stdout(site.curl(&client).arg(site.url("/hello"))),
        "hello\nstatus 200 on 2"
    );
}

#[test]
fn a_request_that_is_too_long_is_told_its_true_size() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(&HOSTS.replace("\n}", "\n channel { cipher aes128 max_record 300 }\n}"));
    let client = site.client(site.nginx.address());
    site.write("body", "x".repeat(100_000));
    let head = format!(
        "POST /v1/upload HTTP/1.1\r\nHost: localhost:{}\r\nContent-Length: 100000\r\n\r\n",
        site.nginx.address().port()
    );
    let size = head.len() + 100_000;
    for framing in ["Transfer-Encoding:", "Transfer-Encoding: chunked"] {
        let mut curl = site.curl(&client);
        for header in [framing, "Accept:", "User-Agent:", "Content-Type:"] {
            curl.args(["-H", header]);
        }
        assert_eq!(
            stdout(curl.args(["--http1.1", "-d", "@body", &site.url("/v1/upload")])),
            format!(
                "denied by policy hosts: it has {size} bytes, and max_record is 300\nstatus 403 on 1.1"
            )
        );
    }
}

#[test]
fn a_response_that_a_reset_cuts_is_never_whole_and_has_no_header_of_its_hop() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let site = Site::new(HOSTS);
    let client = site.client(site.backend.tls);
    let url = |path: &str| format!("https://localhost:{}/v1/{path}", site.backend.tls.port());
    for flag in ["--http1.0", "--http1.1", "--http2"] {
        let whole = stdout(site.curl(&client).args([flag, &url("unframed")]));
        assert_contains(&whole, "all of it\nstatus 200");
        for framing in ["length", "chunks", "none"] {
            failure(
                site.curl(&client)
                    .args([flag, &url(&format!("cut/{framing}"))]),
            );
        }
        let head = stdout(site.curl(&client).args([flag, "-i", &url("hop")])).to_lowercase();
        assert_contains(&head, "x-end: 2");
        assert!(
            !head.contains("x-hop") && !head.contains("keep-alive"),
            "{head}"
        );
    }
}
