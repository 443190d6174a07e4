//! The TLS 1.3 key schedule (RFC 8446, section 7.1).

use std::fmt;

use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::Hash;

/// The Handshake Secret of one connection.
#[derive(Clone, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
pub struct HandshakeSecret(Vec<u8>);

impl HandshakeSecret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// That of a handshake with a pre-shared key and no key exchange.
    pub fn of_resumption(hash: Hash, pre_shared_key: &[u8]) -> Self {
        let salt = Secret::early(hash, pre_shared_key).salt();
        Self::new(salt.extract(&vec![0; hash.digest_len()]).bytes())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for HandshakeSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HandshakeSecret(..)")
    }
}

/// One secret of the schedule.
#[derive(Clone)]
pub(crate) struct Secret {
    hash: Hash,
    bytes: Zeroizing<Vec<u8>>,
}

impl Secret {
    pub fn new(hash: Hash, bytes: &[u8]) -> Self {
        Self {
            hash,
            bytes: Zeroizing::new(bytes.to_vec()),
        }
    }

    pub fn early(hash: Hash, pre_shared_key: &[u8]) -> Self {
        Self::new(hash, &[]).extract(pre_shared_key)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// HKDF-Extract, with this as the salt.
    pub fn extract(&self, input: &[u8]) -> Self {
        Self {
            hash: self.hash,
            bytes: self.hash.hmac(&self.bytes, input),
        }
    }

    /// Derive-Secret, given the transcript's hash.
    pub fn derive(&self, label: &str, transcript_hash: &[u8]) -> Self {
        self.expand_label(label, transcript_hash, self.hash.digest_len())
    }

    /// The salt of the next stage.
    pub fn salt(&self) -> Self {
        self.derive("derived", &self.hash.digest(&[]))
    }

    /// From the Handshake Secret.
    pub fn master(&self) -> Self {
        self.salt().extract(&vec![0; self.hash.digest_len()])
    }

    /// HKDF-Expand-Label, for at most one digest.
    pub fn expand_label(&self, label: &str, context: &[u8], length: usize) -> Self {
        let mut result = self.extract(&label_info(label, context, length));
        result.bytes.truncate(length);
        result
    }

    /// The `verify_data` of a Finished message (section 4.4.4), or a binder (section 4.2.11.2).
    pub fn finished_value(&self, transcript: &[u8]) -> Vec<u8> {
        self.derive("finished", &[])
            .extract(&self.hash.digest(transcript))
            .bytes()
            .to_vec()
    }

    pub fn inner_state(&self) -> Vec<u8> {
        self.hash.inner_state(&self.bytes)
    }
}

/// The message of the one HMAC in HKDF-Expand-Label.
pub(crate) fn label_info(label: &str, context: &[u8], length: usize) -> Vec<u8> {
    let label = format!("tls13 {label}");
    let head = [0, length as u8, label.len() as u8];
    [
        &head,
        label.as_bytes(),
        &[context.len() as u8],
        context,
        &[1],
    ]
    .concat()
}
