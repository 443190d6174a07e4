//! Random JSON, in every spelling.

use rand::Rng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const CHARACTERS: &str = "abax/\"\\{}[]:, \n\t\r\x08\x0c\x01\x7fë\u{80}\u{7ff}\u{800}€\u{d7ff}\u{e000}\u{ffff}\u{10000}😀\u{10ffff}";

pub fn text(rng: &mut ChaCha8Rng, most: usize) -> String {
    let characters = Vec::from_iter(CHARACTERS.chars());
    (0..rng.gen_range(0..=most))
        .map(|_| *characters.choose(rng).unwrap())
        .collect()
}

/// Its keys are mostly among `keys`, or nearly so.
pub fn value(rng: &mut ChaCha8Rng, keys: &[&str], depth: usize) -> Value {
    let count = rng.gen_range(0..4);
    match rng.gen_range(0..if depth == 0 { 4 } else { 8 }) {
        0 => [json!(null), json!(true), json!(false)]
            .choose(rng)
            .unwrap()
            .clone(),
        1 => [
            json!(0),
            json!(-7),
            json!(120),
            json!(0.5),
            json!(-1.5e-30),
            json!(2e40),
        ]
        .choose(rng)
        .unwrap()
        .clone(),
        2 | 3 => text(rng, 4).into(),
        4 | 5 => (0..count).map(|_| value(rng, keys, depth - 1)).collect(),
        _ => object(rng, keys, depth - 1),
    }
}

pub fn object(rng: &mut ChaCha8Rng, keys: &[&str], depth: usize) -> Value {
    let members = (0..rng.gen_range(0..4)).map(|_| {
        let key = keys.choose(rng).unwrap();
        let key = match rng.gen_range(0..8) {
            0 => format!("{key}{}", text(rng, 1)),
            1 => format!("{}{key}", text(rng, 1)),
            2 => key.chars().skip(1).collect(),
            _ => key.to_string(),
        };
        (key, value(rng, keys, depth))
    });
    Value::Object(members.collect())
}

fn string(rng: &mut ChaCha8Rng, text: &str) -> String {
    let characters = text.chars().map(|it| {
        let units = it.encode_utf16(&mut [0; 2]).to_vec().into_iter();
        let quoted = json!(it).to_string();
        match rng.gen_range(0..8) {
            0 => units.map(|unit| format!("\\u{unit:04x}")).collect(),
            1 => units.map(|unit| format!("\\u{unit:04X}")).collect(),
            2..5 if it == '/' => "\\/".to_owned(),
            _ => quoted[1..quoted.len() - 1].to_owned(),
        }
    });
    format!("\"{}\"", String::from_iter(characters))
}

/// With escapes and space at random.
pub fn written(rng: &mut ChaCha8Rng, value: &Value) -> String {
    let text = match value {
        Value::String(text) => string(rng, text),
        Value::Array(elements) => format!(
            "[{}]",
            Vec::from_iter(elements.iter().map(|it| written(rng, it))).join(",")
        ),
        Value::Object(members) => {
            let member =
                |(key, value)| format!("{}:{}", written(rng, &json!(key)), written(rng, value));
            let mut members = Vec::from_iter(members.iter().map(member));
            members.shuffle(rng);
            format!("{{{}}}", members.join(","))
        }
        other => other.to_string(),
    };
    let mut space = || *["", "", "", "", "", " ", "\r\n\t"].choose(rng).unwrap();
    format!("{}{text}{}", space(), space())
}

/// What `response.json` makes of a value.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Object(_) => None,
        other => Some(other.to_string()),
    }
}
