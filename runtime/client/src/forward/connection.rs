//! One connection: what to prove next, and what to do with all that comes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tracing::{debug, warn};
use zkmbc_statement::Cipher;

use super::deferred::DeferredProofs;
use super::dialer::Dialed;
use super::finished::HeldFinished;
use super::in_flight::{Done, InFlight};
use super::queue::RequestQueue;
use super::request::{Allowed, QueuedRequest};
use super::server::Server;
use super::task::Task;
use super::timeouts::{ServerClose, ServerTimeouts};
use super::unleased::Unleased;
use crate::codec::{Codec, Encoded, Protocol, Repeat};
use crate::link::Event;
use crate::proving::{
    Correlations, ProvedPad, Reserve, Sealed, Sealer, Terms, openings, prove_burst, prove_openings,
};
use crate::status::ConnectionState;
use crate::{Error, Link, blocking};

/// Requests that are proved side by side, at most one for each core.
const MAX_BURST: usize = 8;
/// A connection that ends in the middle of making correlations loses its association, so it makes
/// a reserve only after so long a rest.
const REST: Duration = Duration::from_millis(10);
const RESERVE_RECORDS: usize = 2;
/// For correlations, while a proof needs them.
const MAX_WAIT: Duration = Duration::from_secs(25);
/// Proofs cost power, so after its last request a connection is kept alive only so often.
const KEEP_ALIVES: u32 = 32;

/// What a connection leaves to its owner.
pub(super) struct Ended<P: Protocol> {
    /// `None` if the client closed it in good order.
    pub error: Option<Error>,
    pub unanswered: Vec<QueuedRequest<P>>,
    /// Whether an application got a response.
    pub has_answered: bool,
    pub server_close: Option<ServerClose>,
    /// It was set aside, because the server had fallen silent.
    pub has_stalled: bool,
}

impl<P: Protocol> Ended<P> {
    pub fn at_once(error: Error, unanswered: Vec<QueuedRequest<P>>) -> Self {
        Self {
            error: Some(error),
            unanswered,
            has_answered: false,
            server_close: None,
            has_stalled: false,
        }
    }
}

pub(super) struct Connection<P: Protocol> {
    server: Arc<Server>,
    terms: Arc<Terms>,
    cipher: Cipher,
    is_http2: bool,
    timeouts: ServerTimeouts,

    in_flight: InFlight<P>,
    sealer: Sealer,
    finished: HeldFinished,
    link: Link,
    correlations: Correlations,

    unleased: Unleased,
    opening: Task<Vec<u8>>,
    /// Records behind their proofs.
    burst: Task<Vec<u8>>,
    deferred: DeferredProofs,
    pad: Task<ProvedPad>,
    update: Task<()>,
    /// Ends when a middlebox that this connection goes around is back.
    search: Task<()>,

    started: Instant,
    /// When the server last heard or said something.
    last_activity: Instant,
    last_heard: Instant,
    opening_time: Duration,
    /// When the opening or the burst began.
    proving_since: Instant,
    /// Of the last record, or a guess from the opening's.
    proof_time: Duration,

    keep_alive: Option<Arc<P::Request>>,
    keep_alives_left: u32,
    has_answered: bool,
    /// It takes no more requests, and ends when those in flight are answered.
    is_closing: bool,
    /// The request that this connection took, and could not seal.
    unsealed: Option<QueuedRequest<P>>,
}

impl<P: Protocol> Connection<P> {
    /// Serves `queue` until the connection ends. The server has taken `early` as early data.
    pub async fn run(
        server: &Arc<Server>,
        queue: &RequestQueue<P>,
        codec: Box<dyn Codec<P>>,
        timeouts: ServerTimeouts,
        dialed: Dialed,
        early: Option<QueuedRequest<P>>,
    ) -> Ended<P> {
        let Dialed {
            link,
            handshake,
            terms,
            offered_http2,
        } = dialed;
        server.publish(terms.clone(), handshake.is_http2);
        // Many servers answer early data only after Finished.
        let hold = if terms.0.is_empty() || early.is_some() {
            Duration::ZERO
        } else {
            timeouts.hold()
        };
        let mut in_flight = InFlight::new(codec);
        if let Some(request) = early
            && let Some(encoded) = request.allowed.as_ref().map(|it| it.encoded().clone())
        {
            in_flight.add(request, &encoded);
            in_flight.mark_sent();
        }
        let (key, shared) = (handshake.opening.key.clone(), &server.shared);
        let parts =
            Sealer::new(key, &terms, shared.options.pads, offered_http2).and_then(|sealer| {
                let correlations = Correlations::start(&shared.associations, &terms, &link)?;
                Ok((sealer, openings(&terms, &handshake)?, correlations))
            });
        let (sealer, openings, (correlations, names)) = match parts {
            Ok(parts) => parts,
            Err(error) => return Ended::at_once(error, in_flight.take_unanswered()),
        };
        let now = Instant::now();
        let mut connection = Self {
            server: server.clone(),
            unleased: Unleased::new(openings, terms.withholds_refills()),
            terms,
            cipher: handshake.opening.public.cipher,
            is_http2: handshake.is_http2,
            timeouts,
            in_flight,
            sealer,
            finished: HeldFinished::new(handshake.finished.clone(), now + hold),
            link,
            correlations,
            opening: Task::idle(),
            burst: Task::idle(),
            deferred: DeferredProofs::new(shared.monitor.clone()),
            pad: Task::idle(),
            update: Task::idle(),
            search: Task::idle(),
            started: now,
            last_activity: now,
            last_heard: now,
            opening_time: Duration::ZERO,
            proving_since: now,
            proof_time: Duration::ZERO,
            keep_alive: None,
            keep_alives_left: 0,
            has_answered: false,
            is_closing: false,
            unsealed: None,
        };
        let result = connection.serve(queue, names).await;
        connection.end(result.err()).await
    }

    /// `names` are the frames that name its associations. It succeeds with requests in flight
    /// only if it has stalled.
    async fn serve(&mut self, queue: &RequestQueue<P>, names: Vec<u8>) -> Result<(), Error> {
        self.follow_announcements();
        if self.link.is_bypass() {
            let route = self.server.route.clone();
            self.search.start(async move {
                route.middlebox_returns().await;
                Ok(())
            });
        }
        self.send_association_frames(names).await?;
        loop {
            self.is_closing |= self.in_flight.is_spent();
            if self.is_closing && self.in_flight.is_empty() {
                return Ok(());
            }
            self.start_proofs(!queue.is_empty()).await?;
            let has_room = self.room() > 0;
            let is_idle = has_room && self.in_flight.is_empty() && queue.is_empty();
            if is_idle {
                self.start_pad();
            }
            self.show_status();
            let drip_due = self.finished.drip_due(self.last_activity);
            let response_due = (self.in_flight.waits_since()).map(|since| match P::IS_PERISHABLE {
                true => since + P::MAX_SILENCE,
                false => self.last_activity + P::MAX_SILENCE,
            });
            let is_blocking = !has_room && !queue.is_empty();
            let stall_due = self.stall_due(is_blocking);
            let correlations_due =
                (self.awaits_correlations()).then(|| self.proving_since + MAX_WAIT);
            let reserve_due = (is_idle && self.correlations.is_short_of(RESERVE_RECORDS))
                .then(|| self.last_activity + REST);
            let keep_alive_due = self.keep_alive_due().filter(|_| is_idle);
            tokio::select! {
                biased;
                event = self.link.next_event() => match event? {
                    Event::Plaintext(plaintext) => self.receive(&plaintext, queue).await?,
                    Event::Announcement => self.follow_announcements(),
                    Event::Association(hop, frame) => self.correlations.receive(hop, frame)?,
                    Event::KeyUpdate => {
                        debug!("the server asks for new keys, so this connection takes no more requests");
                        self.is_closing = true;
                    }
                },
                frames = self.correlations.next_frames() => self.send_association_frames(frames?).await?,
                frames = self.opening.finished() => {
                    self.correlations.note_sent();
                    let time = self.proving_since.elapsed();
                    debug!("proved the opening in {time:.0?}");
                    (self.opening_time, self.proof_time) = (time, time / 2);
                    self.send_frames(frames?).await?;
                }
                records = self.burst.finished() => {
                    self.correlations.note_sent();
                    self.proof_time = self.proving_since.elapsed();
                    debug!("proved requests in {:.0?}", self.proof_time);
                    self.send_requests(records?).await?;
                }
                proof = self.deferred.next_proof() => self.send_deferred(proof?).await?,
                request = queue.next(), if has_room => self.start_burst(request, queue).await?,
                true = queue.has_work(), if P::IS_PERISHABLE && !has_room && !is_blocking => {}
                _ = self.search.finished() => self.is_closing = true,
                () = queue.ended(), if !self.is_closing => self.is_closing = true,
                // A pad must follow the records that were numbered before it is stored.
                pad = self.pad.finished(), if self.burst.is_idle() => {
                    if let Some(frame) = self.sealer.pads.store(pad?, self.sealer.sequence()) {
                        self.send_frames(frame).await?;
                    }
                }
                update = self.update.finished() => match update {
                    Ok(()) => self.follow_announcements(),
                    Err(error) => warn!("{}: {error}", self.server.upstream),
                },
                () = reached(drip_due) => {
                    let bytes = self.finished.drip(Instant::now());
                    self.send_to_server(&bytes).await?;
                }
                () = reached(reserve_due) => {
                    let frames = self.correlations.requests(&[], Reserve::Records(RESERVE_RECORDS));
                    self.send_association_frames(frames).await?;
                }
                () = reached(correlations_due) => return Err(Error::Timeout("a question to the middlebox")),
                () = reached(stall_due) => return Ok(()),
                () = reached(response_due) => self.give_up_oldest()?,
                () = reached(keep_alive_due) => if let Some(content) = self.keep_alive.take() {
                    self.keep_alives_left -= 1;
                    self.start_burst(QueuedRequest::keep_alive(content), queue).await?;
                },
            }
        }
    }

    async fn end(mut self, error: Option<Error>) -> Ended<P> {
        let mut server_close = None;
        if error == Some(Error::Closed) {
            if let Some(request) = self.in_flight.deliver_close().await {
                self.note_answered(request);
            }
            server_close = self.server_close();
        }
        // The middlebox still takes proofs after the server has gone.
        let _ = self.send_all_deferred().await;
        let has_stalled = error.is_none() && !self.in_flight.is_empty();
        let mut unanswered = match has_stalled {
            true => self.in_flight.set_aside(self.link),
            false => self.in_flight.take_unanswered(),
        };
        unanswered.extend(self.unsealed);
        unanswered.retain(|it| !it.is_keep_alive());
        Ended {
            error,
            unanswered,
            has_answered: self.has_answered,
            server_close,
            has_stalled,
        }
    }

    /// When to set a silent connection aside. `is_blocking` tells that requests wait for room on it.
    fn stall_due(&self, is_blocking: bool) -> Option<Instant> {
        let since = self.in_flight.waits_since()?.max(self.last_heard);
        if !P::IS_PERISHABLE || self.is_proving() || self.deferred.len() > 0 {
            return None;
        }
        let opening_time = if self.has_answered {
            Duration::ZERO
        } else {
            self.opening_time
        };
        let patience = self
            .timeouts
            .patience(4 * self.proof_time + 2 * opening_time);
        let mut may_go_again = self.in_flight.requests().map(|it| !it.is_suspect);
        let oldest_may = may_go_again.next()?;
        match is_blocking || may_go_again.any(|it| it) {
            true => Some(since + patience),
            false => oldest_may.then(|| since + 2 * patience),
        }
    }

    fn give_up_oldest(&mut self) -> Result<(), Error> {
        if !P::IS_PERISHABLE {
            return Err(Error::Timeout(P::NOUN));
        }
        self.is_closing |= self.in_flight.waits_since() >= Some(self.last_heard);
        self.in_flight.abandon_oldest();
        Ok(())
    }

    fn is_opening(&self) -> bool {
        self.unleased.has_openings() || !self.opening.is_idle()
    }

    fn is_proving(&self) -> bool {
        self.is_opening() || self.unleased.has_records() || !self.burst.is_idle()
    }

    fn awaits_correlations(&self) -> bool {
        self.is_proving() && self.opening.is_idle() && self.burst.is_idle()
    }

    /// Starts on what has its correlations, and asks for those that are short.
    async fn start_proofs(&mut self, has_requests: bool) -> Result<(), Error> {
        if let Some(openings) = self.unleased.take_openings(&mut self.correlations)? {
            self.start_opening(openings);
        }
        if self.burst.is_idle()
            && let burst = self.unleased.take_records(&mut self.correlations)?
            && !burst.is_empty()
        {
            let monitor = self.server.shared.monitor.clone();
            self.proving_since = Instant::now();
            self.burst
                .start(blocking(move || prove_burst(burst, &monitor)));
        }
        let reserve = match has_requests && self.is_proving() {
            true if self.is_opening() => Reserve::Records(1),
            true => Reserve::Round,
            false => Reserve::Records(0),
        };
        let frames = self.correlations.requests(&self.unleased.needs()?, reserve);
        self.send_association_frames(frames).await
    }

    fn start_opening(&mut self, openings: Sealed) {
        let (shared, terms, cipher) = (self.server.shared.clone(), self.terms.clone(), self.cipher);
        self.opening.start(async move {
            let turn = shared.opening_turn.clone().acquire_owned().await;
            blocking(move || {
                let _held = turn;
                prove_openings(openings, &terms, cipher, &shared.monitor)
            })
            .await
        });
    }

    fn start_pad(&mut self) {
        if self.pad.is_idle()
            && let Some(order) = self.sealer.next_pad(&self.terms)
        {
            let monitor = self.server.shared.monitor.clone();
            let count = move |_: &ProvedPad| monitor.count(|it| it.pad_proofs += 1);
            self.pad
                .start(blocking(move || order.prove().inspect(count)));
        }
    }

    /// Takes up new lists that the library holds, and has it fetch the others meanwhile.
    fn follow_announcements(&mut self) {
        let (announced, library) = (self.link.announced(), &self.server.shared.library);
        self.is_closing |= announced.hops.iter().any(|it| it.closing);
        if let Some(terms) = library.terms(announced)
            && terms.fingerprint() != self.terms.fingerprint()
        {
            self.terms = terms.into();
            self.server.publish(self.terms.clone(), self.is_http2);
        }
        if self.update.is_idle() && !library.is_current(announced) {
            let (server, announced) = (self.server.clone(), announced.clone());
            // It outlives the connection, so that no work on a long list is lost.
            let update = tokio::spawn(async move { server.catch_up(&announced).await });
            self.update
                .start(async { update.await.map_err(Error::proving)? });
        }
    }

    /// How many more records may go ahead of their proofs.
    fn credit(&self) -> usize {
        (self.terms.credit(self.proof_time)).saturating_sub(self.deferred.len())
    }

    /// How many records to seal now.
    fn room(&self) -> usize {
        match self.credit() {
            _ if self.is_proving() || self.is_closing || !self.in_flight.has_room() => 0,
            // A proof counts for the oldest record that lacks one.
            0 if self.deferred.len() > 0 => 0,
            0 if self.terms.withholds_refills() => 1,
            0 => rayon::current_num_threads().min(MAX_BURST),
            credit => credit,
        }
    }

    /// Seals `first` and as many waiting requests as there is room for, to be proved next.
    async fn start_burst(
        &mut self,
        first: QueuedRequest<P>,
        queue: &RequestQueue<P>,
    ) -> Result<(), Error> {
        let mut records = self.seal(first).await?;
        while records.len() < self.room()
            && let Some(request) = queue.pop()
        {
            records.extend(self.seal(request).await?);
        }
        if records.is_empty() {
            return Ok(());
        }
        if self.credit() > 0 || !records.iter().any(Sealed::needs_proof) {
            let bytes = records.iter().flat_map(|it| &it.record).copied().collect();
            records.into_iter().for_each(|it| self.deferred.add(it));
            self.show_status();
            return self.send_requests(bytes).await;
        }
        self.proving_since = Instant::now();
        self.unleased.add(records);
        Ok(())
    }

    /// A request that is denied is told so, has no records, and leaves the connection as it was.
    async fn seal(&mut self, mut request: QueuedRequest<P>) -> Result<Vec<Sealed>, Error> {
        let encoded = match self.allowed(&mut request).await {
            Ok(Some(allowed)) => request.allowed.insert(allowed).encoded().clone(),
            Ok(None) => {
                (self.unsealed, self.is_closing) = (Some(request), true);
                return Ok(Vec::new());
            }
            Err(error) => {
                request.fail(error);
                return Ok(Vec::new());
            }
        };
        match self.records_of(&encoded).await {
            Ok(records) => {
                self.in_flight.add(request, &encoded);
                Ok(records)
            }
            Err(denial @ Error::Denied { .. }) => {
                request.fail(denial);
                Ok(Vec::new())
            }
            Err(error) => {
                self.unsealed = Some(request);
                Err(error)
            }
        }
    }

    /// The request's bytes on this connection. They are checked, unless these terms have allowed them.
    /// `None` leaves it to a connection without HTTP/2.
    async fn allowed(&mut self, request: &mut QueuedRequest<P>) -> Result<Option<Allowed>, Error> {
        if let Some(allowed) = request.allowed.take()
            && allowed.holds_under(&self.terms)
            && self.in_flight.codec().accepts(allowed.encoded())
        {
            return Ok(Some(allowed));
        }
        let encoded = (self.in_flight.codec()).encode(&request.content, self.terms.max_record())?;
        request.is_too_long_for_http2 =
            self.is_http2 && self.terms.needs_http1(encoded.bytes().len());
        if request.awaits_http1() {
            return Ok(None);
        }
        Allowed::check(encoded, self.terms.clone()).await.map(Some)
    }

    async fn records_of(&mut self, encoded: &Encoded) -> Result<Vec<Sealed>, Error> {
        // The sealer may have to ask the middlebox, which it cannot do in the middle of Finished.
        if self.terms.has_side_inputs() {
            let rest = self.finished.release();
            self.send_to_server(&rest).await?;
        }
        (self
            .sealer
            .seal(&self.terms, &mut self.link, encoded.bytes()))
        .await
    }

    async fn receive(&mut self, plaintext: &[u8], queue: &RequestQueue<P>) -> Result<(), Error> {
        // Outside HTTP/2, what a server says unasked is a farewell, such as status 408.
        if !self.is_http2 && !self.in_flight.expects_bytes() {
            return Err(Error::Closed);
        }
        // A slow application must not make a proof late.
        if self.in_flight.is_congested() {
            self.send_all_deferred().await?;
        }
        self.in_flight.push(plaintext);
        while let Some(done) = self.in_flight.deliver().await? {
            match done {
                Done::Answered(request) => self.note_answered(request),
                Done::Unprocessed(request) => {
                    queue.put_back(Some(request).filter(|it| !it.is_keep_alive()).into_iter());
                }
            }
        }
        self.last_activity = Instant::now();
        self.last_heard = self.last_activity;
        Ok(())
    }

    fn note_answered(&mut self, request: QueuedRequest<P>) {
        if !request.is_keep_alive() {
            (self.has_answered, self.keep_alives_left) = (true, KEEP_ALIVES);
            (self.server.status().error, self.timeouts.stalls) = (None, 0);
        }
        self.keep_alive = (request.repeat() == Repeat::Freely).then_some(request.content);
    }

    async fn send_requests(&mut self, records: Vec<u8>) -> Result<(), Error> {
        self.in_flight.mark_sent();
        let bytes = [self.finished.release(), records].concat();
        self.send_to_server(&bytes).await
    }

    async fn send_to_server(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.last_activity = Instant::now();
        self.link.send(bytes).await
    }

    async fn send_frames(&mut self, frames: Vec<u8>) -> Result<(), Error> {
        self.link.send(&self.finished.pass_frames(frames)).await
    }

    /// These await a reply, so they cannot wait behind a Finished that is partly sent.
    async fn send_association_frames(&mut self, frames: Vec<u8>) -> Result<(), Error> {
        if frames.is_empty() {
            return Ok(());
        }
        self.link.send(&self.finished.hurry_frames(frames)).await
    }

    async fn send_deferred(&mut self, (frames, time): (Vec<u8>, Duration)) -> Result<(), Error> {
        self.proof_time = time;
        self.send_frames(frames).await
    }

    async fn send_all_deferred(&mut self) -> Result<(), Error> {
        while self.deferred.len() > 0 {
            let proof = self.deferred.next_proof().await?;
            self.send_deferred(proof).await?;
        }
        Ok(())
    }

    fn keep_alive_due(&self) -> Option<Instant> {
        let is_worth_it =
            self.keep_alive.is_some() && self.keep_alives_left > 0 && !self.terms.0.is_empty();
        let silence = self.timeouts.keep_alive_after(self.proof_time)?;
        is_worth_it.then(|| self.last_activity + silence)
    }

    /// What the server's close shows of its timeouts.
    fn server_close(&self) -> Option<ServerClose> {
        if !self.finished.is_sent() {
            return Some(ServerClose::InHandshake {
                after: self.started.elapsed(),
            });
        }
        let is_unused = self.sealer.sequence() <= self.in_flight.len() as u64;
        (!self.in_flight.awaits_response()).then(|| ServerClose::InSilence {
            after: self.last_activity.elapsed(),
            before_first_proof: self.is_proving() && is_unused,
        })
    }

    fn show_status(&self) {
        let mut status = self.server.status();
        status.state = match self.is_opening() {
            true => ConnectionState::ProvingOpening,
            false => ConnectionState::Open,
        };
        (status.pads_ready, status.proofs_owed) = (self.sealer.pads.ready(), self.deferred.len());
    }
}

async fn reached(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
