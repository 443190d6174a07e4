//! HTTP from applications; HTTP/1.1 over proved TLS to servers.
//!
//! An application asks for `http://` in plain text, or sends CONNECT and then speaks TLS. Either
//! way `http1` or `http2` reads its requests, and `request` fits each to the policies.

mod connect;
mod decode;
mod headers;
mod http1;
mod http2;
mod request;
mod response;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::Instant;

use self::connect::Interceptor;
use self::http1::Ending;
use self::request::{Request, Site};
use self::response::Response;
use crate::codec::Http;
use crate::forward::Forwarder;
use crate::{Error, Listener, LocalCa, Route, Shared, Upstream, lock};

/// Servers to which a connection is kept; the one used longest ago makes room.
const MAX_SERVERS: usize = 32;
const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 256;
/// For an application to write a head, or to go on in a body or a response.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);
/// Closing over an unread body would discard the response, so what still comes is read: until
/// such a pause, and for no longer than `MAX_LINGER`.
const LINGER_PAUSE: Duration = Duration::from_secs(2);
const MAX_LINGER: Duration = Duration::from_secs(30);
/// Until the response or the upload begins. It leaves time to prove a long request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);

/// How a client serves HTTP.
pub(crate) struct Settings {
    pub route: Route,
    /// The server for every request, if there is one.
    pub fixed: Option<Upstream>,
    pub ca: Option<Box<LocalCa>>,
}

pub(crate) struct Proxy {
    shared: Arc<Shared>,
    route: Route,
    fixed: Option<Upstream>,
    interceptor: Option<Interceptor>,
    forwarders: Mutex<VecDeque<(Upstream, Arc<Forwarder<Http>>)>>,
}

impl Proxy {
    pub fn start(shared: Arc<Shared>, settings: Settings) -> Arc<Self> {
        let Settings { route, fixed, ca } = settings;
        let proxy = Arc::new(Self {
            interceptor: ca.map(|it| Interceptor::new(*it)),
            forwarders: Mutex::default(),
            shared,
            route,
            fixed,
        });
        if let Some(server) = &proxy.fixed {
            proxy.forwarder(server);
        }
        proxy
    }

    pub async fn serve(self: Arc<Self>, listener: Listener) {
        loop {
            let (stream, permit) = listener.accept().await;
            let proxy = self.clone();
            tokio::spawn(async move {
                proxy.serve_application(stream).await;
                drop(permit);
            });
        }
    }

    pub async fn serve_application(self: Arc<Self>, mut stream: TcpStream) {
        let site = self.fixed.clone().map_or(Site::Any, Site::Fixed);
        let answer = |request| self.clone().answer(request);
        let takes_connect = self.interceptor.is_some();
        let mut ending = http1::serve(&mut stream, &site, takes_connect, answer).await;
        if let (Ending::Connect(server, early), Some(interceptor)) = (&ending, &self.interceptor) {
            ending =
                Box::pin(interceptor.serve(&mut stream, early, server, &self.route, answer)).await;
        }
        // An orderly close could pass for the end of the response.
        if matches!(ending, Ending::Cut) {
            let _ = socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO));
        }
    }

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

    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let server = request.server.to_string();
        let outcome = self.ask(request).await;
        self.shared
            .monitor
            .count_request(outcome.as_ref().err().map(|it| (it, server)));
        outcome.unwrap_or_else(Response::from)
    }

    async fn ask(&self, request: Request) -> Result<Response, Error> {
        let (forwarder, is_websocket) = (self.forwarder(&request.server), request.is_websocket());
        let request = request.fit(&*forwarder.terms().await?).await?;
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        match forwarder.send(request.into(), deadline).await {
            Err(Error::Denied { policy, reason }) if is_websocket => Err(Error::Denied {
                policy,
                reason: format!("it asks for a WebSocket, and {reason}"),
            }),
            reply => Response::relay(reply?),
        }
    }
}
