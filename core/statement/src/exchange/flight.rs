//! The server's encrypted handshake, as an attestor reads it (RFC 8446, section 4.4).

use zkmbc_r1cs::Inputs;

use super::{HANDSHAKE, Records, Script, input};
use crate::fixed::Digest;
use crate::key_schedule::Secret;
use crate::{Cipher, Error, Hellos, Opening, Role, TrafficKey};

const ENCRYPTED_EXTENSIONS: u8 = 8;
const CERTIFICATE: u8 = 11;
const CERTIFICATE_REQUEST: u8 = 13;
const CERTIFICATE_VERIFY: u8 = 15;
const FINISHED: u8 = 20;
const MAX_CHAIN: usize = 16;

/// The handshake traffic secrets. No application key follows from them.
#[derive(Clone, PartialEq, Eq)]
pub struct HandshakeSecrets {
    pub server: Vec<u8>,
    pub client: Vec<u8>,
}

/// A flight whose tags and Finished are right. Who sent it is yet to be checked.
pub struct ServerFlight {
    /// In DER, the server's own first.
    pub certificates: Vec<Vec<u8>>,
    /// The signature's number in the registry of TLS.
    pub scheme: u16,
    pub signature: Vec<u8>,
    /// What the signature must be of.
    pub signed: Vec<u8>,
    /// How many records it takes.
    pub records: usize,
    /// It proves that the application keys are this handshake's.
    pub opening: Script,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadFlight {
    #[error("the server's handshake cannot be read with the disclosed secret: {0}")]
    Unreadable(#[from] Error),
    #[error("the server resumed a session, and so showed no certificate")]
    Resumed,
    #[error("the server asks for a client certificate, which is not supported")]
    ClientCertificate,
    #[error("the server's handshake is not its certificates, its signature and Finished")]
    Malformed,
}

impl std::fmt::Debug for HandshakeSecrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("HandshakeSecrets(..)")
    }
}

impl HandshakeSecrets {
    /// `transcript_hash` covers the server's Finished.
    fn script(&self, cipher: Cipher, hashes: [&[u8]; 2]) -> Result<Script, Error> {
        let secret = |it| Digest::new(cipher.hash(), "a handshake traffic secret", it);
        let secrets = [&*secret(&self.server)?, &*secret(&self.client)?].concat();
        let inputs = Inputs::new()
            .with_bytes(crate::input::HELLO_HASH, hashes[0])
            .with_bytes(input::TRANSCRIPT_HASH, hashes[1])
            .with_bytes(crate::input::DISCLOSURE, &secrets);
        Ok(Script::single(cipher, Role::DuplexOpening, inputs))
    }
}

impl Opening {
    /// What a client discloses to an attestor, the script that proves it, and that script's witness.
    pub fn for_attestor(&self) -> Result<(HandshakeSecrets, Script, Inputs), Error> {
        let (cipher, hello_hash) = (self.public.cipher, &self.public.hello_hash);
        let disclosure = self.public.disclosure.as_ref().ok_or(Error::NoDisclosure)?;
        let handshake_secret = self.secret.handshake_secret.as_bytes();
        let server =
            Secret::new(cipher.hash(), handshake_secret).derive("s hs traffic", hello_hash);
        let secrets = HandshakeSecrets {
            server: server.bytes().into(),
            client: disclosure.client_secret.clone(),
        };
        let script = secrets.script(cipher, [hello_hash, &disclosure.transcript_hash])?;
        let witness = Inputs::new().with_bytes(crate::input::HANDSHAKE_SECRET, handshake_secret);
        Ok((secrets, script, witness))
    }
}

impl ServerFlight {
    /// `records` are the server's encrypted ones, from the first.
    pub fn read(
        cipher: Cipher,
        hellos: &Hellos,
        secrets: &HandshakeSecrets,
        records: &Records,
    ) -> Result<Self, BadFlight> {
        let hash = cipher.hash();
        let (flight, count) = decrypt(cipher, &secrets.server, records)?;
        let hellos_hash = hellos.hash(cipher);
        let transcript = |length| [&hellos.transcript(hash), &flight[..length]].concat();
        let (certificates, verify, finished) = match messages(&flight)[..] {
            [
                (ENCRYPTED_EXTENSIONS, ..),
                (CERTIFICATE, _, certificates),
                (CERTIFICATE_VERIFY, at, verify),
                (FINISHED, end, value),
            ] if end + 4 + value.len() == flight.len() => {
                (certificates, (at, verify), (end, value))
            }
            [(ENCRYPTED_EXTENSIONS, ..), (FINISHED, ..)] => return Err(BadFlight::Resumed),
            [_, (CERTIFICATE_REQUEST, ..), ..] => return Err(BadFlight::ClientCertificate),
            _ => return Err(BadFlight::Malformed),
        };
        if Secret::new(hash, &secrets.server).finished_value(&transcript(finished.0)) != finished.1
        {
            return Err(Error::FinishedMismatch.into());
        }
        let (scheme, signature) = signature(verify.1).ok_or(BadFlight::Malformed)?;
        let context = b"TLS 1.3, server CertificateVerify\0";
        let whole_hash = hash.digest(&transcript(flight.len()));
        Ok(Self {
            certificates: chain(certificates).ok_or(BadFlight::Malformed)?,
            scheme,
            signature,
            signed: [
                &[b' '; 64],
                &context[..],
                &hash.digest(&transcript(verify.0)),
            ]
            .concat(),
            records: count,
            opening: secrets.script(cipher, [&hellos_hash, &whole_hash])?,
        })
    }
}

/// The content of the records up to the one that completes Finished, and their number.
fn decrypt(cipher: Cipher, secret: &[u8], records: &Records) -> Result<(Vec<u8>, usize), Error> {
    let (key, mut flight) = (TrafficKey::from_traffic_secret(cipher, secret), Vec::new());
    for (sequence, payload) in (0..).zip(records.payloads()) {
        match key.open(sequence, payload)? {
            (HANDSHAKE, content) => flight.extend(content),
            (content_type, _) => {
                return Err(Error::NotHandshake {
                    sequence,
                    content_type,
                });
            }
        }
        if messages(&flight).iter().any(|it| it.0 == FINISHED) {
            return Ok((flight, sequence as usize + 1));
        }
    }
    Err(Error::FinishedMissing)
}

/// The type, start and body of each whole one. No flight has more than five.
fn messages(flight: &[u8]) -> Vec<(u8, usize, &[u8])> {
    let mut rest = flight;
    let next = || {
        let start = flight.len() - rest.len();
        Some((*rest.split_off_first()?, start, vector(&mut rest, 3)?))
    };
    std::iter::from_fn(next).take(5).collect()
}

/// Bytes behind a length of so many bytes.
fn vector<'a>(bytes: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let digits = bytes.split_off(..width)?.iter();
    bytes.split_off(..digits.fold(0, |sum, &it| sum << 8 | usize::from(it)))
}

/// Section 4.4.2.
fn chain(mut body: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (context, mut list) = (vector(&mut body, 1)?, vector(&mut body, 3)?);
    let mut certificates = Vec::new();
    while !list.is_empty() && certificates.len() < MAX_CHAIN {
        certificates.push(vector(&mut list, 3)?.to_vec());
        vector(&mut list, 2)?;
    }
    let is_whole = context.is_empty() && body.is_empty() && list.is_empty();
    (is_whole && !certificates.is_empty()).then_some(certificates)
}

/// Section 4.4.3.
fn signature(body: &[u8]) -> Option<(u16, Vec<u8>)> {
    let (scheme, mut rest) = body.split_first_chunk()?;
    let signature = vector(&mut rest, 2).filter(|_| rest.is_empty())?;
    Some((u16::from_be_bytes(*scheme), signature.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Hash;

    const SECRET: [u8; 32] = [7; 32];
    const EXTENSIONS: &[u8] = &[ENCRYPTED_EXTENSIONS, 0, 0, 2, 0, 0];
    const CHAIN: &[u8] = &[CERTIFICATE, 0, 0, 10, 0, 0, 0, 6, 0, 0, 1, 42, 0, 0];
    const VERIFY: &[u8] = &[CERTIFICATE_VERIFY, 0, 0, 5, 4, 3, 0, 1, 43];

    /// In records of five bytes, with the Finished that follows `hellos`.
    fn read(
        messages: &[&[u8]],
        hellos: &[u8],
        disclosed: [u8; 32],
    ) -> Result<ServerFlight, BadFlight> {
        let value = Secret::new(Hash::Sha256, &SECRET)
            .finished_value(&[hellos, &messages.concat()].concat());
        let flight = [
            &messages.concat()[..],
            &Hash::Sha256.finished_header(),
            &value,
        ]
        .concat();
        let key = TrafficKey::from_traffic_secret(Cipher::Aes128, &SECRET);
        let seal = |(sequence, it)| key.seal_as(sequence, it, HANDSHAKE).unwrap().split_off(5);
        let secrets = HandshakeSecrets {
            server: disclosed.into(),
            client: SECRET.into(),
        };
        let records = (0..).zip(flight.chunks(5)).map(seal).collect();
        ServerFlight::read(Cipher::Aes128, &Hellos::new(b"c", b"s"), &secrets, &records)
    }

    #[test]
    fn only_a_full_handshake_of_these_hellos_is_read_and_only_with_its_secret() {
        let full = [EXTENSIONS, CHAIN, VERIFY];
        let flight = read(&full, b"cs", SECRET).unwrap();
        assert_eq!(
            (flight.certificates, flight.signature, flight.records),
            (vec![vec![42]], vec![43], 13)
        );
        let request: &[u8] = &[CERTIFICATE_REQUEST, 0, 0, 0];
        for (outcome, expected) in [
            (
                read(&full, b"cs", [8; 32]),
                Error::Decryption { sequence: 0 }.into(),
            ),
            (
                read(&full, b"other", SECRET),
                Error::FinishedMismatch.into(),
            ),
            (read(&[EXTENSIONS], b"cs", SECRET), BadFlight::Resumed),
            (
                read(&[EXTENSIONS, CHAIN], b"cs", SECRET),
                BadFlight::Malformed,
            ),
            (
                read(&[EXTENSIONS, request, CHAIN, VERIFY], b"cs", SECRET),
                BadFlight::ClientCertificate,
            ),
        ] {
            assert_eq!(outcome.err(), Some(expected));
        }
    }
}
