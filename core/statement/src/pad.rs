//! The inputs of the pad and online circuits, which together say what the record circuit says.

use std::fmt;

use ff::Field;
use rand_core::OsRng;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar, scalar};

use crate::input;
use crate::{Cipher, Error, RecordPublic, TrafficKey};

/// The claim that `pad_commitment` holds the keystream of record `sequence` under the committed key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PadPublic {
    pub cipher: Cipher,
    /// The most content that the pad covers. With `cipher`, it selects the circuit.
    pub length: usize,
    pub sequence: u64,
    /// The connection's key commitment.
    pub commitment: Scalar,
    pub pad_commitment: Scalar,
}

impl PadPublic {
    /// The verifier's inputs under a bundle's `context`.
    pub fn inputs(&self, context: Scalar) -> Inputs {
        Inputs::new()
            .with(input::CONTEXT, [context])
            .with(input::COMMITMENT, [self.commitment])
            .with(input::SEQUENCE, [self.sequence])
            .with(input::PAD_COMMITMENT, [self.pad_commitment])
    }
}

/// A record's keystream, and what hides it.
#[derive(Clone)]
pub struct Pad {
    public: PadPublic,
    stream: Zeroizing<Vec<u8>>,
    blinding: Zeroizing<[u8; 32]>,
}

impl Pad {
    /// The ciphertext and a guess of the plaintext give a guess of the pad. Fresh blinding
    /// from the operating system keeps the middlebox from testing it.
    pub fn new(key: &TrafficKey, sequence: u64, length: usize) -> Self {
        let mut stream = Zeroizing::new(vec![0; length + 1]);
        key.encrypt(sequence, &[], &mut stream);
        let blinding = Scalar::random(OsRng);
        let pad_commitment = input::hash_chain(blinding, &input::pack(&stream));
        Self {
            public: PadPublic {
                cipher: key.cipher(),
                length,
                sequence,
                commitment: key.commitment(),
                pad_commitment,
            },
            stream,
            blinding: Zeroizing::new(scalar::to_bytes(&blinding)),
        }
    }

    pub fn public(&self) -> &PadPublic {
        &self.public
    }

    /// The prover's inputs to the pad circuit.
    pub fn witness(&self, context: Scalar, key: &TrafficKey) -> Inputs {
        (self.public.inputs(context))
            .with(input::BLINDING, scalar::from_bytes(*self.blinding))
            .with_bytes(input::KEY, key.key())
            .with_bytes(input::IV, key.iv())
    }
}

impl fmt::Debug for Pad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pad({}, ..)", self.public.sequence)
    }
}

impl RecordPublic {
    /// The verifier's inputs to the online circuit. `pad` must have been verified.
    pub fn online_inputs(
        &self,
        pad: &PadPublic,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let (sequence, length) = (self.sequence, self.ciphertext.len());
        if (pad.cipher, pad.commitment, pad.sequence) != (self.cipher, self.commitment, sequence) {
            return Err(Error::ForeignPad { sequence });
        }
        if length > pad.length {
            return Err(Error::PadTooShort {
                length,
                covered: pad.length,
            });
        }
        let inputs = self.ciphertext_inputs(pad.length, context, roots);
        Ok(inputs.with(input::PAD_COMMITMENT, [pad.pad_commitment]))
    }

    /// The prover's inputs to the online circuit.
    pub fn online_witness(
        &self,
        pad: &Pad,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let inputs = self.online_inputs(&pad.public, context, roots)?;
        let content = self
            .ciphertext
            .iter()
            .zip(pad.stream.iter())
            .map(|(byte, mask)| byte ^ mask);
        let content = Zeroizing::new(content.collect::<Vec<_>>());
        Ok(self
            .with_plaintext(inputs, &content, pad.public.length)
            .with_bytes(input::PAD, &pad.stream)
            .with(input::BLINDING, scalar::from_bytes(*pad.blinding)))
    }
}
