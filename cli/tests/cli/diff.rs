use serde_json::json;

use crate::Sandbox;

const OLD: &str = "dot-blocklist.zkmb";

#[test]
fn layout_and_names_of_sets_make_no_difference() {
    let sandbox = Sandbox::new();
    let text = sandbox
        .read(OLD)
        .replace("set blocked", "\n\nset listed")
        .replace("in blocked", "in listed");
    sandbox.write("new.zkmb", text);
    sandbox
        .run(&["diff", "--exit-code", OLD, "new.zkmb"])
        .exits(0)
        .prints("no difference");
}

#[test]
fn a_new_list_shows_the_names_that_change_sides_and_needs_no_setup() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "next.txt",
        sandbox
            .read("blocked.txt")
            .replace("forbidden", "example.org"),
    );
    sandbox.vary("new.zkmb", "blocked.txt", "next.txt");
    let run = sandbox.run(&["diff", OLD, "new.zkmb"]).exits(0);
    run.prints("+ example.org and everything below it")
        .prints("except ads.example.org")
        .prints("- forbidden and everything below it")
        .prints("each allows records that the other denies")
        .prints("setup: not needed");

    let report = sandbox
        .run(&[
            "diff",
            "--json",
            "--exit-code",
            "--limit",
            "1",
            OLD,
            "new.zkmb",
        ])
        .exits(1)
        .json();
    let joined = json!({ "count": 2, "entries": [{ "name": "example.org", "extent": "domain", "exception": false }] });
    assert_eq!(report["sets"][0]["joined"], joined);
}

#[test]
fn a_new_check_is_stricter_on_a_request_that_eval_confirms() {
    let sandbox = Sandbox::new();
    sandbox.vary(
        "new.zkmb",
        "not in blocked",
        "not in blocked check dot.qtype != TXT",
    );
    let report = sandbox
        .run(&["diff", "--json", OLD, "new.zkmb"])
        .exits(0)
        .json();
    assert_eq!(
        json!([report["relation"], report["only_new"]]),
        json!(["stricter", null])
    );
    assert_eq!(
        report["new_circuits"],
        json!(["record-chacha20-255", "online-chacha20-191"])
    );
    let record = report["only_old"]["records"][0].as_str().unwrap();
    sandbox.run(&["eval", OLD, "--hex", record]).exits(0);
    sandbox.run(&["eval", "new.zkmb", "--hex", record]).exits(1);
    sandbox
        .run(&["diff", "new.zkmb", OLD])
        .exits(0)
        .prints("looser")
        .prints("now allowed: dot(");
}

#[test]
fn a_scope_needs_no_setup_and_a_cipher_does() {
    let sandbox = Sandbox::new();
    sandbox.vary("scope.zkmb", "port 853", "any");
    sandbox
        .run(&["diff", OLD, "scope.zkmb"])
        .exits(0)
        .prints("scope: port 853 -> any")
        .prints("setup: not needed");
    sandbox.vary("cipher.zkmb", "chacha20", "chacha20, aes128");
    sandbox
        .run(&["diff", OLD, "cipher.zkmb"])
        .exits(0)
        .prints("needed for opening-aes128, record-aes128-255,");
}

#[test]
fn a_bundle_is_compared_with_a_policy_and_with_a_bundle() {
    let sandbox = Sandbox::new();
    let (prover, verifier) = ("dot_blocklist.prover", "dot_blocklist.verifier");
    sandbox
        .run(&["compile", OLD, "--backend", "spartan"])
        .exits(0);
    sandbox
        .run(&["diff", "--exit-code", prover, verifier])
        .exits(0);
    sandbox.write("blocked.txt", sandbox.read("blocked.txt") + "new.example\n");
    sandbox
        .run(&["diff", prover, OLD])
        .exits(0)
        .prints("1 joined, 0 left\n  + new.example")
        .prints("not needed");
    sandbox
        .run(&["diff", verifier, OLD])
        .exits(0)
        .prints("lists: they differ")
        .prints("give the prover bundle");
}

#[test]
fn a_damaged_bundle_is_not_read_as_a_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("x.prover", "junk");
    let run = sandbox
        .run(&["diff", "x.prover", OLD])
        .exits(2)
        .complains("x.prover");
    assert!(!run.stderr.contains("unexpected `junk`"));
}

#[test]
fn each_word_about_groups_and_denials_shows_as_a_change() {
    let sandbox = Sandbox::new();
    let text = (sandbox.read("lessons.zkmb"))
        .replace("deny with nxdomain", "mode monitor")
        .replace("08:00", "07:45")
        .replace("Games open", "Open")
        .replace("rewrite \"www.", "rewrite \"m.");
    sandbox.write("new.zkmb", text);
    let run = sandbox.run(&["diff", "lessons.zkmb", "new.zkmb"]).exits(0);
    run.prints("time \"Mon-Fri 07:45-15:30 Europe/Berlin\"")
        .prints("mode: enforce -> monitor")
        .prints("deny with: nxdomain -> refused")
        .prints("else: \"Games open at 15:30.\" -> \"Open at 15:30.\"")
        .prints("-> m.search.example to safe.search.example")
        .prints("now allowed: dot(\"www.search.example\")");
}
