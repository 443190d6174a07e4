//! The request to attest to.

use std::sync::Arc;

use zkmbc_parsers::stream::is_token;
use zkmbc_statement::exchange::Purpose;

use crate::{Error, Upstream};

const USER_AGENT: &str = concat!("zkmbc/", env!("CARGO_PKG_VERSION"));

type Preview = dyn Fn(&str, &str) + Send + Sync;

/// What to ask of a server. It is a GET unless it is given a body or a method.
#[derive(Clone)]
pub struct Page {
    pub(super) server: Upstream,
    method: Option<String>,
    target: String,
    headers: String,
    body: Option<Vec<u8>>,
    pub(super) purpose: Purpose,
    preview: Arc<Preview>,
}

impl Page {
    /// From `https://HOST[:PORT][/PATH][?QUERY]`, and header lines such as `Name: value`.
    pub fn new(url: &str, headers: &[String]) -> Result<Self, Error> {
        let rest = url
            .strip_prefix("https://")
            .ok_or(Error::Url("the URL must start with https://"))?;
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if !target.bytes().all(|it| it.is_ascii_graphic()) {
            return Err(Error::Url(
                "the path must be printable ASCII; write other bytes as %XX",
            ));
        }
        if !(headers.iter()).all(|it| it.contains(':') && !it.contains(char::is_control)) {
            return Err(Error::Url(
                "a header is `Name: value`, with no control character",
            ));
        }
        Ok(Self {
            server: Upstream::https(authority)?,
            method: None,
            target: format!("/{}", target.strip_prefix('/').unwrap_or(target)),
            headers: headers.iter().flat_map(|it| [it, "\r\n"]).collect(),
            body: None,
            purpose: Purpose::default(),
            preview: Arc::new(|_, _| ()),
        })
    }

    /// As curl's `-X`.
    pub fn with_method(mut self, method: &str) -> Result<Self, Error> {
        if method.is_empty() || !method.bytes().all(is_token) {
            return Err(Error::Url("a method is one word, such as POST"));
        }
        self.method = Some(method.into());
        Ok(self)
    }

    /// As curl's `-d`: it makes a POST of a form, unless a method or a Content-Type is given.
    pub fn with_body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self
    }

    /// Binds what the attestation's verifier has chosen. Each has up to 255 printable characters.
    pub fn bound_to(mut self, nonce: Option<&str>, recipient: Option<&str>) -> Result<Self, Error> {
        self.purpose = Purpose {
            nonce: nonce.map(str::to_owned),
            recipient: recipient.map(str::to_owned),
        };
        let unfit = Error::Url(
            "a nonce or a recipient has 1 to 255 printable ASCII characters, and no space",
        );
        self.purpose.check().map(|()| self).map_err(|_| unfit)
    }

    /// Tells `preview` each revealed name and value, before the attestor gets it.
    pub fn with_preview(mut self, preview: impl Fn(&str, &str) + Send + Sync + 'static) -> Self {
        self.preview = Arc::new(preview);
        self
    }

    /// Whether its URL has a query, which a policy with `max_response` reveals.
    pub fn has_query(&self) -> bool {
        self.target.contains('?')
    }

    pub(super) fn show(&self, name: &str, value: &str) {
        (self.preview)(name, value);
    }

    pub(super) fn require_plain_get(&self) -> Result<(), Error> {
        let is_get = self.body.is_none() && self.method.as_ref().is_none_or(|it| it == "GET");
        (is_get && self.purpose == Purpose::default()).then_some(()).ok_or(Error::Request(
            "another method than GET, a body, a nonce or a recipient needs a policy with no `channel`",
        ))
    }

    /// Under `max_response`, where every byte counts against `max_record`.
    pub(super) fn request(&self, version: &str) -> Vec<u8> {
        let (target, host, headers) = (&self.target, self.server.authority(), &self.headers);
        format!("GET {target} {version}\r\nHost: {host}\r\n{headers}\r\n").into_bytes()
    }

    /// With the usual headers that were not given.
    pub(super) fn full_request(&self) -> Vec<u8> {
        let body = self.body.as_ref();
        let method = (self.method.as_deref()).unwrap_or(body.map_or("GET", |_| "POST"));
        let needs_length = body.is_some() || ["POST", "PUT", "PATCH"].contains(&method);
        let length = body.map_or(0, Vec::len).to_string();
        let usual = [
            ("Host", Some(&*self.server.authority())),
            ("User-Agent", Some(USER_AGENT)),
            ("Accept", Some("*/*")),
            ("Accept-Encoding", Some("identity")),
            (
                "Content-Type",
                body.map(|_| "application/x-www-form-urlencoded"),
            ),
            ("Content-Length", needs_length.then_some(&length)),
        ]
        .map(|(name, value)| {
            let mut given = self.headers.lines().filter_map(|it| it.split_once(':'));
            let is_given = given.any(|it| it.0.eq_ignore_ascii_case(name));
            let line = value
                .filter(|_| !is_given)
                .map(|it| format!("{name}: {it}\r\n"));
            line.unwrap_or_default()
        });
        let head = format!(
            "{method} {} HTTP/1.1\r\n{}{}\r\n",
            self.target,
            usual.concat(),
            self.headers
        );
        [head.as_bytes(), body.map_or(&[], Vec::as_slice)].concat()
    }
}
