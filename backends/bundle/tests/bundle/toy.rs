//! A policy of a few constraints that has the inputs of a real one.

use std::sync::LazyLock;

use zkmbc_backend::Backend;
use zkmbc_bundle::{Bundles, Delta, Error, Evidence, Parts, ProverBundle, Update, backends};
use zkmbc_ir::{Builder, Sort};
use zkmbc_r1cs::{Circuit, CostModel, Digest};
use zkmbc_sets::{CanonicalName, Forest, NameSet, Tree};
use zkmbc_statement::{
    Channel, Cipher, CircuitId, Coverage, Edition, Reads, RecordPublic, Scope, TrafficKey, input,
};

pub const CIPHER: Cipher = Cipher::ChaCha20;
pub const MAX_RECORD: usize = 8;

/// One pair for each backend.
pub static PAIRS: LazyLock<Vec<Bundles>> =
    LazyLock::new(|| backends().iter().map(|&it| build(parts(it))).collect());

pub fn record_id() -> CircuitId {
    CircuitId::record(CIPHER, MAX_RECORD)
}

/// Denies a record that starts with `banned`.
pub fn record_circuit(banned: u8) -> Circuit {
    deciding_circuit(input::COMMITMENT, MAX_RECORD, banned)
}

pub fn deciding_circuit(commitment: &str, length: usize, banned: u8) -> Circuit {
    let b = Builder::new();
    let fields = [input::CONTEXT, commitment, input::CIPHERTEXT, input::ROOTS];
    fields
        .iter()
        .for_each(|name| drop(b.public(name, Sort::Field, 1)));
    if commitment == input::COMMITMENT {
        b.public(input::SEQUENCE, Sort::BitVector(64), 1);
    }
    let plaintext = b.private(input::PLAINTEXT, Sort::BitVector(8), length);
    let allowed = b.not(b.eq(plaintext[0], b.byte(banned)));
    b.stage("check", || b.line(7, || b.assert("first byte", allowed)));
    zkmbc_lower::lower(&b.finish(), CostModel::default()).unwrap()
}

/// Holds unless the sequence number is 999.
pub fn pad_circuit() -> Circuit {
    let b = Builder::new();
    for name in [input::CONTEXT, input::COMMITMENT, input::PAD_COMMITMENT] {
        b.public(name, Sort::Field, 1);
    }
    let sequence = b.public(input::SEQUENCE, Sort::BitVector(64), 1)[0];
    b.assert("sequence", b.not(b.eq(sequence, b.bv(64, 999))));
    zkmbc_lower::lower(&b.finish(), CostModel::default()).unwrap()
}

/// Holds unless the offset is 999.
fn opening_circuit() -> Circuit {
    let b = Builder::new();
    b.public(input::CONTEXT, Sort::Field, 1);
    b.public(input::COMMITMENT, Sort::Field, 1);
    let offset = b.public(input::OFFSET, Sort::BitVector(16), 1)[0];
    b.assert("offset", b.not(b.eq(offset, b.bv(16, 999))));
    zkmbc_lower::lower(&b.finish(), CostModel::default()).unwrap()
}

pub fn forest(numbers: impl Iterator<Item = usize>) -> Forest {
    let names = numbers.map(|i| CanonicalName::parse(&format!("n{}.example", i * 7919)).unwrap());
    let allowed = NameSet::domains(names).complement();
    Forest::new(vec![Tree::build(&allowed, 5, &|_, _| ()).unwrap()])
}

pub fn parts(backend: &'static dyn Backend) -> Parts {
    Parts {
        name: "toy".to_owned(),
        text: "policy text".to_owned(),
        backend,
        scope: Scope::Port(853),
        channel: Channel::new(vec![CIPHER], MAX_RECORD, Coverage::EveryRecord),
        edition: Edition::NEWEST,
        reads: Reads::default(),
        circuits: vec![
            (CircuitId::opening(CIPHER), opening_circuit()),
            (record_id(), record_circuit(b'x')),
        ],
        forest: forest(0..20),
        list_key: None,
        evidence: vec![Evidence {
            name: "rule/eq".to_owned(),
            digest: Digest::of(b"rule"),
        }],
    }
}

pub fn build(parts: Parts) -> Bundles {
    Bundles::build(parts, None, &|_, _, _| ()).unwrap()
}

pub fn rebuild(parts: Parts, earlier: &Bundles) -> Bundles {
    Bundles::build(parts, Some(&earlier.prover), &|_, _, _| ()).unwrap()
}

pub fn update(pair: &Bundles, numbers: std::ops::Range<usize>) -> Update {
    pair.update("policy text", forest(numbers))
        .unwrap()
        .unwrap()
}

pub fn apply(delta: &Delta, bundle: &ProverBundle) -> Result<ProverBundle, Error> {
    delta.apply(bundle, &|_, _, _| ())
}

pub fn sealed(content: &[u8]) -> (RecordPublic, TrafficKey) {
    let key = TrafficKey::from_traffic_secret(CIPHER, &[7; 32]);
    (RecordPublic::sealing(&key, 3, content).unwrap(), key)
}

/// Proves a record with one pair's prover, and verifies it with another's verifier.
pub fn exchange(client: &Bundles, middlebox: &Bundles) -> Result<(), Error> {
    let (public, key) = sealed(b"fine");
    let proof = client.prover.prove_record(&public, &key)?;
    middlebox.verifier.verify_record(&public, &proof)
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, words: &str) {
    let message = result.err().expect("it succeeded").to_string();
    assert!(message.contains(words), "no {words:?} in: {message}");
}
