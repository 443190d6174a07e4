use rand::Rng;
use rand::seq::SliceRandom;
use regex::bytes::{Regex, RegexBuilder};
use zkmbc_patterns::{Pattern, Rule, keywords_expression};

use crate::{matches_when_cut, readings, rng};

const ATOMS: &str = r#"a b ab x n u 0 1 41 % \\ \+ \x20 " . (?s:.) \d \w \W \s [a-c] [^a] [\x20x] \x00 ^ $ (?m:^) (?m:$) \b \B \<"#;
const PIECES: &str = r#"a,a,b,ab,x,n,u,0,1,41,%,%,\,\,+, ,",%61,%4,%25,%2B,%0a,\n,\\,\",\u00,\u0078,\u0,\u201a,\u00a1,\u1a"#;

fn oracle(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().unwrap()
}

fn pick<'a>(all: &'a str, separator: char, rng: &mut impl Rng) -> &'a str {
    Vec::from_iter(all.split(separator)).choose(rng).unwrap()
}

fn source(rng: &mut impl Rng, depth: usize) -> String {
    let suffix = pick("* + ? {2} {1,3} {2,} {0,2} +?", ' ', rng);
    match if depth == 0 { 0 } else { rng.gen_range(0..8) } {
        0 => pick(ATOMS, ' ', rng).to_owned(),
        1..=4 => source(rng, depth - 1) + &source(rng, depth - 1),
        5 => format!("({}|{})", source(rng, depth - 1), source(rng, depth - 1)),
        _ => format!("({}){suffix}", source(rng, depth - 1)),
    }
}

/// Tries the rules as one set, raw and decoded, and counts the verdicts of the second.
fn compare(sources: &[String], texts: &[Vec<u8>], verdicts: &mut [usize; 2], rng: &mut impl Rng) {
    let [raw, decoding] = [Pattern::new, Pattern::decoding].map(|make| {
        Pattern::any_of(&Vec::from_iter(sources.iter().map(|it| make(it).unwrap()))).unwrap()
    });
    let oracles = Vec::from_iter(sources.iter().map(|it| oracle(it)));
    let matches = |text: &Vec<u8>| oracles.iter().any(|it| it.is_match(text));
    for text in texts {
        let case = format!("{sources:?} in {}", text.escape_ascii());
        assert_eq!(matches_when_cut(&raw, text, rng), matches(text), "{case}");
        if let Some(readings) = readings::all(text) {
            let expected = readings.iter().any(matches);
            assert_eq!(matches_when_cut(&decoding, text, rng), expected, "{case}");
            verdicts[usize::from(expected)] += 1;
        }
    }
}

#[test]
fn a_text_matches_if_any_reading_of_its_escapes_does() {
    let (rng, mut verdicts) = (&mut rng(), [0; 2]);
    for _ in 0..600 {
        let sources = Vec::from_iter((0..rng.gen_range(1..3)).map(|_| source(rng, 3)));
        let texts = Vec::from_iter((0..40).map(|_| {
            let pieces = (0..rng.gen_range(0..8)).flat_map(|_| pick(PIECES, ',', rng).bytes());
            Vec::from_iter(pieces)
        }));
        compare(&sources, &texts, &mut verdicts, rng);
    }
    assert!(verdicts.iter().all(|&it| it > 5000), "{verdicts:?}");
}

#[test]
fn counters_lose_no_attempt_at_a_long_run() {
    let (rng, mut verdicts) = (&mut rng(), [0; 2]);
    let rule = |rng: &mut _| {
        let parts = [
            r"x x \bx \bax \b - x- ^ \x20 ax? %",
            r"[ax] [ax1] [ax-] \w [ax+] [a1] [ax\x20] [^-]",
            "{10} {12} {16} {10,} {13,} {0,10} {1,12} {2,14} {10,20} {11,12}",
            r"(?:) (?:) - x \b $ (?:-|$) \x20 -?a{9}",
        ];
        let rule = parts.map(|it| pick(it, ' ', rng)).concat();
        format!("(?:{rule}){}", pick(",,,+-", ',', rng))
    };
    for _ in 0..400 {
        let sources = Vec::from_iter((0..rng.gen_range(1..4)).map(|_| rule(rng)));
        let texts = Vec::from_iter((0..40).map(|_| {
            let byte = |rng: &mut _| match Rng::gen_range(rng, 0..9) {
                0 => *b"---1 +%\\".choose(rng).unwrap(),
                _ => *b"aaax".choose(rng).unwrap(),
            };
            let text = Vec::from_iter((0..rng.gen_range(8..36)).map(|_| byte(rng)));
            readings::escaped(&text, 12, rng)
        }));
        compare(&sources, &texts, &mut verdicts, rng);
    }
    assert!(verdicts.iter().all(|&it| it > 3000), "{verdicts:?}");
}

#[test]
fn a_look_around_is_a_character_that_the_match_does_not_take() {
    let rng = &mut rng();
    let twins = [
        (r"(?<!\d)1(?!\d)", r"(^|\D)1(\D|$)"),
        (r"(?<=[ax])b+(?=\s)", r"[ax]b+\s"),
        (r"a(?!b)\w", r"a[\w--b]"),
        (r"\w(?<!a|x)b", r"[\w--[ax]]b"),
        (r"(?i)(?<!A)(?=B)", r"(?i)(^|[^a])b"),
    ];
    for (source, twin) in twins {
        let (raw, decoding) = (Pattern::new(source), Pattern::decoding(source));
        let (raw, decoding, twin) = (raw.unwrap(), decoding.unwrap(), oracle(twin));
        for _ in 0..2000 {
            let text = Vec::from_iter((0..4).flat_map(|_| pick(PIECES, ',', rng).bytes()));
            let expected = (readings::all(&text).unwrap().iter()).any(|it| twin.is_match(it));
            assert_eq!(
                matches_when_cut(&decoding, &text, rng),
                expected,
                "{source}"
            );
            assert_eq!(raw.is_match(&text), twin.is_match(&text), "{source}");
        }
    }
}

#[test]
fn a_keyword_is_found_however_it_is_escaped() {
    let keywords = ["BEGIN KEY", "für 😀", "100%", "C:\\new", "a\0b"].map(String::from);
    let pattern = Pattern::decoding(&keywords_expression(&keywords)).unwrap();
    for text in [
        "BEGIN+KEY",
        "%42EGIN\\u0020KEY",
        "%ABEGIN KEY",
        "f%C3%BCr+%F0%9F%98%80",
        "f\\u00fcr \\uD83D\\ude00",
        "100%25",
        "100%",
        "C:\\new",
        "C%3A\\\\new",
        "a%00b",
    ] {
        let progress = pattern.read(pattern.start(), text.as_bytes());
        assert!(pattern.is_found(&progress), "{text}");
    }
    assert!(!pattern.is_match(b"BEGIN%2BKEY BEGIN%2520KEY a"));
}

#[test]
fn a_rule_needs_its_keyword_somewhere_in_the_text() {
    let rule = |expression, keyword: &str| Rule::new(expression, &[keyword.to_owned()]).unwrap();
    let rules = [
        rule(r"\b[0-9a-f]{8}\b", "Vendor"),
        rule(r"(?i)tok_\d+", "tok_"),
    ];
    let pattern = Pattern::of_rules(&rules).unwrap();
    assert_eq!(pattern.source().matches("(*and)").count(), 1);
    for (text, expected) in [
        ("0123abcd", false),
        ("vendor", false),
        ("VENDOR 0123abcd", true),
        ("0123abcd is for vendor", true),
        ("TOK_1", true),
    ] {
        assert_eq!(pattern.is_match(text.as_bytes()), expected, "{text}");
    }
}

#[test]
fn only_a_wide_gap_that_takes_escapes_loses_its_bound() {
    let text = format!("é A{}b", "-".repeat(99));
    for (gap, is_widened) in [(".{0,64}", true), (".{0,63}", false), ("[-x]{0,64}", false)] {
        let rule = Rule::new(&format!(r"é (?i)(?<!x)\ba{gap}b$"), &[]).unwrap();
        assert_eq!(rule.is_widened, is_widened);
        let pattern = Pattern::of_rules(&[rule]).unwrap();
        assert_eq!(pattern.is_match(text.as_bytes()), is_widened);
        assert!(pattern.is_match("é a-B".as_bytes()) && !pattern.is_match("é a-b.".as_bytes()));
    }
}

#[test]
fn a_long_list_of_keywords_costs_less_and_finds_the_same() {
    let (rng, mut verdicts) = (&mut rng(), [0; 2]);
    let word = |rng: &mut _| {
        let letter = |rng: &mut _| char::from(*b"aB41fnu0xyz -".choose(rng).unwrap());
        String::from_iter((0..Rng::gen_range(rng, 4..9)).map(|_| letter(rng)))
    };
    let keywords = Vec::from_iter((0..500).map(|_| word(rng)));
    let source = keywords_expression(&keywords);
    let as_states = Pattern::decoding(&format!("({source})")).unwrap();
    assert!(Pattern::decoding(&source).unwrap().flags() < as_states.flags());
    let texts = Vec::from_iter((0..2500).map(|_| {
        let mut keyword = keywords.choose(rng).unwrap().clone();
        if rng.gen_bool(0.5) {
            keyword.insert_str(rng.gen_range(0..keyword.len()), pick(PIECES, ',', rng));
        }
        let lead = pick(r",%,%,%4,\,\u00,\u004,\u0,\u20,\u201,%%,x", ',', rng).as_bytes();
        let keyword = readings::escaped(keyword.as_bytes(), 3, rng);
        [lead, &keyword, pick(",%,x", ',', rng).as_bytes()].concat()
    }));
    compare(&[source], &texts, &mut verdicts, rng);
    assert!(verdicts.iter().all(|&it| it > 400), "{verdicts:?}");
}

#[test]
fn an_optional_repetition_stays_optional_and_what_go_reads_otherwise_is_refused() {
    assert!(
        Pattern::decoding("xa+?b|y(?:a+)?b")
            .unwrap()
            .is_match(b"yb")
    );
    let rule = Rule::new(r"token(?:\s+)?=.{0,200}END", &[]).unwrap();
    assert!(
        Pattern::of_rules(&[rule])
            .unwrap()
            .is_match(b"token=abcEND")
    );
    for expression in [r"\<pw\>", "key=[a-z+--]{4}"] {
        assert!(Rule::new(expression, &[]).is_err(), "{expression}");
    }
}

#[test]
fn an_escaped_character_beyond_ascii_is_no_part_of_a_word() {
    let key = Pattern::decoding(r"\bAKIA\d\b").unwrap();
    assert!(key.is_match(br"\u201cAKIA1\u201d") && !key.is_match(br"u201cAKIA1"));
    let card = Pattern::of_detector(zkmbc_patterns::Detector::CardNumber).unwrap();
    assert!(card.is_match(br"card:\u00a04111 1111 1111 1111"));
}
