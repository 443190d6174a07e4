//! The policies that cover one connection, kept in step with reloads.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use zkmbc_statement::{Feature, ServerName};

use super::protocol;
use crate::frame::MAX_FIELDS;
use crate::rules::{Associations, Generation, Policy};
use crate::{Announcement, Audit, ListName, Reason, Refusal, Rules, Settings};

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
    server: SocketAddr,
    basis: Basis,
    slots: Vec<Arc<Policy>>,
    /// Set once a reload has come that the connection cannot follow.
    ends: Option<Instant>,
    pub closing: bool,
}

impl ActivePolicies {
    pub fn new(rules: &Rules, server: SocketAddr) -> Result<Self, Refusal> {
        let generation = rules.generation();
        let basis = match generation.may_cover(server) {
            true => Basis::Nothing,
            false => generation.select(server, None).map(|_| Basis::Address)?,
        };
        Ok(Self {
            rules: rules.clone(),
            generation,
            server,
            basis,
            slots: Vec::new(),
            ends: None,
            closing: false,
        })
    }

    pub fn choose(&mut self, server_name: Option<String>) -> Result<(), Refusal> {
        let slots = self.generation.select(self.server, server_name.as_deref());
        self.basis = Basis::Name(server_name);
        self.slots = slots?;
        Ok(())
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
        !self.is_chosen() && policies.any(|it| it.binds_name && it.may_cover(self.server))
    }

    pub fn binds_name(&self) -> bool {
        self.slots.iter().any(|it| it.binds_name)
    }

    /// What each request's Host must be, if a policy binds it.
    pub fn host(&self) -> Result<Option<ServerName>, Refusal> {
        if !self.binds_name() && !self.slots.iter().any(|it| it.plan.streams()) {
            return Ok(None);
        }
        let host = match (self.server_name(), self.server.ip().to_canonical()) {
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
        self.server
    }

    pub fn settings(&self) -> &Settings {
        &self.generation.settings
    }

    /// A plan may turn audit mode off. So does a limit that the client can run into, since that
    /// would excuse its missing proofs.
    pub fn audit(&self) -> Option<Audit> {
        // No byte of a head may go before its verdict.
        let allows = |it: &Arc<Policy>| {
            it.plan.conflict_with(Feature::Audit).is_none() && !it.plan.streams()
        };
        self.settings()
            .audit
            .filter(|_| self.slots.iter().all(allows))
            .filter(|_| !protocol::may_be_dot(self))
    }

    pub fn ends(&self) -> Option<Instant> {
        self.ends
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

    /// Follows any reload, and returns whether there was one.
    pub fn refresh(&mut self, now: Instant) -> Result<bool, Refusal> {
        let superseded = self
            .generation
            .ends
            .get()
            .copied()
            .filter(|_| self.ends.is_none());
        if superseded.is_some() {
            let generation = self.rules.generation();
            match self.slots_in(&generation) {
                Some(slots) => (self.generation, self.slots) = (generation, slots),
                None => (self.ends, self.closing) = (superseded, true),
            }
        }
        if self.ends.is_some_and(|ends| now >= ends) {
            return Err(Reason::Closing.because("the middlebox has new rules; connect again"));
        }
        Ok(superseded.is_some())
    }

    /// The same policies in another generation, if it asks nothing else of this connection.
    fn slots_in(&self, generation: &Generation) -> Option<Vec<Arc<Policy>>> {
        match self.basis {
            Basis::Nothing => return Some(Vec::new()),
            Basis::Address if generation.may_cover(self.server) => return None,
            _ => {}
        }
        let slots = generation.select(self.server, self.server_name()).ok()?;
        let terms = |it: &Settings| (it.audit, it.pad_quota, it.onward_hops);
        let same = slots.len() == self.slots.len()
            && slots
                .iter()
                .zip(&self.slots)
                .all(|(new, old)| new.is_same(old))
            && (slots.is_empty() || terms(&generation.settings) == terms(self.settings()));
        same.then_some(slots)
    }
}
