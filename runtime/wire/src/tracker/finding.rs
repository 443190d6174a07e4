//! What a middlebox learns under `mode monitor` and `reveal`.

use zkmbc_statement::Report;

use crate::rules::Policy;

/// What one policy made of one request, from [`Tracker::next_finding`](crate::Tracker::next_finding).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its name.
    pub policy: String,
    /// Outside a trial, always [`Verdict::Allowed`].
    pub verdict: Verdict,
    /// Whether the policy has `mode monitor`.
    pub is_trial: bool,
    /// The name of each revealed extract, and its proved value in printable ASCII.
    pub revealed: Vec<(String, String)>,
}

/// How a trial counts a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// Its proof shows that every check holds.
    Allowed,
    /// The policy would have stopped it.
    Denied,
    /// A record that follows a conceded one. Nothing is known of it.
    Unproved,
    /// A whole connection, of a program that makes no proofs.
    NoClient,
    /// A whole connection, which the trial cannot share with its other policies.
    LeftOut,
}

impl Verdict {
    /// The word in logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Unproved => "unproved",
            Self::NoClient => "no_client",
            Self::LeftOut => "left_out",
        }
    }
}

impl Finding {
    pub(super) fn bare(policy: &Policy, verdict: Verdict) -> Self {
        Self {
            policy: policy.name.clone(),
            verdict,
            is_trial: policy.is_trial(),
            revealed: Vec::new(),
        }
    }

    pub(super) fn reported(policy: &Policy, report: &Report) -> Self {
        let verdict = if report.is_denied {
            Verdict::Denied
        } else {
            Verdict::Allowed
        };
        let values = policy.plan.channel().logged.iter().zip(&report.values);
        Self {
            revealed: values
                .map(|(it, value)| (it.name.clone(), value.text(it)))
                .collect(),
            ..Self::bare(policy, verdict)
        }
    }
}
