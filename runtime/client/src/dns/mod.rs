//! Plain DNS in; DNS over TLS (RFC 7858) or over HTTPS (RFC 8484) out.

mod cache;
mod message;
mod reply;
mod serve;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use hickory_proto::op::ResponseCode;

use self::cache::Cache;
pub(crate) use self::message::Query;
use self::reply::ExtendedError;
pub(crate) use self::serve::serve;
use crate::codec::Dns;
use crate::forward::Forwarder;
use crate::{Error, Route, Shared, Upstream, lock};

/// For a query's whole way to one upstream, its wait for proofs included.
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an upstream that failed is asked only after the others.
const DISFAVOUR: Duration = Duration::from_secs(300);

/// One of the upstreams.
struct Candidate {
    upstream: Upstream,
    route: Route,
    /// Started at first need, so that a spare upstream costs no proofs.
    forwarder: OnceLock<Forwarder<Dns>>,
    failed: Mutex<Option<Instant>>,
}

pub(crate) struct Resolver {
    shared: Arc<Shared>,
    servers: Vec<Candidate>,
    cache: Mutex<Cache>,
}

impl Resolver {
    pub fn new(shared: Arc<Shared>, upstreams: Vec<(Upstream, Route)>) -> Self {
        let server = |(upstream, route)| Candidate {
            upstream,
            route,
            forwarder: OnceLock::new(),
            failed: Mutex::default(),
        };
        let resolver = Self {
            servers: upstreams.into_iter().map(server).collect(),
            cache: Mutex::new(Cache::new(shared.options.cache_size)),
            shared,
        };
        resolver.forwarder(&resolver.servers[0]);
        resolver
    }

    fn forwarder<'a>(&self, server: &'a Candidate) -> &'a Forwarder<Dns> {
        server.forwarder.get_or_init(|| {
            let protocol = Dns::new(&server.upstream, &self.shared.options);
            let (route, upstream) = (server.route.clone(), server.upstream.clone());
            Forwarder::start(self.shared.clone(), route, upstream, protocol)
        })
    }

    async fn reply(&self, bytes: &[u8], over_udp: bool) -> Option<Vec<u8>> {
        let query = match Query::parse(bytes) {
            Ok(query) => Arc::new(query),
            Err(reply) => return reply,
        };
        let result = self.resolve(&query).await;
        self.shared.monitor.count_request(result.as_ref().err());
        let (code, kind, error) = match result {
            Ok(answer) if over_udp => return query.fit_to_udp(answer),
            Ok(answer) => return Some(answer),
            Err(error @ Error::Denied { .. }) => {
                (ResponseCode::Refused, ExtendedError::Blocked, error)
            }
            Err(error) => (ResponseCode::ServFail, ExtendedError::NetworkError, error),
        };
        (query.empty_reply()).with_reason(code, kind, &error.to_string())
    }

    async fn resolve(&self, query: &Arc<Query>) -> Result<Vec<u8>, Error> {
        let mut servers = Vec::from_iter(&self.servers);
        servers.sort_by_cached_key(|it| lock(&it.failed).filter(|at| at.elapsed() < DISFAVOUR));
        let mut result = Err(Error::Closed);
        for server in servers {
            result = self.ask(self.forwarder(server), query).await;
            match result {
                Ok(_) | Err(Error::Denied { .. } | Error::Busy) => break,
                Err(_) => *lock(&server.failed) = Some(Instant::now()),
            }
        }
        result
    }

    async fn ask(&self, forwarder: &Forwarder<Dns>, query: &Arc<Query>) -> Result<Vec<u8>, Error> {
        // An answer is reused only under the lists that allowed its query.
        let key = |fingerprint| [query.cache_key(), fingerprint].concat();
        let cached = (forwarder.fingerprint())
            .and_then(|fingerprint| lock(&self.cache).get(&key(fingerprint), Instant::now()));
        if let Some(answer) = cached.and_then(|answer| query.adopt(answer)) {
            self.shared.monitor.count(|it| it.cache_hits += 1);
            return Ok(answer);
        }
        let deadline = Instant::now() + QUERY_TIMEOUT;
        let reply = forwarder.send(query.clone(), deadline.into()).await?;
        let adopted = query.adopt(reply.first.clone());
        let adopted = adopted.ok_or_else(|| Error::response("it does not answer the question"))?;
        lock(&self.cache).insert(key(reply.fingerprint), reply.first, Instant::now());
        Ok(adopted)
    }
}
