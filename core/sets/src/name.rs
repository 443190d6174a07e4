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

/// What stands in a name and its key for a dot inside a label. No label holds this byte itself.
pub const INNER_DOT: u8 = 0x0e;

/// Lower-case labels, joined by dots, with no dot at the end. Each character stands for one byte.
/// Only the name in a query goes beyond printable ASCII.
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
        Self::of_bytes(labels, |byte| byte.is_ascii_graphic() && byte != b'.')
    }

    /// Like [`Self::from_labels`], for any bytes that [`Self::may_be_queried`]. No list or policy
    /// can spell the others, so a name that has one is covered only by the domains above it.
    pub fn from_query<L: AsRef<[u8]>>(
        labels: impl IntoIterator<Item = L>,
    ) -> Result<Self, NameError> {
        Self::of_bytes(labels, Self::may_be_queried)
    }

    /// All but control characters (RFC 6763, section 4.1.1) and 255, which is no UTF-8.
    pub fn may_be_queried(byte: u8) -> bool {
        !byte.is_ascii_control() && byte != 0xff
    }

    fn of_bytes<L: AsRef<[u8]>>(
        labels: impl IntoIterator<Item = L>,
        is_allowed: fn(u8) -> bool,
    ) -> Result<Self, NameError> {
        let mut name = String::new();
        for label in labels {
            let label = label.as_ref();
            check_label_length(label)?;
            if !name.is_empty() {
                name.push('.');
            }
            for &byte in label {
                name.push(char::from(match byte {
                    _ if !is_allowed(byte) => return Err(NameError::Character(byte.into())),
                    b'.' => INNER_DOT,
                    _ => byte.to_ascii_lowercase(),
                }));
            }
        }
        Self::within_length(name)
    }

    fn within_length(name: String) -> Result<Self, NameError> {
        if name.chars().count() > MAX_NAME {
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

    /// One byte for each character, as circuits read it.
    pub fn bytes(&self) -> Vec<u8> {
        self.0.chars().map(|it| it as u8).collect()
    }

    /// What to look up in a [tagged](crate::NameSet::tagged) set. It may be too long for a name.
    pub fn tagged(&self, tag: &[u8]) -> Self {
        Self::from_key(&[tag, b".", &self.key()].concat())
    }

    /// Leftmost first; none for the root.
    pub fn labels(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split_terminator('.')
    }

    /// The bytes by which sets order names: a dot and the name, reversed.
    /// `www.a.org` gives `gro.a.www.`, and the root gives nothing.
    pub fn key(&self) -> Vec<u8> {
        let dot = (!self.0.is_empty()).then_some(b'.');
        self.0.chars().rev().map(|it| it as u8).chain(dot).collect()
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

/// With the escapes of zone files for what is not printable ASCII.
impl fmt::Display for CanonicalName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(|it| it.is_ascii_graphic()) {
            return f.pad(if self.0.is_empty() { "." } else { &self.0 });
        }
        let spell = |it: char| match it as u8 {
            INNER_DOT => "\\.".to_owned(),
            b'!'..=b'~' => it.into(),
            byte => format!("\\{byte:03}"),
        };
        f.pad(&String::from_iter(self.0.chars().map(spell)))
    }
}
