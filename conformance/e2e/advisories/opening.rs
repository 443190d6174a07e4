//! An opening whose inner states are too long.
//!
//! Their last packed element is a big-endian number, so zeros in front of it leave the public input
//! as it was. A middlebox that also slices the raw bytes derives the client's key from a shifted
//! state. The circuit then holds for a key that the server does not use.

use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::timeout;
use zkmbc_bundle::{ProverBundle, SigningKey};
use zkmbc_client::{Error, Link, Route};
use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_statement::{
    Cipher, InnerStates, Opening, OpeningPublic, RecordPublic, ResponsePublic, TrafficKey, input,
};
use zkmbc_wire::{Frame, Proof, Reason};

use crate::adversary::piece::{keystream, xor};
use crate::adversary::values::{bytes, padded};
use crate::cheating::cheater::{force, query};
use crate::harness::recorder::Recorder;
use crate::harness::servers::{Identity, direct_route};
use crate::harness::{HOST, bundles, middlebox, turn};

/// Where the last packed element of the inner states starts.
const LAST_ELEMENT: usize = 124;
const RICH: &str = "HTTP/1.1 200 OK\r\nContent-Length: 43\r\n\r\n{\"account\":{\"owner\":\"a-17\",\"balance\":2000}}";

/// The public inputs of a verifier that packs all of `states`, and hashes from their first bytes.
pub fn read_loosely(public: &OpeningPublic, states: &[u8], context: Scalar) -> Inputs {
    let sliced = OpeningPublic {
        inner_states: InnerStates::from_bytes(padded(states, InnerStates::LEN)),
        ..public.clone()
    };
    sliced
        .inputs(context)
        .with(input::INNER_STATES, input::pack(states))
}

fn lengthened(opening: &Opening) -> Vec<u8> {
    let mut states = opening.public.inner_states.to_bytes();
    states.splice(LAST_ELEMENT..LAST_ELEMENT, [0; 4]);
    states
}

/// What the circuit derives: HMAC's outer hash under the true secret, of the verifier's inner hashes.
fn shifted_key(opening: &Opening) -> TrafficKey {
    let (public, context) = (&opening.public, Scalar::from(0));
    let outer_hash = |secret: &[u8], inner_hash: &[u8]| {
        let block = xor(&padded(secret, 64), &[0x5c; 64]);
        public.cipher.hash().digest(&[&block, inner_hash].concat())
    };
    let inputs = (public.witness(context, &opening.secret)).merged(&read_loosely(
        public,
        &lengthened(opening),
        context,
    ));
    let (inner, client) = (
        bytes(&inputs, input::INNER_HASHES),
        bytes(&inputs, input::CLIENT_HASHES),
    );
    let [.., salt, master, key, iv] = inner.as_chunks::<32>().0 else {
        unreachable!("an opening has eight inner hashes");
    };
    let secret = [salt, master, &client[32..]]
        .into_iter()
        .fold(bytes(&inputs, input::HANDSHAKE_SECRET), |secret, it| {
            outer_hash(&secret, it)
        });
    let iv = *outer_hash(&secret, iv).first_chunk().unwrap();
    TrafficKey::new(public.cipher, &outer_hash(&secret, key), iv).unwrap()
}

/// One of `requests`, and a first record that is that request under the key that is `proved`, and
/// other application data with a true tag under the key that the server `reads` with.
///
/// Its type must decrypt alike under both. One length in 256 does, so with requests of many lengths a
/// few handshakes are enough.
pub fn with_two_meanings(
    requests: &[Vec<u8>],
    proved: &TrafficKey,
    reads: &TrafficKey,
) -> Option<(Vec<u8>, Vec<u8>)> {
    let difference = xor(&keystream(proved, 0, 256), &keystream(reads, 0, 256));
    let claimed = requests.iter().find(|it| difference[it.len()] == 0)?;
    Some((
        claimed.clone(),
        reads.seal(0, &xor(claimed, &difference)).unwrap(),
    ))
}

/// Allowed ones, each of another length.
pub fn queries() -> Vec<Vec<u8>> {
    Vec::from_iter((1..=63).map(|it| query(&format!("{}.example", "a".repeat(it)))))
}

/// A connection whose first record has been sent, with true proofs that it holds `claimed`.
struct Forgery {
    link: Link,
    opening: Opening,
    key: TrafficKey,
    claimed: Vec<u8>,
}

impl Forgery {
    async fn send(bundle: &ProverBundle, route: &Route, url: &str, requests: &[Vec<u8>]) -> Self {
        let (mut it, finished, record) = loop {
            let connecting = Link::connect(route, &url.parse().unwrap(), &[Cipher::ChaCha20]).await;
            let mut link = connecting.unwrap();
            let handshake = link.handshake().await.unwrap();
            let (opening, finished) = (handshake.opening, handshake.finished);
            let key = shifted_key(&opening);
            assert_ne!(key, opening.key);
            if let Some((claimed, record)) = with_two_meanings(requests, &key, &opening.key) {
                let it = Self {
                    link,
                    opening,
                    key,
                    claimed,
                };
                break (it, finished, record);
            }
        };
        let proof = bundle.prove_record(&it.request(), &it.key).unwrap();
        let proof = Frame::Record(Proof::new(0, bundle.manifest(), proof)).encode(0);
        let flight = [finished, it.opening_frames(bundle), proof, record];
        it.link.send(&flight.concat()).await.unwrap();
        it
    }

    fn request(&self) -> RecordPublic {
        RecordPublic::sealing(&self.key, 0, &self.claimed).unwrap()
    }

    fn opening_frames(&self, bundle: &ProverBundle) -> Vec<u8> {
        let (manifest, states) = (bundle.manifest(), lengthened(&self.opening));
        let mut public = match manifest.channel.max_response {
            Some(_) => self.opening.duplex(),
            None => self.opening.public.clone(),
        };
        public.commitment = self.key.commitment();
        let inputs = (public.witness(manifest.context(), &self.opening.secret))
            .merged(&read_loosely(&public, &states, manifest.context()));
        let (proof, holds) = force(bundle, public.circuit(), &inputs);
        assert!(holds);
        let mut frame = Frame::opening(&public, Proof::new(0, manifest, proof));
        if let Frame::Opening { inner_states, .. } = &mut frame {
            *inner_states = states;
        }
        let frames = Frame::server_key(&public).into_iter().chain([frame]);
        frames.flat_map(|it| it.encode(0)).collect()
    }

    async fn answer(&mut self) -> Result<Vec<u8>, Error> {
        let answer = timeout(Duration::from_secs(60), self.link.receive());
        answer.await.unwrap()
    }
}

#[track_caller]
fn assert_malformed(error: Error) {
    assert!(
        matches!(&error, Error::Refused(it) if it.reason() == Reason::Malformed),
        "{error}"
    );
}

#[test]
fn no_record_passes_under_a_key_from_shifted_inner_states() {
    let _turn = turn();
    let (files, server) = (bundles::small_dot("spartan"), Recorder::start());
    let (bundle, middlebox) = (files.open().prover, middlebox(&[&files], &[]));
    let route = direct_route()
        .via(middlebox.address)
        .connect_to(server.address);
    Runtime::new().unwrap().block_on(async {
        let mut it = Forgery::send(&bundle, &route, &format!("tls://{HOST}"), &queries()).await;
        match it.answer().await {
            Ok(echo) => panic!(
                "the proof was about {}, and the server read {}",
                it.claimed.escape_ascii(),
                echo.escape_ascii()
            ),
            Err(error) => assert_malformed(error),
        }
    });
}

#[test]
fn nothing_is_attested_under_a_key_from_shifted_inner_states() {
    let _turn = turn();
    let groups = rustls::crypto::ring::DEFAULT_KX_GROUPS;
    let mut config = Recorder::config(groups, &Identity::shared().files());
    config.send_tls13_tickets = 0;
    // The page that is claimed fails the policy, and every other passes.
    let server = Recorder::with(config, |_, answer, _| {
        let is_poor = answer.starts_with(b"GET /poor");
        *answer = RICH
            .replace("2000", if is_poor { "1000" } else { "2000" })
            .into();
    });
    let (files, folder) = (bundles::attest("spartan"), tempfile::tempdir().unwrap());
    let key = folder.path().join("key");
    SigningKey::generate().unwrap().create(&key).unwrap();
    let attestor = middlebox(&[&files], &["--attestor-key", key.to_str().unwrap()]);
    let (bundle, url) = (
        files.open().prover,
        format!("https://localhost:{}", server.address.port()),
    );
    let requests = Vec::from_iter((1..=63).map(|it| {
        format!(
            "GET /poor HTTP/1.1\r\nHost: localhost\r\nAccept: {}\r\n\r\n",
            "a".repeat(it)
        )
        .into_bytes()
    }));
    Runtime::new().unwrap().block_on(async {
        let mut it = Forgery::send(
            &bundle,
            &direct_route().via(attestor.address),
            &url,
            &requests,
        )
        .await;
        let answer = match it.answer().await {
            Ok(answer) => answer,
            Err(error) => return assert_malformed(error),
        };
        let public = ResponsePublic {
            request: it.request(),
            tickets: Vec::new(),
            records: vec![RecordPublic::sealing(&it.opening.server_key, 0, &answer).unwrap()],
            revealed: ["GET", "localhost", "/poor", "a-17"]
                .map(String::from)
                .into(),
        };
        let proof = bundle.prove_response(&public, [&it.key, &it.opening.server_key]);
        let frame = Frame::response(&public, Proof::new(0, bundle.manifest(), proof.unwrap()));
        it.link.send(&frame.encode(0)).await.unwrap();
        match it.link.reply().await {
            Ok(Frame::Attestation(json)) => panic!("signed: {}", String::from_utf8_lossy(&json)),
            other => panic!("the forged request reached the server, and then: {other:?}"),
        }
    });
}
