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
