//! Refusals that come before there is a tunnel.

use std::io::Write;

use tokio::net::TcpStream;
use zkmbc_wire::{Reason, Refusal};

use super::Door;
use crate::http;
use crate::ledger::Objection;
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

    pub(super) fn crowded() -> Self {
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

    pub fn last_words(&self, door: Door) -> Vec<u8> {
        match door {
            Door::Connect => http::plain_response(self.status, &self.refusal.to_string()),
            Door::Transparent => self.refusal.alert().to_vec(),
        }
    }

    /// Answers without waiting.
    pub fn turn_away(self, stream: TcpStream, door: Door) {
        let _ = (stream.into_std()).and_then(|mut stream| stream.write(&self.last_words(door)));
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

impl From<Objection> for Rejection {
    fn from(objection: Objection) -> Self {
        let status = match objection {
            Objection::Banned => FORBIDDEN,
            Objection::OverQuota | Objection::OutOfEvaluations => "429 Too Many Requests",
            Objection::StoreDown | Objection::Full => UNAVAILABLE,
        };
        Self {
            status,
            ..objection.refusal().into()
        }
    }
}
