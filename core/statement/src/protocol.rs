//! What a policy's checks take a connection to speak, and what they read of it.

use serde::{Deserialize, Serialize};

/// A server of another protocol would find other requests in the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Http,
    Dot,
    /// Oblivious or not.
    Doh,
}

impl Protocol {
    /// Those of DNS, plain and over TLS. An HTTP request's first letters are a length there.
    pub const DNS_PORTS: [u16; 2] = [53, 853];

    /// That of the fields with this prefix, such as `odoh`.
    pub fn of_fields(prefix: &str) -> Option<Self> {
        match prefix {
            "http" => Some(Self::Http),
            "dot" => Some(Self::Dot),
            "doh" | "odoh" => Some(Self::Doh),
            _ => None,
        }
    }

    pub fn is_http(self) -> bool {
        match self {
            Self::Http | Self::Doh => true,
            Self::Dot => false,
        }
    }

    /// Its names in a ClientHello (RFC 7301).
    pub fn alpn(self) -> &'static [&'static str] {
        match self {
            Self::Http | Self::Doh => &["http/1.1", "http/1.0", "h2"],
            Self::Dot => &["dot"],
        }
    }
}

/// What a middlebox must know of a policy's checks, since it has no compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reads {
    /// `None` if they take any bytes.
    pub protocol: Option<Protocol>,
    /// They take the Host header for the server's name.
    pub host: bool,
    /// They compare `http.target` or `http.path`.
    pub target: bool,
}
