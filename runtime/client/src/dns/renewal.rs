//! A new key for an Oblivious DoH target, without connecting to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, Version};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tracing::info;

use super::read_at_most;
use crate::codec::oblivious::{Key, MEDIA_TYPE, Target, usable_key};
use crate::codec::response::ResponsePart;
use crate::codec::{Http, HttpRequest};
use crate::error::printable;
use crate::forward::Forwarder;
use crate::{Error, Route, Shared, Upstream, blocking};

const PATH: &str = "/.well-known/odohconfigs";
/// A list behind a length of two bytes.
const MAX_CONFIGS: usize = 2 + u16::MAX as usize;
const TIMEOUT: Duration = Duration::from_secs(30);
/// So that a target which refuses every key is not asked for each query.
const PAUSE: Duration = Duration::from_secs(2);

/// Where an Oblivious DoH target's key comes from, once the target refuses the one that is held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum KeySource {
    /// A file that something else keeps current.
    File(PathBuf),
    /// The target, by TLS through the HTTP CONNECT proxy at `HOST:PORT`.
    Tunnel(String),
    /// The Oblivious DoH proxy, which asks the target. **Nothing authenticates its answer,** so a
    /// proxy that lies can read the queries.
    Proxy,
}

pub(super) struct Renewal {
    proxy: Upstream,
    route: Route,
    target: Target,
    state: Mutex<State>,
}

struct State {
    /// A file that has not changed must not bring an old key back.
    of_file: Key,
    latest: Option<(Instant, Result<(), Error>)>,
}

impl Renewal {
    /// `None` unless `proxy` is oblivious.
    pub fn of(proxy: &Upstream, route: &Route) -> Option<Self> {
        let target = proxy.oblivious.clone()?;
        Some(Self {
            proxy: proxy.clone(),
            route: route.clone(),
            state: Mutex::new(State {
                of_file: target.key(),
                latest: None,
            }),
            target,
        })
    }

    /// Succeeds if the key has changed `since` a query that was refused with `status` began.
    pub async fn renew(
        &self,
        since: Instant,
        status: u16,
        sources: &[KeySource],
        shared: &Arc<Shared>,
    ) -> Result<(), Error> {
        let mut state = self.state.lock().await;
        match &state.latest {
            Some((at, outcome)) if *at >= since => return outcome.clone(),
            Some((at, _)) => tokio::time::sleep_until(*at + PAUSE).await,
            None => {}
        }
        let mut outcome = Err("give --odoh-key-via, or put its new key into the file".to_owned());
        for source in sources {
            let is_new = match (
                self.fetch(source, shared)
                    .await
                    .and_then(|it| usable_key(&it)),
                source,
            ) {
                (Ok(key), KeySource::File(_)) if key == state.of_file => continue,
                (Ok(key), _) => {
                    if let KeySource::File(_) = source {
                        state.of_file = key.clone();
                    }
                    let is_new = key != self.target.key();
                    self.target.set_key(key);
                    is_new
                }
                (Err(cause), _) => {
                    outcome = Err(format!("no new one came: {cause}"));
                    continue;
                }
            };
            if is_new {
                info!("{} has a new key", self.target.resolver);
                outcome = Ok(());
                break;
            }
            outcome = Err("it has published no other".to_owned());
        }
        let outcome = outcome.map_err(|why| {
            let cause = format!("{}; {why}", Error::StaleKey(status));
            match status {
                401 => Error::ObliviousConfig(printable(cause)),
                // It also answers a query that the target dislikes, which is no fault of the upstream.
                _ => Error::response(cause),
            }
        });
        state.latest.insert((Instant::now(), outcome)).1.clone()
    }

    async fn fetch(&self, source: &KeySource, shared: &Arc<Shared>) -> Result<Vec<u8>, Error> {
        let resolver = &*self.target.resolver;
        let (route, server, method, target, mut headers) = match source.clone() {
            KeySource::File(path) => {
                let unreadable = |path: &PathBuf, cause| {
                    Error::ObliviousConfig(format!("cannot read {}: {cause}", path.display()))
                };
                return blocking(move || {
                    read_at_most(&path, MAX_CONFIGS as u64).map_err(|it| unreadable(&path, it))
                })
                .await;
            }
            KeySource::Tunnel(proxy) => (
                self.route.only_via(&proxy),
                resolver,
                Method::GET,
                PATH.to_owned(),
                vec![],
            ),
            // A proxy takes only what looks like a query, and so does an `odoh` policy.
            KeySource::Proxy => {
                let path = self.proxy.doh_path().unwrap_or_default();
                let target = path.to_owned() + &Target::parameters_for(resolver, PATH);
                let headers = vec![
                    ("Content-Type", MEDIA_TYPE.to_owned()),
                    ("Content-Length", "0".to_owned()),
                ];
                (
                    self.route.clone(),
                    &self.proxy,
                    Method::POST,
                    target,
                    headers,
                )
            }
        };
        headers.insert(0, ("Host", server.authority()));
        let request = HttpRequest {
            method,
            target,
            version: Version::HTTP_11,
            headers: Vec::from_iter(
                headers
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into())),
            ),
            body: Default::default(),
            upload: None,
        };
        let (forwarder, deadline) = (
            Forwarder::start(shared.clone(), route, server.clone(), Http),
            Instant::now() + TIMEOUT,
        );
        let mut reply = forwarder.send(request.into(), deadline).await?;
        let (mut part, mut configs) = (reply.first, Vec::new());
        loop {
            match part {
                ResponsePart::Head(head) if head.status == 200 => {}
                ResponsePart::Head(head) => {
                    return Err(Error::response(format!(
                        "it has HTTP status {}",
                        head.status
                    )));
                }
                ResponsePart::Body(bytes) if configs.len() + bytes.len() <= MAX_CONFIGS => {
                    configs.extend(bytes)
                }
                ResponsePart::Body(_) => return Err(Error::response("it exceeds 64 KiB")),
                ResponsePart::End => return Ok(configs),
            }
            let next = tokio::time::timeout_at(deadline, reply.rest.next()).await;
            part = next.map_err(|_| Error::Timeout("the request"))??;
        }
    }
}
