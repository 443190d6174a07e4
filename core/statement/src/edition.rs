//! Which release's circuits a policy compiles to.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A client recompiles its bundle's policy, so the compiler builds every released edition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub enum Edition {
    One = 1,
    /// Binds `http.host` to the server, reads `http.target` as servers do, narrows attestations, and
    /// takes the names of services and `content-length` on HTTP/2.
    Two = 2,
}

impl Edition {
    pub const NEWEST: Self = Self::Two;
}

impl From<Edition> for u64 {
    fn from(edition: Edition) -> Self {
        edition as u64
    }
}

impl TryFrom<u64> for Edition {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        match number {
            1 => Ok(Self::One),
            2 => Ok(Self::Two),
            _ => Err(format!("this release has editions 1 to {}", Self::NEWEST)),
        }
    }
}

impl fmt::Display for Edition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        u64::from(*self).fmt(f)
    }
}
