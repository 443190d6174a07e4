//! The part of a rule before its options.

use std::net::IpAddr;

use zkmbc_patterns::{Glob, Pattern, Start};
use zkmbc_sets::{CanonicalName, MAX_NAME, NameError};

use crate::report::Reason;
use crate::rules::parse_name;
use crate::wildcard::Shape;

const MAX_EXPRESSION_BYTES: usize = 1024;
const MAX_EXPRESSION_STATES: usize = 512;

/// AdGuard holds a rule that starts like a URL against `http://` and the name.
const STARTS: [(&str, Start); 4] = [
    ("||", Start::Label),
    ("|", Start::Name),
    ("://", Start::Name),
    ("http://", Start::Name),
];
/// What only the rest of a URL holds.
const OF_URLS: [char; 10] = ['/', ':', '?', '=', '&', ';', '#', '%', '^', '$'];

pub(super) fn expression_in(text: &str) -> Option<&str> {
    text.strip_prefix('/')?.strip_suffix('/')
}

pub(super) fn parse(text: &str) -> Result<Shape, Reason> {
    match expression_in(text) {
        Some(source) => expression(source).map(Shape::Expression),
        None => glob(&text.to_ascii_lowercase()).map(Shape::Glob),
    }
}

/// Whether it leaves out no name, or next to none.
pub(super) fn is_boundless(shape: &Shape) -> bool {
    match shape {
        Shape::Glob(glob) => glob.pieces().iter().all(|it| it == "."),
        Shape::Expression(it) => it.is_match(b"") || it.is_match(b"a.b") && it.is_match(b"0.z"),
    }
}

fn expression(source: &str) -> Result<Pattern, Reason> {
    if source.len() > MAX_EXPRESSION_BYTES || !source.bytes().all(|it| it.is_ascii_graphic()) {
        return Err(Reason::Expression);
    }
    let pattern = Pattern::of_list(source, MAX_EXPRESSION_STATES);
    let pattern = pattern.ok().flatten().ok_or(Reason::Expression)?;
    // One that needs a slash or a colon is meant for URLs.
    pattern.example().map(|_| pattern).ok_or(Reason::Path)
}

fn glob(text: &str) -> Result<Glob, Reason> {
    let anchored = |&(mark, start)| Some((text.strip_prefix::<&str>(mark)?, start));
    let (text, start) = (STARTS.iter().find_map(anchored)).unwrap_or((text, Start::Anywhere));
    // No separator is part of a name, so after one the name has ended.
    let (text, ends) = match text.split_once('^') {
        Some((before, after)) if after.chars().all(|it| "^*|".contains(it)) => (before, true),
        _ => (text.strip_suffix("/*").or(text.strip_suffix('|')))
            .map_or((text, false), |it| (it, true)),
    };
    let is_numeric = |it: char| it.is_ascii_digit() || ".*".contains(it);
    let has_digit = text.contains(|it: char| it.is_ascii_digit());
    if text.parse::<IpAddr>().is_ok()
        || text.chars().all(is_numeric) && has_digit && text.contains('.')
    {
        return Err(Reason::Address);
    } else if text.contains(OF_URLS) {
        return Err(Reason::Path);
    }
    let text = match text.strip_suffix('.').filter(|_| ends) {
        // `||brand.^` matches nothing in AdGuard, and is not meant as a top-level domain.
        Some(word) if !word.contains('.') => return Err(Reason::DotBeforeEnd),
        other => other.unwrap_or(text),
    };
    let start = match text.starts_with('.') {
        true => Start::Anywhere,
        false => start,
    };
    let text = &*in_ascii(text)?;
    if text.contains("..") {
        return Err(NameError::EmptyLabel.into());
    } else if text.len() > MAX_NAME {
        return Err(NameError::LongName.into());
    } else if start != Start::Anywhere && ends && !text.is_empty() && !text.contains('*') {
        parse_name(text)?;
    }
    Glob::new(start, text, ends).ok_or_else(|| {
        let stray = CanonicalName::parse(&text.replace(['*', '.'], "")).err();
        stray.map_or(Reason::Unknown, Reason::Name)
    })
}

/// Only a whole label has an `xn--` form.
fn in_ascii(text: &str) -> Result<String, Reason> {
    let label = |label: &str| match label.is_ascii() {
        true => Ok(label.to_owned()),
        false if label.contains(char::REPLACEMENT_CHARACTER) => Err(Reason::Encoding),
        false => Ok(CanonicalName::parse(label)?.as_str().to_owned()),
    };
    match text.is_ascii() {
        true => Ok(text.to_owned()),
        false => Ok(Result::<Vec<_>, _>::from_iter(text.split('.').map(label))?.join(".")),
    }
}
