//! HTTP/1.1 requests (RFC 9112), in a subset that leaves servers nothing to disagree on.

pub mod authority;
pub mod circuit;
pub mod demand;
pub mod native;
pub mod write;

use crate::{Error, Field, Protocol, Range, Type, Value, guard};
use circuit::Extent;
use native::Request;

/// The longest registered method, UPDATEREDIRECTREF, has 17 bytes.
const MAX_METHOD: usize = 20;
const MAX_HEADER_NAME: usize = 64;
const MAX_HOST: usize = 253;
const MAX_LABEL: usize = 63;
/// Of Content-Length. A TLS record has at most 16,384 bytes.
const MAX_DIGITS: usize = 5;
/// Some servers skip the body of other methods, and then read it as the next request.
const METHODS_WITH_BODY: [&str; 3] = ["POST", "PUT", "PATCH"];
/// Starts of header lines that change where a request ends, or what follows it.
const FRAMING_HEADERS: [&str; 3] = ["transfer", "upgrade:", "expect:"];
/// Servers decode escapes, and differ on where a path ends and on what a backslash is.
const RESERVED_IN_PATH: &[u8] = b"%;#\\";
/// Likewise, and a `+` may be a space.
const RESERVED_IN_QUERY: &[u8] = b"%;#\\+";

pub const HOST: Range = Range::Spelt {
    start: "",
    byte: is_host_byte,
};

pub const PROTOCOL: Protocol = Protocol {
    name: "http",
    doc: "HTTP/1.1: one whole request in each record, or the start of one under first_record.",
    shortest: 14,
    excludes: &[],
    write: |wanted| write::request(wanted, "GET", "", None),
    request_len: Some(native::request_len),
    fields: &[
        Field {
            name: "version",
            doc: "\"HTTP/1.1\" or \"HTTP/1.0\".",
            ty: Type::Text,
            range: Range::OneOf(&["HTTP/1.1", "HTTP/1.0"]),
            selective: false,
            argument: None,
            parse: |record, _| Ok(text(Request::parse(record)?.version)),
            build: |record, _| {
                let request = circuit::Request::new(record, Extent::Line);
                record.b.stage("version", || request.version())
            },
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
            parse: |record, _| Ok(text(Request::parse(record)?.method)),
            build: |record, _| {
                let request = circuit::Request::new(record, Extent::Line);
                record.b.stage("method", || request.method())
            },
        },
        Field {
            name: "host",
            doc: "The name in the only Host header, without its port. It must be the server's name.",
            ty: Type::Name,
            range: HOST,
            selective: true,
            argument: None,
            parse: |record, _| Request::parse(record)?.host(),
            build: |record, _| circuit::Request::new(record, Extent::Head).host(),
        },
        Field {
            name: "path",
            doc: "The request target up to any \"?\". Escapes, dot segments and doubled slashes are denied.",
            ty: Type::Text,
            range: Range::Spelt {
                start: "/",
                byte: |byte| {
                    byte.is_ascii_graphic() && byte != b'?' && !RESERVED_IN_PATH.contains(&byte)
                },
            },
            selective: true,
            argument: None,
            parse: |record, _| Request::parse(record)?.path().map(text),
            build: |record, _| circuit::Request::new(record, Extent::Line).path(),
        },
        Field {
            name: "header",
            doc: "The value of the named header; empty if it is absent. A repeated one is denied.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: Some(header_name),
            parse: |record, field| {
                let value = Request::parse(record)?.head()?.value(field.text())?;
                Ok(text(value.unwrap_or_default()))
            },
            build: |record, field| circuit::Request::new(record, Extent::Head).header(field.text()),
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
            parse: |record, _| Ok(text(Request::parse(record)?.target)),
            build: |record, _| {
                let request = circuit::Request::new(record, Extent::Line);
                record.b.stage("target", || request.target())
            },
        },
        Field {
            name: "body",
            doc: "The body, which may be empty. The request must be whole.",
            ty: Type::Text,
            range: Range::Any,
            selective: true,
            argument: None,
            parse: |record, _| {
                guard::TRUNCATED.unless(!record.truncated)?;
                Ok(text(Request::parse(record)?.whole()?.body))
            },
            build: |record, _| {
                let request = circuit::Request::new(record, Extent::Whole);
                record.b.stage("body", || {
                    request
                        .scan
                        .between(request.body_start(), record.terms.length)
                })
            },
        },
    ],
};

fn is_method_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte == b'-'
}

fn is_host_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

pub fn is_authority_byte(byte: u8) -> bool {
    is_host_byte(byte) || b":[]".contains(&byte)
}

fn text(bytes: &[u8]) -> Value {
    Value::Text(bytes.to_vec())
}

pub fn header_name(name: &str) -> Result<String, Error> {
    if name.len() <= MAX_HEADER_NAME && native::is_header_name(name.as_bytes()) {
        Ok(name.to_ascii_lowercase())
    } else {
        Err(Error::HeaderName(name.into()))
    }
}
