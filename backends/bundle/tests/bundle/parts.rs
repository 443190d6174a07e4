//! A Groth16 bundle in parts, from an honest middlebox and from a hostile one.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;
use zkmbc_bundle::{
    Bundles, Error, Part, ProverBundle, ReceivedPart, SigningKey, SplitBundle, backend,
};

use crate::raw::Raw;
use crate::toy::{self, PAIRS, assert_fails, record_id};

/// In pieces that end anywhere in a point.
fn fetch(split: &SplitBundle, number: u32) -> Vec<u8> {
    let (_, size, past_the_end) = split.read_at(number, u64::MAX, 100).unwrap();
    assert!(past_the_end.unwrap().is_empty());
    let piece = |offset| split.read_at(number, offset, 1001).unwrap().2.unwrap();
    let bytes = Vec::from_iter((0..size).step_by(1001).flat_map(piece));
    assert_eq!(bytes.len() as u64, size);
    bytes
}

fn split(whole: &ProverBundle) -> (SplitBundle, ProverBundle) {
    let split = SplitBundle::new(whole).unwrap();
    let core = ProverBundle::from_bytes(fetch(&split, Part::CORE)).unwrap();
    (split, core)
}

fn receive(part: Part, mut sent: &[u8]) -> Result<ReceivedPart, Error> {
    part.receive(&mut sent, &std::env::temp_dir())
}

fn record_key(core: &ProverBundle) -> Part {
    let is_it = |it: &Part| it.is_key && it.circuit == record_id();
    core.missing_parts().into_iter().find(is_it).unwrap()
}

#[test]
fn the_parts_of_a_signed_bundle_give_back_its_very_bytes() {
    let key = SigningKey::generate().unwrap();
    let whole = PAIRS[0].prover.signed(&key);
    let (split, mut bundle) = split(&whole);
    assert_eq!(bundle.missing_parts().len(), 4);
    for part in bundle.missing_parts() {
        bundle = ProverBundle::from_bytes(bundle.to_bytes().unwrap()).unwrap();
        bundle.require_signer(&key.public_key()).unwrap();
        let sent = fetch(&split, part.number());
        assert_eq!(split.read_at(part.number(), 0, 0).unwrap().0, part.name());
        assert!(sent.len() as u64 <= bundle.max_size_of(&part).unwrap());
        bundle = bundle.with_parts(&[receive(part, &sent).unwrap()]);
    }
    assert!(bundle.to_bytes().unwrap() == whole.to_bytes().unwrap());
    assert!(split.read_at(5, 0, 1).is_none());
}

#[test]
fn a_packed_key_has_half_the_bytes_of_its_points() {
    let (split, core) = split(&PAIRS[0].prover);
    let mut raw = Raw::read(&PAIRS[0].prover.to_bytes().unwrap());
    let packed = fetch(&split, record_key(&core).number());
    assert!(packed.len() * 100 < raw.section(b"PKEY", 1).len() * 51);
}

#[test]
fn a_bundle_of_another_backend_travels_whole_and_may_leave_nothing_out() {
    let whole = &PAIRS[1].prover;
    assert_eq!(split(whole).1.checksum(), whole.checksum());
    let mut raw = Raw::read(&whole.to_bytes().unwrap());
    raw.leave_out(b"PKEY");
    assert_fails(ProverBundle::from_bytes(raw.write()), "leaves out");
}

impl Raw {
    fn leave_out(&mut self, tag: &[u8; 4]) {
        let section = self.sections.iter_mut().find(|it| it.tag == *tag).unwrap();
        (section.flags, section.bytes) = (3, Vec::new());
    }
}

#[test]
fn only_circuits_and_proving_keys_may_be_left_out_and_their_checksums_are_signed() {
    let signed = PAIRS[0].prover.signed(&SigningKey::generate().unwrap());
    for (tag, words) in [
        (b"MNFT", "newer release"),
        (b"VKEY", "newer release"),
        (b"TREE", "newer release"),
        (b"SIGN", "newer release"),
        (b"PKEY", "signature does not hold"),
        (b"CIRC", "signature does not hold"),
    ] {
        let mut raw = Raw::read(&signed.to_bytes().unwrap());
        raw.leave_out(tag);
        assert_fails(ProverBundle::from_bytes(raw.write()), words);
    }
}

#[test]
fn a_changed_part_is_refused() {
    let (split, core) = split(&PAIRS[0].prover);
    let mut rng = ChaCha20Rng::seed_from_u64(1);
    for part in core.missing_parts() {
        let sent = fetch(&split, part.number());
        assert!(receive(part, &[&sent[..], &[0]].concat()).is_err());
        for _ in 0..25 {
            let (mut changed, at) = (sent.clone(), rng.gen_range(0..sent.len()));
            changed[at] ^= 1 << rng.gen_range(0..8);
            assert!(receive(part, &changed).is_err(), "{part}, byte {at}");
            assert!(receive(part, &sent[..at]).is_err(), "{part}, {at} bytes");
        }
    }
}

#[test]
fn a_hostile_packed_key_is_refused_by_its_fault() {
    let (split, core) = split(&PAIRS[0].prover);
    let part = record_key(&core);
    let sent = fetch(&split, part.number());
    let with = |at: usize, bytes: &[u8]| [&sent[..at], bytes, &sent[at + bytes.len()..]].concat();
    let endless = |counts: [u32; 3]| counts.map(u32::to_le_bytes).concat();
    for (changed, words) in [
        (with(0, &[2]), "its version is 2"),
        (with(8, &[0xff; 32]), "not canonical"),
        // No point has x = 0, as 3 is no square.
        (with(8, &[0; 32]), "off the curve"),
        // The first point's negative.
        (with(39, &[sent[39] ^ 0x80]), "does not match its checksum"),
        (endless([1, u32::MAX, 0]), "cut short"),
        (endless([1, 0, u32::MAX]), "too long"),
    ] {
        assert_fails(receive(part, &changed), words);
    }
}

#[test]
fn a_bundle_proves_with_the_keys_that_it_has_and_takes_deltas() {
    let key = SigningKey::generate().unwrap();
    let pair = PAIRS[0].signed(&key);
    let (split, core) = split(&pair.prover);
    core.adopt(toy::parts(backend("groth16").unwrap()).circuits)
        .unwrap();
    let keyless = core.with_adopted_circuits();
    assert!(keyless.missing_parts().iter().all(|it| it.is_key));
    keyless.prepare().unwrap();
    assert_fails(keyless.prover(record_id()), "leaves out section PKEY 1");
    assert_fails(SplitBundle::new(&keyless), "a client's own copy");

    let part = record_key(&keyless);
    let received = receive(part, &fetch(&split, part.number())).unwrap();
    let update = toy::update(&pair, 0..21).signed(&key);
    let next = toy::apply(&update.delta, &keyless.with_parts(&[received])).unwrap();
    let client = Bundles {
        prover: ProverBundle::from_bytes(next.to_bytes().unwrap()).unwrap(),
        ..update.bundles.clone()
    };
    assert_eq!(client.prover.missing_parts().len(), 1);
    client.prover.require_signer(&key.public_key()).unwrap();
    toy::exchange(&client, &update.bundles).unwrap();
}

#[test]
fn a_new_bundle_takes_only_the_same_parts_from_an_earlier_one() {
    let mut parts = toy::parts(backend("groth16").unwrap());
    parts.circuits[1].1 = toy::record_circuit(b'y');
    let (_, core) = split(&toy::rebuild(parts, &PAIRS[0]).prover);
    let missing = core.with_parts_of(&PAIRS[0].prover).missing_parts();
    let circuits = Vec::from_iter(missing.iter().map(|it| it.circuit));
    assert_eq!(circuits, [record_id(); 2]);
}
