//! Accepting and closing sockets, and the one HTTP/1.1 exchange of the CONNECT port.
//!
//! That port does not use hyper, which would answer a malformed request itself, without the reason
//! that clients show, and would give each waiting connection a buffer of 8 KiB.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::warn;

pub const MAX_HEAD: usize = 8 * 1024;
pub const MAX_HEADERS: usize = 64;
pub const LINGER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct RequestHead {
    pub method: String,
    pub target: String,
    /// What came after the head.
    pub after_head: Vec<u8>,
}

pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                // Usually no descriptor is free, and only waiting helps.
                warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// `None` if the peer leaves without a byte, as a health check does.
pub async fn read_request(stream: &mut TcpStream) -> Result<Option<RequestHead>, &'static str> {
    let mut bytes = Vec::with_capacity(256);
    loop {
        let room = (MAX_HEAD - bytes.len()) as u64;
        match (&mut *stream).take(room).read_buf(&mut bytes).await {
            Ok(1..) => {}
            _ if bytes.is_empty() => return Ok(None),
            _ => return Err("the request is cut short, or exceeds 8 KiB"),
        }
        if let Some(request) = parse_request(&bytes)? {
            return Ok(Some(request));
        }
    }
}

fn parse_request(bytes: &[u8]) -> Result<Option<RequestHead>, &'static str> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match request.parse(bytes) {
        Ok(httparse::Status::Complete(length)) => Ok(Some(RequestHead {
            method: request.method.unwrap_or_default().to_owned(),
            target: request.path.unwrap_or_default().to_owned(),
            after_head: bytes[length..].to_vec(),
        })),
        Ok(httparse::Status::Partial) => Ok(None),
        Err(_) => Err("this is not an HTTP request"),
    }
}

pub fn plain_response(status: &str, line: &str) -> Vec<u8> {
    let length = line.len() + 1;
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\n\
         Connection: close\r\n\r\n{line}\n"
    )
    .into_bytes()
}

/// Writes the bytes, and reads on for a moment: closing over unread bytes would discard them.
pub async fn send_and_close(stream: &mut TcpStream, final_bytes: &[u8]) {
    let closing = async {
        stream.write_all(final_bytes).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream.take(1 << 20), &mut tokio::io::sink()).await
    };
    let _ = timeout(LINGER_TIMEOUT, closing).await;
}
