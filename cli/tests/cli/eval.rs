//! `eval` and `test`.

use serde_json::json;

use crate::Sandbox;

const POLICY: &str = "dot-blocklist.zkmb";

fn query(name: &str) -> Vec<u8> {
    zkmbc_parsers::example("dot", &[name.to_owned()]).unwrap()
}

#[test]
fn a_denial_names_its_line_and_list_entry() {
    let run = Sandbox::new()
        .run(&["eval", POLICY, "--dot", "WWW.blocked.example"])
        .exits(1);
    let expected = "deny\n  line 12: check name not in blocked\n    \
                    name is www.blocked.example, which is in blocked by the entry blocked.example of blocked.txt\n";
    assert_eq!(run.stdout, expected);
}

#[test]
fn every_kind_of_request_reaches_its_policy() {
    let sandbox = Sandbox::new();
    let library = ["school.zkmb", "--policy", "school_library", "--http"];
    for (args, allowed, denied) in [
        (
            &["school.zkmb", "--policy", "school_dns", "--dot"][..],
            "example.org:aaaa",
            "example.org:TXT",
        ),
        (
            &["doh-blocklist.zkmb", "--doh"],
            "example.org",
            "bücher.example",
        ),
        (
            &["doh-blocklist.zkmb", "--doh-post"],
            "help.ads.example.org",
            "ads.example.org",
        ),
        (
            &["odoh-allowlist.zkmb", "--odoh"],
            "safe.example.net",
            "example.net",
        ),
        (
            &library,
            "GET / HTTP/1.1\\nHost: library.school.example",
            "GET / HTTP/1.1\nHost: a.example",
        ),
    ] {
        sandbox
            .run(&[&["eval"], args, &[allowed]].concat())
            .exits(0)
            .prints("allow");
        sandbox
            .run(&[&["eval"], args, &[denied]].concat())
            .exits(1)
            .prints(" is ");
    }
}

#[test]
fn records_keep_their_order_across_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("query.bin", query("a.example"));
    let blocked = hex::encode(query("blocked.example"));
    let args = [
        "eval",
        POLICY,
        "--json",
        "--file",
        "query.bin",
        "--file",
        "-",
        "--hex",
        &blocked,
        "--dot",
        "forbidden",
    ];
    let report = sandbox
        .run_with_input(&args, &query("b.example"))
        .exits(1)
        .json();
    let reason = &report["reasons"][0];
    assert_eq!(
        json!([report["verdict"], reason["record"], reason["line"]]),
        json!(["deny", 3, 12])
    );
}

#[test]
fn on_other_engines_the_constraints_decide() {
    let sandbox = Sandbox::new();
    sandbox.vary("small.zkmb", "max_record 255", "max_record 48");
    for engine in ["ir", "r1cs", "spartan"] {
        let eval = |name| sandbox.run(&["eval", "small.zkmb", "--engine", engine, "--dot", name]);
        eval("example.org").exits(0);
        eval("blocked.example")
            .exits(1)
            .prints("of blocked.txt")
            .prints(&format!("{engine}: a constraint fails"));
    }
}

#[test]
fn a_bad_request_is_an_error_and_not_a_denial() {
    let sandbox = Sandbox::new();
    for (args, complaint) in [
        (&[][..], "--dot"),
        (&["--hex", "0g"], "not hexadecimal"),
        (&["--dot", "a", "--dot", "a..b"], "record 2"),
        (&["--dot", "a:TEXT"], "query type"),
        (&["--dot", "https://example.org"], "URL"),
        (&["--file", "nope.bin"], "nope.bin"),
        (&["--dot", "a", "--engine", "plonk"], "groth16"),
    ] {
        sandbox
            .run(&[&["eval", POLICY], args].concat())
            .exits(2)
            .complains(complaint);
    }
    sandbox
        .run(&["eval", "school.zkmb", "--dot", "a"])
        .exits(2)
        .complains("--policy");
    sandbox.run(&["eval", POLICY, "--hex", ""]).exits(1);
}

#[test]
fn a_failing_test_says_why() {
    let sandbox = Sandbox::new();
    sandbox.vary("p.zkmb", "www.example.org", "ads.example.org");
    let run = sandbox.run(&["test", "p.zkmb"]).exits(1);
    run.prints("FAIL  p.zkmb:14")
        .prints("the entry ads.example.org of blocked.txt")
        .prints("1 passed, 1 failed");

    let report = sandbox.run(&["test", "--json", "p.zkmb"]).exits(1).json();
    let test = &report["tests"][0];
    assert_eq!(
        json!([report["failed"], test["expect"], test["verdict"]]),
        json!([1, "allow", "deny"])
    );

    sandbox.vary("p.zkmb", "www.blocked.example", "unlisted.example");
    sandbox
        .run(&["test", "p.zkmb"])
        .exits(1)
        .prints("FAIL  p.zkmb:15");
}

#[test]
fn a_policy_without_tests_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["test", "http-firewall.zkmb"])
        .exits(0)
        .complains("has no test");
    sandbox
        .run(&["test", "--require-tests", "http-firewall.zkmb"])
        .exits(1);
    sandbox
        .run(&["test", "--require-tests", "--verbose", POLICY])
        .exits(0)
        .prints("the verdict is deny");
}
