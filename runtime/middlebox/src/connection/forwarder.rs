//! Moves bytes between two sockets as the tracker directs.

use std::time::Instant;

use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{sleep_until, timeout};
use zkmbc_wire::{Action, BundleRequest, Phase, Reason, Refusal, Tracker};

use super::pending::Pending;
use super::relay::Relay;
use super::side::Side;
use super::{Ending, tasks};
use crate::entrance::Inbound;
use crate::http::LINGER_TIMEOUT;
use crate::ledger::LedgerRefusal;
use crate::report::Event;
use crate::shared::{InForce, Lifecycle};
use crate::{Limits, seconds};

const IDLE: &str = "the connection was idle too long";

pub struct Forwarder<'a> {
    client: Side<'a>,
    server: Side<'a>,
    tracker: Tracker,
    inbound: &'a mut Inbound,
    changes: watch::Receiver<InForce>,
    limits: Limits,
    pending: Pending,
    /// Answered once the client has taken the last answer.
    fetch: Option<BundleRequest>,
    phase: Phase,
    refusal: Option<Refusal>,
    started: Instant,
    last_forwarded: Instant,
    /// Since when the client has been sending something that is not whole yet.
    unfinished_since: Option<Instant>,
}

impl<'a> Forwarder<'a> {
    pub fn new(
        client: &'a TcpStream,
        server: &'a TcpStream,
        tracker: Tracker,
        inbound: &'a mut Inbound,
    ) -> Self {
        let mut changes = inbound.shared.in_force.subscribe();
        // A shutdown may have begun while the server was being dialled.
        changes.mark_changed();
        Self {
            client: Side::new(client),
            server: Side::new(server),
            tracker,
            limits: inbound.shared.config().limits,
            inbound,
            changes,
            pending: Pending::default(),
            fetch: None,
            phase: Phase::Opening,
            refusal: None,
            started: Instant::now(),
            last_forwarded: Instant::now(),
            unfinished_since: None,
        }
    }

    pub async fn run(mut self) -> Ending {
        self.take_actions();
        while !self.is_over() {
            if self.phase == Phase::Relay {
                Box::pin(self.relay()).await;
                break;
            }
            self.step().await;
            self.take_actions();
            // Readiness alone never yields, and a fast peer would keep the thread.
            tokio::task::coop::consume_budget().await;
        }
        self.settle().await;
        // What was allowed before the end still goes out.
        let _ = timeout(LINGER_TIMEOUT, self.server.flush()).await;
        let reason = self.refusal.as_ref().map(Refusal::reason);
        Ending {
            was_cut_off_by_us: reason == Some(Reason::Closing) && !self.pending.found_false_proof,
            refusal: self.refusal,
            is_negotiation: self.tracker.has_refused_the_cipher(),
            records: self.tracker.records(),
            unproved_records: self.tracker.debt(),
            final_bytes: self.client.unsent,
        }
    }

    fn is_over(&self) -> bool {
        let (client, server) = (&self.client, &self.server);
        let is_lost = client.is_broken || server.is_broken && client.is_shut;
        // Proofs that are owed may still come, or lie unread in the socket.
        let awaits_proofs = self.tracker.debt() > 0 && !client.has_ended;
        let has_left = self.phase == Phase::Fetching && client.has_ended;
        self.refusal.is_some()
            || (client.is_shut && server.is_shut || is_lost || has_left) && !awaits_proofs
    }

    async fn step(&mut self) {
        let (client, server) = (self.client.socket, self.server.socket);
        let read_client =
            !self.client.has_ended && self.server.has_room() && self.tracker.wants_client_bytes();
        let read_server = !self.server.has_ended && self.client.has_room();
        if !read_client {
            self.unfinished_since = None;
        }
        let (deadline, lateness) = self.deadline();
        let wake = self
            .tracker
            .deadline()
            .map_or(deadline, |it| it.min(deadline));
        tokio::select! {
            _ = client.readable(), if read_client => self.read_client(),
            _ = server.readable(), if read_server => {
                self.server.read(|bytes| self.tracker.server_bytes(bytes, Instant::now()));
                if self.server.has_ended {
                    self.tracker.server_closed();
                }
            }
            _ = client.writable(), if !self.client.unsent.is_empty() => {}
            _ = server.writable(), if !self.server.unsent.is_empty() => {}
            Some(done) = self.pending.next() => done.apply(&mut self.tracker, self.inbound),
            _ = self.changes.changed() => self.follow_change(),
            () = self.inbound.slot.evicted() => self.tracker.refuse(LedgerRefusal::Banned.refusal()),
            () = sleep_until(wake.into()) => self.wake(deadline, lateness),
        }
    }

    /// The tracker is kept, since a reload may bring the connection into a scope.
    async fn relay(&mut self) {
        let shared = self.inbound.shared.clone();
        let relay = Relay::new(&shared.pipes, &shared.metrics);
        let sides = [&mut self.client, &mut self.server];
        let mut relaying =
            std::pin::pin!(relay.run(sides.map(|it| (it.socket, std::mem::take(&mut it.unsent)))));
        while self.refusal.is_none() {
            let deadline = relay.last_moved() + seconds(self.limits.idle_seconds);
            let wake = self
                .tracker
                .deadline()
                .map_or(deadline, |it| it.min(deadline));
            tokio::select! {
                _ = &mut relaying => return,
                _ = self.changes.changed() => self.follow_change(),
                () = sleep_until(wake.into()) => {
                    self.wake(relay.last_moved() + seconds(self.limits.idle_seconds), IDLE);
                }
            }
            self.take_actions();
        }
    }

    /// In audit mode, verifies the proofs that came before the end.
    async fn settle(&mut self) {
        if !self.client.has_ended {
            self.tracker.client_closed(Instant::now());
            self.take_actions();
        }
        while self.tracker.debt() > 0
            && !self.pending.found_false_proof
            && let Some(done) = self.pending.next().await
        {
            done.apply(&mut self.tracker, self.inbound);
            self.take_actions();
        }
        self.pending.withdraw(self.inbound).await;
    }

    fn read_client(&mut self) {
        let now = Instant::now();
        self.client.read(|bytes| {
            self.unfinished_since.get_or_insert(now);
            self.tracker.client_bytes(bytes, now);
        });
        if self.client.has_ended {
            self.tracker.client_closed(now);
        }
    }

    fn deadline(&self) -> (Instant, &'static str) {
        let limits = &self.limits;
        if self.phase == Phase::Opening {
            let deadline = self.started + seconds(limits.opening_seconds);
            return (deadline, "the opening proof did not come in time");
        }
        let idle = (self.last_forwarded + seconds(limits.idle_seconds), IDLE);
        let slow = |since| {
            (
                since + seconds(limits.proof_seconds),
                "a proof or its record came too slowly",
            )
        };
        self.unfinished_since
            .map_or(idle, |since| slow(since).min(idle))
    }

    fn wake(&mut self, deadline: Instant, lateness: &str) {
        let now = Instant::now();
        self.tracker.tick(now);
        if deadline <= now {
            self.tracker.refuse(Refusal::new(Reason::Timeout, lateness));
        }
    }

    fn follow_change(&mut self) {
        let shared = &self.inbound.shared;
        self.limits = shared.config().limits;
        match shared.lifecycle() {
            Lifecycle::Serving => self.tracker.tick(Instant::now()),
            Lifecycle::Draining => self.tracker.announce_closing(Instant::now()),
            Lifecycle::Stopping => {
                (self.tracker).refuse(Refusal::new(Reason::Closing, "the middlebox is stopping"));
            }
        }
    }

    fn take_actions(&mut self) {
        // A reload may have brought such a policy while the ClientHello was on its way.
        if self.inbound.unresolved_name(&self.tracker).is_some() {
            let text = "the middlebox has new rules; connect again";
            self.tracker
                .refuse_server(Refusal::new(Reason::Closing, text));
        }
        self.inbound.subject.learn_from(&self.tracker);
        self.report_findings();
        while let Some(action) = self.tracker.next_action() {
            if !matches!(action, Action::ToClient(_)) {
                self.unfinished_since = None;
            }
            match action {
                Action::ToServer(bytes) => self.server.queue(bytes),
                Action::ToClient(bytes) => self.client.queue(bytes),
                Action::Verify(job) => self.pending.verify(job, self.inbound),
                Action::Serve(request) => self.fetch = Some(request),
                Action::CloseServer => self.server.hang_up(),
                Action::Close(refusal) => self.refusal = Some(refusal),
            }
        }
        self.note_phase();
        if self.server.write() | self.client.write() {
            self.last_forwarded = Instant::now();
        }
        while self.client.has_room_for_reply()
            && let Some(task) = self.tracker.next_task()
        {
            self.unfinished_since = None;
            self.pending
                .run_task(tasks::run(task, self.inbound, self.tracker.server_name()));
        }
        if let Some(request) = self.fetch.take_if(|_| self.client.has_room()) {
            self.pending.read(request, &self.inbound.shared);
        }
        if self.client.has_ended && !self.tracker.is_verifying() {
            self.server.shut_if_drained();
        }
        let may_attest = self.tracker.may_attest() && !self.client.has_ended;
        if self.server.has_ended && !self.server.is_hung_up && !may_attest {
            self.client.shut_if_drained();
        }
    }

    fn report_findings(&mut self) {
        loop {
            let findings = std::iter::from_fn(|| self.tracker.next_finding());
            let count = findings
                .map(|it| self.inbound.report(Event::Judged(&it)))
                .count();
            if count == 0 || self.tracker.wants_client_bytes() {
                return;
            }
            // They may be what it was waiting for.
            self.tracker.tick(Instant::now());
        }
    }

    fn note_phase(&mut self) {
        let phase = self.tracker.phase();
        if std::mem::replace(&mut self.phase, phase) != phase {
            match phase {
                Phase::Open => self.inbound.report(Event::Opened),
                Phase::Relay => self.inbound.report(Event::Relayed),
                Phase::Fetching => self.inbound.report(Event::Fetching),
                _ => {}
            }
        }
    }
}
