//! What keeps an attestation from being shown again, to someone else, or for another server.

use std::time::{Duration, SystemTime};

use super::{AttestationError, Facts};

/// How far an attestor's clock may run ahead.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// What a verifier asks of an attestation besides its attestor and its policy. By default nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expectations {
    pub host: Option<String>,
    pub nonce: Option<String>,
    pub recipient: Option<String>,
    pub max_age: Option<Duration>,
}

impl Facts {
    pub(super) fn moment(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(&self.time).ok()
    }

    /// Checks them against what the verifier expects at the time `now`.
    pub fn require(
        &self,
        expected: &Expectations,
        now: SystemTime,
    ) -> Result<(), AttestationError> {
        let host = &self.request.host;
        if (expected.host.as_ref()).is_some_and(|it| !it.eq_ignore_ascii_case(host)) {
            return Err(AttestationError::Host(host.clone()));
        }
        if expected.nonce.is_some() && expected.nonce != self.nonce {
            return Err(AttestationError::Nonce);
        }
        if expected.recipient.is_some() && expected.recipient != self.recipient {
            return Err(AttestationError::Recipient);
        }
        let Some(most) = expected.max_age else {
            return Ok(());
        };
        let unreadable = || AttestationError::Unreadable("its time is not in RFC 3339".into());
        match now.duration_since(self.moment().ok_or_else(unreadable)?) {
            Ok(age) if age.as_secs() > most.as_secs() => Err(AttestationError::TooOld {
                age: age.as_secs(),
                most: most.as_secs(),
            }),
            Err(ahead) if ahead.duration() > CLOCK_SKEW => Err(AttestationError::Future),
            _ => Ok(()),
        }
    }
}
