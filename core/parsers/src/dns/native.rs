use zkmbc_sets::CanonicalName;
use zkmbc_statement::Edition;

use super::{HEADER_LENGTH, MAX_NAME, OPT_LENGTH, OPT_START, SERVICE_MARK};
use crate::{Malformed, Value, guard};

pub struct Question {
    pub name: Value,
    pub qtype: Value,
}

/// The only question of a standard query that has nothing else but an optional EDNS record.
pub fn question(message: &[u8], edition: Edition) -> Result<Question, Malformed> {
    let (header, rest) = message
        .split_first_chunk::<HEADER_LENGTH>()
        .ok_or(guard::MESSAGE_END)?;
    let response_and_opcode = header[2] >> 3;
    guard::NOT_A_QUERY.unless(response_and_opcode == 0)?;
    guard::QUESTION_COUNT.unless(header[4..6] == [0, 1])?;
    guard::EXTRA_SECTIONS.unless(header[6..11] == [0; 5] && header[11] <= 1)?;

    let (name, name_length) = name(&rest[..rest.len().min(MAX_NAME)], edition)?;
    let (&[high, low, _, _], mut rest) = rest[name_length..]
        .split_first_chunk()
        .ok_or(guard::MESSAGE_END)?;
    if header[11] == 1 {
        let (opt, options) = rest
            .split_first_chunk::<OPT_LENGTH>()
            .ok_or(guard::MESSAGE_END)?;
        guard::EXTRA_SECTIONS.unless(opt.starts_with(&OPT_START))?;
        let options_length = u16::from_be_bytes([opt[9], opt[10]]);
        rest = options
            .get(options_length.into()..)
            .ok_or(guard::MESSAGE_END)?;
    }
    guard::MESSAGE_END.unless(rest.is_empty())?;
    Ok(Question {
        name: Value::Name(name),
        qtype: Value::Number(u16::from_be_bytes([high, low]).into()),
    })
}

/// The name at the start of `wire`, and the number of bytes that it takes.
fn name(wire: &[u8], edition: Edition) -> Result<(CanonicalName, usize), Malformed> {
    let mut labels = Vec::new();
    let mut rest = wire;
    loop {
        let (&length, after) = rest.split_first().ok_or(guard::NAME_END)?;
        if length == 0 {
            let name = CanonicalName::from_query(labels).map_err(|_| guard::LABEL_CONTROL)?;
            return Ok((name, wire.len() - after.len()));
        }
        guard::LABEL_LENGTH.unless(length <= 63)?;
        let (label, after) = after
            .split_at_checked(length.into())
            .ok_or(guard::NAME_END)?;
        let has_dot = label.contains(&b'.');
        match edition {
            Edition::One => {
                guard::LABEL_BYTE.unless(!has_dot && label.iter().all(u8::is_ascii_graphic))?;
            }
            Edition::Two => {
                let is_instance = labels.is_empty() && matches!(after, [1..=255, SERVICE_MARK, ..]);
                guard::LABEL_DOT.unless(!has_dot || is_instance)?;
            }
        }
        labels.push(label);
        rest = after;
    }
}
