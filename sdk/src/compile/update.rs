//! New lists under the same circuits and keys.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use zkmbc_bundle::{Bundles, Delta, ProverBundle, Trees};
use zkmbc_lang::Policy;

use super::{LoadedPolicy, Progress, WrittenFile};
use crate::{Error, Manifest, PublicKey, Result, SigningKey};

/// A policy's bundles under its present lists, not yet written.
#[must_use = "nothing changes until it is written"]
pub struct Update {
    folder: PathBuf,
    before: Bundles,
    /// `None` if the lists and the text are the same.
    change: Option<zkmbc_bundle::Update>,
    wildcards_left_out: usize,
}

/// What an update or some deltas changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Updated {
    /// The policy's name.
    pub name: String,
    /// The list version before.
    pub from_version: u64,
    /// The list version now.
    pub to_version: u64,
    /// How many entries differ between the trees of the two versions.
    pub changes: usize,
    /// How many wildcards of the lists the bundles do not enforce. Edition 1 enforces none.
    pub wildcards_left_out: usize,
    /// Empty if everything was up to date.
    pub files: Vec<WrittenFile>,
    /// Who signed the bundles before. Clients that pinned that key take no other.
    pub earlier_signer: Option<PublicKey>,
}

impl Update {
    /// Builds the trees for the bundles in `folder`. Fails with [`Error::PolicyChanged`] if the
    /// policy no longer compiles to their circuits.
    ///
    /// If another process may write there, take a [`FolderLock`](super::FolderLock) before the
    /// policy is loaded, and hold it until this is written.
    pub fn prepare(
        policy: &LoadedPolicy,
        folder: impl Into<PathBuf>,
        progress: Progress,
    ) -> Result<Self> {
        Self::new(policy, folder.into(), None, progress)
    }

    /// Like [`Self::prepare`], with the bundles' own wildcards in place of those of the lists. Wildcards
    /// are part of the circuits, so this takes the new names where that would fail.
    pub fn prepare_keeping_wildcards(
        loaded: &LoadedPolicy,
        folder: impl Into<PathBuf>,
        progress: Progress,
    ) -> Result<Self> {
        let folder = folder.into();
        let before = Bundles::open(&folder, &loaded.policy.name).map_err(Error::NothingToUpdate)?;
        let earlier = zkmbc_driver::policy_of(before.prover.manifest())?;
        let (policy, sets) = loaded.policy.with_wildcards_of(&earlier, &loaded.sets)?;
        Ok(Self {
            wildcards_left_out: loaded.policy.wildcards_beyond(&earlier).len(),
            ..Self::new(&LoadedPolicy { policy, sets }, folder, None, progress)?
        })
    }

    /// Like [`Self::prepare`], for a folder that has been restored from a backup. Clients may hold
    /// later lists that are lost, so the new list version is the time: the seconds since 1970.
    pub fn prepare_roll_back(
        policy: &LoadedPolicy,
        folder: impl Into<PathBuf>,
        progress: Progress,
    ) -> Result<Self> {
        let now = UNIX_EPOCH.elapsed().map_or(0, |it| it.as_secs());
        Self::new(policy, folder.into(), Some(now), progress)
    }

    /// `lost` is a version that no lost list exceeds.
    fn new(
        LoadedPolicy {
            policy: newest,
            sets,
        }: &LoadedPolicy,
        folder: PathBuf,
        lost: Option<u64>,
        progress: Progress,
    ) -> Result<Self> {
        let before = Bundles::open(&folder, &newest.name).map_err(Error::NothingToUpdate)?;
        let manifest = before.prover.manifest();
        let newest_delta = Delta::paths(&folder, &newest.name).pop();
        let highest = (newest_delta.as_ref())
            .map_or(0, |it| it.0)
            .max(manifest.list_version);
        if let Some((_, delta)) = newest_delta
            && highest > manifest.list_version
            && lost.is_none()
        {
            let version = manifest.list_version;
            return Err(Error::StaleBundles { version, delta });
        }
        let policy = &newest.in_edition(manifest.edition)?;
        if policy.text() != manifest.text {
            progress("comparing the circuits", 0, 1);
            require_same_statement(policy, manifest)?;
        }
        let sets = sets.clone().with_list_key(before.verifier.list_key());
        let forest: Trees = match manifest.is_on_bits() {
            true => zkmbc_driver::salted_trees(policy, &sets, Some(manifest))?.into(),
            false => zkmbc_driver::trees(policy, &sets, progress)?.into(),
        };
        progress("packing the lists", 0, 1);
        let least = lost.map_or(0, |it| it.max(highest).saturating_add(1));
        let change = before.update_to_at_least(least, policy.text(), forest)?;
        Ok(Self {
            folder,
            before,
            change,
            wildcards_left_out: newest.wildcards_beyond(policy).len(),
        })
    }

    /// Writes both bundles and `NAME.VERSION.delta`, all or none, signed with `key` if there is one.
    /// Bundles that are up to date are written only if they lack that key's signature.
    pub fn write(self, key: Option<&SigningKey>) -> Result<Updated> {
        let mut report = Updated::unchanged(&self.before.prover);
        report.wildcards_left_out = self.wildcards_left_out;
        let (after, paths, delta_size) = match (self.change, key) {
            (Some(change), _) => {
                let change = key.map(|key| change.signed(key)).unwrap_or(change);
                report.add(&change.delta)?;
                let paths = change.write(&self.folder)?.to_vec();
                (change.bundles, paths, Some(change.delta.size()))
            }
            (None, Some(key)) if report.earlier_signer != Some(key.public_key()) => {
                let signed = self.before.signed(key);
                let paths = signed.write(&self.folder)?.to_vec();
                (signed, paths, None)
            }
            (None, _) => return Ok(report),
        };
        let sizes = [after.prover.size(), after.verifier.size()];
        let files = paths.into_iter().zip(sizes.into_iter().chain(delta_size));
        report.files = Vec::from_iter(files.map(|(path, bytes)| WrittenFile { path, bytes }));
        Ok(report)
    }
}

fn require_same_statement(policy: &Policy, manifest: &Manifest) -> Result<()> {
    let changed = |what: &dyn ToString| Error::PolicyChanged(what.to_string());
    if (&policy.scope, &policy.channel) != (&manifest.scope, &manifest.channel) {
        return Err(changed(&"the scope or the channel is not the bundle's"));
    }
    let Err(cause) = zkmbc_driver::require_circuits_of(policy, manifest) else {
        return Ok(());
    };
    let earlier = zkmbc_driver::policy_of(manifest)?;
    let [joined, left] =
        [(policy, &earlier), (&earlier, policy)].map(|(a, b)| a.wildcards_beyond(b));
    Err(match joined.first().or(left.first()) {
        Some(example) => changed(&format!(
            "the lists have gained {} and lost {} wildcards, such as {example}; those are part of the circuits",
            joined.len(),
            left.len()
        )),
        None => changed(&cause),
    })
}

/// Applies the files `deltas` to a prover bundle, in place and in the order of their versions.
pub fn apply_deltas(
    path: impl AsRef<Path>,
    deltas: &[PathBuf],
    progress: Progress,
) -> Result<Updated> {
    let path = path.as_ref();
    let mut bundle = ProverBundle::open(path)?;
    let deltas = deltas.iter().map(|file| Ok((file, Delta::open(file)?)));
    let mut deltas = deltas.collect::<Result<Vec<_>>>()?;
    // A shell puts version 10 before version 2.
    deltas.sort_by_key(|(_, delta)| delta.header().from_version);

    let mut report = Updated::unchanged(&bundle);
    for (file, delta) in deltas {
        let applied = delta.apply(&bundle, progress);
        bundle = applied.map_err(|cause| Error::Delta {
            delta: file.clone(),
            bundle: path.into(),
            source: cause.into(),
        })?;
        report.add(&delta)?;
    }
    progress("writing the bundle", 0, 1);
    bundle.write(path)?;
    let (path, bytes) = (path.into(), bundle.size());
    report.files.push(WrittenFile { path, bytes });
    Ok(report)
}

impl Updated {
    fn unchanged(bundle: &ProverBundle) -> Self {
        let manifest = bundle.manifest();
        Self {
            name: manifest.name.clone(),
            from_version: manifest.list_version,
            to_version: manifest.list_version,
            changes: 0,
            wildcards_left_out: 0,
            files: Vec::new(),
            earlier_signer: bundle.signer(),
        }
    }

    fn add(&mut self, delta: &Delta) -> Result<()> {
        self.to_version = delta.header().to_version;
        for tree in 0..delta.header().to_trees.len() {
            self.changes += delta.change(tree)?.len();
        }
        Ok(())
    }
}
