//! Domain names in the one spelling that sets and circuits compare.

use std::fmt;
use std::str::FromStr;

pub(crate) const MAX_LABEL: usize = 63;
/// Without the trailing dot; 255 bytes on the wire.
pub const MAX_NAME: usize = 253;

/// Why some text or some labels are not a domain name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    #[error("the name is empty")]
    Empty,
    #[error("the name has an empty label")]
    EmptyLabel,
    #[error("a label is longer than {MAX_LABEL} bytes")]
    LongLabel,
    #[error("the name is longer than {MAX_NAME} bytes")]
    LongName,
    #[error("a name cannot hold {0:?}")]
    Character(char),
    #[error("the name is not a valid international name")]
    International,
}

/// Lower-case printable ASCII labels, joined by dots, with no dot at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CanonicalName(String);

impl CanonicalName {
    pub fn root() -> Self {
        Self(String::new())
    }

    /// Reads a name as people write it: any case, an optional trailing dot, and labels of
    /// letters, digits, `-` and `_`, or international ones. `.` is the root.
    pub fn parse(text: &str) -> Result<Self, NameError> {
        let mut name = if text.is_ascii() {
            text.to_ascii_lowercase()
        } else if text.len() > 8 * MAX_NAME {
            return Err(NameError::LongName);
        } else {
            idna::domain_to_ascii(text).map_err(|_| NameError::International)?
        };
        match name.as_str() {
            "" => return Err(NameError::Empty),
            "." => return Ok(Self::root()),
            _ => {}
        }
        if name.ends_with('.') {
            name.pop();
        }
        let is_usual = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        if let Some(byte) = name.bytes().find(|byte| !is_usual(byte)) {
            return Err(NameError::Character(byte.into()));
        }
        (name.as_bytes().split(|&byte| byte == b'.')).try_for_each(check_label_length)?;
        Self::within_length(name)
    }

    /// Reads labels from the wire, leftmost first and without the empty last one.
    /// They may hold any printable ASCII but a dot or a space.
    pub fn from_labels<L: AsRef<[u8]>>(
        labels: impl IntoIterator<Item = L>,
    ) -> Result<Self, NameError> {
        let mut name = String::new();
        for label in labels {
            let label = label.as_ref();
            check_label_length(label)?;
            if !name.is_empty() {
                name.push('.');
            }
            for &byte in label {
                if !byte.is_ascii_graphic() || byte == b'.' {
                    return Err(NameError::Character(byte.into()));
                }
                name.push(byte.to_ascii_lowercase().into());
            }
        }
        Self::within_length(name)
    }

    fn within_length(name: String) -> Result<Self, NameError> {
        if name.len() > MAX_NAME {
            return Err(NameError::LongName);
        }
        Ok(Self(name))
    }

    /// `key` must have come from [`Self::key`], or have passed `key::is_valid`.
    pub(crate) fn from_key(key: &[u8]) -> Self {
        Self(key.iter().rev().skip(1).map(|&b| char::from(b)).collect())
    }

    /// Empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Leftmost first; none for the root.
    pub fn labels(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split_terminator('.')
    }

    /// The bytes by which sets order names: a dot and the name, reversed.
    /// `www.a.org` gives `gro.a.www.`, and the root gives nothing.
    pub fn key(&self) -> Vec<u8> {
        let dot = (!self.0.is_empty()).then_some(b'.');
        self.0.bytes().rev().chain(dot).collect()
    }

    /// Whether this is `domain` or a name below it.
    pub fn is_within(&self, domain: &Self) -> bool {
        domain.0.is_empty()
            || (self.0.strip_suffix(&domain.0))
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

fn check_label_length(label: &[u8]) -> Result<(), NameError> {
    match label.len() {
        0 => Err(NameError::EmptyLabel),
        1..=MAX_LABEL => Ok(()),
        _ => Err(NameError::LongLabel),
    }
}

impl FromStr for CanonicalName {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        Self::parse(text)
    }
}

impl fmt::Display for CanonicalName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0.is_empty() { "." } else { &self.0 })
    }
}
