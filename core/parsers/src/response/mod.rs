//! The server's response to an HTTP/1.1 request: its status, its headers, and JSON in its body.

mod native;
pub mod path;

use crate::http::header_name;
use crate::{Field, FieldKind, ProtocolFields, Range, Type, Value};

/// A field of a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Status,
    Header,
    Json,
    Number,
    Hundredths,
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
    doc: "The server's answer to the first request. The channel needs a max_response.",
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
            argument: Some(path::canonical),
            parse: |record, field| Ok(Value::Text(native::json(record, field)?.to_vec())),
            kind: FieldKind::Response(Part::Json),
        },
        Field {
            name: "number",
            doc: "The whole number at a JSON path.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 0),
            kind: FieldKind::Response(Part::Number),
        },
        Field {
            name: "hundredths",
            doc: "100 times the number at a JSON path, which has at most two decimals.",
            ty: NUMBER,
            range: Range::Any,
            selective: true,
            argument: Some(path::canonical),
            parse: |record, field| native::number(native::json(record, field)?, 2),
            kind: FieldKind::Response(Part::Hundredths),
        },
    ],
};
