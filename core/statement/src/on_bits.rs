//! The inputs of the circuits on bits. They are bytes, and the key is in a cell.

use zkmbc_r1cs::{Inputs, Scalar};

use crate::fixed::Digest;
use crate::input::{self, zero_padded};
use crate::opening::{finished_at, finished_value};
use crate::traffic_key::MAX_CONTENT_LEN;
use crate::{
    Cipher, Disclosure, Error, Feature, InnerStates, OpeningPublic, OpeningSecret, Plan,
    RecordPublic, Role, SideWitness, Statement, TrafficKey,
};

impl Plan {
    /// The first of its features that has no circuits on bits.
    pub fn feature_without_bits(&self) -> Option<Feature> {
        let lacks_circuits = |feature: &Feature| match feature {
            Feature::MaxResponse => !self.attests_exchange(),
            Feature::EarlyData | Feature::Baseline | Feature::MaxRequest | Feature::PrivateList => {
                true
            }
            Feature::FirstRecord
            | Feature::ContentRules
            | Feature::Trial
            | Feature::Logging
            | Feature::Http2
            | Feature::Audit => false,
        };
        (Feature::ALL.into_iter().filter(lacks_circuits)).find(|&it| self.has(it))
    }
}

impl Statement {
    /// The verifier's inputs to [its circuit](Self::circuit) on bits. `salts` has those of the
    /// policy's trees, one after the other.
    pub fn inputs_on_bits(&self, plan: &Plan, salts: &[u8]) -> Result<Inputs, Error> {
        match self {
            Self::Opening(public) => public.inputs_on_bits(),
            Self::Record(record) => {
                let length = record.ciphertext.len();
                if let Some(max_record) = plan.longest_record().filter(|&most| length > most) {
                    return Err(Error::RecordTooLong { length, max_record });
                }
                record.shown.report.require_fit(plan)?;
                let Some(piece) = record.piece else {
                    let inputs =
                        record.inputs_on_bits(plan.size_class(record.cipher, length), salts)?;
                    return Ok(record.shown.report.added_to_bits(inputs));
                };
                let room = match piece.role() {
                    Role::Unread => 0,
                    _ => self.circuit(plan).max_record.unwrap_or_default(),
                };
                let own = piece.inputs(record.server_name.as_ref(), length, room)?;
                Ok(record.inputs_on_bits(room, salts)?.merged(&own))
            }
            Self::BaselineOpening(_)
            | Self::EarlyOpening(_)
            | Self::Pad(_)
            | Self::Online(..)
            | Self::Append(..)
            | Self::Request(_)
            | Self::Response(_) => Err(Error::NotOnBits),
        }
    }
}

impl OpeningPublic {
    /// Like [`Self::new`], from the little that an opening on bits shows. No other circuit takes it.
    pub fn on_bits(
        cipher: Cipher,
        hello_hash: &[u8],
        payload: &[u8],
        (sequence, offset): (u64, u16),
        [client_secret, transcript_hash]: [Vec<u8>; 2],
    ) -> Result<Self, Error> {
        let public = Self {
            cipher,
            hello_hash: hello_hash.to_vec(),
            finished_ciphertext: finished_at(cipher, payload, offset)?,
            sequence,
            offset,
            commitment: Scalar::default(),
            inner_states: InnerStates::from_bytes([]),
            disclosure: Some(Disclosure {
                client_secret,
                transcript_hash,
                master_state: Vec::new(),
            }),
            server_commitment: None,
        };
        public.inputs_on_bits().map(|_| public)
    }

    /// The verifier's inputs. The commitment and the inner states are not among them.
    pub fn inputs_on_bits(&self) -> Result<Inputs, Error> {
        let disclosure = self.disclosure.as_ref().ok_or(Error::NoDisclosure)?;
        let digest = |what, bytes| Digest::new(self.cipher.hash(), what, bytes);
        let shown = [
            &*digest("the client's secret", &disclosure.client_secret)?,
            &*digest("the transcript's hash", &disclosure.transcript_hash)?,
        ]
        .concat();
        Ok(Inputs::new()
            .with_bytes(
                input::HELLO_HASH,
                &digest("the hash of the hellos", &self.hello_hash)?,
            )
            .with_bytes(
                input::FINISHED_CIPHERTEXT,
                &finished_value(self.cipher, &self.finished_ciphertext)?,
            )
            .with(input::SEQUENCE, [self.sequence])
            .with(input::OFFSET, [u64::from(self.offset)])
            .with_bytes(input::DISCLOSURE, &shown))
    }

    /// The prover's inputs: the public ones and the secret.
    pub fn witness_on_bits(&self, secret: &OpeningSecret) -> Result<Inputs, Error> {
        Ok(secret.added_to(self.cipher.hash(), self.inputs_on_bits()?))
    }
}

impl RecordPublic {
    /// The inputs of both ends, for a circuit with room for `max_record` bytes. `salts` has those of
    /// the policy's trees, one after the other.
    pub fn inputs_on_bits(&self, max_record: usize, salts: &[u8]) -> Result<Inputs, Error> {
        let length = self.ciphertext.len();
        if length > MAX_CONTENT_LEN {
            return Err(Error::RecordLength { length });
        }
        let inputs = Inputs::new()
            .with(input::SEQUENCE, [self.sequence])
            .with(input::CONTENT_LENGTH, [length as u64])
            .with(input::CIPHERTEXT, zero_padded(&self.ciphertext, max_record))
            .with_bytes(input::TYPE_CIPHERTEXT, &[self.type_ciphertext])
            .with(input::IS_FIRST, [u64::from(self.sequence == 0)])
            .with_bytes(input::ROOTS, salts);
        Ok(match &self.server_name {
            Some(name) => inputs.with_bytes(input::SERVER_NAME, name.key()),
            None => inputs,
        })
    }
}

impl SideWitness {
    /// Adds what a record's cells hold, which only a check without a proof reads.
    pub fn with_cells(&self, key: &TrafficKey, inputs: Inputs) -> Inputs {
        let bytes = key.key().iter().chain(key.iv()).map(|&it| u64::from(it));
        let inputs = inputs.with(&input::key_cell(key.cipher()), bytes);
        (self.memory.iter()).fold(inputs, |all, it| crate::Memory::secrets(it, all))
    }
}
