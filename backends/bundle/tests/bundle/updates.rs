use serde_json::json;
use zkmbc_bundle::{Bundles, Delta, ProverBundle, VerifierBundle, backends};
use zkmbc_sets::{Forest, NameSet, Tree};

use crate::raw::Raw;
use crate::toy::*;

#[test]
fn a_delta_rebuilds_the_updated_bundle_byte_for_byte() {
    for pair in &*PAIRS {
        let folder = tempfile::tempdir().unwrap();
        let update = pair.update("new text", forest(5..30)).unwrap().unwrap();
        let [prover, _, delta] = update.write(folder.path()).unwrap();
        assert!(delta.ends_with("toy.2.delta"));

        let held = ProverBundle::from_bytes(pair.prover.to_bytes().unwrap()).unwrap();
        let applied = apply(&Delta::open(delta).unwrap(), &held).unwrap();
        assert!(applied.to_bytes().unwrap() == std::fs::read(prover).unwrap());
        let mut next = Bundles::open(folder.path(), "toy").unwrap();
        next.prover = applied;
        exchange(&next, &next).unwrap();

        let (before, after) = (pair.verifier.manifest(), next.verifier.manifest());
        assert_eq!((after.list_version, after.text.as_str()), (2, "new text"));
        assert_eq!(before.policy_digest(), after.policy_digest());
        assert_eq!(before.setup_digest(), after.setup_digest());
    }
}

#[test]
fn a_delta_holds_only_what_changed() {
    let large = update(&PAIRS[0], 0..10_000).bundles;
    let delta = update(&large, 3..10_002).delta;
    assert_eq!(delta.change(0).unwrap().len(), 5);
    assert!(delta.size() < 1200, "{}", delta.size());
}

#[test]
fn an_update_needs_a_change_and_trees_of_the_same_shape() {
    assert!(
        PAIRS[0]
            .update("policy text", forest(0..20))
            .unwrap()
            .is_none()
    );
    let deeper = Tree::build(&NameSet::everything(), 6, &|_, _| ()).unwrap();
    for trees in [vec![], vec![deeper]] {
        assert_fails(
            PAIRS[0].update("policy text", Forest::new(trees)),
            "depth of trees",
        );
    }
}

#[test]
fn a_delta_applies_to_its_base_alone() {
    let first = update(&PAIRS[0], 0..21);
    let second = update(&first.bundles, 0..22);
    let fork = update(&PAIRS[0], 1..20).bundles;
    let mut renamed = parts(backends()[0]);
    renamed.name = "other".to_owned();
    for (delta, pair, words) in [
        (
            &second.delta,
            &PAIRS[0],
            "has 1; apply the earlier deltas first",
        ),
        (&first.delta, &second.bundles, "has 3; it needs only later"),
        (&second.delta, &fork, "another list as version 2"),
        (&first.delta, &PAIRS[1], "another version of the policy"),
        (&first.delta, &build(parts(backends()[0])), "other keys"),
        (&first.delta, &build(renamed), "for policy toy, not other"),
    ] {
        assert_fails(apply(delta, &pair.prover), words);
    }
}

#[test]
fn a_delta_must_reach_its_roots_and_raise_the_version() {
    let honest = Raw::read(&update(&PAIRS[0], 0..21).delta.to_bytes().unwrap());
    let [mut emptied, mut replaced] = [honest.clone(), honest.clone()];
    *emptied.section(b"DIFF", 0) = NameSet::empty().to_bytes();
    *replaced.section(b"DIFF", 0) = NameSet::everything().to_bytes();
    let misled = honest
        .clone()
        .with_manifest(|json| json["text"] = json!("other"));
    let rolled_back = honest.with_manifest(|json| json["to_version"] = json!(1));
    for (raw, words) in [
        (emptied, "does not come to the root"),
        (replaced, "does not come to the root"),
        (misled, "does not lead to the bundle that it states"),
        (rolled_back, "does not raise the list version"),
    ] {
        let delta = Delta::from_bytes(raw.write());
        assert_fails(delta.and_then(|it| apply(&it, &PAIRS[0].prover)), words);
    }
}

#[test]
fn a_verifier_shares_the_keys_of_an_earlier_list_and_of_no_other_setup() {
    let reopened =
        |it: &Bundles| VerifierBundle::from_bytes(it.verifier.to_bytes().unwrap()).unwrap();
    let is_shared = |one: &VerifierBundle, other: &VerifierBundle| {
        let id = one.manifest().circuits[0].id;
        std::ptr::addr_eq(one.verifier(id).unwrap(), other.verifier(id).unwrap())
    };
    for (pair, other) in PAIRS.iter().zip(PAIRS.iter().rev()) {
        let (earlier, mut next) = (reopened(pair), update(pair, 5..30).bundles);
        let unrelated = reopened(other);
        assert!(!is_shared(
            &reopened(&next).sharing_keys_with(&unrelated),
            &unrelated
        ));
        next.verifier = reopened(&next).sharing_keys_with(&earlier);
        assert!(is_shared(&next.verifier, &earlier));
        exchange(&next, &next).unwrap();
        assert!(exchange(pair, &next).is_err());
    }
}
