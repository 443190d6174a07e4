//! What a client says of its handshake, besides a proof.

use zkmbc_r1cs::scalar;
use zkmbc_statement::{BaselinePublic, EarlyPublic, OpeningPublic};

use super::{Frame, Proof};
use crate::cursor::Cursor;

/// Where the server's Finished value is, and the key that follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Which of the server's encrypted records holds Finished, from 0.
    pub record: u32,
    /// Where Finished's value starts in that record's payload.
    pub offset: u16,
    /// The key commitment, a little-endian field element.
    pub commitment: [u8; 32],
}

impl Binding {
    fn new(sequence: u64, offset: u16, commitment: &zkmbc_r1cs::Scalar) -> Self {
        Self {
            record: u32::try_from(sequence).unwrap_or(u32::MAX),
            offset,
            commitment: scalar::to_bytes(commitment),
        }
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        [
            &self.record.to_be_bytes()[..],
            &self.offset.to_be_bytes(),
            &self.commitment,
        ]
        .concat()
    }

    pub(super) fn read(body: &mut Cursor) -> Option<Self> {
        Some(Self {
            record: body.u32()?,
            offset: body.u16()?,
            commitment: body.array()?,
        })
    }
}

impl Frame {
    /// The frame that carries an opening's proof.
    pub fn opening(public: &OpeningPublic, proof: Proof) -> Self {
        Self::Opening {
            binding: Binding::new(public.sequence, public.offset, &public.commitment),
            inner_states: public.inner_states.to_bytes(),
            disclosure: public.disclosure.as_ref().map(|it| it.to_bytes()),
            proof,
        }
    }

    pub(super) fn bits_opening(public: &OpeningPublic, proof: Proof) -> Option<Self> {
        let shown = public.disclosure.as_ref()?;
        Some(Self::BitsOpening {
            record: public.sequence.try_into().ok()?,
            offset: public.offset,
            disclosure: [shown.client_secret.clone(), shown.transcript_hash.clone()],
            proof,
        })
    }

    /// The frame that goes before a duplex opening.
    pub fn server_key(public: &OpeningPublic) -> Option<Self> {
        public
            .server_commitment
            .map(|it| Self::ServerKey(scalar::to_bytes(&it)))
    }

    /// The frame that carries a baseline opening's proof.
    pub fn baseline_opening(public: &BaselinePublic, proof: Proof) -> Self {
        Self::BaselineOpening {
            binding: Binding::new(public.sequence, public.offset, &public.commitment),
            client_secret: public.client_secret.clone(),
            proof,
        }
    }

    /// The frame that carries an early opening's proof.
    pub fn early_opening(public: &EarlyPublic, proof: Proof) -> Self {
        Self::EarlyOpening {
            commitment: scalar::to_bytes(&public.commitment),
            binder_key: public.binder_key.clone(),
            proof,
        }
    }
}
