//! The server's response to an HTTP/1.1 request: its status, its headers, and JSON in its body.

mod native;
pub mod path;

use zkmbc_patterns::capture::Capture;

use crate::http::header_name;
use crate::{Error, Field, FieldKind, ProtocolFields, Range, Type, Value, body, guard};

/// A field of a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Status,
    Header,
    Json,
    Number,
    Hundredths,
    Decimal,
    Capture,
    CaptureDecimal,
    Body,
}

/// Characters in a number.
pub const MAX_NUMBER: usize = 14;
pub const NUMBER_BITS: u32 = 56;
const NUMBER: Type = Type::Number {
    bits: NUMBER_BITS,
    symbols: &[],
};
/// A part of a body may lie within a string of the whole.
pub const PARTIAL_CONTENT: u64 = 206;
pub const CODINGS: [&str; 2] = ["content-encoding:", "transfer-encoding:"];

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "response",
    doc: "The server's answer to the first request. A policy that reads it attests.",
    shortest: 0,
    excludes: &[],
    write: |_| Vec::new(),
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
            kind: FieldKind::Response(Part::Status),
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
            kind: FieldKind::Response(Part::Header),
        },
        Field {
            name: "json",
            doc: "The string, number, boolean or null at a path such as \"items[0].name\", without quotes.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(body::path::canonical),
            parse: |record, field| Ok(Value::Text(native::json(record, field)?.to_vec())),
            kind: FieldKind::Response(Part::Json),
        },
        Field {
            name: "number",
            doc: "The whole number at a JSON path.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(body::path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 0),
            kind: FieldKind::Response(Part::Number),
        },
        Field {
            name: "hundredths",
            doc: "100 times the number at a JSON path, which has at most two decimals.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(body::path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 2),
            kind: FieldKind::Response(Part::Hundredths),
        },
        Field {
            name: "decimal",
            doc: "The number at a JSON path, with any sign, decimals and exponent. It is compared exactly.",
            ty: Type::Decimal,
            argument: Some(body::path::canonical),
            kind: FieldKind::Response(Part::Decimal),
            ..BODY
        },
        Field {
            name: "capture",
            doc: "The text of the group in a pattern such as /<b>([^<]*)</, which must match the body once.",
            argument: Some(capturing),
            kind: FieldKind::Response(Part::Capture),
            ..BODY
        },
        Field {
            name: "capture_decimal",
            doc: "The number in the group of a pattern, which must match the body once.",
            ty: Type::Decimal,
            argument: Some(capturing),
            kind: FieldKind::Response(Part::CaptureDecimal),
            ..BODY
        },
        BODY,
    ],
};

/// Only [`body::Query`] reads it, and the fields that are like it.
const BODY: Field = Field {
    name: "body",
    doc: "All of the body, as it is written.",
    ty: Type::Text,
    range: Range::Any,
    selective: true,
    argument: None,
    parse: |_, _| Err(guard::NEEDS_NO_CHANNEL),
    kind: FieldKind::Response(Part::Body),
};

fn capturing(pattern: &str) -> Result<String, Error> {
    Capture::new(pattern)?;
    Ok(pattern.into())
}
