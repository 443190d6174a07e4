//! Where requests go.

use std::fmt;
use std::str::FromStr;

use rustls::pki_types::ServerName;
use url::{Host, ParseError, Url};

use crate::Error;
use crate::codec::oblivious::Target;

const BAD_SCHEME: Error =
    Error::Url("an upstream is tls://HOST[:PORT] or https://HOST[:PORT][/PATH]");
const BAD_HOST: Error = Error::Url("the host must be a DNS name, an IPv4 address or [IPv6]");
const BAD_PORT: Error = Error::Url("the port must be a number from 1 to 65535");
const BAD_PATH: Error = Error::Url("the path must be printable ASCII, with no query or template");

/// A server, from `tls://HOST[:PORT]` or `https://HOST[:PORT][/PATH]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upstream {
    pub(crate) name: ServerName<'static>,
    /// In lower case; an IPv6 address keeps its brackets.
    host: String,
    port: u16,
    /// `Some` for HTTPS.
    pub(crate) path: Option<String>,
    /// Set if the server is a proxy for this resolver.
    pub(crate) oblivious: Option<Target>,
}

impl Upstream {
    /// An HTTPS server, from `HOST[:PORT]`.
    pub(crate) fn https(authority: &str) -> Result<Self, Error> {
        format!("https://{authority}").parse()
    }

    /// Makes this an Oblivious DoH proxy for `target`, whose `ObliviousDoHConfigs` (RFC 9230, section 5) are `configs`.
    pub fn oblivious(self, target: &Self, configs: &[u8]) -> Result<Self, Error> {
        self.path.as_ref().ok_or(Error::Url(
            "an Oblivious DoH proxy is https://HOST[:PORT][/PATH]",
        ))?;
        Ok(Self {
            oblivious: Some(Target::new(target, configs)?),
            ..self
        })
    }

    pub(crate) fn doh_path(&self) -> Option<&str> {
        self.path
            .as_deref()
            .map(|it| if it.len() > 1 { it } else { "/dns-query" })
    }

    /// The value of a Host header.
    pub(crate) fn authority(&self) -> String {
        match self.port {
            443 => self.host.clone(),
            _ => self.to_string(),
        }
    }
}

impl FromStr for Upstream {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (_, rest) = text.split_once("://").ok_or(BAD_SCHEME)?;
        let url = Url::parse(text).map_err(|error| match error {
            ParseError::RelativeUrlWithoutBase => BAD_SCHEME,
            ParseError::InvalidPort => BAD_PORT,
            _ => BAD_HOST,
        })?;
        let (default_port, path) = match (url.scheme(), url.path()) {
            ("tls", "" | "/") => (853, None),
            ("https", path) => (443, Some(path.to_owned())),
            _ => return Err(BAD_SCHEME),
        };
        let port = url.port().unwrap_or(default_port);
        if port == 0 {
            return Err(BAD_PORT);
        }
        // `url` reads a host only under the schemes of the web.
        let host = Host::parse(url.host_str().ok_or(BAD_HOST)?).map_err(|_| BAD_HOST)?;
        let name = match &host {
            Host::Ipv6(address) => ServerName::from(*address),
            Host::Ipv4(address) => ServerName::from(*address),
            Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(name);
                ServerName::try_from(name.to_owned()).map_err(|_| BAD_HOST)?
            }
        };
        // It also mends what browsers mend, such as 010.0.0.1 to 8.0.0.1, and drops line breaks.
        let (host, is_as_written) = match host {
            Host::Ipv6(_) => (host.to_string(), rest.starts_with('[')),
            Host::Ipv4(_) | Host::Domain(_) => {
                let host = name.to_str().into_owned();
                let is_as_written = rest.to_ascii_lowercase().starts_with(&host);
                (host, is_as_written)
            }
        };
        if !is_as_written || !url.username().is_empty() || url.password().is_some() {
            return Err(BAD_HOST);
        }
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"?#{}\\".contains(&byte);
        if !text.bytes().all(is_plain) {
            return Err(BAD_PATH);
        }
        Ok(Self {
            name,
            host,
            port,
            path,
            oblivious: None,
        })
    }
}

/// `HOST:PORT`.
impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_get_their_default_ports() {
        for (url, target, path) in [
            ("tls://DNS.example.", "dns.example:853", None),
            ("tls://192.0.2.1:8853/", "192.0.2.1:8853", None),
            ("https://[2001:db8::1]/q", "[2001:db8::1]:443", Some("/q")),
            (
                "https://[2001:db8::1]:8443",
                "[2001:db8::1]:8443",
                Some("/"),
            ),
        ] {
            let upstream: Upstream = url.parse().unwrap();
            assert_eq!(
                (upstream.to_string().as_str(), upstream.path.as_deref()),
                (target, path)
            );
        }
    }

    #[test]
    fn a_url_cannot_carry_text_into_a_request() {
        for url in [
            "dns.example",
            "http://a",
            "tls://a/x",
            "tls://",
            "tls://a:0",
            "tls://a:99999",
            "tls://::1:853",
            "tls://a\r\nb",
            "https://u@a",
            "https://a/q\r\nX: y",
            "https://a/q?dns=x",
            "https://a/q{?dns}",
            "https://a/q#x",
            "https:///a",
            "https://a\\b",
            "https://%61",
            "https://010.0.0.1",
            "tls://0x7f.1",
            "tls://bücher.example",
        ] {
            assert!(url.parse::<Upstream>().is_err(), "{url}");
        }
    }
}
