//! Why a body is denied, and where. The circuit names its guards after the same causes.

use std::fmt;

use crate::Malformed;

pub const UTF8: Malformed = Malformed("a JSON string is not UTF-8");
pub const CONTROL: Malformed = Malformed("a JSON string holds a control character");
pub const ESCAPE: Malformed = Malformed("a JSON string has a broken escape");
pub const STRAY: Malformed = Malformed("no token of JSON starts with this byte");
pub const LITERAL: Malformed = Malformed("a word of JSON is not true, false or null");
pub const NUMBER: Malformed = Malformed("a JSON number is misspelt");
pub const ORDER: Malformed = Malformed("JSON allows no such token here");
pub const BRACKET: Malformed = Malformed("a bracket of JSON closes one of the other kind");
pub const DEPTH: Malformed = Malformed("the JSON is nested more than 32 deep");
pub const UNFINISHED: Malformed = Malformed("the body ends before its JSON does");
pub const SHORT_PIECE: Malformed = Malformed("a piece of the body follows a short one");

pub const ABSENT: Malformed = Malformed("the JSON path leads to no value");
pub const REPEATED_KEY: Malformed = Malformed("a key of the JSON path stands twice in its object");
pub const NOT_ARRAY: Malformed = Malformed("the JSON path has no array where it has [*]");
pub const CONTAINER: Malformed = Malformed("the JSON value is an object or an array");
pub const SURROGATE: Malformed = Malformed("the JSON value holds half of a surrogate pair");
pub const LONG_VALUE: Malformed =
    Malformed("the JSON value is written in more than 896 bytes, or 112 for a number");
pub const NOT_DECIMAL: Malformed =
    Malformed("the value is not a number of up to 112 characters, with an exponent of up to 1,023");
pub const NOT_SCALED: Malformed = Malformed(
    "the value is not a number of up to 16 digits, with no sign or exponent and no more decimals than are read",
);
pub const UNREVEALABLE: Malformed =
    Malformed("a revealed value has more than 248 bytes, or a zero byte");

pub const NO_MATCH: Malformed = Malformed("the pattern does not match");
pub const SECOND_MATCH: Malformed = Malformed("the pattern matches a second time");
pub const AMBIGUOUS: Malformed = Malformed("the pattern's group can lie in two places");
pub const LONG_MATCH: Malformed =
    Malformed("the pattern's group and what follows it have more than 512 bytes");

/// It holds nothing of the body but a place, so it may be logged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub cause: Malformed,
    /// So many bytes of the body come before it.
    pub at: usize,
    /// Unless it is about the grammar.
    field: Option<String>,
}

impl Fault {
    pub(super) fn new(cause: Malformed, at: usize) -> Self {
        Self {
            cause,
            at,
            field: None,
        }
    }

    pub(super) fn of(self, field: &super::Field) -> Self {
        Self {
            field: Some(field.name.clone()),
            ..self
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.field {
            write!(f, "`{name}`: ")?;
        }
        write!(f, "{}, at offset {} of the body", self.cause, self.at)
    }
}

impl std::error::Error for Fault {}
