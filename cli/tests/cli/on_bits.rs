//! The commands, on a policy with no `channel` and its bundles for QuickSilver.

use std::fs;

use crate::Sandbox;
use crate::bundles::inspect;

const POLICY: &str = "policy dns {
    scope port 853
    check dot.qname not in domains(\"blocked.txt\")
}";

fn with_policy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("dns.zkmb", POLICY);
    sandbox
}

#[test]
fn a_changed_list_gets_a_new_salt_and_its_delta_brings_a_client_along() {
    let sandbox = with_policy();
    (sandbox.run(&["compile", "dns.zkmb"]).exits(0)).prints(" bits\n");
    fs::copy(sandbox.path("dns.prover"), sandbox.path("client.prover")).unwrap();
    let salt = || {
        let bundle = zkmbc_bundle::VerifierBundle::open(sandbox.path("dns.verifier")).unwrap();
        bundle.manifest().trees[0].salt.unwrap()
    };
    let (before, first_salt) = (inspect(&sandbox, "dns.verifier"), salt());
    assert_eq!(before["backend"], "quicksilver");
    sandbox.run(&["update", "dns.zkmb"]).exits(0);
    assert_eq!(salt(), first_salt);

    sandbox.write("blocked.txt", sandbox.read("blocked.txt") + "new.example\n");
    (sandbox.run(&["diff", "dns.prover", "dns.zkmb"]).exits(0))
        .prints("+ new.example and everything below it")
        .prints("setup: not needed");
    (sandbox.run(&["update", "dns.zkmb"]).exits(0)).prints("from list version 1 to 2: 1 change\n");
    assert_ne!(salt(), first_salt);
    let after = inspect(&sandbox, "dns.verifier");
    assert_eq!(after["policy_digest"], before["policy_digest"]);
    (sandbox.run(&["update", "client.prover", "--delta", "dns.2.delta"])).exits(0);
    let [ours, theirs] =
        ["dns.prover", "client.prover"].map(|it| fs::read(sandbox.path(it)).unwrap());
    assert!(ours == theirs);
    (sandbox.run(&["inspect", "client.prover", "--verify"])).exits(0);

    sandbox.vary("dns.zkmb", "not in", "in");
    (sandbox.run(&["update", "dns.zkmb"]).exits(2)).complains("compile");
    let export = ["export", "dns.prover", "--dot", "example.org"];
    sandbox.run(&export).exits(2).complains("quicksilver");
}

#[test]
fn eval_and_stats_know_the_backend() {
    let sandbox = with_policy();
    for (name, status) in [("www.example.org", 0), ("www.blocked.example", 1)] {
        let line = [
            "eval",
            "dns.zkmb",
            "--engine",
            "quicksilver",
            "--json",
            "--dot",
            name,
        ];
        assert_eq!(
            sandbox.run(&line).exits(status).json()["agrees_with_reference"],
            true
        );
    }
    let report = sandbox
        .run(&["stats", "dns.zkmb", "--json"])
        .exits(0)
        .json();
    assert_eq!(report["backend"], "quicksilver");
    let circuits = report["circuits"].as_array().unwrap();
    assert_eq!(circuits.len(), 12);
    for circuit in circuits {
        let stages = circuit["stages"].as_object().unwrap().values();
        let total: u64 = stages.map(|it| it.as_u64().unwrap()).sum();
        assert_eq!(circuit["constraints"], total);
    }
}

#[test]
fn what_has_no_form_on_bits_is_refused_with_the_backends_that_have_it() {
    let sandbox = Sandbox::new();
    for policy in [
        "private-blocklist.zkmb",
        "http-uploads.zkmb",
        "attest-balance.zkmb",
    ] {
        let run = sandbox.run(&["compile", policy, "--backend", "quicksilver"]);
        run.exits(2).complains("spartan");
    }
}
