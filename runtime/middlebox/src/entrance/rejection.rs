//! Refusals that come before there is a tunnel.

use std::io::Write;

use tokio::net::TcpStream;
use zkmbc_wire::{Reason, Refusal};

use super::Ingress;
use crate::http;
use crate::ledger::LedgerRefusal;
use crate::report::Event;

const FORBIDDEN: &str = "403 Forbidden";
const UNAVAILABLE: &str = "503 Service Unavailable";

#[derive(Debug)]
pub struct Rejection {
    status: &'static str,
    /// For the log and the metrics.
    reason: &'static str,
    refusal: Refusal,
}

impl Rejection {
    fn new(status: &'static str, reason: Reason, detail: &str) -> Self {
        Self {
            status,
            reason: reason.name(),
            refusal: Refusal::new(reason, detail),
        }
    }

    pub(super) fn too_many_connections() -> Self {
        Self::new(UNAVAILABLE, Reason::Limit, "too many connections")
    }

    pub(super) fn late() -> Self {
        Self::new(
            "408 Request Timeout",
            Reason::Timeout,
            "the request took too long",
        )
    }

    pub(super) fn malformed(detail: &str) -> Self {
        Self::new("400 Bad Request", Reason::Malformed, detail)
    }

    pub(super) fn not_connect() -> Self {
        Self::new(
            "405 Method Not Allowed",
            Reason::Malformed,
            "only CONNECT is served",
        )
    }

    pub(super) fn forbidden(detail: &str) -> Self {
        Self {
            reason: "destination",
            ..Self::new(FORBIDDEN, Reason::Scope, detail)
        }
    }

    pub(super) fn unreachable(detail: &str) -> Self {
        Self {
            reason: "unreachable",
            ..Self::new("502 Bad Gateway", Reason::Other, detail)
        }
    }

    pub fn event(&self) -> Event<'_> {
        Event::Refused {
            reason: self.reason,
            detail: &self.refusal,
        }
    }

    pub fn final_bytes(&self, ingress: Ingress) -> Vec<u8> {
        match ingress {
            Ingress::Connect => http::plain_response(self.status, &self.refusal.to_string()),
            Ingress::Transparent => self.refusal.alert().to_vec(),
        }
    }

    /// Answers without waiting.
    pub fn send_at_once(self, stream: TcpStream, ingress: Ingress) {
        let _ = (stream.into_std()).and_then(|mut stream| stream.write(&self.final_bytes(ingress)));
    }
}

impl From<Refusal> for Rejection {
    fn from(refusal: Refusal) -> Self {
        Self {
            status: FORBIDDEN,
            reason: refusal.reason().name(),
            refusal,
        }
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        rejection.refusal
    }
}

impl From<LedgerRefusal> for Rejection {
    fn from(refused: LedgerRefusal) -> Self {
        let status = match refused {
            LedgerRefusal::Banned => FORBIDDEN,
            LedgerRefusal::OverQuota | LedgerRefusal::OutOfEvaluations => "429 Too Many Requests",
            LedgerRefusal::StoreDown | LedgerRefusal::Full => UNAVAILABLE,
        };
        Self {
            status,
            ..refused.refusal().into()
        }
    }
}
