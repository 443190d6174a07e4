//! `keygen`, `sign`, and the commands that take `--key`.

use std::fs;

use crate::Sandbox;
use crate::bundles::{POLICY, PROVER, VERIFIER, compiled, inspect, pair};

const DELTA: &str = "dot_blocklist.2.delta";

fn keygen(sandbox: &Sandbox, file: &str) -> String {
    sandbox
        .run(&["keygen", file])
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

#[test]
fn keygen_shows_only_the_public_key_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["keygen"]).exits(0);
    let secret = sandbox.read("admin.key");
    assert!(sandbox.read("admin.pub").ends_with(&run.stdout));
    assert!(!format!("{run:?}").contains(secret.lines().last().unwrap()));
    sandbox
        .run(&["keygen"])
        .exits(2)
        .complains("never overwritten");
    assert_eq!(sandbox.read("admin.key"), secret);
    sandbox.run(&["keygen", "absent/a.key"]).exits(0);
    assert!(sandbox.read("absent/a.pub").contains("ed25519:"));
    sandbox
        .run(&["keygen", "admin.key/a.key"])
        .exits(2)
        .complains("admin.key");
}

#[test]
fn signing_is_all_or_nothing_and_inspect_tells_who_signed() {
    let sandbox = compiled();
    let (before, key) = (pair(&sandbox), keygen(&sandbox, "admin.key"));
    for (args, complaint) in [
        (
            ["sign", PROVER, "blocked.txt", "--key", "admin.key"],
            "not a zkmbc bundle",
        ),
        (
            ["sign", PROVER, VERIFIER, "--key", "admin.pub"],
            "this is a public key",
        ),
    ] {
        sandbox.run(&args).exits(2).complains(complaint);
    }
    assert!(pair(&sandbox) == before);
    let signed_by = |key| sandbox.run(&["inspect", PROVER, "--signed-by", key]);
    signed_by("admin.pub")
        .exits(1)
        .prints("signed by     nobody");

    sandbox
        .run(&["sign", PROVER, VERIFIER, "--key", "admin.key"])
        .exits(0);
    signed_by("admin.pub").exits(0).prints(&key);
    assert_eq!(inspect(&sandbox, VERIFIER)["signer"], *key);
    keygen(&sandbox, "other.key");
    signed_by("other.pub")
        .exits(1)
        .complains("is not signed by");
    sandbox
        .run(&["sign", VERIFIER, "--key", "other.key"])
        .exits(0)
        .complains("pinned that key");
}

#[test]
fn a_signed_client_follows_only_a_signed_update() {
    let sandbox = compiled();
    keygen(&sandbox, "admin.key");
    (sandbox
        .run(&["update", POLICY, "--key", "admin.key"])
        .exits(0))
    .prints("up to date");
    fs::copy(sandbox.path(PROVER), sandbox.path("client.prover")).unwrap();
    sandbox.write("blocked.txt", "new.example\n");
    sandbox
        .run(&["update", POLICY])
        .exits(0)
        .complains("run `zkmbc sign`");

    let apply = ["update", "client.prover", "--delta", DELTA];
    sandbox.run(&apply).exits(2).complains("and is not signed");
    sandbox
        .run(&["sign", PROVER, DELTA, "--key", "admin.key"])
        .exits(0);
    sandbox.run(&apply).exits(0);
    assert!(fs::read(sandbox.path("client.prover")).unwrap() == pair(&sandbox)[0]);
}

#[test]
fn compiling_with_new_keys_does_not_take_the_list_version_back() {
    let sandbox = compiled();
    let key = keygen(&sandbox, "admin.key");
    sandbox.write("blocked.txt", "new.example\n");
    sandbox.run(&["update", POLICY]).exits(0);
    sandbox.vary(POLICY, "max_record 255", "max_record 60");
    let compile = [
        "compile",
        POLICY,
        "--backend",
        "spartan",
        "--new-keys",
        "--key",
        "admin.key",
    ];
    sandbox.run(&compile).exits(0).prints("at list version 3");
    assert_eq!(inspect(&sandbox, VERIFIER)["signer"], *key);
}
