//! Paths into JSON, such as `items[0].price`, `items[*].price` and `rates['EUR.USD']`.

use crate::Error;
use crate::response::path::{MAX_INDEX, MAX_KEY, MAX_STEPS};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(u16),
    /// Each element of an array. A path has at most one.
    Every,
}

fn key(text: &str) -> Option<Step> {
    let is_plain = (1..=MAX_KEY).contains(&text.len()) && !text.contains(char::is_control);
    is_plain.then(|| Step::Key(text.into()))
}

/// The step that a text starts with, and the rest.
fn step(text: &str, is_first: bool) -> Option<(Step, &str)> {
    if let Some(quoted) = text.strip_prefix("['") {
        let (name, rest) = quoted.split_once("']")?;
        return Some((key(name)?, rest));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        return Some(match bracketed.split_once(']')? {
            ("*", rest) => (Step::Every, rest),
            (index, rest) => {
                let index = index.parse().ok().filter(|&it| it <= MAX_INDEX)?;
                (Step::Index(index), rest)
            }
        });
    }
    let text = if is_first {
        text
    } else {
        text.strip_prefix('.')?
    };
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    Some((
        key(name).filter(|_| !name.contains([']', '"', '\\']))?,
        rest,
    ))
}

pub fn parse(mut text: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while steps.len() < MAX_STEPS && !text.is_empty() {
        let (next, rest) = step(text, steps.is_empty())?;
        if next == Step::Every && steps.contains(&next) {
            return None;
        }
        steps.push(next);
        text = rest;
    }
    (text.is_empty() && !steps.is_empty()).then_some(steps)
}

pub(crate) fn canonical(text: &str) -> Result<String, Error> {
    parse(text)
        .map(|_| text.to_owned())
        .ok_or_else(|| Error::JsonPath(text.into()))
}
