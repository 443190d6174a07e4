use zkmbc_bundle::{Bundles, Denial, Error, ProverBundle, backend, backends};
use zkmbc_statement::{Cipher, Opening, Scope};

use crate::raw::Raw;
use crate::toy::*;

#[test]
fn bundles_from_disk_prove_and_verify_on_every_backend() {
    for pair in &*PAIRS {
        let folder = tempfile::tempdir().unwrap();
        pair.write(folder.path().join("new")).unwrap();
        let read = Bundles::open(folder.path().join("new"), "toy").unwrap();
        assert_eq!(read.prover.manifest(), pair.prover.manifest());
        read.prover.prepare().unwrap();
        exchange(&read, &read).unwrap();

        let Opening {
            mut public, secret, ..
        } = Opening::sample(CIPHER, 1);
        let proof = read.prover.prove_opening(&public, &secret).unwrap();
        assert!(proof.len() <= read.verifier.max_proof_len().unwrap());
        read.verifier.verify_opening(&public, &proof).unwrap();
        public.offset = 999;
        assert!(read.verifier.verify_opening(&public, &proof).is_err());
        assert_fails(
            read.prover.prove_opening(&public, &secret),
            "does not satisfy",
        );
    }
}

#[test]
fn a_denied_record_gets_its_reason_and_no_proof() {
    let prove = |content: &[u8]| {
        let (public, key) = sealed(content);
        let checked = PAIRS[0].prover.check_record(&public, &key);
        assert!(matches!(checked, Err(Error::Denied(_))));
        match PAIRS[0].prover.prove_record(&public, &key) {
            Err(Error::Denied(denial)) => denial,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(
        prove(b"x").to_string(),
        "stage check, policy line 7: first byte"
    );
    assert!(matches!(
        prove(b"far too long"),
        Denial::TooLong { length: 12, .. }
    ));
}

#[test]
fn a_cipher_without_a_circuit_is_refused() {
    let (mut public, _) = sealed(b"fine");
    public.cipher = Cipher::Aes128;
    let verified = PAIRS[0].verifier.verify_record(&public, &[]);
    assert_fails(verified, "no circuit record-aes128-8");
}

#[test]
fn the_same_keys_verify_nothing_under_another_name_scope_or_list_version() {
    for (pair, &backend) in PAIRS.iter().zip(backends()) {
        exchange(pair, &rebuild(parts(backend), pair)).unwrap();
        let (mut renamed, mut rescoped) = (parts(backend), parts(backend));
        renamed.name = "other".to_owned();
        rescoped.scope = Scope::Any;
        let next = pair.update("other text", forest(0..20)).unwrap().unwrap();
        let second = pair.clone().at_list_version(2).unwrap();
        for (pair, other) in [
            (&second, rebuild(renamed, pair)),
            (&second, rebuild(rescoped, pair)),
            (pair, next.bundles),
        ] {
            let [ours, theirs] = [pair, &other].map(|it| it.verifier.manifest());
            assert_eq!(ours.setup_digest(), theirs.setup_digest());
            assert_eq!(ours.roots(), theirs.roots());
            exchange(&other, &other).unwrap();
            assert_fails(exchange(pair, &other), "does not verify");
        }
    }
}

#[test]
fn a_client_with_its_own_list_is_refused() {
    for (pair, &backend) in PAIRS.iter().zip(backends()) {
        let mut own = parts(backend);
        own.forest = forest(0..0);
        let raw = Raw::read(&rebuild(own, pair).prover.to_bytes().unwrap());
        let raw = raw.with_manifest(|json| json["list_version"] = 1.into());
        let cheat = Bundles {
            prover: ProverBundle::from_bytes(raw.write()).unwrap(),
            verifier: pair.verifier.clone(),
        };
        assert_eq!(
            cheat.prover.manifest().context(),
            pair.verifier.manifest().context()
        );
        assert_fails(exchange(&cheat, pair), "does not verify");
    }
}

#[test]
fn only_changed_circuits_get_new_keys() {
    let groth16 = backend("groth16").unwrap();
    let earlier = build(parts(groth16));
    let mut changed = parts(groth16);
    changed.circuits[1].1 = record_circuit(b'y');
    changed.forest = forest(0..21);
    let later = rebuild(changed, &earlier);
    let [before, after] = [&earlier, &later].map(|it| it.verifier.manifest());
    let kept = |i: usize| {
        before.circuits[i].verifying_key_digest == after.circuits[i].verifying_key_digest
    };
    assert_eq!((kept(0), kept(1), after.list_version), (true, false, 2));
    exchange(&later, &later).unwrap();

    let spartan = rebuild(parts(backend("spartan").unwrap()), &earlier);
    exchange(&spartan, &spartan).unwrap();
    assert_fails(backend("plonk"), "this release has groth16, spartan");
}

#[test]
fn a_policy_has_one_digest_across_setups() {
    let again = build(parts(backends()[0]));
    let [first, second] = [&PAIRS[0], &again].map(|it| it.prover.manifest());
    assert_eq!(first.policy_digest(), second.policy_digest());
    assert_ne!(first.setup_digest(), second.setup_digest());
}

#[test]
fn a_circuit_or_tree_that_the_digests_do_not_cover_is_never_used() {
    let mut other = parts(backends()[0]);
    other.circuits[1].1 = record_circuit(b'y');
    other.forest = forest(0..19);
    let mut other = Raw::read(&build(other).prover.to_bytes().unwrap());
    let honest = Raw::read(&PAIRS[0].prover.to_bytes().unwrap());
    let mut swapped = |tag, index| {
        let mut raw = honest.clone();
        *raw.section(tag, index) = other.section(tag, index).clone();
        raw
    };
    let revealing = honest.clone().with_manifest(|json| {
        json["circuits"][1]["interface"]["inputs"][5]["public"] = true.into();
    });
    let (public, key) = sealed(b"fine");
    for (raw, words) in [
        (swapped(b"CIRC", 1), "is not its manifest's circuit"),
        (swapped(b"TREE", 0), "tree 0 is not its manifest's"),
        (swapped(b"VKEY", 1), "verifying key of record-chacha20-8"),
        (swapped(b"PKEY", 1), ""),
        (revealing, "is not its manifest's circuit"),
    ] {
        let bundle = ProverBundle::from_bytes(raw.write());
        assert_fails(bundle.and_then(|it| it.prove_record(&public, &key)), words);
    }
}

#[test]
fn recompiled_circuits_replace_the_stored_ones_only_if_all_match() {
    let mut raw = Raw::read(&PAIRS[0].prover.to_bytes().unwrap());
    raw.section(b"CIRC", 1).clear();
    let bundle = ProverBundle::from_bytes(raw.write()).unwrap();
    let circuits = parts(backends()[0]).circuits;
    let mut different = circuits.clone();
    different[1].1 = record_circuit(b'y');
    assert_fails(bundle.adopt(different), "circuit record-chacha20-8 is not");
    assert_fails(bundle.adopt(circuits[..1].to_vec()), "the list of circuits");

    let (public, key) = sealed(b"fine");
    assert_fails(bundle.prove_record(&public, &key), "damaged");
    bundle.adopt(circuits).unwrap();
    bundle.prove_record(&public, &key).unwrap();
}

#[test]
fn nothing_is_shown_that_the_circuit_would_pass_over() {
    let (mut public, key) = sealed(b"fine");
    let proof = PAIRS[0].prover.prove_record(&public, &key).unwrap();
    public.shown.memory = Some(zkmbc_statement::Step {
        before: 0.into(),
        after: 1.into(),
    });
    let verified = PAIRS[0].verifier.verify_record(&public, &proof);
    assert_fails(verified, "not what the policy asks for");
}
