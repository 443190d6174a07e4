//! Rules on a body: escapes, detectors, files of rules, editions and warnings.

use zkmbc_lang::{Diagnostics, Document, Policy, evaluate};
use zkmbc_lists::ListOptions;
use zkmbc_statement::Edition;

const RULES: &str = r#"
[allowlist]
paths = ['\.lock$']

[[rules]]
id = "shop-token"
regex = """(?i)[\\w.-]{0,50}?shop\\s{0,3}=\\s{0,3}([a-z0-9]{12})(?:\\s|$)"""
entropy = 3.5
keywords = ["shop"]

[[rules]]
id = "bare-hex"
regex = '\b[0-9a-f]{10}\b'
keywords = ["Vendor"]

[[rules]]
id = "key-store"
path = '\.p12$'
"#;

fn text_with(checks: &str) -> String {
    format!("policy p {{\n    scope port 443\n    {checks}\n}}\n")
}

fn document(checks: &str) -> Document {
    Document::parse("p.zkmb", &text_with(checks)).unwrap()
}

fn with_rules(rules: &[u8]) -> Result<Document, Diagnostics> {
    let directory = tempfile::tempdir().unwrap();
    let text = text_with(r#"check http.body not contains secrets("rules.toml")"#);
    std::fs::write(directory.path().join("rules.toml"), rules).unwrap();
    std::fs::write(directory.path().join("p.zkmb"), text).unwrap();
    Document::read(&directory.path().join("p.zkmb"))
}

fn allows(policy: &Policy, body: &str) -> bool {
    let request = zkmbc_parsers::example("post", &["a.example", "/", body].map(String::from));
    let sets = policy.load_sets("".as_ref(), &ListOptions::default());
    evaluate(policy, &sets.unwrap(), &[request.unwrap()]).allowed()
}

#[test]
fn a_body_is_decoded_in_edition_2_and_not_in_edition_1() {
    let channel = "channel { cipher aes128 max_record 255 }";
    let newest = &document(&format!(
        r#"{channel} check http.body not contains "BEGIN KEY""#
    ));
    let first = newest.policies[0].in_edition(Edition::One).unwrap();
    assert!(!allows(&first, "BEGIN KEY") && allows(&first, "BEGIN+KEY"));
    for policy in [
        &newest.policies[0],
        &first.in_edition(Edition::Two).unwrap(),
    ] {
        assert!(!allows(policy, "BEGIN+KEY") && allows(policy, "BEGIN-KEY"));
    }
}

#[test]
fn edition_1_refuses_the_searches_that_it_lacks() {
    for search in [
        "contains detect.iban",
        "matches /a(?!b)/",
        "matches /(*decoded)a/",
    ] {
        let policy = &document(&format!("check http.body not {search}")).policies[0];
        let refusal = policy.in_edition(Edition::One).unwrap_err();
        assert!(
            refusal.errors()[0]
                .message
                .contains("cannot run this search")
        );
    }
}

#[test]
fn the_new_words_still_serve_as_names() {
    let checks = r#"set detect = ["a!"] set secrets = ["b!"]
        check http.body not contains detect and http.body not contains secrets
        check http.body not contains detect.card_number"#;
    let policy = &document(checks).policies[0];
    let verdicts = ["a!", "b!", "4111+1111+1111+1111", "0.4123456789012345"];
    assert_eq!(
        verdicts.map(|it| allows(policy, it)),
        [false, false, false, true]
    );
}

#[test]
fn the_rules_of_a_file_travel_in_the_text() {
    let read = with_rules(RULES.as_bytes()).unwrap();
    assert_eq!(
        read.warnings[1].message,
        "the search has 2 of this file's rules, and leaves out: entropy bounds (1), allowlists (1), rules for a path alone (1)"
    );
    let recompiled = Document::parse("p", read.policies[0].text()).unwrap();
    assert_eq!(recompiled.policies[0].checks, read.policies[0].checks);
    let bodies = [
        "MY_SHOP%3Dabcdef123456",
        "0123456789 vendor",
        "0123456789",
        "shop=abc",
    ];
    let verdicts = bodies.map(|it| allows(&recompiled.policies[0], it));
    assert_eq!(verdicts, [false, false, true, true]);

    let from_windows = format!("\u{feff}{}", RULES.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(from_windows.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(with_rules(&utf16).unwrap().text(), read.text());
}

#[test]
fn a_mistake_in_a_file_of_rules_names_its_line() {
    let long = format!("[[rules]]\nid = 'a'\nregex = '{}'", "a".repeat(20_000));
    for (rules, expected) in [
        ("\n[[rules]\n", "rules.toml:2: "),
        (
            "[[rules]]\nid = 'a'\nregex = '('",
            "rules.toml:3: rule `a`: this is not a regular",
        ),
        (
            "\n[[rules]]\nid = 'a'\nregexp = 'b'",
            "rules.toml:2: rule `a` has no `regex`",
        ),
        ("[[rules]]\nregex = 1", "rules.toml:2: invalid type"),
        (
            "[extend]\nuseDefault = true",
            "rules.toml:1: `[extend]` is not followed",
        ),
        ("title = 'none'", "rules.toml: no rule in it"),
        (
            &"[[rules]]\n".repeat(1025),
            "rules.toml:1025: a file may hold",
        ),
        (&long, "rules.toml: rule `a` does not fit"),
        (&" ".repeat(2 << 20), "rules.toml: a file of rules may hold"),
    ] {
        let failure = with_rules(rules.as_bytes()).unwrap_err();
        let error = &failure.errors()[0];
        assert!(error.message.starts_with(expected), "{}", error.message);
        assert_eq!(error.line, 3);
    }
}

#[test]
fn a_rule_on_the_body_warns_of_what_it_cannot_read() {
    let warnings = |checks: &str| {
        let all = document(checks).warnings.into_iter();
        Vec::from_iter(
            all.filter(|it| it.message.contains("base64"))
                .map(|it| it.message.contains("git push")),
        )
    };
    for (more, may_push) in [
        ("", true),
        (r#"check http.method in ["GET", "POST"]"#, true),
        (r#"check http.path == "/a.git/git-receive-pack""#, true),
        (r#"check http.method in ["GET", "PUT"]"#, false),
        (
            r#"check http.method == "GET" or http.path ends_with "/git-upload-pack""#,
            false,
        ),
        (
            r#"check not http.path ends_with "/git-receive-pack""#,
            false,
        ),
    ] {
        let checks = format!("{more} check http.body not matches /a/");
        assert_eq!(warnings(&checks), [may_push], "{more}");
    }
    assert_eq!(warnings("check http.body matches /a/"), [false; 0]);
}
