//! Requests that are sent as they come, written by hand to the client's plain port.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::backend::{read_body, read_head};
use super::*;

/// Each check runs with no policy, and under one that reads only heads.
macro_rules! with_and_without_proofs {
    ($($name:ident),*) => {
        mod unproved {
            $(#[test]
            fn $name() {
                super::Path::check(&super::HOSTS.replacen("localhost", "other.example", 1), super::$name);
            })*
        }

        mod proved {
            $(#[test]
            fn $name() {
                super::Path::check(super::HOSTS, super::$name);
            })*
        }
    };
}

with_and_without_proofs!(
    bodies_flow_both_ways_at_once,
    an_abandoned_upload_stops,
    an_early_response_stops_an_upload_only_if_it_refuses_it,
    a_head_of_64_kb_and_pipelined_requests_pass,
    a_websocket_is_relayed,
    memory_does_not_follow_an_uploads_length
);

/// A client that leads straight to the backend's TLS, since nginx evens out what these tests look for.
struct Path {
    site: Site,
    client: Process,
}

struct Application(BufReader<TcpStream>);

impl Path {
    fn check(policy: &str, check: fn(&Self)) {
        if !lacks(&["nginx"]) {
            let site = Site::with(policy, &["--uncovered=relay"]);
            let client = site.client(site.backend.tls);
            check(&Self { site, client });
        }
    }

    fn head(&self, method: &str, path: &str, headers: &str) -> String {
        let port = self.site.backend.tls.port();
        format!("{method} http://localhost:{port}/v1/{path} HTTP/1.1\r\n{headers}\r\n\r\n")
    }

    fn start(&self, method: &str, path: &str, headers: &str) -> Application {
        let stream = TcpStream::connect(self.client.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(50)))
            .unwrap();
        let mut application = Application(BufReader::new(stream));
        application.send(self.head(method, path, headers));
        application
    }
}

impl Application {
    fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let mut bytes = vec![0; text.len()];
        self.0.read_exact(&mut bytes).unwrap();
        assert_eq!(String::from_utf8_lossy(&bytes), text);
    }

    /// The status and the body.
    fn response(&mut self) -> String {
        let head = read_head(&mut self.0).unwrap().to_lowercase();
        let mut text = head["HTTP/1.1 ".len()..][..4].to_owned();
        let keep = |_: &mut _, piece: &[u8]| {
            text += str::from_utf8(piece).unwrap();
            Ok(())
        };
        read_body(&mut self.0, &head, keep).unwrap();
        text
    }
}

const UPGRADE: &str = "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket";

fn bodies_flow_both_ways_at_once(path: &Path) {
    let mut application = path.start(
        "POST",
        "echo",
        "Transfer-Encoding: chunked\r\nExpect: 100-continue",
    );
    assert_eq!(application.response(), "100 ");
    assert_contains(&read_head(&mut application.0).unwrap(), "200 OK");
    for chunk in ["5\r\nfirst\r\n", "6\r\nsecond\r\n", "0\r\n\r\n"] {
        application.send(chunk);
        application.expect(chunk);
    }
    assert!(!path.site.backend.next().head.contains("expect"));
}

fn an_abandoned_upload_stops(path: &Path) {
    for (framing, start) in [
        ("Content-Length: 900000", ""),
        ("Transfer-Encoding: chunked", "fffff\r\n"),
    ] {
        let mut application = path.start("POST", "echo", framing);
        application.send(format!("{start}{}", "x".repeat(5000)));
        read_head(&mut application.0).unwrap();
        drop(application);
        let received = path.site.backend.next();
        assert!(!received.is_whole && received.length <= 5000);
    }
    assert_eq!(
        path.start("GET", "upload", "A: b").response(),
        "200 0 bytes\n"
    );
}

fn an_early_response_stops_an_upload_only_if_it_refuses_it(path: &Path) {
    let mut application = path.start("POST", "early", "Content-Length: 1000000");
    assert_eq!(application.response(), "202 ");
    application.send(vec![b'x'; 1_000_000]);
    drop(application);
    assert!(path.site.backend.next().is_whole);

    // Like many programs, it reads nothing until it has written all.
    let mut application = path.start("POST", "full", "Content-Length: 40000000");
    application.send(vec![b'x'; 40_000_000]);
    assert_eq!(application.response(), "507 full\n");
    assert_eq!(
        path.start("GET", "upload", "A: b").response(),
        "200 0 bytes\n"
    );
}

fn a_head_of_64_kb_and_pipelined_requests_pass(path: &Path) {
    let cookie = format!("cookie: {}", "c".repeat(64_000));
    let mut application = path.start("GET", "upload", &cookie);
    application.send(path.head("POST", "upload", "Content-Length: 100000") + &"x".repeat(100_000));
    application.send(path.head("POST", "upload", "Content-Length: 2") + "ab");
    for length in [0, 100_000, 2] {
        assert_eq!(application.response(), format!("200 {length} bytes\n"));
    }
    assert!(path.site.backend.next().head.contains(&cookie));
}

fn a_websocket_is_relayed(path: &Path) {
    let mut application = path.start("GET", "socket", UPGRADE);
    let head = read_head(&mut application.0).unwrap();
    assert!(
        head.starts_with("HTTP/1.1 101") && head.contains("Upgrade: websocket"),
        "{head}"
    );
    for message in ["ping", "GET / HTTP/1.1\r\n\r\n", "x"] {
        application.send(message);
        application.expect(message);
    }
    // A server may decline.
    assert_eq!(
        path.start("GET", "upload", UPGRADE).response(),
        "200 0 bytes\n"
    );
}

fn memory_does_not_follow_an_uploads_length(path: &Path) {
    let peak_after = |megabytes: usize| {
        let mut application = path.start(
            "POST",
            "upload",
            &format!("Content-Length: {megabytes}000000"),
        );
        (0..megabytes).for_each(|_| application.send(vec![b'x'; 1_000_000]));
        assert_eq!(
            application.response(),
            format!("200 {megabytes}000000 bytes\n")
        );
        // Only Linux has this file.
        let status = read(format!("/proc/{}/status", path.client.id()).as_ref());
        let line = status.lines().find_map(|it| it.strip_prefix("VmHWM:"))?;
        Some(line.trim_end_matches("kB").trim().parse::<usize>().unwrap())
    };
    if let (Some(short), Some(long)) = (peak_after(1), peak_after(100)) {
        assert!(long < short + 25_000, "{short} kB, and then {long} kB");
    }
}

fn websocket_is_refused(path: &Path) {
    let response = path.start("GET", "socket", UPGRADE).response();
    assert!(
        response.starts_with("403") && response.contains("WebSocket"),
        "{response}"
    );
    assert!(path.site.backend.rest().is_empty());
}

#[test]
fn a_websocket_is_refused_by_name_under_a_search_of_records_or_whole_requests() {
    for check in [
        "record.bytes not contains \"secret\"",
        "http.method == \"GET\"",
    ] {
        let channel = "channel { cipher aes128 max_record 300 }";
        let policy =
            format!("policy short {{\n scope host \"localhost\"\n {channel}\n check {check}\n}}\n");
        Path::check(&policy, websocket_is_refused);
    }
}

#[test]
fn a_websocket_is_refused_by_name_under_a_search_of_bodies() {
    Path::check(EGRESS, websocket_is_refused);
}
