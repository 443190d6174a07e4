//! CONNECT: the application's TLS ends here if a policy covers its server, and passes untouched if none does.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional_with_sizes,
};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsAcceptor;
use tracing::warn;
use zkmbc_statement::Cipher;

use super::http1::{self, Ending};
use super::request::{Request, Site};
use super::response::Response;
use super::{LOCAL_TIMEOUT, http2};
use crate::error::printable;
use crate::{Error, Link, LocalCa, Route, Upstream, lock};

/// How long it is remembered whether a policy covers a server.
const MEMORY: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: usize = 1024;
/// A middlebox announces itself at once. Silence is a server that does not speak TLS.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const COPY_SIZE: usize = 64 * 1024;
/// Of a record with one alert, which is how a middlebox turns away TLS that has no proofs.
const ALERT_LEN: u64 = 7;
const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

/// Whether a policy covers a server. Connections that come at once share one probe.
type Finding = Arc<OnceCell<Result<bool, Error>>>;

pub(super) struct Interceptor {
    ca: LocalCa,
    findings: Mutex<HashMap<String, (Instant, Finding)>>,
}

impl Interceptor {
    pub fn new(ca: LocalCa) -> Self {
        let findings = Mutex::default();
        Self { ca, findings }
    }

    /// Answers a CONNECT to `server`, behind which came `early`.
    pub async fn serve<F: Future<Output = Response> + Send + 'static>(
        &self,
        stream: &mut TcpStream,
        early: &[u8],
        server: &Upstream,
        route: &Route,
        answer: impl Fn(Request) -> F,
    ) -> Ending {
        // Browsers show no answer to CONNECT. So a server that cannot be reached is treated as
        // covered, and each request is told the cause.
        let tunnel = match self.is_covered(server, route).await {
            Ok(false) => timeout(LOCAL_TIMEOUT, route.tunnel(server)).await.ok(),
            Ok(true) | Err(_) => None,
        };
        if stream.write_all(ESTABLISHED).await.is_err() {
            return Ending::Closed;
        }
        let (reader, writer) = stream.split();
        let mut near = tokio::io::join(early.chain(reader), writer);
        let Some(Ok(mut far)) = tunnel else {
            return self
                .terminate(near, server, answer)
                .await
                .unwrap_or_else(|error| {
                    let advice = "does it trust the local certificate authority?";
                    warn!(
                        "{server}: TLS with an application failed: {}; {advice}",
                        printable(error)
                    );
                    Ending::Closed
                });
        };
        let copied =
            copy_bidirectional_with_sizes(&mut near, &mut far.stream, COPY_SIZE, COPY_SIZE).await;
        // A policy may have come since the probe.
        if !copied
            .as_ref()
            .is_ok_and(|(_, received)| *received > ALERT_LEN)
        {
            self.forget(server);
        }
        copied.map_or(Ending::Cut, |_| Ending::Closed)
    }

    async fn terminate<F: Future<Output = Response> + Send + 'static>(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        server: &Upstream,
        answer: impl Fn(Request) -> F,
    ) -> io::Result<Ending> {
        let acceptor = TlsAcceptor::from(self.ca.config_for(server).map_err(io::Error::other)?);
        let stream = match timeout(LOCAL_TIMEOUT, acceptor.accept(stream)).await {
            Ok(Ok(stream)) => stream,
            Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => return Err(error),
            // Browsers open connections that they never use.
            _ => return Ok(Ending::Closed),
        };
        let site = Site::Tunnel(server.clone());
        if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
            http2::serve(stream, &site, answer).await;
            return Ok(Ending::Closed);
        }
        Ok(http1::serve(stream, &site, false, answer).await)
    }

    async fn is_covered(&self, server: &Upstream, route: &Route) -> Result<bool, Error> {
        let finding = {
            let mut findings = lock(&self.findings);
            findings.retain(|_, (since, _)| since.elapsed() < MEMORY);
            if findings.len() >= MAX_REMEMBERED {
                findings.clear();
            }
            let entry = findings.entry(server.to_string());
            (entry
                .or_insert_with(|| (Instant::now(), Finding::default()))
                .1)
                .clone()
        };
        let probe = || async {
            // Only a ClientHello makes a middlebox choose its policies.
            let mut link = Link::connect(route, server, &Cipher::ALL).await?;
            Ok(timeout(PROBE_TIMEOUT, link.meets_middlebox()).await == Ok(true))
        };
        let outcome = finding.get_or_init(probe).await.clone();
        outcome.inspect_err(|_| self.forget(server))
    }

    fn forget(&self, server: &Upstream) {
        lock(&self.findings).remove(&server.to_string());
    }
}
