//! Plain HTTP in; HTTP/1.1 over TLS out. A local connection carries one request.

mod head;
mod request;
mod response;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::Cursor;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_io_timeout::TimeoutWriter;

use self::response::{Failure, ResponseBody};
use crate::codec::{Http, HttpRequest};
use crate::forward::Forwarder;
use crate::{Error, Listener, Route, Shared, Upstream, lock};

/// Servers to which a connection is kept; the one used longest ago makes room.
const MAX_SERVERS: usize = 8;
const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 128;
/// For an application to write a head or a body, or to read on in a response.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);
/// Until the response begins. It leaves time to fetch a bundle, and to prove a long request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);

/// Headers that concern only one hop (RFC 9110, section 7.6.1).
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

struct Proxy {
    shared: Arc<Shared>,
    route: Route,
    fixed: Option<Upstream>,
    forwarders: Mutex<VecDeque<(Upstream, Arc<Forwarder<Http>>)>>,
}

pub(crate) async fn serve(
    listener: Listener,
    shared: Arc<Shared>,
    route: Route,
    fixed: Option<Upstream>,
) {
    let proxy = Arc::new(Proxy {
        shared,
        route,
        fixed,
        forwarders: Mutex::default(),
    });
    if let Some(server) = &proxy.fixed {
        proxy.forwarder(server);
    }
    loop {
        let (stream, permit) = listener.accept().await;
        let proxy = proxy.clone();
        tokio::spawn(async move {
            proxy.serve_application(stream).await;
            drop(permit);
        });
    }
}

/// Reads one request, and writes what `forward` makes of it.
async fn serve_request<F: Future<Output = Result<Response<ResponseBody>, Failure>>>(
    stream: impl AsyncRead + AsyncWrite,
    fixed: Option<&Upstream>,
    forward: impl Fn(Upstream, HttpRequest) -> F,
) {
    let (mut reader, writer) = tokio::io::split(stream);
    let Ok((written, bytes)) = timeout(LOCAL_TIMEOUT, head::read(&mut reader)).await else {
        return;
    };
    let respond = |request| async {
        let response = match request::read(request, written.as_ref(), fixed).await {
            Ok((server, request)) => forward(server, request).await,
            Err(failure) => Err(failure),
        };
        Ok::<_, Infallible>(response.unwrap_or_else(Failure::into_response))
    };
    let mut writer = TimeoutWriter::new(writer);
    writer.set_timeout(Some(LOCAL_TIMEOUT));
    let socket = pin!(tokio::io::join(Cursor::new(bytes).chain(reader), writer));
    let _ = http1::Builder::new()
        .max_header_size(MAX_HEAD)
        .max_headers(MAX_HEADERS)
        .keep_alive(false)
        .half_close(true)
        .title_case_headers(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(socket), service_fn(respond))
        .await;
}

impl Proxy {
    fn forwarder(&self, server: &Upstream) -> Arc<Forwarder<Http>> {
        let mut forwarders = lock(&self.forwarders);
        let known = forwarders.iter().position(|(known, _)| known == server);
        let forwarder = match known.and_then(|index| forwarders.remove(index)) {
            Some((_, forwarder)) => forwarder,
            None => Forwarder::start(
                self.shared.clone(),
                self.route.clone(),
                server.clone(),
                Http,
            )
            .into(),
        };
        forwarders.push_front((server.clone(), forwarder.clone()));
        forwarders.truncate(MAX_SERVERS);
        forwarder
    }

    async fn serve_application(&self, mut stream: TcpStream) {
        let forward = |server, request| self.forward(server, request);
        serve_request(&mut stream, self.fixed.as_ref(), forward).await;
        // Closing over an unread body would discard the response.
        let _ = stream.shutdown().await;
        let (mut rest, mut sink) = (stream.take(1 << 20), tokio::io::sink());
        let _ = timeout(
            Duration::from_secs(2),
            tokio::io::copy(&mut rest, &mut sink),
        )
        .await;
    }

    async fn forward(
        &self,
        server: Upstream,
        request: HttpRequest,
    ) -> Result<Response<ResponseBody>, Failure> {
        let outcome = self.ask(&server, request).await;
        self.shared.monitor.count_request(outcome.as_ref().err());
        Ok(outcome?)
    }

    async fn ask(
        &self,
        server: &Upstream,
        request: HttpRequest,
    ) -> Result<Response<ResponseBody>, Error> {
        let (forwarder, deadline) = (self.forwarder(server), Instant::now() + REQUEST_TIMEOUT);
        response::relay(forwarder.send(request.into(), deadline).await?)
    }
}
