//! It follows strings and brackets, and takes the rest of the server's JSON to be well formed.

use zkmbc_statement::Edition;

use super::path::{Step, escapes_of, steps};
use super::{CODINGS, MAX_NUMBER, PARTIAL_CONTENT};
use crate::http::native::{Head, line, split};
use crate::{FieldRef, Malformed, Plaintext, Value, guard};

/// The status, and what follows its line.
pub fn head(response: Plaintext<'_>, edition: Edition) -> Result<(u64, Head<'_>), Malformed> {
    let status = match response.bytes.strip_prefix(b"HTTP/1.") {
        Some([b'0' | b'1', b' ', a, b, c, b' ' | b'\r', ..]) => digits(&[*a, *b, *c]),
        _ => None,
    };
    let status = status.ok_or(guard::STATUS_LINE)?;
    guard::INTERIM_STATUS.unless(status >= 200 || edition == Edition::One)?;
    Ok((status, Head::parse(line(response.bytes)?.1)?))
}

fn digits(text: &[u8]) -> Option<u64> {
    text.iter().try_fold(0, |sum, &byte| {
        byte.is_ascii_digit()
            .then(|| sum * 10 + u64::from(byte - b'0'))
    })
}

/// What holds just before one byte.
#[derive(Clone, Copy, Default)]
struct Place {
    in_string: bool,
    is_escaped: bool,
    depth: i32,
}

impl Place {
    fn after(self, byte: u8) -> Self {
        let step = match byte {
            b'{' | b'[' if !self.in_string => 1,
            b'}' | b']' if !self.in_string => -1,
            _ => 0,
        };
        Self {
            in_string: self.in_string != (byte == b'"' && !self.is_escaped),
            is_escaped: byte == b'\\' && !self.is_escaped,
            depth: self.depth + step,
        }
    }
}

pub fn json<'a>(response: Plaintext<'a>, field: &FieldRef) -> Result<&'a [u8], Malformed> {
    let (status, head) = head(response, field.edition)?;
    guard::RESPONSE_CODING
        .unless(status != PARTIAL_CONTENT && !CODINGS.iter().any(|it| head.has(it)))?;
    let (body, mut places) = (head.body, vec![Place::default()]);
    for (at, &byte) in body.iter().enumerate() {
        places.push(places[at].after(byte));
    }
    let token_from = |from: usize| (from..body.len()).find(|&at| body[at] > b' ');
    let end_of =
        |start: usize| (start + 1..=body.len()).find(|&at| places[at].depth == places[start].depth);

    let mut start = token_from(0)
        .filter(|&at| b"{[".contains(&body[at]))
        .ok_or(guard::JSON_SHAPE)?;
    guard::JSON_SHAPE.unless(end_of(start).is_some_and(|end| token_from(end).is_none()))?;
    for step in steps(field.text()) {
        guard::JSON_PATH.unless(
            body[start]
                == if matches!(step, Step::Key(_)) {
                    b'{'
                } else {
                    b'['
                },
        )?;
        let is_comma = |&at: &usize| {
            body[at] == b',' && !places[at].in_string && places[at].depth == places[start].depth + 1
        };
        let commas = (start + 1..end_of(start).unwrap_or(start)).filter(is_comma);
        let mut members = [start]
            .into_iter()
            .chain(commas)
            .filter_map(|at| token_from(at + 1));
        let value = match step {
            Step::Index(index) => members.nth(index.into()),
            Step::Key(key) => {
                let escapes = escapes_of(&key);
                let is_respelt = |at: usize| {
                    !places[at].is_escaped
                        && escapes
                            .iter()
                            .any(|it| body[at..].starts_with(it.as_bytes()))
                };
                let mut in_keys = (members.clone()).flat_map(|start| {
                    (start + 1..body.len()).take_while(|&at| places[at].in_string)
                });
                guard::JSON_KEY
                    .unless(field.edition == Edition::One || !in_keys.any(is_respelt))?;
                let mut named = members.filter(|&at| body[at..].starts_with(key.as_bytes()));
                let only = named.next().filter(|_| named.next().is_none());
                let colon = only
                    .and_then(|at| token_from(at + key.len()))
                    .filter(|&at| body[at] == b':');
                colon.and_then(|at| token_from(at + 1))
            }
        };
        start = value.ok_or(guard::JSON_PATH)?;
    }
    let (rest, is_string) = (&body[start..], body[start] == b'"');
    let value = match is_string {
        true => split(&rest[1..], b'"').0,
        false => rest
            .split(|&it| it <= b' ' || b",]}".contains(&it))
            .next()
            .unwrap_or_default(),
    };
    let is_plain =
        |&byte: &u8| byte >= b' ' && byte != b'\\' && (is_string || !b"{[\"".contains(&byte));
    guard::JSON_SCALAR.unless(value.iter().all(is_plain) && (is_string || !value.is_empty()))?;
    Ok(value)
}

/// The number times 10^`places`.
pub fn number(text: &[u8], places: usize) -> Result<Value, Malformed> {
    let (whole, decimals) = split(text, b'.');
    let fits = text.len() <= MAX_NUMBER
        && !whole.is_empty()
        && decimals.is_none_or(|it| (1..=places).contains(&it.len()));
    guard::JSON_NUMBER.unless(fits)?;
    let mut all = [whole, decimals.unwrap_or_default()].concat();
    all.resize(whole.len() + places, b'0');
    digits(&all).map(Value::Number).ok_or(guard::JSON_NUMBER)
}
