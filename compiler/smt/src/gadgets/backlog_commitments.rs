//! What the append and request circuits commit to. [`super::backlog`] proves the step between the
//! two states, with its guards, so these specifications call it.

use zkmbc_gadgets::backlog::{self, State};
use zkmbc_gadgets::{RecordTerms, bytes};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Channel, Cipher, Coverage, input};

use super::instance::Instance;
use super::pad::{chain, key_of};
use super::tls::commitment;
use super::{byte_at, cipher_stage, is, packed, same};
use crate::contract::{Contract, Digests, Gadget, Specification};

const PIECE: usize = 6;
/// It takes two packed elements.
const CAPACITY: usize = 36;
/// The backlog's part of the append circuit is the same under every cipher.
const CIPHER: Cipher = Cipher::ChaCha20;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: &str, build: fn(&Builder) -> Specification| {
        let name = format!("backlog/commitments of {name}, {CAPACITY} bytes");
        Gadget::new(name, "backlog", build)
            .abstracting("poseidon")
            .only_sound()
    };
    vec![
        gadget("append", append)
            .abstracting(cipher_stage(CIPHER))
            .mutating(|_| false),
        gadget("take", take).mutating(|guard| {
            guard.contains("backlog is the") || guard.contains("next commitment")
        }),
    ]
}

/// The record or the request.
fn piece(b: &Builder, circuit: &Instance) -> RecordTerms {
    let length = circuit.one(input::CONTENT_LENGTH);
    RecordTerms {
        bytes: circuit.all(input::PLAINTEXT),
        length,
        inside: bytes::prefix_mask(b, length, PIECE),
        truncated: b.bool(false),
    }
}

/// An empty backlog holds nothing, whatever elements the prover gives for it.
fn append(b: &Builder) -> Specification {
    let channel = Channel::new(vec![CIPHER], PIECE, Coverage::EveryRecord);
    let (circuit, ()) = Instance::new(b, |b| backlog::append(b, CIPHER, &channel, CAPACITY));
    let (length, record) = (circuit.one(input::BACKLOG_LENGTH), piece(b, &circuit));
    let held = |element| b.ite(is(b, length, 0), b.field(0.into()), element);
    let packed = Vec::from_iter(circuit.all(input::BACKLOG).into_iter().map(held));
    let before = State { length, packed };
    let after = backlog::extended(b, &before, &record, CAPACITY);
    let sealed = sealed(b, &circuit, &record);
    commits_to(b, circuit, [before, after], Some(sealed))
}

/// What a verifier sees of this record.
fn sealed(b: &Builder, circuit: &Instance, record: &RecordTerms) -> Digests {
    let key = key_of(circuit, CIPHER);
    let stream = key.keystream(b, circuit.one(input::SEQUENCE), PIECE + 1);
    let seen = |at: usize| {
        b.ite(
            record.inside[at],
            b.bv_xor(record.bytes[at], stream[at]),
            b.byte(0),
        )
    };
    let inputs = [input::COMMITMENT, input::CIPHERTEXT, input::TYPE_CIPHERTEXT];
    let values = vec![
        commitment(b, &key),
        packed(b, &Vec::from_iter((0..PIECE).map(seen)))[0],
        b.bv_xor(byte_at(b, &stream, record.length), b.byte(23)),
    ];
    (inputs.map(|it| circuit.one(it)).into(), values)
}

fn take(b: &Builder) -> Specification {
    let (circuit, _) = Instance::new(b, |b| backlog::take(b, PIECE, CAPACITY, 0));
    let (length, held) = (
        circuit.one(input::BACKLOG_LENGTH),
        circuit.all(input::BACKLOG),
    );
    let after = backlog::shortened(b, &held, length, &piece(b, &circuit));
    let packed = packed(b, &held);
    commits_to(b, circuit, [State { length, packed }, after], None)
}

/// A commitment is zero for an empty backlog, and otherwise the hash of its length and its bytes.
fn commits_to(
    b: &Builder,
    circuit: Instance,
    states: [State; 2],
    sealed: Option<Digests>,
) -> Specification {
    let commit = |(State { length, packed }, blinding): (State, Term)| {
        let hash = chain(b, blinding, &[vec![b.to_field(length)], packed].concat());
        b.ite(is(b, length, 0), b.field(0.into()), hash)
    };
    let blindings = circuit.all(input::BACKLOG_BLINDINGS);
    let expected = Vec::from_iter(states.into_iter().zip(blindings).map(commit));
    let shown = circuit.all(input::BACKLOG_COMMITMENTS);
    circuit.run();
    let digests = [0, 1].map(|i| (vec![shown[i]], vec![expected[i]]));
    Contract {
        given: Vec::new(),
        accepts: same(b, &shown, &expected),
        agrees: b.bool(true),
    }
    .with_digests(digests.into_iter().chain(sealed))
}
