//! The bundles that a client proves with, and how it comes by new ones.

mod announced;
mod checked;
mod consent;
mod download;
mod lineage;
mod parts;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::{info, warn};
use zkmbc_bundle::{CheckCache, Delta, FolderLock, Manifest, Part, ProverBundle, PublicKey};
use zkmbc_statement::Cipher;
use zkmbc_wire::{Announcement, FileName};

use self::announced::Wanted;
pub(crate) use self::announced::{Announced, PeriodEnd};
use self::checked::CheckedBundle;
pub use self::consent::Permission;
use self::download::Download;
use self::lineage::Lineage;
pub use self::trust::Trust;
use crate::error::printable;
use crate::proving::{Hop, Screen, Terms, Usage};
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
        let bundle = match stored {
            Some(stored) if is_later(&stored) => stored.with_parts_of(&given),
            Some(stored) => given.with_parts_of(&stored),
            None => given,
        };
        self.hold(&self.check(bundle)?)
    }

    /// Holds a bundle without checking its circuits. Whoever made it can then read what the client
    /// sends, so this is only for a bundle that the caller compiled. Later bundles are checked.
    /// Blocks, so call it outside the runtime.
    pub fn dangerously_add_unchecked(&self, given: ProverBundle) -> Result<(), Error> {
        (self.trust.blocking_lock()).adopt(&given.manifest().name, given.signer())?;
        self.hold(&CheckedBundle::dangerously_unchecked(with_cache(given)))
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

    /// Fetches the proving keys that a connection lacks under the announced policies.
    pub(crate) async fn fetch_keys(
        &self,
        announced: &Announced,
        usage: Usage,
        route: &Route,
        server: &Upstream,
        monitor: &Monitor,
    ) -> Result<(), Error> {
        let _other_connections_wait = self.trust.lock().await;
        let _other_clients_wait = self.lock_folder().await?;
        for (policy, wanted) in self.terms(announced).unwrap_or_default().lacking(usage) {
            let (lineage, name) = (Lineage::of(&policy.bundle), policy.name());
            let (Some(held), folder) = (self.held_of(&lineage), self.folder_for(&name)?) else {
                continue;
            };
            let (library, sought) = (self.clone(), lineage.clone());
            let stored = blocking(move || Ok(library.open_stored(&sought))).await?;
            let bundle = held.with_parts_of(stored.as_ref().unwrap_or(&held));
            let mut parts = bundle.missing_parts();
            parts.retain(|it| wanted.contains(it));
            let source = Source {
                route,
                server,
                monitor,
                hop: policy.hop,
                slot: policy.slot,
            };
            let mut download = Download::new(&source, &name, folder, &lineage.0, &*self.progress)?;
            download.likely_cipher = usage.cipher;
            let bundle = held.completed(download.complete(bundle, parts).await?);
            let (library, path) = (self.clone(), lineage.path(folder));
            blocking(move || {
                library.prepare(&bundle, usage.cipher)?;
                library.insert(&bundle);
                // Another client may have stored a later list.
                let version = |it: &ProverBundle| it.manifest().list_version;
                match stored.filter(|it| version(it) > version(&bundle)) {
                    Some(later) => store(&later.with_parts_of(&bundle), &path),
                    None => store(&bundle, &path),
                }
            })
            .await?;
        }
        Ok(())
    }

    fn folder_for(&self, policy: &str) -> Result<&Path, Error> {
        let no_folder = || fetch_error(policy, "there is no folder to keep it in; give --state");
        self.folder.as_deref().ok_or_else(no_folder)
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
        if offer.signing_key.is_none() && self.held_of(&lineage).is_none() && !trust.pins(offer) {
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
        let folder = self.folder_for(policy)?;
        let mut download = Download::new(source, policy, folder, &lineage.0, &*self.progress)?;
        if let Some(earlier) = &earlier {
            download.likely_cipher = earlier.manifest().cheapest_cipher();
            download.resumable =
                Vec::from_iter(earlier.missing_parts().iter().map(|it| it.name().0));
        }
        let base = earlier.clone().filter(|it| offer.is_for(it.manifest()));
        let bundle = match self.by_deltas(base, &wanted, &download).await? {
            Some(bundle) => bundle,
            None => {
                let missing = || fetch_error(policy, "the middlebox does not serve its bundle");
                let names = [FileName::Part(Part::CORE), FileName::Bundle];
                let fetched = download.open(&names, |path| ProverBundle::open(path));
                let fetched = fetched.await?.ok_or_else(missing)?;
                fetched.with_parts_of(earlier.as_ref().unwrap_or(&fetched))
            }
        };
        let (library, sought, before) = (self.clone(), wanted.clone(), earlier.clone());
        let checked = blocking(move || {
            require_announced(&bundle, &sought, before.as_ref())?;
            library.check(bundle)
        });
        let checked = checked.await?;
        // Any circuit may be asked for a verdict. A key waits until a handshake calls for it.
        let mut circuits = checked.missing_parts();
        circuits.retain(|it| !it.is_key);
        let bundle = download.complete(ProverBundle::clone(&checked), circuits);
        let bundle = checked.completed(bundle.await?);
        let (library, path) = (self.clone(), lineage.path(folder));
        blocking(move || {
            library.hold(&bundle)?;
            if earlier.is_none_or(|it| it.manifest().text != bundle.manifest().text) {
                log_policy(bundle.manifest());
            }
            store(&bundle, &path)
        })
        .await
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
                .open(&[FileName::Delta(version)], |path| Delta::open(path))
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

    fn check(&self, bundle: ProverBundle) -> Result<CheckedBundle, Error> {
        let name = bundle.manifest().name.clone();
        self.checking(&name, || {
            let checked = CheckedBundle::new(with_cache(bundle), &self.pinned)?;
            Ok(checked.completed(checked.with_adopted_circuits()))
        })
    }

    /// Checks the trees, and the keys that it has for this cipher.
    fn prepare(&self, bundle: &CheckedBundle, cipher: Cipher) -> Result<(), Error> {
        let name = &bundle.manifest().name;
        let prepare = || bundle.prepare_cipher(cipher);
        (self.checking(name, prepare)).map_err(|cause| bundle_error(name, cause))
    }

    fn checking<T>(&self, name: &str, check: impl FnOnce() -> T) -> T {
        let step = format!("checking the bundle of {name}");
        (self.progress)(&step, 0, 1);
        let result = check();
        (self.progress)(&step, 1, 1);
        result
    }

    fn hold(&self, bundle: &CheckedBundle) -> Result<(), Error> {
        let manifest = bundle.manifest();
        self.prepare(bundle, manifest.cheapest_cipher())?;
        let (name, version) = (&manifest.name, manifest.list_version);
        let digest = manifest.policy_digest();
        info!("proving {name}, list version {version}, policy digest {digest}");
        self.insert(bundle);
        Ok(())
    }

    fn insert(&self, bundle: &CheckedBundle) {
        let (mut held, lineage) = (lock(&self.held), Lineage::of(bundle));
        held.retain(|it| Lineage::of(it) != lineage);
        held.insert(0, bundle.clone());
        held.truncate(MAX_HELD);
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

    fn held_of(&self, lineage: &Lineage) -> Option<CheckedBundle> {
        let held = lock(&self.held);
        held.iter().find(|it| Lineage::of(it) == *lineage).cloned()
    }

    /// Another client may have stored a later one than is held, or other parts.
    fn latest(&self, lineage: &Lineage) -> Option<ProverBundle> {
        let held = self.held_of(lineage).map(|it| ProverBundle::clone(&it));
        let both = Vec::from_iter(self.open_stored(lineage).into_iter().chain(held));
        let latest = both.iter().max_by_key(|it| it.manifest().list_version)?;
        Some((both.iter()).fold(latest.clone(), |own, it| own.with_parts_of(it)))
    }

    fn open_stored(&self, lineage: &Lineage) -> Option<ProverBundle> {
        let path = Some(lineage.path(self.folder.as_ref()?)).filter(|it| it.exists())?;
        let stored = ProverBundle::open(path).inspect_err(|cause| warn!("{cause}"));
        stored.ok().filter(|it| Lineage::of(it) == *lineage)
    }
}

fn with_cache(bundle: ProverBundle) -> ProverBundle {
    (CheckCache::of_user().into_iter()).fold(bundle, ProverBundle::with_cache)
}

/// Nothing authenticates an announcement, so the bundle itself must bear out what it said.
fn require_announced(
    bundle: &ProverBundle,
    wanted: &Wanted,
    earlier: Option<&ProverBundle>,
) -> Result<(), Error> {
    let offer = &wanted.offer;
    let refuse = |cause: &dyn ToString| bundle_error(&offer.name, cause.to_string());
    let manifest = bundle.manifest();
    if let Some(key) = offer.signing_key {
        bundle
            .require_signer(&PublicKey(key))
            .map_err(|it| refuse(&it))?;
    }
    if !wanted.is_met_by(manifest) || Lineage::of(bundle) != Lineage::offered(offer) {
        return Err(refuse(
            &"the middlebox announced one bundle, and served another",
        ));
    }
    // After a backup is restored, a version can come to name another list. Neither is the older.
    match earlier.filter(|it| it.manifest().list_version != manifest.list_version) {
        Some(earlier) => (bundle.may_replace(earlier.manifest())).map_err(|it| refuse(&it)),
        None => Ok(()),
    }
}

fn log_policy(manifest: &Manifest) {
    let (name, asked) = (&manifest.name, Permission::asked_by(manifest));
    match &Vec::from_iter(asked.iter().map(Permission::in_words))[..] {
        [] => info!("this network enforces policy {name}, and learns only that requests obey it:"),
        more => info!(
            "this network has policy {name}, which learns of each request {}:",
            more.join(", and ")
        ),
    }
    for line in manifest.text.lines() {
        info!("| {}", line.replace(|c| !matches!(c, ' '..='~'), "?"));
    }
}

fn store(bundle: &ProverBundle, path: &Path) -> Result<(), Error> {
    if ProverBundle::open(path).is_ok_and(|it| it.checksum() == bundle.checksum()) {
        return Ok(());
    }
    bundle.write(path).map_err(|cause| state_error(path, cause))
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
