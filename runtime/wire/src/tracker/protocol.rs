//! A connection must speak its policies' protocol: a server of another one would find other
//! requests in the same bytes. The server's choice is encrypted, so the port and the offer must do.

use std::time::Instant;

use zkmbc_statement::{Feature, Protocol};

use super::context::Context;
use super::policies::ActivePolicies;
use crate::hello::ClientHello;
use crate::{Reason, Refusal};

const HTTPS_PORT: u16 = 443;
/// A DoT server takes a DoH request's first two letters for the length of a message, and finds no
/// query before that has ended. Of `GET`, `POST` and HTTP/2's `PRI`, this is the least.
const SHORTEST_MISREADING: usize = u16::from_be_bytes(*b"GE") as usize;
/// It leaves room for what the client has in flight.
const ASK_TO_RECONNECT: usize = SHORTEST_MISREADING * 2 / 3;

pub(super) fn require(hello: &ClientHello, policies: &ActivePolicies) -> Result<(), Refusal> {
    let port = policies.server().port();
    for policy in policies.slots() {
        let Some(protocol) = policy.protocol else {
            continue;
        };
        let (name, own) = (&policy.name, protocol.alpn());
        if protocol.is_http() && Protocol::DNS_PORTS.contains(&port) {
            return Err(Reason::Scope.because(format!(
                "policy {name} reads HTTP, and port {port} is that of DNS"
            )));
        }
        let is_own = |offered: &Vec<u8>| own.iter().any(|it| it.as_bytes() == offered);
        // A DoT client need not name its protocol, and no HTTP server reads a DNS header.
        if !hello.protocols.iter().all(is_own) || (protocol.is_http() && hello.protocols.is_empty())
        {
            return Err(Reason::Unsupported.because(format!(
                "under policy {name} the ClientHello must offer the protocol {}, and no other",
                own.join(" or ")
            )));
        }
    }
    Ok(())
}

/// Whether a DoH policy applies on a port that nobody has said to be a web server's.
pub(super) fn may_be_dot(policies: &ActivePolicies) -> bool {
    let server = policies.server();
    server.port() != HTTPS_PORT
        && policies.slots().iter().any(|it| {
            it.protocol == Some(Protocol::Doh)
                && !it.plan.has(Feature::FirstRecord)
                && it
                    .scope
                    .covers_any_port(server.ip(), policies.server_name())
        })
}

/// Counts a record's content, and ends such a connection before a DoT server could find a query in it.
pub(super) fn count(length: usize, context: &mut Context, now: Instant) -> Result<(), Refusal> {
    if !may_be_dot(&context.policies) {
        return Ok(());
    }
    context.content_sent += length;
    if context.content_sent > SHORTEST_MISREADING {
        return Err(Reason::Closing.because(format!(
            "a DoH connection carries {SHORTEST_MISREADING} bytes on a port that its scope does not name; connect again"
        )));
    }
    if context.content_sent > ASK_TO_RECONNECT {
        context.announce_closing(now);
    }
    Ok(())
}
