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

fn warnings((_, sets): &(Policy, Sets)) -> String {
    String::from_iter((sets.warnings().iter()).map(|it| format!("{}; {}\n", it.message, it.help)))
}

#[test]
fn a_list_that_allows_is_not_widened_past_its_entries() {
    let tests = r#"test allow dot("www.school.org") test allow dot("library.org")
        test allow dot("cdn1.shop.org")
        test deny dot("school.org.evil.com") test deny dot("evillibrary.org")"#;
    let entries = "||school.org\nlibrary.org^\n||cdn*.shop.org^";
    let exceptions = format!("@@{}", entries.replace('\n', "\n@@"));
    for (check, list) in [
        (r#"in domains("a")"#, entries),
        (r#"not in (domains["org", "com"] - domains("a"))"#, entries),
        (
            r#"not in (domains["org", "com"] - domains("a"))"#,
            &exceptions,
        ),
    ] {
        let outcome = loaded(&format!("check dot.qname {check} {tests}"), &[("a", list)]).unwrap();
        reasons_of_tests(&outcome);
        assert_eq!(warnings(&outcome), "");
    }
    let body = r#"check dot.qname not in domains("a") test deny dot("evillibrary.org")"#;
    let blocking = loaded(body, &[("a", entries)]).unwrap();
    reasons_of_tests(&blocking);

    let (policy, sets) = loaded(r#"check dot.qname in domains("a")"#, &[("a", entries)]).unwrap();
    let (kept, _) = policy.with_wildcards_of(&blocking.0, &sets).unwrap();
    assert_eq!(kept.wildcards(), policy.wildcards());
    let both = r#"set a = domains("a") check dot.qname in a or dot.qtype == A
        check dot.qname not in a or dot.qtype == TXT"#;
    assert!(warnings(&loaded(both, &[("a", entries)]).unwrap()).contains("both allows and denies"));
}

#[test]
fn a_wildcard_that_allows_the_names_of_any_owner_draws_a_warning() {
    for rule in [
        "||school.",
        "/school/",
        "||school*.org^",
        "||school.org$dnstype=A",
    ] {
        let with = |check| warnings(&loaded(check, &[("a", rule)]).unwrap());
        assert!(with(r#"check dot.qname in domains("a")"#).contains("anyone can register"));
        assert_eq!(with(r#"check dot.qname not in domains("a")"#), "");
    }
}

/// Blocks the names of all the lists.
fn joined(lists: &[String], more: &str) -> (Policy, Sets) {
    let names = Vec::from_iter((0..lists.len()).map(|it| format!("list{it}")));
    let sum = Vec::from_iter(names.iter().map(|it| format!("domains({it:?})"))).join(" + ");
    let files = Vec::from_iter(names.iter().zip(lists).map(|it| (&**it.0, &**it.1)));
    let outcome = loaded(
        &format!("set all = {sum} {more} check dot.qname not in all"),
        &files,
    );
    outcome.inspect(|it| drop(reasons_of_tests(it))).unwrap()
}

#[test]
fn wildcards_that_do_not_fit_are_left_out_with_the_remedy() {
    let nine = Vec::from_iter((0..9).map(|it| format!("||x{it}.org")));
    let outcome = joined(
        &nine,
        r#"test deny dot("x8.org") test deny dot("x7.organic")"#,
    );
    assert_eq!(outcome.0.wildcards().len(), 8);
    let found = warnings(&outcome);
    assert!(found.contains("wildcards of list8") && found.contains("256 ways; split it"));

    let costly = |list| String::from_iter((0..800).map(|it| format!("||tracker{list}x{it}-\n")));
    let outcome = joined(
        &[0, 1, 2].map(costly),
        r#"test deny dot("tracker1x5-a.org")"#,
    );
    assert!(warnings(&outcome).contains("the limit is 32768; use fewer"));

    let long = format!("{0}.{0}.{0}.{1}", "a".repeat(63), "b".repeat(60));
    let outcome = joined(
        &[format!("||ad*.example^\n{long}")],
        r#"test allow dot("a.org")"#,
    );
    assert!(outcome.1.get(0).contains(&long.parse().unwrap()));
    assert!(warnings(&outcome).contains("may have 251 bytes"));

    let full = String::from_iter((0..7).map(|it| format!("||x{it}.org\n")));
    let outcome = joined(&[full], r#"capacity 7 test deny dot("x6.org")"#);
    assert!(warnings(&outcome).contains("`capacity 8`"));
}

#[test]
fn leaving_wildcards_out_allows_no_more_than_the_names_alone() {
    let mut lists = vec!["||shop.example^\n@@||cdn*.shop.example^".to_owned()];
    lists.extend((1..9).map(|it| format!("||cdn{it}*.example^")));
    let tests = (0..9).map(|it| format!("test deny dot(\"cdn{it}.shop.example\")\n"));
    joined(&lists, &String::from_iter(tests));
}

#[test]
fn edition_1_keeps_the_text_as_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), "||x.org").unwrap();
    let text = with_body(r#"check dot.qname not in domains("a")"#);
    let policy = Document::parse("p", text.trim_end())
        .unwrap()
        .policies
        .remove(0);
    let load = |it: &Policy| it.load(folder.path(), &ListOptions::default()).unwrap().0;
    let old = |it: &Policy| it.in_edition(Edition::One).unwrap();
    for policy in [old(&load(&policy)), load(&old(&policy))] {
        assert_eq!(policy.text(), text.trim_end());
    }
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
