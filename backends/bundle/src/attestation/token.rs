//! Version 2: a JSON Web Token (RFC 7519) that is signed with EdDSA (RFC 8037).

use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::Facts;
use crate::{PublicKey, SigningKey};

pub(super) const VERSION: u64 = 2;
/// No other is read, so a file cannot choose its algorithm.
const HEADER: &str = r#"{"alg":"EdDSA","typ":"JWT"}"#;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "File", into = "File")]
pub(super) struct Token {
    pub attestor: PublicKey,
    pub facts: Facts,
    /// The header and the claims, as they were signed.
    message: String,
    signature: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u64,
    token: String,
}

/// What a library checks by itself stands beside the facts, under its usual name.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Claims {
    iss: PublicKey,
    iat: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    aud: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nonce: Option<String>,
    facts: Facts,
}

impl Token {
    pub fn new(facts: Facts, key: &SigningKey) -> Self {
        let (attestor, mut rest) = (key.public_key(), facts.clone());
        let since_epoch = facts
            .moment()
            .and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        let claims = Claims {
            iss: attestor,
            iat: since_epoch.unwrap_or_default().as_secs(),
            aud: rest.recipient.take(),
            nonce: rest.nonce.take(),
            facts: rest,
        };
        let claims = serde_json::to_string(&claims).expect("it has only texts and numbers");
        let message = [HEADER, &claims]
            .map(|it| URL_SAFE_NO_PAD.encode(it))
            .join(".");
        Self {
            attestor,
            facts,
            signature: key.sign(message.as_bytes()),
            message,
        }
    }

    pub fn is_signed(&self) -> bool {
        (self.attestor).signed(self.message.as_bytes(), &self.signature)
    }
}

impl From<Token> for File {
    fn from(it: Token) -> Self {
        Self {
            version: VERSION,
            token: format!("{}.{}", it.message, URL_SAFE_NO_PAD.encode(it.signature)),
        }
    }
}

impl TryFrom<File> for Token {
    type Error = String;

    fn try_from(File { token, .. }: File) -> Result<Self, String> {
        let parts = token.split('.').map(|it| URL_SAFE_NO_PAD.decode(it).ok());
        let [Some(header), Some(claims), Some(signature)] = &Vec::from_iter(parts)[..] else {
            return Err("its token is not three parts in base64url".into());
        };
        if header != HEADER.as_bytes() {
            return Err(format!("its token's header is not {HEADER}"));
        }
        let claims: Claims =
            serde_json::from_slice(claims).map_err(|it| format!("in its token's claims, {it}"))?;
        Ok(Self {
            attestor: claims.iss,
            facts: Facts {
                nonce: claims.nonce,
                recipient: claims.aud,
                ..claims.facts
            },
            message: token.rsplit_once('.').unwrap_or_default().0.into(),
            signature: signature.clone(),
        })
    }
}
