//! Follows one connection, and lets through only what its policies allow.

mod action;
mod association;
mod attestor;
mod context;
mod dispatch;
mod early;
mod exchange;
mod finding;
mod flight;
mod handshake;
mod hops;
mod ledger;
mod pads;
mod policies;
mod protocol;
mod queue;
mod session;
mod task;

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

pub use self::action::{Action, BundleRequest, Phase};
pub(crate) use self::association::Keeper;
pub use self::attestor::Examination;
use self::context::Context;
use self::dispatch::Step;
pub use self::finding::{Finding, Verdict};
use self::handshake::Handshake;
use self::hops::Hops;
use self::policies::ActivePolicies;
use self::session::Session;
pub use self::task::{CallerTask, Correlation, Question};
use crate::rules::Endpoints;
use crate::{Chunk, Frame, FrameReader, Reason, RecordReader, Refusal, Rules, Verified};

/// What may pile up, against [`Tracker::wants_client_bytes`], before the tracker refuses.
const MAX_BACKLOG: usize = 1 << 20;

enum State {
    Handshake(Box<Handshake>),
    Session(Box<Session>),
    Fetching { hop: u8, serving: bool },
    Relay,
    Closed,
}

/// One connection's state. It does no I/O, and takes the time from its caller.
///
/// Feed it what each side sends, and do what [`Tracker::next_action`] says. Neither how the
/// bytes are split nor the order in which jobs finish changes what is allowed.
pub struct Tracker {
    state: State,
    context: Context,
    client: RecordReader,
    server: RecordReader,
    frames: FrameReader,
    hops: Hops,
    is_paused: bool,
    /// When the last pause ended. The client is not to blame for the time before.
    listening_since: Option<Instant>,
    client_is_gone: bool,
}

impl Tracker {
    /// Starts on a connection to `server`, which must be the address really connected to.
    ///
    /// Fails if no connection to that address could be allowed.
    pub fn new(rules: &Rules, server: SocketAddr) -> Result<Self, Refusal> {
        Self::start(
            rules,
            Endpoints {
                server,
                client: None,
            },
        )
    }

    /// Like [`Tracker::new`] and [`Tracker::set_client`] together. A connection that only the
    /// policies of other clients cover is then refused or relayed at once.
    pub fn for_client(rules: &Rules, server: SocketAddr, client: IpAddr) -> Result<Self, Refusal> {
        let mut tracker = Self::start(
            rules,
            Endpoints {
                server,
                client: Some(client),
            },
        )?;
        tracker.set_client(client);
        Ok(tracker)
    }

    fn start(rules: &Rules, endpoints: Endpoints) -> Result<Self, Refusal> {
        let policies = ActivePolicies::new(rules, endpoints)?;
        Ok(Self {
            state: match policies.is_chosen() {
                true => State::Relay,
                false => State::Handshake(Box::default()),
            },
            context: Context::new(policies),
            client: RecordReader::default(),
            server: RecordReader::default(),
            frames: FrameReader::default(),
            hops: Hops::default(),
            is_paused: false,
            listening_since: None,
            client_is_gone: false,
        })
    }

    /// Says who the client is, before its bytes. Associations are then shared out fairly among
    /// clients, and each serves only the client that made it. A `client` in a scope needs it, and
    /// goes by the first address that was given.
    pub fn set_client(&mut self, client: IpAddr) {
        self.context.client = Some(client);
        self.context.policies.learn_client(client);
    }

    /// Takes bytes that the client sent.
    pub fn client_bytes(&mut self, bytes: &[u8], now: Instant) {
        if self.client.len() > MAX_BACKLOG {
            self.refuse(Reason::Limit.because("the client sent too much ahead of its proofs"));
        }
        if self.phase() != Phase::Closed {
            self.client.push(bytes);
        }
        self.tick(now);
    }

    /// Takes bytes that the server sent.
    pub fn server_bytes(&mut self, bytes: &[u8], now: Instant) {
        self.server.push(bytes);
        self.tick(now);
    }

    /// Says that the client will send no more. Proofs that it owes are then overdue.
    pub fn client_closed(&mut self, now: Instant) {
        self.client_is_gone = true;
        self.tick(now);
    }

    /// Says that the server will send no more. A client that awaits a response to attest is told.
    pub fn server_closed(&mut self) {
        if let State::Session(session) = &mut self.state
            && let Some(attestor) = &mut session.attestor
        {
            attestor.note_lost_server(&mut self.context);
        }
    }

    /// Takes the result of an [`Action::Verify`], in any order, and also after the end.
    ///
    /// The result of another tracker's job closes the connection.
    pub fn resume(&mut self, result: Verified, now: Instant) {
        match (
            self.context.queue.resume(result),
            &mut self.context.associated,
        ) {
            (Ok(Some((keeper, cells))), Some(associated)) => associated.keep(keeper, cells),
            (Ok(_), _) => {}
            (Err(refusal), _) => self.refuse(refusal),
        }
        self.tick(now);
    }

    /// Takes the answer to an [`Action::Serve`].
    pub fn serve(&mut self, chunk: Chunk, now: Instant) {
        if let State::Fetching {
            serving: serving @ true,
            ..
        } = &mut self.state
        {
            *serving = false;
            self.context.send_to_client(Frame::Chunk(chunk).encode(0));
        }
        self.tick(now);
    }

    /// The oldest task not yet taken. Only policies on bits, or with a private list or a `max_response`, have any.
    pub fn next_task(&mut self) -> Option<CallerTask> {
        self.context
            .queue
            .tasks
            .pop_front()
            .filter(|_| self.phase() != Phase::Closed)
    }

    /// The oldest finding not yet taken. Only policies with `mode monitor`, or with a `reveal` for the
    /// log, have any. Take them before the actions. While 1,024 wait, the client is not read.
    pub fn next_finding(&mut self) -> Option<Finding> {
        self.context.queue.findings.pop_front()
    }

    /// The first release's name for [`Self::next_task`].
    #[doc(hidden)]
    pub fn next_errand(&mut self) -> Option<CallerTask> {
        self.next_task()
    }

    /// Takes the outcome of a [`CallerTask`].
    pub fn reply(&mut self, outcome: Result<Frame, Refusal>, now: Instant) {
        self.context.queue.awaits_reply = false;
        match outcome {
            Ok(frame) if self.phase() != Phase::Closed => {
                self.context.send_to_client(frame.encode(0))
            }
            Ok(_) => {}
            Err(refusal) => self.refuse(refusal),
        }
        if let State::Session(session) = &mut self.state
            && let Some(attestor) = &mut session.attestor
        {
            attestor.resume(&mut self.context);
        }
        self.tick(now);
    }

    /// Whether the client may yet be sent an attestation, even if the server has closed.
    pub fn may_attest(&self) -> bool {
        let State::Session(session) = &self.state else {
            return false;
        };
        (session.attestor.as_ref()).is_some_and(|it| it.may_attest())
            || self.context.exchange.is_some()
            || self.context.queue.awaits_reply
    }

    /// Applies any reload and the time. Every call that takes the time does so too.
    ///
    /// Call it at the [`Tracker::deadline`], and after a reload, so that an idle client hears of it.
    pub fn tick(&mut self, now: Instant) {
        if std::mem::take(&mut self.is_paused) {
            self.listening_since = Some(now);
        }
        if let Err(refusal) = self.follow_rules(now) {
            self.refuse(refusal);
        }
        if self
            .proof_deadline()
            .is_some_and(|deadline| now >= deadline)
        {
            self.refuse_debtor("did not come in time");
        }
        let mut step = Step::Moved;
        while step == Step::Moved {
            self.settle();
            step = match self.server_step() {
                Ok(true) => continue,
                Ok(false) => self.client_step(now).unwrap_or_else(|refusal| {
                    self.context.queue.refuse(refusal);
                    Step::Moved
                }),
                Err(refusal) => {
                    self.refuse(refusal);
                    Step::Paused
                }
            };
        }
        self.is_paused = step == Step::Paused;
        if self.client_is_gone && !self.is_paused {
            self.refuse_debtor("had not come when the client closed");
        }
    }

    /// When [`Tracker::tick`] may close the connection, unless something comes first.
    pub fn deadline(&self) -> Option<Instant> {
        let ends = self
            .context
            .policies
            .deadline()
            .filter(|_| self.phase() != Phase::Closed);
        ends.into_iter().chain(self.proof_deadline()).min()
    }

    /// Asks the client to finish what is in flight and to reconnect, as before a shutdown.
    pub fn announce_closing(&mut self, now: Instant) {
        if self.phase() != Phase::Closed {
            self.context.announce_closing(now);
        }
    }

    /// Ends the connection at once, for a reason of the caller's, such as a deadline.
    pub fn refuse(&mut self, refusal: Refusal) {
        let last_words = match std::mem::replace(&mut self.state, State::Closed) {
            State::Closed => return,
            // Anything more would corrupt a stream that is not ours.
            State::Relay => Vec::new(),
            _ if self.context.client_reads_frames => Frame::Refusal(refusal.clone()).encode(0),
            _ => refusal.alert().to_vec(),
        };
        (self.client, self.server, self.frames, self.hops) = Default::default();
        self.context.send_to_client(last_words);
        self.context.actions.push_back(Action::Close(refusal));
    }

    /// The oldest action not yet taken.
    pub fn next_action(&mut self) -> Option<Action> {
        self.context.actions.pop_front()
    }

    /// False while too much waits on the caller, and after the end: stop reading the client.
    pub fn wants_client_bytes(&self) -> bool {
        !self.is_paused && self.phase() != Phase::Closed
    }

    /// Whether the result of some [`Action::Verify`] has yet to come back.
    pub fn is_verifying(&self) -> bool {
        self.context.queue.is_verifying()
    }

    /// How far the connection has come.
    pub fn phase(&self) -> Phase {
        match &self.state {
            State::Session(it)
                if it.ledger.is_some() && !self.context.queue.is_verifying_opening() =>
            {
                Phase::Open
            }
            State::Session(it) if it.attestor.as_ref().is_some_and(|it| it.is_open()) => {
                Phase::Open
            }
            State::Handshake(_) | State::Session(_) => Phase::Opening,
            State::Fetching { .. } => Phase::Fetching,
            State::Relay => Phase::Relay,
            State::Closed => Phase::Closed,
        }
    }

    /// The names of the policies in force, once the ClientHello has chosen them.
    pub fn policies(&self) -> impl Iterator<Item = &str> {
        self.context
            .policies
            .slots()
            .iter()
            .map(|policy| policy.name.as_str())
    }

    /// The name in the ClientHello: letters, digits, `-`, `_` and dots, so it is safe to log.
    pub fn server_name(&self) -> Option<&str> {
        self.context.policies.server_name()
    }

    /// Whether the ClientHello has yet to come, and may bring a [`Tracker::bound_name`].
    pub fn awaits_bound_name(&self) -> bool {
        self.phase() == Phase::Opening && self.context.policies.may_bind_name()
    }

    /// The name in the ClientHello, if a policy's checks on `http.host` are checks on it.
    ///
    /// The client chose the address. Unless this name resolves to it, connect to the name instead,
    /// and give the client's bytes to a new tracker; or [refuse it](Tracker::refuse_server).
    pub fn bound_name(&self) -> Option<&str> {
        self.server_name()
            .filter(|_| self.context.policies.binds_name())
    }

    /// Like [`Tracker::refuse`], for a server that is not the [`Tracker::bound_name`]: nothing
    /// that is still to be written reaches it.
    pub fn refuse_server(&mut self, refusal: Refusal) {
        (self.context.actions).retain(|it| !matches!(it, Action::ToServer(_)));
        self.refuse(refusal);
    }

    /// Whether it has refused only the handshake's cipher. That is how a client which does not yet
    /// know the policies learns them, and it then connects again.
    pub fn has_refused_the_cipher(&self) -> bool {
        self.context.has_wrong_cipher
    }

    /// How many application records have been forwarded under a policy.
    pub fn records(&self) -> u64 {
        self.context.queue.records
    }

    /// How many of them lack a verified proof. Only audit mode allows any.
    ///
    /// What is left when the connection has ended and nothing is being verified was never proved.
    pub fn debt(&self) -> usize {
        self.context.queue.debt
    }

    fn follow_rules(&mut self, now: Instant) -> Result<(), Refusal> {
        if self.phase() != Phase::Closed && self.context.policies.refresh(now)? {
            self.context.announce(now);
        }
        Ok(())
    }

    fn settle(&mut self) {
        let (bytes, refusal) = self.context.queue.settle(self.phase() == Phase::Closed);
        self.context.send_to_server(bytes);
        if let Some(refusal) = refusal {
            self.refuse(refusal);
        }
    }

    fn oldest_unproved(&self) -> Option<(u64, Instant)> {
        match &self.state {
            State::Session(session) => session.ledger.as_ref()?.oldest_unproved(),
            _ => None,
        }
    }

    fn proof_deadline(&self) -> Option<Instant> {
        let (_, came) = self.oldest_unproved().filter(|_| !self.is_paused)?;
        let within = self.context.policies.audit()?.within;
        // A client can bring pauses about, so they at most double its time.
        let start = (self.listening_since).map_or(came, |since| since.clamp(came, came + within));
        Some(start + within)
    }

    fn refuse_debtor(&mut self, what: &str) {
        if let Some((sequence, _)) = self.oldest_unproved() {
            self.refuse(Reason::Overdue.because(format!("the proof of record {sequence} {what}")));
        }
    }
}
