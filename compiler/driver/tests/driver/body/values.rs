//! Paths, escapes and numbers, against serde_json and plain arithmetic.

use rand::Rng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::documents::{self, scalar};
use super::{Reader, rng};

#[test]
fn a_path_leads_where_serde_json_s_pointer_does() {
    for (seed, path, pointer, keys) in [
        (1, "ab[1].a/b", "/ab/1/a~1b", ["ab", "a/b"]),
        (2, "['a.b'].ë😀[0]", "/a.b/ë😀/0", ["a.b", "ë😀"]),
    ] {
        let reader = Reader::new(&format!(
            "extract it = response.json(\"{path}\")\ncheck it starts_with \"a\" or it ends_with \"ë\" or it contains \"\\\"\""
        ));
        let (rng, mut found) = (&mut rng(seed), 0);
        for _ in 0..120 {
            // Most of the path is there, among others like it.
            let mut value = documents::value(rng, &keys, 0);
            for step in pointer.rsplit('/').filter(|it| !it.is_empty()) {
                let mut around = documents::object(rng, &keys, 1);
                match step.parse::<usize>() {
                    _ if rng.gen_bool(0.1) => {}
                    Ok(index) => {
                        let mut elements = vec![around; rng.gen_range(index..3)];
                        elements.insert(index, value);
                        around = elements.into();
                    }
                    Err(_) => around[step.replace("~1", "/")] = value,
                }
                value = around;
            }
            let body = documents::written(rng, &value);
            let parsed: Value = serde_json::from_str(&body).unwrap();
            let expected = (parsed.pointer(pointer).and_then(scalar)).map(|it| {
                Vec::from([it.starts_with('a'), it.ends_with('ë'), it.contains('"')].map(Some))
            });
            found += usize::from(expected.is_some());
            assert_eq!(reader.read(&body).ok().map(|it| it.0), expected, "{body}");
        }
        assert!((50..115).contains(&found), "{found}");
    }
}

#[test]
fn a_revealed_text_is_decoded_wherever_it_lies_and_however_it_is_spelt() {
    let reader =
        Reader::new("extract it = response.json(\"a/b.ab\")\ncheck it == \"Zoë\"\nreveal it");
    let rng = &mut rng(3);
    let texts = [
        "Zoë".into(),
        String::new(),
        "😀".repeat(62),
        "x".repeat(248),
    ];
    let random = Vec::from_iter((0..16).map(|_| documents::text(rng, 50)));
    for text in texts.into_iter().chain(random) {
        let mut value = json!({"a/b": documents::object(rng, &["a/b", "ab"], 1), "pad": "x".repeat(rng.gen_range(0..1100))});
        value["a/b"]["ab"] = json!(text);
        let body = documents::written(rng, &value);
        assert_eq!(
            reader.read(&body),
            Ok((vec![Some(text == "Zoë")], vec![text])),
            "{body}"
        );
    }
}

#[test]
fn a_decimal_is_compared_exactly_in_any_spelling() {
    let bounds = [("1000.50", 1_000_500), ("-0.002", -2), ("0", 0)];
    let checks = |path| {
        let each = bounds.map(|it| format!("check it < {0} or it == {0} or it > {0}\n", it.0));
        format!(
            "extract it = response.decimal(\"{path}\")\n{}",
            each.concat()
        )
    };
    let (readers, rng) = (
        ["[0]", "[*]"].map(|it| Reader::new(&checks(it))),
        &mut rng(4),
    );
    for _ in 0..60 {
        // In units of 10 to the -23.
        let scale = 10i128.pow(20);
        let near = bounds.choose(rng).unwrap().1 * scale * [1, 1, 1, -1, 10].choose(rng).unwrap();
        let number = near + [0, 1, -1].choose(rng).unwrap() * 10i128.pow(rng.gen_range(0..28));
        let (decimals, zeros) = (rng.gen_range(1..40), "0".repeat(rng.gen_range(0..30)));
        let digits = format!("{:0>width$}", number.abs(), width = decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        let sign = if number < 0 || number == 0 && rng.r#gen() {
            "-"
        } else {
            ""
        };
        let exponent = decimals as i32 - 23;
        let body = match rng.r#gen() {
            true => format!("[{sign}{whole}.{fraction}{zeros}e{exponent}]"),
            false => format!("[\"{sign}{zeros}{whole}.{fraction}E{exponent:+04}\"]"),
        };
        let orders = bounds.iter().map(|it| number.cmp(&(it.1 * scale)));
        let expected =
            Vec::from_iter(orders.flat_map(|it| [it.is_lt(), it.is_eq(), it.is_gt()].map(Some)));
        for reader in &readers {
            assert_eq!(reader.read(&body).unwrap().0, expected, "{body}");
        }
    }
    let longest = format!("0.{}1", "0".repeat(109));
    for (text, is_positive) in [
        ("1e1023", Some(true)),
        ("-1e-1023", Some(false)),
        ("+7", Some(true)),
        (&longest, Some(true)),
        (&format!("{longest}0"), None),
        ("1e1024", None),
        ("1e16385", None),
        ("1,000", None),
        ("1.", None),
        (".5", None),
        ("--1", None),
        ("", None),
    ] {
        let [single, each] = readers
            .each_ref()
            .map(|it| it.read(format!("[\"{text}\"]")));
        assert_eq!(single.ok().and_then(|it| it.0[8]), is_positive, "{text}");
        assert_eq!(each.unwrap().0[8], is_positive, "{text}");
    }
}

#[test]
fn whole_numbers_and_hundredths_are_revealed_without_their_spelling() {
    let reader = Reader::new(
        "extract whole = response.number(\"[0]\")\nextract cents = response.hundredths(\"[1]\")\n\
         check whole == 12 or cents > 1249\nreveal whole, cents",
    );
    for (body, expected) in [
        ("[12, 12.5]", Some([12, 1250])),
        (r#"["0012.000", "12.4900"]"#, Some([12, 1249])),
        ("[0, 7]", Some([0, 700])),
        (
            "[9999999999999999, 99999999999999.99]",
            Some([10u64.pow(16) - 1; 2]),
        ),
        ("[10000000000000000, 1]", None),
        ("[1, 100000000000000]", None),
        ("[1.5, 1]", None),
        ("[1, 0.001]", None),
        ("[-0, 1]", None),
        ("[1e1, 1]", None),
    ] {
        let outcome = |[whole, cents]: [u64; 2]| {
            (
                vec![Some(whole == 12), Some(cents < 1250)],
                vec![whole.to_string(), cents.to_string()],
            )
        };
        assert_eq!(reader.read(body).ok(), expected.map(outcome), "{body}");
    }
}

#[test]
fn some_speaks_of_one_element_and_a_missing_value_decides_nothing() {
    let reader = Reader::new(
        r#"extract unit = response.json("all[*].unit")
        extract sum = response.decimal("all[*].parts[1]")
        check some(unit == "EUR/USD" and sum >= 10)
        check sum >= 10
        check every(sum >= 10)"#,
    );
    let (rng, mut seen) = (&mut rng(5), Vec::new());
    for _ in 0..100 {
        let elements = Vec::from_iter((0..rng.gen_range(0..4)).map(|_| {
            let unit = *[Some("EUR/USD"), Some("EUR/USD"), Some("EUR"), None]
                .choose(rng)
                .unwrap();
            (
                unit,
                *[Some(10), Some(25), Some(9), Some(-30), None]
                    .choose(rng)
                    .unwrap(),
            )
        }));
        let written = elements.iter().map(|(unit, sum)| {
            let mut element = json!({"inner": {"unit": "EUR/USD"}, "parts": [50, sum]});
            if sum.is_none() && rng.r#gen() {
                element["parts"] = json!([50]);
            }
            element[if unit.is_some() { "unit" } else { "units" }] = json!(unit);
            element
        });
        let value = json!({"all": Vec::from_iter(written), "other": [{"unit": "EUR/USD", "parts": [0, 99]}]});
        // With false as 0, undecided as 1 and true as 2, `and` is the least and `some` the greatest.
        let level = |answer: Option<bool>| answer.map_or(1, |it| 2 * usize::from(it));
        let levels = elements
            .iter()
            .map(|it| [it.0.map(|it| it == "EUR/USD"), it.1.map(|it| it >= 10)].map(level));
        let expected = [
            levels.clone().map(|it| it[0].min(it[1])).max(),
            levels.clone().map(|it| it[1]).max(),
            levels.map(|it| 2 - it[1]).max(),
        ];
        let expected = expected.map(|it| [Some(false), None, Some(true)][it.unwrap_or(0)]);
        let body = documents::written(rng, &value);
        assert_eq!(reader.read(&body).unwrap().0, expected, "{body}");
        seen.push(expected);
    }
    assert!(seen.iter().any(|it| it[..2] == [Some(false), Some(true)]));
    assert!(seen.iter().any(|it| it[2].is_none()));
}

#[test]
fn what_no_check_reads_never_fails_a_body() {
    let reader = Reader::new(r#"check response.decimal("a.b") > 1"#);
    let long = "9".repeat(200);
    for other in [
        r#""c": "\ud83d", "\udc00": 1"#,
        r#""c": 1, "c": 2, "d": {"b": 1, "b": 2}"#,
        r#""b\u0000": 0, "\u0162": 0, "\b": 0, "": 0, "bbbbbbbbb": 0, "B": 0"#,
        &format!(r#""c": {long}e{long}, "{long}": 0"#),
    ] {
        let body = format!(r#"{{"a": {{{other}, "b": 2}}, {other}}}"#);
        assert_eq!(reader.read(&body).unwrap().0, [Some(true)], "{body}");
    }
}
