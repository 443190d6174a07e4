//! The server's response to an HTTP/1.1 request: its status, its headers, and JSON in its body.

pub mod circuit;
mod native;
pub mod path;

use crate::http::header_name;
use crate::{Field, Protocol, Range, Type, Value};

/// Characters in a number.
const MAX_NUMBER: usize = 14;
const NUMBER_BITS: u32 = 56;
const NUMBER: Type = Type::Number {
    bits: NUMBER_BITS,
    symbols: &[],
};
/// A part of a body may lie within a string of the whole.
const PARTIAL_CONTENT: u64 = 206;
const CODINGS: [&str; 2] = ["content-encoding:", "transfer-encoding:"];

pub const PROTOCOL: Protocol = Protocol {
    name: "response",
    doc: "The server's answer to the first request. The channel needs a max_response.",
    shortest: 0,
    excludes: &[],
    write: |_| Vec::new(),
    request_len: None,
    fields: &[
        Field {
            name: "status",
            doc: "The status code, such as 200.",
            ty: Type::Number {
                bits: 16,
                symbols: &[],
            },
            range: Range::Any,
            selective: false,
            argument: None,
            parse: |record, field| Ok(Value::Number(native::head(record, field.edition)?.0)),
            build: |record, field| circuit::Response::new(record, field.edition).status(),
        },
        Field {
            name: "header",
            doc: "The value of the named header; empty if it is absent. A repeated one is denied.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(header_name),
            parse: |record, field| {
                Ok(Value::Text(
                    native::head(record, field.edition)?
                        .1
                        .value(field.text())?
                        .unwrap_or_default()
                        .to_vec(),
                ))
            },
            build: |record, field| {
                circuit::Response::new(record, field.edition)
                    .lines
                    .header(field.text())
            },
        },
        Field {
            name: "json",
            doc: "The string, number, boolean or null at a path such as \"items[0].name\", without quotes.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(path::canonical),
            parse: |record, field| Ok(Value::Text(native::json(record, field)?.to_vec())),
            build: |record, field| circuit::Response::new(record, field.edition).json(field.text()),
        },
        Field {
            name: "number",
            doc: "The whole number at a JSON path.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 0),
            build: |record, field| {
                circuit::number(
                    record.b,
                    &circuit::Response::new(record, field.edition).json(field.text()),
                    0,
                )
            },
        },
        Field {
            name: "hundredths",
            doc: "100 times the number at a JSON path, which has at most two decimals.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 2),
            build: |record, field| {
                circuit::number(
                    record.b,
                    &circuit::Response::new(record, field.edition).json(field.text()),
                    2,
                )
            },
        },
    ],
};
