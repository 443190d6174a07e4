//! The bundles that a client proves with, and how it comes by new ones.

mod announced;
mod checked;
mod consent;
mod download;
mod lineage;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::{info, warn};
use zkmbc_bundle::{CheckCache, Delta, FolderLock, Manifest, ProverBundle, PublicKey};
use zkmbc_wire::Announcement;

use self::announced::Wanted;
pub(crate) use self::announced::{Announced, PeriodEnd};
use self::checked::CheckedBundle;
pub use self::consent::Permission;
use self::download::Download;
use self::lineage::Lineage;
pub use self::trust::Trust;
use crate::error::printable;
use crate::proving::{Hop, Screen, Terms};
use crate::{Error, Monitor, Route, Upstream, blocking, lock};

/// Bounds the memory that a network can make a client spend.
const MAX_HELD: usize = 64;
/// Another client may be paused in the middle of a download.
const LOCK_WAIT: Duration = Duration::from_secs(300);

type Report = dyn Fn(&str, u64, u64) + Send + Sync;

/// Holds checked bundles, and fetches those that a middlebox announces.
#[derive(Clone)]
pub struct Library {
    held: Arc<Mutex<Vec<CheckedBundle>>>,
    /// Held while fetching, so that two connections do not fetch one file.
    trust: Arc<tokio::sync::Mutex<Trust>>,
    folder: Option<PathBuf>,
    /// The digests of `trust`, which a check reads while a fetch holds that lock.
    pinned: Arc<[[u8; 32]]>,
    accepted: Arc<[Permission]>,
    progress: Arc<Report>,
}

/// One policy of one middlebox, and the way to it.
pub(crate) struct Source<'a> {
    pub route: &'a Route,
    pub server: &'a Upstream,
    pub monitor: &'a Monitor,
    pub hop: u8,
    pub slot: u8,
}

impl Library {
    /// Recompiles the policy text of every bundle and compares the circuits, unless `trust` pins
    /// policy digests: then it takes only bundles that have one of those.
    pub fn new(trust: Trust) -> Self {
        Self {
            held: Arc::default(),
            pinned: trust.digests().into(),
            accepted: trust.accepted.clone().into(),
            trust: Arc::new(trust.into()),
            folder: None,
            progress: Arc::new(|_, _, _| {}),
        }
    }

    /// Keeps fetched bundles and pinned keys in `folder`. Without one, nothing is fetched.
    pub fn stored_in(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..self
        }
    }

    /// Tells `report` of each long step, its work done so far and its work in all.
    pub fn with_progress(self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(report),
            ..self
        }
    }

    /// Checks and holds a bundle that the user gave. If the folder has a later version of it, that
    /// is held instead. Blocks, so call it outside the runtime.
    pub fn add(&self, given: ProverBundle) -> Result<(), Error> {
        let (name, signer) = (given.manifest().name.clone(), given.signer());
        consent::require(&self.accepted, &[given.manifest()])?;
        self.trust.blocking_lock().adopt(&name, signer)?;
        let stored = self.open_stored(&Lineage::of(&given));
        let is_later =
            |it: &ProverBundle| it.manifest().list_version > given.manifest().list_version;
        self.hold(stored.filter(is_later).unwrap_or(given))
            .map(drop)
    }

    /// Holds a bundle without checking its circuits. Whoever made it can then read what the client
    /// sends, so this is only for a bundle that the caller compiled. Later bundles are checked.
    /// Blocks, so call it outside the runtime.
    pub fn dangerously_add_unchecked(&self, given: ProverBundle) -> Result<(), Error> {
        (self.trust.blocking_lock()).adopt(&given.manifest().name, given.signer())?;
        self.hold_after(given, |it| Ok(CheckedBundle::dangerously_unchecked(it)))
            .map(drop)
    }

    /// The terms, if every policy has a held bundle whose proofs are accepted.
    pub(crate) fn terms(&self, announced: &Announced) -> Option<Terms> {
        let mut wanted = announced.policies();
        let hop = |it: &Announcement| {
            let bundles = wanted.by_ref().take(it.policies.len());
            let bundles: Vec<_> = bundles.map(|it| self.usable(&it)).collect::<Option<_>>()?;
            Some(Hop {
                screens: bundles
                    .iter()
                    .map(|it| Screen::with_policy(it.policy.clone()?, it))
                    .collect(),
                policies: bundles.iter().map(|it| it.policy.clone()).collect(),
                bundles: bundles.iter().map(|it| ProverBundle::clone(it)).collect(),
                pad_quota: it.pad_quota,
                audit: it.audit,
            })
        };
        announced
            .hops
            .iter()
            .map(hop)
            .collect::<Option<_>>()
            .map(Terms)
    }

    /// Fails unless the user has accepted all that these policies would learn.
    pub(crate) fn require_consent(&self, terms: &Terms) -> Result<(), Error> {
        let bundles = terms.0.iter().flat_map(|it| &it.bundles);
        consent::require(
            &self.accepted,
            &Vec::from_iter(bundles.map(ProverBundle::manifest)),
        )
    }

    /// If so, nothing has compared a bundle's text with its circuits.
    pub(crate) fn has_pins(&self) -> bool {
        !self.pinned.is_empty()
    }

    /// Whether every policy has a held bundle with its newest list.
    pub(crate) fn is_current(&self, announced: &Announced) -> bool {
        announced.policies().all(|it| self.has(&it))
    }

    /// Fetches what [`Self::is_current`] lacks.
    pub(crate) async fn catch_up(
        &self,
        announced: &Announced,
        route: &Route,
        server: &Upstream,
        monitor: &Monitor,
    ) -> Result<(), Error> {
        let trust = self.trust.lock().await;
        let _other_clients_wait = self.lock_folder().await?;
        let missing = Vec::from_iter(announced.policies().filter(|it| !self.has(it)));
        trust.admit(missing.iter().map(|it| &it.offer), self.folder.as_deref())?;
        for wanted in missing {
            let source = Source {
                route,
                server,
                monitor,
                hop: wanted.hop,
                slot: wanted.slot,
            };
            if !self.has(&wanted) {
                self.obtain(wanted, &source, &trust).await?;
            }
        }
        match announced.policies().find(|it| self.usable(it).is_none()) {
            Some(it) => Err(bundle_error(
                &it.offer.name,
                "the middleboxes on the path hold different lists of it",
            )),
            None => Ok(()),
        }
    }

    async fn lock_folder(&self) -> Result<Option<FolderLock>, Error> {
        let Some(folder) = self.folder.clone() else {
            return Ok(None);
        };
        let busy = state_error(
            &folder,
            "another client holds it; stop that one, or give each its own --state",
        );
        let take = blocking(move || {
            std::fs::create_dir_all(&folder).map_err(|cause| state_error(&folder, cause))?;
            let waiting = || info!("waiting for another client that uses {}", folder.display());
            (FolderLock::take(&folder, waiting).map(Some))
                .map_err(|cause| state_error(&folder, cause))
        });
        tokio::time::timeout(LOCK_WAIT, take)
            .await
            .map_err(|_| busy)?
    }

    fn usable(&self, wanted: &Wanted) -> Option<CheckedBundle> {
        (lock(&self.held).iter())
            .filter(|it| wanted.accepts(it.manifest()))
            .max_by_key(|it| it.manifest().list_version)
            .cloned()
    }

    fn has(&self, wanted: &Wanted) -> bool {
        (self.usable(wanted)).is_some_and(|it| wanted.is_met_by(it.manifest()))
    }

    async fn obtain(
        &self,
        wanted: Wanted,
        source: &Source<'_>,
        trust: &Trust,
    ) -> Result<(), Error> {
        let offer = &wanted.offer;
        let (lineage, policy) = (Lineage::offered(offer), &offer.name);
        let (library, sought) = (self.clone(), lineage.clone());
        let earlier = blocking(move || Ok(library.latest(&sought))).await?;
        if offer.signing_key.is_none() && !self.holds(&lineage) && !trust.pins(offer) {
            return Err(Error::Unsigned(policy.clone()));
        }
        if let Some(held) = earlier.as_ref().map(|it| it.manifest().list_version)
            && held > offer.list_version
        {
            let (policy, announced) = (policy.clone(), offer.list_version);
            return Err(Error::OlderList {
                policy,
                announced,
                held,
            });
        }
        let no_folder = || fetch_error(policy, "there is no folder to keep it in; give --state");
        let folder = self.folder.as_deref().ok_or_else(no_folder)?;
        let mut download = Download::new(source, policy, folder, &lineage.0, &*self.progress)?;
        if let Some(earlier) = &earlier {
            download.likely_cipher = earlier.manifest().cheapest_cipher();
        }
        let base = earlier.clone().filter(|it| offer.is_for(it.manifest()));
        let bundle = match self.by_deltas(base, &wanted, &download).await? {
            Some(bundle) => bundle,
            None => {
                let missing = || fetch_error(policy, "the middlebox does not serve its bundle");
                let whole = download.open(None, |path| ProverBundle::open(path));
                whole.await?.ok_or_else(missing)?
            }
        };
        let (library, path) = (self.clone(), lineage.path(folder));
        blocking(move || library.accept(bundle, &wanted, earlier, &path)).await
    }

    /// `None` if they do not lead from `base` to the offered list.
    async fn by_deltas(
        &self,
        base: Option<ProverBundle>,
        wanted: &Wanted,
        download: &Download<'_>,
    ) -> Result<Option<ProverBundle>, Error> {
        let Some(mut bundle) = base else {
            return Ok(None);
        };
        for _ in 0..=Delta::KEPT {
            let version = bundle.manifest().list_version;
            if version >= wanted.offer.list_version {
                return Ok(Some(bundle).filter(|it| wanted.is_met_by(it.manifest())));
            }
            let Some(delta) = download
                .open(Some(version), |path| Delta::open(path))
                .await?
            else {
                break;
            };
            let progress = self.progress.clone();
            match blocking(move || Ok(delta.apply(&bundle, &*progress))).await? {
                Ok(next) => bundle = next,
                Err(cause) => {
                    warn!("{}: {}", wanted.offer.name, printable(cause));
                    break;
                }
            }
        }
        Ok(None)
    }

    /// Nothing authenticates an announcement, so the bundle itself must bear out what it said.
    fn accept(
        &self,
        bundle: ProverBundle,
        wanted: &Wanted,
        earlier: Option<ProverBundle>,
        path: &Path,
    ) -> Result<(), Error> {
        let offer = &wanted.offer;
        let refuse = |cause: &dyn ToString| bundle_error(&offer.name, cause.to_string());
        let manifest = bundle.manifest();
        if let Some(key) = offer.signing_key {
            bundle
                .require_signer(&PublicKey(key))
                .map_err(|it| refuse(&it))?;
        }
        if !wanted.is_met_by(manifest) || Lineage::of(&bundle) != Lineage::offered(offer) {
            return Err(refuse(
                &"the middlebox announced one bundle, and served another",
            ));
        }
        // After a backup is restored, a version can come to name another list. Neither is the older.
        let is_other_version =
            |it: &&ProverBundle| it.manifest().list_version != manifest.list_version;
        if let Some(earlier) = earlier.as_ref().filter(is_other_version) {
            bundle
                .may_replace(earlier.manifest())
                .map_err(|it| refuse(&it))?;
        }
        let bundle = self.hold(bundle)?;
        let (name, text) = (&offer.name, &bundle.manifest().text);
        if earlier
            .as_ref()
            .is_none_or(|it| it.manifest().text != *text)
        {
            match &Vec::from_iter(
                Permission::asked_by(bundle.manifest())
                    .iter()
                    .map(Permission::in_words),
            )[..]
            {
                [] => info!(
                    "this network enforces policy {name}, and learns only that requests obey it:"
                ),
                more => info!(
                    "this network has policy {name}, which learns of each request {}:",
                    more.join(", and ")
                ),
            }
            for line in text.lines() {
                info!("| {}", line.replace(|c| !matches!(c, ' '..='~'), "?"));
            }
        }
        if ProverBundle::open(path).is_ok_and(|it| it.checksum() == bundle.checksum()) {
            return Ok(());
        }
        bundle.write(path).map_err(|cause| state_error(path, cause))
    }

    fn hold(&self, bundle: ProverBundle) -> Result<CheckedBundle, Error> {
        self.hold_after(bundle, |it| CheckedBundle::new(it, &self.pinned))
    }

    fn hold_after(
        &self,
        mut bundle: ProverBundle,
        check: impl FnOnce(ProverBundle) -> Result<CheckedBundle, Error>,
    ) -> Result<CheckedBundle, Error> {
        if let Some(cache) = CheckCache::of_user() {
            bundle = bundle.with_cache(cache);
        }
        let (manifest, lineage) = (bundle.manifest(), Lineage::of(&bundle));
        let name = &manifest.name;
        let step = format!("checking the bundle of {name}");
        (self.progress)(&step, 0, 1);
        let prepare = |checked: CheckedBundle| {
            let prepared = checked.prepare_cipher(manifest.cheapest_cipher());
            prepared.map_err(|cause| bundle_error(name, cause))?;
            Ok(checked)
        };
        let checked = check(bundle.clone()).and_then(prepare);
        (self.progress)(&step, 1, 1);
        let checked = checked?;
        let (version, digest) = (manifest.list_version, manifest.policy_digest());
        info!("proving {name}, list version {version}, policy digest {digest}");
        let mut held = lock(&self.held);
        held.retain(|it| Lineage::of(it) != lineage);
        held.insert(0, checked.clone());
        held.truncate(MAX_HELD);
        Ok(checked)
    }

    /// Those of a middlebox that has only this policy, so that the first hello may suit it.
    pub(crate) fn likely_terms(&self, policy: &Manifest) -> Option<Terms> {
        let held = lock(&self.held);
        let bundle =
            (held.iter()).find(|it| it.manifest().policy_digest() == policy.policy_digest())?;
        Some(Terms(vec![Hop {
            bundles: vec![ProverBundle::clone(bundle)],
            policies: vec![None],
            screens: vec![None],
            pad_quota: 0,
            audit: None,
        }]))
    }

    fn holds(&self, lineage: &Lineage) -> bool {
        lock(&self.held)
            .iter()
            .any(|it| Lineage::of(it) == *lineage)
    }

    /// Another client may have stored a later one than is held.
    fn latest(&self, lineage: &Lineage) -> Option<ProverBundle> {
        let held = lock(&self.held)
            .iter()
            .find(|it| Lineage::of(it) == *lineage)
            .map(|it| ProverBundle::clone(it));
        (self.open_stored(lineage).into_iter().chain(held))
            .max_by_key(|it| it.manifest().list_version)
    }

    fn open_stored(&self, lineage: &Lineage) -> Option<ProverBundle> {
        let path = Some(lineage.path(self.folder.as_ref()?)).filter(|it| it.exists())?;
        let stored = ProverBundle::open(path).inspect_err(|cause| warn!("{cause}"));
        stored.ok().filter(|it| Lineage::of(it) == *lineage)
    }
}

fn bundle_error(policy: &str, cause: impl ToString) -> Error {
    Error::Bundle {
        policy: policy.to_owned(),
        cause: printable(cause),
    }
}

fn fetch_error(policy: &str, cause: impl ToString) -> Error {
    Error::Fetch {
        policy: policy.to_owned(),
        cause: printable(cause),
    }
}

fn state_error(path: &Path, cause: impl ToString) -> Error {
    Error::State(path.display().to_string(), printable(cause))
}
