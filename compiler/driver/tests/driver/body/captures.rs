//! Patterns over a body that is not JSON, against the `regex` crate.

use rand::Rng;
use rand::seq::SliceRandom;
use regex::Regex;

use super::{Reader, rng};

#[test]
fn a_capture_has_a_value_only_if_every_match_agrees_on_its_place() {
    let parts = ["<b[^>]*>", "[0-9]*(?:,[0-9]+)?", "1?<"];
    let reader = Reader::new(&format!(
        "extract it = response.capture(/{}({}){}/)\nreveal it",
        parts[0], parts[1], parts[2]
    ));
    let [before, group, after] = parts;
    let [before, group, after] = [
        format!("{before}$"),
        format!("^{group}$"),
        format!("^{after}$"),
    ]
    .map(|it| Regex::new(&it).unwrap());
    let (rng, mut found) = (&mut rng(1), 0);
    for _ in 0..60 {
        let mut word = |words: &[&'static str]| *words.choose(rng).unwrap();
        let noise = ["", "", "<b", "<b>", "<i>5<", "7", "<b>,<"];
        let text = [
            word(&noise),
            word(&["<b>", "<b id=2>"]),
            word(&["", "20", "2,5", "21", "2,"]),
            "<",
            word(&noise),
        ]
        .concat();
        let places = 0..=text.len();
        let mut matches = Vec::new();
        for start in places.clone().filter(|&it| before.is_match(&text[..it])) {
            for end in (start..=text.len()).filter(|&it| group.is_match(&text[start..it])) {
                let lasts = (end..=text.len()).filter(|&it| after.is_match(&text[end..it]));
                matches.extend(lasts.map(|_| text[start..end].to_owned()));
            }
        }
        let expected = (matches.len() == 1).then_some(matches);
        found += usize::from(expected.is_some());
        let body = format!(
            "{}{text}{}",
            "-".repeat(rng.gen_range(0..600)),
            "-".repeat(rng.gen_range(0..600))
        );
        assert_eq!(reader.read(&body).ok().map(|it| it.1), expected, "{text}");
    }
    assert!((15..50).contains(&found), "{found}");
}

#[test]
fn a_captured_number_and_the_whole_body_are_compared() {
    let reader = Reader::new(
        r#"check response.capture_decimal(/<td>([-0-9.]+)<\/td>/) > 1000.50
        check response.body contains "Zoë" or response.body ends_with "</p>""#,
    );
    for (body, expected) in [
        ("<td>1000.51</td>Zoë", [true, true, false]),
        ("<td>x</td><td>1000.500</td></p>", [false, false, true]),
        ("Zo<td>-2000</td></p> ", [false, false, false]),
    ] {
        assert_eq!(reader.read(body).unwrap().0, expected.map(Some), "{body}");
    }
    assert!(reader.read("<td>1.2.3</td>").is_err());
}
