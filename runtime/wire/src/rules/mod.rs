//! The policies that a middlebox enforces, and how they are replaced while it runs.

mod associations;
mod policy;
mod settings;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant, SystemTime};

use zkmbc_bundle::VerifierBundle;
use zkmbc_statement::Occasion;

pub(crate) use self::associations::{Associations, Name, Owner, Share};
#[cfg(test)]
pub(crate) use self::policy::List;
pub(crate) use self::policy::Policy;
pub use self::settings::{Settings, Uncovered};
use crate::{Offer, Reason, Refusal};

/// How many policies may cover one connection.
const MAX_SLOTS: usize = 16;

/// Why some bundles and settings cannot come into force.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RulesError {
    /// A verifying key is damaged.
    #[error(transparent)]
    Bundle(#[from] zkmbc_bundle::Error),
    /// Clients and logs tell policies apart by name.
    #[error("two bundles hold a policy named {0}")]
    SameName(String),
    /// Clients refuse a list version that goes back, or that has two meanings.
    #[error(
        "list version {offered} of policy {name} cannot replace version {held}: \
         other lists need a higher version, which `zkmbc update --roll-back` gives them"
    )]
    Rollback {
        /// The policy.
        name: String,
        /// The version in force.
        held: u64,
        /// The new bundle's.
        offered: u64,
    },
    /// Clients could get no evaluation, and so prove nothing.
    #[error("policy {0} has a private list, and its list key was not given")]
    NoListKey(String),
    /// A setting is outside its range.
    #[error("{0}")]
    Setting(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Endpoints {
    pub server: SocketAddr,
    pub client: Option<IpAddr>,
}

type Clock = Box<dyn Fn() -> SystemTime + Send + Sync>;

/// The rules between two reloads.
pub(crate) struct Generation {
    /// In order of name, so that slots do not depend on the order of a configuration.
    pub policies: Vec<Arc<Policy>>,
    pub settings: Settings,
    /// Those whose scope has a `time`.
    timed: Vec<Arc<Policy>>,
    /// Set by the next reload: when the connections that cannot follow it must end.
    pub ends: OnceLock<Instant>,
}

/// The policies that a middlebox enforces. Clones and trackers share one live state.
#[derive(Clone)]
pub struct Rules {
    current: Arc<RwLock<Arc<Generation>>>,
    pub(crate) associations: Arc<Associations>,
    clock: Arc<RwLock<Clock>>,
}

impl Rules {
    /// Each bundle governs the connections in its scope. Where scopes overlap, all apply.
    ///
    /// Reads every verifying key, and fails if one is damaged.
    pub fn new(
        bundles: impl IntoIterator<Item = VerifierBundle>,
        settings: Settings,
    ) -> Result<Self, RulesError> {
        Self::of(Policy::all(bundles)?, settings)
    }

    /// Replaces every policy and setting at once. An error changes nothing.
    ///
    /// A connection whose policies only have new lists goes on, and may use the lists that were
    /// replaced for [`Settings::grace`]. One whose policies or terms changed ends after that time.
    pub fn reload(
        &self,
        bundles: impl IntoIterator<Item = VerifierBundle>,
        settings: Settings,
        now: Instant,
    ) -> Result<(), RulesError> {
        let current = self.generation();
        let in_force = || current.policies.iter().filter_map(|it| it.bundle());
        let bundles =
            (bundles.into_iter()).map(|it| in_force().fold(it, VerifierBundle::sharing_keys_with));
        self.replace(Policy::all(bundles)?, settings, now)
    }

    /// Every policy in force, as it would be announced.
    pub fn offers(&self, now: Instant) -> Vec<Offer> {
        self.generation()
            .policies
            .iter()
            .map(|policy| policy.offer(now))
            .collect()
    }

    /// Bounds the bytes that the associations of policies on bits take together: 2 GiB by default.
    pub fn limit_association_memory(&self, bytes: usize) {
        self.associations.set_memory(bytes);
    }

    /// The bytes that count against that bound now.
    pub fn association_memory(&self) -> usize {
        self.associations.memory()
    }

    /// Replaces the system's clock, which is read only for a scope that has a `time`.
    pub fn set_clock(&self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) {
        *self.clock.write().unwrap_or_else(PoisonError::into_inner) = Box::new(clock);
    }

    /// What that clock says.
    pub fn time(&self) -> SystemTime {
        self.clock.read().unwrap_or_else(PoisonError::into_inner)()
    }

    pub(crate) fn of(policies: Vec<Policy>, settings: Settings) -> Result<Self, RulesError> {
        settings.check()?;
        Ok(Self {
            current: Arc::new(RwLock::new(Generation::new(policies, settings)?)),
            associations: Associations::new(associations::DEFAULT_MEMORY),
            clock: Arc::new(RwLock::new(Box::new(SystemTime::now))),
        })
    }

    pub(crate) fn replace(
        &self,
        mut policies: Vec<Policy>,
        settings: Settings,
        now: Instant,
    ) -> Result<(), RulesError> {
        settings.check()?;
        let ends = now + settings.grace;
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        for policy in &mut policies {
            if let Some(earlier) = current.policies.iter().find(|it| it.is_same(policy)) {
                policy.inherit_lists(earlier, now, ends)?;
            }
        }
        let earlier = std::mem::replace(&mut *current, Generation::new(policies, settings)?);
        earlier.ends.get_or_init(|| ends);
        Ok(())
    }

    pub(crate) fn generation(&self) -> Arc<Generation> {
        self.current
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

impl Generation {
    fn new(mut policies: Vec<Policy>, settings: Settings) -> Result<Arc<Self>, RulesError> {
        policies.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(pair) = policies
            .windows(2)
            .find(|pair| pair[0].name == pair[1].name)
        {
            return Err(RulesError::SameName(pair[0].name.clone()));
        }
        let policies = Vec::from_iter(policies.into_iter().map(Arc::new));
        let is_timed = |it: &&Arc<Policy>| it.scope.hours().next().is_some();
        Ok(Arc::new(Self {
            timed: policies.iter().filter(is_timed).cloned().collect(),
            policies,
            settings,
            ends: OnceLock::new(),
        }))
    }

    /// Whether some server name, at some time, would bring the connection into a scope.
    pub fn may_cover(&self, ends: Endpoints) -> bool {
        self.policies.iter().any(|policy| policy.may_cover(ends))
    }

    /// Whether the time may decide which policies cover it.
    pub fn is_timed(&self, ends: Endpoints) -> bool {
        self.timed.iter().any(|it| it.may_cover(ends))
    }

    /// For how long the time surely changes nothing for it, if that ever can.
    pub fn steady_for(&self, ends: Endpoints, time: SystemTime) -> Option<Duration> {
        let policies = self.timed.iter().filter(|it| it.may_cover(ends));
        (policies.flat_map(|it| it.scope.hours()))
            .map(|it| it.steady_for(time))
            .min()
    }

    pub fn covering(
        &self,
        Endpoints { server, client }: Endpoints,
        name: Option<&str>,
        time: Option<SystemTime>,
    ) -> Vec<Arc<Policy>> {
        let occasion = Occasion { client, time };
        let covers = |it: &&Arc<Policy>| {
            it.scope
                .covers_on(occasion, server.ip(), server.port(), name)
        };
        self.policies.iter().filter(covers).cloned().collect()
    }

    /// The policies to enforce. With none, the connection is relayed.
    pub fn select(
        &self,
        ends: Endpoints,
        name: Option<&str>,
        time: Option<SystemTime>,
    ) -> Result<Vec<Arc<Policy>>, Refusal> {
        let (mut slots, server) = (self.covering(ends, name, time), ends.server);
        if let Some(policy) = slots
            .iter()
            .find(|it| ends.client.is_none() && it.scope.names_clients())
        {
            return Err(Reason::Scope.because(format!(
                "policy {} depends on the client's address, which the tracker was not given",
                policy.name
            )));
        }
        leave_out_unfit_trials(&mut slots);
        let [on_bits, other] =
            [true, false].map(|kind| slots.iter().find(|it| it.is_on_bits == kind));
        if let (Some(on_bits), Some(other)) = (on_bits, other) {
            return Err(Reason::Scope.because(format!(
                "policies {} and {} cover this connection, and cannot share an opening: \
                 compile both for quicksilver, or neither",
                on_bits.name, other.name
            )));
        }
        if let Some(attesting) = slots.iter().find(|it| it.plan.attests_exchange())
            && let Some(other) = slots.iter().find(|it| it.name != attesting.name)
        {
            return Err(Reason::Scope.because(format!(
                "policies {} and {} cover this connection, and the first attests, so it must be \
                 alone: give each a scope of its own",
                attesting.name, other.name
            )));
        }
        let [streaming, whole] =
            [true, false].map(|kind| slots.iter().find(|it| it.plan.streams() == kind));
        if let (Some(streaming), Some(whole)) = (streaming, whole) {
            return Err(Reason::Scope.because(format!(
                "policies {} and {} cover this connection, and only the first streams: \
                 give both a `channel`, or neither",
                streaming.name, whole.name
            )));
        }
        match slots.len() {
            0 if self.settings.uncovered == Uncovered::Deny => {
                let host = name.map(|it| format!("host {it} at ")).unwrap_or_default();
                let others = self.covering(
                    Endpoints {
                        client: None,
                        ..ends
                    },
                    name,
                    None,
                );
                let why = match ends.client.filter(|_| !others.is_empty()) {
                    _ if !self.covering(ends, name, None).is_empty() => " at this time".to_owned(),
                    Some(client) => format!(" for client {client}"),
                    None => String::new(),
                };
                Err(Reason::Scope.because(format!("no policy covers {host}{server}{why}")))
            }
            count if count > MAX_SLOTS => Err(Reason::Scope.because(format!(
                "{count} policies cover this connection; the limit is {MAX_SLOTS}"
            ))),
            _ => Ok(slots),
        }
    }
}

/// A trial stops nothing, so it gives way to a policy with which it cannot share a connection.
fn leave_out_unfit_trials(slots: &mut Vec<Arc<Policy>>) {
    let mut kept = Vec::from_iter(slots.iter().filter(|it| !it.is_trial()).cloned());
    slots.retain(|policy| {
        let is_fit_trial = policy.is_trial()
            && kept.len() < MAX_SLOTS
            && kept.iter().all(|it| it.goes_with(policy));
        kept.extend(is_fit_trial.then(|| policy.clone()));
        is_fit_trial || !policy.is_trial()
    });
}
