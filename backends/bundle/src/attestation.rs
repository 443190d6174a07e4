//! What an attestor signs about one request and its response, as a JSON file.

mod expectations;
mod token;

use std::net::SocketAddr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Digest;
use zkmbc_statement::exchange::RequestOutline;

pub use self::expectations::Expectations;
use self::token::Token;
use crate::{Manifest, PublicKey, SigningKey};

const FIRST_VERSION: u64 = 1;

/// Why an attestation shows nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AttestationError {
    #[error("this is not an attestation: {0}")]
    Unreadable(String),
    #[error(
        "the attestation has version {0}, and this release reads versions 1 and 2; upgrade zkmbc"
    )]
    Version(u64),
    #[error("its signature does not hold: the attestation was changed after it was signed")]
    Changed,
    #[error("it is signed by {0}, which is not the attestor's key")]
    Signer(PublicKey),
    #[error("it was made under another policy, or another version of it: {0}")]
    Policy(String),
    #[error("it is about another server, {0:?}")]
    Host(String),
    #[error("it does not have the expected nonce")]
    Nonce,
    #[error("it was not made for the expected recipient")]
    Recipient,
    #[error("it is {age} s old, and may be {most} s")]
    TooOld { age: u64, most: u64 },
    #[error("its time lies in the future; check this clock and the attestor's")]
    Future,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AttestedRequest {
    pub method: String,
    pub host: String,
    /// The path and the query. In version 2, only the path.
    pub target: String,
    /// In version 2: whether a query follows the path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_query: Option<bool>,
    /// In version 2: the bytes of its body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_length: Option<u32>,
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
    /// In version 2: SHA-256 of the server's certificate, and of each that leads from it to the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub certificates: Vec<Digest>,
    /// In version 2. The attestor had it before it forwarded the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nonce: Option<String>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipient: Option<String>,
}

impl Facts {
    /// `values` are those of a response's claim. The time is left empty.
    pub fn new(manifest: &Manifest, values: &[String], server: SocketAddr) -> Option<Self> {
        let ([method, host, target], chosen) = values.split_first_chunk()?;
        let request = AttestedRequest {
            method: method.clone(),
            host: host.clone(),
            target: target.clone(),
            has_query: None,
            body_length: None,
        };
        Some(Self::of(manifest, request, chosen, server))
    }

    /// Of an exchange whose request was forwarded at `time`, with a value for each revealed field.
    pub fn of_exchange(
        manifest: &Manifest,
        (outline, time): (&RequestOutline, SystemTime),
        values: &[String],
        (host, server, certificates): (String, SocketAddr, Vec<Digest>),
    ) -> Self {
        let request = AttestedRequest {
            method: outline.method.clone(),
            host,
            target: outline.path.clone(),
            has_query: Some(outline.has_query),
            body_length: Some(outline.body_length),
        };
        Self {
            time: humantime::format_rfc3339_seconds(time).to_string(),
            certificates,
            nonce: outline.purpose.nonce.clone(),
            recipient: outline.purpose.recipient.clone(),
            ..Self::of(manifest, request, values, server)
        }
    }

    /// `values` are those of the last revealed fields.
    fn of(
        manifest: &Manifest,
        request: AttestedRequest,
        values: &[String],
        server: SocketAddr,
    ) -> Self {
        let reveals = &manifest.channel.reveals;
        let chosen = reveals
            .iter()
            .skip(reveals.len().saturating_sub(values.len()));
        let revealed = chosen.zip(values).map(|(it, value)| Revealed {
            name: it.name.clone(),
            value: value.clone(),
        });
        Self {
            policy: manifest.name.clone(),
            policy_digest: manifest.policy_digest(),
            text_digest: Digest::of(manifest.text.as_bytes()),
            list_version: manifest.list_version,
            time: String::new(),
            server,
            request,
            revealed: revealed.collect(),
            certificates: Vec::new(),
            nonce: None,
            recipient: None,
        }
    }

    /// Those of an exchange keep their own time, and give version 2.
    pub fn signed(mut self, key: &SigningKey, time: SystemTime) -> Attestation {
        if !self.certificates.is_empty() {
            return Attestation(Form::Two(Token::new(self, key)));
        }
        self.time = humantime::format_rfc3339_seconds(time).to_string();
        Attestation(Form::One(SignedFacts {
            version: FIRST_VERSION,
            attestor: key.public_key(),
            signature: key.sign(&self.message()),
            facts: self,
        }))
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
#[serde(transparent)]
pub struct Attestation(Form);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Form {
    One(SignedFacts),
    Two(Token),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SignedFacts {
    version: u64,
    facts: Facts,
    attestor: PublicKey,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

impl Attestation {
    /// Room for a path and twelve values, even if JSON escapes each of their bytes.
    pub const MAX_LEN: usize = 2 << 20;

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, AttestationError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        if bytes.len() > Self::MAX_LEN {
            return Err(AttestationError::Unreadable(
                "it is larger than 2 MiB".into(),
            ));
        }
        let text = (zkmbc_text::decode(bytes).strict())
            .map_err(|cause| AttestationError::Unreadable(cause.to_string()))?;
        let unreadable = |cause: serde_json::Error| {
            AttestationError::Unreadable(cause.to_string().replace(char::is_control, " "))
        };
        let Versioned { version } = serde_json::from_str(&text).map_err(unreadable)?;
        let form = match version {
            FIRST_VERSION => serde_json::from_str(&text).map(Form::One),
            token::VERSION => serde_json::from_str(&text).map(Form::Two),
            other => return Err(AttestationError::Version(other)),
        };
        form.map(Self).map_err(unreadable)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only texts and numbers") + "\n"
    }

    /// Who it says has signed it.
    pub fn attestor(&self) -> PublicKey {
        match &self.0 {
            Form::One(it) => it.attestor,
            Form::Two(it) => it.attestor,
        }
    }

    pub fn facts(&self, attestor: &PublicKey) -> Result<&Facts, AttestationError> {
        let signer = self.attestor();
        let (facts, is_signed) = match &self.0 {
            Form::One(it) => (&it.facts, signer.signed(&it.facts.message(), &it.signature)),
            Form::Two(it) => (&it.facts, it.is_signed()),
        };
        if !is_signed {
            return Err(AttestationError::Changed);
        }
        (signer == *attestor)
            .then_some(facts)
            .ok_or(AttestationError::Signer(signer))
    }
}
