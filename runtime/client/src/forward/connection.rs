//! One connection: what to prove next, and what to do with all that comes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tracing::{debug, warn};

use super::deferred::DeferredProofs;
use super::dialer::Dialed;
use super::finished::HeldFinished;
use super::in_flight::{Done, InFlight};
use super::pool::Counted;
use super::queue::RequestQueue;
use super::request::{Allowed, QueuedRequest, first_and_rest};
use super::server::Server;
use super::task::Task;
use super::timeouts::{ServerClose, ServerTimeouts};
use super::unleased::Unleased;
use crate::codec::body::{ABANDONED, MAX_PART, UploadPart};
use crate::codec::{Codec, Encoded, Protocol, Repeat};
use crate::library::PeriodEnd;
use crate::link::Event;
use crate::proving::{
    Correlations, ProvedPad, Reserve, Sealed, Sealer, Terms, Usage, openings, prove_burst,
    prove_openings,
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
/// How long a connection beside the server's first is kept unused.
const EXTRA_IDLE_TIME: Duration = Duration::from_secs(30);

/// Timers stop while the device sleeps, and the network's hours do not.
const CLOCK_CHECK: Duration = Duration::from_secs(5);

/// A connection's place among those to its server.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    First,
    Extra,
}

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

/// A request whose body is still coming. Its response may be whole before that is.
struct Uploading<P: Protocol> {
    request: Arc<P::Request>,
    _counted: Option<Arc<Counted>>,
}

pub(super) struct Connection<P: Protocol> {
    server: Arc<Server>,
    terms: Arc<Terms>,
    usage: Usage,
    is_http2: bool,
    timeouts: ServerTimeouts,
    role: Role,

    in_flight: InFlight<P>,
    uploading: Option<Uploading<P>>,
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
    /// It ends in the middle of a request, of which no more is sent.
    is_broken_off: bool,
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
        role: Role,
    ) -> Ended<P> {
        let Dialed {
            link,
            handshake,
            terms,
            offered_http2,
        } = dialed;
        server.publish(
            terms.clone(),
            handshake.is_http2,
            link.announced().period_end,
        );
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
            usage: Usage::new(
                handshake.opening.public.cipher,
                offered_http2,
                &shared.options,
            ),
            is_http2: handshake.is_http2,
            timeouts,
            role,
            in_flight,
            uploading: None,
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
            is_broken_off: false,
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
        self.send_association_frames(names);
        loop {
            let period_left = self.link.announced().period_end.map(PeriodEnd::left);
            self.is_closing |= self.in_flight.is_spent()
                || self.sealer.is_spoilt()
                || period_left == Some(Duration::ZERO);
            let period_due = period_left
                .filter(|_| !self.is_closing)
                .map(|it| Instant::now() + it.min(CLOCK_CHECK));
            if self.is_closing && self.in_flight.is_empty() && !self.is_sending() {
                return Ok(());
            }
            self.start_proofs(!queue.is_empty())?;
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
            // A request for correlations waits behind an upload for as long as the server is slow.
            let correlations_due = self.awaits_correlations().then(|| match self.uploading {
                Some(_) => self.last_activity + P::MAX_SILENCE,
                None => self.proving_since + MAX_WAIT,
            });
            let retirement_due =
                (is_idle && self.role == Role::Extra).then(|| self.last_heard + EXTRA_IDLE_TIME);
            let uploading = self.uploading.as_ref().map(|it| it.request.clone());
            let wants_upload = self.wants_upload();
            let reserve_due = (is_idle && self.correlations.is_short_of(RESERVE_RECORDS))
                .then(|| self.last_activity + REST);
            let keep_alive_due = self.keep_alive_due().filter(|_| is_idle);
            tokio::select! {
                biased;
                event = self.link.next_event() => match event? {
                    Event::Plaintext(plaintext) => self.receive(&plaintext, queue).await?,
                    Event::Announcement => self.follow_announcements(),
                    Event::Association(hop, frame) => self.correlations.receive(hop, frame)?,
                    Event::Room => self.proving_since = Instant::now(),
                    Event::KeyUpdate => {
                        debug!("the server asks for new keys, so this connection takes no more requests");
                        self.is_closing = true;
                    }
                },
                () = self.in_flight.oldest_cancelled(), if !P::IS_PERISHABLE => return self.break_off(&ABANDONED),
                frames = self.correlations.next_frames() => self.send_association_frames(frames?),
                frames = self.opening.finished() => {
                    self.correlations.note_sent();
                    let time = self.proving_since.elapsed();
                    debug!("proved the opening in {time:.0?}");
                    (self.opening_time, self.proof_time) = (time, time / 2);
                    self.send_frames(frames?);
                }
                records = self.burst.finished() => {
                    self.correlations.note_sent();
                    self.proof_time = self.proving_since.elapsed();
                    debug!("proved requests in {:.0?}", self.proof_time);
                    self.send_requests(records?);
                }
                part = next_part::<P>(uploading, wants_upload) => if let Err(error) = self.upload(part).await {
                    return self.break_off(&error);
                },
                proof = self.deferred.next_proof() => self.send_deferred(proof?).await?,
                request = queue.next(), if has_room => self.start_burst(request, queue).await?,
                true = queue.has_work(), if P::IS_PERISHABLE && !has_room && !is_blocking => {}
                _ = self.search.finished() => self.is_closing = true,
                () = queue.ended(), if !self.is_closing => self.is_closing = true,
                // A pad must follow the records that were numbered before it is stored.
                pad = self.pad.finished(), if self.burst.is_idle() => {
                    if let Some(frame) = self.sealer.pads.store(pad?, self.sealer.sequence()) {
                        self.send_frames(frame);
                    }
                }
                update = self.update.finished() => match update {
                    Ok(()) => self.follow_announcements(),
                    Err(error) => warn!("{}: {error}", self.server.upstream),
                },
                () = reached(drip_due) => {
                    let bytes = self.finished.drip(Instant::now());
                    self.send_to_server(&bytes);
                }
                () = reached(reserve_due) => {
                    let frames = self.correlations.requests(&[], Reserve::Records(RESERVE_RECORDS));
                    self.send_association_frames(frames);
                }
                () = reached(correlations_due) => return Err(Error::Timeout("a question to the middlebox")),
                () = reached(period_due) => {}
                () = reached(retirement_due) => return Ok(()),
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
            // Only close_notify shows that a body with no length is whole (RFC 9112, section 9.8).
            // A DNS message shows that itself.
            if (P::IS_PERISHABLE || self.link.has_close_notify())
                && let Some(request) = self.in_flight.deliver_close().await
            {
                self.note_answered(request);
            }
            server_close = self.server_close();
        }
        // The middlebox still takes proofs after the server has gone.
        let _ = self.send_all_deferred().await;
        if error.is_none() && !P::IS_PERISHABLE && !self.is_broken_off {
            let _ = self.link.send(&[]).await;
        }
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

    /// Ends the connection for a cause that lies with its request, and concerns no other.
    fn break_off(&mut self, error: &Error) -> Result<(), Error> {
        if self.in_flight.is_empty() && *error != ABANDONED {
            let server = &self.server.upstream;
            warn!("{server}: an upload was stopped after its response: {error}");
        }
        self.in_flight.fail_all(error);
        self.is_broken_off = true;
        Ok(())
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

    /// Whether some of a request is yet to be queued for the network.
    fn is_sending(&self) -> bool {
        self.uploading.is_some() || self.unleased.has_records() || !self.burst.is_idle()
    }

    /// The next part is sealed while the one before is proved, and no further ahead. Until its
    /// head is sent a request may move to another connection, so its body is left unread.
    fn wants_upload(&self) -> bool {
        (self.in_flight.is_empty() || self.in_flight.awaits_response())
            && self.unleased.size() < MAX_PART / 4
            && !self.link.is_backlogged()
            && (self.deferred.len() == 0 || self.credit() > 0)
    }

    fn awaits_correlations(&self) -> bool {
        let is_held_up = self.link.is_backlogged();
        self.is_proving() && self.opening.is_idle() && self.burst.is_idle() && !is_held_up
    }

    /// Starts on what has its correlations, and asks for those that are short.
    fn start_proofs(&mut self, has_requests: bool) -> Result<(), Error> {
        if let Some(openings) = self.unleased.take_openings(&mut self.correlations)? {
            self.start_opening(openings);
        }
        if self.burst.is_idle()
            && !self.link.is_backlogged()
            && let burst = self.unleased.take_records(&mut self.correlations)?
            && !burst.is_empty()
        {
            let monitor = self.server.shared.monitor.clone();
            self.proving_since = Instant::now();
            self.burst
                .start(blocking(move || prove_burst(burst, &monitor)));
        }
        let reserve = match (has_requests || self.uploading.is_some()) && self.is_proving() {
            true if self.is_opening() => Reserve::Records(1),
            true => Reserve::Round,
            false => Reserve::Records(0),
        };
        let frames = self.correlations.requests(&self.unleased.needs()?, reserve);
        self.send_association_frames(frames);
        Ok(())
    }

    fn start_opening(&mut self, openings: Sealed) {
        let (shared, terms, cipher) = (
            self.server.shared.clone(),
            self.terms.clone(),
            self.usage.cipher,
        );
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
            match terms.has_policies_of(&self.terms) && terms.lacking(self.usage).is_empty() {
                true => self.terms = terms.into(),
                false => self.is_closing = true,
            }
        }
        if !self.is_closing {
            (self.server).publish(self.terms.clone(), self.is_http2, announced.period_end);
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
            _ if self.is_proving()
                || self.is_closing
                || self.sealer.is_spoilt()
                || !self.in_flight.has_room() =>
            {
                0
            }
            _ if self.uploading.is_some() => 0,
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
        self.dispatch(records);
        Ok(())
    }

    async fn upload(&mut self, part: Result<UploadPart, Error>) -> Result<(), Error> {
        let UploadPart { bytes, is_last } = part?;
        self.uploading.take_if(|_| is_last);
        if !bytes.is_empty() {
            let records = (self.sealer.seal(&self.terms, &mut self.link, &bytes)).await?;
            self.dispatch(records);
        }
        Ok(())
    }

    /// Sends records that need not wait for proofs, and lines up the others.
    fn dispatch(&mut self, records: Vec<Sealed>) {
        if records.is_empty() {
            return;
        }
        if self.is_proving() {
            self.unleased.add(records);
        } else if self.credit() > 0 || !records.iter().any(Sealed::needs_proof) {
            let bytes = Vec::from_iter(records.iter().map(|it| &it.record[..])).concat();
            records.into_iter().for_each(|it| self.deferred.add(it));
            self.show_status();
            self.send_requests(bytes);
        } else {
            self.proving_since = Instant::now();
            self.unleased.add(records);
        }
    }

    /// A request that is denied is told so, and has no records. It leaves the connection as it
    /// was, unless the cause is a body that is sealed in parts.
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
        let upload = P::upload(&request.content);
        if upload.is_some_and(|it| !it.is_websocket()) && !self.terms.streams() {
            request.fail(Error::PoliciesChanged);
            return Ok(Vec::new());
        }
        match self.records_of(&encoded).await {
            Ok(records) => {
                self.uploading = upload.map(|_| Uploading {
                    request: request.content.clone(),
                    _counted: request.counted.clone(),
                });
                self.in_flight.add(request, &encoded);
                // A sealer that waits for the body must not be waited for in turn.
                if records.is_empty() {
                    self.send_requests(Vec::new());
                }
                Ok(records)
            }
            Err(denial) if denial.is_denial() => {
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
            self.send_to_server(&rest);
        }
        let (first, rest) = first_and_rest(encoded, &self.terms);
        let mut records = self.sealer.seal(&self.terms, &mut self.link, first).await?;
        for part in rest.chunks(MAX_PART) {
            let sealed = self.sealer.seal(&self.terms, &mut self.link, part).await;
            // The records before it are numbered, and will never be sent.
            self.is_closing |= sealed.is_err();
            records.extend(sealed?);
        }
        Ok(records)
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

    fn send_requests(&mut self, records: Vec<u8>) {
        self.in_flight.mark_sent();
        let rest = self.finished.release();
        match rest.is_empty() {
            true => self.send_to_server(&records),
            false => self.send_to_server(&[rest, records].concat()),
        }
    }

    /// If the peer takes no more, reading from it shows why.
    fn send_to_server(&mut self, bytes: &[u8]) {
        self.last_activity = Instant::now();
        self.link.queue(bytes);
    }

    fn send_frames(&mut self, frames: Vec<u8>) {
        self.link.queue(&self.finished.pass_frames(frames));
    }

    /// These await a reply, so they cannot wait behind a Finished that is partly sent.
    fn send_association_frames(&mut self, frames: Vec<u8>) {
        if !frames.is_empty() {
            self.link.queue(&self.finished.hurry_frames(frames));
        }
    }

    /// A proof is owed until it is written.
    async fn send_deferred(&mut self, (frames, time): (Vec<u8>, Duration)) -> Result<(), Error> {
        self.proof_time = time;
        self.link.send(&self.finished.pass_frames(frames)).await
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

/// Never ends without a request that has an upload. A failure comes even if no part is wanted.
async fn next_part<P: Protocol>(
    request: Option<Arc<P::Request>>,
    is_wanted: bool,
) -> Result<UploadPart, Error> {
    let Some(upload) = request.as_deref().and_then(P::upload) else {
        return std::future::pending().await;
    };
    tokio::select! {
        biased;
        error = upload.failure() => Err(error),
        part = upload.next(), if is_wanted => part,
    }
}

async fn reached(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
