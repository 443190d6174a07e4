//! HTTP/1.1 requests (RFC 9112), in a subset that leaves servers nothing to disagree on.

pub mod authority;
pub mod demand;
pub(crate) mod native;
pub(crate) mod write;

use crate::{Error, Field, FieldKind, ProtocolFields, Range, Type, Value, guard};
use native::RequestLine;

/// A field of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Version,
    Method,
    Host,
    Path,
    Header,
    Target,
    Body,
    Query,
}

/// The longest registered method, UPDATEREDIRECTREF, has 17 bytes.
pub const MAX_METHOD: usize = 20;
const MAX_HEADER_NAME: usize = 64;
pub const MAX_HOST: usize = 253;
pub const MAX_LABEL: usize = 63;
/// Of Content-Length. A TLS record has at most 16,384 bytes.
pub const MAX_DIGITS: usize = 5;
/// Some servers skip the body of other methods, and then read it as the next request.
pub const METHODS_WITH_BODY: [&str; 3] = ["POST", "PUT", "PATCH"];
/// Starts of header lines that change where a request ends, or what follows it.
pub const FRAMING_HEADERS: [&str; 3] = ["transfer", "upgrade:", "expect:"];
/// Servers decode escapes, and differ on where a path ends and on what a backslash is.
pub const RESERVED_IN_PATH: &[u8] = b"%;#\\";
/// Likewise, and a `+` may be a space.
pub const RESERVED_IN_QUERY: &[u8] = b"%;#\\+";

pub(crate) const HOST: Range = Range::Spelt {
    start: "",
    byte: is_host_byte,
};

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "http",
    doc: "HTTP/1.1: one whole request in each record, or the start of one under first_record.",
    shortest: 14,
    excludes: &[],
    write: |wanted| write::request(wanted, "GET", "", None),
    fields: &[
        Field {
            name: "version",
            doc: "\"HTTP/1.1\" or \"HTTP/1.0\".",
            ty: Type::Text,
            range: Range::OneOf(&["HTTP/1.1", "HTTP/1.0"]),
            selective: false,
            argument: None,
            parse: |record, field| Ok(text(RequestLine::of(record, field)?.version)),
            kind: FieldKind::Http(Part::Version),
        },
        Field {
            name: "method",
            doc: "The method, in upper case, such as \"GET\".",
            ty: Type::Text,
            range: Range::Spelt {
                start: "",
                byte: is_method_byte,
            },
            selective: false,
            argument: None,
            parse: |record, field| Ok(text(RequestLine::of(record, field)?.method)),
            kind: FieldKind::Http(Part::Method),
        },
        Field {
            name: "host",
            doc: "The name in the only Host header, without its port. It must be the server's name.",
            ty: Type::Name,
            range: HOST,
            selective: true,
            argument: None,
            parse: |record, field| RequestLine::of(record, field)?.host(),
            kind: FieldKind::Http(Part::Host),
        },
        Field {
            name: "path",
            doc: "The request target up to any \"?\". It is compared with its escapes decoded.",
            ty: Type::Text,
            range: Range::Spelt {
                start: "/",
                byte: |byte| {
                    byte.is_ascii_graphic() && byte != b'?' && !RESERVED_IN_PATH.contains(&byte)
                },
            },
            selective: true,
            argument: None,
            parse: |record, field| {
                let request = RequestLine::of(record, field)?;
                match field.is_wide() {
                    true => Ok(text(native::split(request.target, b'?').0)),
                    false => request.path().map(text),
                }
            },
            kind: FieldKind::Http(Part::Path),
        },
        Field {
            name: "header",
            doc: "The value of the named header; empty if it is absent. A repeated one is denied.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(header_name),
            parse: |record, field| {
                let value = RequestLine::of(record, field)?
                    .head()?
                    .value(field.text())?;
                Ok(text(value.unwrap_or_default()))
            },
            kind: FieldKind::Http(Part::Header),
        },
        Field {
            name: "target",
            doc: "The path and the query, as they are written. A spelling that could escape a comparison is denied.",
            ty: Type::Text,
            range: Range::Spelt {
                start: "/",
                byte: |byte| byte.is_ascii_graphic(),
            },
            selective: true,
            argument: None,
            parse: |record, field| Ok(text(RequestLine::of(record, field)?.target)),
            kind: FieldKind::Http(Part::Target),
        },
        Field {
            name: "body",
            doc: "The body, which may be empty. The request must be whole.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: None,
            parse: |record, field| {
                guard::TRUNCATED.unless(!record.truncated)?;
                Ok(text(RequestLine::of(record, field)?.whole()?.body))
            },
            kind: FieldKind::Http(Part::Body),
        },
        Field {
            name: "query",
            doc: "The decoded value of the named parameter of the query; empty if it is absent.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(parameter_name),
            parse: |record, field| {
                let value = crate::stream::plain_parameter(
                    RequestLine::of(record, field)?.target,
                    field.text(),
                )?;
                Ok(Value::Text(value))
            },
            kind: FieldKind::Http(Part::Query),
        },
    ],
};

pub fn is_method_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte == b'-'
}

pub fn is_host_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

pub fn is_authority_byte(byte: u8) -> bool {
    is_host_byte(byte) || b":[]".contains(&byte)
}

fn text(bytes: &[u8]) -> Value {
    Value::Text(bytes.to_vec())
}

pub(crate) fn header_name(name: &str) -> Result<String, Error> {
    if name.len() <= MAX_HEADER_NAME && native::is_header_name(name.as_bytes()) {
        Ok(name.to_ascii_lowercase())
    } else {
        Err(Error::HeaderName(name.into()))
    }
}

fn parameter_name(name: &str) -> Result<String, Error> {
    match (1..=MAX_HEADER_NAME).contains(&name.len()) && name.bytes().all(is_host_byte) {
        true => Ok(name.into()),
        false => Err(Error::ParameterName(name.into())),
    }
}
