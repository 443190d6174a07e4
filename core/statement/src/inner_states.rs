//! What the shortcut opening makes public, so that the verifier can do part of the hashing.
//!
//! HMAC(k, m) = H(k ^ opad, H(k ^ ipad, m)). Given the hash's state after the block
//! k ^ ipad, the verifier computes the inner hash of a public message itself, and the
//! circuit only checks the state. The outer state stays secret, and so does the result.

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Inputs;

use crate::fixed::{self, Digest, Fixed, StateBytes};
use crate::key_schedule::{Secret, label_info};
use crate::{Cipher, Error, Hash, input};

/// For the Handshake Secret, the server's handshake traffic secret, the derived salt
/// and the client's application traffic secret, in that order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InnerStates(Vec<u8>);

impl InnerStates {
    /// Their length under SHA-256.
    pub const LEN: usize = 128;

    pub(crate) fn new(secrets: [&Secret; 4]) -> Self {
        Self(secrets.map(Secret::inner_state).concat())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.clone()
    }

    /// Bytes of the wrong length are refused where they would join a statement.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub(crate) fn split(&self, hash: Hash) -> Result<[StateBytes; 4], Error> {
        let (all, length) = (
            Fixed::<128, 256>::new(hash, "the inner states", &self.0)?,
            hash.state_len(),
        );
        let state =
            |index| StateBytes::new(hash, "an inner state", &all[index * length..][..length]);
        Ok([state(0)?, state(1)?, state(2)?, state(3)?])
    }
}

/// What lets the verifier read the client's Finished, and spares the circuit one more hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disclosure {
    /// The client's handshake traffic secret. It protects nothing but that Finished.
    pub client_secret: Vec<u8>,
    /// Up to and with the server's Finished, whose secret value hides the rest.
    pub transcript_hash: Vec<u8>,
    /// The inner state of the Master Secret.
    pub master_state: Vec<u8>,
}

impl Disclosure {
    /// `None` unless they are as long as [`Self::to_bytes`] makes them under this hash.
    pub fn from_bytes(hash: Hash, bytes: &[u8]) -> Option<Self> {
        let (client_secret, rest) = bytes.split_at_checked(hash.digest_len())?;
        let (transcript_hash, master_state) = rest.split_at_checked(hash.digest_len())?;
        (master_state.len() == hash.state_len()).then(|| Self {
            client_secret: client_secret.to_vec(),
            transcript_hash: transcript_hash.to_vec(),
            master_state: master_state.to_vec(),
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [
            &self.client_secret[..],
            &self.transcript_hash,
            &self.master_state,
        ]
        .concat()
    }
}

/// The one reading of all this. What the circuit checks and what the verifier hashes both come from it.
pub(crate) struct ShownStates {
    cipher: Cipher,
    hello_hash: Digest,
    states: [StateBytes; 4],
    client_secret: Digest,
    transcript_hash: Digest,
    master_state: StateBytes,
}

impl ShownStates {
    pub fn new(
        cipher: Cipher,
        hello_hash: &[u8],
        states: &InnerStates,
        disclosure: &Disclosure,
    ) -> Result<Self, Error> {
        let hash = cipher.hash();
        Ok(Self {
            cipher,
            hello_hash: Digest::new(hash, "the hash of the hellos", hello_hash)?,
            states: states.split(hash)?,
            client_secret: Digest::new(hash, "the client's secret", &disclosure.client_secret)?,
            transcript_hash: Digest::new(
                hash,
                "the transcript's hash",
                &disclosure.transcript_hash,
            )?,
            master_state: StateBytes::new(hash, "the master state", &disclosure.master_state)?,
        })
    }

    /// Adds the states, and the inner hash of each HMAC whose message is public.
    pub fn added_to(&self, inputs: Inputs) -> Inputs {
        let (hash, length) = (self.cipher.hash(), self.cipher.hash().digest_len());
        let ([handshake, server, derived, client], master) = (&self.states, &self.master_state);
        let expand = |state, label, context: &[u8], length| {
            hash.inner_hash(state, &label_info(label, context, length))
        };
        let key_and_iv = |state| {
            [
                expand(state, "key", &[], self.cipher.key_len()),
                expand(state, "iv", &[], 12),
            ]
            .concat()
        };
        let inner_hashes = [
            expand(handshake, "s hs traffic", &self.hello_hash, length),
            key_and_iv(server),
            expand(server, "finished", &[], length),
            expand(handshake, "derived", &hash.digest(&[]), length),
            hash.inner_hash(derived, &vec![0; length]),
            key_and_iv(client),
        ];
        let client_hashes = [
            expand(handshake, "c hs traffic", &self.hello_hash, length),
            expand(master, "c ap traffic", &self.transcript_hash, length),
        ];
        let server_hash = expand(master, "s ap traffic", &self.transcript_hash, length);
        let disclosure = fixed::pack(&[self.client_secret, self.transcript_hash], &[*master]);
        inputs
            .with(input::INNER_STATES, fixed::pack(&[], &self.states))
            .with(input::DISCLOSURE, disclosure)
            .with_bytes(input::INNER_HASHES, &inner_hashes.concat())
            .with_bytes(input::CLIENT_HASHES, &client_hashes.concat())
            .with_bytes(input::SERVER_HASH, &server_hash)
    }
}
