//! The inputs of the opening circuit.

use std::fmt;

use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop};
use zkmbc_r1cs::{Inputs, Scalar};

use crate::fixed::Digest;
use crate::inner_states::ShownStates;
use crate::input::{self, zero_padded};
use crate::traffic_key::split_tag;
use crate::{Cipher, CircuitId, Disclosure, Error, HandshakeSecret, Hash, InnerStates};

/// The claim that `commitment` holds the client's application key of an observed handshake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpeningPublic {
    /// The cipher that the server chose. It selects the circuit.
    pub cipher: Cipher,
    /// See [`Hellos::hash`](crate::Hellos::hash).
    pub hello_hash: Vec<u8>,
    /// The server's Finished value, encrypted.
    pub finished_ciphertext: Vec<u8>,
    /// Which of the server's encrypted records holds it, counting from 0.
    pub sequence: u64,
    /// Where it starts in that record's payload.
    pub offset: u16,
    pub commitment: Scalar,
    /// From the client, like the commitment. The circuit checks them.
    pub inner_states: InnerStates,
    /// Likewise. No opening verifies without it.
    pub disclosure: Option<Disclosure>,
    /// Set for the duplex opening: the commitment to the server's application key.
    pub server_commitment: Option<Scalar>,
}

impl OpeningPublic {
    /// Takes Finished from `payload`, the server's encrypted record `sequence` without its header.
    ///
    /// Fails if the hash or the states do not have the cipher's lengths.
    pub fn new(
        cipher: Cipher,
        hello_hash: impl Into<Vec<u8>>,
        payload: &[u8],
        sequence: u64,
        offset: u16,
        commitment: Scalar,
        inner_states: InnerStates,
    ) -> Result<Self, Error> {
        let hello_hash = Digest::new(cipher.hash(), "the hash of the hellos", &hello_hash.into())?;
        inner_states.split(cipher.hash())?;
        Ok(Self {
            cipher,
            hello_hash: hello_hash.to_vec(),
            finished_ciphertext: finished_at(cipher, payload, offset)?,
            sequence,
            offset,
            commitment,
            inner_states,
            disclosure: None,
            server_commitment: None,
        })
    }

    pub fn circuit(&self) -> CircuitId {
        match self.server_commitment {
            Some(_) => CircuitId::duplex_opening(self.cipher),
            None => CircuitId::opening(self.cipher),
        }
    }

    /// The verifier's inputs under a bundle's `context`. Fails unless each value has the cipher's length.
    pub fn try_inputs(&self, context: Scalar) -> Result<Inputs, Error> {
        let disclosure = self.disclosure.as_ref().ok_or(Error::NoDisclosure)?;
        let shown = ShownStates::new(
            self.cipher,
            &self.hello_hash,
            &self.inner_states,
            disclosure,
        )?;
        let inputs = finished_inputs(
            context,
            self.commitment,
            finished_value(self.cipher, &self.finished_ciphertext)?,
            self.sequence,
            self.offset,
        );
        Ok((shown.added_to(inputs)).with(input::SERVER_COMMITMENT, self.server_commitment))
    }

    /// Where [`Self::try_inputs`] fails, this gives no inputs, which no circuit takes.
    pub fn inputs(&self, context: Scalar) -> Inputs {
        self.try_inputs(context).unwrap_or_default()
    }

    /// The prover's inputs: the public ones and the secret.
    pub fn witness(&self, context: Scalar, secret: &OpeningSecret) -> Inputs {
        secret.added_to(self.cipher.hash(), self.inputs(context))
    }
}

/// The encrypted Finished value at `offset` in a record without its header.
pub(crate) fn finished_at(cipher: Cipher, payload: &[u8], offset: u16) -> Result<Vec<u8>, Error> {
    let (ciphertext, _) = split_tag(payload)?;
    let (before_type, start) = (&ciphertext[..ciphertext.len() - 1], usize::from(offset));
    let value = before_type.get(start..start + cipher.hash().digest_len());
    let length = payload.len();
    Ok(value
        .ok_or(Error::FinishedOffset { offset, length })?
        .to_vec())
}

pub(crate) fn finished_value(cipher: Cipher, ciphertext: &[u8]) -> Result<Digest, Error> {
    Digest::new(cipher.hash(), "the server's Finished value", ciphertext)
}

/// The public inputs that the shortcut and the baseline opening share.
pub(crate) fn finished_inputs(
    context: Scalar,
    commitment: Scalar,
    ciphertext: Digest,
    sequence: u64,
    offset: u16,
) -> Inputs {
    Inputs::new()
        .with(input::CONTEXT, [context])
        .with(input::COMMITMENT, [commitment])
        .with_bytes(input::FINISHED_CIPHERTEXT, &ciphertext)
        .with(input::SEQUENCE, [sequence])
        .with(input::OFFSET, [u64::from(offset)])
}

/// What the client knows of its handshake and does not show.
#[derive(Clone, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
pub struct OpeningSecret {
    pub(crate) handshake_secret: HandshakeSecret,
    pub(crate) transcript: Vec<u8>,
}

impl OpeningSecret {
    /// `transcript` is every handshake message before the server's Finished.
    pub fn new(handshake_secret: &HandshakeSecret, transcript: &[u8]) -> Result<Self, Error> {
        u32::try_from(transcript.len()).map_err(|_| Error::TranscriptTooLong)?;
        Ok(Self {
            handshake_secret: handshake_secret.clone(),
            transcript: transcript.to_vec(),
        })
    }

    /// Adds all that the shortcut opening takes.
    pub(crate) fn added_to(&self, hash: Hash, inputs: Inputs) -> Inputs {
        self.with_tail(hash, inputs)
            .with_bytes(input::HANDSHAKE_SECRET, self.handshake_secret.as_bytes())
            .with(input::CHAINING_VALUE, hash.absorb(&self.transcript).0)
    }

    /// Adds the transcript's length, and its bytes after the last whole block.
    pub(crate) fn with_tail(&self, hash: Hash, inputs: Inputs) -> Inputs {
        let tail = self.transcript.chunks_exact(hash.block_len()).remainder();
        inputs
            .with(input::TAIL, zero_padded(tail, hash.block_len() - 1))
            .with(
                input::TRANSCRIPT_LENGTH,
                [u64::from(self.transcript_length())],
            )
    }

    /// Bytes in the transcript before the server's Finished.
    pub fn transcript_length(&self) -> u32 {
        self.transcript.len() as u32
    }
}

impl fmt::Debug for OpeningSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OpeningSecret(..)")
    }
}
