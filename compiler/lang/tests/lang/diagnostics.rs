//! Each case in mistakes/*.txt starts with `--- TITLE`. Under `--- file: TITLE` it is a whole
//! file; otherwise it is statements, put in a policy with the scope and channel that they lack.

use miette::{GraphicalReportHandler, GraphicalTheme};
use zkmbc_lang::{Document, Severity};
use zkmbc_lists::ListOptions;

use crate::with_body;

pub fn render(diagnostic: &dyn miette::Diagnostic) -> String {
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    let mut out = String::new();
    handler
        .with_wrap_lines(false)
        .render_report(&mut out, diagnostic)
        .unwrap();
    out
}

fn complete(title: &str, body: &str) -> String {
    if title.starts_with("file:") {
        return body.to_owned();
    }
    let scope = if body.contains("scope") {
        ""
    } else {
        "scope any"
    };
    let channel = if body.contains("channel") {
        ""
    } else {
        "channel { cipher aes128 max_record 255 }"
    };
    format!(
        "policy p {{ {scope} {channel} extract name = dot.qname check name != \"a\"\n{body}\n}}\n"
    )
}

fn report(cases: &str, severity: Severity) -> String {
    let mut out = String::new();
    for case in cases.split("--- ").skip(1) {
        let (title, body) = case.split_once('\n').unwrap();
        let found = match Document::parse("p.zkmb", &complete(title, body.trim_end())) {
            Ok(document) => document.warnings,
            Err(failure) => failure.errors().to_vec(),
        };
        assert!(!found.is_empty(), "nothing is reported for: {title}");
        out += &format!("--- {title}\n");
        for diagnostic in &found {
            assert_eq!(diagnostic.severity, severity, "{title}: {diagnostic}");
            assert!(!diagnostic.help.is_empty(), "no way forward for: {title}");
            out += &render(diagnostic);
        }
    }
    out
}

#[test]
fn syntax_errors_name_the_slip() {
    insta::assert_snapshot!(report(include_str!("mistakes/syntax.txt"), Severity::Error));
}

#[test]
fn scope_and_channel_errors_name_the_fix() {
    insta::assert_snapshot!(report(include_str!("mistakes/header.txt"), Severity::Error));
}

#[test]
fn name_and_type_errors_name_the_fix() {
    insta::assert_snapshot!(report(include_str!("mistakes/types.txt"), Severity::Error));
}

#[test]
fn errors_in_patterns_private_sets_and_responses_name_the_fix() {
    insta::assert_snapshot!(report(
        include_str!("mistakes/content.txt"),
        Severity::Error
    ));
}

#[test]
fn errors_in_groups_trials_and_rewrites_name_the_fix() {
    insta::assert_snapshot!(report(
        include_str!("mistakes/conduct.txt"),
        Severity::Error
    ));
}

#[test]
fn errors_in_reading_a_body_name_the_fix() {
    insta::assert_snapshot!(report(include_str!("mistakes/body.txt"), Severity::Error));
}

#[test]
fn warnings_name_the_risk() {
    insta::assert_snapshot!(report(
        include_str!("mistakes/warnings.txt"),
        Severity::Warning
    ));
}

#[test]
fn one_run_reports_syntax_and_type_errors_together_without_echoes() {
    let text = with_body(
        "set blocked = domains(\"a.txt\"\n    extract name = dot.qnam\n    chekc name in blocked\n    \
         check name not in blocked\n    check dot.qtype == TXTT\n    test alow dot(\"a\")",
    );
    let failure = Document::parse("p.zkmb", &text).unwrap_err();
    let lines: Vec<usize> = failure.errors().iter().map(|error| error.line).collect();
    assert_eq!(lines, [4, 5, 6, 8, 9]);
    insta::assert_snapshot!(render(&failure));
}

#[test]
fn limits_refuse_with_the_place() {
    let repeat =
        |count: usize, part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    let texts = [
        "#\n".repeat(600_000),
        with_body(&format!("# {}", "x".repeat(20_000))),
        with_body(&format!(
            "check {}dot.qtype == 1{}",
            "(".repeat(25),
            ")".repeat(25)
        )),
        with_body(&format!("check {}dot.qtype == 1", "not ".repeat(25))),
        repeat(65, &|i| format!("policy p{i} {{}}\n")),
        with_body(&repeat(65, &|i| format!("set s{i} = names[\"a\"]\n"))),
        with_body(&repeat(65, &|i| format!("extract e{i} = dot.qname\n"))),
        with_body(&repeat(129, &|i| format!("set s{i} = [1]\n"))),
        with_body(&format!("set s = names[]{}", "\n+ names[]".repeat(64))),
        with_body(&repeat(1030, &|i| format!("check dot.qtype != {i}\n"))),
        with_body(&format!(
            "set s = [{}]",
            repeat(1025, &|i| format!("{i},\n"))
        )),
        with_body("").replace("port 853", &format!("port 1{}", " or port 2".repeat(64))),
        with_body("").replace("policy p", &format!("policy {}", "p".repeat(65))),
        with_body(&repeat(50, &|i| format!("check x{i} == 1\n"))),
        with_body(&"check\n".repeat(50)),
    ];
    let summary = |text: &String| {
        let failure = Document::parse("p.zkmb", text).unwrap_err();
        match failure.errors() {
            [only] => format!("line {}: {}; {}", only.line, only.message, only.help),
            _ => failure.to_string(),
        }
    };
    insta::assert_snapshot!(texts.iter().map(summary).collect::<Vec<_>>().join("\n"));
}

#[test]
fn nesting_at_the_limit_is_accepted() {
    for body in [
        format!("check {}dot.qtype == 1{}", "(".repeat(24), ")".repeat(24)),
        format!("check {}dot.qtype == 1", "not ".repeat(24)),
        format!(
            "check dot.qname in {}names[\"a\"]{}",
            "(".repeat(24),
            ")".repeat(24)
        ),
    ] {
        Document::parse("p.zkmb", &with_body(&body)).unwrap();
    }
}

#[test]
fn error_recovery_cannot_descend_without_bound() {
    let text = with_body(&format!("check {}", "( )\n".repeat(20_000)));
    assert_eq!(
        Document::parse("p.zkmb", &text).unwrap_err().errors()[0].line,
        4
    );
}

#[test]
fn list_problems_point_at_the_policy_line() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(directory.path().join(name), text).unwrap();
    write(
        "blocked.txt",
        &(0..20)
            .map(|i| format!("n{i}.example\n"))
            .collect::<String>(),
    );
    write("adblock.txt", "||ads.example^\nexample.org##.banner\n");
    write("empty.txt", "");
    let report = |(set, strict): (&str, bool)| {
        let text = with_body(&format!("set s = {set}\n    check dot.qname not in s"));
        let policy = Document::parse("p.zkmb", &text).unwrap().policies.remove(0);
        let found = match policy.load_sets(
            directory.path(),
            &ListOptions {
                strict,
                ..Default::default()
            },
        ) {
            Ok(sets) => sets.warnings().to_vec(),
            Err(failure) => failure.errors().to_vec(),
        };
        assert!(!found.is_empty(), "nothing is reported for {set}");
        found
            .iter()
            .map(|diagnostic| render(diagnostic))
            .collect::<String>()
    };
    let cases = [
        ("domains(\"bloked.txt\") + names(\"other.txt\")", false),
        ("domains(\"https://lists.example/hosts\")", false),
        ("domains(\"empty.txt\")", false),
        ("domains(\"blocked.txt\") capacity 5", false),
        ("domains(\"adblock.txt\")", false),
        ("domains(\"adblock.txt\")", true),
    ];
    let text = cases.map(report).concat();
    insta::assert_snapshot!(text.replace(directory.path().to_str().unwrap(), "DIR"));
}

#[test]
fn choosing_among_policies_lists_them() {
    let text = with_body("") + &with_body("").replace("policy p", "policy guests");
    let document = Document::parse("p.zkmb", &text).unwrap();
    assert_eq!(document.policy(Some("guests")).unwrap().line, 6);
    let failures = [None, Some("guest")].map(|name| render(&document.policy(name).unwrap_err()));
    insta::assert_snapshot!(failures.concat());
}
