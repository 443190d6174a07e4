//! What an attestor signs about one request and its response, as a JSON file.

use std::net::SocketAddr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Digest;

use crate::{Manifest, PublicKey, SigningKey};

const VERSION: u64 = 1;

/// Why an attestation shows nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttestationError {
    #[error("this is not an attestation: {0}")]
    Unreadable(String),
    #[error(
        "the attestation has version {0}, and this release reads version {VERSION}; upgrade zkmbc"
    )]
    Version(u64),
    #[error("its signature does not hold: the attestation was changed after it was signed")]
    Changed,
    #[error("it is signed by {0}, which is not the attestor's key")]
    Signer(PublicKey),
    #[error("it was made under another policy, or another version of it: {0}")]
    Policy(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AttestedRequest {
    pub method: String,
    pub host: String,
    /// The path and the query.
    pub target: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Revealed {
    pub name: String,
    pub value: String,
}

/// That this request and the server's response passed every check of the policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Facts {
    pub policy: String,
    pub policy_digest: Digest,
    /// SHA-256 of the policy's file, with LF line ends.
    pub text_digest: Digest,
    pub list_version: u64,
    /// By the attestor's clock, in RFC 3339.
    pub time: String,
    /// The address that the attestor connected to.
    pub server: SocketAddr,
    pub request: AttestedRequest,
    pub revealed: Vec<Revealed>,
}

impl Facts {
    /// `values` are those of a response's claim. The time is left empty.
    pub fn new(manifest: &Manifest, values: &[String], server: SocketAddr) -> Option<Self> {
        let ([method, host, target], chosen) = values.split_first_chunk()?;
        let names = manifest
            .channel
            .reveals
            .iter()
            .skip(3)
            .map(|it| it.name.clone());
        Some(Self {
            policy: manifest.name.clone(),
            policy_digest: manifest.policy_digest(),
            text_digest: Digest::of(manifest.text.as_bytes()),
            list_version: manifest.list_version,
            time: String::new(),
            server,
            request: AttestedRequest {
                method: method.clone(),
                host: host.clone(),
                target: target.clone(),
            },
            revealed: names
                .zip(chosen.iter().cloned())
                .map(|(name, value)| Revealed { name, value })
                .collect(),
        })
    }

    pub fn signed(mut self, key: &SigningKey, time: SystemTime) -> Attestation {
        self.time = humantime::format_rfc3339_seconds(time).to_string();
        Attestation {
            version: VERSION,
            attestor: key.public_key(),
            signature: key.sign(&self.message()),
            facts: self,
        }
    }

    /// Compact JSON with the fields in order, so that the file's layout does not matter.
    fn message(&self) -> Vec<u8> {
        [
            &b"zkmbc attestation 1"[..],
            &serde_json::to_vec(self).expect("it has only texts and numbers"),
        ]
        .concat()
    }

    /// Checks that the policy is the one of this name and text.
    pub fn require_policy(&self, name: &str, text: &str) -> Result<(), AttestationError> {
        let cause = match (
            self.policy == name,
            self.text_digest == Digest::of(text.as_bytes()),
        ) {
            (true, true) => return Ok(()),
            (true, false) => "the text differs".to_owned(),
            (false, _) => format!("it names policy {:?}", self.policy),
        };
        Err(AttestationError::Policy(cause))
    }
}

/// Anyone can sign one. Its facts are given only to a caller that names the attestor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attestation {
    version: u64,
    facts: Facts,
    attestor: PublicKey,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

impl Attestation {
    pub const MAX_LEN: usize = 64 << 10;

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, AttestationError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        if bytes.len() > Self::MAX_LEN {
            return Err(AttestationError::Unreadable(
                "it is larger than 64 KiB".into(),
            ));
        }
        let text = (zkmbc_text::decode(bytes).strict())
            .map_err(|cause| AttestationError::Unreadable(cause.to_string()))?;
        let unreadable = |cause: serde_json::Error| {
            AttestationError::Unreadable(cause.to_string().replace(char::is_control, " "))
        };
        match serde_json::from_str::<Versioned>(&text)
            .map_err(unreadable)?
            .version
        {
            VERSION => serde_json::from_str(&text).map_err(unreadable),
            other => Err(AttestationError::Version(other)),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only texts and numbers") + "\n"
    }

    /// Who it says has signed it.
    pub fn attestor(&self) -> PublicKey {
        self.attestor
    }

    pub fn facts(&self, attestor: &PublicKey) -> Result<&Facts, AttestationError> {
        if !self.attestor.signed(&self.facts.message(), &self.signature) {
            return Err(AttestationError::Changed);
        }
        (self.attestor == *attestor)
            .then_some(&self.facts)
            .ok_or(AttestationError::Signer(self.attestor))
    }
}
