//! What a policy with no `channel` says of a response's body.

use zkmbc_lang::{Document, Verdict, evaluate, format};
use zkmbc_parsers::example;
use zkmbc_statement::Edition;

use crate::{load, repository};

fn text(statements: &str) -> String {
    format!("policy p {{\n    scope port 443\n    {statements}\n}}\n")
}

fn judge(statements: &str, body: &str) -> (Verdict, String) {
    let (policy, sets) = load(&text(statements));
    let request = b"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n".to_vec();
    let verdict = evaluate(
        &policy,
        &sets,
        &[request, example("json", &[body.into()]).unwrap()],
    );
    let reasons = verdict.explain(&policy, &sets).into_iter();
    (
        verdict,
        reasons
            .map(|it| format!("{}: {}\n", it.line, it.text))
            .collect(),
    )
}

#[test]
fn each_condition_on_a_body_means_what_it_says() {
    let body = r#"{"sum": -1.50e1, "none": [], "all": [{"k": "a", "n": 1}, {"k": "b", "n": 2}],
        "gaps": [{"n": 1}, {}, {"n": null}]}"#;
    // Where it is `None`, neither the check nor its negation holds.
    for (check, holds) in [
        ("sum == -15", Some(true)),
        ("sum != -15.000", Some(false)),
        ("sum <= -15 and sum >= -15", Some(true)),
        ("sum < -15 or sum > -15", Some(false)),
        ("sum > -1_000.5 and sum < 0", Some(true)),
        ("sum in [1, -15.0]", Some(true)),
        ("sum in ([-15, 2] - [-15.0])", Some(false)),
        (r#"response.json("sum") == "-1.50e1""#, Some(true)),
        ("n > 1", Some(true)),
        ("n <= 1", Some(true)),
        (r#"k not in ["a"]"#, Some(false)),
        (r#"k == "a" and n == 2"#, Some(true)),
        (r#"some(k == "a" and n == 2)"#, Some(false)),
        (r#"some(k != "a" and n == 2)"#, Some(true)),
        (r#"every(k == "a" or n == 2)"#, Some(true)),
        ("every(n > 1)", Some(false)),
        (r#"response.number("none[*]") > 0"#, Some(false)),
        (r#"every(response.number("none[*]") > 0)"#, Some(true)),
        ("gap == 1", Some(true)),
        ("gap > 1", None),
        ("every(gap == 1)", None),
        ("every(gap == 2)", Some(false)),
        ("gap > 1 or response.status == 200", Some(true)),
        (
            r#"response.json("absent") == "" or response.status == 200"#,
            None,
        ),
    ] {
        let extracts = r#"extract sum = response.decimal("sum")
            extract k = response.json("all[*].k")
            extract n = response.number("all[*].n")
            extract gap = response.decimal("gaps[*].n")"#;
        let allows = |not| {
            judge(&format!("{extracts}\ncheck {not} ({check})"), body)
                .0
                .allowed()
        };
        assert_eq!(
            [allows(""), allows("not")],
            [true, false].map(|it| holds == Some(it)),
            "{check}"
        );
    }
}

#[test]
fn a_verdict_names_the_value_the_element_or_the_byte() {
    let checks = r#"check response.json("owner") == "Zoë"
    check every(response.decimal("all[*]") > 0.5)"#;
    let bodies = [
        r#"{"owner": "Zo\u00eb", "all": [1, 2]}"#,
        r#"{"owner": "Zoe", "all": []}"#,
        r#"{"owner": "Zoë", "all": [1, 0.50]}"#,
        r#"{"owner": "Zoë", "all": [1, "n/a"]}"#,
        r#"{"owner": "Zoë", "all": [1, 02]}"#,
        r#"{"owner": "Zoë", "\u006fwner": 1}"#,
        "<html>",
    ];
    insta::assert_snapshot!(bodies.map(|it| judge(checks, it).1).join("\n"));
}

#[test]
fn an_and_of_two_elements_draws_a_warning() {
    let warnings = |check| {
        let text = text(&format!(
            "extract it = response.number(\"[*]\")\ncheck {check}
            check http.host == \"a.example\" and response.status == 200"
        ));
        Vec::from_iter(
            Document::parse("p", &text)
                .unwrap()
                .warnings
                .into_iter()
                .map(|it| it.message),
        )
    };
    assert!(
        warnings("it > 1 and it < 3")
            .concat()
            .contains("different elements")
    );
    assert!(warnings("some(it > 1 and it < 3) or it == 7").is_empty());
}

#[test]
fn the_new_words_are_formatted_and_are_still_names() {
    let tidy = text(
        "extract some = response.capture_decimal(/<b>([^<]*)<\\/b>/)\n    \
         check some > -0.5 and not every(response.json(\"[*]\") == \"a\")",
    );
    assert_eq!(
        format(
            "p",
            &tidy.replace("(/", "( /").replace("every(", "every  ( ")
        )
        .unwrap(),
        tidy
    );
    let (policy, _) = load(&tidy);
    assert!(policy.attests_exchange() && policy.in_edition(Edition::One).is_err());
}

#[test]
fn a_policy_reads_at_most_sixteen_single_values() {
    let parse = |count| {
        let checks = (0..count).map(|it| format!("check response.number(\"[{it}]\") == 1\n"));
        Document::parse("p", &text(&String::from_iter(checks)))
    };
    assert!(parse(16).is_ok());
    assert_eq!(parse(17).unwrap_err().errors()[0].line, 19);
}

#[test]
fn the_example_is_formatted_and_passes_its_tests() {
    let text = std::fs::read_to_string(repository().join("examples/attest/bodies.zkmb")).unwrap();
    assert_eq!(format("p", &text).unwrap(), text);
    let (document, sets) = (Document::parse("p", &text).unwrap(), load(&text).1);
    assert!(document.warnings.is_empty());
    for policy in &document.policies {
        assert!(!policy.tests.is_empty());
        for test in &policy.tests {
            assert_eq!(
                evaluate(policy, &sets, &test.records).allowed(),
                test.allow,
                "{}",
                test.text
            );
        }
    }
}

#[test]
fn the_constants_of_a_body_are_limited_together() {
    let parse = |count| {
        let members = Vec::from_iter((0..count).map(|it| format!("\"{it:032}\"")));
        let check = format!("check response.json(\"a\") in [{}]", members.join(",\n"));
        Document::parse("p", &text(&check))
    };
    assert!(parse(64).is_ok());
    assert!(parse(65).unwrap_err().errors()[0].message.contains("2048"));
}

#[test]
fn a_decimal_is_put_in_words_as_a_plain_number() {
    for (written, said) in [
        ("-0.050", "-0.05"),
        ("1_200", "1200"),
        ("0.0", "0"),
        ("10.5", "10.5"),
    ] {
        let (policy, _) = load(&text(&format!("check response.decimal(\"a\") > {written}")));
        let words = policy.in_words(&policy.checks[0].condition);
        assert!(
            words.ends_with(&format!("must be more than {said}")),
            "{words}"
        );
    }
}
