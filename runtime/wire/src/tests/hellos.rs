use rustls::HandshakeKind;
use rustls::crypto::ring::cipher_suite;

use super::peers::Peers;
use super::*;

const TLS13: (u16, &[u8]) = (43, &[2, 3, 4]);
const READS_FRAMES: (u16, &[u8]) = (16, b"\0\x08\x07zkmbc/1");

fn vector16(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn hello(kind: u8, middle: &[u8], extensions: &[(u16, &[u8])]) -> Vec<u8> {
    let entry = |(kind, data): &(u16, &[u8])| [&kind.to_be_bytes()[..], &vector16(data)].concat();
    let extensions: Vec<u8> = extensions.iter().flat_map(entry).collect();
    let body = [&[3, 3][..], &[9; 32], &[0], middle, &vector16(&extensions)].concat();
    [&[kind, 0][..], &vector16(&body)].concat()
}

pub fn client_hello(extensions: &[(u16, &[u8])]) -> Vec<u8> {
    record(
        22,
        &hello(
            1,
            &[0, 2, 0x13, 1, 1, 0],
            &[extensions, &[READS_FRAMES]].concat(),
        ),
    )
}

pub fn names(names: &[&str]) -> Vec<u8> {
    let entry = |name: &&str| [&[0][..], &vector16(name.as_bytes())].concat();
    vector16(&names.iter().flat_map(entry).collect::<Vec<_>>())
}

#[test]
fn a_rustls_connection_passes_unchanged() {
    assert_passes(&Transcript::new());
}

#[test]
fn hellos_split_over_records_pass() {
    let mut peers = Peers::new();
    peers.client.max_fragment_size = Some(64);
    peers.server.max_fragment_size = Some(64);
    let mut transcript = peers.connect();
    for (_, bytes) in &transcript.handshake {
        assert_eq!(split_records(bytes)[1].kind(), ContentType::Handshake);
    }
    // The stand-in proof needs 32 bytes in the last record, wherever Finished lies.
    let last = transcript.handshake.last_mut().unwrap();
    last.1.extend(record(23, &[5; 53]));
    assert_passes(&transcript);
}

#[test]
fn a_retry_request_gives_the_transcript_hash_of_rustls() {
    let transcript = Peers::retrying().connect();
    assert_eq!(transcript.kind, HandshakeKind::FullWithHelloRetryRequest);
    assert_passes(&transcript);
}

#[test]
fn resumption_without_early_data_passes() {
    let peers = Peers::new();
    peers.connect();
    let transcript = peers.connect();
    assert_eq!(transcript.kind, HandshakeKind::Resumed);
    assert_passes(&transcript);
}

#[test]
fn an_offer_of_early_data_is_refused() {
    let mut peers = Peers::new();
    peers.client.enable_early_data = true;
    peers.server.max_early_data_size = 1024;
    peers.connect();
    assert_client_refused(
        &[],
        peers.connect().handshake.remove(0).1,
        "offers early data",
    );
}

#[test]
fn early_data_that_was_not_offered_is_refused() {
    let transcript = Transcript::new();
    let early = record(23, &[0; 53]);
    assert_client_refused(&transcript.handshake[..1], early.clone(), "early data");
    let server_hello = split_records(&transcript.handshake[1].1)
        .remove(0)
        .into_bytes();
    let prefix = [
        transcript.handshake[0].clone(),
        (Side::Server, server_hello),
    ];
    assert_client_refused(&prefix, early, "early data");
}

#[test]
fn a_second_hello_needs_a_retry_request_and_the_same_name() {
    let transcript = Peers::retrying().connect();
    let script = &transcript.handshake;
    assert_client_refused(&script[..1], script[0].1.clone(), "out of place");
    assert_client_refused(script, script[0].1.clone(), "out of place");
    let other = client_hello(&[TLS13, (0, &names(&["other.example"]))]);
    assert_client_refused(&script[..2], other, "another host");
    let early = client_hello(&[TLS13, (0, &names(&[HOST])), (42, &[])]);
    assert_client_refused(&script[..2], early, "early data");
    assert_refused(
        &rules(Coverage::EveryRecord),
        &script[..3],
        script[1].clone(),
        "retry request",
    );
}

#[test]
fn what_is_not_tls_is_refused() {
    for bytes in [
        &b"G"[..],
        b"SSH-2.0-x\r\n",
        &[0x80, 0x2e, 1, 3, 3],
        &[22, 3, 0, 0, 9],
        &[22, 2, 3, 0, 9],
    ] {
        assert_client_refused(&[], bytes.to_vec(), "not TLS");
    }
    assert_client_refused(&[], record(20, &[1]), "out of place");
    assert_client_refused(&[], record(22, &[]), "0 bytes");
    assert_client_refused(&[], vec![22, 3, 3, 0x40, 1], "16385 bytes");
}

#[test]
fn tls_1_2_is_refused_from_either_side() {
    assert_client_refused(&[], client_hello(&[]), "does not offer TLS 1.3");
    assert_client_refused(
        &[],
        client_hello(&[(43, &[4, 3, 3, 4, 3])]),
        "does not offer TLS 1.3",
    );
    let prefix = [(Side::Client, client_hello(&[TLS13]))];
    let old = record(
        22,
        &[hello(2, &[0xc0, 0x2f, 0], &[]), vec![14, 0, 0, 0]].concat(),
    );
    assert_refused(
        &rules(Coverage::EveryRecord),
        &prefix,
        (Side::Server, old),
        "TLS 1.2",
    );
}

#[test]
fn a_cipher_outside_the_bundle_is_refused() {
    let only_aes256 = record(
        22,
        &hello(1, &[0, 2, 0x13, 2, 1, 0], &[TLS13, READS_FRAMES]),
    );
    assert_client_refused(&[], only_aes256, "offers no cipher of policy p (aes128)");
    let chacha = vec![cipher_suite::TLS13_CHACHA20_POLY1305_SHA256];
    let script = Peers::with_server(|provider| provider.cipher_suites = chacha)
        .connect()
        .handshake;
    assert_refused(
        &rules(Coverage::EveryRecord),
        &script[..1],
        script[1].clone(),
        "chose no cipher",
    );
}

#[test]
fn a_doubtful_server_name_is_refused() {
    let one = names(&[HOST]);
    let control = [(Side::Client, client_hello(&[TLS13, (0, &one)]))];
    assert_eq!(
        run(&rules(Coverage::EveryRecord), &control).to_server,
        control[0].1
    );

    assert_client_refused(
        &[],
        client_hello(&[TLS13, (0, &one), (0, &one)]),
        "repeats an extension",
    );
    for list in [
        &[HOST, "b.example"][..],
        &[],
        &[""],
        &["a.example."],
        &["a\0.example"],
        &["a\n"],
    ] {
        assert_client_refused(
            &[],
            client_hello(&[TLS13, (0, &names(list))]),
            "one plain host",
        );
    }
    let hidden = client_hello(&[TLS13, (0, &one), (0xfe0d, &[0])]);
    assert_client_refused(&[], hidden, "Encrypted Client Hello");
}

#[test]
fn no_protocol_hides_behind_the_end_of_the_offer() {
    let offering = |data| record(22, &hello(1, &[0, 2, 0x13, 1, 1, 0], &[TLS13, (16, data)]));
    let judge = |data| {
        let mut tracker = after(&rules(Coverage::EveryRecord), &[]);
        feed(&mut tracker, &[(Side::Client, offering(data))]).reason()
    };
    assert_eq!(judge(READS_FRAMES.1), None);
    for data in [
        &b"\0\x08\x07zkmbc/1\x03dot"[..],
        b"\0\x0c\x07zkmbc/1\x04dot",
    ] {
        assert_eq!(judge(data), Some(Reason::Unproved));
    }
}

#[test]
fn extensions_that_lengthen_the_clients_flight_are_refused() {
    for kind in [17513, 17613, 30032] {
        assert_client_refused(
            &[],
            client_hello(&[TLS13, (kind, &[])]),
            "unproved handshake messages",
        );
    }
}

#[test]
fn a_hello_must_end_its_record() {
    let honest = client_hello(&[TLS13]);
    let followed = record(22, &[&honest[5..], b"smuggled"].concat());
    assert_client_refused(&[], followed, "follow the ClientHello");
    let server = record(
        22,
        &[hello(2, &[0x13, 1, 0], &[(43, &[3, 4])]), vec![8]].concat(),
    );
    let prefix = [(Side::Client, honest)];
    assert_refused(
        &rules(Coverage::EveryRecord),
        &prefix,
        (Side::Server, server),
        "follow the ServerHello",
    );
}

#[test]
fn a_hello_is_held_until_whole_and_is_bounded() {
    let start = [(Side::Client, record(22, &[1, 0, 0x20, 0]))];
    assert_eq!(
        run(&rules(Coverage::EveryRecord), &start),
        Output::default()
    );
    assert_client_refused(&start, record(20, &[1]), "out of place");
    assert_client_refused(&start, record(22, &[0]).repeat(6000), "exceeds");
    assert_client_refused(&[], record(22, &[1, 1, 0, 0]), "exceeds");
}

#[test]
fn a_client_that_knows_nothing_of_proofs_gets_an_alert_at_once() {
    let mut peers = Peers::new();
    peers.client.alpn_protocols.clear();
    let output = run(
        &rules(Coverage::EveryRecord),
        &peers.connect().handshake[..1],
    );
    assert_eq!(output.to_server, b"");

    let client = rustls::ClientConnection::new(peers.client.into(), HOST.try_into().unwrap());
    let mut client = client.unwrap();
    client.read_tls(&mut &output.to_client[..]).unwrap();
    let denied = rustls::Error::AlertReceived(rustls::AlertDescription::AccessDenied);
    assert_eq!(client.process_new_packets().err(), Some(denied));
}
