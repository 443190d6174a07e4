//! The way to a server: straight to it, or by HTTP CONNECT at a middlebox.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustls::RootCertStore;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use crate::error::printable;
use crate::{Error, Upstream, lock};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a middlebox that may be done without. It is near, and an application is waiting.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a middlebox is sought while connections go around it.
const SEARCH_INTERVAL: Duration = Duration::from_secs(5);
const MAX_REPLY: usize = 4096;

/// How servers are reached and recognised.
#[derive(Clone)]
pub struct Route {
    via: Option<String>,
    connect_to: Option<SocketAddr>,
    /// Set if the middlebox may be done without. It holds when that was last found missing.
    missed: Option<Arc<Mutex<Option<Instant>>>>,
    pub(crate) roots: Arc<RootCertStore>,
}

pub(crate) struct Tunnel {
    pub stream: TcpStream,
    /// It goes straight to the server, for want of the middlebox.
    pub is_bypass: bool,
}

impl Route {
    /// Straight to servers whose certificates are under `roots`. A middlebox may lie on the way.
    pub fn new(roots: RootCertStore) -> Self {
        Self {
            via: None,
            connect_to: None,
            missed: None,
            roots: roots.into(),
        }
    }

    /// Through the middlebox at `HOST:PORT`.
    pub fn via(self, middlebox: impl ToString) -> Self {
        Self {
            via: Some(middlebox.to_string()),
            ..self
        }
    }

    pub(crate) fn middlebox(&self) -> Option<&str> {
        self.via.as_deref()
    }

    /// Connects to this address. TLS and HTTP still use the server's name.
    pub fn connect_to(self, address: SocketAddr) -> Self {
        Self {
            connect_to: Some(address),
            ..self
        }
    }

    /// Goes straight to servers for as long as the middlebox of [`Self::via`] takes no connection.
    /// No policy applies meanwhile.
    pub fn or_direct(self) -> Self {
        Self {
            missed: Some(Arc::default()),
            ..self
        }
    }

    /// Through this CONNECT proxy and in no other way, to a server that the proxy finds by name.
    pub(crate) fn only_via(&self, proxy: &str) -> Self {
        Self {
            via: Some(proxy.to_owned()),
            connect_to: None,
            missed: None,
            roots: self.roots.clone(),
        }
    }

    pub(crate) async fn tunnel(&self, server: &Upstream) -> Result<Tunnel, Error> {
        let target = (self.connect_to).map_or_else(|| server.to_string(), |to| to.to_string());
        if let Some(stream) = self.reach_middlebox().await? {
            return Ok(Tunnel {
                stream: Self::connect(stream, &target).await?,
                is_bypass: false,
            });
        }
        let stream = dial(&target, CONNECT_TIMEOUT).await.map_err(|cause| {
            // The device may be back in a network that lets nothing else out.
            self.missed.iter().for_each(|it| *lock(it) = None);
            Error::ServerUnreachable(target, cause)
        })?;
        Ok(Tunnel {
            stream,
            is_bypass: self.via.is_some(),
        })
    }

    /// Ends when the middlebox takes connections again.
    pub(crate) async fn middlebox_returns(&self) {
        loop {
            sleep(SEARCH_INTERVAL).await;
            if let Ok(Some(_)) = self.reach_middlebox().await {
                return;
            }
        }
    }

    /// `None` to go straight to the server.
    async fn reach_middlebox(&self) -> Result<Option<TcpStream>, Error> {
        let Some(middlebox) = &self.via else {
            return Ok(None);
        };
        let unreachable = |cause| Error::MiddleboxUnreachable(printable(middlebox), cause);
        let Some(missed) = &self.missed else {
            return (dial(middlebox, CONNECT_TIMEOUT).await.map(Some)).map_err(unreachable);
        };
        if lock(missed).is_some_and(|at| at.elapsed() < SEARCH_INTERVAL) {
            return Ok(None);
        }
        let stream = dial(middlebox, SHORT_TIMEOUT).await.map_err(unreachable);
        let earlier = std::mem::replace(&mut *lock(missed), stream.is_err().then(Instant::now));
        match (&stream, earlier) {
            (Err(error), None) => warn!("{error}; going direct, under no policy"),
            (Ok(_), Some(_)) => info!("the middlebox answers again"),
            _ => {}
        }
        Ok(stream.ok())
    }

    async fn connect(mut stream: TcpStream, target: &str) -> Result<TcpStream, Error> {
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n");
        // A middlebox that is full may have answered and closed already.
        let _ = stream.write_all(request.as_bytes()).await;

        let mut reply = Vec::new();
        while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY {
            let byte = stream.read_u8().await;
            reply.push(byte.map_err(|_| Error::Lost("the middlebox answered"))?);
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        match (response.parse(&reply), response.code) {
            (Ok(httparse::Status::Complete(_)), Some(200)) => Ok(stream),
            (Ok(httparse::Status::Complete(_)), Some(code)) => {
                let mut body = Vec::new();
                let mut limited = stream.take(MAX_REPLY as u64);
                let _ = timeout(Duration::from_secs(1), limited.read_to_end(&mut body)).await;
                let reason = printable(String::from_utf8_lossy(&body));
                Err(Error::Tunnel(format!("{reason} (status {code})")))
            }
            _ => Err(Error::Tunnel("its answer is not HTTP".into())),
        }
    }
}

async fn dial(address: &str, limit: Duration) -> Result<TcpStream, String> {
    let stream = timeout(limit, TcpStream::connect(address)).await;
    let stream = (stream.map_err(|_| "no answer")?).map_err(|error| error.to_string())?;
    let _ = stream.set_nodelay(true);
    Ok(stream)
}
