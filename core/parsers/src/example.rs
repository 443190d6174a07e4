//! Readable requests, for a policy's tests and the command line.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use zkmbc_sets::CanonicalName;

use crate::http2::{Control, Post};
use crate::{Error, dns, doh, odoh};

/// A kind of request that [`example`] can write.
pub struct Example {
    pub name: &'static str,
    pub usage: &'static str,
    pub doc: &'static str,
    /// The fields whose values its arguments are, if they are.
    pub(crate) fields: &'static [&'static str],
    arguments: (usize, usize),
    write: fn(&[String]) -> Result<Vec<u8>, Error>,
}

/// Every kind of request.
pub static EXAMPLES: &[Example] = &[
    Example {
        name: "dot",
        usage: r#"dot("name") or dot("name", "TYPE")"#,
        doc: "A DNS over TLS query, of type A unless another is given.",
        fields: &["dot.qname", "dot.qtype"],
        arguments: (1, 2),
        write: dot,
    },
    Example {
        name: "doh",
        usage: r#"doh("name") or doh("name", "TYPE")"#,
        doc: "A DNS over HTTPS query by GET, to dns.example.net/dns-query.",
        fields: &["doh.qname", "doh.qtype"],
        arguments: (1, 2),
        write: doh_get,
    },
    Example {
        name: "doh_post",
        usage: r#"doh_post("name") or doh_post("name", "TYPE")"#,
        doc: "A DNS over HTTPS query by POST, to dns.example.net/dns-query.",
        fields: &["doh.qname", "doh.qtype"],
        arguments: (1, 2),
        write: doh_post,
    },
    Example {
        name: "doh_h2",
        usage: r#"doh_h2("name") or doh_h2("name", "TYPE")"#,
        doc: "A DNS over HTTPS query that opens an HTTP/2 connection.",
        fields: &["doh.qname", "doh.qtype"],
        arguments: (1, 2),
        write: doh_h2,
    },
    Example {
        name: "http",
        usage: r#"http("GET / HTTP/1.1", "Host: example.org", ...)"#,
        doc: "An HTTP request without a body: its request line, then any header lines.",
        fields: &[],
        arguments: (1, usize::MAX),
        write: |lines| Ok(format!("{}\r\n\r\n", lines.join("\r\n")).into_bytes()),
    },
    Example {
        name: "post",
        usage: r#"post("host", "/path", "body")"#,
        doc: "An HTTP request with a body of plain text.",
        fields: &[],
        arguments: (3, 3),
        write: |it| Ok(post(&it[0], &it[1], "text/plain", it[2].as_bytes())),
    },
    Example {
        name: "json",
        usage: r#"json("{\"key\": 1}")"#,
        doc: "A response with status 200 and this body. It follows its request.",
        fields: &[],
        arguments: (1, 1),
        write: |it| Ok(response("application/json", &it[0])),
    },
    Example {
        name: "html",
        usage: r#"html("<p>text</p>")"#,
        doc: "A response with status 200 and this page. It follows its request.",
        fields: &[],
        arguments: (1, 1),
        write: |it| Ok(response("text/html", &it[0])),
    },
    Example {
        name: "text",
        usage: r#"text("any text")"#,
        doc: "A record that holds just this text.",
        fields: &[],
        arguments: (1, 1),
        write: |it| Ok(it[0].clone().into_bytes()),
    },
    Example {
        name: "odoh",
        usage: r#"odoh("target")"#,
        doc: "An Oblivious DoH request for that resolver, to proxy.example.net/proxy.",
        fields: &["odoh.target"],
        arguments: (1, 1),
        write: odoh,
    },
    Example {
        name: "hex",
        usage: r#"hex("0001ff")"#,
        doc: "A record's plaintext, byte for byte.",
        fields: &[],
        arguments: (1, 1),
        write: |text| hex::decode(&text[0]).map_err(|error| Error::Hex(error.to_string())),
    },
];

/// The plaintext of the record that `kind(arguments)` describes.
pub fn example(kind: &str, arguments: &[String]) -> Result<Vec<u8>, Error> {
    let known = EXAMPLES.iter().find(|example| example.name == kind);
    let example = known.ok_or_else(|| Error::UnknownExample(kind.into()))?;
    let (least, most) = example.arguments;
    if !(least..=most).contains(&arguments.len()) {
        return Err(Error::ExampleUsage(example.usage));
    }
    (example.write)(arguments)
}

fn dot(arguments: &[String]) -> Result<Vec<u8>, Error> {
    Ok(crate::dot::framed(&query(arguments)?))
}

fn doh_get(arguments: &[String]) -> Result<Vec<u8>, Error> {
    let encoded = URL_SAFE_NO_PAD.encode(query(arguments)?);
    let headers = format!("Host: dns.example.net\r\nAccept: {}\r\n", doh::MEDIA_TYPE);
    Ok(format!("GET /dns-query?dns={encoded} HTTP/1.1\r\n{headers}\r\n").into_bytes())
}

fn doh_post(arguments: &[String]) -> Result<Vec<u8>, Error> {
    Ok(post(
        "dns.example.net",
        "/dns-query",
        doh::MEDIA_TYPE,
        &query(arguments)?,
    ))
}

fn doh_h2(arguments: &[String]) -> Result<Vec<u8>, Error> {
    let post = Post {
        authority: "dns.example.net".into(),
        path: "/dns-query".into(),
        message: query(arguments)?,
        states_length: false,
    };
    Ok(post.record(
        1,
        Control {
            greeting: true,
            ..Control::default()
        },
    ))
}

fn odoh(arguments: &[String]) -> Result<Vec<u8>, Error> {
    let host = name(&arguments[0])?;
    let target = format!("/proxy?targethost={}&targetpath=/dns-query", host.as_str());
    // The real body is encrypted, and no field reads it.
    Ok(post(
        "proxy.example.net",
        &target,
        odoh::MEDIA_TYPE,
        &[0; 64],
    ))
}

fn post(host: &str, target: &str, media_type: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "POST {target} HTTP/1.1\r\nHost: {host}\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

fn query(arguments: &[String]) -> Result<Vec<u8>, Error> {
    let name = name(&arguments[0])?;
    let qtype = arguments.get(1).map_or(Ok(1), |text| qtype(text))?;
    Ok(dns::write::query(&name, qtype, 0))
}

fn name(text: &str) -> Result<CanonicalName, Error> {
    CanonicalName::parse(text).map_err(|error| Error::Name {
        text: text.into(),
        reason: error.to_string(),
    })
}

fn qtype(text: &str) -> Result<u16, Error> {
    match dns::QTYPES
        .iter()
        .find(|(symbol, _)| symbol.eq_ignore_ascii_case(text))
    {
        Some(&(_, number)) => Ok(number as u16),
        None => text.parse().map_err(|_| Error::QueryType(text.into())),
    }
}

fn response(kind: &str, body: &str) -> Vec<u8> {
    let head = format!("Content-Type: {kind}\r\nContent-Length: {}", body.len());
    format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").into_bytes()
}
