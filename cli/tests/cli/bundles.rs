//! `inspect` and `update`, on Spartan bundles of the DoT example: those need no slow setup.

use std::fs;
use std::sync::LazyLock;

use crate::Sandbox;

pub const POLICY: &str = "dot-blocklist.zkmb";
pub const PROVER: &str = "dot_blocklist.prover";
pub const VERIFIER: &str = "dot_blocklist.verifier";

pub fn compiled() -> Sandbox {
    static BUNDLES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
        let sandbox = Sandbox::new();
        sandbox
            .run(&["compile", POLICY, "--backend", "spartan"])
            .exits(0);
        pair(&sandbox)
    });
    let sandbox = Sandbox::new();
    sandbox.write(PROVER, &BUNDLES[0]);
    sandbox.write(VERIFIER, &BUNDLES[1]);
    sandbox
}

pub fn pair(sandbox: &Sandbox) -> [Vec<u8>; 2] {
    [PROVER, VERIFIER].map(|name| fs::read(sandbox.path(name)).unwrap())
}

pub fn inspect(sandbox: &Sandbox, file: &str) -> serde_json::Value {
    sandbox.run(&["inspect", file, "--json"]).exits(0).json()
}

#[test]
fn inspect_describes_both_bundles_alike() {
    let sandbox = compiled();
    (sandbox.run(&["inspect", VERIFIER]).exits(0))
        .prints("verifier bundle, format 1")
        .prints("scope         port 853")
        .prints("record-chacha20-255: ");
    let (prover, verifier) = (inspect(&sandbox, PROVER), inspect(&sandbox, VERIFIER));
    assert_eq!(
        (&prover["kind"], &prover["backend"]),
        (&"prover".into(), &"spartan".into())
    );
    for key in [
        "policy_digest",
        "text_digest",
        "setup_digest",
        "trees",
        "circuits",
        "evidence",
    ] {
        assert!(
            !prover[key].is_null() && prover[key] == verifier[key],
            "{key}"
        );
    }
    let evidence = prover["evidence"].as_array().unwrap();
    assert!(!evidence.is_empty() && evidence.iter().all(|it| it["proved"] == false));
    let text = sandbox.run(&["inspect", PROVER, "--text"]).exits(0).stdout;
    assert_eq!(text, sandbox.read(POLICY));
}

#[test]
fn inspect_says_what_is_wrong_with_a_file() {
    let sandbox = compiled();
    let [mut prover, _] = pair(&sandbox);
    let middle = prover.len() / 2;
    sandbox.write("short", &prover[..middle]);
    prover[middle] ^= 1;
    sandbox.write("flipped", prover);
    for (file, message) in [
        ("short", "short: the file is truncated"),
        ("flipped", "flipped: the file is damaged"),
        (POLICY, "not a zkmbc bundle"),
        ("absent", "absent: cannot read it"),
    ] {
        sandbox.run(&["inspect", file]).exits(2).complains(message);
    }
}

#[test]
fn a_bundles_text_cannot_steer_the_terminal_or_pass_for_another_policy() {
    let sandbox = compiled();
    let bundles = zkmbc_bundle::Bundles::open(sandbox.path(""), "dot_blocklist").unwrap();
    let text = sandbox.read(POLICY).replace("not in", "in") + "# \u{1b}[2J\u{202e}\n";
    let forest = bundles.prover.forest().unwrap().clone();
    let forged = bundles.update(&text, forest).unwrap().unwrap().bundles;
    forged.prover.write(sandbox.path("forged")).unwrap();
    (sandbox.run(&["inspect", "forged", "--text"]).exits(0)).prints("# \\u{1b}[2J\\u{202e}\n");
    (sandbox.run(&["inspect", "forged", "--verify"]).exits(2)).complains("does not match");
}

#[test]
fn updates_keep_the_keys_and_their_deltas_bring_a_client_along() {
    let sandbox = compiled();
    let before = inspect(&sandbox, VERIFIER);
    fs::copy(sandbox.path(PROVER), sandbox.path("client.prover")).unwrap();
    sandbox.write("blocked.txt", sandbox.read("blocked.txt") + "new.example\n");
    (sandbox.run(&["update", POLICY]).exits(0)).prints("from list version 1 to 2: 1 change\n");
    sandbox.vary(POLICY, "help.ads", "support.ads");
    let report = sandbox.run(&["update", POLICY, "--json"]).exits(0).json();
    assert_eq!(report["policies"][0]["changes"], 2);

    let after = inspect(&sandbox, VERIFIER);
    assert_eq!(after["list_version"], 3);
    assert_ne!(after["trees"], before["trees"]);
    assert_eq!(after["policy_digest"], before["policy_digest"]);
    assert_eq!(after["setup_digest"], before["setup_digest"]);
    let [second, third] = ["dot_blocklist.2.delta", "dot_blocklist.3.delta"];
    assert!(inspect(&sandbox, second)["bytes"].as_u64().unwrap() < 1500);
    sandbox.run(&["inspect", third]).exits(0).prints("2 to 3");

    let apply = ["update", "client.prover", "--delta", third, second];
    sandbox
        .run(&apply[..4])
        .exits(2)
        .complains("apply the earlier deltas first");
    sandbox
        .run(&apply)
        .exits(0)
        .prints("from list version 1 to 3");
    assert!(fs::read(sandbox.path("client.prover")).unwrap() == pair(&sandbox)[0]);
    sandbox
        .run(&["inspect", "client.prover", "--verify"])
        .exits(0);
}

#[test]
fn an_update_that_is_needless_or_impossible_writes_nothing() {
    let sandbox = compiled();
    let before = pair(&sandbox);
    sandbox
        .run(&["update", POLICY])
        .exits(0)
        .prints("up to date");
    sandbox.vary(
        "check.zkmb",
        "not in blocked",
        "not in blocked and dot.qtype != TXT",
    );
    sandbox.vary("scope.zkmb", "port 853", "port 8853");
    for (args, message) in [
        (
            &["update", "check.zkmb"][..],
            "is not what the bundle was compiled with",
        ),
        (&["update", "scope.zkmb"], "run `zkmbc compile`"),
        (
            &["update", POLICY, "-o", "elsewhere"],
            "-o names the directory",
        ),
        (&["update", PROVER], "is a prover bundle, not a policy"),
        (
            &["update", PROVER, "--delta", VERIFIER],
            "a list delta is needed",
        ),
    ] {
        sandbox.run(args).exits(2).complains(message);
    }
    sandbox.write("dot_blocklist.7.delta", "");
    (sandbox.run(&["update", POLICY]).exits(2)).complains("older than what clients may hold");
    sandbox.write("blocked.txt", "<html>503</html>\n");
    sandbox
        .run(&["update", POLICY])
        .exits(2)
        .complains("web page");
    assert!(pair(&sandbox) == before);
    assert!(!sandbox.path("dot_blocklist.2.delta").exists());
}

#[test]
fn an_update_keeps_the_edition() {
    let sandbox = Sandbox::new();
    let policy = |name| {
        format!(
            "policy p {{ scope port 443 channel {{ cipher chacha20 max_record 40 }}
            check http.host in domains[\"{name}\"] }}"
        )
    };
    sandbox.write("p.zkmb", policy("a.example"));
    let compile = |edition| sandbox.run(&["compile", "p.zkmb", "--backend=spartan", edition]);
    compile("--edition=3").exits(2).complains("editions 1 to 2");
    compile("--edition=1")
        .exits(0)
        .complains("does not bind the server");
    sandbox.write("p.zkmb", policy("b.example"));
    sandbox.run(&["update", "p.zkmb"]).exits(0);
    let report = inspect(&sandbox, "p.prover");
    assert_eq!(
        (&report["edition"], &report["list_version"]),
        (&1.into(), &2.into())
    );
}
