use zkmbc_sets::CanonicalName;

/// The type of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// A domain name, without regard to case.
    Name,
    /// Compared byte for byte. Only bodies, JSON strings and raw records go beyond printable ASCII.
    Text,
    /// An unsigned number, some of whose values have names.
    Number {
        bits: u32,
        symbols: &'static [(&'static str, u64)],
    },
    /// A [number](crate::body::Decimal) with a sign and any decimals.
    Decimal,
}

/// What is true of the text of every value of a field. Policy analysis relies on it.
#[derive(Debug, Clone, Copy)]
pub enum Range {
    Any,
    OneOf(&'static [&'static str]),
    /// `start`, and then only such bytes.
    Spelt {
        start: &'static str,
        byte: fn(u8) -> bool,
    },
}

impl Range {
    /// False only if no record gives the field this text.
    pub fn admits(self, text: &[u8]) -> bool {
        match self {
            Self::Any => true,
            Self::OneOf(all) => all.iter().any(|one| one.as_bytes() == text),
            Self::Spelt { start, byte } => text
                .strip_prefix(start.as_bytes())
                .is_some_and(|rest| rest.iter().all(|&next| byte(next))),
        }
    }
}

/// The value of a field, or a constant that it is compared with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Name(CanonicalName),
    Text(Vec<u8>),
    Number(u64),
}

/// A name is read as its lower-case text without a final dot. A number has no prefix or suffix.
impl Value {
    pub fn starts_with(&self, prefix: &Value) -> bool {
        self.texts(prefix)
            .is_some_and(|(text, prefix)| text.starts_with(&prefix))
    }

    pub fn ends_with(&self, suffix: &Value) -> bool {
        self.texts(suffix)
            .is_some_and(|(text, suffix)| text.ends_with(&suffix))
    }

    fn texts(&self, other: &Value) -> Option<(&[u8], Vec<u8>)> {
        Some((self.text()?, other.operand(matches!(self, Value::Name(_)))?))
    }

    /// The characters of a name or a text.
    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Value::Name(name) => Some(name.as_str().as_bytes()),
            Value::Text(text) => Some(text),
            Value::Number(_) => None,
        }
    }

    /// Its characters as a constant that is compared: in lower case, if the field is a name.
    pub fn operand(&self, fold_case: bool) -> Option<Vec<u8>> {
        let text = self.text()?;
        Some(if fold_case {
            text.to_ascii_lowercase()
        } else {
            text.to_vec()
        })
    }
}
