//! Records real rustls connections, for tests to replay and to bend.

use std::cell::Cell;
use std::io::Write;
use std::sync::LazyLock;

use rustls::crypto::ring::{self, cipher_suite, kx_group};
use rustls::crypto::tls13::{Hkdf, HkdfExpander, OkmBlock, OutputLengthError};
use rustls::crypto::{CipherSuiteCommon, CryptoProvider, hmac};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{
    ClientConfig, ClientConnection, Connection, HandshakeKind, RootCertStore, ServerConfig,
    ServerConnection, SupportedCipherSuite, Tls13CipherSuite,
};

use super::*;

pub struct Peers {
    pub client: ClientConfig,
    pub server: ServerConfig,
}

impl Peers {
    pub fn new() -> Self {
        Self::with_server(|_| {})
    }

    /// The server lacks the group of the client's first key share.
    pub fn retrying() -> Self {
        Self::with_server(|provider| provider.kx_groups = vec![kx_group::SECP256R1])
    }

    pub fn with_server(change: impl FnOnce(&mut CryptoProvider)) -> Self {
        let identity = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(identity.cert.der().clone()).unwrap();
        #[allow(deprecated)]
        let mut provider = ring::default_provider();
        provider.cipher_suites = vec![
            cipher_suite::TLS13_AES_128_GCM_SHA256,
            cipher_suite::TLS13_CHACHA20_POLY1305_SHA256,
        ];
        let mut client = ClientConfig::builder_with_provider(provider.clone().into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        client.alpn_protocols = vec![ALPN.to_vec()];
        provider.cipher_suites[0] = watched_suite();
        change(&mut provider);
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let server = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into())
            .unwrap();
        Self { client, server }
    }

    pub fn connect(&self) -> Transcript {
        let client = ClientConnection::new(self.client.clone().into(), HOST.try_into().unwrap());
        let mut client = Connection::from(client.unwrap());
        let mut server =
            Connection::from(ServerConnection::new(self.server.clone().into()).unwrap());
        let mut handshake = Script::new();
        while client.is_handshaking() {
            handshake.push((Side::Client, pass(&mut client, &mut server)));
            handshake.push((Side::Server, pass(&mut server, &mut client)));
        }
        let secrets = SECRETS.take();
        let finished = pass(&mut client, &mut server);
        let tickets = pass(&mut server, &mut client);
        let data = ["first query", "second query", "third query"].map(|text| {
            client.writer().write_all(text.as_bytes()).unwrap();
            pass(&mut client, &mut server)
        });
        let kind = client.handshake_kind().unwrap();
        Transcript {
            handshake,
            finished,
            tickets,
            data,
            secrets,
            kind,
        }
    }
}

fn pass(from: &mut Connection, to: &mut Connection) -> Vec<u8> {
    let mut bytes = Vec::new();
    while from.wants_write() {
        from.write_tls(&mut bytes).unwrap();
    }
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        to.read_tls(&mut rest).unwrap();
        to.process_new_packets().unwrap();
    }
    bytes
}

/// As the rustls server computed them.
#[derive(Clone, Copy, Default)]
pub struct Secrets {
    pub hello_hash: [u8; 32],
    pub client_secret: [u8; 32],
}

pub struct Transcript {
    /// Up to the server's Finished.
    pub handshake: Script,
    /// The client's last flight: perhaps ChangeCipherSpec, then Finished.
    pub finished: Vec<u8>,
    pub tickets: Vec<u8>,
    pub data: [Vec<u8>; 3],
    pub secrets: Secrets,
    pub kind: HandshakeKind,
}

impl Transcript {
    pub fn new() -> Self {
        Peers::new().connect()
    }

    pub fn flight(&self) -> Vec<Record> {
        let mut records = split_records(&self.handshake.last().unwrap().1);
        records.retain(|record| record.kind() == ContentType::Encrypted);
        records
    }

    pub fn opening(&self) -> Vec<u8> {
        let flight = self.flight();
        let payload = flight.last().unwrap().payload();
        opening(
            self.secrets,
            payload,
            flight.len() as u32 - 1,
            payload.len() as u16 - 49,
        )
    }

    pub fn until_finished(&self) -> Script {
        let rest = [
            (Side::Client, self.finished.clone()),
            (Side::Server, self.tickets.clone()),
        ];
        [&self.handshake[..], &rest].concat()
    }

    pub fn until_open(&self) -> Script {
        [self.until_finished(), vec![(Side::Client, self.opening())]].concat()
    }

    pub fn proved(&self, index: usize) -> Vec<u8> {
        [
            proof_of(&self.data[index], index as u64),
            self.data[index].clone(),
        ]
        .concat()
    }

    pub fn until_record(&self, count: usize) -> Script {
        let records = (0..count).map(|index| (Side::Client, self.proved(index)));
        self.until_open().into_iter().chain(records).collect()
    }

    pub fn honest(&self) -> Script {
        self.until_record(self.data.len())
    }

    pub fn tls_from(&self, side: Side) -> Vec<u8> {
        let sent = self.honest().into_iter().filter(|(from, _)| *from == side);
        let records = sent.flat_map(|(_, bytes)| split_records(&bytes));
        records
            .filter(|record| record.kind() != ContentType::Frame)
            .flat_map(Record::into_bytes)
            .collect()
    }
}

thread_local!(static SECRETS: Cell<Secrets> = Cell::default());

/// AES-128, noting the transcript hash from which rustls derives the handshake keys.
fn watched_suite() -> SupportedCipherSuite {
    static SUITE: LazyLock<Tls13CipherSuite> = LazyLock::new(|| Tls13CipherSuite {
        common: CipherSuiteCommon { ..stock().common },
        hkdf_provider: &Watched(()),
        ..*stock()
    });
    SupportedCipherSuite::Tls13(&SUITE)
}

fn stock() -> &'static Tls13CipherSuite {
    cipher_suite::TLS13_AES_128_GCM_SHA256.tls13().unwrap()
}

struct Watched<T>(T);

impl Hkdf for Watched<()> {
    fn extract_from_zero_ikm(&self, salt: Option<&[u8]>) -> Box<dyn HkdfExpander> {
        stock().hkdf_provider.extract_from_zero_ikm(salt)
    }

    fn extract_from_secret(&self, salt: Option<&[u8]>, secret: &[u8]) -> Box<dyn HkdfExpander> {
        Box::new(Watched(
            stock().hkdf_provider.extract_from_secret(salt, secret),
        ))
    }

    fn expander_for_okm(&self, okm: &OkmBlock) -> Box<dyn HkdfExpander> {
        stock().hkdf_provider.expander_for_okm(okm)
    }

    fn hmac_sign(&self, key: &OkmBlock, message: &[u8]) -> hmac::Tag {
        stock().hkdf_provider.hmac_sign(key, message)
    }
}

impl HkdfExpander for Watched<Box<dyn HkdfExpander>> {
    fn expand_slice(&self, info: &[&[u8]], output: &mut [u8]) -> Result<(), OutputLengthError> {
        self.0.expand_slice(info, output)
    }

    fn expand_block(&self, info: &[&[u8]]) -> OkmBlock {
        let block = self.0.expand_block(info);
        if info.contains(&&b"c hs traffic"[..]) {
            SECRETS.set(Secrets {
                hello_hash: *info.concat().last_chunk().unwrap(),
                client_secret: block.as_ref().try_into().unwrap(),
            });
        }
        block
    }

    fn hash_len(&self) -> usize {
        self.0.hash_len()
    }
}
