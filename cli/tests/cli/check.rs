use serde_json::json;

use crate::Sandbox;

#[test]
fn a_good_policy_is_summarized_in_silence() {
    let run = Sandbox::new()
        .run(&["check", "dot-blocklist.zkmb"])
        .exits(0);
    assert_eq!(run.stderr, "");
    run.prints("ok  dot_blocklist")
        .prints("blocked: 7 entries, room for 2097151");
    // Each entry of a private set takes two leaves.
    let run = Sandbox::new().run(&["check", "private-blocklist.zkmb"]);
    run.exits(0).prints("room for 131071");
}

#[test]
fn errors_have_a_place_in_text_and_in_json() {
    let sandbox = Sandbox::new();
    sandbox.vary("bad.zkmb", "name not in blocked", "nam not in bloked");
    let run = sandbox.run(&["check", "bad.zkmb"]).exits(2);
    assert_eq!(run.stdout, "");
    run.complains("bad.zkmb:12:11")
        .complains("did you mean `name`?")
        .complains("did you mean `blocked`?");

    let report = sandbox
        .run(&["check", "--json", "bad.zkmb", "dot-blocklist.zkmb"])
        .exits(2)
        .json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["policies"][0]["name"], "dot_blocklist");
    let error = &report["diagnostics"][1];
    assert_eq!(
        json!([
            error["severity"],
            error["file"],
            error["line"],
            error["column"]
        ]),
        json!(["error", "bad.zkmb", 12, 22])
    );
}

#[test]
fn warnings_fail_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["check", "doh-blocklist.zkmb"])
        .exits(0)
        .complains("lying about `host`");
    sandbox
        .run(&["check", "--deny-warnings", "doh-blocklist.zkmb"])
        .exits(1);
    sandbox
        .run(&[
            "check",
            "--deny-warnings",
            "dot-blocklist.zkmb",
            "school.zkmb",
        ])
        .exits(0);
}

#[test]
fn a_policy_that_allows_nothing_draws_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.vary(
        "p.zkmb",
        "name not in blocked",
        "name not in blocked and name in blocked",
    );
    sandbox
        .run(&["check", "--deny-warnings", "p.zkmb"])
        .exits(1)
        .complains("allows nothing");
}

#[test]
fn lists_are_found_beside_the_policy_and_strict_refuses_skipped_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("site/p.zkmb", sandbox.read("dot-blocklist.zkmb"));
    sandbox
        .run(&["check", "site/p.zkmb"])
        .exits(2)
        .complains("site/blocked.txt");
    sandbox.write(
        "site/blocked.txt",
        "||blocked.example^\nexample.org##.banner\n",
    );
    sandbox
        .run(&["check", "site"])
        .exits(0)
        .complains("1 line was skipped");
    sandbox
        .run(&["check", "--strict", "site"])
        .exits(2)
        .complains("blocked.txt:2");
}

#[test]
fn one_policy_of_several_can_be_chosen() {
    let sandbox = Sandbox::new();
    let count = |args: &[&str]| {
        sandbox.run(args).exits(0).json()["policies"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count(&["check", "--json", "school.zkmb"]), 2);
    assert_eq!(
        count(&["check", "--json", "school.zkmb", "--policy", "school_dns"]),
        1
    );
    sandbox
        .run(&["check", "school.zkmb", "--policy", "school_dsn"])
        .exits(2)
        .complains("`school_dns`");
}

#[test]
fn a_missing_file_and_an_empty_directory_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/note.txt", "");
    sandbox
        .run(&["check", "nope.zkmb", "nor.zkmb"])
        .exits(2)
        .complains("nope.zkmb")
        .complains("nor.zkmb");
    sandbox
        .run(&["check", "empty"])
        .exits(2)
        .complains("no .zkmb file");
}

/// Each case is a mistake, words of its help, and what a user who follows that help writes.
#[test]
fn following_a_help_text_leads_to_a_policy_that_checks() {
    let sandbox = Sandbox::new();
    let channel = "channel { cipher aes128 max_record 200 max_response 500 }";
    let attested = |check| format!("{channel} check response.{check}");
    let hundredths = attested("hundredths(\"a\") > 1050");
    let cases = [
        (
            "check response.number(\"a\") > 10.5".into(),
            "`response.decimal(\"a\")`",
            "check response.decimal(\"a\") > 10.5",
        ),
        (
            attested("number(\"a\") > 10.5"),
            "`response.hundredths(\"a\")` with 1050",
            &*hundredths,
        ),
        (
            attested("hundredths(\"a\") > 10.50"),
            "write 1050",
            &hundredths,
        ),
        (
            attested("json(\"a\") > 10.5"),
            "`response.hundredths(\"a\")`",
            &hundredths,
        ),
        (
            "check http.query(\"n\") < 1000".into(),
            "matches /^[0-9]{1,3}$/",
            "check http.query(\"n\") matches /^[0-9]{1,3}$/",
        ),
        (
            "check dot.qtype == 1.5".into(),
            "no sign and no point",
            "check dot.qtype == 1",
        ),
        (
            "check dot.qname in \"blocked.txt\"".into(),
            "`domains(\"blocked.txt\")`",
            "check dot.qname in domains(\"blocked.txt\")",
        ),
        (
            "check dot.qname in names[\"a\"] + names[\"b\"]".into(),
            "in (one + other)",
            "check dot.qname in (names[\"a\"] + names[\"b\"])",
        ),
        (
            "check dot.qname in names[\"a\"] capacity 9".into(),
            "`set NAME =",
            "set s = names[\"a\"] capacity 9 check dot.qname in s",
        ),
        (
            "check http.path not matches /a{600}/".into(),
            "max_record 1000 }",
            "channel { cipher aes128 max_record 1000 } check http.path not matches /a{600}/",
        ),
    ];
    for (mistake, help, mended) in cases {
        let check = |text: &str| {
            sandbox.write("p.zkmb", format!("policy p {{ scope port 443 {text} }}"));
            sandbox.run(&["check", "p.zkmb"])
        };
        check(&mistake).exits(2).complains(help);
        check(mended).exits(0);
    }
}
