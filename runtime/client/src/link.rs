//! One TLS connection, through any middleboxes on its way.
//!
//! rustls runs the handshake and reads the server's records. After Finished
//! nothing that it writes is sent, so no alert or KeyUpdate leaves unproved.

use std::collections::{HashMap, VecDeque};
use std::io::{ErrorKind, Read, Write};
use std::net::IpAddr;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rustls::{AlertDescription, ClientConnection, HandshakeKind};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use zeroize::Zeroizing;
use zkmbc_statement::{Cipher, Exchange, Opening};
use zkmbc_wire::{
    Announcement, Chunk, ContentType, ExchangeFrame, Frame, FrameReader, HelloTranscript, Record,
    RecordReader,
};

use crate::crypto::{Captured, capture};
use crate::library::{Announced, PeriodEnd};
use crate::tunnel::Tunnel;
use crate::{Error, Hello, Offer, Route, Tickets, Upstream};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(25);
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
const SEND_IS_LATE: Error = Error::Timeout("the request");
/// With more bytes than this waiting for the network, no more should be made.
const MAX_BACKLOG: usize = 512 * 1024;
const MAX_HOPS: usize = 4;
const MAX_POSTPONED: usize = 1024;
const MAX_FLIGHT_RECORDS: usize = 512;
/// What a Finished record has besides its value: two headers, the inner type and the tag.
const FINISHED_OVERHEAD: usize = 5 + 4 + 1 + 16;

/// What is left to do when the server's side of the handshake has come.
#[non_exhaustive]
pub struct Handshake {
    /// The client's Finished record, not yet sent.
    pub finished: Vec<u8>,
    /// What to prove, and the key for the client's records.
    pub opening: Opening,
    /// What the baseline opening needs besides, after a full handshake on P-256.
    pub exchange: Option<(Exchange, Zeroizing<[u8; 32]>)>,
    /// The key exchange's number in the hellos.
    pub group: u16,
    /// Whether the server sent a retry request.
    pub is_retried: bool,
    pub is_resumed: bool,
    pub took_early_data: bool,
    /// Whether the server chose HTTP/2.
    pub is_http2: bool,
}

/// What comes from the other side.
pub(crate) enum Event {
    Plaintext(Vec<u8>),
    /// [`Link::announcements`] has changed.
    Announcement,
    /// The server has asked for a KeyUpdate, which cannot be proved.
    KeyUpdate,
    /// A frame of the association with this middlebox.
    Association(u8, Frame),
    /// [`Link::is_backlogged`] has ceased to hold.
    Room,
}

enum Arrival {
    Record(Record),
    Announcement,
    Chunk(Chunk),
    /// An evaluation or an attestation.
    Reply(Frame),
    Association(u8, Frame),
}

/// A connection on which the caller sends records and frames, and receives plaintext.
pub struct Link {
    stream: TcpStream,
    tls: ClientConnection,
    transcript: HelloTranscript,
    captured: Captured,
    client_hellos: usize,
    records: RecordReader,
    frames: FrameReader,
    announced: Announced,
    is_bypass: bool,
    /// By hop, of those whose policies are on bits.
    instances: HashMap<u8, [u8; 16]>,
    /// What came while a reply was awaited.
    postponed: VecDeque<Arrival>,
    /// Every middlebox announces itself before the server's first record.
    server_has_spoken: bool,
    alert: Option<AlertDescription>,
    has_close_notify: bool,
    unsent: BytesMut,
    /// When the network last took some of `unsent`, or it began to wait.
    last_written: Instant,
}

impl Link {
    /// Connects, and sends a ClientHello that offers `ciphers`.
    pub async fn connect(
        route: &Route,
        server: &Upstream,
        ciphers: &[Cipher],
    ) -> Result<Self, Error> {
        let hello = Hello::new(server, &Offer::of(ciphers), &Tickets::new(route)?)?;
        Self::start(route, server, hello, &[]).await
    }

    /// Connects, and sends the hello with `early_flight` behind it.
    pub async fn start(
        route: &Route,
        server: &Upstream,
        hello: Hello,
        early_flight: &[u8],
    ) -> Result<Self, Error> {
        let Tunnel { stream, is_bypass } = (timeout(HANDSHAKE_TIMEOUT, route.tunnel(server)).await)
            .map_err(|_| Error::Timeout("CONNECT"))??;
        let mut link = Self {
            tls: hello.tls,
            captured: Captured::default(),
            client_hellos: 0,
            stream,
            is_bypass,
            transcript: HelloTranscript::default(),
            records: RecordReader::default(),
            frames: FrameReader::default(),
            announced: Announced::default(),
            instances: HashMap::new(),
            postponed: VecDeque::new(),
            server_has_spoken: false,
            alert: None,
            has_close_notify: false,
            unsent: BytesMut::new(),
            last_written: Instant::now(),
        };
        let (clear, _) = link.sort(&hello.records)?;
        link.send(&[&clear, early_flight].concat()).await?;
        Ok(link)
    }

    /// Authenticates the server. [`Self::announcements`] is of use even if this fails.
    pub async fn handshake(&mut self) -> Result<Handshake, Error> {
        match timeout(HANDSHAKE_TIMEOUT, self.shake_hands()).await {
            Ok(Err(Error::Closed)) => Err(Error::Lost("the end of the handshake")),
            Ok(result) => result,
            Err(_) => Err(Error::Timeout("the handshake")),
        }
    }

    /// The latest from each middlebox, the nearest first.
    pub fn announcements(&self) -> &[Announcement] {
        &self.announced.hops
    }

    pub(crate) fn announced(&self) -> &Announced {
        &self.announced
    }

    /// Whether it goes around a middlebox that could not be reached.
    pub(crate) fn is_bypass(&self) -> bool {
        self.is_bypass
    }

    /// The name that this middlebox keeps until it stops, if its policies are on bits.
    pub fn instance(&self, hop: u8) -> Option<[u8; 16]> {
        self.instances.get(&hop).copied()
    }

    /// Its own, and its peer's.
    pub(crate) fn addresses(&self) -> Result<[IpAddr; 2], Error> {
        match (self.stream.local_addr(), self.stream.peer_addr()) {
            (Ok(own), Ok(peer)) => Ok([own.ip(), peer.ip()]),
            _ => Err(Error::Closed),
        }
    }

    /// The alert with which the server ended the connection.
    pub(crate) fn alert(&self) -> Option<AlertDescription> {
        self.alert
    }

    /// Whether the server itself ended the connection. Anyone on the way can end it otherwise.
    pub(crate) fn has_close_notify(&self) -> bool {
        self.has_close_notify
    }

    /// Writes bytes as they are.
    pub async fn send(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let mut is_open = self.queue(bytes);
        while is_open && !self.unsent.is_empty() {
            let room = timeout_at(self.last_written + SEND_TIMEOUT, self.stream.writable());
            is_open = room.await.map_err(|_| SEND_IS_LATE)?.is_ok() && self.write_some();
        }
        match is_open {
            true => Ok(()),
            // The middlebox may have said why it closed.
            false => Err(self.receive().await.err().unwrap_or(Error::Closed)),
        }
    }

    /// Like [`Self::send`], but what the network does not take at once goes while the caller
    /// receives. `false` means that the peer takes no more; what it has said can still be read.
    pub(crate) fn queue(&mut self, bytes: &[u8]) -> bool {
        if self.unsent.is_empty() {
            self.last_written = Instant::now();
        }
        self.unsent.extend_from_slice(bytes);
        self.write_some()
    }

    pub(crate) fn is_backlogged(&self) -> bool {
        self.unsent.len() > MAX_BACKLOG
    }

    fn write_some(&mut self) -> bool {
        while !self.unsent.is_empty() {
            match self.stream.try_write(&self.unsent) {
                Ok(count @ 1..) => self.unsent.advance(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return true,
                _ => {
                    self.unsent.clear();
                    return false;
                }
            }
            self.last_written = Instant::now();
        }
        // An idle connection holds no buffer.
        self.unsent = BytesMut::new();
        true
    }

    /// The next plaintext from the server. Cancelling it loses nothing.
    pub async fn receive(&mut self) -> Result<Vec<u8>, Error> {
        loop {
            if let Event::Plaintext(plaintext) = self.next_event().await? {
                return Ok(plaintext);
            }
        }
    }

    /// The middlebox's answer to [`Frame::Evaluate`] or [`Frame::Response`]. What the server sends meanwhile is kept.
    pub async fn reply(&mut self) -> Result<Frame, Error> {
        self.await_arrival(|arrival| match arrival {
            Arrival::Reply(frame) => Ok(frame),
            other => Err(Box::new(other)),
        })
        .await
    }

    /// Likewise, the answer to [`Frame::Associate`] or [`Frame::Correlation`], after its hop.
    pub async fn association_frame(&mut self) -> Result<(u8, Frame), Error> {
        self.await_arrival(|arrival| match arrival {
            Arrival::Association(hop, frame) => Ok((hop, frame)),
            other => Err(Box::new(other)),
        })
        .await
    }

    async fn await_arrival<T>(
        &mut self,
        wanted: fn(Arrival) -> Result<T, Box<Arrival>>,
    ) -> Result<T, Error> {
        let waiting = async {
            let mut earlier = std::mem::take(&mut self.postponed);
            while self.postponed.len() < MAX_POSTPONED {
                let arrival = match earlier.pop_front() {
                    Some(arrival) => arrival,
                    None => self.read_arrival().await?,
                };
                match wanted(arrival) {
                    Ok(found) => {
                        self.postponed.append(&mut earlier);
                        return Ok(found);
                    }
                    Err(other) => self.postponed.push_back(*other),
                }
            }
            Err(Error::response(
                "too much of it came before the middlebox's reply",
            ))
        };
        timeout(HANDSHAKE_TIMEOUT, waiting)
            .await
            .map_err(|_| Error::Timeout("a question to the middlebox"))?
    }

    /// The payload of the server's next record, still encrypted. After it, [`Self::receive`] is of no use.
    pub(crate) async fn next_payload(&mut self) -> Result<Vec<u8>, Error> {
        loop {
            match self.next_arrival().await? {
                Arrival::Record(record) => return Ok(record.payload().to_vec()),
                Arrival::Reply(Frame::Exchange(ExchangeFrame::ServerClosed)) => {
                    return Err(Error::Closed);
                }
                _ => {}
            }
        }
    }

    /// Instead of the handshake: waits until this middlebox has announced itself.
    pub(crate) async fn await_hop(&mut self, hop: u8) -> Result<(), Error> {
        while self.announced.hops.len() <= hop.into() {
            if let Arrival::Record(_) = self.next_arrival().await? {
                return Err(Error::Lost("the middlebox announced itself"));
            }
        }
        Ok(())
    }

    /// Instead of the handshake: whether a middlebox speaks before the server does.
    pub(crate) async fn meets_middlebox(&mut self) -> bool {
        match self.next_arrival().await {
            Ok(arrival) => !matches!(arrival, Arrival::Record(_)),
            Err(error) => matches!(error, Error::Refused(_) | Error::Tunnel(_)),
        }
    }

    pub(crate) async fn next_chunk(&mut self) -> Result<Chunk, Error> {
        loop {
            if let Arrival::Chunk(chunk) = self.next_arrival().await? {
                return Ok(chunk);
            }
        }
    }

    /// Cancelling it loses nothing.
    pub(crate) async fn next_event(&mut self) -> Result<Event, Error> {
        loop {
            let mut plaintext = Vec::new();
            let outcome = self.tls.reader().read_to_end(&mut plaintext);
            if !plaintext.is_empty() {
                return Ok(Event::Plaintext(plaintext));
            }
            self.has_close_notify = outcome.is_ok();
            if !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                return Err(Error::Closed);
            }
            let arrival = match self.postponed.pop_front() {
                None => self.buffered_arrival()?,
                postponed => postponed,
            };
            let Some(arrival) = arrival else {
                let was_backlogged = self.is_backlogged();
                self.move_bytes().await?;
                if was_backlogged && !self.is_backlogged() {
                    return Ok(Event::Room);
                }
                continue;
            };
            match arrival {
                Arrival::Record(record) => {
                    self.process(record)?;
                    // rustls holds its answer to a KeyUpdate back until the next write.
                    let _ = self.tls.writer().write(&[]);
                    if self.tls.wants_write() {
                        let _ = self.tls.write_tls(&mut std::io::sink());
                        return Ok(Event::KeyUpdate);
                    }
                }
                Arrival::Announcement => return Ok(Event::Announcement),
                Arrival::Association(hop, frame) => return Ok(Event::Association(hop, frame)),
                Arrival::Chunk(_) | Arrival::Reply(_) => return Err(out_of_place()),
            }
        }
    }

    async fn shake_hands(&mut self) -> Result<Handshake, Error> {
        let mut flight = Vec::new();

        let mut encrypted = loop {
            let encrypted = self.send_clear_records().await?;
            if !encrypted.is_empty() {
                break encrypted;
            }
            let Arrival::Record(record) = self.next_arrival().await? else {
                continue;
            };
            match record.kind() {
                _ if flight.len() == MAX_FLIGHT_RECORDS => {
                    return Err(Error::tls("its handshake is too long"));
                }
                ContentType::Handshake => {
                    self.transcript.push(record.payload()).map_err(Error::tls)?
                }
                ContentType::Encrypted => flight.push(record.payload().to_vec()),
                _ => {}
            }
            self.process(record)?;
        };
        let suite = self.tls.negotiated_cipher_suite();
        let cipher = suite.and_then(|suite| Cipher::from_suite(suite.suite().into()));
        let Captured {
            handshake_secret,
            p256_secret,
            ..
        } = std::mem::take(&mut self.captured);
        let (Some(cipher), Some(secret), Some(hellos)) =
            (cipher, handshake_secret, self.transcript.hellos())
        else {
            return Err(Error::tls("the handshake ended without a key"));
        };
        let opening =
            Opening::from_handshake(cipher, &secret, &hellos, &flight).map_err(Error::tls)?;
        // The early flight has already ended the early data, under a number that rustls does not know of.
        let took_early_data = self.tls.is_early_data_accepted();
        let finished = encrypted.split_off(usize::from(took_early_data)).concat();
        if finished.len() != FINISHED_OVERHEAD + cipher.hash().digest_len() {
            return Err(Error::ClientCertificate);
        }
        Ok(Handshake {
            finished,
            opening,
            exchange: self.transcript.exchange().ok().zip(p256_secret),
            group: self
                .tls
                .negotiated_key_exchange_group()
                .map_or(0, |it| it.name().into()),
            is_retried: self.client_hellos > 1,
            is_resumed: self.tls.handshake_kind() == Some(HandshakeKind::Resumed),
            took_early_data,
            is_http2: self.tls.alpn_protocol() == Some(b"h2"),
        })
    }

    /// Sends what rustls has written in the clear, and returns its encrypted records.
    async fn send_clear_records(&mut self) -> Result<Vec<Vec<u8>>, Error> {
        let mut written = Vec::new();
        while self.tls.wants_write() {
            self.tls.write_tls(&mut written).map_err(Error::tls)?;
        }
        let (clear, encrypted) = self.sort(&written)?;
        self.send(&clear).await.map(|()| encrypted)
    }

    /// Tells the records in the clear from the others, and notes any hello.
    fn sort(&mut self, written: &[u8]) -> Result<(Vec<u8>, Vec<Vec<u8>>), Error> {
        let (mut records, mut clear, mut encrypted) =
            (RecordReader::default(), Vec::new(), Vec::new());
        records.push(written);
        while let Some(record) = records.next_record().map_err(Error::tls)? {
            if record.kind() == ContentType::Handshake {
                self.transcript.push(record.payload()).map_err(Error::tls)?;
                self.client_hellos += 1;
            }
            match record.kind() {
                ContentType::Encrypted => encrypted.push(record.into_bytes()),
                _ => clear.extend(record.into_bytes()),
            }
        }
        Ok((clear, encrypted))
    }

    fn process(&mut self, record: Record) -> Result<(), Error> {
        let bytes = record.into_bytes();
        let mut rest = &bytes[..];
        capture(&mut self.captured, || {
            while !rest.is_empty() && self.tls.read_tls(&mut rest).map_err(Error::tls)? > 0 {
                let processed = self.tls.process_new_packets();
                if let Err(rustls::Error::AlertReceived(alert)) = processed {
                    self.alert = Some(alert);
                }
                processed.map_err(Error::tls)?;
            }
            Ok(())
        })
    }

    async fn next_arrival(&mut self) -> Result<Arrival, Error> {
        match self.postponed.pop_front() {
            Some(arrival) => Ok(arrival),
            None => self.read_arrival().await,
        }
    }

    async fn read_arrival(&mut self) -> Result<Arrival, Error> {
        loop {
            match self.buffered_arrival()? {
                Some(arrival) => return Ok(arrival),
                None => self.move_bytes().await?,
            }
        }
    }

    fn buffered_arrival(&mut self) -> Result<Option<Arrival>, Error> {
        while let Some(record) = self.records.next_record().map_err(Error::tls)? {
            if record.kind() != ContentType::Frame {
                self.server_has_spoken = true;
                return Ok(Some(Arrival::Record(record)));
            }
            if let Some(arrival) = self.frame(&record)? {
                return Ok(Some(arrival));
            }
        }
        Ok(None)
    }

    /// Reads once, or writes once.
    async fn move_bytes(&mut self) -> Result<(), Error> {
        // Readiness alone never yields, and a fast peer would keep the thread.
        tokio::task::coop::consume_budget().await;
        let is_sending = !self.unsent.is_empty();
        tokio::select! {
            biased;
            _ = self.stream.writable(), if is_sending => {
                self.write_some();
            }
            _ = self.stream.readable() => {
                let mut bytes = Vec::with_capacity(64 * 1024);
                match self.stream.try_read_buf(&mut bytes) {
                    Ok(1..) => self.records.push(&bytes),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    _ => return Err(Error::Closed),
                }
            }
            () = sleep_until(self.last_written + SEND_TIMEOUT), if is_sending => return Err(SEND_IS_LATE),
        }
        Ok(())
    }

    fn frame(&mut self, record: &Record) -> Result<Option<Arrival>, Error> {
        let frame = self.frames.push(record.payload());
        match frame.map_err(|error| Error::Tunnel(error.to_string()))? {
            None => Ok(None),
            Some((_, Frame::Refusal(refusal))) => Err(Error::Refused(refusal)),
            Some((_, Frame::Chunk(chunk))) => Ok(Some(Arrival::Chunk(chunk))),
            Some((_, Frame::Exchange(ExchangeFrame::Accepted))) => Ok(None),
            Some((
                _,
                frame @ (Frame::Evaluated(_) | Frame::Attestation(_) | Frame::Exchange(_)),
            )) => Ok(Some(Arrival::Reply(frame))),
            Some((hop, frame @ (Frame::Associated { .. } | Frame::Correlation(_)))) => {
                Ok(Some(Arrival::Association(hop, frame)))
            }
            Some((hop, Frame::Lists(names))) => {
                self.announced.lists.insert(hop, names);
                Ok(Some(Arrival::Announcement))
            }
            Some((_, Frame::Period(left))) => {
                let (end, earlier) = (PeriodEnd::after(left), self.announced.period_end);
                self.announced.period_end = Some(earlier.map_or(end, |it| it.min(end)));
                Ok(Some(Arrival::Announcement))
            }
            Some((hop, Frame::Instance(name))) => {
                self.instances.insert(hop, name);
                Ok(None)
            }
            Some((hop, Frame::Announcement(news))) => {
                let (hop, known) = (usize::from(hop), self.announced.hops.len());
                match self.announced.hops.get_mut(hop) {
                    Some(earlier) => *earlier = news,
                    None if hop == known && hop < MAX_HOPS && !self.server_has_spoken => {
                        self.announced.hops.push(news);
                    }
                    None => return Err(out_of_place()),
                }
                Ok(Some(Arrival::Announcement))
            }
            Some((_, frame)) if frame.is_optional() => Ok(None),
            Some(_) => Err(out_of_place()),
        }
    }
}

fn out_of_place() -> Error {
    Error::Tunnel("it sent a frame out of place".into())
}
