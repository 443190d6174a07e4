//! One of the upstreams, and how it has fared.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use hickory_proto::rr::Name;

use super::Query;
use super::renewal::{KeySource, Renewal};
use crate::codec::Dns;
use crate::forward::{Forwarder, Reply};
use crate::{Error, Route, Shared, Upstream, lock};

/// For a query's whole way to one upstream, with a first fetch of the bundle.
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an upstream that failed is asked only after the others.
const DISFAVOUR: Duration = Duration::from_secs(300);
/// When so many names fail with no answer between them, the upstream is to blame.
const BAD_NAMES: usize = 3;

#[derive(Default)]
struct Record {
    failed: Option<Instant>,
    bad_names: HashSet<Name>,
}

pub(super) struct Candidate {
    shared: Arc<Shared>,
    upstream: Upstream,
    route: Route,
    /// Started at first need, so that a spare upstream costs no proofs.
    forwarder: OnceLock<Forwarder<Dns>>,
    renewal: Option<Renewal>,
    record: Mutex<Record>,
}

impl Candidate {
    pub fn new(shared: Arc<Shared>, upstream: Upstream, route: Route) -> Self {
        Self {
            renewal: Renewal::of(&upstream, &route),
            shared,
            upstream,
            route,
            forwarder: OnceLock::new(),
            record: Mutex::default(),
        }
    }

    pub fn forwarder(&self) -> &Forwarder<Dns> {
        self.forwarder.get_or_init(|| {
            let protocol = Dns::new(&self.upstream, &self.shared.options);
            let (route, upstream) = (self.route.clone(), self.upstream.clone());
            Forwarder::start(self.shared.clone(), route, upstream, protocol)
        })
    }

    pub fn started(&self) -> Option<&Forwarder<Dns>> {
        self.forwarder.get()
    }

    /// When it failed, if that still counts against it.
    pub fn disfavoured_since(&self) -> Option<Instant> {
        lock(&self.record)
            .failed
            .filter(|at| at.elapsed() < DISFAVOUR)
    }

    /// Gives a well-formed answer to this query.
    pub async fn ask(
        &self,
        query: &Arc<Query>,
        sources: &[KeySource],
    ) -> Result<Reply<Vec<u8>>, Error> {
        let start = tokio::time::Instant::now();
        let send = || self.forwarder().send(query.clone(), start + QUERY_TIMEOUT);
        let mut outcome = send().await;
        if let (Err(Error::StaleKey(status)), Some(renewal)) = (&outcome, &self.renewal) {
            outcome = match renewal.renew(start, *status, sources, &self.shared).await {
                Ok(()) => send().await,
                Err(error) => Err(error),
            };
        }
        let outcome = outcome.and_then(|reply| super::adopt(query, &reply.first).map(|_| reply));
        self.note(query.name(), outcome.as_ref().err());
        outcome
    }

    fn note(&self, name: &Name, error: Option<&Error>) {
        let mut record = lock(&self.record);
        let error = match error {
            None => return record.bad_names.clear(),
            Some(error) if error.is_denial() || *error == Error::Busy => return,
            Some(error) => error,
        };
        if error.may_lie_with_the_query() && record.bad_names.len() < BAD_NAMES {
            record.bad_names.insert(name.clone());
        }
        if !error.may_lie_with_the_query() || record.bad_names.len() >= BAD_NAMES {
            record.failed = Some(Instant::now());
            drop(record);
            self.forwarder().report(error);
        }
    }
}
