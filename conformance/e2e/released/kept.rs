//! Small files that the release wrote.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use zkmbc_bundle::{PublicKey, SigningKey, VerifierBundle};
use zkmbc_lang::{Document, Policy};
use zkmbc_statement::{Edition, Role};

use super::EXAMPLES;
use crate::harness::*;

fn kept(name: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    root.join("conformance/compatibility/813ad31").join(name)
}

fn verifier(name: &str) -> VerifierBundle {
    VerifierBundle::open(kept(&format!("{name}.verifier"))).unwrap()
}

/// As a client rebuilds it.
fn policy(name: &str) -> Policy {
    zkmbc_driver::policy_of(verifier(name).manifest()).unwrap()
}

#[test]
fn edition_1_of_every_example_has_the_released_digests() {
    let _turn = turn();
    let mut lines = String::new();
    for backend in zkmbc_bundle::backends() {
        let (cost, mut shared) = (backend.cost_model(), HashMap::new());
        for (_, name, _) in EXAMPLES {
            let policy = policy(name);
            let ids = zkmbc_driver::circuit_ids(&policy, *backend).unwrap();
            let build = |&id| zkmbc_driver::circuit(&policy, id, cost).unwrap().digest();
            let digests: Vec<_> = (ids.par_iter())
                .map(|id| shared.get(id).copied().unwrap_or_else(|| build(id)))
                .collect();
            for (id, digest) in ids.into_iter().zip(digests) {
                lines += &format!("{} {name} {id} {digest}\n", backend.name());
                // These depend on nothing but their names.
                if id.role.is_opening() || id.role == Role::Pad {
                    shared.insert(id, digest);
                }
            }
        }
    }
    assert_eq!(lines, read(&kept("digests.txt")));
}

#[test]
fn a_released_bundle_tells_what_its_policy_reads() {
    for (_, name, _) in EXAMPLES {
        let bundle = verifier(name);
        let manifest = bundle.manifest();
        assert_eq!(manifest.edition, Edition::One);
        assert_eq!(manifest.reads, policy(name).reads, "{name}");
        assert!(bundle.signer().is_some() && !manifest.binds_server_name());
    }
}

#[test]
fn inspect_and_the_middlebox_name_the_weaknesses_that_touch_a_policy() {
    let folder = tempfile::tempdir().unwrap();
    stdout(zkmbc(["keygen", "key"]).current_dir(&folder));
    for (name, expected) in [
        ("dot_blocklist", &[][..]),
        ("http_firewall", &[]),
        ("doh_blocklist", &["DoH query into Host"]),
        ("http_uploads", &["`http.host`"]),
        ("school_library", &["`http.host`", "`http.path`"]),
        ("attest_balance", &["interim status"]),
    ] {
        let file = kept(&format!("{name}.verifier"));
        let line = "middlebox --check --listen 127.0.0.1:0 --attestor-key key --allow=127.0.0.1";
        let mut check = zkmbc(line.split(' '));
        let logged = check.arg(&file).current_dir(&folder).output().unwrap();
        assert!(logged.status.success());
        let logged = String::from_utf8(logged.stderr).unwrap();
        for said in [stdout(zkmbc(["inspect"]).arg(&file)), logged] {
            let remedies = said.matches("run `zkmbc compile` again").count();
            assert_eq!(remedies, expected.len(), "{said}");
            expected.iter().for_each(|it| assert_contains(&said, it));
        }
    }
}

#[test]
fn its_key_attestation_and_configuration_still_open() {
    let mut verify = zkmbc(["verify", "attestation.json", "--key", "throwaway.pub"]);
    verify.args(["--policy", "attest_balance.verifier"]);
    assert_contains(&stdout(verify.current_dir(kept(""))), "a-17");

    // A checkout does not keep a file private.
    let key = tempfile::NamedTempFile::new().unwrap();
    fs::write(&key, read(&kept("throwaway.key"))).unwrap();
    let public = PublicKey::from_argument(kept("throwaway.pub").to_str().unwrap());
    assert_eq!(
        SigningKey::read(key.path()).unwrap().public_key(),
        public.unwrap()
    );

    let mut check = zkmbc(["middlebox", "--check", "--config"]);
    assert_contains(&stdout(check.arg(kept("middlebox.toml"))), "is valid");
}

#[test]
fn edition_1_refuses_words_that_its_clients_cannot_read() {
    let text = "policy p { scope port 443 and address \"192.0.2.7\"
        channel { cipher aes128 max_record 99 server reverse_proxy } check http.host == \"a\" }";
    let policy = Document::parse("p.zkmb", text).unwrap().policies.remove(0);
    assert!(policy.in_edition(Edition::Two).is_ok());
    let refusal = policy.in_edition(Edition::One).unwrap_err();
    assert_contains(
        &refusal.errors()[0].to_string(),
        "cannot read `server reverse_proxy`",
    );
}
