//! Runs a server's connections in turn, and decides what the end of one means for the requests.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::debug;

use super::connection::{Connection, Ended, Role};
use super::dialer::{Dialed, Dialer};
use super::queue::RequestQueue;
use super::request::{Progress, QueuedRequest};
use super::server::Server;
use super::timeouts::ServerTimeouts;
use crate::Error;
use crate::codec::Protocol;
use crate::status::ConnectionState;

/// Connections that one request may try.
const ATTEMPTS: u32 = 3;
/// Proofs cost power, so after the last request only so many connections are opened.
const SPARE_OPENINGS: u32 = 3;

pub(super) struct Supervisor<P: Protocol> {
    protocol: Arc<P>,
    server: Arc<Server>,
    queue: Arc<RequestQueue<P>>,
    dialer: Dialer,
    timeouts: ServerTimeouts,
}

impl<P: Protocol> Supervisor<P> {
    pub fn new(protocol: Arc<P>, server: Arc<Server>, queue: Arc<RequestQueue<P>>) -> Self {
        Self {
            dialer: Dialer::new(server.clone(), protocol.offers_http2()),
            timeouts: ServerTimeouts::default(),
            protocol,
            server,
            queue,
        }
    }

    pub async fn run(mut self) {
        let (mut pause, mut spare_openings) = (Duration::ZERO, SPARE_OPENINGS + 1);
        loop {
            if self.queue.is_empty() {
                let wait = if spare_openings == 0 {
                    Duration::MAX
                } else {
                    pause
                };
                let work = async {
                    tokio::select! {
                        has_work = self.queue.has_work() => has_work,
                        () = self.server.inquiry() => true,
                    }
                };
                match timeout(wait, work).await {
                    Ok(false) => return,
                    Ok(true) => {}
                    Err(_) => spare_openings -= 1,
                }
            }
            let start = Instant::now();
            self.server.status().state = ConnectionState::Connecting;
            let ended = self.connect_and_serve().await;
            if ended.has_answered {
                spare_openings = SPARE_OPENINGS;
            }
            self.settle(ended);
            // Back off from a server that keeps no connection for long.
            let wasted = SPARE_OPENINGS.saturating_sub(spare_openings);
            pause = Duration::from_secs(4u64.pow(wasted) - 1).saturating_sub(start.elapsed());
        }
    }

    /// Runs one connection beside the server's first, until it is idle. If it cannot be made, the
    /// requests go on waiting for the others.
    pub async fn run_extra(mut self) {
        drop(self.server.shared.opening_turn.acquire().await);
        if self.queue.is_empty() {
            return;
        }
        match self.dialer.dial().await {
            Ok(dialed) => {
                let ended = self.serve(dialed, None, Role::Extra).await;
                match ended.error {
                    Some(error) => self.retry_or_fail(ended.unanswered, error, false),
                    None => self.queue.put_back(ended.unanswered.into_iter()),
                }
            }
            Err(error) => debug!("{}: {error}", self.server.upstream),
        }
    }

    async fn connect_and_serve(&mut self) -> Ended<P> {
        // A handshake must not age behind another connection's opening.
        drop(self.server.shared.opening_turn.acquire().await);
        let mut first = self.queue.pop_oldest();
        let dialed = self.dialer.dial_with(first.as_ref()).await;
        let took_early_data = dialed.as_ref().is_ok_and(|it| it.handshake.took_early_data);
        let early = first.take_if(|_| took_early_data);
        self.queue.put_back(first.into_iter());
        match dialed {
            Ok(dialed) => self.serve(dialed, early, Role::First).await,
            Err(error) => {
                self.server.note_failure(&error);
                Ended::at_once(error, Vec::new())
            }
        }
    }

    async fn serve(&self, dialed: Dialed, early: Option<QueuedRequest<P>>, role: Role) -> Ended<P> {
        let codec = (self.protocol).codec(dialed.handshake.is_http2, dialed.terms.edition());
        let (server, queue) = (&self.server, &self.queue);
        Connection::run(server, queue, codec, self.timeouts, dialed, early, role).await
    }

    fn settle(&mut self, ended: Ended<P>) {
        if let Some(close) = ended.server_close {
            self.timeouts.learn(close);
        }
        let earlier_stalls = if ended.has_answered {
            0
        } else {
            self.timeouts.stalls
        };
        self.timeouts.stalls = earlier_stalls.saturating_add(ended.has_stalled.into());
        if ended.has_stalled {
            debug!(
                "{}: the server is silent, so its connection is set aside",
                self.server.upstream
            );
        }
        if ended.has_stalled || ended.error.is_some() {
            self.queue.forgive_backlog();
        }
        let mut requests = ended.unanswered;
        match ended.error {
            None => self.queue.put_back(requests.into_iter()),
            Some(error) => {
                let suspect = (requests.first_mut())
                    .filter(|it| P::IS_PERISHABLE && it.progress != Progress::Unsent)
                    .filter(|_| error.may_lie_with_the_query());
                let has_suspect = suspect.map(|it| it.is_suspect = true).is_some();
                // Those behind lose an attempt too, unless connections are getting work done.
                if !has_suspect && (!error.is_transient() || !ended.has_answered) {
                    requests.extend(self.queue.take_all());
                }
                self.retry_or_fail(requests, error, has_suspect);
            }
        }
        let mut status = self.server.status();
        (status.state, status.pads_ready, status.proofs_owed) = (ConnectionState::Closed, 0, 0);
    }

    fn retry_or_fail(&self, requests: Vec<QueuedRequest<P>>, error: Error, has_suspect: bool) {
        let is_transient = error.is_transient() || has_suspect;
        if is_transient {
            debug!("{}: {error}", self.server.upstream);
        }
        let (mut retried, mut failed) = (Vec::new(), Vec::new());
        for mut request in requests {
            request.attempts += u32::from(request.is_suspect || !has_suspect);
            if is_transient && request.may_repeat() && request.attempts < ATTEMPTS {
                request.progress = Progress::Unsent;
                retried.push(request);
            } else if error == Error::Closed && request.progress == Progress::Unsent {
                failed.push((request, Error::Impatient));
            } else {
                failed.push((request, error.clone()));
            }
        }
        self.queue.put_back(retried.into_iter());
        // The status and the log have the cause before any application hears of it.
        let last_cause = failed.last().map(|(_, cause)| cause);
        if let Some(cause) = last_cause.or((!is_transient).then_some(&error))
            && !has_suspect
        {
            self.server.report(cause.to_string());
        }
        for (request, cause) in failed {
            request.fail(cause);
        }
    }
}
