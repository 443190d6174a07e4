//! Making, updating and writing the two bundles of a policy together.

use std::path::{Path, PathBuf};

use zkmbc_backend::Backend;
use zkmbc_r1cs::{Circuit, Digest};
use zkmbc_sets::Forest;
use zkmbc_statement::private::ListKey;
use zkmbc_statement::{Channel, CircuitId, Edition, Plan, Reads, Scope};

use crate::container::section::Section;
use crate::container::{CIRCUIT, Container, Kind, PROVING_KEY, VERIFYING_KEY};
use crate::disk::atomic;
use crate::keys::list_key;
use crate::manifest::stored::{Stored, StoredCircuit};
use crate::publish::version::next_version;
use crate::{
    CircuitInfo, Delta, Error, Evidence, Progress, ProverBundle, SigningKey, TreeInfo, Trees,
    VerifierBundle, deflated,
};

/// A compiled policy, before it has keys.
pub struct Parts {
    pub name: String,
    /// The whole file that holds the policy.
    pub text: String,
    pub backend: &'static dyn Backend,
    pub scope: Scope,
    pub channel: Channel,
    pub edition: Edition,
    pub reads: Reads,
    pub circuits: Vec<(CircuitId, Circuit)>,
    pub forest: Forest,
    /// The key under which the trees of private sets were made.
    pub list_key: Option<ListKey>,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug)]
pub struct Bundles {
    pub prover: ProverBundle,
    pub verifier: VerifierBundle,
}

/// Bundles under new lists, and the delta that leads to them from the version before.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update {
    pub bundles: Bundles,
    pub delta: Delta,
}

impl Bundles {
    /// Runs the backend's setup for each circuit, unless `earlier` has keys for the same
    /// constraints. The list version goes on from `earlier`'s, and rises if anything differs.
    ///
    /// Whoever made the keys in `earlier` may be able to forge proofs: it must be the caller's own.
    pub fn build(
        parts: Parts,
        earlier: Option<&ProverBundle>,
        progress: Progress,
    ) -> Result<Self, Error> {
        let [mut prover, mut verifier] = [Kind::Prover, Kind::Verifier].map(Container::new);
        let mut circuits = Vec::new();
        for (index, (id, circuit)) in parts.circuits.iter().enumerate() {
            let r1cs_digest = circuit.r1cs().digest();
            let make_keys = || {
                let reused = earlier.and_then(|it| keys_for(it, parts.backend, r1cs_digest));
                if let Some(keys) = reused {
                    progress(&format!("reusing the keys of {id}"), 1, 1);
                    return Ok(keys);
                }
                let step = format!("making the keys of {id}");
                progress(&step, 0, 1);
                let report = |done, total| progress(&step, done, total);
                let keys = parts.backend.setup(circuit.r1cs(), &report)?;
                Ok::<_, Error>([keys.proving, keys.verifying].map(Section::new))
            };
            let store = || (deflated::section(&circuit.to_bytes()), circuit.digest());
            let (keys, (section, digest)) = rayon::join(make_keys, store);
            let [proving_key, verifying_key] = keys?;
            circuits.push(StoredCircuit::new(&CircuitInfo {
                id: *id,
                digest,
                r1cs_digest,
                verifying_key_digest: verifying_key.checksum,
                constraints: circuit.r1cs().constraints(),
                interface: circuit.interface().clone(),
                index,
            }));
            prover.insert(CIRCUIT, index, section);
            prover.insert(PROVING_KEY, index, proving_key);
            prover.insert(VERIFYING_KEY, index, verifying_key.clone());
            verifier.insert(VERIFYING_KEY, index, verifying_key);
        }

        let trees = Trees::from(parts.forest);
        let ids = parts.circuits.iter().map(|(id, _)| *id);
        let plan = Plan::new(
            &parts.channel,
            parts.reads.protocol,
            ids,
            trees.sets().len(),
        );
        let manifest = Stored {
            plan: Some(serde_json::json!(plan)),
            name: parts.name,
            text: parts.text,
            backend: parts.backend.name().to_owned(),
            scope: parts.scope,
            channel: parts.channel,
            edition: Some(parts.edition),
            reads: Some(parts.reads),
            list_version: 1,
            trees: trees.infos(),
            list_key: parts.list_key.as_ref().map(|it| Digest(it.public())),
            circuits,
            evidence: parts.evidence,
        };
        let mut bundles = Self::of([prover, verifier], &manifest, trees)?;
        bundles.prover.offer(parts.circuits)?;
        bundles.verifier = bundles.verifier.holding(parts.list_key);
        bundles.after(earlier, 0)
    }

    /// Completes the prover's and the verifier's container, which have their circuits.
    pub(super) fn of(
        [mut prover, mut verifier]: [Container; 2],
        manifest: &Stored,
        trees: Trees,
    ) -> Result<Self, Error> {
        prover.set_manifest(manifest);
        verifier.set_manifest(manifest);
        trees.store_for_verifier(&mut verifier);
        Ok(Self {
            prover: ProverBundle::with_trees(prover, trees)?,
            verifier: VerifierBundle::new(verifier)?,
        })
    }

    pub fn signed(&self, key: &SigningKey) -> Self {
        Self {
            prover: self.prover.signed(key),
            verifier: self.verifier.signed(key),
        }
    }

    /// `NAME.prover` and `NAME.verifier` in `folder`.
    pub fn paths(folder: impl AsRef<Path>, name: &str) -> [PathBuf; 2] {
        ["prover", "verifier"].map(|ending| folder.as_ref().join(format!("{name}.{ending}")))
    }

    /// Opens both, and checks that they belong together.
    pub fn open(folder: impl AsRef<Path>, name: &str) -> Result<Self, Error> {
        let paths = Self::paths(folder, name);
        let prover = ProverBundle::open(&paths[0])?;
        let verifier = VerifierBundle::open(&paths[1])?;
        if prover.manifest() != verifier.manifest() {
            let [prover, verifier] = paths.map(|path| path.display().to_string());
            return Err(Error::NotAPair(prover, verifier));
        }
        Ok(Self {
            prover,
            verifier: verifier.with_list_key_beside(&paths[1])?,
        })
    }

    /// Creates the folder if need be, and replaces both files, and any new list key, or none.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<[PathBuf; 2], Error> {
        let (paths, staged) = self.stage(folder.as_ref())?;
        // Written anew, the file would pass from the middlebox's user to whoever compiles.
        let is_new = |key: &&ListKey| !list_key::is_stored(&paths[1], key);
        match (self.verifier.list_key().filter(is_new), staged) {
            (Some(key), [prover, verifier]) => {
                atomic::commit([list_key::stage(&paths[1], key)?, prover, verifier])?
            }
            (None, staged) => atomic::commit(staged)?,
        }
        Ok(paths)
    }

    fn stage(&self, folder: &Path) -> Result<([PathBuf; 2], [atomic::Staged; 2]), Error> {
        std::fs::create_dir_all(folder).map_err(|cause| atomic::failed(folder, cause))?;
        let paths = Self::paths(folder, &self.prover.manifest().name);
        let prover = self.prover.contents.container.stage(&paths[0])?;
        let verifier = self.verifier.contents.container.stage(&paths[1])?;
        Ok((paths, [prover, verifier]))
    }

    /// Puts new trees and policy text under the same circuits and keys, at the next list version.
    /// Gives `None` if neither differs. The caller checks that the text still compiles to the
    /// bundles' circuits ([`crate::Manifest::check_circuits`]), scope and channel.
    pub fn update(&self, text: &str, forest: impl Into<Trees>) -> Result<Option<Update>, Error> {
        self.update_to_at_least(0, text, forest)
    }

    /// Like [`Self::update`], but the list version rises to `least` even if nothing differs.
    pub fn update_to_at_least(
        &self,
        least: u64,
        text: &str,
        forest: impl Into<Trees>,
    ) -> Result<Option<Update>, Error> {
        let (before, forest): (_, Trees) = (self.prover.manifest(), forest.into());
        let trees = forest.infos();
        let depth = |tree: &TreeInfo| (tree.depth, tree.salt.is_some());
        if !trees.iter().map(depth).eq(before.trees.iter().map(depth)) {
            return Err(Error::Changed("the number or depth of trees".to_owned()));
        }
        if trees == before.trees && text == before.text && least <= before.list_version {
            return Ok(None);
        }
        let version = next_version(before.list_version)?.max(least);
        let prover = self.prover.contents.with_lists(version, &trees, text)?;
        let mut verifier = self.verifier.contents.with_lists(version, &trees, text)?;
        forest.store_for_verifier(&mut verifier);
        let prover = self.prover.with_lists(prover, forest)?;
        let verifier = VerifierBundle::new(verifier)?.holding(self.verifier.list_key().cloned());
        Ok(Some(Update {
            delta: Delta::between(&self.prover, &prover)?,
            bundles: Self { prover, verifier },
        }))
    }
}

impl Update {
    pub fn signed(&self, key: &SigningKey) -> Self {
        Self {
            bundles: self.bundles.signed(key),
            delta: self.delta.signed(key),
        }
    }

    /// Writes both bundles and `NAME.VERSION.delta`, all or none. It then removes the deltas
    /// beyond [`Delta::KEPT`], and those to versions that this one skips.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<[PathBuf; 3], Error> {
        let ([prover, verifier], [first, second]) = self.bundles.stage(folder.as_ref())?;
        let header = self.delta.header();
        let delta = (folder.as_ref()).join(format!("{}.{}.delta", header.name, header.to_version));
        atomic::commit([self.delta.container.stage(&delta)?, first, second])?;
        let (earlier, skipped): (Vec<_>, Vec<_>) = (Delta::paths(folder, &header.name).into_iter())
            .filter(|(version, _)| *version < header.to_version)
            .partition(|(version, _)| *version <= header.from_version);
        for (_, path) in earlier.iter().rev().skip(Delta::KEPT - 1).chain(&skipped) {
            let _ = std::fs::remove_file(path);
        }
        Ok([prover, verifier, delta])
    }
}

fn keys_for(bundle: &ProverBundle, backend: &dyn Backend, r1cs: Digest) -> Option<[Section; 2]> {
    let manifest = Some(bundle.manifest()).filter(|it| it.backend == backend.name())?;
    let info = manifest.circuits.iter().find(|it| it.r1cs_digest == r1cs)?;
    let key = |tag| (bundle.contents.container.section(tag, info.index).ok()).cloned();
    Some([key(PROVING_KEY)?, key(VERIFYING_KEY)?])
}
