//! DNS over TLS (RFC 7858): one query in a record, after its length in two bytes.

use zkmbc_statement::Edition;

use crate::specimen::Wanted;
use crate::{Field, FieldKind, Malformed, Plaintext, ProtocolFields, Range, Type, dns, guard};

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "dot",
    doc: "DNS over TLS: one whole query in each record.",
    shortest: 19,
    excludes: &["http", "doh", "odoh"],
    write,
    fields: &[
        Field {
            name: "qname",
            doc: "The name that is asked for.",
            ty: Type::Name,
            range: Range::Any,
            selective: false,
            argument: None,
            parse: |record, field| Ok(parse(record, field.edition)?.name),
            kind: FieldKind::Dot(dns::Part::Name),
        },
        Field {
            name: "qtype",
            doc: "The type that is asked for, such as AAAA or TXT.",
            ty: dns::QTYPE,
            range: Range::Any,
            selective: false,
            argument: None,
            parse: |record, field| Ok(parse(record, field.edition)?.qtype),
            kind: FieldKind::Dot(dns::Part::Type),
        },
    ],
};

fn parse(record: Plaintext, edition: Edition) -> Result<dns::native::Question, Malformed> {
    guard::TRUNCATED.unless(!record.truncated)?;
    let (&prefix, message) = record
        .bytes
        .split_first_chunk()
        .ok_or(guard::LENGTH_PREFIX)?;
    guard::LENGTH_PREFIX.unless(usize::from(u16::from_be_bytes(prefix)) == message.len())?;
    dns::native::question(message, edition)
}

fn write(wanted: &Wanted) -> Vec<u8> {
    let qtype = wanted.number("dot.qtype").unwrap_or(1) as u16;
    framed(&dns::write::query(
        &wanted.name("dot.qname"),
        qtype,
        wanted.padding,
    ))
}

pub fn request_len(stream: &[u8]) -> Option<usize> {
    Some(2 + usize::from(u16::from_be_bytes(*stream.first_chunk()?)))
}

pub fn framed(query: &[u8]) -> Vec<u8> {
    [&(query.len() as u16).to_be_bytes(), query].concat()
}
