//! The inputs of the circuits on bits. They are bytes, and the key is in a cell.

use zkmbc_r1cs::Inputs;

use crate::fixed::Digest;
use crate::input::{self, zero_padded};
use crate::opening::finished_value;
use crate::traffic_key::MAX_CONTENT_LEN;
use crate::{Error, OpeningPublic, OpeningSecret, RecordPublic};

impl OpeningPublic {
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
