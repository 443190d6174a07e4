//! Paths into JSON, such as `items[0].price`.

use std::collections::BTreeSet;

pub(crate) const MAX_STEPS: usize = 8;
pub(crate) const MAX_KEY: usize = 64;
pub(crate) const MAX_INDEX: u16 = (1 << 14) - 1;

pub enum Step {
    /// In its quotes.
    Key(String),
    Index(u16),
}

/// How each escape starts that could stand for a character of `key`, which is in its quotes.
///
/// A parser would take a key that is spelt with one for a second of the same name.
pub fn escapes_of(key: &str) -> BTreeSet<String> {
    let key = key.trim_matches('"');
    let unicode = key.bytes().map(|byte| format!("\\u00{}", byte >> 4));
    unicode
        .chain(key.contains('/').then(|| "\\/".to_owned()))
        .collect()
}

fn parse(text: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for (place, part) in text.split('.').enumerate() {
        let mut pieces = part.split('[');
        let key = pieces.next()?;
        let is_plain = key
            .bytes()
            .all(|it| (b' '..=b'~').contains(&it) && !b"\"\\]".contains(&it));
        match key.len() {
            0 if place == 0 && !part.is_empty() => {}
            1..=MAX_KEY if is_plain => steps.push(Step::Key(format!("\"{key}\""))),
            _ => return None,
        }
        for index in pieces {
            steps.push(Step::Index(
                index
                    .strip_suffix(']')?
                    .parse()
                    .ok()
                    .filter(|&it| it <= MAX_INDEX)?,
            ));
        }
    }
    (steps.len() <= MAX_STEPS).then_some(steps)
}

/// Of a field's argument. There are none if only [a whole body's reader](crate::body) takes it.
pub fn steps(path: &str) -> Vec<Step> {
    parse(path).unwrap_or_default()
}
