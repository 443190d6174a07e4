//! An application server that keeps what it receives. It listens behind nginx, and on TLS of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use zkmbc_client::crypto_provider;
use zkmbc_statement::Cipher;

use zkmbc_statement::stream::FIRST_FRAME;

use crate::harness::servers::Identity;

/// `/v1/together` answers only when so many requests wait.
pub const TOGETHER: usize = 4;
const MAX_KEPT: usize = 4 << 20;

#[derive(Default)]
pub struct Received {
    /// In lower case.
    pub head: String,
    /// Its first 4 MiB.
    pub body: Vec<u8>,
    pub length: usize,
    pub is_whole: bool,
}

pub struct Backend {
    pub plain: SocketAddr,
    pub tls: SocketAddr,
    received: Receiver<Received>,
}

struct State {
    folder: PathBuf,
    together: Barrier,
    received: Sender<Received>,
}

impl Backend {
    /// It serves the repository `repo.git` in `folder`.
    pub fn start(folder: &Path) -> Self {
        let (sender, received) = mpsc::channel();
        let state = Arc::new(State {
            folder: folder.to_owned(),
            together: Barrier::new(TOGETHER),
            received: sender,
        });
        let listen = |serve: fn(&State, TcpStream)| {
            let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), state.clone());
            let address = listener.local_addr().unwrap();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let state = state.clone();
                    thread::spawn(move || serve(&state, stream));
                }
            });
            address
        };
        Self {
            plain: listen(|state, stream| drop(state.serve(stream))),
            tls: listen(State::serve_tls),
            received,
        }
    }

    /// The next request, once its body has ended or broken off.
    pub fn next(&self) -> Received {
        self.received.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    /// The requests that come until a pause of a second.
    pub fn rest(&self) -> Vec<Received> {
        std::iter::from_fn(|| self.received.recv_timeout(Duration::from_secs(1)).ok()).collect()
    }
}

impl State {
    /// Only a response that is served whole gets a close_notify.
    fn serve_tls(&self, stream: TcpStream) {
        let identity = &Identity::shared().0;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let mut provider = crypto_provider(&Cipher::ALL);
        provider.kx_groups = vec![rustls::crypto::ring::kx_group::X25519];
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into());
        let connection = ServerConnection::new(config.unwrap().into()).unwrap();
        let mut stream = StreamOwned::new(connection, stream);
        if self.serve(&mut stream).is_ok() {
            stream.conn.send_close_notify();
            let _ = stream.flush();
        } else {
            // What was written has time to arrive before the reset.
            thread::sleep(Duration::from_millis(100));
            let _ = socket2::SockRef::from(&stream.sock).set_linger(Some(Duration::ZERO));
        }
    }

    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut request = Received {
            head: read_head(&mut stream)?.to_ascii_lowercase(),
            ..Received::default()
        };
        let head = request.head.clone();
        let path = head.split(' ').nth(1).unwrap();
        let send = |stream: &mut dyn Write, text: &[u8]| stream.write_all(text).and(stream.flush());
        let ok = |headers: &str, body: &[u8]| {
            let length = body.len();
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
            );
            [head.as_bytes(), body].concat()
        };
        match path {
            "/v1/early" => send(
                stream.get_mut(),
                b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n",
            )?,
            "/v1/echo" => send(stream.get_mut(), b"HTTP/1.1 200 OK\r\n\r\n")?,
            "/v1/full" => {
                send(
                    stream.get_mut(),
                    b"HTTP/1.1 507 Full\r\nContent-Length: 5\r\n\r\nfull\n",
                )?;
                // It reads no more, and does not close.
                thread::sleep(Duration::from_secs(60));
            }
            _ => {}
        }
        let outcome = read_body(&mut stream, &head, |stream, piece| {
            request.length += piece.len();
            if request.length <= MAX_KEPT {
                request.body.extend_from_slice(piece);
            }
            send(stream, if path == "/v1/echo" { piece } else { &[] })
        });
        request.is_whole = outcome.is_ok();
        let (body, length) = (request.body.clone(), request.length);
        let _ = self.received.send(request);
        outcome?;
        let response = match path {
            // Its answer announced no close, and a POST that crossed one could not be repeated.
            "/v1/early" => return self.serve(stream.into_inner()),
            "/v1/echo" => Vec::new(),
            "/v1/socket" => {
                let upgrade = "Upgrade: websocket\r\nConnection: Upgrade";
                send(
                    stream.get_mut(),
                    format!("HTTP/1.1 101 Go\r\n{upgrade}\r\n\r\n").as_bytes(),
                )?;
                return read_some(&mut stream, usize::MAX, &mut |stream, it| {
                    send(stream, it.strip_prefix(FIRST_FRAME).unwrap_or(it))
                });
            }
            "/v1/together" => {
                self.together.wait();
                ok("", b"together\n")
            }
            "/v1/hop" => ok(
                "Connection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nX-End: 2\r\n",
                b"",
            ),
            "/v1/unframed" => b"HTTP/1.1 200 OK\r\n\r\nall of it\n".to_vec(),
            _ if let Some(framing) = path.strip_prefix("/v1/cut/") => {
                let rest = match framing {
                    "length" => "Content-Length: 99\r\n\r\nhalf",
                    "chunks" => "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
                    _ => "\r\nhalf",
                };
                send(
                    stream.get_mut(),
                    format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes(),
                )?;
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            _ if path.starts_with("/repo.git/") => {
                let output = self.git(&head, &body)?;
                let mut rest = &output[..];
                ok(read_head(&mut rest)?.strip_suffix("\r\n").unwrap(), rest)
            }
            _ => ok("", format!("{length} bytes\n").as_bytes()),
        };
        send(stream.get_mut(), &response)
    }

    /// git's own server for smart HTTP, by CGI.
    fn git(&self, head: &str, body: &[u8]) -> io::Result<Vec<u8>> {
        let words = Vec::from_iter(head.split(' ').take(2));
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let value = |name| header(head, name).unwrap_or_default();
        let mut git = Command::new("git");
        git.arg("http-backend")
            .env("GIT_PROJECT_ROOT", &self.folder)
            .envs([
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REQUEST_METHOD", &words[0].to_ascii_uppercase()),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("CONTENT_TYPE", value("content-type")),
                ("HTTP_CONTENT_ENCODING", value("content-encoding")),
                ("GIT_PROTOCOL", value("git-protocol")),
            ]);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        git.stdin.take().unwrap().write_all(body)?;
        Ok(git.wait_with_output()?.stdout)
    }
}

pub fn read_head(stream: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines()
        .find_map(|it| it.strip_prefix(name)?.strip_prefix(": "))
}

/// Of the message with this head, in lower case.
pub fn read_body<S: Read + Write>(
    stream: &mut BufReader<S>,
    head: &str,
    mut take: impl FnMut(&mut S, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    if header(head, "transfer-encoding").is_none() {
        let length = header(head, "content-length").map_or(0, |it| it.parse().unwrap());
        return read_some(stream, length, &mut take);
    }
    loop {
        let mut line = String::new();
        stream.read_line(&mut line)?;
        let size = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        read_some(stream, size, &mut take)?;
        stream.read_exact(&mut [0; 2])?;
        if size == 0 {
            return Ok(());
        }
    }
}

fn read_some<S: Read + Write>(
    stream: &mut BufReader<S>,
    mut left: usize,
    take: &mut impl FnMut(&mut S, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut piece = vec![0; left.min(64 * 1024)];
    while left > 0 {
        let most = left.min(piece.len());
        let count = stream.read(&mut piece[..most])?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        take(stream.get_mut(), &piece[..count])?;
        left -= count;
    }
    Ok(())
}
