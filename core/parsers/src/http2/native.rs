use super::*;
use crate::doh::is_plain;

/// The DNS message of a record.
pub fn message(record: &[u8], is_first: bool, edition: Edition) -> Result<&[u8], Malformed> {
    let holds = |text: &&str| record.windows(text.len()).any(|it| it == text.as_bytes());
    guard::H2_OLD_REQUEST.unless(!OLD_METHODS.iter().any(holds))?;
    let mut rest = record;
    if is_first {
        rest = rest.strip_prefix(GREETING).ok_or(guard::H2_GREETING)?;
    }
    for header in CONTROL {
        if let Some(payload) = rest.strip_prefix(&header) {
            rest = payload.get(header[2].into()..).ok_or(guard::H2_HEADERS)?;
        }
    }
    let (stream, block) = frame(&mut rest, HEADERS).ok_or(guard::H2_HEADERS)?;
    guard::H2_HEADERS.unless(stream[0] < 0x80 && stream[3] % 2 == 1)?;
    let (path, block) = literal(block, BEFORE_PATH)?;
    let (authority, block) = literal(block, BEFORE_AUTHORITY)?;
    let stated_length = match block.strip_prefix(CONTENT_TYPE).ok_or(guard::H2_FIELDS)? {
        [] => None,
        field => {
            let (digits, rest) = literal(field, BEFORE_LENGTH)?;
            let fits = (1..=MAX_DIGITS).contains(&digits.len()) && rest.is_empty();
            guard::H2_FIELDS.unless(fits && edition >= Edition::Two)?;
            Some(digits)
        }
    };
    guard::H2_PATH.unless(path.starts_with(b"/") && path.iter().all(|&byte| is_plain(byte)))?;
    guard::H2_AUTHORITY.unless(authority.iter().all(|&byte| is_authority_byte(byte)))?;

    let (same_stream, message) = frame(&mut rest, DATA).ok_or(guard::H2_DATA)?;
    guard::H2_DATA.unless(same_stream == stream && rest.is_empty())?;
    guard::H2_LENGTH
        .unless(stated_length.is_none_or(|it| it == message.len().to_string().as_bytes()))?;
    Ok(message)
}

/// The stream and the payload of the next frame, if it has this type and these flags.
fn frame<'a>(rest: &mut &'a [u8], kind: [u8; 2]) -> Option<(&'a [u8], &'a [u8])> {
    let header = rest.split_off(..FRAME_HEADER)?;
    let payload = rest.split_off(..usize::from(u16::from_be_bytes([header[1], header[2]])))?;
    (header[0] == 0 && header[3..5] == kind).then_some((&header[5..], payload))
}

/// The value that follows `start`, and what is left of the block.
fn literal<'a>(block: &'a [u8], start: &[u8]) -> Result<(&'a [u8], &'a [u8]), Malformed> {
    match block.strip_prefix(start) {
        Some([length, rest @ ..]) if usize::from(*length) <= MAX_LITERAL => {
            rest.split_at_checked((*length).into())
        }
        _ => None,
    }
    .ok_or(guard::H2_FIELDS)
}
