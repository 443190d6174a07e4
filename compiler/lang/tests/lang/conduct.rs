//! Shared sets, and the words that say what happens to a denied request.

use zkmbc_lang::{DenyWith, Document, evaluate, format};
use zkmbc_statement::Edition;

use crate::{load, with_body};

#[test]
fn a_released_policy_may_use_the_new_words_as_names() {
    let text = "policy mode { scope any set deny = names[\"a\"] set with = deny set rewrite = with\n\
        extract to = dot.qname extract else = dot.qtype\n check to not in rewrite and\n else != 1 test deny dot(\"a\", TXT) }";
    let (policy, sets) = load(text);
    assert!(!evaluate(&policy, &sets, &policy.tests[0].records).allowed());
    policy.in_edition(Edition::One).unwrap();
}

#[test]
fn no_file_with_a_new_word_compiles_for_clients_that_cannot_read_it() {
    let other = |body: &str| format!("policy q {{ {body} check dot.qtype != 1 }}");
    for addition in [
        "set a = names[\"a\"]".to_owned(),
        other("scope client \"10.0.0.1\""),
        other("scope time \"Mon UTC\""),
        other("scope any mode enforce"),
        other("scope any deny with null"),
        other("scope any check dot.qtype != 2 else \"no\""),
        other("scope any rewrite \"a\" to \"b\""),
        other("scope any extract a = dot.qname reveal a"),
    ] {
        let (policy, _) = load(&(with_body("check dot.qtype != 1") + &addition));
        assert!(policy.in_edition(Edition::One).is_err(), "{addition}");
    }
}

#[test]
fn a_policy_takes_only_the_shared_sets_that_it_uses() {
    let text = "set a = names[\"a\"] set b = a + names[\"b\"] set c = domains(\"missing.txt\")\n\
        policy p { scope any check dot.qname not in b test deny dot(\"a\") }\n\
        policy q { scope any deny with null check dot.qname in c }";
    let (policy, sets) = load(text);
    assert_eq!(
        Vec::from_iter(policy.sets.iter().map(|it| &*it.name)),
        ["a", "b"]
    );
    assert!(!evaluate(&policy, &sets, &policy.tests[0].records).allowed());
    let document = Document::parse("p", text).unwrap();
    assert_eq!(
        (document.warnings.len(), document.policies[1].deny_with),
        (0, DenyWith::Null)
    );
}

#[test]
fn the_new_statements_get_the_standard_layout() {
    let untidy = "set a=names[\"a\"] set b=a policy p{scope any mode   monitor deny\nwith null rewrite\"a\"to\"b\"\n\
        check dot.qname not in b else\"x\" check dot.qtype!=1\nelse \"y\"}set c=a";
    let tidy = "set a = names[\"a\"]\nset b = a\n\npolicy p {\n    scope any\n    mode monitor\n    deny with null\n    \
        rewrite \"a\" to \"b\"\n    check dot.qname not in b else \"x\"\n    check dot.qtype != 1\n        else \"y\"\n}\n\nset c = a\n";
    assert_eq!(format("p", untidy).unwrap(), tidy);
}

#[test]
fn a_check_reads_as_a_sentence() {
    for (check, words) in [
        (
            "dot.qtype not in [TXT, ANY, 999]",
            "the type of the query must not be TXT, ANY or 999",
        ),
        (
            "dot.qname not in domains[\"a.example\"]",
            "the name that is looked up must not be a.example, or a name below",
        ),
        (
            "not (http.method == \"PUT\" and http.path starts_with \"/a\")",
            "the request's method must not be \"PUT\", or the request's path must not start with \"/a\"",
        ),
    ] {
        let (policy, _) = load(&with_body(&format!("check {check}")));
        assert_eq!(policy.in_words(&policy.checks[0].condition), words);
    }
}

#[test]
fn a_logged_host_is_bound_to_the_server() {
    for field in ["http.host", "http.header(\"host\")"] {
        let (policy, _) = load(&format!(
            "policy p {{ scope port 443 extract a = {field} reveal a }}"
        ));
        assert_eq!(policy.line_of_bound_host(), Some(1));
    }
}
