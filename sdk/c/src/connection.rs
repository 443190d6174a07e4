//! Drives a tracker until it has something that only the owner of the sockets can do.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use serde_json::json;
use zkmbc_sdk::verify::{
    Action, CallerTask, Chunk, Finding, Phase, Reason, Refusal, Rules, Tracker, Verification,
};

/// As `zkmbc middlebox` has them by default.
const OPENING_TIME: Duration = Duration::from_secs(60);
const IDLE_TIME: Duration = Duration::from_secs(300);

#[derive(Debug, PartialEq)]
pub enum Step {
    ToServer(Vec<u8>),
    ToClient(Vec<u8>),
    EndServer,
    Finding(String),
    Wait(Duration),
    /// With the refusal, unless the server has ended the connection.
    Close(Option<Refusal>),
}

#[derive(Clone, Copy, PartialEq)]
enum ClientSide {
    Open,
    Ended,
    EndIsPassedOn,
}

pub struct Connection {
    tracker: Tracker,
    /// The name that the caller resolved to reach the server.
    server_name: Option<String>,
    jobs: Vec<Verification>,
    started: Instant,
    last_forwarded: Instant,
    client: ClientSide,
    server_has_ended: bool,
    end: Option<Option<Refusal>>,
}

impl Connection {
    pub fn new(
        rules: &Rules,
        client: IpAddr,
        server: SocketAddr,
        server_name: Option<&str>,
        now: Instant,
    ) -> Result<Self, Refusal> {
        // A dual-stack socket shows an IPv4 address as one of IPv6, which no scope would match.
        let server = SocketAddr::new(server.ip().to_canonical(), server.port());
        Ok(Self {
            tracker: Tracker::for_client(rules, server, client.to_canonical())?,
            server_name: server_name.map(|it| it.trim_end_matches('.').to_owned()),
            jobs: Vec::new(),
            started: now,
            last_forwarded: now,
            client: ClientSide::Open,
            server_has_ended: false,
            end: None,
        })
    }

    /// No bytes mean the end of the stream, as they do from `read`.
    pub fn client_bytes(&mut self, bytes: &[u8], now: Instant) {
        if self.client != ClientSide::Open || self.end.is_some() {
            return;
        }
        if bytes.is_empty() {
            self.client = ClientSide::Ended;
            return self.tracker.client_closed(now);
        }
        self.tracker.client_bytes(bytes, now);
    }

    pub fn server_bytes(&mut self, bytes: &[u8], now: Instant) {
        self.server_has_ended |= bytes.is_empty();
        if !self.server_has_ended && self.end.is_none() {
            self.tracker.server_bytes(bytes, now);
        }
    }

    pub fn next(&mut self, clock: impl Fn() -> Instant) -> Step {
        loop {
            if let Some(end) = &self.end {
                return Step::Close(end.clone());
            }
            let now = clock();
            self.tracker.tick(now);
            self.require_bound_name();
            if let Some(finding) = self.tracker.next_finding() {
                return Step::Finding(as_json(&finding));
            }
            if let Some(action) = self.tracker.next_action() {
                match self.take(action, now) {
                    Some(step) => return step,
                    None => continue,
                }
            }
            if !self.jobs.is_empty() {
                for result in Verification::run_all(std::mem::take(&mut self.jobs)) {
                    self.tracker.resume(result, clock());
                }
            } else if let Some(task) = self.tracker.next_task() {
                let reply = match task {
                    CallerTask::Correlate(work) => work.answer(),
                    _ => Err(Refusal::new(
                        Reason::Unsupported,
                        "this needs `zkmbc middlebox`",
                    )),
                };
                self.tracker.reply(reply, clock());
            } else if let Some(step) = self.rest(now) {
                return step;
            }
        }
    }

    fn take(&mut self, action: Action, now: Instant) -> Option<Step> {
        let step = match action {
            Action::ToServer(bytes) => Some(Step::ToServer(bytes)),
            Action::ToClient(bytes) => Some(Step::ToClient(bytes)),
            Action::Verify(job) => {
                self.jobs.push(job);
                None
            }
            Action::Serve(_) => {
                self.tracker.serve(Chunk::missing(), now);
                None
            }
            // The client leaves once it hears that no bundle is served.
            Action::CloseServer => None,
            Action::Close(refusal) => {
                self.end = Some(Some(refusal));
                None
            }
        };
        step.inspect(|_| self.last_forwarded = now)
    }

    /// When the tracker has nothing to do. `None` if this gives it something.
    fn rest(&mut self, now: Instant) -> Option<Step> {
        if self.server_has_ended {
            self.end = Some(None);
            return None;
        }
        if self.client == ClientSide::Ended {
            self.client = ClientSide::EndIsPassedOn;
            return Some(Step::EndServer);
        }
        let (deadline, lateness) = match self.tracker.phase() {
            Phase::Opening => (
                self.started + OPENING_TIME,
                "the opening proof did not come in time",
            ),
            Phase::Open | Phase::Relay | Phase::Fetching | Phase::Closed => (
                self.last_forwarded + IDLE_TIME,
                "the connection was idle too long",
            ),
        };
        if deadline <= now {
            self.tracker.refuse(Refusal::new(Reason::Timeout, lateness));
            return None;
        }
        let wake = (self.tracker.deadline()).map_or(deadline, |it| it.min(deadline));
        Some(Step::Wait(wake.saturating_duration_since(now)))
    }

    /// A check on `http.host` says something of the server only if that name led to it.
    fn require_bound_name(&mut self) {
        let resolved = self.server_name.as_deref().unwrap_or_default();
        if let Some(name) = self.tracker.bound_name()
            && !name.eq_ignore_ascii_case(resolved)
        {
            let text = format!(
                "a policy checks `http.host`, and the server was not reached by {name}, \
                 the name in the ClientHello"
            );
            self.tracker
                .refuse_server(Refusal::new(Reason::Scope, &text));
        }
    }
}

fn as_json(finding: &Finding) -> String {
    let revealed = finding.revealed.iter();
    let revealed = revealed.map(|(name, value)| (name.clone(), value.as_str().into()));
    let line = json!({
        "policy": finding.policy,
        "verdict": finding.verdict.name(),
        "trial": finding.is_trial,
        "revealed": serde_json::Map::from_iter(revealed),
    });
    line.to_string()
}
