//! Two forms that the first release documents and `encoding_rs` does not recognise. They are here
//! so that such files still open. Add no others.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::Decoded;

/// UTF-16 with no byte order mark shows by the zero bytes of its first two characters.
pub(crate) fn unmarked_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [1..=255, 0, _, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, _, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

/// `None` without UTF-32's byte order mark.
pub(crate) fn utf32(bytes: &[u8]) -> Option<Decoded<'static>> {
    let (mark, rest) = bytes.split_first_chunk()?;
    let unit = [u32::from_le_bytes, u32::from_be_bytes]
        .into_iter()
        .find(|unit| unit(*mark) == 0xfeff)?;
    let characters = (rest.chunks(4)).map(|it| char::from_u32(unit(it.try_into().ok()?)));
    Some(Decoded {
        has_invalid_bytes: characters.clone().any(|it| it.is_none()),
        text: (characters.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER))).collect(),
        is_cut_short: false,
    })
}
