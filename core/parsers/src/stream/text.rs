//! The texts of a head as servers read them. Where they differ, a comparison is undecided.

use zkmbc_patterns::Pattern;

use super::Head;
use crate::{Malformed, guard};

/// Some server ends a segment of a path at each.
pub const SEGMENT_ENDS: &[u8] = b"/\\;?# ";
/// Servers differ on what follows them, written plainly or as escapes.
pub const DOUBTFUL_IN_PATH: &[u8] = b"\\;?#";
/// After a parameter's name, some applications ignore the rest or make a list of it.
pub const AFTER_NAME: &[u8] = b"[] =";
/// Some ignore these before it.
pub const BEFORE_NAME: &[u8] = b"[ ";

/// A text of any length in a head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Path,
    Target,
    /// By its name in lower case.
    Header(String),
    Query(String),
}

#[derive(Clone, Debug)]
pub enum Test {
    Equals(Vec<u8>),
    StartsWith(Vec<u8>),
    EndsWith(Vec<u8>),
    Matches(Pattern),
}

#[derive(Clone, Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// Servers agree on the bytes before this one only.
    doubt_from: Option<usize>,
    /// They agree on none.
    is_wild: bool,
    /// A constant that spells the doubtful bytes means just that spelling.
    is_as_written: bool,
}

/// Whether some server takes a name for `wanted`: gateways fold case, and turn punctuation into `_`.
pub fn resembles(name: &[u8], wanted: &str) -> bool {
    let is_alike = |(own, wanted): (&u8, u8)| match wanted.is_ascii_alphanumeric() {
        true => own.eq_ignore_ascii_case(&wanted),
        false => !own.is_ascii_alphanumeric(),
    };
    name.len() == wanted.len() && name.iter().zip(wanted.bytes()).all(is_alike)
}

/// A second decoding, a dropped control character or overlong UTF-8 could make a dot segment of it.
pub fn is_wild_in_path(byte: u8) -> bool {
    byte.is_ascii_control() || b"%\xc0\xc1".contains(&byte)
}

impl Subject {
    /// What a constant of a policy stands for. A path's may be written with escapes.
    pub fn constant(&self, written: &[u8]) -> Vec<u8> {
        match self {
            // `%2f` must not come to allow a real slash.
            Self::Path => decode(written)
                .filter(|it| !it.contains(&(b'/', true)))
                .map_or_else(
                    || written.into(),
                    |it| it.into_iter().map(|it| it.0).collect(),
                ),
            _ => written.into(),
        }
    }
}

impl Text {
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            ..Self::default()
        }
    }

    /// From a path as it is written.
    pub fn of_path(written: &[u8]) -> Self {
        path(written)
    }

    /// Nothing is decided of it if `is_wild`.
    pub fn wild_if(self, is_wild: bool) -> Self {
        Self { is_wild, ..self }
    }

    /// `None` if it depends on the server.
    pub fn decide(&self, test: &Test) -> Option<bool> {
        let bytes = &self.bytes[..];
        let reaches_doubt = |constant: &[u8], least_rest| {
            let rest = self
                .doubt_from
                .and_then(|it| constant.strip_prefix(&bytes[..it]));
            rest.is_some_and(|it| it.len() >= least_rest)
        };
        let (holds, is_doubtful) = match test {
            Test::Equals(it) if self.is_as_written && bytes == it => return Some(true),
            Test::Equals(it) => (bytes == it, reaches_doubt(it, 0)),
            Test::StartsWith(it) if self.is_as_written && bytes.starts_with(it) => (true, false),
            Test::StartsWith(it) => (bytes.starts_with(it), reaches_doubt(it, 1)),
            Test::EndsWith(it) => (bytes.ends_with(it), self.doubt_from.is_some()),
            Test::Matches(it) => (it.is_match(bytes), self.doubt_from.is_some()),
        };
        (!is_doubtful && !self.is_wild).then_some(holds)
    }
}

impl Head {
    pub fn text(&self, subject: &Subject) -> Text {
        match subject {
            Subject::Path => path(split(&self.target).0),
            Subject::Target => target(&self.target),
            Subject::Query(name) => parameter(&self.target, name).0,
            Subject::Header(name) => {
                let mut alike = self
                    .headers
                    .iter()
                    .filter(|it| resembles(it.0.as_bytes(), name));
                let Some((own, value)) = alike.next() else {
                    return Text::default();
                };
                Text::plain(&value[..])
                    .wild_if(!own.eq_ignore_ascii_case(name) || alike.next().is_some())
            }
        }
    }
}

/// For a circuit that reads a whole record, and so takes only a value that is written as it is read.
pub(crate) fn plain_parameter(target: &[u8], name: &str) -> Result<Vec<u8>, Malformed> {
    let (text, written) = parameter(target, name);
    guard::QUERY_DOUBT.unless(!text.is_wild)?;
    guard::QUERY_ESCAPE.unless(text.bytes == written)?;
    Ok(text.bytes)
}

/// Its value as it is written, and where that starts in the target unless it is empty.
pub(crate) fn written_parameter<'a>(target: &'a [u8], name: &str) -> (usize, &'a [u8]) {
    let value = parameter(target, name).1;
    let at = value.first().and_then(|it| target.element_offset(it));
    (at.unwrap_or(0), value)
}

fn split(target: &[u8]) -> (&[u8], &[u8]) {
    split_at_first(target, b'?')
}

fn split_at_first(text: &[u8], mark: u8) -> (&[u8], &[u8]) {
    let mut parts = text.splitn(2, |&it| it == mark);
    (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    )
}

/// Each byte, and whether it was an escape. `None` if one is broken.
fn decode(mut text: &[u8]) -> Option<Vec<(u8, bool)>> {
    let mut bytes = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        let (digits, rest) = rest.split_at_checked(if first == b'%' { 2 } else { 0 })?;
        bytes.push(
            hex::decode(digits)
                .ok()?
                .pop()
                .map_or((first, false), |it| (it, true)),
        );
        text = rest;
    }
    Some(bytes)
}

fn path(written: &[u8]) -> Text {
    let Some(decoded) = decode(written) else {
        return Text::plain(written).wild_if(true);
    };
    let bytes = Vec::from_iter(decoded.iter().map(|it| it.0));
    let is_doubtful = |at: &usize| match decoded[*at] {
        (b'/', is_escape) => {
            is_escape
                || bytes[..*at]
                    .last()
                    .is_some_and(|it| SEGMENT_ENDS.contains(it))
        }
        (byte, _) => DOUBTFUL_IN_PATH.contains(&byte),
    };
    let mut segments = bytes.split(|it| SEGMENT_ENDS.contains(it));
    Text {
        doubt_from: (0..bytes.len()).find(is_doubtful),
        is_wild: segments.any(|it| it == b"." || it == b"..")
            || bytes.iter().any(|it| is_wild_in_path(*it)),
        is_as_written: false,
        bytes,
    }
}

fn target(written: &[u8]) -> Text {
    let own_path = split(written).0;
    let is_doubtful = |&at: &usize| match written[at] {
        b'/' => at < own_path.len() && written[..at].ends_with(b"/"),
        b'+' => at > own_path.len(),
        byte => b"%;#\\".contains(&byte),
    };
    Text {
        bytes: written.into(),
        doubt_from: (0..written.len()).find(is_doubtful),
        is_wild: path(own_path).is_wild,
        is_as_written: true,
    }
}

/// Its value, decoded and as it is written.
fn parameter<'a>(target: &'a [u8], wanted: &str) -> (Text, &'a [u8]) {
    let query = split(target).1;
    let decoded = |text: &[u8]| -> Vec<u8> {
        let byte = |it: (u8, bool)| if it == (b'+', false) { b' ' } else { it.0 };
        Vec::from_iter(decode(text).into_iter().flatten().map(byte))
    };
    let mut is_wild = target.contains(&b'#')
        || query.contains(&b';')
        || decode(query).is_none()
        || decoded(query).contains(&0);
    let mut found = None;
    for (name, value) in query
        .split(|&it| it == b'&')
        .map(|it| split_at_first(it, b'='))
    {
        let name = decoded(name);
        let ignored = name
            .iter()
            .take_while(|it| BEFORE_NAME.contains(it))
            .count();
        let is_alike = |skipped: usize| {
            name[skipped..]
                .split_at_checked(wanted.len())
                .is_some_and(|(start, rest)| {
                    resembles(start, wanted)
                        && rest.first().is_none_or(|it| AFTER_NAME.contains(it))
                })
        };
        if (0..=ignored).any(is_alike) {
            is_wild |= name != wanted.as_bytes() || found.replace(value).is_some();
        }
    }
    let value = found.unwrap_or_default();
    (Text::plain(decoded(value)).wild_if(is_wild), value)
}
