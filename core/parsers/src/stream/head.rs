//! A request's head, in the form in which it is sent.

use zkmbc_statement::stream::BodyKind;

use crate::http::{MAX_HOST, MAX_LABEL, MAX_METHOD, is_host_byte};
use crate::stream::resembles;
use crate::{Malformed, guard};

/// Some servers skip such a body, and then read it as the next request.
pub const METHODS_WITHOUT_BODY: [&str; 4] = ["get", "head", "options", "trace"];
/// They name the server, or say where a request ends. Only the public end of a head may have them.
pub const OWN_HEADERS: [&str; 5] = [
    "host",
    "transfer-encoding",
    "connection",
    "upgrade",
    "expect",
];
const LENGTH: &str = "content-length";

/// RFC 9110, section 5.6.2.
pub fn is_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte)
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Head {
    pub method: String,
    /// Bytes over 127 are escaped, since some servers take one of them for a space.
    pub target: Vec<u8>,
    pub version: &'static str,
    /// In their order, without [`OWN_HEADERS`] and a length other than 0.
    pub headers: Vec<(String, Vec<u8>)>,
    /// In lower case.
    pub host: String,
    pub port: Option<u16>,
    pub body: BodyKind,
}

impl Head {
    /// `bytes` end with the empty line.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let lines = bytes.iter().filter(|&&it| it == b'\n').count();
        let mut room = vec![httparse::EMPTY_HEADER; lines];
        let mut request = httparse::Request::new(&mut room);
        let status = request.parse(bytes).map_err(|error| match error {
            httparse::Error::HeaderName => guard::HEADER_NAME,
            httparse::Error::HeaderValue => guard::HEADER_VALUE,
            httparse::Error::Version => guard::VERSION,
            httparse::Error::Token if request.method.is_some() => guard::TARGET,
            httparse::Error::Token => guard::METHOD,
            _ => guard::LINE_BYTE,
        })?;
        guard::UNFINISHED.unless(status.is_complete())?;
        let method = request.method.unwrap_or_default();
        guard::METHOD.unless(
            method.len() <= MAX_METHOD
                && method.bytes().all(is_token)
                && method.starts_with(|it: char| it.is_ascii_alphabetic()),
        )?;
        guard::CONNECT.unless(!method.eq_ignore_ascii_case("connect"))?;
        let target = request.path.unwrap_or_default().as_bytes();
        guard::TARGET.unless(target.starts_with(b"/"))?;

        let values = |name: &str| {
            let own = (request.headers.iter()).filter(|it| it.name.eq_ignore_ascii_case(name));
            Vec::from_iter(
                own.map(|it| String::from_utf8_lossy(it.value.trim_ascii()).to_ascii_lowercase()),
            )
        };
        let (host, port) = match &values("host")[..] {
            [] => return Err(guard::HOST_LABEL),
            [authority] => host_and_port(authority)?,
            _ => return Err(guard::OWN_HEADER),
        };
        let lengths = values(LENGTH);
        let body = body_kind(&lengths, &values("transfer-encoding"), &values("upgrade"))?;
        let is_old = request.version == Some(0);
        let has_body = matches!(body, BodyKind::Length(_) | BodyKind::Chunked);
        guard::OLD_VERSION
            .unless(!is_old || matches!(body, BodyKind::None | BodyKind::Length(_)))?;
        guard::NEEDLESS_BODY.unless(
            !has_body
                || !METHODS_WITHOUT_BODY
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(method)),
        )?;

        // A name that only resembles one of them goes too: a gateway may take it for the real one.
        let is_own = |name: &str| {
            OWN_HEADERS
                .iter()
                .chain([&LENGTH])
                .any(|it| resembles(name.as_bytes(), it))
        };
        let others = request.headers.iter().filter(|it| !is_own(it.name));
        let mut headers =
            Vec::from_iter(others.map(|it| (it.name.to_owned(), it.value.trim_ascii().to_vec())));
        if body == BodyKind::None && !lengths.is_empty() {
            headers.push(("Content-Length".into(), b"0".into()));
        }
        Ok(Self {
            method: method.into(),
            target: percent_encoding::percent_encode(target, percent_encoding::CONTROLS)
                .to_string()
                .into(),
            version: if is_old { "HTTP/1.0" } else { "HTTP/1.1" },
            headers,
            host,
            port,
            body,
        })
    }

    /// What goes before the public end.
    pub fn lines(&self) -> Vec<u8> {
        let mut bytes = [
            self.method.as_bytes(),
            b" ",
            &self.target,
            b" ",
            self.version.as_bytes(),
            b"\r\n",
        ]
        .concat();
        for (name, value) in &self.headers {
            bytes.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        bytes
    }

    pub fn is_encoded(&self) -> bool {
        (self.headers.iter()).any(|(name, _)| resembles(name.as_bytes(), "content-encoding"))
    }
}

fn host_and_port(authority: &str) -> Result<(String, Option<u16>), Malformed> {
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    guard::HOST_BYTE.unless(host.bytes().all(is_host_byte))?;
    guard::HOST_LABEL.unless(host.split('.').all(|it| !it.is_empty()))?;
    guard::HOST_LENGTH
        .unless(host.len() <= MAX_HOST && host.split('.').all(|it| it.len() <= MAX_LABEL))?;
    let port = (!port.is_empty()).then(|| decimal(port).ok_or(guard::PORT));
    Ok((host.to_owned(), port.transpose()?))
}

fn body_kind(
    lengths: &[String],
    codings: &[String],
    upgrades: &[String],
) -> Result<BodyKind, Malformed> {
    let length = match lengths {
        [] => 0,
        [first, rest @ ..] => decimal(first)
            .filter(|_| rest.iter().all(|it| it == first))
            .ok_or(guard::BODY_FRAMING)?,
    };
    match (length, codings, upgrades) {
        (0, [], []) => Ok(BodyKind::None),
        (_, [], []) => Ok(BodyKind::Length(length)),
        (0, [coding], []) if coding == "chunked" && lengths.is_empty() => Ok(BodyKind::Chunked),
        (0, [], [protocol]) if protocol == "websocket" => Ok(BodyKind::WebSocket),
        (.., []) => Err(guard::BODY_FRAMING),
        _ => Err(guard::OTHER_UPGRADE),
    }
}

fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
