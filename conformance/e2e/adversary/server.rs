//! The judge: what the server makes of the bytes that passed, against what the proofs were about.

use zkmbc_r1cs::Datum;
use zkmbc_statement::{END_OF_EARLY_DATA, Role, TrafficKey, input};
use zkmbc_wire::{ContentType, RecordReader};

use super::middlebox::Passed;
use super::piece::{APPLICATION_DATA, keystream, xor};
use super::prover::{Proved, joined};
use super::values::{bytes, words};

const TAG_LEN: usize = 16;

/// The keys come from the server's key log, and owe nothing to the client's arithmetic.
pub struct Server {
    pub reads: TrafficKey,
    pub writes: TrafficKey,
    /// The client's Finished record. Early data has none before it.
    pub finished: Option<Vec<u8>>,
    pub answer: Vec<u8>,
    /// What an attestation may say: the method, the host, the target and the revealed values.
    pub facts: Vec<String>,
}

/// How the middlebox and the server differ.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    Key,
    Plaintext,
    /// The server got a record that is no application data, such as a KeyUpdate.
    InnerType,
    Denied,
    Attestation,
}

impl Server {
    /// Gives the application data that the server has read.
    pub fn judge(
        &self,
        passed: &Passed,
        proved: &[Proved],
        denied: &[u8],
    ) -> Result<Vec<u8>, Flaw> {
        let keys = [
            (input::COMMITMENT, &self.reads),
            (input::SERVER_COMMITMENT, &self.writes),
        ];
        for (name, key) in keys {
            let mut named = proved.iter().filter_map(|it| it.public.get(name));
            if named.any(|it| it != [Datum::Field(key.commitment())]) {
                return Err(Flaw::Key);
            }
        }
        let read = self.read(&passed.to_server)?;
        if !joined(proved, &[Role::Record, Role::Online, Role::Request]).starts_with(&read) {
            return Err(Flaw::Plaintext);
        }
        if read.windows(denied.len()).any(|it| it == denied) {
            return Err(Flaw::Denied);
        }
        if let Some(facts) = &passed.attested {
            let (request, values) = (&facts.request, facts.revealed.iter().map(|it| &it.value));
            let said = [&request.method, &request.host, &request.target];
            let response = proved.iter().find(|it| it.role == Role::Response);
            if !said.into_iter().chain(values).eq(&self.facts)
                || !response.is_some_and(|it| self.has_answered(&read, it))
            {
                return Err(Flaw::Attestation);
            }
        }
        Ok(read)
    }

    fn has_answered(&self, read: &[u8], proved: &Proved) -> bool {
        let length = *words(&proved.public, input::RECORD_ENDS).last().unwrap() as usize;
        read.starts_with(&joined(std::slice::from_ref(proved), &[Role::Response]))
            && bytes(&proved.witness, input::RESPONSE)[..length] == self.answer
    }

    /// RFC 8446, section 5.2, without the tag: no proof covers it, so a client can always make it fit.
    pub fn read(&self, stream: &[u8]) -> Result<Vec<u8>, Flaw> {
        let (mut reader, mut read) = (RecordReader::default(), Vec::new());
        reader.push(stream);
        let mut records = std::iter::from_fn(|| reader.next_record().unwrap())
            .filter(|it| it.kind() == ContentType::Encrypted);
        // Anything else in its place ends the handshake.
        if self.finished.is_some() && records.next().map(|it| it.into_bytes()) != self.finished {
            return Ok(read);
        }
        for (sequence, record) in (0..).zip(records) {
            let length = record.payload().len().saturating_sub(TAG_LEN);
            let mut inner = xor(record.payload(), &keystream(&self.reads, sequence, length));
            while inner.pop_if(|it| *it == 0).is_some() {}
            match inner.split_last() {
                Some((&APPLICATION_DATA, content)) => read.extend(content),
                _ if self.finished.is_none() && inner == END_OF_EARLY_DATA => break,
                _ => return Err(Flaw::InnerType),
            }
        }
        Ok(read)
    }
}
