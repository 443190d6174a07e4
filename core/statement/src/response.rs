//! The inputs of the response circuit.
//!
//! The records of a response share one row of cipher blocks, each record starting a new block.
//! The verifier lays them out from the lengths that it saw.

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar};

use crate::input::{self, zero_padded};
use crate::{Channel, Cipher, Error, FieldName, RecordPublic, TrafficKey};

/// The most records that a response may come in.
pub const RESPONSE_RECORDS: usize = 3;
/// The most records of session tickets that may come before it.
pub const TICKET_RECORDS: usize = 2;
/// The most bytes of a revealed value.
pub const REVEALED_LEN: usize = 8 * input::BYTES_PER_ELEMENT;

/// Enough for any cutting of a response, with each record's type.
pub fn response_blocks(cipher: Cipher, max_response: usize) -> usize {
    max_response / cipher.block_len() + RESPONSE_RECORDS
}

/// A field that an attestation shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reveal {
    pub name: String,
    pub field: FieldName,
    pub spelling: Spelling,
}

/// How a circuit holds a revealed value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// Backwards, and then a dot.
    Name,
    Text,
    /// In eight bytes, big-endian.
    Number,
}

impl Reveal {
    fn packed(&self, text: &str) -> Option<Vec<Scalar>> {
        self.padded(text).map(|it| input::pack(&it))
    }

    /// No two texts give the same bytes.
    pub(crate) fn padded(&self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = match self.spelling {
            _ if text.contains('\0') => return None,
            Spelling::Name => text.bytes().rev().chain([b'.']).collect(),
            Spelling::Text => text.as_bytes().to_vec(),
            Spelling::Number => text
                .parse::<u64>()
                .ok()
                .filter(|it| it.to_string() == text)?
                .to_be_bytes()
                .to_vec(),
        };
        bytes.extend(vec![0; REVEALED_LEN.checked_sub(bytes.len())?]);
        Some(bytes)
    }
}

/// The claim that these records answer the request, obey the policy, and hold the revealed values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResponsePublic {
    /// The client's first record.
    pub request: RecordPublic,
    /// For each record that the server sent between its Finished and the response: the length of
    /// its content, and its encrypted type. They are proved to hold no application data.
    pub tickets: Vec<(u16, u8)>,
    /// The records after those, each with the commitment to the server's key.
    pub records: Vec<RecordPublic>,
    /// One for each of [`Channel::reveals`].
    pub revealed: Vec<String>,
}

impl ResponsePublic {
    /// The verifier's inputs. Fails if the channel has no room for such a response.
    pub fn inputs(
        &self,
        channel: &Channel,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let (max_response, block) = (
            channel.max_response.unwrap_or_default(),
            self.request.cipher.block_len(),
        );
        let mut joined = Vec::from_iter(
            self.records
                .iter()
                .flat_map(|it| it.ciphertext.iter().copied()),
        );
        if joined.len() > max_response {
            return Err(Error::ResponseTooLong {
                length: joined.len(),
                max_response,
            });
        }
        if !(1..=RESPONSE_RECORDS).contains(&self.records.len()) {
            return Err(Error::ResponseRecords(self.records.len()));
        }
        if self.tickets.len() > TICKET_RECORDS {
            return Err(Error::LateResponse(self.tickets.len()));
        }
        // The circuit is told one key, and takes the tickets to be the server's first records.
        let is_in_place = |(sequence, it): (u64, &RecordPublic)| {
            (it.cipher, it.commitment, it.sequence)
                == (self.request.cipher, self.records[0].commitment, sequence)
        };
        let mut numbered = (self.tickets.len() as u64..).zip(&self.records);
        if self.request.sequence != 0 || !numbered.all(is_in_place) {
            return Err(Error::ResponseOrder);
        }
        let tickets: [_; TICKET_RECORDS] =
            std::array::from_fn(|index| self.tickets.get(index).copied());
        let (mut blocks, mut places, mut end) = (Vec::new(), Vec::new(), 0);
        for it in &self.records {
            let gap = blocks.len() * block - end;
            blocks.extend(
                (0..=it.ciphertext.len() / block).map(|number| (it.sequence, number as u64)),
            );
            end += it.ciphertext.len();
            places.push([end as u64, gap as u64, it.type_ciphertext.into()]);
        }
        blocks.resize(response_blocks(self.request.cipher, max_response), (0, 0));
        // A record that is not there repeats the last, and so adds nothing.
        places.resize(RESPONSE_RECORDS, places[places.len() - 1]);
        joined.resize(max_response, 0);

        let mut revealed = Vec::new();
        for (index, reveal) in channel.reveals.iter().enumerate() {
            let text = self
                .revealed
                .get(index)
                .filter(|_| self.revealed.len() == channel.reveals.len());
            revealed.extend(
                text.and_then(|it| reveal.packed(it))
                    .ok_or_else(|| Error::Reveal(reveal.name.clone()))?,
            );
        }
        Ok((self.request.inputs(channel, context, roots)?)
            .with(input::SERVER_COMMITMENT, [self.records[0].commitment])
            .with(input::HAS_TICKET, tickets.map(|it| u64::from(it.is_some())))
            .with(
                input::TICKET_LENGTHS,
                tickets.map(|it| u64::from(it.unwrap_or_default().0)),
            )
            .with_bytes(
                input::TICKET_TYPES,
                &tickets.map(|it| it.unwrap_or_default().1),
            )
            .with(input::BLOCK_SEQUENCES, blocks.iter().map(|it| it.0))
            .with(input::BLOCK_NUMBERS, blocks.iter().map(|it| it.1))
            .with(input::RECORD_ENDS, places.iter().map(|it| it[0]))
            .with(input::RECORD_GAPS, places[1..].iter().map(|it| it[1]))
            .with(input::RESPONSE_TYPES, places.iter().map(|it| it[2]))
            .with(input::RESPONSE_CIPHERTEXT, input::pack(&joined))
            .with(input::REVEALED, revealed))
    }

    /// The prover's inputs, from the client's key and the server's.
    pub fn witness(
        &self,
        channel: &Channel,
        context: Scalar,
        roots: &[Scalar],
        [client, server]: [&TrafficKey; 2],
    ) -> Result<Inputs, Error> {
        let mut response = Zeroizing::new(Vec::new());
        for it in &self.records {
            let start = response.len();
            response.extend(&it.ciphertext);
            server.encrypt(it.sequence, &[], &mut response[start..]);
        }
        Ok((self.inputs(channel, context, roots)?)
            .merged(&self.request.witness(channel, context, roots, client)?)
            .with(
                input::RESPONSE,
                zero_padded(&response, channel.max_response.unwrap_or_default()),
            )
            .with_bytes(
                input::SERVER_KEY,
                &Zeroizing::new([server.key(), server.iv()].concat()),
            ))
    }
}
