//! The proving client: a local endpoint for applications that know nothing of proofs.
//!
//! In: plain DNS, HTTP, or HTTPS under a [`LocalCa`], and a [`Library`] of prover bundles.
//! Out: TLS 1.3, with a proof for each record that a middlebox on the way asks for.
//! What a policy denies is answered locally, and never sent.

mod attest;
mod codec;
mod crypto;
mod dns;
mod error;
mod forward;
mod hello;
mod library;
mod link;
mod local_ca;
mod page;
mod proving;
mod proxy;
mod status;
mod tunnel;
mod upstream;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::proxy::Proxy;

pub use attest::{AttestorLink, Exchange, Page, attest};
pub use codec::DohMethod;
pub use crypto::{capture_handshake_secret, crypto_provider};
pub use dns::{KeySource, LocalResolver, LocalZones};
pub use error::Error;
pub use hello::{Hello, Offer, Tickets};
pub use library::{Library, Permission, Trust};
pub use link::{Handshake, Link};
pub use local_ca::LocalCa;
pub use status::{Monitor, Status};
pub use tunnel::Route;
pub use upstream::Upstream;

/// Local connections that are served at once.
const MAX_LOCAL: usize = 256;

/// What a user can tune.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many pads to keep proved ahead on each connection.
    pub pads: usize,
    /// How many DNS answers to keep.
    pub cache_size: usize,
    pub doh_method: DohMethod,
    /// Whether to offer HTTP/2 to a DoH resolver. Queries by GET never use it.
    pub http2: bool,
    /// Whether to resume sessions, and send early data where a policy allows it.
    pub resume: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pads: 8,
            cache_size: 4096,
            doh_method: DohMethod::default(),
            http2: true,
            resume: false,
        }
    }
}

/// What all connections of one client share.
struct Shared {
    library: Library,
    options: Options,
    monitor: Monitor,
    /// An opening takes every core and much memory, so they are proved one at a time.
    opening_turn: Arc<Semaphore>,
    associations: proving::Associations,
}

impl Shared {
    fn new(library: Library, options: Options, monitor: Monitor) -> Arc<Self> {
        Arc::new(Self {
            library,
            options,
            monitor,
            opening_turn: Semaphore::new(1).into(),
            associations: Default::default(),
        })
    }
}

enum Service {
    /// With an HTTP proxy on the same TCP port, or none.
    Dns(UdpSocket, dns::Servers, Option<proxy::Settings>),
    Http(proxy::Settings),
}

/// A bound local endpoint.
pub struct Client {
    listener: TcpListener,
    address: SocketAddr,
    service: Service,
    monitor: Monitor,
}

impl Client {
    /// Takes DNS on UDP and TCP, for `tls://` or `https://` resolvers in order of preference.
    pub async fn bind_dns(
        address: SocketAddr,
        resolvers: Vec<(Upstream, Route)>,
    ) -> Result<Self, Error> {
        if resolvers.is_empty() {
            return Err(Error::Url("DNS queries need an upstream"));
        }
        // A free TCP port may be taken for UDP.
        let mut tries_left = if address.port() == 0 { 16 } else { 0 };
        loop {
            let bound = listen(address).await?;
            match UdpSocket::bind(bound.1).await {
                Ok(socket) => {
                    let servers = dns::Servers {
                        upstreams: resolvers,
                        local: None,
                        key_sources: Vec::new(),
                    };
                    return Ok(Self::new(bound, Service::Dns(socket, servers, None)));
                }
                Err(_) if tries_left > 0 => tries_left -= 1,
                Err(error) => return Err(Error::Listen(bound.1, error.to_string())),
            }
        }
    }

    /// Takes HTTP requests, for `upstream` or else for the server that each names.
    pub async fn bind_http(
        address: SocketAddr,
        upstream: Option<Upstream>,
        route: Route,
    ) -> Result<Self, Error> {
        if upstream.as_ref().is_some_and(|it| it.path.is_none()) {
            return Err(Error::Url("HTTP requests need an https:// upstream"));
        }
        let settings = proxy::Settings {
            route,
            fixed: upstream,
            ca: None,
        };
        Ok(Self::new(listen(address).await?, Service::Http(settings)))
    }

    fn new((listener, address): (TcpListener, SocketAddr), service: Service) -> Self {
        Self {
            listener,
            address,
            service,
            monitor: Monitor::default(),
        }
    }

    /// Sends these zones to the network's own resolver. Only a DNS client has any.
    pub fn with_local_zones(mut self, zones: LocalZones) -> Self {
        if let Service::Dns(_, servers, _) = &mut self.service {
            servers.local = Some(zones);
        }
        self
    }

    /// Adds a place to look for an Oblivious DoH target's new key. They are tried in order.
    pub fn with_key_source(mut self, source: KeySource) -> Self {
        if let Service::Dns(_, servers, _) = &mut self.service {
            servers.key_sources.push(source);
        }
        self
    }

    /// Takes `https://` too: it answers CONNECT, and reaches servers by `route`. Applications must
    /// trust `ca`. A DNS client then also serves as a proxy, on its TCP port. A client with one
    /// fixed HTTP upstream stays as it is.
    pub fn with_local_ca(mut self, ca: LocalCa, route: Route) -> Self {
        let settings = proxy::Settings {
            route,
            fixed: None,
            ca: Some(ca.into()),
        };
        match &mut self.service {
            Service::Dns(_, _, proxy) => *proxy = Some(settings),
            Service::Http(proxy) if proxy.fixed.is_none() => *proxy = settings,
            Service::Http(_) => {}
        }
        self
    }

    /// The bound address, which tells the port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A view of this client that outlives [`Self::serve`].
    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Serves for ever. A failure is logged, and told to the application that met it.
    ///
    /// Before the process ends, drop this future and await [`Monitor::owed_proofs_sent`].
    pub async fn serve(self, library: Library, options: Options) {
        let shared = Shared::new(library, options, self.monitor);
        let listener = Listener(self.listener, Arc::new(Semaphore::new(MAX_LOCAL)));
        match self.service {
            Service::Dns(socket, servers, settings) => {
                let proxy = settings.map(|it| Proxy::start(shared.clone(), it));
                let resolver = dns::Resolver::new(shared, self.address, servers);
                dns::serve(socket, listener, resolver, proxy).await;
            }
            Service::Http(settings) => Proxy::start(shared, settings).serve(listener).await,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` off the I/O threads. It starts at once, and goes on if the future is dropped.
fn blocking<T: Send + 'static, F: FnOnce() -> Result<T, Error> + Send + 'static>(
    work: F,
) -> impl Future<Output = Result<T, Error>> + use<T, F> {
    let task = tokio::task::spawn_blocking(work);
    async { task.await.map_err(Error::proving)? }
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let failed = |error: std::io::Error| Error::Listen(address, error.to_string());
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((listener, bound))
}

struct Listener(TcpListener, Arc<Semaphore>);

impl Listener {
    /// The next connection that there is room for.
    async fn accept(&self) -> (TcpStream, OwnedSemaphorePermit) {
        loop {
            match (self.0.accept().await, self.1.clone().try_acquire_owned()) {
                (Ok((stream, _)), Ok(permit)) => {
                    let _ = stream.set_nodelay(true);
                    return (stream, permit);
                }
                (Ok(_), Err(_)) => {}
                (Err(_), _) => tokio::time::sleep(Duration::from_millis(250)).await,
            }
        }
    }
}
