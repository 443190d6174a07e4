//! The backend that stands in for proofs in tests: it judges as they do, and no product has it.

use std::process::Command;

use zkmbc_statement::{Cipher, RecordPublic, TrafficKey};

use crate::cheating::cheater::{force, query};
use crate::harness::*;

#[test]
fn it_accepts_only_a_satisfied_circuit_under_the_same_public_inputs() {
    let _turn = turn();
    let bundles = bundles::small_dot(STAND_IN).open();
    let manifest = bundles.prover.manifest();
    let key = TrafficKey::from_traffic_secret(Cipher::ChaCha20, &[7; 32]);
    let verifies = |name, sequence| {
        let mut public = RecordPublic::sealing(&key, 0, &query(name)).unwrap();
        let id = manifest.record_circuit(key.cipher(), public.ciphertext.len());
        let channel = manifest.channel.with_max_record(id.max_record.unwrap());
        let inputs = public.witness(&channel, manifest.context(), &manifest.roots(), &key);
        let (proof, _) = force(&bundles.prover, id, &inputs.unwrap());
        public.sequence = sequence;
        bundles.verifier.verify_record(&public, &proof).is_ok()
    };
    assert!(verifies(ALLOWED, 0));
    assert!(!verifies(ALLOWED, 1));
    assert!(!verifies(BLOCKED, 0));
}

#[test]
fn no_flag_names_it_even_in_a_binary_that_has_it() {
    let listed = zkmbc_bundle::backends().iter();
    assert!(listed.map(|it| it.name()).all(|name| name != STAND_IN));
    for command in [
        &["compile", "policy.zkmb", "--backend"][..],
        &["demo", "--backend"],
        &["bench", "--backend"],
        &["eval", "policy.zkmb", "--dot", ALLOWED, "--engine"],
        &["conformance", "--engine"],
    ] {
        let refusal = zkmbc(command).arg(STAND_IN).output().unwrap();
        assert_eq!(refusal.status.code(), Some(2));
        assert_contains(
            &String::from_utf8_lossy(&refusal.stderr),
            &format!("invalid value '{STAND_IN}'"),
        );
        let help = stdout(&mut zkmbc([command[0], "--help"]));
        assert!(!help.contains(STAND_IN), "{help}");
    }
}

#[test]
fn only_dev_dependencies_turn_its_feature_on() {
    let is_on = |edges| {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--frozen", "--edges", edges, "--format", "{f}"]);
        stdout(tree.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))).contains(STAND_IN)
    };
    assert!(!is_on("no-dev"));
    assert!(is_on("normal,dev"));
}
