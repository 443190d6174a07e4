//! `matches` and `contains` on names.

use zkmbc_statement::Edition;

use crate::wildcards::{loaded, reasons_of_tests};

#[test]
fn a_name_is_searched_in_any_case_and_without_its_final_dot() {
    let body = r#"check dot.qname not matches /^Ad\d\.|\.zip$/
        check dot.qname not contains ["Casino", ".bet."]
        check dot.qname not contains detect.card_number
        test deny dot("AD1.example.")
        test allow dot("x.ad1.example")
        test deny dot("files.ZIP.")
        test allow dot("zip")
        test deny dot("bestcasino.example")
        test deny dot("a.bet.example")
        test allow dot("bet.example")
        test allow dot("a.bet.")
        test deny dot("4111111111111111.example")"#;
    let outcome = loaded(body, &[]).unwrap();
    let expected = r"dot.qname is ad1.example, which matches /(?i)^Ad\d\.|\.zip$/";
    assert_eq!(reasons_of_tests(&outcome)[0], expected);
    let refusal = outcome.0.in_edition(Edition::One).unwrap_err();
    assert!(refusal.errors()[0].help.contains("searches no name"));
}

#[test]
fn a_label_is_searched_by_its_bytes_and_its_own_dot_joins_no_labels() {
    // The names are `a\.b._s` and `\233._s`.
    let query = |name: &str| {
        format!(
            "{:04x}000001000001000000000000{name}0000010001",
            17 + name.len() / 2
        )
    };
    let body = format!(
        r#"check dot.qname not matches /a\.b/ and dot.qname matches /^(a.b|.)\._s$/
        test allow hex("{}") test allow hex("{}") test deny dot("a.b._s")"#,
        query("03612e62025f73"),
        query("01e9025f73"),
    );
    reasons_of_tests(&loaded(&body, &[]).unwrap());
}

#[test]
fn a_search_that_misses_what_it_seems_to_find_draws_a_warning() {
    let warnings = |check: &str| {
        let text = crate::with_body(&format!("check dot.qname not {check}"));
        let warnings = zkmbc_lang::Document::parse("p", &text).unwrap().warnings;
        String::from_iter(warnings.into_iter().map(|it| it.message))
    };
    assert!(warnings(r#"contains ["torrent", ".onion."]"#).contains(r#"".onion." is never"#));
    assert!(warnings("matches /casino|(?-i)POKER/").contains("never matches"));
    for check in [
        r#"contains ".Onion""#,
        "matches /POKER/",
        "matches /(?-i)[Pp]oker/",
    ] {
        assert_eq!(warnings(check), "", "{check}");
    }
}
