//! Turns a case into the statements that its client would prove.

use rand::Rng;
use zkmbc_statement::{Cipher, HandshakeSecret, Hellos, Opening, RecordPublic, TrafficKey};

use crate::case::Recording;
use crate::error::{Failure, require};
use crate::jsonl::Hex;

const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;

/// The client's side of a connection.
pub(crate) struct Connection {
    /// Absent if the records were not sent on a real connection.
    pub(crate) opening: Option<Opening>,
    pub(crate) key: TrafficKey,
    pub(crate) records: Vec<Record>,
}

pub(crate) struct Record {
    /// Absent if the content is too long for TLS.
    pub(crate) public: Option<RecordPublic>,
    /// Whether it is application data without padding.
    pub(crate) is_plain_data: bool,
}

impl Connection {
    /// Encrypts `contents` under a fresh key.
    pub(crate) fn sealing(cipher: Cipher, contents: &[Hex]) -> Self {
        let key = TrafficKey::from_traffic_secret(cipher, &rand::thread_rng().r#gen::<[u8; 32]>());
        Self::under(key, contents)
    }

    /// Encrypts them under the key of a made-up handshake.
    pub(crate) fn behind(opening: Opening, contents: &[Hex]) -> Self {
        Self {
            opening: Some(opening.clone()),
            ..Self::under(opening.key, contents)
        }
    }

    fn under(key: TrafficKey, contents: &[Hex]) -> Self {
        let seal = |(sequence, content): (u64, &Hex)| Record {
            public: RecordPublic::sealing(&key, sequence, &content.0).ok(),
            is_plain_data: true,
        };
        Self {
            opening: None,
            records: (0..).zip(contents).map(seal).collect(),
            key,
        }
    }

    /// Derives the client's key, and checks that its records decrypt to `contents`.
    pub(crate) fn replaying(recording: &Recording, contents: &[Hex]) -> Result<Self, Failure> {
        let Recording {
            cipher,
            client,
            server,
            ..
        } = recording;
        let secret = HandshakeSecret::new(recording.handshake_secret);
        let opening = Opening::from_handshake(
            *cipher,
            &secret,
            &hellos(recording)?,
            &payloads(server, APPLICATION_DATA)?,
        )?;
        let key = opening.key.clone();

        let encrypted = payloads(client, APPLICATION_DATA)?;
        let after_finished = encrypted.get(1..).unwrap_or_default();
        require(
            after_finished.len() == contents.len(),
            "the client's records and `records` differ in number",
        )?;
        let mut records = Vec::new();
        for ((sequence, payload), expected) in (0..).zip(after_finished).zip(contents) {
            let (content_type, content) = key.open(sequence, payload)?;
            require(
                content == expected.0,
                format!("record {sequence} does not decrypt to its entry in `records`"),
            )?;
            let public = RecordPublic::new(*cipher, payload, sequence, opening.public.commitment)?;
            let is_plain_data =
                content_type == APPLICATION_DATA && public.ciphertext.len() == content.len();
            records.push(Record {
                public: Some(public),
                is_plain_data,
            });
        }
        Ok(Self {
            opening: Some(opening),
            key,
            records,
        })
    }
}

fn hellos(recording: &Recording) -> Result<Hellos, Failure> {
    let client = payloads(&recording.client, HANDSHAKE)?.concat();
    let server = payloads(&recording.server, HANDSHAKE)?.concat();
    match (&messages(&client)?[..], &messages(&server)?[..]) {
        ([hello], [reply]) => Ok(Hellos::new(hello, reply)),
        ([first, hello], [retry, reply]) => Ok(Hellos::after_retry(first, retry, hello, reply)),
        _ => Err(Failure(
            "each side must send one hello, or two after a retry request".into(),
        )),
    }
}

/// The payloads of the records that have this outer type.
fn payloads(records: &[Hex], content_type: u8) -> Result<Vec<&[u8]>, Failure> {
    let mut payloads = Vec::new();
    for Hex(record) in records {
        match &record[..] {
            [outer, _, _, high, low, payload @ ..]
                if payload.len() == usize::from(u16::from_be_bytes([*high, *low])) =>
            {
                payloads.extend((*outer == content_type).then_some(payload));
            }
            _ => {
                return Err(Failure(
                    "a TLS record does not have the length in its header".into(),
                ));
            }
        }
    }
    Ok(payloads)
}

fn messages(mut stream: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let mut messages = Vec::new();
    while let [_, high, middle, low, ..] = *stream {
        let Some((message, rest)) =
            stream.split_at_checked(4 + u32::from_be_bytes([0, high, middle, low]) as usize)
        else {
            break;
        };
        messages.push(message);
        stream = rest;
    }
    require(stream.is_empty(), "a hello message is cut short")?;
    Ok(messages)
}
