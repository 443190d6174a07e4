//! The kinds of change. They know a field's shape, and nothing of what it means.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use zkmbc_r1cs::{Scalar, scalar};
use zkmbc_statement::input::BYTES_PER_ELEMENT;

use super::exchange::Exchange;
use super::piece::{Field, Kind, Piece, Shape};

/// Digests, hash states and points are multiples of this.
const WORD: usize = 32;
/// Enough for a record with its frames.
const LONGEST_RUN: usize = 3;

/// An exchange that differs from the honest one in one thing.
pub struct Change {
    pub what: String,
    pub pieces: Vec<Piece>,
}

type Edit = (String, Vec<u8>);

/// Every kind of change at every place of the exchange's focus, in a random order.
pub fn sweep(exchange: &Exchange, rng: &mut StdRng) -> Vec<Change> {
    let (honest, mut all) = (&exchange.pieces, Vec::new());
    let mut add = |at: usize, what: &str, change: &dyn Fn(&mut Vec<Piece>)| {
        let mut pieces = honest.clone();
        change(&mut pieces);
        let what = format!("piece {at} ({}): {what}", honest[at].name);
        all.push(Change { what, pieces });
    };
    let fields = honest.iter().flat_map(|it| &it.fields);
    let commitments = Vec::from_iter(fields.filter(|it| it.shape == Shape::Commitment));
    for at in (exchange.focus.clone()).filter(|&at| honest[at].kind != Kind::FromServer) {
        for end in (at + 1..=honest.len()).take(LONGEST_RUN) {
            let (count, to) = (end - at, rng.gen_range(end..=honest.len()));
            add(at, &format!("{count} dropped"), &|it| {
                it.drain(at..end);
            });
            add(at, &format!("{count} repeated before {to}"), &|it| {
                it.splice(to..to, honest[at..end].to_vec());
            });
            if to > end {
                add(at, &format!("{count} moved before {to}"), &|it| {
                    it[at..to].rotate_left(count)
                });
            }
        }
        for (index, field) in honest[at].fields.iter().enumerate() {
            let mut edits = edits(field, rng);
            if field.shape == Shape::Commitment {
                let other = commitments.choose(rng).unwrap();
                edits.push(("replaced by another".into(), other.bytes.clone()));
            } else if field.name == "content" {
                edits.push(("replaced by a denied one".into(), exchange.denied.clone()));
            }
            for (what, bytes) in edits.iter().filter(|(_, it)| *it != field.bytes) {
                add(at, &format!("{}: {what}", field.name), &|it| {
                    let field = &mut it[at].fields[index];
                    (field.bytes, field.is_settled) = (bytes.clone(), true);
                });
            }
            let next = honest[at].fields.get(index + 1);
            if field.shape == Shape::Vector && next.is_some_and(|it| it.shape == Shape::Vector) {
                add(
                    at,
                    &format!("{} swapped with the next", field.name),
                    &|it| it[at].fields.swap(index, index + 1),
                );
            }
        }
    }
    all.shuffle(rng);
    all
}

fn edits(field: &Field, rng: &mut StdRng) -> Vec<Edit> {
    let bytes = &field.bytes[..];
    match field.shape {
        Shape::Opaque => Vec::new(),
        Shape::Envelope => Vec::from_iter(numbers(bytes, rng).choose(rng).cloned()),
        Shape::Number => numbers(bytes, rng),
        Shape::Commitment => {
            let others = vec![
                ("zeroed".into(), vec![0; bytes.len()]),
                ("plus the modulus".into(), plus_modulus(bytes)),
            ];
            [others, values(bytes, rng), lengths(bytes, 0, rng)].concat()
        }
        Shape::Fixed => [values(bytes, rng), lengths(bytes, 0, rng)].concat(),
        Shape::Vector | Shape::Open => {
            let others = vec![
                ("emptied".into(), Vec::new()),
                ("doubled".into(), bytes.repeat(2)),
                ("in upper case".into(), bytes.to_ascii_uppercase()),
            ];
            let places = seams(bytes.len(), rng).into_iter();
            let resized = places.flat_map(|at| lengths(bytes, at, rng)).collect();
            [others, resized, values(bytes, rng)].concat()
        }
    }
}

/// Where a reader may cut so many bytes, and one place besides.
fn seams(length: usize, rng: &mut StdRng) -> Vec<usize> {
    let steps = [BYTES_PER_ELEMENT, WORD].map(|step| (0..length).step_by(step));
    let mut places = Vec::from_iter(steps.into_iter().flatten());
    places.extend([length, rng.gen_range(0..=length)]);
    places.sort_unstable();
    places.dedup();
    places
}

fn lengths(bytes: &[u8], at: usize, rng: &mut StdRng) -> Vec<Edit> {
    let (count, filler) = (rng.gen_range(1..=4), *b"0 ./\x17\xff".choose(rng).unwrap());
    let (before, after) = bytes.split_at(at);
    let insert = |byte: u8| {
        let what = format!("{count} of byte {byte} inserted at {at}");
        (what, [before, &vec![byte; count], after].concat())
    };
    let shorter = match after.get(count..) {
        Some(rest) => [before, rest].concat(),
        None => bytes[..bytes.len().saturating_sub(count)].to_vec(),
    };
    let cut = (format!("{count} bytes cut at {at}"), shorter);
    vec![insert(0), insert(filler), cut]
}

fn values(bytes: &[u8], rng: &mut StdRng) -> Vec<Edit> {
    let mut rotated = bytes.to_vec();
    rotated.rotate_left(WORD.min(bytes.len()));
    let reordered = [
        ("reversed".into(), bytes.iter().rev().copied().collect()),
        ("rotated".into(), rotated),
    ];
    reordered.into_iter().chain(flipped(bytes, rng)).collect()
}

fn numbers(bytes: &[u8], rng: &mut StdRng) -> Vec<Edit> {
    let value = bytes.iter().fold(0, |sum, &it| sum << 8 | u64::from(it));
    let add = |step: i64| {
        let sum = value.wrapping_add_signed(step).to_be_bytes();
        (format!("{step:+}"), sum[8 - bytes.len()..].to_vec())
    };
    let steps = [
        add(1),
        add(-1),
        add(rng.gen_range(2..8) * [1, -1][rng.gen_range(0..2)]),
    ];
    steps.into_iter().chain(flipped(bytes, rng)).collect()
}

fn flipped(bytes: &[u8], rng: &mut StdRng) -> Option<Edit> {
    let (mut bytes, length) = (bytes.to_vec(), bytes.len());
    let bit = (length > 0).then(|| rng.gen_range(0..8 * length))?;
    bytes[bit / 8] ^= 1 << (bit % 8);
    Some((format!("bit {bit} flipped"), bytes))
}

/// The same element, in an encoding that is not canonical.
fn plus_modulus(bytes: &[u8]) -> Vec<u8> {
    let (minus_one, mut carry) = (scalar::to_bytes(&-Scalar::from(1)), 1);
    let add = |(&left, right): (&u8, u8)| {
        let sum = u16::from(left) + u16::from(right) + carry;
        carry = sum >> 8;
        sum as u8
    };
    bytes.iter().zip(minus_one).map(add).collect()
}
