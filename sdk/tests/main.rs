//! The library's defaults, against an administrator or an attestor's client that cheats.

mod attestations;

use std::path::Path;

use zkmbc_bundle::Bundles;
use zkmbc_sdk::attestation::{self, ExpectedPolicy};
use zkmbc_sdk::compile::{Loader, Options, compile};
use zkmbc_sdk::error::{AttestationError, ClientError};
use zkmbc_sdk::prove::{Prover, Trust, UncheckedBundle};
use zkmbc_sdk::{Error, PublicKey, SigningKey};

const POLICY: &str = r#"policy p {
    scope port 853
    channel { cipher chacha20 max_record 63 }
    check dot.qname not in domains["blocked.example"]
}"#;

/// An honest bundle, and one that has its circuits under the text of another policy.
fn honest_and_lying(folder: &Path) -> [UncheckedBundle; 2] {
    std::fs::write(folder.join("p.zkmb"), POLICY).unwrap();
    let policy = Loader::default().load(folder.join("p.zkmb"), &mut |_| ());
    let mut options = Options::default();
    options.backend = Some("spartan");
    compile(&policy.unwrap(), folder, &options).unwrap();

    let honest = Bundles::open(folder, "p").unwrap();
    let forest = honest.prover.forest().unwrap().clone();
    let lying = honest.update(
        &POLICY.replace("check ", "check dot.qtype != TXT and "),
        forest,
    );
    let lying = lying.unwrap().unwrap().bundles;
    [honest, lying].map(|it| UncheckedBundle::from_bytes(it.prover.to_bytes().unwrap()).unwrap())
}

#[track_caller]
fn assert_refused(outcome: Result<(), Error>, reason: &str) {
    match outcome {
        Err(Error::Client(ClientError::Bundle { cause, .. })) if cause.contains(reason) => {}
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_bundle_whose_circuits_are_not_its_texts_is_refused_by_default() {
    let folder = tempfile::tempdir().unwrap();
    let [honest, lying] = honest_and_lying(folder.path());
    let mismatch = "is not what the bundle was compiled with";

    let prover = Prover::new(Trust::default());
    prover.add(honest.clone()).unwrap();
    assert_refused(prover.add(lying.clone()), mismatch);

    // Skipping the check once leaves no trace that would let the bundle pass later.
    prover.dangerously_add_unchecked(lying.clone()).unwrap();
    assert_refused(prover.add(lying), mismatch);

    let pinning = |digest| Prover::new(Trust::new(Vec::new(), vec![digest]));
    assert_refused(pinning([0; 32]).add(honest.clone()), "not the pinned");
    let digest = honest.manifest().policy_digest();
    pinning(digest.0).add(honest).unwrap();
}

#[test]
fn an_attestation_holds_only_under_its_attestor_and_its_policy() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/compatibility/813ad31");
    let signed = attestation::read(kept.join("attestation.json")).unwrap();
    let attestor = PublicKey::read(kept.join("throwaway.pub")).unwrap();
    let verify = |key, file| {
        let policy = ExpectedPolicy::open(kept.join(file)).unwrap();
        attestation::verify(&signed, &key, &policy).map(drop)
    };

    verify(attestor, "attest_balance.verifier").unwrap();
    let stranger = SigningKey::generate().unwrap().public_key();
    assert!(matches!(
        verify(stranger, "attest_balance.verifier"),
        Err(Error::Attestation(AttestationError::Signer(_)))
    ));
    for other in ["dot_blocklist.verifier", "../../../examples/school.zkmb"] {
        assert!(matches!(
            verify(attestor, other),
            Err(Error::Attestation(AttestationError::Policy(_)))
        ));
    }
}

#[test]
fn an_attestation_that_fails_against_a_file_with_lists_points_to_the_bundle() {
    let released =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/compatibility/813ad31");
    let attestor = PublicKey::read(released.join("throwaway.pub")).unwrap();
    let signed = attestation::read(released.join("attestation.json")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (
        folder.path().join("p.zkmb"),
        POLICY.replace("policy p", "policy attest_balance"),
    );
    let with_list = text.replace(r#"["blocked.example"]"#, r#"("list.txt")"#);
    for (text, has_list) in [(text, false), (with_list, true)] {
        std::fs::write(&path, text).unwrap();
        let policy = ExpectedPolicy::open(&path).unwrap();
        let error = attestation::verify(&signed, &attestor, &policy).unwrap_err();
        assert_eq!(
            error.to_string().contains("one of its bundles"),
            has_list,
            "{error}"
        );
    }
}
