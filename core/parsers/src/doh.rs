//! DNS over HTTPS (RFC 8484) on HTTP/1.1: the query is GET's `dns` parameter, or POST's body.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use zkmbc_statement::Edition;

use crate::http::native::{RequestLine, split};
use crate::specimen::Wanted;
use crate::{
    Field, FieldKind, Malformed, Plaintext, ProtocolFields, Range, Type, dns, guard, http,
};

pub const MEDIA_TYPE: &str = "application/dns-message";

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "doh",
    doc: "DNS over HTTPS: a GET or POST request on HTTP/1.1, or a POST on HTTP/2.",
    shortest: 46,
    excludes: &["odoh"],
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
            kind: FieldKind::Doh(dns::Part::Name),
        },
        Field {
            name: "qtype",
            doc: "The type that is asked for, such as AAAA or TXT.",
            ty: dns::QTYPE,
            range: Range::Any,
            selective: false,
            argument: None,
            parse: |record, field| Ok(parse(record, field.edition)?.qtype),
            kind: FieldKind::Doh(dns::Part::Type),
        },
    ],
};

/// What the target may hold besides `?dns=`. So no other text in it looks like a parameter.
pub fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_./".contains(&byte)
}

fn parse(record: Plaintext, edition: Edition) -> Result<dns::native::Question, Malformed> {
    guard::TRUNCATED.unless(!record.truncated)?;
    let request = RequestLine::parse(record)?;
    let head = request.whole()?;
    guard::CONTENT_ENCODING.unless(!head.has("content-encoding"))?;
    let (path, query) = split(request.target, b'?');
    guard::DOH_TARGET.unless(path.iter().all(|&byte| is_plain(byte)))?;
    match request.method {
        b"GET" => {
            let encoded = query.and_then(|query| query.strip_prefix(b"dns="));
            let encoded = encoded.ok_or(guard::DOH_PARAMETERS)?;
            guard::DOH_TARGET.unless(encoded.iter().all(|&byte| is_plain(byte)))?;
            let message = URL_SAFE_NO_PAD.decode(encoded);
            dns::native::question(&message.map_err(|_| guard::BASE64)?, edition)
        }
        b"POST" => {
            guard::DOH_PARAMETERS.unless(query.is_none())?;
            let media_type = head.value("content-type")?;
            // A body of another type could be read as a form, with parameters hidden in its padding.
            guard::CONTENT_TYPE.unless(media_type == Some(MEDIA_TYPE.as_bytes()))?;
            dns::native::question(head.body, edition)
        }
        _ => Err(guard::DOH_METHOD),
    }
}

fn write(wanted: &Wanted) -> Vec<u8> {
    let qtype = wanted.number("doh.qtype").unwrap_or(1) as u16;
    let query = dns::write::query(&wanted.name("doh.qname"), qtype, 0);
    if wanted.text("http.method") == Some("POST") {
        return http::write::request(wanted, "POST", "", Some((MEDIA_TYPE, &query)));
    }
    let parameter = format!("?dns={}", URL_SAFE_NO_PAD.encode(query));
    http::write::request(wanted, "GET", &parameter, None)
}
