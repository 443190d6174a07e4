//! Each list in `samples/` is compared with the `.expected` file beside it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_lists::{
    Error, List, ListOptions, Reason, WILDCARD_BUDGET, Wildcard, parse_list, read_list,
};

use crate::name;

pub fn samples() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lists/samples");
    let files = folder.read_dir().unwrap().map(|file| file.unwrap().path());
    let mut lists: Vec<_> = (files.filter(|it| it.extension().unwrap() != "expected")).collect();
    lists.sort();
    assert!(lists.len() >= 8);
    lists
}

pub fn parse(bytes: impl AsRef<[u8]>) -> Result<List, Error> {
    parse_list("list", bytes.as_ref(), &ListOptions::default())
}

pub fn describe(list: &List) -> String {
    let mut text = format!("formats: {:?}\n", list.report().formats);
    for name in list.entries() {
        writeln!(text, "{name}").unwrap();
    }
    for entry in list.partial_entries() {
        writeln!(text, "only {entry}").unwrap();
    }
    for wildcard in list.wildcards() {
        writeln!(text, "wildcard {wildcard}").unwrap();
    }
    for exception in list.exceptions() {
        writeln!(text, "except {exception}").unwrap();
    }
    for skipped in &list.report().skipped {
        writeln!(text, "line {}: {:?}", skipped.line, skipped.reason).unwrap();
    }
    text
}

fn entries(text: &str) -> String {
    let names = parse(text).unwrap().entries();
    let names: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
    names.join(" ")
}

#[test]
fn every_format_is_detected_and_read() {
    for path in samples() {
        let list = read_list(&path, &ListOptions::default()).unwrap();
        let expected = std::fs::read_to_string(path.with_extension("expected")).unwrap();
        assert_eq!(describe(&list), expected, "{}", path.display());
    }
}

#[test]
fn tables_are_read_whatever_their_shape() {
    for text in [
        "domain\na.org\nb.org\n",
        "My list\n\nDomain Name\n\"a.org\"\n\"b.org\"\n",
        "Blocklist\ndomain\na.org\nb.org\n",
        "1,a.org\n2,b.org\n",
        "#N/A,a.org\n2,b.org\n",
        "address=\"/a.org/b.org/\"\ndomain-needed\n",
        "a.org;ads\nb.org;malware\n",
        "a.org,\nb.org,\n",
        "sep=;\nid;Domain\n1;a.org\n2;b.org\n",
        "name\tsite\nAcme\ta.org\nBeta\tb.org\n",
        "source|domain\nfeed.example|a.org\nfeed.example|b.org\n",
        "host,domain\nx.a.org,a.org\nhost,domain\ny.b.org,b.org\n",
        "ip,host\n10.0.0.1,a.org\n10.0.0.2,b.org\n",
        "0.0.0.0\ta.org\n0.0.0.0\tb.org\n",
        "a.org ; ads\nb.org ; see c.org\n",
        "a.org # ads, see c.org\nb.org # ads, see c.org\n",
        "a.org\t# ads\nb.org\t# more\n",
    ] {
        assert_eq!(entries(text), "a.org b.org", "{text:?}");
    }
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    for (text, message) in [
        ("a.org,feed.example\n", "list:1: columns 1 and 2 could both"),
        ("domain,domain\na.org,b.org\n", "list:1: columns 1 and 2"),
        ("domain,note\na.org,\"x\nb.org,y\n", "list:2: a quote"),
        ("$TTL 1\n@ SOA a. b. (\nx.org CNAME .\n", "list:2: the SOA"),
        (
            "a.org\nzone \"b.org\" {\ntype master;\n",
            "list:2: this zone's brace",
        ),
        (
            "zone \"a.org\" { type master; };\n/* b.org\n",
            "list:2: this comment",
        ),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_comment_of_binds_hides_no_other_rule_unreported() {
    let text = "||a.org^\n/* ads\n||b.org^\nc.org\n0.0.0.0 f.org\n||d.org/*/x\n||e.org^\n";
    let skipped = |text: &str| {
        let list = parse(text).unwrap();
        Vec::from_iter(list.report().skipped.iter().map(|it| (it.line, it.reason)))
    };
    assert_eq!(entries(text), "a.org b.org c.org e.org f.org");
    assert_eq!(skipped(text), [(2, Reason::OpenComment), (6, Reason::Path)]);
    let with_zone = format!("{text}zone \"z.org\" {{ type master; }};");
    assert_eq!(entries(&with_zone), "a.org e.org z.org");
    assert_eq!(
        skipped(&with_zone),
        [3, 4, 5, 6].map(|it| (it, Reason::InComment))
    );
}

#[test]
fn concatenated_lists_are_read_line_by_line() {
    let text = "A.org.\n0.0.0.0 b.org\n||c.org^\naddress=/d.org/\nlocal-zone: \"e.org\" refuse\n\
                f.org CNAME .\n\u{feff}*.g.org\n";
    assert_eq!(entries(text), "a.org b.org c.org d.org e.org f.org g.org");
}

#[test]
fn a_line_means_the_same_after_a_rule_of_any_format() {
    let others = [
        "[Adblock Plus 2.0]",
        "||x.example^",
        "address=/x.example/",
        "x.example CNAME .",
        "zone \"x.example\" { type master; };",
    ];
    let lines = [
        "forbidden",
        "banner.gif",
        ".a.org",
        "*.a.org",
        "-advert-",
        "a.org^",
        "|a.org|",
        "ad*.org",
        "/^a|b$/",
        "a.org A 0.0.0.0",
        "domain-needed",
        "|a.org^$denyallow=b.org|c.org|d.org",
    ];
    for (other, line) in others.iter().flat_map(|it| lines.map(|line| (it, line))) {
        let meaning = |text: String| {
            let list = parse(text + "\nx.example").unwrap();
            (list.set(), list.wildcards().to_vec())
        };
        let alone = meaning(line.to_owned());
        assert_eq!(meaning(format!("{other}\n{line}")), alone, "{other} {line}");
        assert_eq!(meaning(format!("{line}\n{other}")), alone, "{line} {other}");
    }
    assert_eq!(entries("||a.org^\nhosts\nb.org"), "a.org b.org hosts");
}

#[test]
fn an_adblock_exception_wins_at_any_depth_and_a_resolvers_only_if_innermost() {
    let query = name("ads.ok.a.org");
    let holds = |text: &str| parse(text).unwrap().set().contains(&query);
    assert!(!holds("||a.org^\n@@||ok.a.org^\n||ads.ok.a.org^"));
    assert!(holds("||a.org^\n@@||ok.a.org^\n||ads.ok.a.org^$important"));
    assert!(!holds("||a.org^$important\n@@||ok.a.org^$important"));
    assert!(!holds("local=/a.org/\nserver=/ok.a.org/#"));
    assert!(holds("local=/a.org/ads.ok.a.org/\nserver=/ok.a.org/#"));
    assert!(holds("a.org CNAME .\nok.a.org CNAME rpz-passthru."));
    assert!(!holds("a.org CNAME .\n*.ok.a.org CNAME rpz-passthru."));
}

#[test]
fn a_file_of_only_exceptions_covers_what_they_let_pass() {
    for text in [
        "@@||a.org^",
        "server=/a.org/#",
        "local-zone: a.org transparent",
    ] {
        let list = parse(text).unwrap();
        assert!(list.is_of_exceptions());
        assert_eq!(list.set(), zkmbc_sets::NameSet::domains([name("a.org")]));
    }
    assert!(!parse("b.org\n@@||a.org^").unwrap().is_of_exceptions());
}

#[test]
fn past_the_budget_exceptions_and_cheap_wildcards_stay_whatever_the_order() {
    let mut lines =
        Vec::from_iter((0..1000).map(|it| format!("||long-name-of-a-tracker-{it}*.example^")));
    lines.extend(
        [
            "||open.example",
            "||ad*.org^",
            "@@||a-long-name-of-an-exception-that-stays*.org^",
        ]
        .map(String::from),
    );
    let list = parse(lines.join("\n")).unwrap();
    let texts = Vec::from_iter(list.wildcards().iter().map(ToString::to_string));
    assert!(texts.contains(&lines[1001]) && texts.contains(&lines[1002]));
    assert!(list.wildcards().iter().map(Wildcard::cost).sum::<usize>() <= WILDCARD_BUDGET);
    assert_eq!(list.report().skipped_count, lines.len() - texts.len());
    let last = list.report().skipped.last().unwrap();
    assert_eq!((last.line, last.reason), (1001, Reason::BudgetOfExtension));
    assert_eq!(list.entries(), [name("open.example")]);
    lines.reverse();
    assert_eq!(
        parse(lines.join("\n")).unwrap().wildcards(),
        list.wildcards()
    );
}

#[test]
fn exact_lists_cover_nothing_below_and_report_wildcards() {
    let options = ListOptions {
        exact: true,
        ..Default::default()
    };
    let list = parse_list("list", b"a.org\n*.b.org\n", &options).unwrap();
    assert_eq!(list.set(), zkmbc_sets::NameSet::names([name("a.org")]));
    assert_eq!(list.report().skipped[0].reason, Reason::Wildcard);
}

#[test]
fn strict_mode_makes_skipped_lines_an_error() {
    let options = ListOptions {
        strict: true,
        ..Default::default()
    };
    assert!(parse_list("list", b"# fine\n127.0.0.1 localhost\na.org\n", &options).is_ok());
    let error = parse_list("list", b"a.org\nb.org/\x1b[2J\nc.org##.ad\n", &options).unwrap_err();
    let message = error.to_string();
    assert!(
        message.starts_with("list:2: \"b.org/\\u{1b}[2J\": a URL"),
        "{message}"
    );
    assert!(message.contains("has 2\n  line 3: "), "{message}");
}

#[test]
fn a_list_without_entries_is_an_error_that_says_why() {
    for (text, ending) in [
        ("", "no entries"),
        (" \n\n", "no entries"),
        ("# nothing\n127.0.0.1 localhost\n", "no entries"),
        ("||a.org^\n@@||a.org^\n", "cancel them all"),
        ("404: Not Found\n", "not in any known list format"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(matches!(error, Error::NoEntries { .. }));
        assert!(error.to_string().ends_with(ending), "{error}");
    }
}

#[test]
fn a_list_of_only_comments_is_empty() {
    let list = parse("# Names that we let through.\n\n! None yet.\n").unwrap();
    assert!(list.set().is_empty());
    assert_eq!(list.report().skipped_count, 0);
}

#[test]
fn every_skipped_line_is_counted() {
    let list = parse("a.org\n".to_owned() + &"a/b\n".repeat(100_007)).unwrap();
    let report = list.report();
    assert_eq!(
        (report.skipped_count, report.skipped.len()),
        (100_007, 100_000)
    );
    assert!(report.summary().unwrap().contains("and 100002 more"));
}

#[test]
fn mangled_lists_give_valid_names_or_an_error() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let texts: Vec<Vec<u8>> = samples()
        .iter()
        .map(|it| std::fs::read(it).unwrap())
        .collect();
    for _ in 0..3000 {
        let mut bytes = texts.choose(&mut rng).unwrap().clone();
        for _ in 0..rng.gen_range(1..20) {
            let donor = texts.choose(&mut rng).unwrap();
            let from = rng.gen_range(0..donor.len() - 8);
            let piece = &donor[from..from + rng.gen_range(0..8)];
            let at = rng.gen_range(0..bytes.len() - 3);
            bytes.splice(at..at + rng.gen_range(0..3), piece.iter().copied());
        }
        let Ok(list) = parse(&bytes) else { continue };
        for entry in list.entries() {
            assert_eq!(name(entry.as_str()), entry);
        }
        for wildcard in list.wildcards() {
            assert!(wildcard.to_string().bytes().all(|it| it.is_ascii_graphic()));
        }
    }
}
