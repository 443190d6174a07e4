//! The bundles to enforce, and the files that clients may fetch.

use std::path::Path;
use std::time::SystemTime;

use tracing::warn;
use zkmbc_bundle::{Delta, ProverBundle, SigningKey, SplitBundle, VerifierBundle};
use zkmbc_statement::Feature;
use zkmbc_wire::{BundleRequest, Chunk, FileName, MAX_CHUNK};

use crate::roots::{self, Roots};
use crate::{Config, Error};

pub(crate) struct Entry {
    pub verifier: VerifierBundle,
    pub prover: Option<ProverBundle>,
    parts: Option<SplitBundle>,
    pub deltas: Vec<Delta>,
    /// When its file was written.
    pub published: Option<SystemTime>,
}

/// Holds its files open, so it serves one list version whatever happens in the folder.
pub(crate) struct Catalogue {
    pub entries: Vec<Entry>,
    pub attestor: Option<SigningKey>,
    /// Empty unless a policy attests to an exchange.
    pub roots: Roots,
}

impl Catalogue {
    pub fn read(config: &Config) -> Result<Self, Error> {
        Self::new(
            config,
            config
                .bundles
                .iter()
                .map(|path| Entry::read(path))
                .collect::<Result<_, _>>()?,
        )
    }

    /// With nothing to fetch.
    pub fn of(config: &Config, bundles: Vec<VerifierBundle>) -> Result<Self, Error> {
        Self::new(config, bundles.into_iter().map(Entry::of).collect())
    }

    fn new(config: &Config, entries: Vec<Entry>) -> Result<Self, Error> {
        let attestor = config
            .attestor_key
            .as_ref()
            .map(SigningKey::read)
            .transpose()?;
        let mut manifests = entries.iter().map(|it| it.verifier.manifest());
        if let Some(it) =
            manifests.find(|it| it.plan().has(Feature::MaxResponse) && attestor.is_none())
        {
            return Err(Error::Config(format!(
                "attestor_key: policy {} attests to responses, and needs a key to sign with; `zkmbc keygen attestor.key` makes one",
                it.name
            )));
        }
        let roots =
            match (entries.iter()).any(|it| it.verifier.manifest().plan().attests_exchange()) {
                true => roots::read(config.attestor_ca.as_deref())?,
                false => Roots::default(),
            };
        Ok(Self {
            entries,
            attestor,
            roots,
        })
    }

    /// Reads the keys that `earlier` lacks, which is too slow to do under the lock of a reload.
    pub fn prepared_after(mut self, earlier: &Self) -> Result<Self, Error> {
        for Entry { verifier, .. } in &mut self.entries {
            *verifier = (earlier.entries.iter()).fold(verifier.clone(), |own, it| {
                own.sharing_keys_with(&it.verifier)
            });
            verifier.prepare()?;
        }
        Ok(self)
    }

    pub fn verifiers(&self) -> impl Iterator<Item = VerifierBundle> {
        self.entries.iter().map(|entry| entry.verifier.clone())
    }

    /// Reads from the disk.
    pub fn chunk(&self, request: &BundleRequest) -> Chunk {
        let offset = request.offset;
        let is_asked_for = |entry: &&Entry| entry.verifier.manifest().name == request.policy;
        let entry = self.entries.iter().find(is_asked_for);
        let file = entry.and_then(|entry| match FileName::from_version(request.from_version) {
            FileName::Part(number) => entry.parts.as_ref()?.read_at(number, offset, MAX_CHUNK),
            FileName::Bundle => (entry.prover.as_ref())
                .map(|it| (it.checksum(), it.size(), it.read_at(offset, MAX_CHUNK))),
            FileName::Delta(version) => (entry.deltas.iter())
                .find(|it| it.header().from_version == version)
                .map(|it| (it.checksum(), it.size(), it.read_at(offset, MAX_CHUNK))),
        });
        match file {
            Some((checksum, total, Ok(bytes))) => Chunk {
                tag: checksum.0,
                total,
                offset,
                bytes,
            },
            Some((.., Err(cause))) => {
                warn!("cannot serve a file of {}: {cause}", request.policy);
                Chunk::missing()
            }
            None => Chunk::missing(),
        }
    }
}

impl Entry {
    fn of(verifier: VerifierBundle) -> Self {
        Self {
            verifier,
            prover: None,
            parts: None,
            deltas: Vec::new(),
            published: None,
        }
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let mut entry = Self::of(VerifierBundle::open(path)?.with_list_key_beside(path)?);
        entry.published = path.metadata().and_then(|it| it.modified()).ok();
        let verifier = &entry.verifier;
        let (manifest, signer) = (verifier.manifest(), verifier.signer());

        let prover_path = path.with_extension("prover");
        if prover_path.exists() {
            let prover = ProverBundle::open(&prover_path)?;
            if prover.manifest() != manifest || prover.signer() != signer {
                return Err(Error::NotAPair(prover_path, path.to_owned()));
            }
            entry.parts = Some(SplitBundle::new(&prover)?);
            entry.prover = Some(prover);
        }

        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let paths = Delta::paths(folder.unwrap_or(Path::new(".")), &manifest.name);
        let paths = (paths.iter().rev()).filter(|(version, _)| *version <= manifest.list_version);
        let is_of_use = |delta: &Delta| {
            let header = delta.header();
            header.policy_digest == manifest.policy_digest()
                && header.setup_digest == manifest.setup_digest()
                && delta.signer() == signer
        };
        for (_, path) in paths.take(Delta::KEPT) {
            match Delta::open(path) {
                Ok(delta) => entry.deltas.extend(Some(delta).filter(is_of_use)),
                Err(cause) => warn!("{cause}; clients will fetch the whole bundle"),
            }
        }
        Ok(entry)
    }
}
