//! One real TLS session with its proofs, played any number of times.
//!
//! The middlebox builds each statement from the bytes that it sees. So if the server repeats its
//! part too, the same proofs hold again, and one opening proof serves thousands of connections.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConnection, Connection, ServerConfig, ServerConnection};
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use zkmbc_bundle::ProverBundle;
use zkmbc_client::{capture_handshake_secret, crypto_provider};
use zkmbc_statement::{Cipher, Hellos, Opening, RecordPublic};
use zkmbc_wire::{ContentType, Frame, FrameReader, Proof, Record, RecordReader};

use crate::harness::servers::Identity;
use crate::harness::{ALLOWED, HOST};

const CIPHER: Cipher = Cipher::ChaCha20;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Tape {
    pub hello: Vec<u8>,
    flight: Vec<u8>,
    pub opening: Vec<u8>,
    /// A well-formed proof, of another statement.
    pub false_opening: Vec<u8>,
    finished: Vec<u8>,
    pub proofs: Vec<Vec<u8>>,
    pub records: Vec<Vec<u8>>,
}

impl Tape {
    pub fn record(bundle: &ProverBundle, length: u64) -> Self {
        let (mut client, mut server) = (tls_client(HOST), tls_server());
        let hello = output(&mut client);
        feed(&mut server, &hello);
        let flight = output(&mut server);
        let ((), secret) = capture_handshake_secret(|| feed(&mut client, &flight));
        let answer = records(&flight);
        let hellos = Hellos::new(&hello[5..], answer[0].payload());
        let encrypted = answer
            .iter()
            .filter(|it| it.kind() == ContentType::Encrypted);
        let payloads = Vec::from_iter(encrypted.map(Record::payload));
        let Opening {
            public,
            secret,
            key,
            ..
        } = Opening::from_handshake(CIPHER, &secret.unwrap(), &hellos, &payloads).unwrap();

        let wrap = |bytes| Proof::new(0, bundle.manifest(), bytes);
        let proof = wrap(bundle.prove_opening(&public, &secret).unwrap());
        let mut other = public.clone();
        other.commitment += public.commitment;
        let query = zkmbc_parsers::example("dot", &[ALLOWED.to_owned()]).unwrap();
        let prove = |sequence| {
            let public = RecordPublic::sealing(&key, sequence, &query).unwrap();
            Frame::Record(wrap(bundle.prove_record(&public, &key).unwrap())).encode(0)
        };
        Self {
            hello,
            flight,
            opening: Frame::opening(&public, proof.clone()).encode(0),
            false_opening: Frame::opening(&other, proof).encode(0),
            finished: output(&mut client),
            proofs: (0..length).map(prove).collect(),
            records: (0..length)
                .map(|it| key.seal(it, &query).unwrap())
                .collect(),
        }
    }

    /// The record with one bit changed, which makes its proof false.
    pub fn forged(&self, sequence: usize) -> Vec<u8> {
        let mut record = self.records[sequence].clone();
        record[24] ^= 1;
        record
    }

    /// Starts a server that plays its part of the handshake, and then echoes.
    pub fn play(&self) -> Player {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        let _inside = RUNTIME.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let player = Player {
            tape: Arc::new(self.clone()),
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
        };
        let server = player.clone();
        RUNTIME.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().answer(stream));
            }
        });
        player
    }
}

#[derive(Clone)]
pub struct Player {
    pub tape: Arc<Tape>,
    pub address: SocketAddr,
    received: Arc<AtomicUsize>,
}

impl Player {
    /// How many application records have reached the server.
    pub fn received(&self) -> usize {
        self.received.load(Ordering::SeqCst)
    }

    async fn answer(self, mut stream: tokio::net::TcpStream) -> std::io::Result<()> {
        let tape = &self.tape;
        stream.read_exact(&mut vec![0; tape.hello.len()]).await?;
        stream.write_all(&tape.flight).await?;
        stream.read_exact(&mut vec![0; tape.finished.len()]).await?;
        let mut record = tape.records[0].clone();
        loop {
            stream.read_exact(&mut record).await?;
            self.received.fetch_add(1, Ordering::SeqCst);
            stream.write_all(&record).await?;
        }
    }

    /// Plays the client up to its opening, from the loopback address with this number.
    pub fn greet(&self, middlebox: SocketAddr, from: u32) -> Result<Call, String> {
        let mut call = Call {
            tape: self.tape.clone(),
            stream: tunnel(middlebox, from, self.address)?,
            records: RecordReader::default(),
            frames: FrameReader::default(),
        };
        call.send(&[&self.tape.hello]);
        for _ in records(&self.tape.flight) {
            call.receive()?;
        }
        call.send(&[&self.tape.finished]);
        Ok(call)
    }

    pub fn call(&self, middlebox: SocketAddr, from: u32) -> Result<Call, String> {
        let mut call = self.greet(middlebox, from)?;
        call.send(&[&self.tape.opening]);
        Ok(call)
    }
}

pub struct Call {
    tape: Arc<Tape>,
    stream: TcpStream,
    records: RecordReader,
    frames: FrameReader,
}

impl Call {
    /// If the middlebox has closed, [`Self::receive`] tells why.
    pub fn send(&mut self, parts: &[&[u8]]) {
        let _ = self.stream.write_all(&parts.concat());
    }

    /// Sends a record behind its proof, and waits for the echo.
    pub fn ask(&mut self, sequence: usize) -> Result<(), String> {
        let tape = self.tape.clone();
        self.send(&[&tape.proofs[sequence], &tape.records[sequence]]);
        self.receive()
    }

    /// Waits for a TLS record. The error is the name of a refusal's reason, or `closed`.
    pub fn receive(&mut self) -> Result<(), String> {
        while self.next_frame()?.is_some() {}
        Ok(())
    }

    /// `None` for a TLS record.
    pub fn next_frame(&mut self) -> Result<Option<Frame>, String> {
        loop {
            let Some(record) = self.records.next_record().unwrap() else {
                let mut buffer = [0; 2048];
                match self.stream.read(&mut buffer) {
                    Ok(count @ 1..) => self.records.push(&buffer[..count]),
                    _ => return Err("closed".to_owned()),
                }
                continue;
            };
            if record.kind() != ContentType::Frame {
                return Ok(None);
            }
            match self.frames.push(record.payload()).unwrap() {
                Some((_, Frame::Refusal(refusal))) => return Err(refusal.reason().name().into()),
                Some((_, frame)) => return Ok(Some(frame)),
                None => {}
            }
        }
    }
}

/// Client 9 is 127.0.0.9.
pub fn dial(address: SocketAddr, from: u32) -> TcpStream {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    let source = SocketAddr::from((Ipv4Addr::from_bits(127 << 24 | from), 0));
    socket.set_reuse_address(true).unwrap();
    socket.bind(&source.into()).unwrap();
    socket.connect(&address.into()).unwrap();
    socket.set_tcp_nodelay(true).unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    socket.into()
}

/// The error is the status of the answer to CONNECT.
pub fn tunnel(middlebox: SocketAddr, from: u32, server: SocketAddr) -> Result<TcpStream, String> {
    let (mut stream, mut answer) = (dial(middlebox, from), [0; 512]);
    let _ = stream.write_all(format!("CONNECT {server} HTTP/1.1\r\n\r\n").as_bytes());
    let _ = stream.read(&mut answer);
    match &answer[9..12] {
        b"200" => Ok(stream),
        status => Err(String::from_utf8_lossy(status).into_owned()),
    }
}

pub fn client_hello(host: &'static str) -> Vec<u8> {
    output(&mut tls_client(host))
}

fn tls_client(host: &'static str) -> Connection {
    let config = Identity::shared().client_config(&[CIPHER], &[b"dot", zkmbc_wire::ALPN]);
    ClientConnection::new(config.into(), host.try_into().unwrap())
        .unwrap()
        .into()
}

fn tls_server() -> Connection {
    let identity = &Identity::shared().0;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(crypto_provider(&[CIPHER]).into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into());
    ServerConnection::new(config.unwrap().into())
        .unwrap()
        .into()
}

fn output(tls: &mut Connection) -> Vec<u8> {
    let mut bytes = Vec::new();
    while tls.wants_write() {
        tls.write_tls(&mut bytes).unwrap();
    }
    bytes
}

fn feed(tls: &mut Connection, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        tls.read_tls(&mut bytes).unwrap();
        tls.process_new_packets().unwrap();
    }
}

fn records(bytes: &[u8]) -> Vec<Record> {
    let mut reader = RecordReader::default();
    reader.push(bytes);
    std::iter::from_fn(|| reader.next_record().unwrap()).collect()
}
