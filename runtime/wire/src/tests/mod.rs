//! The tracker between real rustls peers. A hash of the statement stands in for each proof.

mod audit;
mod chains;
mod fetching;
mod frames;
mod fuzz;
mod groups;
mod hellos;
mod pads;
mod peers;
mod protocols;
mod records;
mod reloads;
mod scopes;
mod trials;

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use zkmbc_r1cs::Scalar;
use zkmbc_statement::{
    Channel, Cipher, CircuitId, Coverage, Disclosure, InnerStates, OpeningPublic, PadPublic, Plan,
    RecordPublic, Scope, Statement,
};

use self::peers::{Secrets, Transcript};
use crate::rules::{List, Policy};
use crate::verification::Judge;
use crate::*;

const HOST: &str = "dns.example.net";
const CIPHER: Cipher = Cipher::Aes128;
/// Longer than two records, as Spartan's proofs are.
const PROOF_LEN: usize = 40_000;
const PAD_LEN: usize = 11;
const VERSION: u64 = 3;

fn server_address() -> SocketAddr {
    ([192, 0, 2, 1], 853).into()
}

fn at(seconds: u64) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + Duration::from_secs(seconds)
}

/// Proves and verifies for one policy and list version.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StandIn {
    policy: &'static str,
    version: u64,
    slot: u8,
}

const P: StandIn = StandIn {
    policy: "p",
    version: VERSION,
    slot: 0,
};

impl StandIn {
    pub(crate) fn prove(&self, statement: &Statement) -> Proof {
        let digest = Sha256::digest(format!("{} {} {statement:?}", self.policy, self.version));
        Proof {
            slot: self.slot,
            list_version: self.version,
            bytes: digest.repeat(PROOF_LEN / 32),
        }
    }

    fn record(&self, record: &[u8], sequence: u64) -> Frame {
        Frame::Record(self.prove(&Statement::Record(public(record, sequence))))
    }

    fn policy(self, scope: Scope, coverage: Coverage) -> Policy {
        let channel = Channel::new(vec![CIPHER], 255, coverage);
        Policy {
            name: self.policy.into(),
            has_batches: false,
            is_on_bits: false,
            protocol: None,
            binds_name: false,
            scope,
            plan: Plan::new(&channel, None, [CircuitId::pad(CIPHER, PAD_LEN)], 1).into(),
            policy_digest: Sha256::digest(self.policy).into(),
            setup_digest: [6; 32],
            signing_key: None,
            max_proof_len: PROOF_LEN,
            lists: vec![List {
                version: self.version,
                roots: vec![self.version.into()],
                judge: Judge::StandIn(self),
                ends: None,
            }],
        }
    }

    fn everywhere(self) -> Vec<Policy> {
        vec![self.policy(Scope::Any, Coverage::EveryRecord)]
    }
}

fn rules(coverage: Coverage) -> Rules {
    Rules::of(vec![P.policy(Scope::Any, coverage)], Settings::default()).unwrap()
}

fn announcement() -> Frame {
    let policies = rules(Coverage::EveryRecord).offers(at(0));
    Frame::Announcement(Announcement {
        policies,
        pad_quota: 16,
        audit: None,
        closing: false,
    })
}

fn lists() -> Frame {
    Frame::Lists(vec![crate::ListName::new(0, VERSION, &[VERSION.into()])])
}

/// Each with its hop.
fn frames(bytes: &[u8]) -> Vec<(u8, Frame)> {
    let (mut reader, mut records) = (FrameReader::default(), split_records(bytes));
    records.retain(|record| record.kind() == ContentType::Frame);
    records
        .iter()
        .filter_map(|record| reader.push(record.payload()).unwrap())
        .collect()
}

fn record(kind: u8, payload: &[u8]) -> Vec<u8> {
    [
        &[kind, 3, 3][..],
        &(payload.len() as u16).to_be_bytes(),
        payload,
    ]
    .concat()
}

fn split_records(bytes: &[u8]) -> Vec<Record> {
    let mut reader = RecordReader::default();
    reader.push(bytes);
    std::iter::from_fn(|| reader.next_record().unwrap()).collect()
}

fn commitment() -> Scalar {
    Scalar::from(42)
}

/// The opening frame for the 32 bytes at `offset` in `payload`, the server's record `index`.
fn opening(secrets: Secrets, payload: &[u8], index: u32, offset: u16) -> Vec<u8> {
    let states = InnerStates::from_bytes([8; InnerStates::LEN]);
    let public = OpeningPublic::new(
        CIPHER,
        secrets.hello_hash,
        payload,
        index.into(),
        offset,
        commitment(),
        states,
    );
    let mut public = public.unwrap();
    public.disclosure = Some(Disclosure {
        client_secret: secrets.client_secret.to_vec(),
        transcript_hash: vec![9; 32],
        master_state: vec![10; 32],
    });
    Frame::opening(&public, P.prove(&Statement::Opening(public.clone()))).encode(0)
}

fn public(record: &[u8], sequence: u64) -> RecordPublic {
    RecordPublic::new(CIPHER, &record[5..], sequence, commitment()).unwrap()
}

fn proof_of(record: &[u8], sequence: u64) -> Vec<u8> {
    P.record(record, sequence).encode(0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Client,
    Server,
}

type Script = Vec<(Side, Vec<u8>)>;

#[derive(Debug, Default, PartialEq)]
struct Output {
    to_server: Vec<u8>,
    to_client: Vec<u8>,
    refusal: Option<Refusal>,
    requests: Vec<BundleRequest>,
    has_closed_server: bool,
}

impl Output {
    fn reason(&self) -> Option<Reason> {
        self.refusal.as_ref().map(Refusal::reason)
    }

    fn collect(&mut self, tracker: &mut Tracker, now: Instant) {
        while let Some(action) = tracker.next_action() {
            let is_late = self.refusal.is_some() && !matches!(action, Action::Verify(_));
            assert!(!is_late, "{action:?} came after the end");
            match action {
                Action::ToServer(bytes) => self.to_server.extend(bytes),
                Action::ToClient(bytes) => self.to_client.extend(bytes),
                Action::Verify(job) => tracker.resume(job.run(), now),
                Action::Serve(request) => self.requests.push(request),
                Action::CloseServer => self.has_closed_server = true,
                Action::Close(refusal) => self.refusal = Some(refusal),
            }
        }
    }
}

fn feed(tracker: &mut Tracker, script: &[(Side, Vec<u8>)]) -> Output {
    let mut output = Output::default();
    for (side, bytes) in script {
        match side {
            Side::Client => tracker.client_bytes(bytes, at(0)),
            Side::Server => tracker.server_bytes(bytes, at(0)),
        }
        output.collect(tracker, at(0));
    }
    output
}

/// The client sends these parts, so many seconds after the start.
fn send(tracker: &mut Tracker, parts: &[&[u8]], seconds: u64) -> Output {
    let mut output = Output::default();
    tracker.client_bytes(&parts.concat(), at(seconds));
    output.collect(tracker, at(seconds));
    output
}

fn after(rules: &Rules, script: &[(Side, Vec<u8>)]) -> Tracker {
    let mut tracker = Tracker::new(rules, server_address()).unwrap();
    assert_eq!(feed(&mut tracker, script).refusal, None);
    tracker
}

fn run(rules: &Rules, script: &[(Side, Vec<u8>)]) -> Output {
    feed(&mut Tracker::new(rules, server_address()).unwrap(), script)
}

/// `prefix` must pass; `last` must then be refused, and add nothing to what the server got.
#[track_caller]
fn assert_refused(rules: &Rules, prefix: &[(Side, Vec<u8>)], last: (Side, Vec<u8>), words: &str) {
    let output = feed(&mut after(rules, prefix), &[last]);
    let refusal = output.refusal.expect("a refusal");
    assert!(refusal.to_string().contains(words), "{refusal}");
    let last_words = [refusal.alert().to_vec(), Frame::Refusal(refusal).encode(0)];
    assert!(last_words.iter().any(|it| output.to_client.ends_with(it)));
    assert_eq!(output.to_server, b"");
}

#[track_caller]
fn assert_client_refused(prefix: &[(Side, Vec<u8>)], bytes: Vec<u8>, words: &str) {
    assert_refused(
        &rules(Coverage::EveryRecord),
        prefix,
        (Side::Client, bytes),
        words,
    );
}

/// The whole honest connection must pass, and the server must get exactly its TLS bytes.
#[track_caller]
fn assert_passes(transcript: &Transcript) {
    let output = run(&rules(Coverage::EveryRecord), &transcript.honest());
    assert_eq!(output.refusal, None);
    assert_eq!(output.to_server, transcript.tls_from(Side::Client));
    let announcement = [announcement(), lists()].map(|it| it.encode(0)).concat();
    assert_eq!(
        output.to_client,
        [announcement, transcript.tls_from(Side::Server)].concat()
    );
}
