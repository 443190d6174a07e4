//! A bundle whose policy reads a file of rules.

use zkmbc_bundle::ProofSystem;
use zkmbc_driver::{check_bundle, compile_for, policy_of, require_circuits_of};
use zkmbc_lang::{Document, Policy};
use zkmbc_lists::ListOptions;

const POLICY: &str = r#"policy p {
    scope port 443
    channel { cipher aes128 max_record 64 }
    check record.bytes not contains secrets("rules.toml")
}"#;

fn with_rule(regex: &str) -> Policy {
    let folder = tempfile::tempdir().unwrap();
    let rules = format!("[[rules]]\nid = 'a'\nregex = '{regex}'");
    std::fs::write(folder.path().join("rules.toml"), rules).unwrap();
    let document = Document::parse_in("p.zkmb", POLICY, Some(folder.path()));
    document.unwrap().policies.remove(0)
}

#[test]
fn a_client_checks_the_bundle_without_the_file() {
    let policy = with_rule(r"tok_\d{12}");
    let sets = policy.load_sets("".as_ref(), &ListOptions::default());
    let system = ProofSystem::QuickSilver;
    let bundles = compile_for(&policy, &sets.unwrap(), system, None, &|_, _, _| {}).unwrap();
    check_bundle(&bundles.prover).unwrap();
    let manifest = bundles.prover.manifest();
    assert_eq!(policy_of(manifest).unwrap().checks, policy.checks);
    assert!(require_circuits_of(&with_rule(r"tok_\d{13}"), manifest).is_err());
}
