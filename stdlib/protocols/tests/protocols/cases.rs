//! The conformance cases, with each example policy's check written out here.

use zkmbc_parsers::Value;
use zkmbc_statement::Coverage::{self, EveryRecord, FirstRecord};

use crate::parser::{Parser, show};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn run(
    file: &str,
    field: &str,
    max_record: usize,
    coverage: Coverage,
    passes: impl Fn(&str) -> bool,
) {
    let parser = Parser::new(field, max_record, coverage);
    let cases = std::fs::read_to_string(format!("{ROOT}/conformance/cases/{file}.jsonl")).unwrap();
    assert!(cases.lines().count() >= 10);
    for line in cases.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        // HTTP/2 has a parser of its own, which the conformance suite runs on these.
        if case["name"].as_str().unwrap().contains("HTTP/2") {
            continue;
        }
        let proved = if coverage == FirstRecord {
            1
        } else {
            usize::MAX
        };
        let allowed = case["records"]
            .as_array()
            .unwrap()
            .iter()
            .take(proved)
            .all(|record| {
                let values: Result<Vec<Value>, _> =
                    parser.read(&hex::decode(record.as_str().unwrap()).unwrap());
                values.is_ok_and(|values| passes(&show(&values)[0]))
            });
        assert_eq!(allowed, case["expect"] == "allow", "{}", case["name"]);
    }
}

fn not_blocked() -> impl Fn(&str) -> bool {
    let list = std::fs::read_to_string(format!("{ROOT}/examples/blocked.txt")).unwrap();
    move |name| {
        let within = |domain: &str| format!(".{name}").ends_with(&format!(".{domain}"));
        within("help.ads.example.org") || !list.lines().any(within)
    }
}

#[test]
fn dot_cases_get_their_verdicts() {
    run(
        "dot-blocklist",
        "dot.qname",
        255,
        EveryRecord,
        not_blocked(),
    );
}

#[test]
fn doh_cases_get_their_verdicts() {
    run(
        "doh-blocklist",
        "doh.qname",
        500,
        EveryRecord,
        not_blocked(),
    );
}

#[test]
fn odoh_cases_get_their_verdicts() {
    let listed = |name: &str| ["family.example.org", "safe.example.net"].contains(&name);
    run("odoh-allowlist", "odoh.target", 500, EveryRecord, listed);
}

#[test]
fn firewall_cases_get_their_verdicts() {
    run(
        "http-firewall",
        "http.version",
        500,
        FirstRecord,
        |version| version == "HTTP/1.1",
    );
}
