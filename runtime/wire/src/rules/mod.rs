//! The policies that a middlebox enforces, and how they are replaced while it runs.

mod associations;
mod policy;
mod settings;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Instant;

use zkmbc_bundle::VerifierBundle;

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

/// The rules between two reloads.
pub(crate) struct Generation {
    /// In order of name, so that slots do not depend on the order of a configuration.
    pub policies: Vec<Arc<Policy>>,
    pub settings: Settings,
    /// Set by the next reload: when the connections that cannot follow it must end.
    pub ends: OnceLock<Instant>,
}

/// The policies that a middlebox enforces. Clones and trackers share one live state.
#[derive(Clone)]
pub struct Rules {
    current: Arc<RwLock<Arc<Generation>>>,
    pub(crate) associations: Arc<Associations>,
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

    pub(crate) fn of(policies: Vec<Policy>, settings: Settings) -> Result<Self, RulesError> {
        settings.check()?;
        Ok(Self {
            current: Arc::new(RwLock::new(Generation::new(policies, settings)?)),
            associations: Associations::new(associations::DEFAULT_MEMORY),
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
        Ok(Arc::new(Self {
            policies: policies.into_iter().map(Arc::new).collect(),
            settings,
            ends: OnceLock::new(),
        }))
    }

    /// Whether some server name would bring this server into a scope.
    pub fn may_cover(&self, server: SocketAddr) -> bool {
        self.policies.iter().any(|policy| policy.may_cover(server))
    }

    /// The policies to enforce. With none, the connection is relayed.
    pub fn select(
        &self,
        server: SocketAddr,
        name: Option<&str>,
    ) -> Result<Vec<Arc<Policy>>, Refusal> {
        let covers = |policy: &&Arc<Policy>| policy.scope.covers(server.ip(), server.port(), name);
        let slots: Vec<_> = self.policies.iter().filter(covers).cloned().collect();
        let [on_bits, other] =
            [true, false].map(|kind| slots.iter().find(|it| it.is_on_bits == kind));
        if let (Some(on_bits), Some(other)) = (on_bits, other) {
            return Err(Reason::Scope.because(format!(
                "policies {} and {} cover this connection, and cannot share an opening: \
                 compile both for quicksilver, or neither",
                on_bits.name, other.name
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
                Err(Reason::Scope.because(match name {
                    Some(name) => format!("no policy covers host {name} at {server}"),
                    None => format!("no policy covers {server}"),
                }))
            }
            count if count > MAX_SLOTS => Err(Reason::Scope.because(format!(
                "{count} policies cover this connection; the limit is {MAX_SLOTS}"
            ))),
            _ => Ok(slots),
        }
    }
}
