//! One connection: what to prove next, and what to do with all that comes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tracing::{debug, warn};

use super::debts::Debts;
use super::dialer::Connection;
use super::flight::{self, Flight};
use super::job::Job;
use super::outlet::Outlet;
use super::task::Task;
use super::worker::Worker;
use crate::link::Event;
use crate::proving::{ProvedPad, Sealer, Terms, prove_burst, prove_openings};
use crate::{Error, Handshake, blocking, lock};

/// Requests that are proved side by side, at most one for each core.
const MAX_BURST: usize = 8;
/// Proofs cost power, so after its last request a connection is kept alive only so often.
const KEEP_ALIVES: u32 = 32;

pub(super) struct Session<'a> {
    worker: &'a mut Worker,
    outlet: Outlet,
    terms: Arc<Terms>,
    sealer: Sealer,
    flight: Flight,
    debts: Debts,
    opening: Task<Vec<u8>>,
    /// Records behind their proofs.
    burst: Task<Vec<u8>>,
    pad: Task<ProvedPad>,
    update: Task<()>,
    started: Instant,
    /// When the opening or the burst began.
    proving_since: Instant,
    /// Of the last record, or a guess from the opening's.
    proof_time: Duration,
    keep_alive: Option<Job>,
    keep_alives_left: u32,
    is_closing: bool,
}

impl<'a> Session<'a> {
    /// Requests that are not answered at the end go back to the worker.
    pub async fn run(worker: &'a mut Worker, connection: Connection) -> Result<(), Error> {
        let Connection {
            link,
            handshake,
            terms,
            offers_http2,
            early,
        } = connection;
        let (shared, now) = (&worker.shared, Instant::now());
        // Many servers answer early data only after Finished.
        let hold = if terms.0.is_empty() || early.is_some() {
            Duration::ZERO
        } else {
            worker.patience.hold()
        };
        let mut flight = Flight::new(handshake.is_http2);
        if let Some(mut job) = early {
            job.is_sent = true;
            flight.add(job);
        }
        let session = Self {
            outlet: Outlet::new(link, handshake.finished.clone(), hold),
            sealer: Sealer::new(
                handshake.opening.key.clone(),
                &terms,
                shared.options.pads,
                offers_http2,
            )?,
            flight,
            debts: Debts::new(shared.monitor.clone()),
            opening: Task::idle(),
            burst: Task::idle(),
            pad: Task::idle(),
            update: Task::idle(),
            started: now,
            proving_since: now,
            proof_time: Duration::ZERO,
            keep_alive: None,
            keep_alives_left: 0,
            is_closing: false,
            terms,
            worker,
        };
        session.live(handshake).await
    }

    async fn live(mut self, handshake: Handshake) -> Result<(), Error> {
        let (shared, terms) = (self.worker.shared.clone(), self.terms.clone());
        let turn = shared.opening_turn.clone().acquire_owned();
        self.opening.start(async move {
            let turn = turn.await;
            blocking(move || {
                let _held = turn;
                prove_openings(&terms, &handshake, &shared.monitor)
            })
            .await
        });
        let result = self.serve().await;
        if result == Err(Error::Closed) {
            self.flight.close().await;
            self.teach();
        }
        for job in std::mem::take(&mut self.flight.jobs).into_iter().rev() {
            self.worker.waiting.push_front(job);
        }
        // The middlebox still takes proofs after the server has gone.
        let _ = self.pay_debts().await;
        result
    }

    async fn serve(&mut self) -> Result<(), Error> {
        self.follow_announcements();
        loop {
            self.start_requests().await?;
            self.start_pad();
            self.show_status();
            if (self.is_closing || self.flight.is_spent) && self.flight.jobs.is_empty() {
                return Ok(());
            }
            let response_due = self.flight.deadline(self.outlet.last_activity);
            let (drip_due, keep_alive_due) = (self.outlet.next_drip(), self.keep_alive_due());
            let takes_jobs = self.worker.waiting.len() < MAX_BURST && !self.is_closing;
            tokio::select! {
                biased;
                event = self.outlet.link.next_event() => match event? {
                    Event::Plaintext(plaintext) => self.receive(&plaintext).await?,
                    Event::Announcement => self.follow_announcements(),
                    Event::KeyUpdate => {
                        debug!("the server asks for new keys, so this connection takes no more requests");
                        self.flight.is_spent = true;
                    }
                },
                frames = self.opening.finished() => {
                    let time = self.proving_since.elapsed();
                    debug!("proved the opening in {time:.0?}");
                    self.proof_time = time / 2;
                    self.outlet.send_frames(&frames?).await?;
                }
                bytes = self.burst.finished() => {
                    self.proof_time = self.proving_since.elapsed();
                    debug!("proved requests in {:.0?}", self.proof_time);
                    self.send_requests(&bytes?).await?;
                }
                payment = self.debts.next_payment() => self.pay(payment?).await?,
                job = self.worker.queue.recv(), if takes_jobs => {
                    self.is_closing |= job.is_none();
                    self.worker.waiting.extend(job);
                }
                // A pad must follow the records that were numbered before it is stored.
                pad = self.pad.finished(), if self.burst.is_idle() => {
                    if let Some(frame) = self.sealer.pads.store(pad?, self.sealer.sequence()) {
                        self.outlet.send_frames(&frame).await?;
                    }
                }
                update = self.update.finished() => match update {
                    Ok(()) => self.follow_announcements(),
                    Err(error) => warn!("{}: {error}", self.worker.server),
                },
                () = reached(drip_due) => self.outlet.drip().await?,
                () = reached(response_due) => return Err(Error::Timeout("the request")),
                () = reached(keep_alive_due) => {
                    self.keep_alives_left -= 1;
                    self.worker.waiting.extend(self.keep_alive.take());
                }
            }
        }
    }

    /// Takes up new lists that the library holds, and has it fetch the others meanwhile.
    fn follow_announcements(&mut self) {
        let announcements = self.outlet.link.announcements().to_vec();
        let Worker {
            shared,
            route,
            server,
            ..
        } = &*self.worker;
        self.is_closing |= announcements.iter().any(|it| it.closing);
        if let Some(terms) = shared.library.terms(&announcements)
            && terms.fingerprint() != self.terms.fingerprint()
        {
            self.terms = self.worker.publish(terms);
        }
        if self.update.is_idle() && !shared.library.is_current(&announcements) {
            let (shared, route, server) = (shared.clone(), route.clone(), server.clone());
            // It outlives the connection, so that no work on a long list is lost.
            let update = tokio::spawn(async move {
                (shared
                    .library
                    .catch_up(&announcements, &route, &server, &shared.monitor))
                .await
            });
            self.update
                .start(async { update.await.map_err(Error::proving)? });
        }
    }

    async fn start_requests(&mut self) -> Result<(), Error> {
        if !self.opening.is_idle()
            || !self.burst.is_idle()
            || self.is_closing
            || self.flight.is_spent
        {
            return Ok(());
        }
        let credit = self
            .terms
            .credit(self.proof_time)
            .saturating_sub(self.debts.len());
        let room = match credit {
            // A proof counts for the oldest record that lacks one.
            0 if self.debts.len() > 0 => 0,
            0 => rayon::current_num_threads().min(MAX_BURST),
            credit => credit,
        };
        let mut records = Vec::new();
        while records.len() < room
            && self.flight.has_room()
            && let Some(mut job) = self.next_allowed().await
        {
            flight::number(&mut job, self.sealer.sequence());
            if self.terms.has_side_inputs() {
                self.outlet.send_records(&[]).await?;
            }
            let bytes = self.flight.add(job);
            let sealed = self
                .sealer
                .seal(&self.terms, &mut self.outlet.link, &bytes)
                .await;
            match sealed {
                Ok(sealed) => records.extend(sealed),
                Err(denial @ Error::Denied { .. }) => {
                    if let Some(job) = self.flight.jobs.pop_back() {
                        job.fail(denial);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        if records.is_empty() {
            return Ok(());
        }
        if credit > 0 || !records.iter().any(|it| it.needs_proof()) {
            let bytes: Vec<u8> = records.iter().flat_map(|it| it.record.clone()).collect();
            records
                .into_iter()
                .for_each(|record| self.debts.add(record));
            self.show_status();
            return self.send_requests(&bytes).await;
        }
        let monitor = self.worker.shared.monitor.clone();
        self.proving_since = Instant::now();
        self.burst
            .start(blocking(move || prove_burst(&records, &monitor)));
        Ok(())
    }

    /// The next waiting request. One that was checked under other lists is checked again.
    async fn next_allowed(&mut self) -> Option<Job> {
        loop {
            let mut job = self.worker.waiting.pop_front()?;
            if job.is_withdrawn() || job.is_probe() {
                continue;
            }
            if job.allowed_by.fingerprint() != self.terms.fingerprint() {
                let (terms, bytes) = (self.terms.clone(), job.request.bytes.clone());
                if let Err(denial) = blocking(move || terms.check(&bytes, None)).await {
                    job.fail(denial);
                    continue;
                }
                job.allowed_by = self.terms.clone();
            }
            return Some(job);
        }
    }

    async fn send_requests(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.flight
            .jobs
            .iter_mut()
            .for_each(|job| job.is_sent = true);
        self.outlet.send_records(bytes).await
    }

    fn start_pad(&mut self) {
        let is_quiet = self.opening.is_idle() && self.flight.jobs.is_empty() && !self.is_closing;
        if is_quiet
            && self.pad.is_idle()
            && let Some(order) = self.sealer.next_pad(&self.terms)
        {
            let monitor = self.worker.shared.monitor.clone();
            let count = move |_: &ProvedPad| monitor.count(|it| it.pad_proofs += 1);
            self.pad
                .start(blocking(move || order.prove().inspect(count)));
        }
    }

    async fn receive(&mut self, plaintext: &[u8]) -> Result<(), Error> {
        // A slow application must not make a proof late.
        if self.flight.jobs.iter().any(Job::is_congested) {
            self.pay_debts().await?;
        }
        self.flight.push(plaintext)?;
        while let Some(job) = self.flight.deliver().await? {
            self.keep_alive = job.keep_alive();
            if !job.is_keep_alive() {
                self.keep_alives_left = KEEP_ALIVES;
                self.worker.note_use();
            }
        }
        self.outlet.last_activity = Instant::now();
        Ok(())
    }

    async fn pay(&mut self, (frames, time): (Vec<u8>, Duration)) -> Result<(), Error> {
        self.proof_time = time;
        self.outlet.send_frames(&frames).await
    }

    async fn pay_debts(&mut self) -> Result<(), Error> {
        while self.debts.len() > 0 {
            let payment = self.debts.next_payment().await?;
            self.pay(payment).await?;
        }
        Ok(())
    }

    fn keep_alive_due(&self) -> Option<Instant> {
        let is_idle = self.flight.jobs.is_empty() && self.worker.waiting.is_empty();
        let is_worth_it = self.keep_alives_left > 0 && !self.terms.0.is_empty();
        self.keep_alive
            .as_ref()
            .filter(|_| is_idle && is_worth_it)?;
        Some(self.outlet.last_activity + self.worker.patience.keep_alive_after(self.proof_time)?)
    }

    /// Notes how long the server waited before it closed.
    fn teach(&mut self) {
        let patience = &mut self.worker.patience;
        if self.outlet.next_drip().is_some() {
            patience.closed_in_handshake(self.started.elapsed());
        } else if self.flight.jobs.iter().all(|job| !job.is_sent) {
            let is_proving = !self.opening.is_idle() || !self.burst.is_idle();
            let is_unused = self.sealer.sequence() <= self.flight.jobs.len() as u64;
            patience
                .closed_in_silence(self.outlet.last_activity.elapsed(), is_proving && is_unused);
        }
    }

    fn show_status(&self) {
        let mut status = lock(&self.worker.status);
        status.state = if self.opening.is_idle() {
            "open"
        } else {
            "proving the opening"
        };
        (status.pads_ready, status.proofs_owed) = (self.sealer.pads.ready(), self.debts.len());
    }
}

async fn reached(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
