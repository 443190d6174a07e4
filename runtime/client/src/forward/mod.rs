//! The requests for one server, over a connection that is opened ahead of need, kept alive and
//! reopened.
//!
//! A [`Forwarder`] puts each request that the policies allow in a queue. A `Connection` takes
//! requests from it, seals and proves them, and delivers their responses. When a connection ends,
//! it returns its unanswered requests to the `Supervisor`, which queues or fails them. While HTTP
//! requests wait, the `Pool` adds connections that take from the same queue.

mod connection;
mod deferred;
mod dialer;
mod finished;
mod in_flight;
mod pool;
mod queue;
mod request;
mod server;
mod supervisor;
mod task;
#[cfg(test)]
mod tests;
mod timeouts;
mod unleased;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

pub(crate) use self::dialer::{Dialed, Dialer};
use self::pool::Pool;
use self::queue::RequestQueue;
pub(crate) use self::request::Parts;
use self::request::{Allowed, QueuedRequest};
use self::server::Negotiated;
pub(crate) use self::server::Server;
use self::supervisor::Supervisor;
use crate::codec::Protocol;
use crate::proving::{PolicySlot, Terms};
use crate::{Error, Route, Shared, Upstream, blocking};

/// When it is dropped, the requests that are under way are finished and the connection is closed.
pub(crate) struct Forwarder<P: Protocol> {
    protocol: Arc<P>,
    server: Arc<Server>,
    queue: Arc<RequestQueue<P>>,
    pool: Pool,
}

/// A response that has begun.
pub(crate) struct Reply<T> {
    pub first: T,
    pub rest: Parts<T>,
    /// Of the terms that first allowed the request, if those are known.
    pub fingerprint: Option<Vec<u8>>,
}

impl<P: Protocol> Forwarder<P> {
    pub fn start(shared: Arc<Shared>, route: Route, upstream: Upstream, protocol: P) -> Self {
        let forwarder = Self {
            protocol: protocol.into(),
            server: Server::new(shared, route, upstream).into(),
            queue: RequestQueue::new().into(),
            pool: Pool::new(),
        };
        let (protocol, server, queue) = (
            forwarder.protocol.clone(),
            forwarder.server.clone(),
            forwarder.queue.clone(),
        );
        tokio::spawn(async move {
            let supervisor = || Supervisor::new(protocol.clone(), server.clone(), queue.clone());
            // Without a supervisor nothing is answered, and the status would not say so.
            while tokio::spawn(supervisor().run())
                .await
                .is_err_and(|it| it.is_panic())
            {
                server.report("the client has met a fault of its own, and connects again".into());
                sleep(Duration::from_secs(1)).await;
            }
        });
        forwarder
    }

    /// It shows in the status until a request is answered.
    pub fn report(&self, error: &Error) {
        self.server.report(error.to_string());
    }

    /// Fails if a policy of the latest connection denies one of `requests`, and not just because
    /// it denies all that it does not list, as it then would the `ordinary` one. Each request
    /// comes in several forms, and the first that a policy can read counts.
    pub async fn single_out(
        &self,
        requests: &[Vec<P::Request>],
        ordinary: &P::Request,
    ) -> Result<(), Error> {
        let Some(Negotiated { terms, .. }) = self.server.negotiated() else {
            return Ok(());
        };
        let encode = |request| {
            (self.protocol.codec(false, terms.edition())).encode(request, terms.max_record())
        };
        let ordinary = encode(ordinary)?;
        let requests = Vec::from_iter(
            requests
                .iter()
                .map(|forms| Vec::from_iter(forms.iter().flat_map(encode))),
        );
        blocking(move || {
            requests.iter().try_for_each(|forms| {
                terms.single_out(
                    &Vec::from_iter(forms.iter().map(|it| &it.bytes()[..])),
                    ordinary.bytes(),
                )
            })
        })
        .await
    }

    /// Of the terms of the latest connection, unless there has been none or they are outdated.
    pub fn fingerprint(&self) -> Option<Vec<u8>> {
        let negotiated = self.server.negotiated().filter(|it| !it.is_outdated())?;
        Some(negotiated.terms.fingerprint())
    }

    /// That policy of the latest connection.
    pub fn policy(&self, name: &str) -> Option<PolicySlot> {
        let terms = self.server.negotiated()?.terms;
        terms
            .policies()
            .find(|it| it.bundle.manifest().name == name)
    }

    /// For how long the latest connection's policies surely stay, if the time can change them.
    pub fn period_left(&self) -> Option<Duration> {
        Some(self.server.negotiated()?.period_end?.left())
    }

    /// Those of the latest connection. If there has been none, it waits for one.
    pub async fn terms(&self) -> Result<Arc<Terms>, Error> {
        self.server.terms().await
    }

    /// Fails unless the response begins by `deadline`, or an upload does, which then takes as
    /// long as it needs. Dropping the future cancels the request.
    ///
    /// A request that is late or cancelled is neither proved nor sent, unless it is sealed already.
    pub async fn send(
        &self,
        request: Arc<P::Request>,
        deadline: Instant,
    ) -> Result<Reply<P::Part>, Error> {
        let has_upload = P::upload(&request).is_some();
        tokio::select! {
            biased;
            reply = self.queue_and_wait(request, deadline) => reply,
            () = sleep_until(deadline), if !has_upload => Err(Error::Timeout(P::NOUN)),
            never = self.add_connections(), if !P::IS_PERISHABLE => match never {},
        }
    }

    async fn add_connections(&self) -> Infallible {
        sleep(pool::FIRST_WAIT).await;
        // The first connection fetches the bundles for all.
        self.server.first_negotiated().await;
        loop {
            if !self.queue.is_empty()
                && let Some(place) = self.pool.grow()
            {
                let server = self.server.sibling().into();
                let supervisor = Supervisor::new(self.protocol.clone(), server, self.queue.clone());
                tokio::spawn(async move {
                    supervisor.run_extra().await;
                    drop(place);
                });
            }
            sleep(pool::STANDSTILL).await;
        }
    }

    async fn queue_and_wait(
        &self,
        request: Arc<P::Request>,
        deadline: Instant,
    ) -> Result<Reply<P::Part>, Error> {
        let (mut queued, mut parts) = QueuedRequest::new(request.clone(), deadline);
        queued.counted = Some(self.pool.count_request().into());
        let negotiated = match self.server.negotiated() {
            // The connection that takes it judges it.
            Some(negotiated) if negotiated.is_outdated() => {
                self.queue.push(queued).map(|()| None)?
            }
            Some(negotiated) => {
                queued.allowed = Some(self.admit(&request, &negotiated).await?);
                self.queue.push(queued)?;
                Some(negotiated)
            }
            // Being in the queue makes the supervisor dial, and tell this request if that fails.
            None => {
                self.queue.push(queued)?;
                let negotiated = tokio::select! {
                    biased;
                    negotiated = self.server.first_negotiated() => negotiated,
                    failure = parts.next() => return Err(failure.err().unwrap_or(Error::Closed)),
                };
                self.admit(&request, &negotiated).await?;
                Some(negotiated)
            }
        };
        let first = parts.next().await?;
        self.pool.note_response();
        Ok(Reply {
            first,
            rest: parts,
            fingerprint: negotiated.map(|it| it.terms.fingerprint()),
        })
    }

    /// Encodes and checks a request for the latest connection, so that a denial waits for no
    /// connection and no proof. A connection sends those bytes, or else checks its own.
    async fn admit(&self, request: &P::Request, negotiated: &Negotiated) -> Result<Allowed, Error> {
        let Negotiated {
            terms, is_http2, ..
        } = negotiated;
        let encode = |is_http2| {
            (self.protocol.codec(is_http2, terms.edition())).encode(request, terms.max_record())
        };
        let mut encoded = encode(*is_http2)?;
        if *is_http2 && terms.needs_http1(encoded.bytes().len()) {
            encoded = encode(false)?;
        }
        Allowed::check(encoded, terms.clone()).await
    }
}

impl<P: Protocol> Drop for Forwarder<P> {
    fn drop(&mut self) {
        self.queue.close();
    }
}
