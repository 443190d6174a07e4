//! The one place where the bytes of a file become text.
//!
//! In: a policy, list, configuration, key, attestation or case file, as some editor saved it.
//! Out: its text, less the byte order mark. Line ends stay as they are.

mod released;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// The text of a file, in which U+FFFD stands for bytes that were not valid.
#[derive(Debug)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    pub has_invalid_bytes: bool,
    /// It is UTF-16 and ends in half a unit, so the rest of the file is missing.
    pub is_cut_short: bool,
}

/// Where a file stops being text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} holds bytes that are not text; save the file as UTF-8")]
pub struct NotText {
    pub line: usize,
}

/// Reads UTF-8, or the encoding that a byte order mark names.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    released::utf32(bytes).unwrap_or_else(|| {
        let (text, encoding, has_invalid_bytes) = released::unmarked_encoding(bytes).decode(bytes);
        Decoded {
            text,
            has_invalid_bytes,
            is_cut_short: encoding != UTF_8 && bytes.len() % 2 == 1,
        }
    })
}

impl<'a> Decoded<'a> {
    /// What comes before the first invalid bytes, if there are any.
    pub fn before_invalid_bytes(&self) -> Option<&str> {
        let before = self.text.split(char::REPLACEMENT_CHARACTER).next();
        before.filter(|_| self.has_invalid_bytes)
    }

    /// The text, if every byte was valid.
    pub fn strict(self) -> Result<Cow<'a, str>, NotText> {
        match self.before_invalid_bytes() {
            Some(before) => Err(NotText {
                line: before.split('\n').count(),
            }),
            None => Ok(self.text),
        }
    }
}
