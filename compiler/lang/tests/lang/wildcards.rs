//! Lists in a policy. Each folder in `lists/` has a list, perhaps one to subtract, and the verdicts.

use std::path::Path;

use zkmbc_lang::{Diagnostics, Document, Policy, Sets, evaluate};
use zkmbc_lists::ListOptions;
use zkmbc_statement::Edition;

use crate::with_body;

pub fn loaded(body: &str, files: &[(&str, &str)]) -> Result<(Policy, Sets), Diagnostics> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let policy = Document::parse("p.zkmb", &with_body(body))?
        .policies
        .remove(0);
    policy.load(folder.path(), &ListOptions::default())
}

/// Runs the policy's tests, and gives the reasons for each verdict.
#[track_caller]
pub fn reasons_of_tests((policy, sets): &(Policy, Sets)) -> Vec<String> {
    assert!(!policy.tests.is_empty());
    let of_test = |test: &zkmbc_lang::Test| {
        let verdict = evaluate(policy, sets, &test.records);
        assert_eq!(
            verdict.allowed(),
            test.allow,
            "{}\n{}",
            test.text,
            policy.text()
        );
        String::from_iter(verdict.explain(policy, sets).into_iter().map(|it| it.text))
    };
    policy.tests.iter().map(of_test).collect()
}

fn message(outcome: Result<(Policy, Sets), Diagnostics>) -> String {
    outcome.unwrap_err().errors()[0].message.clone()
}

#[test]
fn each_list_gives_its_verdicts_with_its_lines_in_either_order() {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lang/lists");
    let folders = Vec::from_iter(folders.read_dir().unwrap().map(|it| it.unwrap().path()));
    assert!(folders.len() >= 13);
    for folder in folders {
        let read = |name| std::fs::read_to_string(folder.join(name));
        let mut body = r#"check dot.qname not in (domains("list") - domains("allow"))"#.to_owned();
        for line in read("expected.txt").unwrap().lines() {
            let words = Vec::from_iter(line.split(' ').chain(["A"]));
            body += &format!("\ntest {} dot({:?}, {})", words[0], words[1], words[2]);
        }
        let (list, allow) = (
            read("list.txt").unwrap(),
            read("allow.txt").unwrap_or("#".into()),
        );
        for list in [Vec::from_iter(list.lines().rev()).join("\n"), list] {
            reasons_of_tests(&loaded(&body, &[("list", &list), ("allow", &allow)]).unwrap());
        }
    }
}

#[test]
fn a_wildcard_is_an_exception_only_to_its_own_list() {
    let body = r#"set both = domains("a") + domains("b")
        set all = both + names["cdn3.shop.example"]
        check dot.qname not in all
        test allow dot("cdn1.shop.example")
        test deny dot("cdn2.shop.example")
        test deny dot("cdn3.shop.example")
        test deny dot("cdn-x.shop.example")"#;
    let lists = [
        ("a", "||shop.example^\n@@||cdn*.shop.example^"),
        ("b", "cdn2.shop.example\n||cdn-*.example^"),
    ];
    let reasons = reasons_of_tests(&loaded(body, &lists).unwrap());
    let expected = "which is not in all by the wildcard @@||cdn*.shop.example^ of a";
    assert!(reasons[0].ends_with(expected), "{reasons:?}");
}

#[test]
fn the_text_alone_gives_the_same_wildcards_and_edition_1_has_none() {
    let body = r#"check dot.qname not in domains("a")"#;
    let list = "||b*.example^$dnstype=~A\n/^x\\d$/$important\n@@ok.example^\na.example";
    let (policy, sets) = loaded(body, &[("a", list)]).unwrap();
    let appended = "#:wildcards \"a\"\n#:wildcard /^x\\d$/$important\n\
                    #:wildcard @@*ok.example^\n#:wildcard ||b*.example^$dnstype=~A\n";
    assert_eq!(policy.text(), with_body(body) + appended);
    let reread = Document::parse("p", policy.text())
        .unwrap()
        .policies
        .remove(0);
    assert_eq!(reread.wildcards(), policy.wildcards());
    assert_eq!(
        (reread.extracts.len(), &reread.extracts),
        (2, &policy.extracts)
    );

    let old = policy.in_edition(Edition::One).unwrap();
    assert_eq!((old.text(), old.extracts.len()), (&*with_body(body), 1));
    assert_eq!(sets.tree(&old, 0), *sets.get(0));
}

#[test]
fn a_text_with_damaged_or_endless_wildcards_is_refused() {
    let text = with_body(r#"check dot.qname not in domains("a")"#);
    let many = String::from_iter((0..3000).map(|it| format!("#:wildcard ||tracker{it}-\n")));
    for (ending, expected) in [
        ("#:wildcard ||a*b\n".to_owned(), "of no list"),
        ("#:wildcards a\n".to_owned(), "names no list"),
        (
            "#:wildcards \"a\"\n#:wildcard /(/\n".to_owned(),
            "is no wildcard",
        ),
        ("#:wildcards \"a\"\n".to_owned() + &many, "cost more than"),
    ] {
        let failure = Document::parse("p", &(text.clone() + &ending)).unwrap_err();
        assert!(
            failure.errors()[0].message.contains(expected),
            "{failure:?}"
        );
    }
}

#[test]
fn a_private_set_puts_no_wildcard_into_the_text_and_says_so() {
    let body = r#"set secret = private domains("a") check dot.qname not in secret"#;
    let (policy, sets) = loaded(body, &[("a", "a.example\n||hidden*.example^")]).unwrap();
    assert_eq!(policy.text(), with_body(body));
    assert!(
        sets.warnings()[0]
            .message
            .contains("leaves out wildcards of a")
    );
}

#[test]
fn a_file_of_exceptions_may_only_let_names_pass() {
    let files = [("list", "a.example"), ("allow", "@@||ok.a.example^")];
    let with = |check: &str| {
        let sets = r#"set list = domains("list") set allow = domains("allow")"#;
        loaded(
            &format!(r#"{sets} check {check} test allow dot("ok.a.example")"#),
            &files,
        )
    };
    reasons_of_tests(&with("dot.qname not in (list - allow)").unwrap());
    reasons_of_tests(&with("dot.qname not in list or dot.qname in allow").unwrap());
    for check in [
        "dot.qname not in (list + allow)",
        "dot.qname in (list - allow)",
    ] {
        assert!(message(with(check)).contains("only exceptions"), "{check}");
    }
}

#[test]
fn an_exception_that_does_nothing_in_a_subtracted_list_draws_a_warning() {
    let body = r#"check dot.qname not in (domains["example"] - domains("allow"))"#;
    let warnings = |allow| {
        loaded(body, &[("allow", allow)])
            .unwrap()
            .1
            .warnings()
            .to_vec()
    };
    assert!(warnings("a.example\n@@||ads.a.example^").is_empty());
    let found = warnings("a.example\n@@||b.example^");
    assert!(found[0].message.starts_with("b.example is not subtracted"));
}

#[test]
fn a_set_that_cannot_hold_its_cases_is_refused() {
    let names = Vec::from_iter((0..9).map(|it| format!("list{it}")));
    let sum = Vec::from_iter(names.iter().map(|it| format!("domains({it:?})"))).join(" + ");
    let files = Vec::from_iter(names.iter().map(|it| (it.as_str(), "||ad*.example^")));
    let outcome = loaded(&format!("check dot.qname not in ({sum})"), &files);
    assert!(message(outcome).contains("joins 9 lists"));

    let long = format!(
        "||ad*.example^\n{0}.{0}.{0}.{1}",
        "a".repeat(63),
        "b".repeat(60)
    );
    let outcome = loaded(r#"check dot.qname not in domains("a")"#, &[("a", &long)]);
    assert!(message(outcome).contains("its names may have 251 bytes"));
}

#[test]
fn an_entry_that_is_a_public_suffix_draws_a_warning() {
    let body = r#"check dot.qname not in domains("a")"#;
    let list = "0.0.0.0 ads.gob.mx\n0.0.0.0 gob.mx\n*.zip\nlan";
    let (_, sets) = loaded(body, &[("a", list)]).unwrap();
    let messages = Vec::from_iter(sets.warnings().iter().map(|it| &*it.message));
    let expected =
        "1 entry is a public suffix, and covers the sites of many owners\n  line 2: gob.mx";
    assert_eq!(messages, [expected]);
}
