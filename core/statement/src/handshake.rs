//! From a handshake as it went over the wire to its opening.

use serde::{Deserialize, Serialize};

use crate::key_schedule::Secret;
use crate::{
    Cipher, Disclosure, Error, HandshakeSecret, Hash, InnerStates, OpeningPublic, OpeningSecret,
    TrafficKey,
};

pub(crate) const HANDSHAKE: u8 = 22;
const FINISHED: u8 = 20;
const MESSAGE_HASH: u8 = 254;

/// The part of the transcript that is sent in the clear (RFC 8446, section 4.4.1).
///
/// Each argument is a handshake message with its 4-byte header, and no record header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hellos {
    /// A first ClientHello, which the transcript holds only as its hash.
    retried: Option<Vec<u8>>,
    rest: Vec<u8>,
}

impl Hellos {
    pub fn new(client_hello: &[u8], server_hello: &[u8]) -> Self {
        Self::from_transcript([client_hello, server_hello].concat())
    }

    /// The hellos of a handshake with a HelloRetryRequest.
    pub fn after_retry(
        first_client_hello: &[u8],
        retry_request: &[u8],
        client_hello: &[u8],
        server_hello: &[u8],
    ) -> Self {
        Self {
            retried: Some(first_client_hello.to_vec()),
            rest: [retry_request, client_hello, server_hello].concat(),
        }
    }

    /// From the transcript up to the ServerHello, already joined as section 4.4.1 says.
    pub fn from_transcript(transcript: Vec<u8>) -> Self {
        Self {
            retried: None,
            rest: transcript,
        }
    }

    pub(crate) fn transcript(&self, hash: Hash) -> Vec<u8> {
        let header = [MESSAGE_HASH, 0, 0, hash.digest_len() as u8];
        let first =
            (self.retried.as_ref()).map(|hello| [&header[..], &hash.digest(hello)].concat());
        [first.as_deref().unwrap_or_default(), &self.rest].concat()
    }

    /// The transcript hash from which the handshake traffic keys derive.
    pub fn hash(&self, cipher: Cipher) -> Vec<u8> {
        cipher.hash().digest(&self.transcript(cipher.hash()))
    }
}

/// All that a client needs to prove its opening, and then its records.
#[derive(Clone, Debug)]
pub struct Opening {
    pub public: OpeningPublic,
    pub secret: OpeningSecret,
    /// The client's first application traffic key.
    pub key: TrafficKey,
    /// The server's.
    pub server_key: TrafficKey,
}

impl Opening {
    /// Decrypts the server's flight up to Finished, checks it, and derives the client's key.
    ///
    /// `payloads` are the server's records of outer type 23 in order, without their
    /// headers. Those after Finished are ignored.
    pub fn from_handshake(
        cipher: Cipher,
        handshake_secret: &HandshakeSecret,
        hellos: &Hellos,
        payloads: &[impl AsRef<[u8]>],
    ) -> Result<Self, Error> {
        let (hash, hello_hash) = (cipher.hash(), hellos.hash(cipher));
        let handshake = Secret::new(hash, handshake_secret.as_bytes());
        let server_secret = handshake.derive("s hs traffic", &hello_hash);
        let server_key = TrafficKey::from_traffic_secret(cipher, server_secret.bytes());
        let mut transcript = hellos.transcript(hash);
        let mut message_start = transcript.len();
        for (sequence, payload) in (0..).zip(payloads) {
            let (content_type, content) = server_key.open(sequence, payload.as_ref())?;
            if content_type != HANDSHAKE {
                return Err(Error::NotHandshake {
                    sequence,
                    content_type,
                });
            }
            let record_start = transcript.len();
            transcript.extend(content);
            let Some(end) = skip_to_finished(&transcript, &mut message_start) else {
                continue;
            };
            let (before, finished) = transcript[..end].split_at(message_start);
            let expected = server_secret.finished_value(before);
            if finished != [&hash.finished_header()[..], &expected].concat() {
                return Err(Error::FinishedMismatch);
            }
            let offset = (end - expected.len())
                .checked_sub(record_start)
                .ok_or(Error::FinishedSplit)?;
            let (master, transcript_hash) = (handshake.master(), hash.digest(&transcript[..end]));
            let client_secret = master.derive("c ap traffic", &transcript_hash);
            let key = TrafficKey::from_traffic_secret(cipher, client_secret.bytes());
            let server_key = TrafficKey::from_traffic_secret(
                cipher,
                master.derive("s ap traffic", &transcript_hash).bytes(),
            );
            let disclosure = Disclosure {
                client_secret: handshake
                    .derive("c hs traffic", &hello_hash)
                    .bytes()
                    .to_vec(),
                transcript_hash,
                master_state: master.inner_state(),
            };
            let states = InnerStates::new([
                &handshake,
                &server_secret,
                &handshake.salt(),
                &client_secret,
            ]);
            let public = OpeningPublic::new(
                cipher,
                hello_hash,
                payload.as_ref(),
                sequence,
                offset as u16,
                key.commitment(),
                states,
            )?;
            return Ok(Self {
                public: OpeningPublic {
                    disclosure: Some(disclosure),
                    ..public
                },
                secret: OpeningSecret::new(handshake_secret, before)?,
                key,
                server_key,
            });
        }
        Err(Error::FinishedMissing)
    }

    /// The claim of the duplex opening, which binds both keys.
    pub fn duplex(&self) -> OpeningPublic {
        OpeningPublic {
            server_commitment: Some(self.server_key.commitment()),
            ..self.public.clone()
        }
    }
}

/// Whether `payload` is one whole Finished, as the first record under this handshake traffic secret.
///
/// A server that asked for a client certificate ends the connection on such a record.
pub fn is_finished(cipher: Cipher, client_secret: &[u8], payload: &[u8]) -> bool {
    let (key, hash) = (
        TrafficKey::from_traffic_secret(cipher, client_secret),
        cipher.hash(),
    );
    key.open(0, payload).is_ok_and(|(content_type, content)| {
        let value = content.strip_prefix(&hash.finished_header());
        content_type == HANDSHAKE && value.is_some_and(|it| it.len() == hash.digest_len())
    })
}

/// Moves `start` over whole messages. If it reaches a whole Finished, returns where that ends.
fn skip_to_finished(transcript: &[u8], start: &mut usize) -> Option<usize> {
    loop {
        let &[message_type, high, middle, low] = transcript[*start..].first_chunk()?;
        let end = *start + 4 + u32::from_be_bytes([0, high, middle, low]) as usize;
        if end > transcript.len() {
            return None;
        }
        if message_type == FINISHED {
            return Some(end);
        }
        *start = end;
    }
}
