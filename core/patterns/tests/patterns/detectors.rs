use rand::Rng;
use rand::seq::SliceRandom;
use regex::bytes::Regex;
use zkmbc_patterns::{Detector, Pattern};

use crate::{matches_when_cut, readings, rng};

fn passes_luhn(number: &[u8]) -> bool {
    let digits = number
        .iter()
        .rev()
        .filter_map(|&it| char::from(it).to_digit(10));
    let term = |(place, it): (usize, u32)| match it << (place % 2) {
        large @ 10.. => large - 9,
        small => small,
    };
    digits.enumerate().map(term).sum::<u32>() % 10 == 0
}

fn passes_mod_97(number: &[u8]) -> bool {
    let moved = number[4..].iter().chain(&number[..4]);
    let values = moved.filter_map(|&it| char::from(it).to_digit(36));
    let digits = String::from_iter(values.map(|it| it.to_string()));
    (digits.bytes()).fold(0, |rest, it| (10 * rest + u32::from(it - b'0')) % 97) == 1
}

/// Whether a word starts anywhere with one of the layouts, and passes the checksum.
fn holds(text: &[u8], layouts: &[Regex], passes: fn(&[u8]) -> bool) -> bool {
    let text = Vec::from_iter(readings::tokens(text).map(|it| it.1));
    (0..text.len()).any(|at| {
        let is_start = match text[..at] {
            [.., b'0'..=b'9', b'.'] => false,
            [.., last] => !last.is_ascii_alphanumeric() && last != b'_',
            [] => true,
        };
        let mut found = layouts.iter().filter_map(|it| it.find(&text[at..]));
        is_start && found.any(|it| passes(it.as_bytes()))
    })
}

fn layouts(sources: &[&str]) -> Vec<Regex> {
    let layout = |it| Regex::new(&format!(r"(?-u)^(?:{it})\b")).unwrap();
    sources.iter().map(layout).collect()
}

/// `9` becomes any digit, `A` any digit or capital, and `_` a separator.
fn filled(form: &str, rng: &mut impl Rng) -> Vec<u8> {
    let fill = |it| match it {
        b'9' => rng.gen_range(b'0'..=b'9'),
        b'A' => *b"0123456789012345678901234567890123456789BCQWXYZ"
            .choose(rng)
            .unwrap(),
        b'_' => *b"  -".choose(rng).unwrap(),
        other => other,
    };
    form.bytes().map(fill).collect()
}

fn compare(detector: Detector, forms: &[&str], around: &[&str], layouts: &[Regex]) {
    let passes = match detector {
        Detector::CardNumber => passes_luhn,
        Detector::Iban => passes_mod_97,
    };
    let (pattern, rng, mut verdicts) =
        (Pattern::of_detector(detector).unwrap(), &mut rng(), [0; 2]);
    for _ in 0..4000 {
        let (form, is_valid) = (forms.choose(rng).unwrap(), rng.gen_bool(0.7));
        let mut numbers = std::iter::repeat_with(|| filled(form, rng));
        let number = numbers.find(|it| passes(it) == is_valid).unwrap();
        let [first, second, third] = [(); 3].map(|_| filled(around.choose(rng).unwrap(), rng));
        let text = readings::escaped(&[first, second, number, third].concat(), 6, rng);
        let expected = holds(&text, layouts, passes);
        let actual = matches_when_cut(&pattern, &text, rng);
        assert_eq!(actual, expected, "{}", text.escape_ascii());
        verdicts[usize::from(expected)] += 1;
    }
    assert!(verdicts.iter().all(|&it| it > 400), "{verdicts:?}");
}

#[test]
fn card_numbers_agree_with_luhn() {
    let forms = [
        "9999999999999999",
        "2999999999999999",
        "399999999999999",
        "39999999999999",
        "49999999999999999",
        "9999_9999_9999_9999",
        "4999_9999_9999_9999_9999",
        "4999_9999_999_99999",
        "3999_999999_99999",
        "3999_999999_9999",
        "9999_999999_99999",
    ];
    let around = [
        "", "", " ", "\"", "\n", "x", "9", "9.", ".", "9999_", "_999", "% ", "\\", "%x",
    ];
    let layouts = layouts(&[
        r"([3-6]\d|2[2-7])\d{14}",
        r"([3-6]\d|2[2-7])\d\d([ -]\d{4}){3}",
        r"3\d{13,14}",
        r"3\d{3}[ -]\d{6}[ -]\d{4,5}",
    ]);
    compare(Detector::CardNumber, &forms, &around, &layouts);
}

#[test]
fn ibans_agree_with_their_checksum() {
    let forms = [
        "DE99999999999999999999",
        "DE99 9999 9999 9999 9999 99",
        "DE9999999999999999999",
        "DE99 999 99999 9999 9999 99",
        "NO99 9999 9999 999",
        "MT99AAAAAAAAAAAAAAAAAAAAAAAAAAA",
        "RU99AAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
        "ZZ99999999999999999999",
    ];
    let around = [
        "", "", " ", "\"", "\n", "x", "9", "IBN ", "DE ", "DE9 ", " 9999", "\\",
    ];
    let layouts = layouts(&[
        r"DE\d\d( ?[0-9A-Z]{4}){4} ?[0-9A-Z]{2}",
        r"NO\d\d( ?[0-9A-Z]{4}){2} ?[0-9A-Z]{3}",
        r"MT\d\d( ?[0-9A-Z]{4}){6} ?[0-9A-Z]{3}",
        r"RU\d\d( ?[0-9A-Z]{4}){7} ?[0-9A-Z]",
    ]);
    compare(Detector::Iban, &forms, &around, &layouts);
}

#[test]
fn well_known_examples_are_told_from_other_numbers() {
    let all = Pattern::any_of(&Detector::ALL.map(|it| Pattern::of_detector(it).unwrap())).unwrap();
    for (text, expected) in [
        ("4111 1111 1111 1111", true),
        ("n=4111+1111%201111+1111&", true),
        ("exp 2030 5555 5555 5555 4444 123", true),
        ("3782 822463 10005", true),
        ("GB82 WEST 1234 5698 7654 32", true),
        ("FR1420041010050500013M02606", true),
        ("4111 1111 1111 1112", false),
        ("0.4123456789012345", false),
        ("0.4111111111111111", false),
        ("GB83 WEST 1234 5698 7654 32", false),
    ] {
        assert_eq!(all.is_match(text.as_bytes()), expected, "{text}");
    }
}

#[test]
fn a_cut_is_not_the_end_of_a_number() {
    let card = Pattern::of_detector(Detector::CardNumber).unwrap();
    for pattern in [card, Pattern::decoding(r"\b\d{16}\b").unwrap()] {
        let cut = pattern.read(pattern.start(), b"4111111111111111");
        assert!(pattern.matches_at_end(&cut) && !pattern.is_found(&cut));
        assert!(!pattern.matches_at_end(&pattern.read(cut.clone(), b"1234")));
        assert!(pattern.is_found(&pattern.read(cut, b" ")));
    }
}
