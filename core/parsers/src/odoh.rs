//! Oblivious DoH (RFC 9230 section 4.1): a POST to a proxy, whose parameters name the resolver.

use crate::http::native::{RequestLine, host_name, split};
use crate::specimen::Wanted;
use crate::{Field, FieldKind, Malformed, Plaintext, ProtocolFields, Type, Value, guard, http};

pub const MEDIA_TYPE: &str = "application/oblivious-dns-message";

pub(crate) const PROTOCOL: ProtocolFields = ProtocolFields {
    name: "odoh",
    doc: "Oblivious DoH on HTTP/1.1: one whole POST request to the proxy in each record.",
    shortest: 93,
    excludes: &[],
    write,
    fields: &[Field {
        name: "target",
        doc: "The resolver that the proxy is to ask: the targethost parameter.",
        ty: Type::Name,
        range: http::HOST,
        selective: false,
        argument: None,
        parse: |record, _| parse(record),
        kind: FieldKind::OdohTarget,
    }],
};

fn parse(record: Plaintext) -> Result<Value, Malformed> {
    let request = RequestLine::parse(record)?;
    guard::ODOH_METHOD.unless(request.method == b"POST")?;
    // A body of another type could be read as a form, with a targethost of its own.
    let media_type = request.head()?.value("content-type")?;
    guard::CONTENT_TYPE.unless(media_type == Some(MEDIA_TYPE.as_bytes()))?;

    guard::ODOH_SEPARATOR.unless(!request.target.iter().any(|byte| b";#".contains(byte)))?;
    let count = |separator| {
        request
            .target
            .iter()
            .filter(|&&byte| byte == separator)
            .count()
    };
    guard::ODOH_PARAMETERS.unless(count(b'?') == 1 && count(b'&') == 1)?;
    let (first, second) = split(split(request.target, b'?').1.unwrap_or_default(), b'&');
    let parameter = |name: &[u8]| {
        let mut both = [first, second.unwrap_or_default()].into_iter();
        both.find_map(|text| text.strip_prefix(name))
            .ok_or(guard::ODOH_PARAMETERS)
    };
    let (host, path) = (parameter(b"targethost=")?, parameter(b"targetpath=")?);
    // A proxy that joins the two would read "@other.example/" or ".other.example/" as part of the host.
    guard::ODOH_PATH.unless(matches!(path, [b'/', ..] | [b'%', b'2', b'F' | b'f', ..]))?;
    host_name(host)
}

fn write(wanted: &Wanted) -> Vec<u8> {
    let parameters = format!("?targethost={}&targetpath=/", wanted.name("odoh.target"));
    http::write::request(wanted, "POST", &parameters, Some((MEDIA_TYPE, &[])))
}
