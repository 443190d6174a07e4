//! HTTP/1.1 towards an application (RFC 9112).
//!
//! A policy must judge, and the server must get, what was written. hyper's server folds and
//! regroups the names of headers, and refuses targets that servers take, so httparse reads heads.

use std::io;
use std::pin::pin;

use bytes::Bytes;
use http::{Method, StatusCode, Version};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use super::headers::Headers;
use super::request::{Head, Request, Site, bad};
use super::response::Response;
use super::{LINGER_PAUSE, LOCAL_TIMEOUT, MAX_HEAD, MAX_HEADERS, MAX_LINGER};
use crate::codec::body::{ABANDONED, Body, BodySender, Delimiter};
use crate::codec::response::{ResponsePart, ResponseReader};
use crate::{Error, Upstream};

const READ_SIZE: usize = 64 * 1024;
const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// How a local connection ends.
pub(super) enum Ending {
    Closed,
    /// In the middle of a response.
    Cut,
    /// With a CONNECT that is not answered yet, and the bytes behind it.
    Connect(Box<Upstream>, Vec<u8>),
}

/// How far a request's body has been read.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Partly,
    Whole,
    Stopped,
}

/// Answers requests in their order, until the connection ends.
pub(super) async fn serve<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite,
    site: &Site,
    takes_connect: bool,
    answer: impl Fn(Request) -> F,
) -> Ending {
    let (reader, writer) = tokio::io::split(stream);
    let mut output = Output(writer);
    let mut input = Input {
        reader,
        buffer: Vec::new(),
        // Some programs shut their half after a request. Under TLS, that is how one leaves.
        may_half_close: !matches!(site, Site::Tunnel(_)),
    };
    loop {
        let outcome = match input.head().await {
            Ok(None) => break,
            Ok(Some(head)) if head.method != Method::CONNECT => {
                exchange(&mut input, &mut output, head, site, &answer).await
            }
            Ok(Some(head)) => match Upstream::https(&head.target) {
                Ok(server) if takes_connect => return Ending::Connect(server.into(), input.buffer),
                Err(error) if takes_connect => Err(bad(error)),
                _ => Err(Response::own(
                    StatusCode::NOT_IMPLEMENTED,
                    "a tunnel cannot be proved: start the client with --local-ca, \
                     or ask for http://HOST[:PORT]/, and it adds TLS",
                )),
            },
            Err(refusal) => Err(refusal),
        };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(refusal) => output.respond(refusal, Form::default()).await,
        };
        match outcome {
            Ok(true) => {}
            Ok(false) => break,
            Err(_) => return Ending::Cut,
        }
    }
    let lingering = async {
        let _ = output.0.shutdown().await;
        while matches!(timeout(LINGER_PAUSE, input.read()).await, Ok(Ok(1..))) {
            input.buffer.clear();
        }
    };
    let _ = timeout(MAX_LINGER, lingering).await;
    Ending::Closed
}

/// RFC 9112, section 6.3.
fn delimiter(head: &Head) -> Result<Delimiter, Response> {
    let headers = &head.headers;
    let asks_for_websocket = (&head.method, head.version) == (&Method::GET, Version::HTTP_11)
        && headers.has_token("connection", "upgrade")
        && headers.has_token("upgrade", "websocket");
    match (
        &headers.tokens("transfer-encoding")[..],
        head.body_length()?,
    ) {
        ([], None | Some(0)) if asks_for_websocket => Ok(Delimiter::WebSocket),
        ([], length) => Ok(Delimiter::Length(length.unwrap_or(0))),
        (_, Some(_)) => Err(bad("the request has both a length and a Transfer-Encoding")),
        _ if head.version == Version::HTTP_10 => Err(bad("HTTP/1.0 has no Transfer-Encoding")),
        ([only], None) if only == "chunked" => Ok(Delimiter::Chunks),
        _ => Err(Response::own(
            StatusCode::NOT_IMPLEMENTED,
            "the only Transfer-Encoding is chunked",
        )),
    }
}

/// One request and its response, which flow at the same time. It tells whether another may follow,
/// or gives the refusal of a request that cannot be forwarded.
async fn exchange<F: Future<Output = Response>>(
    input: &mut Input<impl AsyncRead + Unpin>,
    output: &mut Output<impl AsyncWrite + Unpin>,
    head: Head,
    site: &Site,
    answer: impl Fn(Request) -> F,
) -> Result<io::Result<bool>, Response> {
    let (delimiter, expects_continue) = (delimiter(&head)?, head.expects_continue());
    let mut form = Form {
        is_head: head.method == Method::HEAD,
        has_chunks: head.version == Version::HTTP_11,
        keeps_alive: head.version == Version::HTTP_11
            && delimiter != Delimiter::WebSocket
            && !head.headers.has_token("connection", "close"),
    };
    let (sender, body, wanted) = Body::channel();
    let answer = answer(Request::new(head, delimiter, body, site)?);
    let ((switch, switched), (progress, mut reading)) =
        (oneshot::channel(), watch::channel(Reading::Partly));
    let listening = async {
        let length = match delimiter {
            Delimiter::WebSocket => return input.relay(sender, switched).await,
            Delimiter::Length(length) => Some(length),
            Delimiter::Chunks => None,
        };
        let outcome = input.body(length, &sender).await;
        let is_whole = outcome.is_ok();
        sender.finish(outcome).await;
        progress.send_replace(if is_whole {
            Reading::Whole
        } else {
            Reading::Stopped
        });
        input.departure(is_whole).await;
    };
    let responding = async {
        let mut answer = pin!(answer);
        let (response, awaits_continue) = tokio::select! {
            response = &mut answer => (response, expects_continue),
            Ok(()) = wanted, if expects_continue => {
                output.write(CONTINUE).await?;
                (answer.await, false)
            }
        };
        // A server that accepts a request early still gets all of its body.
        let wants_body = response.status.is_success() && delimiter != Delimiter::WebSocket;
        if wants_body && awaits_continue && *reading.borrow() == Reading::Partly {
            output.write(CONTINUE).await?;
        }
        form.keeps_alive &= wants_body || *reading.borrow() == Reading::Whole;
        if response.status == StatusCode::SWITCHING_PROTOCOLS {
            let _ = switch.send(());
        }
        let keeps_alive = output.respond(response, form).await?;
        if wants_body {
            let _ = reading.wait_for(|it| *it != Reading::Partly).await;
        }
        Ok(keeps_alive && *reading.borrow() == Reading::Whole)
    };
    Ok(tokio::select! {
        biased;
        () = listening => Err(io::ErrorKind::ConnectionAborted.into()),
        outcome = responding => outcome,
    })
}

struct Input<R> {
    reader: R,
    buffer: Vec<u8>,
    may_half_close: bool,
}

impl<R: AsyncRead + Unpin> Input<R> {
    /// Cancelling it loses nothing.
    async fn read(&mut self) -> io::Result<usize> {
        self.buffer.reserve(READ_SIZE);
        self.reader.read_buf(&mut self.buffer).await
    }

    /// `None` if the application closes, or stays silent.
    async fn head(&mut self) -> Result<Option<Head>, Response> {
        let reading = async {
            loop {
                if let Some((head, length)) = parse(&self.buffer)? {
                    self.buffer.drain(..length);
                    return Ok(Some(head));
                }
                if !matches!(self.read().await, Ok(1..)) {
                    return Ok(None);
                }
            }
        };
        timeout(LOCAL_TIMEOUT, reading).await.unwrap_or(Ok(None))
    }

    async fn body(&mut self, length: Option<usize>, sender: &BodySender) -> Result<(), Error> {
        let mut reader = ResponseReader::of_body(length);
        loop {
            reader.push(&self.buffer);
            self.buffer.clear();
            let bad_chunk = |_| Error::Request("a chunk of its body is ill-formed");
            while let Some(part) = reader.next_part().map_err(bad_chunk)? {
                let ResponsePart::Body(bytes) = part else {
                    self.buffer = reader.into_rest();
                    return Ok(());
                };
                if !sender.send(bytes.into()).await {
                    return Err(ABANDONED);
                }
            }
            if !matches!(timeout(LOCAL_TIMEOUT, self.read()).await, Ok(Ok(1..))) {
                return Err(ABANDONED);
            }
        }
    }

    /// Ends when the application has gone. `keeps` saves what comes meanwhile, as its next requests.
    async fn departure(&mut self, keeps: bool) {
        while self.buffer.len() < MAX_HEAD || !keeps {
            if !keeps {
                self.buffer.clear();
            }
            match self.read().await {
                Ok(1..) => {}
                Ok(0) if self.may_half_close => break,
                _ => return,
            }
        }
        std::future::pending().await
    }

    /// A WebSocket's bytes, once the server has agreed to it.
    async fn relay(&mut self, sender: BodySender, switched: oneshot::Receiver<()>) {
        tokio::select! {
            Ok(()) = switched => {}
            () = self.departure(true) => return,
        }
        loop {
            // If the server has gone, what it said last is still delivered.
            sender.send(Bytes::copy_from_slice(&self.buffer)).await;
            self.buffer.clear();
            if !matches!(self.read().await, Ok(1..)) {
                break;
            }
        }
        sender.finish(Ok(())).await;
        // Its last frames may still need their proofs.
        sleep(LINGER_PAUSE).await;
    }
}

/// A head and its length. `None` asks for more bytes.
fn parse(bytes: &[u8]) -> Result<Option<(Head, usize)>, Response> {
    let too_large = |text| Response::own(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, text);
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let length = match request.parse(&bytes[..bytes.len().min(MAX_HEAD)]) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD => return Ok(None),
        Ok(httparse::Status::Partial) => return Err(too_large("a request's head may have 64 KiB")),
        Err(httparse::Error::TooManyHeaders) => {
            return Err(too_large("a request may have 256 headers"));
        }
        Err(error) => return Err(bad(format!("the request's head does not parse: {error}"))),
    };
    let headers = (request.headers.iter()).map(|it| (it.name.to_owned(), it.value.to_vec()));
    let head = Head {
        method: request.method.unwrap_or_default().parse().map_err(bad)?,
        target: request.path.unwrap_or_default().to_owned(),
        version: match request.version {
            Some(0) => Version::HTTP_10,
            _ => Version::HTTP_11,
        },
        headers: Headers(headers.collect()),
    };
    Ok(Some((head, length)))
}

/// What a request means for the form of its response.
#[derive(Clone, Copy, Default)]
struct Form {
    is_head: bool,
    has_chunks: bool,
    keeps_alive: bool,
}

struct Output<W>(W);

impl<W: AsyncWrite + Unpin> Output<W> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let writing = async {
            self.0.write_all(bytes).await?;
            self.0.flush().await
        };
        timeout(LOCAL_TIMEOUT, writing).await?
    }

    /// Tells whether the connection can go on. After an error the response is cut.
    async fn respond(&mut self, mut response: Response, form: Form) -> io::Result<bool> {
        let (status, headers) = (response.status.as_u16(), &mut response.headers);
        let has_body = !form.is_head && !matches!(status, 204 | 304);
        let has_length = headers.values("content-length").next().is_some();
        let is_chunked = has_body && !has_length && form.has_chunks && status != 101;
        if is_chunked {
            headers.add("Transfer-Encoding", "chunked");
        }
        if status == 101 {
            headers.add_websocket_upgrade();
        } else if !form.keeps_alive {
            headers.add("Connection", "close");
        }
        let mut head = format!("HTTP/1.1 {status} {}\r\n", response.reason).into_bytes();
        for (name, value) in &headers.0 {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        self.write(&head).await?;
        loop {
            let piece = match response.next().await {
                Ok(Some(piece)) if has_body => piece,
                Ok(_) => break,
                // A WebSocket's own frames say whether it is whole.
                Err(_) if status == 101 => break,
                Err(error) => return Err(io::Error::other(error)),
            };
            if is_chunked {
                let size = format!("{:x}\r\n", piece.len());
                (self.write(&[size.as_bytes(), &piece, b"\r\n"].concat())).await?;
            } else {
                self.write(&piece).await?;
            }
        }
        if is_chunked {
            self.write(b"0\r\n\r\n").await?;
        }
        Ok(form.keeps_alive)
    }
}
