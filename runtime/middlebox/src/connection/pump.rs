//! Moves bytes between two sockets as the tracker directs.

use std::time::Instant;

use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{sleep_until, timeout};
use zkmbc_wire::{Action, BundleRequest, Phase, Reason, Refusal, Tracker};

use super::relay::Relay;
use super::side::Side;
use super::work::Work;
use super::{Ending, errands};
use crate::entrance::Visitor;
use crate::http::PARTING_TIMEOUT;
use crate::ledger::Objection;
use crate::report::Event;
use crate::shared::{InForce, Stage};
use crate::{Limits, seconds};

const IDLE: &str = "the connection was idle too long";

pub struct Pump<'a> {
    client: Side<'a>,
    server: Side<'a>,
    tracker: Tracker,
    visitor: &'a mut Visitor,
    changes: watch::Receiver<InForce>,
    limits: Limits,
    work: Work,
    /// Answered once the client has taken the last answer.
    fetch: Option<BundleRequest>,
    phase: Phase,
    refusal: Option<Refusal>,
    started: Instant,
    last_forwarded: Instant,
    /// Since when the client has been sending something that is not whole yet.
    unfinished_since: Option<Instant>,
}

impl<'a> Pump<'a> {
    pub fn new(
        client: &'a TcpStream,
        server: &'a TcpStream,
        tracker: Tracker,
        visitor: &'a mut Visitor,
    ) -> Self {
        let mut changes = visitor.shared.in_force.subscribe();
        // A shutdown may have begun while the server was being dialled.
        changes.mark_changed();
        Self {
            client: Side::new(client),
            server: Side::new(server),
            tracker,
            limits: visitor.shared.config().limits,
            visitor,
            changes,
            work: Work::default(),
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
        let _ = timeout(PARTING_TIMEOUT, self.server.flush()).await;
        let reason = self.refusal.as_ref().map(Refusal::reason);
        Ending {
            is_excused: reason == Some(Reason::Closing) && !self.work.found_false_proof,
            refusal: self.refusal,
            records: self.tracker.records(),
            debt: self.tracker.debt(),
            last_words: self.client.unsent,
        }
    }

    fn is_over(&self) -> bool {
        let (client, server) = (&self.client, &self.server);
        let is_lost = client.is_broken || server.is_broken && client.is_shut;
        // Proofs that are owed may still come, or lie unread in the socket.
        let may_pay = self.tracker.debt() > 0 && !client.has_ended;
        let has_left = self.phase == Phase::Fetching && client.has_ended;
        self.refusal.is_some()
            || (client.is_shut && server.is_shut || is_lost || has_left) && !may_pay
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
            }
            _ = client.writable(), if !self.client.unsent.is_empty() => {}
            _ = server.writable(), if !self.server.unsent.is_empty() => {}
            Some(done) = self.work.next() => done.tell(&mut self.tracker, self.visitor),
            _ = self.changes.changed() => self.follow_change(),
            () = self.visitor.seat.evicted() => self.tracker.refuse(Objection::Banned.refusal()),
            () = sleep_until(wake.into()) => self.wake(deadline, lateness),
        }
    }

    /// The tracker is kept, since a reload may bring the connection into a scope.
    async fn relay(&mut self) {
        let shared = self.visitor.shared.clone();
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
            && !self.work.found_false_proof
            && let Some(done) = self.work.next().await
        {
            done.tell(&mut self.tracker, self.visitor);
            self.take_actions();
        }
        self.work.withdraw(self.visitor).await;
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
        let shared = &self.visitor.shared;
        self.limits = shared.config().limits;
        match shared.stage() {
            Stage::Serving => self.tracker.tick(Instant::now()),
            Stage::Draining => self.tracker.announce_closing(Instant::now()),
            Stage::Stopping => {
                (self.tracker).refuse(Refusal::new(Reason::Closing, "the middlebox is stopping"));
            }
        }
    }

    fn take_actions(&mut self) {
        // A reload may have brought such a policy while the ClientHello was on its way.
        if self.visitor.unresolved_name(&self.tracker).is_some() {
            let text = "the middlebox has new rules; connect again";
            self.tracker
                .refuse_server(Refusal::new(Reason::Closing, text));
        }
        while let Some(action) = self.tracker.next_action() {
            if !matches!(action, Action::ToClient(_)) {
                self.unfinished_since = None;
            }
            match action {
                Action::ToServer(bytes) => self.server.queue(bytes),
                Action::ToClient(bytes) => self.client.queue(bytes),
                Action::Verify(job) => self.work.verify(job, self.visitor),
                Action::Serve(request) => self.fetch = Some(request),
                Action::CloseServer => self.server.hang_up(),
                Action::Close(refusal) => self.refusal = Some(refusal),
            }
        }
        while let Some(errand) = self.tracker.next_errand() {
            self.unfinished_since = None;
            self.work.errand(errands::run(
                errand,
                self.visitor,
                self.tracker.server_name(),
            ));
        }
        self.note_phase();
        if self.server.write() | self.client.write() {
            self.last_forwarded = Instant::now();
        }
        if let Some(request) = self.fetch.take_if(|_| self.client.has_room()) {
            self.work.read(request, &self.visitor.shared);
        }
        if self.client.has_ended && !self.tracker.is_verifying() {
            self.server.shut_if_drained();
        }
        let may_attest = self.tracker.may_attest() && !self.client.has_ended;
        if self.server.has_ended && !self.server.is_hung_up && !may_attest {
            self.client.shut_if_drained();
        }
    }

    fn note_phase(&mut self) {
        self.visitor.subject.learn_from(&self.tracker);
        let phase = self.tracker.phase();
        if std::mem::replace(&mut self.phase, phase) != phase {
            match phase {
                Phase::Open => self.visitor.report(Event::Opened),
                Phase::Relay => self.visitor.report(Event::Relayed),
                Phase::Fetching => self.visitor.report(Event::Fetching),
                _ => {}
            }
        }
    }
}
