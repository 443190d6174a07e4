//! Requests that a DoH policy allows, sent to a DoT server.

use std::time::Duration;

use zkmbc_client::Offer;
use zkmbc_statement::Cipher;

use crate::cheating::cheater::{Stage, query};
use crate::harness::recorder::Recorder;
use crate::harness::*;

const POST_LEN: usize = 492;
/// Where a DoT server looks for the second message, having read `PO` as the length of the first.
const SECOND_MESSAGE: usize = 2 + u16::from_be_bytes(*b"PO") as usize;

/// An allowed query, whose EDNS padding fills the request.
fn padded_post() -> Vec<u8> {
    let head = |length: usize| {
        format!(
            "POST /dns-query HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/dns-message\r\n\
             Content-Length: {length}\r\n\r\n"
        )
    };
    let length = POST_LEN - head(100).len();
    let mut message =
        b"\0\0\x01\0\0\x01\0\0\0\0\0\x01\x03www\x07example\x03org\0\0\x01\0\x01".to_vec();
    message.extend(b"\0\0\x29\x04\xd0\0\0\0\0");
    let options = (length - message.len() - 2) as u16;
    message.extend([options, 12, options - 4].map(u16::to_be_bytes).concat());
    message.resize(length, 0);
    [head(length).into_bytes(), message].concat()
}

#[test]
fn a_dot_server_finds_no_query_in_requests_that_a_doh_policy_allows() {
    if lacks(&["unbound"]) {
        return;
    }
    let stage = Stage::with(|| bundles::doh("spartan"), Recorder::start());
    let server = servers::unbound("TLS_AES_128_GCM_SHA256");
    let (mut stream, hidden) = (
        padded_post().repeat(SECOND_MESSAGE.div_ceil(POST_LEN)),
        query(BLOCKED),
    );
    stream[SECOND_MESSAGE..][..hidden.len()].copy_from_slice(&hidden);

    let route = stage.route().connect_to(server.address());
    let mut cheater = stage.greeting(
        &route,
        &format!("https://{HOST}"),
        &Offer::of(&[Cipher::Aes128]),
    );
    let posts = (0..).zip(stream.chunks(POST_LEN));
    let proved =
        Vec::from_iter(posts.map(|(sequence, post)| stage.proved(cheater.key(), sequence, post)));
    let opening = stage.opening_frame(&cheater.opening.public, cheater.opening_proof());
    cheater.send_regardless(&[cheater.finished.clone(), opening, proved.concat()].concat());

    let end = std::iter::from_fn(|| cheater.receive(Duration::from_secs(30))).find_map(Result::err);
    assert!(!server.seen().contains(BLOCKED), "{}", server.seen());
    assert_contains(
        &end.unwrap().to_string(),
        "a port that its scope does not name",
    );
}

#[test]
fn an_honest_client_reconnects_before_it_meets_that_limit() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (bundles, server) = (
        bundles::doh("spartan"),
        servers::unbound_with(&Default::default(), "https-port"),
    );
    let (middlebox, upstream) = (
        middlebox(&[&bundles], &[]),
        format!("--upstream=https://{HOST}"),
    );
    let client = client(
        &bundles,
        middlebox.address,
        server.address(),
        &[&upstream, "--pads=0"],
    );
    for number in 0..64 {
        assert_contains(
            &kdig(&client, &format!("n{number}.any.example.org"), &[]),
            ANSWER,
        );
    }
    assert_eq!(status(&client)["counters"]["opening_proofs"], 2);
    assert!(!middlebox.log().contains("refused"));
}
