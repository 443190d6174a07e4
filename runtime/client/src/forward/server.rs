//! One server: the way to it, and what its connections have made known.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::{Notify, watch};
use tracing::{info, warn};

use crate::library::{Announced, PeriodEnd};
use crate::proving::{PolicySlot, Terms, Usage};
use crate::status::{Network, PolicyStatus, UpstreamStatus};
use crate::{Error, Route, Shared, Upstream, lock};

/// What decides a request's bytes and its verdict.
#[derive(Clone)]
pub(super) struct Negotiated {
    pub terms: Arc<Terms>,
    pub is_http2: bool,
    pub period_end: Option<PeriodEnd>,
}

impl Negotiated {
    /// Whether the next connection may have other policies.
    pub fn is_outdated(&self) -> bool {
        self.period_end.is_some_and(|it| it.left().is_zero())
    }
}

pub(crate) struct Server {
    pub(super) shared: Arc<Shared>,
    pub(super) route: Route,
    pub(super) upstream: Upstream,
    status: Arc<Mutex<UpstreamStatus>>,
    negotiated: watch::Sender<Option<Negotiated>>,
    /// Why the latest attempt to connect failed.
    failure: watch::Sender<Error>,
    /// Someone waits to learn the terms.
    inquiry: Notify,
}

impl Server {
    pub fn new(shared: Arc<Shared>, route: Route, upstream: Upstream) -> Self {
        Self {
            status: shared.monitor.add_upstream(upstream.to_string()),
            negotiated: watch::Sender::new(None),
            failure: watch::Sender::new(Error::Closed),
            inquiry: Notify::new(),
            shared,
            route,
            upstream,
        }
    }

    /// The same server, for a further connection with a status of its own.
    pub(super) fn sibling(&self) -> Self {
        Self {
            negotiated: self.negotiated.clone(),
            ..Self::new(
                self.shared.clone(),
                self.route.clone(),
                self.upstream.clone(),
            )
        }
    }

    /// Those of the latest connection. If there has been none, or they are outdated, it has one made.
    pub(super) async fn terms(&self) -> Result<Arc<Terms>, Error> {
        let (mut failure, mut changes) = (self.failure.subscribe(), self.negotiated.subscribe());
        if let Some(negotiated) = self.negotiated().filter(|it| !it.is_outdated()) {
            return Ok(negotiated.terms);
        }
        self.inquiry.notify_one();
        tokio::select! {
            biased;
            _ = changes.changed() => Ok(self.first_negotiated().await.terms),
            _ = failure.changed() => Err(failure.borrow().clone()),
        }
    }

    /// Ends when [`Self::terms`] needs a connection.
    pub(super) async fn inquiry(&self) {
        loop {
            self.inquiry.notified().await;
            if self.failure.receiver_count() > 0 {
                return;
            }
        }
    }

    pub(super) fn note_failure(&self, error: &Error) {
        self.failure.send_replace(error.clone());
    }

    pub(super) fn status(&self) -> MutexGuard<'_, UpstreamStatus> {
        lock(&self.status)
    }

    /// It shows in the status until a request is answered. The same failure is logged once.
    pub(super) fn report(&self, text: String) {
        let earlier = self.status().error.replace(text.clone());
        if earlier.as_ref() != Some(&text) {
            warn!("{}: {text}", self.upstream);
        }
    }

    /// By the latest connection.
    pub(super) fn negotiated(&self) -> Option<Negotiated> {
        self.negotiated.borrow().clone()
    }

    pub(super) async fn first_negotiated(&self) -> Negotiated {
        let mut changes = self.negotiated.subscribe();
        loop {
            if let Some(negotiated) = self.negotiated() {
                return negotiated;
            }
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn publish(&self, terms: Arc<Terms>, is_http2: bool, period_end: Option<PeriodEnd>) {
        self.status().policies = terms.policies().map(describe).collect();
        self.show(terms.clone(), true);
        let is_plain = terms.0.is_empty();
        let earlier = (self.negotiated).send_replace(Some(Negotiated {
            terms,
            is_http2,
            period_end,
        }));
        if is_plain && earlier.is_none_or(|it| !it.terms.0.is_empty()) {
            info!(
                "{}: no middlebox asks for proofs, so this is plain TLS",
                self.upstream
            );
        }
    }

    /// On the device's page.
    pub(super) fn show(&self, terms: Arc<Terms>, is_accepted: bool) {
        let via = self.route.middlebox().map(str::to_owned);
        self.status().network = Some(Network {
            via,
            terms,
            is_accepted,
            is_pinned: self.shared.library.has_pins(),
        });
    }

    /// Fetches the bundles and lists that the library lacks.
    pub(super) async fn catch_up(&self, announced: &Announced) -> Result<(), Error> {
        let Shared {
            library, monitor, ..
        } = &*self.shared;
        (library.catch_up(announced, &self.route, &self.upstream, monitor)).await
    }

    /// Fetches the proving keys that such a connection lacks.
    pub(super) async fn fetch_keys(
        &self,
        announced: &Announced,
        usage: Usage,
    ) -> Result<(), Error> {
        let Shared {
            library, monitor, ..
        } = &*self.shared;
        (library.fetch_keys(announced, usage, &self.route, &self.upstream, monitor)).await
    }
}

fn describe(policy: PolicySlot) -> PolicyStatus {
    let manifest = policy.bundle.manifest();
    PolicyStatus {
        name: manifest.name.clone(),
        hop: policy.hop,
        backend: manifest.backend.clone(),
        list_version: manifest.list_version,
        policy_digest: manifest.policy_digest().to_string(),
    }
}
