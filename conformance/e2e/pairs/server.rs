//! A server for DoT, and for HTTP in both versions, that notes how each request came.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::ServerConnection;

/// The server closes the connection over the first request that holds this.
pub const REPEATED: &str = "repeated";

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;

#[derive(Clone, Debug)]
pub struct Arrival {
    /// A DNS message, or a whole request that has no body.
    content: Vec<u8>,
    pub is_early: bool,
    pub is_http2: bool,
}

impl Arrival {
    pub fn holds(&self, word: &str) -> bool {
        find(&self.content, word).is_some()
    }
}

#[derive(Clone)]
pub struct Server {
    pub address: SocketAddr,
    arrivals: Arc<Mutex<Vec<Arrival>>>,
}

impl Server {
    /// It takes early data, and HTTP/2 whenever that is offered.
    pub fn start() -> Self {
        let mut config = crate::channels::config();
        config.alpn_protocols = ["h2", "http/1.1", "dot"].map(Vec::from).into();
        let (config, listener) = (Arc::new(config), TcpListener::bind("127.0.0.1:0").unwrap());
        let server = Self {
            address: listener.local_addr().unwrap(),
            arrivals: Arc::default(),
        };
        let shared = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (shared.clone(), ServerConnection::new(config.clone()));
                std::thread::spawn(move || server.serve(stream, tls.unwrap()).is_ok());
            }
        });
        server
    }

    pub fn arrivals(&self) -> Vec<Arrival> {
        self.arrivals.lock().unwrap().clone()
    }

    fn serve(&self, mut stream: TcpStream, mut tls: ServerConnection) -> io::Result<()> {
        let mut unread = Vec::new();
        stream.set_nodelay(true)?;
        while tls.read_tls(&mut stream)? > 0 {
            tls.process_new_packets().map_err(io::Error::other)?;
            let before = unread.len();
            let _ = tls.early_data().map(|mut it| it.read_to_end(&mut unread));
            let is_early = unread.len() > before;
            let _ = tls.reader().read_to_end(&mut unread);
            let is_http2 = tls.alpn_protocol() == Some(b"h2");
            let read = match tls.alpn_protocol() {
                Some(b"h2") => read_http2,
                Some(b"http/1.1") => read_http1,
                _ => read_dot,
            };
            while let Some(step) = read(&unread) {
                unread.drain(..step.length);
                let arrival = step.content.map(|content| Arrival {
                    content,
                    is_early,
                    is_http2,
                });
                match arrival.is_none_or(|it| self.admits(it)) {
                    true => tls.writer().write_all(&step.reply)?,
                    false => tls.send_close_notify(),
                }
            }
            while tls.wants_write() {
                tls.write_tls(&mut stream)?;
            }
        }
        Ok(())
    }

    fn admits(&self, arrival: Arrival) -> bool {
        let mut arrivals = self.arrivals.lock().unwrap();
        let admits = !arrival.holds(REPEATED) || arrivals.iter().any(|it| it.holds(REPEATED));
        arrivals.push(arrival);
        admits
    }
}

/// What the first `length` unread bytes hold, and the reply to them.
struct Step {
    length: usize,
    content: Option<Vec<u8>>,
    reply: Vec<u8>,
}

fn find(bytes: &[u8], word: &str) -> Option<usize> {
    (bytes.windows(word.len())).position(|it| it == word.as_bytes())
}

/// A query becomes its own empty answer.
fn answer(query: &[u8]) -> Vec<u8> {
    let mut answer = query.to_vec();
    answer[2] |= 0x80;
    answer
}

fn read_dot(unread: &[u8]) -> Option<Step> {
    let (length, rest) = unread.split_first_chunk()?;
    let query = rest.get(..u16::from_be_bytes(*length).into())?;
    Some(Step {
        length: 2 + query.len(),
        content: Some(query.into()),
        reply: [length, &answer(query)[..]].concat(),
    })
}

fn read_http1(unread: &[u8]) -> Option<Step> {
    let (head, rest) = unread.split_at(find(unread, "\r\n\r\n")? + 4);
    let lines = String::from_utf8_lossy(head).to_lowercase();
    let length = (lines.lines()).find_map(|it| it.strip_prefix("content-length:"));
    let body = rest.get(..length.map_or(0, |it| it.trim().parse().unwrap()))?;
    let (content, kind, answer) = match body {
        [] => (head, "json", b"{}".into()),
        query => (query, "dns-message", answer(query)),
    };
    let reply = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/{kind}\r\nContent-Length: {}\r\n\r\n",
        answer.len()
    );
    Some(Step {
        length: head.len() + body.len(),
        content: Some(content.into()),
        reply: [reply.into_bytes(), answer].concat(),
    })
}

fn read_http2(unread: &[u8]) -> Option<Step> {
    let frame = |kind: u8, flags: u8, stream: &[u8], body: &[u8]| {
        let length = (body.len() as u32).to_be_bytes();
        [&length[1..], &[kind, flags], stream, body].concat()
    };
    if unread.starts_with(PREFACE) {
        return Some(Step {
            length: PREFACE.len(),
            content: None,
            reply: [0, 1]
                .map(|ack| frame(SETTINGS, ack, &[0; 4], &[]))
                .concat(),
        });
    }
    let (header, rest) = unread.split_first_chunk::<9>()?;
    let body = rest.get(..u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize)?;
    let (stream, query) = (&header[5..], (header[3] == DATA).then_some(body));
    let reply = query.map(|query| {
        // Status 200 and the content type, by their places in HPACK's static table.
        let head = frame(
            HEADERS,
            4,
            stream,
            b"\x88\x0f\x10\x17application/dns-message",
        );
        [head, frame(DATA, 1, stream, &answer(query))].concat()
    });
    Some(Step {
        length: header.len() + body.len(),
        content: query.map(Vec::from),
        reply: reply.unwrap_or_default(),
    })
}
