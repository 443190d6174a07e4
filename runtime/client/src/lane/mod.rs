//! The requests for one server, over a connection that is opened ahead of need, kept alive and
//! reopened.

mod debts;
mod dialer;
mod flight;
mod http2;
mod job;
mod outlet;
mod patience;
mod session;
mod task;
mod worker;

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use self::job::Job;
pub(crate) use self::job::{Repeat, Request, Response};
use self::worker::Worker;
use crate::proving::Terms;
use crate::{Error, Route, Shared, Upstream, blocking};

const QUEUE_LEN: usize = 256;

/// A handle. The lane ends when the last is dropped.
#[derive(Clone)]
pub(crate) struct Lane {
    queue: mpsc::Sender<Job>,
    terms: watch::Receiver<Option<Arc<Terms>>>,
}

impl Lane {
    /// With `http2`, every request must have its form for that.
    pub fn start(shared: Arc<Shared>, route: Route, server: Upstream, http2: bool) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE_LEN);
        let (publisher, terms) = watch::channel(None);
        tokio::spawn(Worker::new(shared, route, server, http2, jobs, publisher).run());
        Self { queue, terms }
    }

    /// What the latest connection was told. Only before the first does this wait.
    pub async fn terms(&self) -> Result<Arc<Terms>, Error> {
        let mut terms = self.terms.clone();
        if terms.borrow_and_update().is_none() {
            let (probe, mut failure) = Job::probe();
            self.queue.try_send(probe).map_err(|_| Error::Busy)?;
            tokio::select! {
                biased;
                _ = terms.changed() => {}
                failure = failure.next() => drop(failure?),
            }
        }
        let terms = terms.borrow().clone();
        terms.ok_or(Error::Closed)
    }

    /// A request that `terms` deny goes no further, and opens no connection.
    pub async fn send(&self, request: Request, terms: Arc<Terms>) -> Result<Response, Error> {
        let (job, response) = Job::new(request, terms);
        let check = move || job.allowed_by.check(&job.request.bytes, None).map(|()| job);
        let job = blocking(check).await?;
        self.queue.try_send(job).map_err(|_| Error::Busy)?;
        Ok(response)
    }
}
