//! Cheating with HTTP/2's frames, and with the choice of version.

use zkmbc_parsers::example;
use zkmbc_parsers::http2::{Control, Post};
use zkmbc_statement::{RecordPublic, TrafficKey};
use zkmbc_wire::Frame;

use super::cheater::{Stage, force, query};
use crate::harness::recorder::Recorder;
use crate::harness::{ALLOWED, BLOCKED, bundles};

fn post(name: &str, stream: u32) -> Vec<u8> {
    let post = Post {
        authority: "a".into(),
        path: "/q".into(),
        message: query(name).split_off(2),
        states_length: true,
    };
    post.record(
        stream,
        Control {
            greeting: stream == 1,
            ..Control::default()
        },
    )
}

/// A proof for the circuit of that version, and the record, and whether the witness holds.
fn proved(
    stage: &Stage,
    key: &TrafficKey,
    sequence: u64,
    content: &[u8],
    http2: bool,
) -> ([Vec<u8>; 2], bool) {
    let (bundle, public) = (
        &stage.bundles.prover,
        RecordPublic::sealing(key, sequence, content).unwrap(),
    );
    let manifest = bundle.manifest();
    let id = manifest
        .record_circuit(key.cipher(), content.len())
        .over_http2(http2);
    let channel = manifest.channel.with_max_record(id.max_record.unwrap());
    let (proof, holds) = force(
        bundle,
        id,
        &public
            .witness(&channel, manifest.context(), &manifest.roots(), key)
            .unwrap(),
    );
    (
        [
            Frame::Record(stage.wrap(proof)).encode(0),
            key.seal(sequence, content).unwrap(),
        ],
        holds,
    )
}

#[test]
fn only_the_strict_subset_passes() {
    let stage = Stage::with(|| bundles::doh("spartan"), Recorder::start());
    let honest = post(ALLOWED, 3);
    let mut table_entry = honest.clone();
    table_entry[11] = 0x44;
    let mut continued = honest.clone();
    let data = 9 + usize::from(honest[2]);
    continued[4] = 0;
    continued.splice(data..data, [0, 0, 1, 9, 4, 0, 0, 0, 3, 0xbe]);
    // A proxy that believed this length would find a second request in the rest.
    let mut false_length = honest.clone();
    false_length[data - 2] -= 1;
    // Its proof is true, but of the circuit for HTTP/1.1, which the hello ruled out.
    let old = example("doh", &[ALLOWED.to_owned()]).unwrap();
    for (content, http2) in [
        (post(BLOCKED, 3), true),
        (table_entry, true),
        (continued, true),
        (false_length, true),
        (post(ALLOWED, 1), true),
        (old, false),
    ] {
        let mut cheater = stage.after_finished();
        cheater.open();
        let ([frame, record], _) = proved(&stage, cheater.key(), 0, &post(ALLOWED, 1), true);
        cheater.delivers(&[&frame[..], &record].concat(), &record, &post(ALLOWED, 1));
        let (bytes, holds) = proved(&stage, cheater.key(), 1, &content, http2);
        assert_eq!(holds, !http2);
        cheater.expect_refusal(&bytes.concat(), "the proof of record 1 does not verify");
    }
}
