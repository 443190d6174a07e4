//! The client's bundle.
//!
//! It comes from the party that the client hides from. So a circuit is used only if it has the
//! digest that the policy digest covers, a tree only if it has the manifest's root and digest.

mod by_role;
pub(crate) mod cache;
mod mapping;
mod on_bits;
pub(crate) mod parts;
mod prove;
pub(crate) mod trees;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use zkmbc_backend::{KeyCheck, Prover};
use zkmbc_r1cs::{Circuit, Digest};
use zkmbc_sets::Forest;
use zkmbc_statement::{Cipher, CircuitId};

use crate::container::signature;
use crate::container::{CIRCUIT, Container, Kind, PROVING_KEY, TREE};
use crate::contents::Contents;
use crate::lazy::Lazy;
use crate::manifest::digest_of;
use crate::{CheckCache, Error, Fault, Manifest, PublicKey, SigningKey, Trees};

/// A newer release may check more.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Proves openings and records for one policy and list version. Clones share everything.
#[derive(Clone)]
pub struct ProverBundle {
    pub(crate) contents: Arc<Contents>,
    /// One for each of the manifest's circuits.
    slots: Arc<[Slot]>,
    trees: Arc<Lazy<Trees>>,
    cache: Option<CheckCache>,
}

#[derive(Default)]
struct Slot {
    circuit: Lazy<Circuit>,
    prover: Lazy<Box<dyn Prover>>,
    /// Takes the place of both, on bits.
    program: Lazy<zkmbc_bits::Circuit>,
}

impl ProverBundle {
    /// Checks the whole file against its checksums, and reads its manifest. Circuits, keys and
    /// trees stay in the file until they are needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Container::open(path.as_ref(), Kind::Prover)?)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Container::from_bytes(bytes, Kind::Prover)?)
    }

    fn new(container: Container) -> Result<Self, Error> {
        let contents = Arc::new(Contents::new(container)?);
        let (container, manifest) = (&contents.container, &contents.manifest);
        let require = match parts::has_parts(manifest) {
            true => Container::row,
            false => Container::section,
        };
        for info in &manifest.circuits {
            require(container, CIRCUIT, info.index)?;
            if !manifest.is_on_bits() {
                require(container, PROVING_KEY, info.index)?;
            }
        }
        for index in 0..manifest.trees.len() {
            container.section(TREE, index)?;
        }
        Ok(Self {
            slots: manifest.circuits.iter().map(|_| Slot::default()).collect(),
            trees: Arc::default(),
            cache: None,
            contents,
        })
    }

    /// Adds the trees to a container that has everything else.
    pub(crate) fn with_trees(mut container: Container, trees: Trees) -> Result<Self, Error> {
        trees.store_for_prover(&mut container);
        let bundle = Self::new(container)?;
        bundle.trees.offer(trees);
        Ok(bundle)
    }

    /// The same circuits and keys, still prepared if they were, under other lists.
    pub(crate) fn with_lists(&self, container: Container, trees: Trees) -> Result<Self, Error> {
        Ok(Self {
            slots: Arc::clone(&self.slots),
            cache: self.cache.clone(),
            ..Self::with_trees(container, trees)?
        })
    }

    /// `contents` must have the same circuits, keys and trees.
    pub(crate) fn with_contents(&self, contents: Contents) -> Self {
        Self {
            contents: Arc::new(contents),
            ..self.clone()
        }
    }

    /// Replaces the file atomically.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.contents.container.write(path.as_ref())
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.contents.container.to_bytes()
    }

    /// The length of its file.
    pub fn size(&self) -> u64 {
        self.contents.container.size()
    }

    /// Up to `most` bytes of its file, from `offset`. The receiver checks them.
    pub fn read_at(&self, offset: u64, most: usize) -> Result<Vec<u8>, Error> {
        self.contents.container.read_at(offset, most)
    }

    /// Differs between any two files.
    pub fn checksum(&self) -> Digest {
        self.contents.container.checksum()
    }

    /// Whose signature it has. A file with a false signature does not open.
    pub fn signer(&self) -> Option<PublicKey> {
        self.contents.signer
    }

    pub fn signed(&self, key: &SigningKey) -> Self {
        self.with_contents(self.contents.signed(key))
    }

    /// Checks that all of the bundle is what the holder of `key` signed.
    pub fn require_signer(&self, key: &PublicKey) -> Result<(), Error> {
        signature::require(&self.contents.container, self.signer(), *key)?;
        self.trees().map(drop)
    }

    /// Refuses to go back to an earlier list, or to another one under the same number.
    pub fn may_replace(&self, held: &Manifest) -> Result<(), Error> {
        let offered = self.manifest().list_version;
        if offered <= held.list_version && self.manifest() != held {
            return Err(Error::Rollback {
                offered,
                held: held.list_version,
            });
        }
        Ok(())
    }

    /// Remembers checks of keys, and those of [`Self::check_once`], from one run to the next.
    pub fn with_cache(self, cache: CheckCache) -> Self {
        Self {
            cache: Some(cache),
            ..self
        }
    }

    /// Runs `check`, which compares the circuits with the policy's text, unless the cache shows
    /// that this text and policy digest passed before.
    pub fn check_once<E>(&self, check: impl FnOnce(&Self) -> Result<(), E>) -> Result<(), E> {
        let manifest = self.manifest();
        let read = [
            RELEASE.as_bytes(),
            manifest.text.as_bytes(),
            &[manifest.edition as u8],
            &manifest.policy_digest().0,
        ];
        self.remembering(digest_of("zkmbc checked policy 1", read), |passed_before| {
            if passed_before { Ok(()) } else { check(self) }
        })
    }

    fn remembering<T, E>(
        &self,
        check: Digest,
        run: impl FnOnce(bool) -> Result<T, E>,
    ) -> Result<T, E> {
        let passed_before = self.cache.as_ref().is_some_and(|cache| cache.has(check));
        let result = run(passed_before)?;
        if let Some(cache) = self.cache.as_ref().filter(|_| !passed_before) {
            cache.add(check);
        }
        Ok(result)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.contents.manifest
    }

    /// Checks that the bundle's circuits are these, which the caller compiled. Unless they were
    /// already read, the bundle's own copies, with their labels, are then never looked at.
    pub fn adopt(&self, recompiled: Vec<(CircuitId, Circuit)>) -> Result<(), Error> {
        self.manifest().check_circuits(&recompiled)?;
        self.offer(recompiled)
    }

    pub(crate) fn offer(&self, circuits: Vec<(CircuitId, Circuit)>) -> Result<(), Error> {
        for (id, circuit) in circuits {
            let (position, _) = self.manifest().circuit(id)?;
            self.slots[position].circuit.offer(circuit);
        }
        Ok(())
    }

    /// Reads and checks every circuit, key and tree now, and not at the first proof, and builds
    /// the tables that speed up small proofs. That uses rayon's pool, so call this before proving
    /// from tasks of that pool. It passes over a circuit whose key is [missing](Self::missing_parts).
    pub fn prepare(&self) -> Result<(), Error> {
        (self.manifest().channel.ciphers.iter()).try_for_each(|&it| self.prepare_cipher(it))
    }

    /// Like [`Self::prepare`], for the circuits of one cipher.
    pub fn prepare_cipher(&self, cipher: Cipher) -> Result<(), Error> {
        self.trees()?;
        let circuits = self.manifest().circuits.iter();
        let ids = circuits.filter(|it| !self.lacks_key(it)).map(|it| it.id);
        let ids = Vec::from_iter(ids.filter(|it| it.cipher == cipher));
        if self.manifest().is_on_bits() {
            return (ids.into_par_iter()).try_for_each(|it| self.program(it).map(drop));
        }
        for id in ids {
            self.prover(id)?.precompute();
        }
        Ok(())
    }

    pub fn circuit(&self, id: CircuitId) -> Result<&Circuit, Error> {
        let (position, info) = self.manifest().circuit(id)?;
        let container = &self.contents.container;
        self.slots[position].circuit.get(|| {
            self.contents.backend.r1cs()?;
            let circuit = container.expand(CIRCUIT, info, Circuit::from_bytes)?;
            if !info.describes(&circuit) {
                return Err(container.damaged(format!("{id} is not its manifest's circuit")));
            }
            Ok(circuit)
        })
    }

    /// The backend's own prover, which takes any assignment.
    pub fn prover(&self, id: CircuitId) -> Result<&dyn Prover, Error> {
        let (position, info) = self.manifest().circuit(id)?;
        let (container, backend) = (&self.contents.container, self.contents.backend.r1cs()?);
        let prover = self.slots[position].prover.get(|| {
            let r1cs = Arc::clone(self.circuit(id)?.r1cs());
            let section = container.section(PROVING_KEY, info.index)?;
            let scratch = self.cache.as_ref().and_then(CheckCache::folder);
            let proving_key = section.shared(scratch.unwrap_or(&std::env::temp_dir()));
            let proving_key = proving_key.map_err(|cause| container.error(Fault::Read(cause)))?;
            let verifying_key = self.verifying_key(id)?;
            let read = [
                RELEASE.as_bytes(),
                backend.name().as_bytes(),
                &info.digest.0,
                &section.checksum.0,
                &info.verifying_key_digest.0,
            ];
            self.remembering(digest_of("zkmbc checked key 1", read), |passed_before| {
                let check = if passed_before {
                    KeyCheck::DoneBefore
                } else {
                    KeyCheck::Now
                };
                let prover = backend.prover_in_place(r1cs, proving_key, &verifying_key, check);
                prover.map_err(|cause| container.damaged(format!("{id}: {cause}")))
            })
        });
        Ok(prover?.as_ref())
    }

    pub fn verifying_key(&self, id: CircuitId) -> Result<Vec<u8>, Error> {
        self.contents.verifying_key(id)
    }

    pub fn trees(&self) -> Result<&Trees, Error> {
        let (container, manifest) = (&self.contents.container, self.manifest());
        (self.trees).get(|| Trees::read(container, &manifest.trees, manifest.is_on_bits()))
    }

    /// The trees of a bundle on R1CS.
    pub fn forest(&self) -> Result<&Forest, Error> {
        self.trees()?.on_r1cs()
    }
}

impl fmt::Debug for ProverBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.contents.fmt("ProverBundle", f)
    }
}
