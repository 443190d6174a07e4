//! Early data under a cipher that the hello does not offer.
//!
//! GnuTLS 3.7.9 reads early data under its ticket's cipher. With a ticket from ChaCha20 and an offer
//! of AES-128 alone, one record is an allowed query to the proof, and something else to the server.

use std::time::Duration;

use ring::hmac;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use zkmbc_client::{Hello, Link, Offer, Route, Tickets, Upstream};
use zkmbc_statement::{Cipher, EarlyOpening, RecordPublic, TrafficKey, input};
use zkmbc_wire::{Frame, Proof};

use super::opening::{queries, with_two_meanings};
use crate::adversary::values::bytes;
use crate::harness::servers::{Server, Tls, direct_route};
use crate::harness::tap::Tap;
use crate::harness::{HOST, assert_contains, bundles, lacks, middlebox, turn};

/// Its debug log says when it has decrypted early data.
fn gnutls() -> Server {
    let line = "--echo --port PORT --debug 5 --disable-client-cert --earlydata --maxearlydata 4096 \
                --x509certfile cert.pem --x509keyfile key.pem --priority NORMAL:+ECDHE-PSK";
    let args = Vec::from_iter(line.split(' '));
    Server::start(&Tls::default(), "gnutls-serv", &args, |_, _| String::new())
}

/// A hello that offers AES-128 alone, with a ticket from a connection under ChaCha20.
async fn crossed_hello(route: &Route, server: &Upstream) -> Hello {
    let tickets = Tickets::new(route).unwrap();
    let first = Hello::new(server, &Offer::of(&[Cipher::ChaCha20]), &tickets).unwrap();
    let mut link = Link::start(route, server, first, &[]).await.unwrap();
    let handshake = link.handshake().await.unwrap();
    let line = handshake.opening.key.seal(0, b"tickets\n").unwrap();
    link.send(&[handshake.finished, line].concat())
        .await
        .unwrap();
    link.receive().await.unwrap();

    let mut offer = Offer::of(&[Cipher::Aes128]);
    offer.early_data = true;
    Hello::new(server, &offer, &tickets).unwrap()
}

/// The same early traffic secret (RFC 8446, section 7.1), as a key for ChaCha20.
fn tickets_key(early: &EarlyOpening) -> TrafficKey {
    let secret = bytes(&early.witness(0.into()), input::EARLY_SECRET);
    let label = b"\0\x20\x11tls13 c e traffic\x20";
    let info = [&label[..], &early.public.hello_hash, &[1]].concat();
    let secret = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), &info);
    TrafficKey::from_traffic_secret(Cipher::ChaCha20, secret.as_ref())
}

#[test]
fn early_data_does_not_reach_gnutls_under_its_tickets_cipher() {
    if lacks(&["gnutls-serv"]) {
        return;
    }
    let _turn = turn();
    let (files, server) = (bundles::early_under("aes128"), gnutls());
    let (bundle, middlebox) = (files.open().prover, middlebox(&[&files], &[]));
    let (upstream, tap) = (
        format!("tls://{HOST}").parse().unwrap(),
        Tap::before(server.address()),
    );
    let outcome = Runtime::new().unwrap().block_on(async {
        let direct = direct_route().connect_to(server.address());
        let (hello, claimed, record) = loop {
            let hello = crossed_hello(&direct, &upstream).await;
            let early = hello.early.as_ref().unwrap();
            if let Some((claimed, record)) =
                with_two_meanings(&queries(), &early.key, &tickets_key(early))
            {
                break (hello, claimed, record);
            }
        };
        let early = hello.early.as_ref().unwrap();
        let public = RecordPublic::sealing(&early.key, 0, &claimed).unwrap();
        let wrap = |proof: Result<_, _>| Proof::new(0, bundle.manifest(), proof.unwrap());
        let flight = [
            Frame::early_opening(&early.public, wrap(bundle.prove_early(early))).encode(0),
            Frame::Record(wrap(bundle.prove_record(&public, &early.key))).encode(0),
            record,
            early.end_record.clone(),
        ];
        let route = direct_route()
            .via(middlebox.address)
            .connect_to(tap.address);
        let link = Link::start(&route, &upstream, hello, &flight.concat()).await;
        let mut link = link?;
        link.handshake().await?;
        // The server reads its early data after it has sent its flight.
        let _ = timeout(Duration::from_secs(1), link.receive()).await;
        Ok::<_, zkmbc_client::Error>(())
    });
    let log = server.seen();
    assert_eq!(
        log.lines().find(|it| it.contains("decrypted early data")),
        None
    );
    // The server may send an alert of its own when the middlebox hangs up.
    assert!(tap.records().iter().all(|(is_client, _)| !is_client));
    assert_contains(&outcome.unwrap_err().to_string(), "only under aes256");
}
