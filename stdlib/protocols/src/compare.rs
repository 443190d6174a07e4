//! Comparisons of a field with a constant.
//!
//! `starts_with` and `ends_with` read a name as its lower-case text without a final dot.
//! Values of different types are never equal, and a number has no prefix or suffix.

use zkmbc_ir::{Builder, Term, mask};
use zkmbc_parsers::Value;

use crate::ValueTerms;
use crate::scan::{INDEX, Scan};

/// The twin of `==` on [`Value`].
pub fn equals(b: &Builder, field: &ValueTerms, constant: &Value) -> Term {
    match (field, constant) {
        (ValueTerms::Name { key }, Value::Name(name)) => {
            begins(b, key, &[name.key(), vec![0]].concat())
        }
        (ValueTerms::Text { bytes, length }, Value::Text(text)) if text.len() <= bytes.len() => b
            .and(
                begins(b, bytes, text),
                b.eq(*length, b.bv(INDEX, text.len() as u64)),
            ),
        (&ValueTerms::Number(term), &Value::Number(number)) if number <= mask(b.width(term)) => {
            b.eq(term, b.bv(b.width(term), number))
        }
        _ => b.bool(false),
    }
}

/// The twin of [`Value::starts_with`].
pub fn starts_with(b: &Builder, field: &ValueTerms, prefix: &Value) -> Term {
    match (field, operand(field, prefix)) {
        (_, None) | (ValueTerms::Number(_), _) => b.bool(false),
        (_, Some(prefix)) if prefix.is_empty() => b.bool(true),
        (ValueTerms::Name { key }, Some(prefix)) => {
            // The key ends with the prefix backwards, then a dot.
            let end: Vec<_> = prefix.into_iter().rev().chain(*b".\0").collect();
            let ends_from = |at| begins(b, &key[at..], &end);
            b.any(&(0..key.len()).map(ends_from).collect::<Vec<_>>())
        }
        (ValueTerms::Text { bytes, .. }, Some(prefix)) => begins(b, bytes, &prefix),
    }
}

/// The twin of [`Value::ends_with`].
pub fn ends_with(b: &Builder, field: &ValueTerms, suffix: &Value) -> Term {
    match (field, operand(field, suffix)) {
        (_, None) | (ValueTerms::Number(_), _) => b.bool(false),
        (_, Some(suffix)) if suffix.is_empty() => b.bool(true),
        (ValueTerms::Name { key }, Some(mut suffix)) => {
            suffix.reverse();
            // The dot that ends the key is no part of the name.
            let goes_on = b.not(begins(b, key.get(suffix.len()..).unwrap_or_default(), &[0]));
            b.and(begins(b, key, &suffix), goes_on)
        }
        (ValueTerms::Text { bytes, .. }, Some(suffix)) if suffix.len() > bytes.len() => {
            b.bool(false)
        }
        (ValueTerms::Text { bytes, length }, Some(suffix)) => {
            // If the text is shorter than the suffix, this wraps, and the slice is all zero.
            let start = b.sub(*length, b.bv(INDEX, suffix.len() as u64));
            begins(
                b,
                &zkmbc_gadgets::bytes::shift_left(b, bytes, start, suffix.len()),
                &suffix,
            )
        }
    }
}

/// Whether a number is less than `bound`.
pub fn is_below(b: &Builder, field: &ValueTerms, bound: u64) -> Term {
    match *field {
        ValueTerms::Number(term) if bound <= mask(b.width(term)) => {
            b.ult(term, b.bv(b.width(term), bound))
        }
        ValueTerms::Number(_) => b.bool(true),
        _ => b.bool(false),
    }
}

/// A constant with a zero byte matches nothing, so that none matches the padding.
fn operand(field: &ValueTerms, constant: &Value) -> Option<Vec<u8>> {
    let text = constant.operand(matches!(field, ValueTerms::Name { .. }));
    text.filter(|text| !text.contains(&0))
}

/// Whether `bytes`, with endless zeros after them, begin with `constant`.
fn begins(b: &Builder, bytes: &[Term], constant: &[u8]) -> Term {
    let scan = Scan::new(b, bytes);
    let equal = |(at, &byte)| b.eq(scan.byte(at), b.byte(byte));
    b.all(&(0..).zip(constant).map(equal).collect::<Vec<_>>())
}
