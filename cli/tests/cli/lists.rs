use serde_json::json;

use crate::Sandbox;

const MIXED: &str = "0.0.0.0 B.example\n||a.example^\n@@||ok.a.example^\nnews.example##.ad\n\
                     *.bücher.example\nb.example.\n";

fn with_mixed_list() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mixed.txt", MIXED);
    sandbox
}

#[test]
fn entries_go_to_standard_output_and_skipped_lines_to_standard_error() {
    let sandbox = with_mixed_list();
    let run = (sandbox.run(&["list", "mixed.txt"]).exits(0))
        .complains("mixed.txt:4: skipped \"news.example##.ad\": a cosmetic rule")
        .complains("(hosts, adblock, plain): 3 entries, 1 exception, 1 line skipped");
    let expected = "a.example\nb.example\nxn--bcher-kva.example\n@@||ok.a.example^\n";
    assert_eq!(run.stdout, expected);
}

#[test]
fn the_output_is_a_list_that_reads_as_itself() {
    let sandbox = with_mixed_list();
    let zone = "a.example CNAME .\nx.a.example CNAME rpz-passthru.\n\
                *.y.a.example CNAME rpz-passthru.\nforbidden CNAME .\n";
    sandbox.write("zone.rpz", zone);
    for file in ["mixed.txt", "zone.rpz"] {
        let first = sandbox.run(&["list", file]).exits(0).stdout;
        sandbox.write("again.txt", &first);
        let second = sandbox.run(&["list", "again.txt", "--strict"]).exits(0);
        assert_eq!(second.stdout, first);
    }
}

#[test]
fn json_holds_entries_exceptions_and_skipped_lines() {
    let sandbox = with_mixed_list();
    let report = sandbox
        .run(&["list", "mixed.txt", "--json"])
        .exits(0)
        .json();
    assert_eq!(report["entries"][1], "b.example");
    assert_eq!(
        report["exceptions"],
        json!([{"name": "ok.a.example", "extent": "domain"}])
    );
    assert_eq!(report["skipped"][0]["line"], 4);
    let exact = sandbox
        .run(&["list", "mixed.txt", "--json", "--names"])
        .exits(0);
    assert_eq!(exact.json()["skipped_count"], 2);
}

#[test]
fn a_list_that_cannot_be_used_is_an_error_that_names_it() {
    let sandbox = with_mixed_list();
    sandbox.write("empty.txt", "");
    for (args, message) in [
        (&["list", "mixed.txt", "--strict"][..], "mixed.txt:4: "),
        (&["list", "empty.txt"], "empty.txt: the list has no entries"),
        (&["list", "absent.txt"], "cannot read the list absent.txt"),
        (&["list", "."], "cannot read the list ."),
    ] {
        assert_eq!(sandbox.run(args).exits(2).complains(message).stdout, "");
    }
}
