use std::net::SocketAddr;

use zkmbc_bundle::PublicKey;
use zkmbc_wire::{Reason, Refusal};

/// Why the client cannot start, or cannot deliver a request. No message holds plaintext.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, String),
    #[error("{0}")]
    Url(&'static str),
    #[error("cannot reach the middlebox {0}: {1}")]
    MiddleboxUnreachable(String, String),
    #[error("the middlebox opened no tunnel: {0}")]
    Tunnel(String),
    #[error("the middlebox refused the connection: {0}")]
    Refused(Refusal),
    #[error("cannot reach the server {0}: {1}")]
    ServerUnreachable(String, String),
    #[error("the connection ended before {0}")]
    Lost(&'static str),
    #[error(
        "policy {policy} is signed by {key}, which is not trusted; if it is your network's key, give it to --trust"
    )]
    UnknownKey { policy: String, key: PublicKey },
    #[error(
        "the middlebox enforces policy {0}, which is not signed; get its prover bundle from the administrator"
    )]
    Unsigned(String),
    #[error(
        "the middlebox enforces list version {announced} of policy {policy}, which is older than version {held}; \
         after restoring a backup, its administrator must run `zkmbc update --roll-back`"
    )]
    OlderList {
        policy: String,
        announced: u64,
        held: u64,
    },
    #[error("cannot fetch policy {policy}: {cause}")]
    Fetch { policy: String, cause: String },
    #[error("will not prove with policy {policy}: {cause}")]
    Bundle { policy: String, cause: String },
    #[error("cannot use the state in {0}: {1}")]
    State(String, String),
    #[error("TLS with the server failed: {0}")]
    Tls(String),
    #[error("the server asks for a client certificate, which is not supported")]
    ClientCertificate,
    #[error(
        "the server does not do a full handshake on P-256, which the policy's baseline opening needs"
    )]
    NoBaseline,
    #[error("the Oblivious DoH configuration is not usable: {0}")]
    ObliviousConfig(String),
    #[error("the server closed the connection")]
    Closed,
    #[error(
        "the server closes connections before a proof is ready; the spartan backend proves faster"
    )]
    Impatient,
    #[error("no answer in time to {0}")]
    Timeout(&'static str),
    #[error("the server's response is not usable: {0}")]
    Response(String),
    #[error("denied by policy {policy}: {reason}")]
    Denied { policy: String, reason: String },
    /// Only the resolver meets it, and then asks for the other name.
    #[error("policy {0} rewrites the name")]
    Rewritten(String),
    #[error("policy {policy} would learn of each request {learns}; to let it, add {flags}")]
    NotAccepted {
        policy: String,
        learns: String,
        flags: String,
    },
    #[error(
        "no middlebox on the way attests under policy {0}; check --via, and that the bundle is the attestor's"
    )]
    NoAttestor(String),
    #[error("cannot prove: {0}")]
    Proving(String),
    #[error("too many requests are waiting for their proofs")]
    Busy,
    #[error("no answer in time to the query")]
    Unanswered,
    #[error("the server did not take the request")]
    Unprocessed,
    #[error("the Oblivious DoH target does not know the key (HTTP status {0})")]
    StaleKey(u16),
    #[error("the network's own resolver gave no answer: {0}")]
    LocalResolver(String),
    #[error("the request is not usable: {0}")]
    Request(&'static str),
    #[error("the request's body has {0} bytes, and one that must be proved whole may have 16 MiB")]
    BodyTooLong(usize),
    #[error("the policies changed while the request was waiting; send it again")]
    PoliciesChanged,
    #[error("cannot use the local certificate authority: {0}")]
    LocalCa(String),
}

/// Text from the network, made safe for logs and headers.
pub(crate) fn printable(text: impl ToString) -> String {
    let safe = |c| if matches!(c, ' '..='~') { c } else { '?' };
    text.to_string()
        .trim()
        .chars()
        .take(400)
        .map(safe)
        .collect()
}

impl Error {
    /// Whether another connection may fare better at once.
    pub(crate) fn is_transient(&self) -> bool {
        use Reason::{Closing, StaleList, Timeout};
        match self {
            Self::Refused(refusal) => matches!(refusal.reason(), Closing | StaleList | Timeout),
            other => matches!(other, Self::Closed | Self::Lost(_)),
        }
    }

    /// Whether it is a policy's verdict on one request.
    pub(crate) fn is_denial(&self) -> bool {
        matches!(self, Self::Denied { .. } | Self::Rewritten(_))
    }

    /// Whether one query's name may be to blame, and not its upstream.
    pub(crate) fn may_lie_with_the_query(&self) -> bool {
        matches!(
            self,
            Self::Unanswered | Self::Unprocessed | Self::Response(_) | Self::Closed
        )
    }

    pub(crate) fn tls(cause: impl ToString) -> Self {
        Self::Tls(printable(cause))
    }

    pub(crate) fn response(cause: impl ToString) -> Self {
        Self::Response(printable(cause))
    }

    pub(crate) fn proving(cause: impl ToString) -> Self {
        Self::Proving(printable(cause))
    }
}
