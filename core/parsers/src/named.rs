//! The fields that a bundle names, read for a client that has no compiler.

use zkmbc_statement::{Channel, FieldName, LoggedValue, Reveal};

use crate::{FieldRef, Malformed, Plaintext, Value, guard, http2};

fn field(name: &FieldName) -> Result<FieldRef, Malformed> {
    FieldRef::new(&name.protocol, &name.field, name.argument.as_deref())
        .map_err(|_| guard::UNKNOWN_FIELD)
}

fn read(
    field: &FieldRef,
    channel: &Channel,
    bytes: &[u8],
    most: usize,
) -> Result<Value, Malformed> {
    field.parse(Plaintext {
        bytes: &bytes[..bytes.len().min(most)],
        truncated: bytes.len() > most,
        coverage: channel.coverage,
    })
}

fn of_request(
    name: &FieldName,
    channel: &Channel,
    record: &[u8],
    http2: Option<bool>,
) -> Result<Value, Malformed> {
    let field = field(name)?;
    match http2 {
        Some(is_first) if http2::carries(std::slice::from_ref(&field)) => {
            http2::parse(&[field], record, is_first).map(|mut it| it.remove(0))
        }
        // Where the parsers of both editions give a value, it is the same.
        _ => read(&field, channel, record, channel.longest_request())
            .or_else(|_| read(&field.widened(), channel, record, channel.longest_request())),
    }
}

/// The value of each of [`Channel::logged`]. The other arguments are those of [`private_key`].
pub fn logged(channel: &Channel, record: &[u8], http2: Option<bool>) -> Vec<LoggedValue> {
    let spelt = |it: &Reveal| match of_request(&it.field, channel, record, http2) {
        Ok(Value::Name(name)) => name.key(),
        Ok(Value::Text(text)) => text,
        Ok(Value::Number(number)) => number.to_be_bytes().into(),
        Err(_) => Vec::new(),
    };
    Vec::from_iter(
        channel
            .logged
            .iter()
            .map(|it| LoggedValue::start_of(&spelt(it))),
    )
}

/// The key of the name that the channel looks up in private lists, if it has any. A record that
/// does not parse gives the root's, and its circuit then says what is wrong.
///
/// `http2` is set on HTTP/2, and tells whether the record is the connection's first.
pub fn private_key(channel: &Channel, record: &[u8], http2: Option<bool>) -> Option<Vec<u8>> {
    let value = of_request(channel.private_field.as_ref()?, channel, record, http2);
    Some(if let Ok(Value::Name(name)) = value {
        name.key()
    } else {
        Vec::new()
    })
}

/// The text of each of [`Channel::reveals`].
pub fn revealed(
    channel: &Channel,
    request: &[u8],
    response: &[u8],
) -> Result<Vec<String>, Malformed> {
    let text = |name| {
        let field = field(name)?;
        match read(
            &field,
            channel,
            if field.is_of_response() {
                response
            } else {
                request
            },
            usize::MAX,
        )? {
            Value::Name(name) => Ok(name.as_str().to_owned()),
            Value::Text(text) => String::from_utf8(text).map_err(|_| guard::NOT_UTF8),
            Value::Number(number) => Ok(number.to_string()),
        }
    };
    channel.reveals.iter().map(|it| text(&it.field)).collect()
}
