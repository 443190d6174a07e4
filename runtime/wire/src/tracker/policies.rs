//! The policies that cover one connection, kept in step with reloads and the clock.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use zkmbc_statement::{Feature, ServerName};

use super::{Finding, Verdict, protocol};
use crate::frame::MAX_FIELDS;
use crate::rules::{Associations, Endpoints, Generation, Policy};
use crate::{Announcement, Audit, ListName, Reason, Refusal, Rules, Settings, Uncovered};

/// The clock may be set while a connection is silent.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// What the policies were chosen by.
enum Basis {
    /// The ClientHello has not come.
    Nothing,
    /// No name could bring this server into a scope.
    Address,
    Name(Option<String>),
}

pub(super) struct ActivePolicies {
    rules: Rules,
    generation: Arc<Generation>,
    endpoints: Endpoints,
    basis: Basis,
    slots: Vec<Arc<Policy>>,
    /// The time that was last followed, and when to look again. Only a `time` in a scope sets it.
    time: Option<(SystemTime, Instant)>,
    /// Whether the ClientHello was that of a program which makes no proofs.
    lacks_client: bool,
    /// Set once a change has come that the connection cannot follow.
    ends: Option<Instant>,
    pub closing: bool,
}

impl ActivePolicies {
    pub fn new(rules: &Rules, endpoints: Endpoints) -> Result<Self, Refusal> {
        let generation = rules.generation();
        let basis = match generation.may_cover(endpoints) {
            true => Basis::Nothing,
            false => generation
                .select(endpoints, None, None)
                .map(|_| Basis::Address)?,
        };
        Ok(Self {
            rules: rules.clone(),
            generation,
            endpoints,
            basis,
            slots: Vec::new(),
            time: None,
            lacks_client: false,
            ends: None,
            closing: false,
        })
    }

    pub fn learn_client(&mut self, client: IpAddr) {
        self.endpoints.client.get_or_insert(client);
    }

    /// Gives a finding for each trial that covers the connection, and can get no proofs on it.
    pub fn choose(
        &mut self,
        server_name: Option<String>,
        has_client: bool,
    ) -> Result<Vec<Finding>, Refusal> {
        (self.basis, self.lacks_client) = (Basis::Name(server_name), !has_client);
        let slots = (self.generation).select(self.endpoints, self.server_name(), self.time())?;
        if !self.stand_aside(&slots) {
            self.slots = slots;
        }
        let mut left_out =
            (self.generation).covering(self.endpoints, self.server_name(), self.time());
        left_out.retain(|it| !self.slots.iter().any(|own| Arc::ptr_eq(own, it)));
        let verdict = if has_client {
            Verdict::LeftOut
        } else {
            Verdict::NoClient
        };
        Ok(left_out
            .iter()
            .map(|it| Finding::bare(it, verdict))
            .collect())
    }

    fn stand_aside(&self, slots: &[Arc<Policy>]) -> bool {
        self.lacks_client && slots.iter().all(|it| it.is_trial())
    }

    fn time(&self) -> Option<SystemTime> {
        self.time.map(|it| it.0)
    }

    /// For how long the time surely leaves it the same policies, if that can change them.
    pub fn period(&self) -> Option<Duration> {
        self.generation.steady_for(self.endpoints, self.time()?)
    }

    pub fn is_chosen(&self) -> bool {
        !matches!(self.basis, Basis::Nothing)
    }

    pub fn server_name(&self) -> Option<&str> {
        match &self.basis {
            Basis::Name(name) => name.as_deref(),
            _ => None,
        }
    }

    pub fn may_bind_name(&self) -> bool {
        let mut policies = self.generation.policies.iter();
        !self.is_chosen() && policies.any(|it| it.binds_name && it.may_cover(self.endpoints))
    }

    pub fn binds_name(&self) -> bool {
        self.slots.iter().any(|it| it.binds_name)
    }

    /// What each request's Host must be, if a policy binds it.
    pub fn host(&self) -> Result<Option<ServerName>, Refusal> {
        if !self.binds_name() && !self.slots.iter().any(|it| it.plan.streams()) {
            return Ok(None);
        }
        let host = match (self.server_name(), self.server().ip().to_canonical()) {
            (Some(name), _) => ServerName::new(name.as_bytes()),
            (None, IpAddr::V4(address)) => ServerName::new(address.to_string().as_bytes()),
            (None, IpAddr::V6(_)) => None,
        };
        host.map(Some).ok_or_else(|| {
            Reason::Scope.because("a policy binds Host, so the ClientHello must name the server")
        })
    }

    /// Whether any of them has it.
    pub fn has(&self, feature: Feature) -> bool {
        self.slots.iter().any(|it| it.plan.has(feature))
    }

    /// Such a policy has its connection to itself.
    pub fn attests_exchange(&self) -> bool {
        self.slots.iter().any(|it| it.plan.attests_exchange())
    }

    /// All of them are, or none.
    pub fn are_on_bits(&self) -> bool {
        self.slots.iter().any(|it| it.is_on_bits)
    }

    pub fn associations(&self) -> &Arc<Associations> {
        &self.rules.associations
    }

    pub fn slots(&self) -> &[Arc<Policy>] {
        &self.slots
    }

    pub fn slot(&self, slot: u8) -> Result<&Arc<Policy>, Refusal> {
        let unknown = || Reason::Malformed.because(format!("no policy has slot {slot}"));
        self.slots.get(usize::from(slot)).ok_or_else(unknown)
    }

    pub fn server(&self) -> SocketAddr {
        self.endpoints.server
    }

    pub fn settings(&self) -> &Settings {
        &self.generation.settings
    }

    /// A plan may turn audit mode off. So does a limit that the client can run into, or an hour that
    /// ends its connection, since either would excuse its missing proofs.
    pub fn audit(&self) -> Option<Audit> {
        // No byte of a head may go before its verdict.
        let allows = |it: &Arc<Policy>| {
            it.plan.conflict_with(Feature::Audit).is_none() && !it.plan.streams()
        };
        self.settings()
            .audit
            .filter(|_| self.slots.iter().all(allows))
            .filter(|_| !protocol::may_be_dot(self) && !self.generation.is_timed(self.endpoints))
    }

    /// When [`Self::refresh`] may next have something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.ends.into_iter().chain(self.time.map(|it| it.1)).min()
    }

    /// The longest body of a frame that carries a proof.
    pub fn max_body(&self) -> usize {
        let longest = self.slots.iter().map(|policy| policy.max_proof_len).max();
        MAX_FIELDS + longest.unwrap_or(0)
    }

    /// `None` if no policy applies.
    pub fn announcement(&self, now: Instant) -> Option<Announcement> {
        (!self.slots.is_empty()).then(|| Announcement {
            policies: self.slots.iter().map(|policy| policy.offer(now)).collect(),
            pad_quota: self.settings().pad_quota,
            audit: self.audit(),
            closing: self.closing,
        })
    }

    pub fn list_names(&self, now: Instant) -> Vec<ListName> {
        let slots = (0..=u8::MAX).zip(&self.slots);
        let names = slots.flat_map(|(slot, policy)| {
            (policy.accepted_lists(now)).map(move |it| ListName::new(slot, it.version, &it.roots))
        });
        names.collect()
    }

    /// Follows the time and any reload, and returns whether there is news for the client.
    pub fn refresh(&mut self, now: Instant) -> Result<bool, Refusal> {
        let newest = self.rules.generation();
        let is_period_over = self.follow_time(&newest, now)?;
        let superseded = self
            .generation
            .ends
            .get()
            .copied()
            .filter(|_| self.ends.is_none());
        if superseded.is_some() {
            // A reload since `newest` was read is followed at the next call.
            match self.slots_in(&newest) {
                Some(slots) => (self.generation, self.slots) = (newest, slots),
                None => (self.ends, self.closing) = (superseded, true),
            }
        }
        if self.ends.is_some_and(|ends| now >= ends) {
            return Err(Reason::Closing.because("the middlebox has new rules; connect again"));
        }
        Ok(superseded.is_some() || is_period_over)
    }

    /// A stricter period ends the connection at once. Under a laxer one it may finish its requests.
    fn follow_time(&mut self, newest: &Generation, now: Instant) -> Result<bool, Refusal> {
        if !newest.is_timed(self.endpoints) {
            self.time = None;
            return Ok(false);
        }
        let (earlier, time) = (self.time(), self.rules.time());
        let steady = newest.steady_for(self.endpoints, time).unwrap_or_default();
        self.time = Some((time, now + steady.min(LONGEST_SLEEP)));
        if earlier.is_none() || !matches!(self.basis, Basis::Name(_)) {
            return Ok(false);
        }
        let [before, after] =
            [earlier, Some(time)].map(|it| newest.covering(self.endpoints, self.server_name(), it));
        let is_in =
            |all: &[Arc<Policy>], policy: &Arc<Policy>| all.iter().any(|it| it.is_same(policy));
        if let Some(new) = after
            .iter()
            .find(|it| !it.is_trial() && !is_in(&before, it))
        {
            return Err(Reason::Closing.because(format!(
                "the hours of policy {} have begun; connect again",
                new.name
            )));
        }
        if after.is_empty() && !before.is_empty() && newest.settings.uncovered == Uncovered::Deny {
            return Err(Reason::Closing.because("the hours of this connection's policies are over"));
        }
        let is_same = after.len() == before.len() && after.iter().all(|it| is_in(&before, it));
        let is_news = !is_same && !self.slots.is_empty() && self.ends.is_none();
        if is_news {
            (self.ends, self.closing) = (Some(now + self.settings().grace), true);
        }
        Ok(is_news)
    }

    /// The same policies in another generation, if it asks nothing else of this connection.
    fn slots_in(&self, generation: &Generation) -> Option<Vec<Arc<Policy>>> {
        match self.basis {
            Basis::Nothing => return Some(Vec::new()),
            Basis::Address if generation.may_cover(self.endpoints) => return None,
            _ => {}
        }
        let mut slots = generation
            .select(self.endpoints, self.server_name(), self.time())
            .ok()?;
        if self.stand_aside(&slots) {
            slots.clear();
        }
        let terms = |generation: &Generation| {
            let Settings {
                audit,
                pad_quota,
                onward_hops,
                ..
            } = generation.settings;
            (
                audit.filter(|_| !generation.is_timed(self.endpoints)),
                pad_quota,
                onward_hops,
            )
        };
        let same = slots.len() == self.slots.len()
            && slots
                .iter()
                .zip(&self.slots)
                .all(|(new, old)| new.is_same(old))
            && (slots.is_empty() || terms(generation) == terms(&self.generation));
        same.then_some(slots)
    }
}
