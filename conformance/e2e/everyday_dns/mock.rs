//! A resolver with the rules of the large public ones. A name's first label can make it misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hickory_proto::op::{Message, MessageType};
use hickory_proto::rr::{RData, Record};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use zkmbc_client::crypto_provider;
use zkmbc_statement::Cipher;

use crate::harness::ANSWER;
use crate::harness::servers::Identity;

pub const TTL: u32 = 100;
pub const AGE: u32 = 70;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Dot,
    Http1,
    /// It answers HTTP/1.1 with 505, as Quad9 does.
    Http2,
}

type Seen = Arc<Mutex<Vec<String>>>;
type Headers = Vec<(String, String)>;

pub struct Mock {
    pub address: SocketAddr,
    seen: Seen,
}

impl Mock {
    pub fn start(transport: Transport) -> Self {
        let identity = &Identity::shared().0;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(crypto_provider(&Cipher::ALL).into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into())
            .unwrap();
        if transport == Transport::Http2 {
            config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        }
        let (config, listener, seen) = (
            Arc::new(config),
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Seen::default(),
        );
        let mock = Self {
            address: listener.local_addr().unwrap(),
            seen: seen.clone(),
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
                let mut session = Session(BufReader::new(tls), seen.clone());
                std::thread::spawn(move || session.serve(transport));
            }
        });
        mock
    }

    /// How many queries had this first label.
    pub fn count(&self, label: &str) -> usize {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|it| *it == label)
            .count()
    }
}

struct Session(BufReader<StreamOwned<ServerConnection, TcpStream>>, Seen);

struct Asked {
    label: String,
    is_new: bool,
    answer: Vec<u8>,
}

impl Session {
    fn serve(&mut self, transport: Transport) -> io::Result<()> {
        self.0.fill_buf()?;
        if self.0.get_ref().conn.alpn_protocol() == Some(b"h2") {
            return self.serve_http2();
        }
        loop {
            match transport {
                Transport::Dot => self.answer_dot()?,
                Transport::Http1 => self.answer_http1(None)?,
                Transport::Http2 => self.answer_http1(Some(505))?,
            }
        }
    }

    fn take(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).map(|()| bytes)
    }

    fn send(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.0.get_mut().write_all(&parts.concat())?;
        self.0.get_mut().flush()
    }

    /// `None` leaves the query unanswered.
    fn resolve(&mut self, query: &[u8]) -> io::Result<Option<Asked>> {
        let mut message = Message::from_vec(query)?;
        let name = message.queries()[0].name().clone();
        let label = String::from_utf8_lossy(name.iter().next().unwrap()).to_lowercase();
        let is_new = !self.1.lock().unwrap().contains(&label);
        self.1.lock().unwrap().push(label.clone());
        message.add_answer(Record::from_rdata(
            name,
            TTL,
            RData::A(ANSWER.parse().unwrap()),
        ));
        let mut answer = message.set_message_type(MessageType::Response).to_vec()?;
        match &label[..] {
            "ignored" => return Ok(None),
            // Nothing behind it is read.
            "blocking" => std::thread::sleep(Duration::from_secs(600)),
            "slow" => std::thread::sleep(Duration::from_secs(3)),
            "fatal" => return Err(io::ErrorKind::InvalidData.into()),
            "wrong-id" => answer[0] ^= 0xff,
            "malformed" => answer[7] += 1,
            _ => {}
        }
        Ok(Some(Asked {
            label,
            is_new,
            answer,
        }))
    }

    fn answer_dot(&mut self) -> io::Result<()> {
        let length = self.take(2)?;
        let query = self.take(usize::from(length[0]) << 8 | usize::from(length[1]))?;
        match self.resolve(&query)? {
            Some(Asked { answer, .. }) => {
                self.send(&[&(answer.len() as u16).to_be_bytes(), &answer])
            }
            None => Ok(()),
        }
    }

    fn answer_http1(&mut self, refusal: Option<u16>) -> io::Result<()> {
        let lines = self
            .0
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|it| !it.is_empty());
        let split = |line: String| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let headers = Vec::from_iter(lines.filter_map(split));
        let body =
            self.take(header(&headers, "content-length").map_or(0, |it| it.parse().unwrap()))?;
        if let Some(status) = refusal.or(broken_rule(&headers, &body)) {
            self.send(&[format!("HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n").as_bytes()])?;
            return Err(io::ErrorKind::InvalidData.into());
        }
        let Some(Asked { label, answer, .. }) = self.resolve(&body)? else {
            return Ok(());
        };
        let more = match &label[..] {
            "aged" => format!("AGE: {AGE}\r\n"),
            "garbled" => "Content-Length: 1\r\n".to_owned(),
            _ => String::new(),
        };
        let head = format!(
            "HTTP/1.1 200 OK\r\n{more}Content-Length: {}\r\n\r\n",
            answer.len()
        );
        self.send(&[head.as_bytes(), &answer])
    }

    fn serve_http2(&mut self) -> io::Result<()> {
        const DATA: u8 = 0;
        const HEADERS: u8 = 1;
        self.take(zkmbc_parsers::http2::PREFACE.len())?;
        self.send(&[&frame([4, 0], 0, &[])])?;
        let (mut decoder, mut headers) = (loona_hpack::Decoder::new(), Headers::new());
        loop {
            let head = self.take(9)?;
            let payload = self.take(usize::from(head[1]) << 8 | usize::from(head[2]))?;
            let text = |bytes| String::from_utf8(bytes).unwrap();
            match head[3] {
                HEADERS => {
                    headers = (decoder.decode(&payload).unwrap().into_iter())
                        .map(|(name, value)| (text(name), text(value)))
                        .collect()
                }
                DATA => self.answer_http2(
                    u32::from_be_bytes(head[5..].try_into().unwrap()),
                    &headers,
                    &payload,
                )?,
                _ => {}
            }
        }
    }

    fn answer_http2(&mut self, stream: u32, headers: &Headers, body: &[u8]) -> io::Result<()> {
        let literal = |start: &[u8], number: u32| {
            [
                start,
                &[number.to_string().len() as u8],
                number.to_string().as_bytes(),
            ]
            .concat()
        };
        if let Some(status) = broken_rule(headers, body) {
            return self.send(&[&frame([1, 5], stream, &literal(&[0x08], status.into()))]);
        }
        let Some(Asked {
            label,
            is_new,
            answer,
        }) = self.resolve(body)?
        else {
            return Ok(());
        };
        let go_away = |last: u32| frame([7, 0], 0, &[last.to_be_bytes(), [0; 4]].concat());
        let mut block = vec![0x88];
        match &label[..] {
            "refused" if is_new => return self.send(&[&frame([3, 0], stream, &[0, 0, 0, 7])]),
            "reset" => return self.send(&[&frame([3, 0], stream, &[0, 0, 0, 2])]),
            // The connection stays open, so only the frame tells that no answer will come.
            "dropped" if is_new => return self.send(&[&go_away(stream - 2)]),
            "last" => self.send(&[&go_away(stream)])?,
            "aged" => block.extend(literal(&[0x0f, 0x06], AGE)),
            _ => {}
        }
        self.send(&[
            &frame([1, 4], stream, &block),
            &frame([0, 1], stream, &answer),
        ])
    }
}

fn frame(kind_and_flags: [u8; 2], stream: u32, payload: &[u8]) -> Vec<u8> {
    [
        &(payload.len() as u32).to_be_bytes()[1..],
        &kind_and_flags,
        &stream.to_be_bytes(),
        payload,
    ]
    .concat()
}

fn header<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    headers.iter().find(|it| it.0 == name).map(|it| &it.1[..])
}

/// Cloudflare and Mullvad need the length. Google limits the size, and checks the type.
fn broken_rule(headers: &Headers, body: &[u8]) -> Option<u16> {
    let rules = [
        (
            header(headers, "content-length") == Some(&body.len().to_string()),
            400,
        ),
        (body.len() <= 512, 413),
        (
            header(headers, "content-type") == Some("application/dns-message"),
            415,
        ),
    ];
    rules
        .into_iter()
        .find(|(holds, _)| !holds)
        .map(|(_, status)| status)
}
