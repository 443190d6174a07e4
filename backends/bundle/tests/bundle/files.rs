use std::fs;

use serde_json::json;
use zkmbc_bundle::{Bundles, Delta, Kind, ProverBundle, VerifierBundle, backends};

use crate::raw::Raw;
use crate::toy::*;

fn verifier_bytes() -> Vec<u8> {
    PAIRS[0].verifier.to_bytes().unwrap()
}

#[test]
fn files_have_the_documented_layout() {
    let large = Raw::read(&verifier_bytes()).with_section(b"ZZZZ", 0, vec![9; 70_000]);
    for bytes in [verifier_bytes(), large.write()] {
        let bundle = VerifierBundle::from_bytes(bytes.clone()).unwrap();
        assert_eq!(bundle.size(), bytes.len() as u64);
        assert!(Raw::read(&bytes).write() == bundle.to_bytes().unwrap());
    }
    let mut padded = large.write();
    assert_eq!(padded.len(), 65_536 + 70_000);
    padded[65_535] = 1;
    assert_fails(VerifierBundle::from_bytes(padded), "damaged");
}

#[test]
fn each_kind_of_bad_file_has_its_own_message() {
    let good = verifier_bytes();
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, words) in [
        (b"policy p {}".to_vec(), "not a zkmbc bundle"),
        (
            with(8, 2),
            "format version 2, and this release reads up to 1",
        ),
        (with(10, 9), "file kind 9, which only a newer release knows"),
        (with(15, 1), "more than 4096 sections"),
        (with(30, 1), "its header does not match its checksum"),
        (
            with(good.len() - 1, !good[good.len() - 1]),
            "section VKEY 1 does not match",
        ),
        ([&good[..], b"\n"].concat(), "bytes follow its end"),
        (
            PAIRS[0].prover.to_bytes().unwrap(),
            "a prover bundle, and a verifier bundle is needed",
        ),
    ] {
        assert_fails(VerifierBundle::from_bytes(bytes), words);
    }
    for length in 0..good.len() {
        assert_fails(
            VerifierBundle::from_bytes(good[..length].to_vec()),
            "truncated",
        );
    }
    assert_fails(Delta::from_bytes(good), "a list delta is needed");
    assert_fails(
        VerifierBundle::open("absent.verifier"),
        "absent.verifier: cannot read it",
    );
    assert_fails(Kind::of(env!("CARGO_MANIFEST_DIR")), "not a regular file");
}

#[test]
fn a_manifest_that_makes_no_sense_is_refused() {
    let deep = (0..200).fold(json!("any"), |inner, _| json!({ "and": [inner] }));
    for (pointer, value, words) in [
        ("/name", json!("../../etc/x"), "the policy's name"),
        ("/backend", json!("plonk\n"), "the backend \"plonk\\n\""),
        (
            "/channel/max_record",
            json!(1u64 << 40),
            "allows no TLS record",
        ),
        (
            "/channel/ciphers",
            json!(["aes128"]),
            "lacks circuit opening-aes128",
        ),
        (
            "/channel/max_record",
            json!(7),
            "no place for circuit record-chacha20-8",
        ),
        ("/circuits/0/name", json!("pad"), "under another name"),
        (
            "/trees/0/root",
            json!("ff".repeat(32)),
            "not a field element",
        ),
        ("/edition", json!(3), "needs edition 3"),
        ("/edition", json!(0), "editions 1 to 2"),
        (
            "/circuits/0/interface/inputs/0/name",
            json!("inner_states"),
            "its opening has no disclosure",
        ),
        ("/scope", deep, "recursion limit"),
        ("/text", json!(" ".repeat(16 << 20)), "larger than 16 MiB"),
    ] {
        let raw = Raw::read(&verifier_bytes());
        let raw = raw.with_manifest(|json| *json.pointer_mut(pointer).unwrap() = value);
        assert_fails(VerifierBundle::from_bytes(raw.write()), words);
    }
}

#[test]
fn what_a_newer_release_adds_is_kept_or_refused_as_it_asks() {
    let extend = |bytes: Vec<u8>| {
        let raw = Raw::read(&bytes).with_section(b"NOTE", 0, b"kept".to_vec());
        let raw = raw.with_manifest(|json| {
            let mut future = json["circuits"][1].clone();
            (future["name"], future["id"]["role"]) = (json!("future-chacha20"), json!("future"));
            json["circuits"].as_array_mut().unwrap().push(future);
            json["signer"] = json!("kept too");
        });
        raw.write()
    };
    let newer = Bundles {
        prover: ProverBundle::from_bytes(extend(PAIRS[0].prover.to_bytes().unwrap())).unwrap(),
        verifier: VerifierBundle::from_bytes(extend(verifier_bytes())).unwrap(),
    };
    let digest = newer.prover.manifest().policy_digest();
    assert_ne!(digest, PAIRS[0].prover.manifest().policy_digest());
    assert_eq!(newer.prover.manifest().circuits.len(), 2);

    let updated = newer
        .update("policy text", forest(0..5))
        .unwrap()
        .unwrap()
        .bundles;
    exchange(&updated, &updated).unwrap();
    assert_eq!(updated.verifier.manifest().policy_digest(), digest);
    let mut raw = Raw::read(&updated.verifier.to_bytes().unwrap());
    assert_eq!(raw.section(b"NOTE", 0), b"kept");
    raw.with_manifest(|json| assert_eq!(json["signer"], "kept too"));

    let required = Raw::read(&verifier_bytes()).with_section(b"MUST", 1, Vec::new());
    assert_fails(
        VerifierBundle::from_bytes(required.write()),
        "needs section MUST 0",
    );
}

#[test]
fn a_stored_plan_must_be_the_one_that_an_older_manifest_yields() {
    let open = |change: fn(&mut serde_json::Value)| {
        VerifierBundle::from_bytes(Raw::read(&verifier_bytes()).with_manifest(change).write())
    };
    let older = open(|json| assert!(json.as_object_mut().unwrap().remove("plan").is_some()));
    assert_eq!(older.unwrap().manifest(), PAIRS[0].verifier.manifest());
    assert_fails(
        open(|json| json["plan"]["coverage"] = json!("first_record")),
        "its plan is not that of its channel and circuits",
    );
    assert_fails(
        open(|json| json["plan"]["version"] = json!(2)),
        "a plan of version 2",
    );
}

#[test]
fn a_failed_write_leaves_the_earlier_pair_whole() {
    let folder = tempfile::tempdir().unwrap();
    let [prover, verifier] = PAIRS[0].write(folder.path()).unwrap();
    let before = fs::read(&prover).unwrap();
    fs::remove_file(&verifier).unwrap();
    fs::create_dir(&verifier).unwrap();
    assert_fails(PAIRS[1].write(folder.path()), "toy.verifier");
    assert!(fs::read(&prover).unwrap() == before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn bundles_of_two_setups_are_not_a_pair() {
    let folder = tempfile::tempdir().unwrap();
    let [prover, _] = PAIRS[0].write(folder.path()).unwrap();
    build(parts(backends()[0])).prover.write(prover).unwrap();
    assert_fails(
        Bundles::open(folder.path(), "toy"),
        "not compiled or updated together",
    );
}

#[test]
fn an_open_bundle_survives_replacement_and_notices_overwriting() {
    let folder = tempfile::tempdir().unwrap();
    let [path, _] = PAIRS[0].write(folder.path()).unwrap();
    let open = Bundles::open(folder.path(), "toy").unwrap();
    PAIRS[1].write(folder.path()).unwrap();
    exchange(&open, &PAIRS[0]).unwrap();

    let open = ProverBundle::open(&path).unwrap();
    fs::write(&path, vec![0; open.size() as usize]).unwrap();
    assert_fails(open.prepare(), "overwritten while it was open");
    assert_fails(open.to_bytes(), "overwritten while it was open");
}

#[test]
fn pieces_make_up_the_file_even_after_it_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("toy.prover");
    let raw = Raw::read(&PAIRS[0].prover.to_bytes().unwrap());
    let file = raw.with_section(b"ZZZZ", 0, vec![9; 70_000]).write();
    fs::write(&path, &file).unwrap();
    let open = ProverBundle::open(&path).unwrap();
    PAIRS[1].prover.write(&path).unwrap();
    for length in [97, 65_536, usize::MAX] {
        let offsets = (0..open.size()).step_by(length);
        assert!(
            offsets
                .flat_map(|at| open.read_at(at, length).unwrap())
                .eq(file.iter().copied())
        );
    }
    assert!(open.read_at(u64::MAX, 9).unwrap().is_empty());
    assert_ne!(open.checksum(), PAIRS[0].prover.checksum());
}
