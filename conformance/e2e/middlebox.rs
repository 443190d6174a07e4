//! What the middlebox does with peers that bring no proofs at all.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::harness::recorder::Recorder;
use crate::harness::*;
use crate::operations::site::eventually;
use crate::operations::tape::client_hello;

fn dial(middlebox: &Process, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(middlebox.address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

fn connect(target: impl ToString) -> Vec<u8> {
    format!("CONNECT {} HTTP/1.1\r\n\r\n", target.to_string()).into_bytes()
}

fn reply(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Returns what the server got of OpenSSL's attempt.
fn openssl(middlebox: &Process, options: &[&str]) -> Vec<u8> {
    let server = Recorder::start();
    let mut openssl = Command::new("openssl");
    openssl.args([
        "s_client",
        "-proxy",
        &middlebox.address.to_string(),
        "-connect",
        &server.address.to_string(),
    ]);
    openssl.args(options).stdin(Stdio::null()).output().unwrap();
    server.next().raw
}

#[test]
fn it_connects_only_to_allowed_addresses_however_they_are_named() {
    let _turn = turn();
    let (server, address) = listener();
    let mut command = zkmbc(["middlebox", "--uncovered=relay", "--allow=127.0.0.2"]);
    let middlebox = Process::listening(command.arg(bundles::small_dot(STAND_IN).verifier()));
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"] {
        let answer = reply(dial(
            &middlebox,
            &connect(format!("{host}:{}", address.port())),
        ));
        assert!(
            answer.starts_with("HTTP/1.1 403") && answer.contains("not in an allowed network"),
            "{answer}"
        );
    }
    assert_contains(
        &reply(dial(
            &middlebox,
            format!("GET http://{address}/ HTTP/1.1\r\n\r\n").as_bytes(),
        )),
        "405",
    );
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn what_is_not_tls_1_3_with_proofs_gets_no_byte_to_the_server() {
    if lacks(&["openssl"]) {
        return;
    }
    let _turn = turn();
    let mut middlebox = middlebox(&[&bundles::small_dot(STAND_IN)], &[]);
    let server = Recorder::start();
    let request = [connect(server.address), b"GET / HTTP/1.1\r\n\r\n".to_vec()].concat();
    assert!(reply(dial(&middlebox, &request)).ends_with("\x15\x03\x03\0\x02\x02\x46"));
    middlebox.wait_for("not TLS");
    assert_eq!(server.next().raw, b"");

    assert_eq!(
        openssl(
            &middlebox,
            &["-servername", HOST, "-tls1_2", "-alpn", "zkmbc/1"]
        ),
        b""
    );
    middlebox.wait_for("does not offer TLS 1.3");
    assert_eq!(openssl(&middlebox, &["-servername", HOST]), b"");
    assert_ne!(
        openssl(&middlebox, &["-servername", HOST, "-alpn", "dot,zkmbc/1"]),
        b""
    );
}

#[test]
fn a_connection_in_no_scope_is_refused_unless_it_may_be_relayed() {
    if lacks(&["openssl"]) {
        return;
    }
    let _turn = turn();
    let dot = bundles::small_dot(STAND_IN);
    let mut strict = middlebox(&[&dot], &[]);
    assert_eq!(openssl(&strict, &["-servername", "other.example"]), b"");
    strict.wait_for("no policy covers host other.example");
    let relaying = middlebox(&[&dot], &["--uncovered=relay"]);
    assert_ne!(openssl(&relaying, &["-servername", "other.example"]), b"");
}

#[test]
fn relayed_traffic_passes_whole_in_both_directions_across_a_half_close() {
    let _turn = turn();
    let middlebox = middlebox(&[&bundles::small_dot(STAND_IN)], &["--uncovered=relay"]);
    let (server, address) = listener();
    let echo = std::thread::spawn(move || {
        let (stream, _) = server.accept().unwrap();
        std::io::copy(&mut &stream, &mut &stream).unwrap()
    });
    let text = [
        client_hello("other.example"),
        servers::large_file().repeat(8).into(),
    ]
    .concat();
    let stream = dial(&middlebox, &connect(address));
    let answer = std::thread::scope(|scope| {
        scope.spawn(|| {
            (&stream).write_all(&text).unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
        });
        reply(stream.try_clone().unwrap())
    });
    assert_eq!(echo.join().unwrap(), text.len() as u64);
    assert!(answer.split_once("\r\n\r\n").unwrap().1 == String::from_utf8_lossy(&text));
}

#[test]
fn a_silent_client_holds_its_place_only_until_the_deadline() {
    let _turn = turn();
    let mut middlebox = middlebox(
        &[&bundles::small_dot(STAND_IN)],
        &["--max-per-client=1", "--opening-timeout=2"],
    );
    let (_server, address) = listener();
    let silent = dial(&middlebox, &connect(address));
    assert_contains(&reply(dial(&middlebox, b"")), "503");
    reply(silent);
    middlebox.wait_for("the opening proof did not come in time");
    eventually("a free place", || {
        let stream = dial(&middlebox, b"?\r\n\r\n");
        let _ = stream.shutdown(Shutdown::Write);
        let mut answer = [0; 12];
        (&stream).read_exact(&mut answer).is_ok() && answer.ends_with(b"400")
    });
}

#[test]
fn a_client_cannot_forge_a_log_line() {
    let _turn = turn();
    let mut middlebox = middlebox(&[&bundles::small_dot(STAND_IN)], &[]);
    let endless = format!("CONNECT a:1 HTTP/1.1\r\nX: {}", "forged".repeat(2000));
    for request in [
        connect("a\nforged:1"),
        connect("a\u{85}forged:1"),
        connect("\x1b[2Kforged:1"),
        endless.into(),
    ] {
        assert_contains(&reply(dial(&middlebox, &request)), "400 Bad Request");
    }
    let four_lines = |log: &str| (log.matches("refused").count() == 4).then_some(());
    middlebox.wait_until("four refusals", four_lines);
    assert!(!middlebox.log().contains("forged"));
}
