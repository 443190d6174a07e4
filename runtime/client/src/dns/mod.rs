//! Plain DNS in; DNS over TLS (RFC 7858) or over HTTPS (RFC 8484) out.

mod answer;
mod cache;
mod candidate;
mod local;
mod merge;
mod message;
mod renewal;
mod reply;
mod rewrite;
mod serve;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use hickory_proto::op::ResponseCode;
use hickory_proto::rr::Name;
use zkmbc_lang::DenyWith;

use self::answer::Answer;
pub(crate) use self::answer::aged;
use self::cache::Cache;
use self::candidate::Candidate;
pub use self::local::{LocalResolver, LocalZones};
use self::merge::Merger;
pub(crate) use self::message::{Query, question};
pub use self::renewal::KeySource;
use self::reply::ExtendedError;
pub(crate) use self::serve::serve;
use crate::{Error, Route, Shared, Upstream, lock};

/// More than any resolver follows.
const MAX_ALIASES: usize = 32;
/// A policy that denies this name denies all that it does not list.
const UNLISTED_NAME: &str = "zkmbc-unlisted.";

/// Whom a DNS client asks.
pub(crate) struct Servers {
    pub upstreams: Vec<(Upstream, Route)>,
    pub local: Option<LocalZones>,
    pub key_sources: Vec<KeySource>,
}

pub(crate) struct Resolver {
    shared: Arc<Shared>,
    address: SocketAddr,
    upstreams: Vec<Candidate>,
    local: Option<LocalZones>,
    key_sources: Vec<KeySource>,
    cache: Mutex<Cache>,
    merger: Merger,
}

impl Resolver {
    /// It serves at `address`.
    pub fn new(shared: Arc<Shared>, address: SocketAddr, servers: Servers) -> Self {
        let candidate = |(upstream, route)| Candidate::new(shared.clone(), upstream, route);
        let upstreams = Vec::from_iter(servers.upstreams.into_iter().map(candidate));
        upstreams[0].forwarder();
        Self {
            address,
            upstreams,
            local: servers.local,
            key_sources: servers.key_sources,
            cache: Mutex::new(Cache::new(shared.options.cache_size)),
            merger: Merger::default(),
            shared,
        }
    }

    async fn reply(&self, bytes: &[u8], over_udp: bool) -> Option<Vec<u8>> {
        let query = match Query::parse(bytes) {
            Ok(query) => Arc::new(query),
            Err(reply) => return reply,
        };
        let answer = (self.merger).once(
            query.cache_key(),
            &self.shared.monitor,
            self.resolve(&query),
        );
        let answer = match answer.await.and_then(|it| adopt(&query, &it)) {
            Ok(answer) => answer,
            Err(error) => return self.refuse(&query, &error),
        };
        self.shared.monitor.count_request(None);
        match over_udp {
            true => query.fit_to_udp(answer),
            false => Some(answer),
        }
    }

    /// The reply to a query for which there is no room at all.
    fn shed(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        Query::parse(bytes).map_or_else(|reply| reply, |query| self.refuse(&query, &Error::Busy))
    }

    fn refuse(&self, query: &Query, error: &Error) -> Option<Vec<u8>> {
        self.shared
            .monitor
            .count_request(Some((error, query.shown_name())));
        let mut reply = query.empty_reply();
        let (code, kind) = match error {
            Error::Denied { policy, .. } => match self.deny_with(policy) {
                DenyWith::Refused => (ResponseCode::Refused, ExtendedError::Blocked),
                DenyWith::Nxdomain => (ResponseCode::NXDomain, ExtendedError::Blocked),
                DenyWith::Null => {
                    reply = reply.with_null_address();
                    (ResponseCode::NoError, ExtendedError::Blocked)
                }
            },
            Error::Busy => (ResponseCode::ServFail, ExtendedError::Other),
            _ => (ResponseCode::ServFail, ExtendedError::NetworkError),
        };
        reply.with_reason(code, kind, &error.to_string())
    }

    fn deny_with(&self, policy: &str) -> DenyWith {
        let mut forwarders = self.upstreams.iter().filter_map(Candidate::started);
        let policy = forwarders.find_map(|it| it.policy(policy)?.policy);
        policy.map(|it| it.deny_with).unwrap_or_default()
    }

    async fn resolve(&self, query: &Arc<Query>) -> Result<Vec<u8>, Error> {
        if let Some(local) = self.local.as_ref().filter(|it| it.covers(query.name())) {
            return local.ask(query, self.address).await;
        }
        let mut upstreams = Vec::from_iter(&self.upstreams);
        upstreams.sort_by_cached_key(|it| it.disfavoured_since());
        let mut result = Err(Error::Closed);
        for upstream in upstreams {
            result = match self.ask(upstream, query).await {
                Err(Error::Rewritten(policy)) => self.ask_instead(upstream, query, policy).await,
                result => result,
            };
            if let (Ok(answer), Some(left)) = (&mut result, upstream.forwarder().period_left()) {
                *answer = answer::ending_within(answer, left.as_secs());
            }
            if let Ok(_) | Err(Error::Denied { .. } | Error::Busy) = result {
                break;
            }
        }
        result
    }

    /// Answers with an alias, and with the answer for the name that the policy gives.
    async fn ask_instead(
        &self,
        upstream: &Candidate,
        query: &Query,
        policy: String,
    ) -> Result<Vec<u8>, Error> {
        let slot = upstream.forwarder().policy(&policy);
        let target = slot.and_then(|it| rewrite::target(it.channel(), query.name()));
        let target = query.about(target.ok_or(Error::PoliciesChanged)?).into();
        match self.ask(upstream, &target).await {
            Ok(answer) => rewrite::aliased(query, target.name(), &answer),
            Err(Error::Rewritten(policy)) => Err(Error::Denied {
                policy,
                reason: "it rewrites the name that another policy answers with".into(),
            }),
            Err(error) => Err(error),
        }
    }

    async fn ask(&self, upstream: &Candidate, query: &Arc<Query>) -> Result<Vec<u8>, Error> {
        // An answer is reused only under the lists that allowed its query.
        let key = |fingerprint| [query.cache_key(), fingerprint].concat();
        let cached = (upstream.forwarder().fingerprint())
            .and_then(|fingerprint| lock(&self.cache).get(&key(fingerprint), Instant::now()));
        self.shared
            .monitor
            .count(|it| it.cache_hits += u64::from(cached.is_some()));
        let answer = match cached {
            Some(answer) => answer,
            None => {
                let reply = upstream.ask(query, &self.key_sources).await?;
                if let Some(fingerprint) = reply.fingerprint {
                    lock(&self.cache).insert(key(fingerprint), reply.first.clone(), Instant::now());
                }
                reply.first
            }
        };
        check_aliases(upstream, query, &answer)
            .await
            .map(|()| answer)
    }
}

fn adopt(query: &Query, answer: &[u8]) -> Result<Vec<u8>, Error> {
    (query.adopt(answer))
        .ok_or_else(|| Error::response("it is ill-formed, or does not answer the question"))
}

/// Withholds an answer that leads to a name which a policy blocks.
async fn check_aliases(upstream: &Candidate, query: &Query, answer: &[u8]) -> Result<(), Error> {
    let answer = Answer::read(answer);
    let aliases = answer
        .iter()
        .flat_map(Answer::aliases)
        .take(MAX_ALIASES + 1);
    let readings = |name| Vec::from_iter(readings(name).map(|it| query.about(it)));
    let aliases = Vec::from_iter(aliases.map(readings));
    match aliases.len() {
        0 => return Ok(()),
        1..=MAX_ALIASES => {}
        _ => {
            return Err(Error::response(format!(
                "it has more than {MAX_ALIASES} aliases"
            )));
        }
    }
    let unlisted = query.about(Name::from_ascii(UNLISTED_NAME).expect("it is a name"));
    match upstream.forwarder().single_out(&aliases, &unlisted).await {
        Err(Error::Denied { policy, reason }) => Err(Error::Denied {
            policy,
            reason: format!("{reason} for a name that the answer leads to"),
        }),
        Err(Error::Rewritten(policy)) => Err(Error::Denied {
            policy,
            reason: "the answer leads to a name that is rewritten".into(),
        }),
        outcome => outcome,
    }
}

/// `name`, then the domains above it that a list can spell. A tracker chooses its alias, and could
/// choose one that no policy can read.
fn readings(name: Name) -> impl Iterator<Item = Name> {
    let is_plain = |label: &&[u8]| label.iter().all(|it| it.is_ascii_graphic() && *it != b'.');
    let plain = name.iter().skip(1).rev().take_while(is_plain).count();
    let above = Vec::from_iter((1..=plain).rev().map(|labels| name.trim_to(labels)));
    std::iter::once(name).chain(above)
}

fn read_at_most(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(limit)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
