//! Cheating an attestor.

use std::io::Write;

use zkmbc_client::{Error, Exchange, Library, Page, Route, Trust};
use zkmbc_statement::{CircuitId, RecordPublic, ResponsePublic, TrafficKey};
use zkmbc_wire::Frame;

use super::FALSE_OPENING;
use super::cheater::{Stage, force};
use crate::harness::recorder::Recorder;
use crate::harness::servers::{Identity, direct_route};
use crate::harness::{assert_contains, bundles};

const RICH: &str = "HTTP/1.1 200 OK\r\nContent-Length: 43\r\n\r\n{\"account\":{\"owner\":\"a-17\",\"balance\":2000}}";
pub const FALSE_RESPONSE: &str = "the proof of the response does not verify";

fn stage(backend: &str) -> Stage {
    Stage::with(|| bundles::attest(backend), bank())
}

pub fn bank() -> Recorder {
    let mut config = Recorder::config(
        rustls::crypto::ring::DEFAULT_KX_GROUPS,
        &Identity::shared().files(),
    );
    // That leaves room to pass a record off as tickets.
    config.send_tls13_tickets = 0;
    Recorder::with(config, |_, answer, tls| {
        if answer.starts_with(b"GET /echo") {
            // A page that reflects what it was sent, in a record of its own.
            tls.writer()
                .write_all(
                    format!("HTTP/1.1 404 No\r\nContent-Length: {}\r\n\r\n", RICH.len()).as_bytes(),
                )
                .unwrap();
        }
        *answer = RICH
            .replace(
                "2000",
                if answer.starts_with(b"GET /poor") {
                    "1000"
                } else {
                    "2000"
                },
            )
            .into();
    })
}

fn route(stage: &Stage) -> Route {
    direct_route().via(stage.middlebox)
}

/// Fetches a page, lets `cheat` change the claim or the key, and proves it whether or not it holds.
fn attempt(
    stage: &Stage,
    route: &Route,
    path: &str,
    cheat: impl FnOnce(&mut ResponsePublic, &mut TrafficKey),
) -> (Result<Frame, Error>, bool) {
    let (bundle, library) = (&stage.bundles.prover, Library::new(Trust::default()));
    library.dangerously_add_unchecked(bundle.clone()).unwrap();
    let (manifest, page) = (
        bundle.manifest(),
        Page::new(
            &format!("https://localhost:{}{path}", stage.server.address.port()),
            &[],
        )
        .unwrap(),
    );
    let Exchange {
        mut link,
        mut opening,
        mut public,
        ..
    } = stage
        .runtime
        .block_on(Exchange::run(&library, route, manifest, &page, "HTTP/1.1"))
        .unwrap();
    public.revealed = ["GET", "localhost", path, "a-17"].map(String::from).into();
    cheat(&mut public, &mut opening.server_key);
    let inputs = public
        .witness(
            &manifest.channel,
            manifest.context(),
            &[],
            [&opening.key, &opening.server_key],
        )
        .unwrap();
    let (proof, holds) = force(
        bundle,
        CircuitId::response(opening.key.cipher(), manifest.channel.max_response.unwrap()),
        &inputs,
    );
    let frame = Frame::response(&public, stage.wrap(proof)).encode(0);
    (
        stage
            .runtime
            .block_on(async { link.send(&frame).await.and(link.reply().await) }),
        holds,
    )
}

#[track_caller]
fn assert_refused((reply, holds): (Result<Frame, Error>, bool), satisfies: bool, words: &str) {
    assert_contains(&reply.unwrap_err().to_string(), words);
    assert_eq!(holds, satisfies);
}

#[test]
fn nothing_is_attested_that_the_server_did_not_answer() {
    let stage = stage("spartan");
    let route = route(&stage);
    assert!(matches!(
        attempt(&stage, &route, "/rich", |_, _| ()),
        (Ok(Frame::Attestation(_)), true)
    ));

    assert_refused(
        attempt(&stage, &route, "/poor", |_, _| ()),
        false,
        FALSE_RESPONSE,
    );
    for (index, value) in [(1, "bank.example"), (2, "/other"), (3, "a-18")] {
        assert_refused(
            attempt(&stage, &route, "/rich", |it, _| {
                it.revealed[index] = value.into()
            }),
            false,
            FALSE_RESPONSE,
        );
    }
    assert_refused(
        attempt(&stage, &route, "/rich", |it, _| {
            it.revealed[0] = "POST".into()
        }),
        false,
        "only a GET is attested",
    );
    let skip_the_head = |it: &mut ResponsePublic, _: &mut TrafficKey| {
        let head = it.records.remove(0);
        it.tickets
            .push((head.ciphertext.len() as u16, head.type_ciphertext));
    };
    assert_refused(
        attempt(&stage, &route, "/echo", skip_the_head),
        false,
        FALSE_RESPONSE,
    );
    let write_its_own = |it: &mut ResponsePublic, key: &mut TrafficKey| {
        *key = TrafficKey::from_traffic_secret(key.cipher(), b"its own");
        it.records = vec![RecordPublic::sealing(key, 0, RICH.as_bytes()).unwrap()];
    };
    assert_refused(
        attempt(&stage, &route, "/poor", write_its_own),
        true,
        FALSE_RESPONSE,
    );
    assert_refused(
        attempt(&stage, &route, "/rich", |it, _| {
            it.records.push(RecordPublic {
                sequence: 1,
                ..it.records[0].clone()
            })
        }),
        false,
        "not among the server's first records",
    );
    // Whoever chooses the address may have chosen its own server.
    assert_refused(
        attempt(
            &stage,
            &route.connect_to(stage.server.address),
            "/rich",
            |_, _| (),
        ),
        true,
        "the name in CONNECT",
    );
}

#[test]
fn the_servers_key_cannot_be_chosen_or_left_unproved() {
    let stage = stage("spartan");
    let (bundle, context) = (
        &stage.bundles.prover,
        stage.bundles.prover.manifest().context(),
    );
    for is_chosen in [true, false] {
        let cheater = stage.after_finished();
        let mut public = cheater.opening.duplex();
        public.server_commitment = public
            .server_commitment
            .filter(|_| !is_chosen)
            .or(Some(cheater.key().commitment()));
        let (proof, holds) = force(
            bundle,
            public.circuit(),
            &public.witness(context, &cheater.opening.secret),
        );
        assert_eq!(holds, !is_chosen);
        let key = Frame::server_key(&public)
            .filter(|_| is_chosen)
            .map(|it| it.encode(0));
        cheater.expect_refusal(
            &[key.unwrap_or_default(), stage.opening_frame(&public, proof)].concat(),
            FALSE_OPENING,
        );
    }
}

#[test]
fn audit_mode_lets_no_attested_request_go_ahead_of_its_proof() {
    let stage = Stage::audited(|| bundles::attest("spartan"), bank());
    let request = b"GET /rich HTTP/1.1\r\nHost: localhost\r\n\r\n";
    let bundle = &stage.bundles.prover;
    for (has_false_proof, reason) in [
        (false, "record 0 has no proof"),
        (true, "the proof of record 0 does not verify"),
    ] {
        let cheater = stage.after_finished();
        let (public, key) = (cheater.opening.duplex(), cheater.key());
        let proof = bundle.prove_opening(&public, &cheater.opening.secret);
        let mut bytes = Frame::server_key(&public).unwrap().encode(0);
        bytes.extend(stage.opening_frame(&public, proof.unwrap()));
        if has_false_proof {
            bytes.extend(stage.proved(key, 0, request));
            *bytes.iter_mut().nth_back(24).unwrap() ^= 1;
        } else {
            bytes.extend(key.seal(0, request).unwrap());
        }
        assert_eq!(cheater.expect_refusal(&bytes, reason).plaintext, b"");
    }
    assert!(matches!(
        attempt(&stage, &route(&stage), "/rich", |_, _| ()),
        (Ok(Frame::Attestation(_)), true)
    ));
}
