//! Cheating with requests that span records or share them.

use zkmbc_statement::{Backlog, CircuitId, RecordPublic, TrafficKey};
use zkmbc_wire::Frame;

use super::HANDSHAKE;
use super::cheater::{Stage, force, query};
use crate::harness::recorder::Recorder;
use crate::harness::{ALLOWED, BLOCKED, bundles};

type Cheat<'a> = &'a dyn Fn(Stream) -> Vec<u8>;

/// Proves each step whether or not it holds, from record 1 on.
struct Stream<'a> {
    stage: &'a Stage,
    key: TrafficKey,
    backlog: Backlog,
    sequence: u64,
    bytes: Vec<u8>,
    records: Vec<u8>,
}

fn stage() -> Stage {
    Stage::with(|| bundles::dot_with("max_request 300"), Recorder::start())
}

impl<'a> Stream<'a> {
    fn new(stage: &'a Stage, key: &TrafficKey) -> Self {
        let backlog = Backlog::new(&stage.bundles.prover.manifest().channel).unwrap();
        Self {
            stage,
            key: key.clone(),
            backlog,
            sequence: 1,
            bytes: Vec::new(),
            records: Vec::new(),
        }
    }

    fn append_as(mut self, content: &[u8], inner_type: u8) -> Self {
        let (bundle, next) = (
            &self.stage.bundles.prover,
            self.backlog.with(content).unwrap(),
        );
        let (channel, record) = (
            &bundle.manifest().channel,
            self.key
                .seal_as(self.sequence, content, inner_type)
                .unwrap(),
        );
        let public = RecordPublic::new(
            self.key.cipher(),
            &record[5..],
            self.sequence,
            self.key.commitment(),
        )
        .unwrap();
        let inputs = self
            .backlog
            .append_witness(
                &next,
                &public,
                channel,
                bundle.manifest().context(),
                &self.key,
            )
            .unwrap();
        let (proof, _) = force(
            bundle,
            CircuitId::append(public.cipher, channel.max_record),
            &inputs,
        );
        self.bytes.extend(
            [
                Frame::append(&self.backlog.step_to(&next), self.stage.wrap(proof)).encode(0),
                record.clone(),
            ]
            .concat(),
        );
        self.records.extend(record);
        Self {
            backlog: next,
            sequence: self.sequence + 1,
            ..self
        }
    }

    fn append(self, content: &[u8]) -> Self {
        self.append_as(content, 23)
    }

    fn take(mut self, length: usize) -> Self {
        let (bundle, next) = (&self.stage.bundles.prover, self.backlog.without(length));
        let (manifest, most) = (
            bundle.manifest(),
            bundle.manifest().channel.longest_request(),
        );
        let inputs = self
            .backlog
            .request_witness(&next, most, manifest.context(), &manifest.roots())
            .unwrap();
        let (proof, _) = force(bundle, CircuitId::request(self.key.cipher(), most), &inputs);
        self.bytes
            .extend(Frame::request(&self.backlog.step_to(&next), self.stage.wrap(proof)).encode(0));
        Self {
            backlog: next,
            ..self
        }
    }
}

#[test]
fn pipelined_queries_pass_however_they_are_cut() {
    let (stage, one) = (stage(), query(ALLOWED).len());
    let (mut cheater, all) = (stage.after_honest_query(), query(ALLOWED).repeat(3));
    let (first, rest) = all.split_at(2 * one + 5);
    let stream = Stream::new(&stage, cheater.key())
        .append(first)
        .take(one)
        .take(one)
        .append(rest)
        .take(one);
    cheater.delivers(&stream.bytes, &stream.records, &all);
}

#[test]
fn no_part_of_a_denied_query_reaches_the_server() {
    let (stage, allowed, blocked) = (stage(), query(ALLOWED), query(BLOCKED));
    let (start, end) = blocked.split_at(20);
    let cheats: [(Cheat, &str); 5] = [
        (
            &|it| it.append(start).append(end).take(blocked.len()).bytes,
            "a request does not verify",
        ),
        // The record holds an allowed query too, whose proof is true.
        (
            &|it| {
                it.append(&[&allowed, start].concat())
                    .take(allowed.len())
                    .append(end)
                    .take(blocked.len())
                    .bytes
            },
            "a request does not verify",
        ),
        // A whole query by itself, but the end of another to the server.
        (
            &|it| {
                let it = it.append(start);
                [it.bytes, stage.proved(&it.key, 2, &allowed)].concat()
            },
            "goes on with an unfinished request",
        ),
        // The client forgets its backlog.
        (
            &|it| {
                let it = it.append(start);
                Stream {
                    backlog: it.backlog.without(20),
                    ..it
                }
                .append(&allowed)
                .take(allowed.len())
                .bytes
            },
            "record 2 does not verify",
        ),
        // A KeyUpdate in the middle of a query.
        (
            &|it| {
                it.append(&allowed[..5])
                    .append_as(&allowed[5..], HANDSHAKE)
                    .take(allowed.len())
                    .bytes
            },
            "record 2 does not verify",
        ),
    ];
    for (cheat, words) in cheats {
        let cheater = stage.after_honest_query();
        let bytes = cheat(Stream::new(&stage, cheater.key()));
        cheater.expect_refusal(&bytes, words);
    }
}

#[test]
fn without_max_request_a_record_is_one_request() {
    let stage = Stage::new("spartan");
    let cheater = stage.after_honest_query();
    let frame = Frame::Append {
        backlog: [0; 32],
        proof: stage.wrap(Vec::new()),
    };
    let record = cheater.key().seal(1, &query(BLOCKED)[..20]).unwrap();
    cheater.expect_refusal(&[frame.encode(0), record].concat(), "has no max_request");
}
