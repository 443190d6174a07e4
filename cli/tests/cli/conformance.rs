use crate::Sandbox;

const CASE: &str =
    r#"{"policy": "dot-blocklist.zkmb", "name": "one byte", "expect": "deny", "records": ["00"]}"#;

#[test]
fn conformance_reports_a_matrix_and_its_status_says_whether_all_passed() {
    let sandbox = Sandbox::new();
    let run = |more: &[&str]| {
        let start = ["conformance", "cases/a.jsonl", "--policies", "."];
        sandbox.run(&[&start, more, &["--engine", "reference", "ir"]].concat())
    };
    sandbox.write("cases/a.jsonl", CASE);
    run(&[]).exits(0).prints("2 of 2 checks passed");

    sandbox.write("cases/a.jsonl", CASE.replace("deny", "allow"));
    let report = run(&["--json", "--junit", "a.xml"]).exits(1).json();
    assert_eq!(report["engines"], serde_json::json!(["reference", "ir"]));
    assert!(sandbox.read("a.xml").contains(r#"failures="2""#));

    sandbox.write("cases/a.jsonl", "{");
    run(&[]).exits(2).complains("a.jsonl, line 1");
}
