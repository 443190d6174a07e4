//! `http.host`, the name in the ClientHello and the server that is dialled are one.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use zkmbc_statement::{Backlog, Cipher, RecordPublic, ServerName};
use zkmbc_wire::{ALPN, Frame};

use crate::cheating::cheater::{Cheater, Stage, force};
use crate::harness::recorder::Recorder;
use crate::harness::servers::Identity;
use crate::harness::*;

/// The policy allows it, and it is not the server's name.
const ELSEWHERE: &[u8] = b"GET / HTTP/1.1\r\nHost: www.school.example\r\n\r\n";
const HERE: &[u8] = b"GET / HTTP/1.1\r\nHost: LocalHost:8443\r\n\r\n";

fn after_request<'a>(stage: &'a Stage, request: &[u8]) -> Cheater<'a> {
    let mut cheater = stage.after_finished();
    cheater.open();
    let key = cheater.key().clone();
    let record = key.seal(0, request).unwrap();
    cheater.delivers(&stage.proved(&key, 0, request), &record, request);
    cheater
}

#[test]
fn a_host_that_is_not_the_servers_name_passes_by_no_circuit() {
    let stage = Stage::with(bundles::uploads, Recorder::start());
    let (bundle, manifest) = (&stage.bundles.prover, stage.bundles.prover.manifest());

    let cheater = after_request(&stage, HERE);
    let bytes = stage.proved(cheater.key(), 1, ELSEWHERE);
    cheater.expect_refusal(&bytes, "record 1 does not verify");

    let cheater = after_request(&stage, HERE);
    let mut public = RecordPublic::sealing(cheater.key(), 1, ELSEWHERE).unwrap();
    public.server_name = ServerName::new(b"localhost");
    let id = manifest.record_circuit(public.cipher, ELSEWHERE.len());
    let channel = manifest.channel.with_max_record(id.max_record.unwrap());
    let inputs = public.witness(
        &channel,
        manifest.context(),
        &manifest.roots(),
        cheater.key(),
    );
    let (proof, holds) = force(bundle, id, &inputs.unwrap());
    assert!(!holds);
    let (frame, record) = (
        Frame::Record(stage.wrap(proof)),
        cheater.key().seal(1, ELSEWHERE),
    );
    cheater.expect_refusal(
        &[frame.encode(0), record.unwrap()].concat(),
        "record 1 does not verify",
    );

    let cheater = after_request(&stage, HERE);
    let (pad, pad_frame) = stage.pad(cheater.key(), 1);
    let record = cheater.key().seal(1, ELSEWHERE).unwrap();
    let (online, holds) = stage.online(&pad, &record);
    assert!(holds);
    cheater.expect_refusal(
        &[pad_frame, online, record].concat(),
        "record 1 does not verify",
    );

    let cheater = after_request(&stage, HERE);
    let (key, empty) = (cheater.key(), Backlog::new(&manifest.channel).unwrap());
    let (full, public) = (
        empty.with(ELSEWHERE).unwrap(),
        RecordPublic::sealing(key, 1, ELSEWHERE),
    );
    let append = bundle.prove_append(&public.unwrap(), key, [&empty, &full]);
    let request = bundle.prove_request(key.cipher(), [&full, &empty]);
    let bytes = [
        Frame::append(&empty.step_to(&full), stage.wrap(append.unwrap())).encode(0),
        key.seal(1, ELSEWHERE).unwrap(),
        Frame::request(&full.step_to(&empty), stage.wrap(request.unwrap())).encode(0),
    ];
    cheater.expect_refusal(&bytes.concat(), "a request does not verify");
}

#[test]
fn a_verifier_that_is_not_told_the_servers_name_verifies_nothing() {
    let stage = Stage::with(bundles::uploads, Recorder::start());
    let key = zkmbc_statement::TrafficKey::from_traffic_secret(Cipher::ChaCha20, b"any");
    let mut public = RecordPublic::sealing(&key, 0, HERE).unwrap();
    let proof = stage.bundles.prover.prove_record(&public, &key).unwrap();
    let unnamed = stage.bundles.verifier.verify_record(&public, &proof);
    assert_contains(&unnamed.unwrap_err().to_string(), "server_name");
    let empty = Backlog::new(&stage.bundles.verifier.manifest().channel).unwrap();
    let step = empty.with(HERE).unwrap().step_to(&empty);
    let unnamed = stage
        .bundles
        .verifier
        .request_claim(key.cipher(), &step, Vec::new());
    assert_contains(&unnamed.err().unwrap().to_string(), "server_name");
    public.server_name = ServerName::new(b"localhost");
    stage
        .bundles
        .verifier
        .verify_record(&public, &proof)
        .unwrap();
}

#[test]
fn a_reverse_proxy_that_is_scoped_by_address_chooses_by_host() {
    let changes = [
        ("port 443", "address \"127.0.0.1\""),
        ("max_record 255", "max_record 63"),
        ("max_request 1000", "server reverse_proxy"),
    ];
    let files = || bundles::compile("http-uploads", "spartan", &changes);
    after_request(&Stage::with(files, Recorder::start()), ELSEWHERE);
}

fn hello(name: &str) -> Vec<u8> {
    let config = Identity::shared().client_config(&Cipher::ALL, &[b"http/1.1", ALPN]);
    let name = name.to_owned().try_into().unwrap();
    let (mut tls, mut bytes) = (
        rustls::ClientConnection::new(config.into(), name).unwrap(),
        Vec::new(),
    );
    tls.write_tls(&mut bytes).unwrap();
    bytes
}

/// The start of what the next connection brings.
fn heard(server: &TcpListener) -> Vec<u8> {
    let (stream, mut bytes) = (server.accept().unwrap().0, Vec::new());
    stream
        .set_read_timeout(Some(Duration::from_secs(30)))
        .unwrap();
    stream.take(64).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn nothing_reaches_an_address_that_the_name_does_not_have() {
    let _turn = turn();
    let named = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = named.local_addr().unwrap().port();
    let other = TcpListener::bind((Ipv4Addr::new(127, 0, 0, 2), port)).unwrap();
    let (config, transparent) = (tempfile::NamedTempFile::new().unwrap(), free_address());
    let configure = |bundles: bundles::Bundles, more: &str| {
        let text = format!(
            "bundles = [{:?}]\nlisten = '127.0.0.1:0'\ntransparent = '{transparent}'\n\
             allow = '127.0.0.0/8'\nproxy_protocol_from = '127.0.0.1'\nadmin = 'off'\n{more}",
            bundles.verifier()
        );
        std::fs::write(&config, text).unwrap();
    };
    configure(bundles::uploads(), "");
    let mut middlebox = Process::spawn(zkmbc(["middlebox", "-c"]).arg(config.path()), transparent);
    let connect = middlebox.wait_for("listening on ").parse().unwrap();

    let (header, hello) = (
        format!("PROXY TCP4 127.0.0.9 127.0.0.2 4000 {port}\r\n"),
        hello("localhost"),
    );
    let send = |door: SocketAddr, request: &str| {
        let mut client = TcpStream::connect(door).unwrap();
        client
            .write_all(&[header.as_bytes(), request.as_bytes(), &hello].concat())
            .unwrap();
        assert_eq!(heard(&other), b"");
        client
    };
    let assert_refused = |mut client: TcpStream| {
        let mut answer = Vec::new();
        client.read_to_end(&mut answer).unwrap();
        assert_contains(
            &String::from_utf8_lossy(&answer),
            "is not an address of localhost",
        );
    };
    let _redirected = send(transparent, "");
    assert_eq!(heard(&named), hello[..64]);
    assert_refused(send(
        connect,
        &format!("CONNECT 127.0.0.2:{port} HTTP/1.1\r\n\r\n"),
    ));

    let mut reload = |count| {
        middlebox.signal("HUP");
        middlebox.wait_until("a reload", |log| {
            (log.matches("reloaded").count() == count).then_some(())
        });
    };
    configure(bundles::uploads(), "redial = false");
    reload(1);
    assert_refused(send(transparent, ""));

    // The name's own address is in no scope, and would be relayed unchecked.
    let scoped = [
        ("port 443", "address \"127.0.0.2\""),
        ("max_record 255", "max_record 63"),
        ("max_request 1000", ""),
    ];
    configure(
        bundles::compile("http-uploads", "spartan", &scoped),
        "uncovered = 'relay'",
    );
    reload(2);
    assert_refused(send(transparent, ""));
    assert_eq!(heard(&named), b"");
}
