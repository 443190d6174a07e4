use zkmbc_lang::evaluate;
use zkmbc_parsers::example;

use crate::{load, repository, with_body};

pub fn dot(name: &str, qtype: &str) -> Vec<u8> {
    example("dot", &[name.to_owned(), qtype.to_owned()]).unwrap()
}

#[test]
fn the_conformance_cases_get_their_verdicts() {
    let mut count = 0;
    for name in [
        "dot-blocklist",
        "doh-blocklist",
        "http-firewall",
        "odoh-allowlist",
    ] {
        let read = |path: String| std::fs::read_to_string(repository().join(path)).unwrap();
        let (policy, sets) = load(&read(format!("examples/{name}.zkmb")));
        for line in read(format!("conformance/cases/{name}.jsonl")).lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let records = case["records"].as_array().unwrap().iter();
            let records: Vec<_> = records
                .map(|text| hex::decode(text.as_str().unwrap()).unwrap())
                .collect();
            let verdict = evaluate(&policy, &sets, &records);
            assert_eq!(
                verdict.allowed(),
                case["expect"] == "allow",
                "{name}: {}",
                case["name"]
            );
            assert!(!verdict.explain(&policy, &sets).is_empty());
            count += 1;
        }
    }
    assert!(count > 60);
}

#[test]
fn each_operator_means_what_it_says() {
    for (check, allowed) in [
        (r#"dot.qname == "WWW.Example.org.""#, true),
        (r#"dot.qname != "www.example.org""#, false),
        (r#"dot.qname in names["example.org"]"#, false),
        (r#"dot.qname in domains["example.org"]"#, true),
        (r#"dot.qname in domains["ample.org"]"#, false),
        (r#"dot.qname in domains["."]"#, true),
        (
            r#"dot.qname in (domains["org"] - domains["example.org"] + names["www.example.org"])"#,
            true,
        ),
        (
            r#"dot.qname in (domains["org"] - (domains["example.org"] + names["www.example.org"]))"#,
            false,
        ),
        (r#"dot.qname starts_with "WWW.""#, true),
        (r#"dot.qname starts_with "org""#, false),
        (r#"dot.qname ends_with ".org""#, true),
        (r#"dot.qname ends_with "www""#, false),
        ("dot.qtype in []", false),
        ("dot.qtype not in [TXT, ANY]", false),
        ("dot.qtype == A or dot.qtype == TXT", true),
        ("dot.qtype == A and dot.qtype == TXT", false),
        ("dot.qtype == TXT\ncheck dot.qtype == A", false),
    ] {
        let (policy, sets) = load(&with_body(&format!("check {check}")));
        assert_eq!(
            evaluate(&policy, &sets, &[dot("www.example.org", "TXT")]).allowed(),
            allowed,
            "{check}"
        );
    }
}

#[test]
fn a_record_that_does_not_parse_is_denied_whatever_the_checks_say() {
    let (policy, sets) = load(&with_body("check dot.qtype == 1 or dot.qtype != 1"));
    assert!(evaluate(&policy, &sets, &[dot("a", "A")]).allowed());
    assert!(!evaluate(&policy, &sets, &[b"junk"]).allowed());
    assert!(!evaluate(&policy, &sets, &[b""]).allowed());
}

#[test]
fn first_record_opens_max_record_bytes_and_no_more() {
    let allows = |max_record: usize, length: usize| {
        let channel = format!("{max_record} prove first_record");
        let (policy, sets) =
            load(&with_body("check http.version == \"HTTP/1.1\"").replace("255", &channel));
        let mut record = b"GET / HTTP/1.1\r\nX: ".to_vec();
        record.resize(length, b'x');
        evaluate(&policy, &sets, &[record, b"anything".to_vec()]).allowed()
    };
    assert!(allows(16, 1000));
    assert!(!allows(15, 1000), "the line feed is not opened");
    assert!(allows(16, 16384));
    assert!(!allows(16, 16385), "TLS has no such record");
}

#[test]
fn a_verdict_names_its_line_and_list_entry() {
    let (policy, sets) = load(&with_body(
        r#"set listed = domains("blocked.txt")
    set blocked = listed - domains["help.ads.example.org"]
    extract name = dot.qname
    check name not in blocked
    check dot.qtype not in [TXT, ANY] or name starts_with "_acme""#,
    ));
    let explain = |records: Vec<Vec<u8>>| {
        let verdict = evaluate(&policy, &sets, &records);
        let reasons = verdict.explain(&policy, &sets).into_iter();
        let lines: String = reasons
            .map(|r| format!("  record {}, line {}: {}\n", r.record, r.line, r.text))
            .collect();
        format!("allowed: {}\n{lines}", verdict.allowed())
    };
    let connections = [
        vec![dot("www.example.org", "A")],
        vec![dot("x.help.ads.example.org", "999")],
        vec![
            dot("a.example", "A"),
            dot("www.blocked.example", "A"),
            dot("ads.example.org", "A"),
        ],
        vec![dot("ads.example.org", "TXT")],
        vec![vec![0; 256]],
        vec![vec![0; 20]],
    ];
    insta::assert_snapshot!(connections.map(explain).concat());
}
