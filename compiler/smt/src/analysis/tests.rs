use std::path::Path;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_lang::{Document, Policy, Sets, evaluate};
use zkmbc_parsers::example;

use super::Relation::{self, *};
use super::{Comparison, compare, warnings};

const CHANNEL: &str = "max_record 200";

/// `;` separates the checks, which stand from line 2 on.
fn policy(channel: &str, checks: &str) -> (Policy, Sets) {
    let checks = checks.split(';').filter(|check| !check.is_empty());
    let checks: String = checks
        .map(|check| format!("check {}\n", check.replace('\'', "\"")))
        .collect();
    load(&format!(
        "policy p {{ scope any channel {{ cipher aes128 {channel} }}\n{checks}}}"
    ))
}

fn load(text: &str) -> (Policy, Sets) {
    let policy = Document::parse("p.zkmb", text)
        .unwrap_or_else(|errors| panic!("{text}\n{errors:?}"))
        .policies
        .remove(0);
    let sets = policy
        .load_sets(Path::new(""), &Default::default())
        .unwrap();
    (policy, sets)
}

fn messages((policy, sets): &(Policy, Sets)) -> Vec<String> {
    warnings(policy, sets)
        .iter()
        .map(ToString::to_string)
        .collect()
}

/// Also runs each request, from its printed form, as a test of both policies.
fn compared(old: &(Policy, Sets), new: &(Policy, Sets)) -> Comparison {
    let comparison = compare((&old.0, &old.1), (&new.0, &new.1));
    for (records, allowing, denying) in [
        (&comparison.only_old, old, new),
        (&comparison.only_new, new, old),
    ] {
        let Some(records) = records else { continue };
        let texts: Vec<_> = records.iter().map(|record| record.text.as_str()).collect();
        let (reread, _) = load(&format!(
            "policy p {{ scope any channel {{ cipher aes128 {CHANNEL} }} test allow {} }}",
            texts.join(", ")
        ));
        let allows = |(policy, sets): &(Policy, Sets)| {
            evaluate(policy, sets, &reread.tests[0].records).allowed()
        };
        assert!(allows(allowing) && !allows(denying), "{texts:?}");
    }
    comparison
}

#[test]
fn warnings_name_what_cannot_be_meant() {
    #[rustfmt::skip]
    let table: &[(&str, &[&str])] = &[
        ("dot.qname in domains['a.org'] and dot.qname not in domains['org']", &["nothing: this check never holds"]),
        ("dot.qtype == A; dot.qtype == TXT", &["nothing: its checks contradict"]),
        ("dot.qname in names['a.org']; dot.qname starts_with 'b'", &["nothing: its checks contradict"]),
        ("http.method == 'get'", &["nothing: this check never holds"]),
        ("http.version == 'HTTP/2'", &["nothing: this check never holds"]),
        ("http.path starts_with 'a'", &["nothing: this check never holds"]),
        ("dot.qtype == A or http.method == 'GET'", &["nothing: no record has both"]),
        ("doh.qtype == A or odoh.target == 'a'", &["nothing: no record has both"]),
        ("", &["everything that fits and parses: it has no check"]),
        ("dot.qtype != A or dot.qtype != TXT", &["everything that fits and parses: its checks always hold"]),
        ("not http.path starts_with 'admin'", &["everything"]),
        ("http.method == 'GET'; http.path starts_with '/'", &["this check always holds"]),
        ("dot.qname not in domains['a.org']; dot.qname not in domains['org']", &["implied by the check on line 3"]),
        ("dot.qname ends_with '.a.org'; dot.qname in domains['a.org']", &["implied by the check on line 2"]),
        ("dot.qtype == A; dot.qtype == A; dot.qtype == A", &["on line 2", "on line 2"]),
        ("dot.qtype != A; dot.qtype != MX; dot.qtype not in [A, MX] or dot.qname == 'a'", &["the other checks together"]),
        ("http.version in ['HTTP/1.0', 'HTTP/1.1']", &[]),
        ("doh.qtype == A; http.method == 'GET'", &[]),
        ("dot.qname ends_with 'a.org'; dot.qname not in domains['a.org']", &[]),
        ("http.path starts_with '/ab'; http.path ends_with 'bc'; http.path != '/abc'", &[]),
    ];
    for (checks, expected) in table {
        let found = messages(&policy(CHANNEL, checks));
        let agree = found
            .iter()
            .zip(*expected)
            .all(|(found, part)| found.contains(part));
        assert!(
            agree && found.len() == expected.len(),
            "{checks}: {found:?}"
        );
    }
    assert!(messages(&policy("max_record 18", "dot.qtype == A"))[0].contains("at least 19 bytes"));
    assert!(messages(&policy("max_record 19", "dot.qtype == A")).is_empty());
}

fn assert_relation(old: &(Policy, Sets), new: &(Policy, Sets), expected: Relation) {
    let mirrored = match expected {
        Stricter => Looser,
        Looser => Stricter,
        symmetric => symmetric,
    };
    let found = [compared(old, new).relation, compared(new, old).relation];
    assert_eq!(
        found,
        [expected, mirrored],
        "{}\n{}",
        old.0.text(),
        new.0.text()
    );
}

#[test]
fn checks_and_parsers_both_decide_the_relation() {
    #[rustfmt::skip]
    let table = [
        ("not (dot.qtype == A or dot.qname == 'a')", "dot.qname not in names['a']; dot.qtype != 1", Equivalent),
        ("dot.qname in domains['a.org']", "dot.qname == 'a.org' or dot.qname ends_with '.a.org'", Equivalent),
        ("http.version != 'HTTP/1.0'", "http.version == 'HTTP/1.1'", Equivalent),
        ("dot.qtype == A and dot.qtype == MX", "http.method == 'get'", Equivalent),
        ("dot.qname ends_with 'a.org'", "dot.qname in domains['a.org']", Stricter),
        ("doh.qtype == A", "doh.qtype == A; http.method == 'POST'", Stricter),
        ("odoh.target in names['a', 'b']", "odoh.target == 'a'; http.header('x') != 'y'", Stricter),
        ("", "dot.qtype == A", Stricter),
        // The checks are the same, but more must parse.
        ("http.method == 'GET'", "http.method == 'GET'; http.host in domains['.']", Stricter),
        ("http.method == 'GET'", "http.method == 'GET'; http.header('x') starts_with ''", Stricter),
        ("dot.qtype == A", "doh.qtype == A", Incomparable),
        ("http.path starts_with '/a'", "http.path ends_with '.sql'", Incomparable),
        // Only a path that servers read in several ways tells them apart, and no class holds those.
        ("http.method == 'GET'", "http.method == 'GET'; http.path starts_with '/'", Undecided),
        // No DoH request is a PUT, which the classes do not know and no request can refute.
        ("doh.qtype == A; http.method != 'HEAD'", "doh.qtype == A; http.method != 'PUT'", Undecided),
    ];
    for (old, new, expected) in table {
        assert_relation(&policy(CHANNEL, old), &policy(CHANNEL, new), expected);
    }
}

#[test]
fn a_shorter_or_more_thorough_channel_is_stricter() {
    for checks in [
        "",
        "dot.qtype == A",
        "doh.qtype == A",
        "odoh.target == 'a'",
        "http.method == 'GET'",
    ] {
        assert_relation(
            &policy(CHANNEL, checks),
            &policy("max_record 199", checks),
            Stricter,
        );
        let first = policy("max_record 200 prove first_record", checks);
        // HTTP/2 is read only where every record is proved.
        let relation = if checks.starts_with("doh") {
            Incomparable
        } else {
            Stricter
        };
        assert_relation(&first, &policy(CHANNEL, checks), relation);
    }
    let first = |length| {
        policy(
            &format!("max_record {length} prove first_record"),
            "http.method == 'GET'",
        )
    };
    assert_relation(&first(200), &first(100), Stricter);
}

/// A search by cases cannot see why ten pigeons do not fit into nine holes.
#[test]
fn an_intricate_policy_gets_no_verdict_rather_than_a_wrong_one() {
    let pigeons = |count: usize| {
        let sits = |pigeon, hole| format!("http.header('p{pigeon}') == '{hole}'");
        let somewhere = (0..count).map(|pigeon| {
            (1..count)
                .map(|hole| sits(pigeon, hole))
                .collect::<Vec<_>>()
                .join(" or ")
        });
        let pairs = (0..count)
            .flat_map(|a| (0..a).flat_map(move |b| (1..count).map(move |hole| (a, b, hole))));
        let apart =
            pairs.map(|(a, b, hole)| format!("not ({} and {})", sits(a, hole), sits(b, hole)));
        policy(
            CHANNEL,
            &somewhere.chain(apart).collect::<Vec<_>>().join(";"),
        )
    };
    assert!(messages(&pigeons(4))[0].contains("allows nothing"));
    assert_eq!(messages(&pigeons(10)), [""; 0]);
}

fn random_condition(random: &mut ChaCha8Rng, depth: u32) -> String {
    let name =
        |random: &mut ChaCha8Rng| *["a", "b", "a.b", "ab.b", "b.a.b"].choose(random).unwrap();
    match random.gen_range(if depth == 0 { 3..9 } else { 0..9 }) {
        0 => format!("not ({})", random_condition(random, depth - 1)),
        kind @ (1 | 2) => {
            let [left, right] = [(); 2].map(|()| random_condition(random, depth - 1));
            format!("({left} {} {right})", if kind == 1 { "and" } else { "or" })
        }
        3 => format!("dot.qtype != {}", random.gen_range(1..3)),
        4 => format!("dot.qname != '{}'", name(random)),
        5 => format!(
            "dot.qname starts_with '{}'",
            ["a", "a.", "ab", "b.a"].choose(random).unwrap()
        ),
        6 => format!(
            "dot.qname ends_with '{}'",
            ["b", ".b", "a.b", ".a.b", "b.b"].choose(random).unwrap()
        ),
        7 => format!(
            "dot.qname in (domains['{}'] - names['{}'])",
            name(random),
            name(random)
        ),
        _ => format!(
            "dot.qname not in (domains['{}'] - domains['{}'] + names['{}'])",
            name(random),
            name(random),
            name(random)
        ),
    }
}

#[test]
fn what_is_proved_holds_on_every_small_request() {
    let labels = ["a", "b", "ab", "ba", "c"];
    let deeper = |names: &[String]| {
        names
            .iter()
            .flat_map(|name| labels.map(|label| format!("{label}.{name}")))
            .collect::<Vec<_>>()
    };
    let (mut level, mut names) = (vec![String::new()], vec![".".to_owned()]);
    for _ in 0..4 {
        level = deeper(&level);
        names.extend(level.clone());
    }
    let requests = names.iter().flat_map(|name| {
        ["1", "2", "3"].map(|qtype| example("dot", &[name.clone(), qtype.into()]).unwrap())
    });
    let requests: Vec<_> = requests.collect();
    let verdicts = |(policy, sets): &(Policy, Sets)| {
        requests
            .iter()
            .map(|request| evaluate(policy, sets, &[request]).allowed())
            .collect::<Vec<_>>()
    };

    let (mut random, mut seen) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
    for _ in 0..150 {
        let [first, second] = [(); 2].map(|()| random_condition(&mut random, 2));
        let both = format!("{first};{second}");
        let [first, second, both] = [first, second, both].map(|checks| policy(CHANNEL, &checks));
        let [of_first, of_second, of_both] = [&first, &second, &both].map(verdicts);
        let exceeds = |a: &[bool], b: &[bool]| a.iter().zip(b).any(|(&a, &b)| a && !b);
        let (comparison, text) = (compared(&first, &second), both.0.text());
        assert_ne!(comparison.relation, Undecided, "{text}");
        assert!(
            comparison.only_old.is_some() || !exceeds(&of_first, &of_second),
            "{text}"
        );
        assert!(
            comparison.only_new.is_some() || !exceeds(&of_second, &of_first),
            "{text}"
        );
        for message in messages(&both) {
            let holds = match &message {
                it if it.contains("nothing") => !of_both.contains(&true),
                it if it.contains("everything") => !of_both.contains(&false),
                it if it.contains("line 2") => of_both == of_first,
                it if it.contains("line 3") => of_both == of_second,
                _ => !of_first.contains(&false) || !of_second.contains(&false),
            };
            assert!(holds, "{message}: {text}");
        }
        seen.push(comparison.relation);
    }
    assert!(
        [Equivalent, Stricter, Looser, Incomparable]
            .iter()
            .all(|relation| seen.contains(relation))
    );
}

#[test]
fn patterns_on_names_are_compared_and_warned_of() {
    let with = |checks: &str| policy(CHANNEL, checks);
    let listed = "dot.qname not in domains['a.org']";
    let searched = with(&format!("{listed}; dot.qname not matches /casino|poker/"));
    assert_eq!(
        compared(&with(listed), &searched).relation,
        Relation::Stricter
    );
    assert_eq!(
        compared(&searched, &searched).relation,
        Relation::Equivalent
    );
    let [one, other] =
        ["/^ad\\d\\./", "/\\.zip$/"].map(|it| with(&format!("dot.qname not matches {it}")));
    assert_eq!(compared(&one, &other).relation, Relation::Incomparable);
    // One implies the other, but only their languages show that.
    let [long, short] = ["ads", "ad"].map(|it| with(&format!("dot.qname not contains '{it}'")));
    assert_eq!(compared(&long, &short).relation, Relation::Undecided);
    let both = messages(&with("dot.qname matches /a/; dot.qname not matches /a/"));
    assert!(both[0].contains("contradict"), "{both:?}");
}
