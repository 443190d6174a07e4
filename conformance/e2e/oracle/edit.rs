//! Changes to bytes, in any protocol.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

pub type Words = &'static [&'static [u8]];

pub fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices.choose(rng).unwrap().clone()
}

/// One change, most often with one of `words`.
pub fn edit(rng: &mut StdRng, bytes: &mut Vec<u8>, words: Words) {
    let word = pick(rng, words).iter().copied();
    if bytes.is_empty() {
        return bytes.extend(word);
    }
    let (anywhere, delimiter) = (rng.gen_range(0..bytes.len()), delimiter(rng, bytes));
    let (start, end) = match rng.gen_range(0..10) {
        0 | 1 => (delimiter, delimiter),
        2 => (delimiter + 1, delimiter + 1),
        3 => (delimiter, delimiter + 1),
        4 => (0, 0),
        5 => (bytes.len(), bytes.len()),
        6 => (anywhere, anywhere),
        7 => return flip_case(&mut bytes[anywhere]),
        8 => return bytes[anywhere] = rng.r#gen(),
        _ => return drop(bytes.drain(anywhere..=anywhere)),
    };
    bytes.splice(start..end, word);
}

/// Where parsers take their decisions.
fn delimiter(rng: &mut StdRng, bytes: &[u8]) -> usize {
    let places = (0..bytes.len()).filter(|&at| !bytes[at].is_ascii_alphanumeric());
    Vec::from_iter(places).choose(rng).copied().unwrap_or(0)
}

fn flip_case(byte: &mut u8) {
    if byte.is_ascii_alphabetic() {
        *byte ^= 0x20;
    }
}

/// Writes one byte as a percent escape.
pub fn escape(rng: &mut StdRng, bytes: &mut Vec<u8>) {
    if bytes.is_empty() {
        return;
    }
    let at = rng.gen_range(0..bytes.len());
    let escape = match rng.r#gen() {
        true => format!("%{:02x}", bytes[at]),
        false => format!("%{:02X}", bytes[at]),
    };
    bytes.splice(at..=at, escape.into_bytes());
}

/// The same stream, at times in other records: all in one, or cut at any byte.
pub fn recut(rng: &mut StdRng, records: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let mut stream = records.concat();
    match rng.gen_range(0..8) {
        0 => vec![stream],
        1 if stream.len() > 1 => {
            let rest = stream.split_off(rng.gen_range(1..stream.len()));
            vec![stream, rest]
        }
        _ => records,
    }
}
