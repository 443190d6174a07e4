//! Which features of a connection cannot work together, and why.

/// Something that a policy, or the connection that it governs, may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    FirstRecord,
    EarlyData,
    Baseline,
    MaxRequest,
    MaxResponse,
    /// A search of all that the client sends.
    ContentRules,
    PrivateList,
    /// `mode monitor`.
    Trial,
    /// `reveal`, into the decision log.
    Logging,
    /// The client's choice. A connection goes without it where it conflicts.
    Http2,
    /// The middlebox's choice, likewise.
    Audit,
}

impl Feature {
    pub const ALL: [Self; 11] = [
        Self::FirstRecord,
        Self::EarlyData,
        Self::Baseline,
        Self::MaxRequest,
        Self::MaxResponse,
        Self::ContentRules,
        Self::PrivateList,
        Self::Trial,
        Self::Logging,
        Self::Http2,
        Self::Audit,
    ];

    /// As a message names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::FirstRecord => "`prove first_record`",
            Self::EarlyData => "`early_data`",
            Self::Baseline => "`opening baseline`",
            Self::MaxRequest => "`max_request`",
            Self::MaxResponse => "`max_response`",
            Self::ContentRules => "a search of `record.bytes`",
            Self::PrivateList => "a private set",
            Self::Trial => "`mode monitor`",
            Self::Logging => "`reveal` into the log",
            Self::Http2 => "HTTP/2",
            Self::Audit => "audit mode",
        }
    }
}

/// Two features that one connection cannot have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} does not go with {}: {reason}", features[1].name(), features[0].name())]
#[non_exhaustive]
pub struct Conflict {
    pub features: [Feature; 2],
    pub reason: &'static str,
}

/// The compiler, the bundle's reader, the client and the tracker all ask here.
pub fn conflict(a: Feature, b: Feature) -> Option<Conflict> {
    use Feature::*;
    let reason = match (a.min(b), a.max(b)) {
        (FirstRecord, MaxRequest) => "the rest of a request would come in unproved records",
        (FirstRecord, MaxResponse) => "unproved bytes could change the request that is attested",
        (FirstRecord, Http2) => "unproved frames could add to the first request",
        (EarlyData, Baseline) => {
            "early data needs a resumed session, and the baseline opening proves a full handshake"
        }
        (EarlyData, MaxResponse) => {
            "the middlebox cannot see whether the server took the early request"
        }
        (EarlyData, ContentRules) => {
            "the middlebox cannot see whether the server's stream starts with the early record"
        }
        (EarlyData, PrivateList) => "a lookup takes a round trip, and early data leaves before any",
        (EarlyData, Trial | Logging) => {
            "the middlebox cannot see whether the server took the early request"
        }
        (EarlyData, Http2) => "the ticket, which the middlebox cannot read, fixes the HTTP version",
        (Baseline, MaxResponse) => "the baseline opening does not bind the server's key",
        (MaxRequest, MaxResponse) => "a response's proof reads its request from one record",
        (MaxRequest, Http2) => "a record is harmless in both HTTP versions only if it is whole",
        (MaxRequest, Audit) => "a server may act on part of a request before it has a verdict",
        (MaxResponse, Trial) => "an attestation says that every check holds",
        (MaxResponse, Logging) => "what is revealed goes into the attestation instead",
        (MaxResponse, Http2) => "a response's proof reads HTTP/1",
        (MaxResponse, Audit) => "an attestor vouches for a request, so it sends none unproved",
        (ContentRules, Http2) => "frame headers may cut a text, so a search would not see it",
        (Trial, Audit) => "a trial lets a record pass with no proof, which an audit would ban",
        _ => return None,
    };
    Some(Conflict {
        features: [a, b],
        reason,
    })
}
