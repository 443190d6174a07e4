//! List deltas: for each tree, the names that change sides between two list versions.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Digest;
use zkmbc_sets::NameSet;

use crate::container::section::Section;
use crate::container::signature;
use crate::container::{CHANGE, Container, Kind};
use crate::manifest::stored::check_name;
use crate::{Error, Progress, ProverBundle, PublicKey, SigningKey, TreeInfo};

#[derive(Clone)]
pub struct Delta {
    pub(crate) container: Container,
    header: DeltaHeader,
    signer: Option<PublicKey>,
}

/// What a delta applies to, and what it must lead to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeltaHeader {
    pub name: String,
    pub policy_digest: Digest,
    pub setup_digest: Digest,
    pub from_version: u64,
    pub to_version: u64,
    pub from_trees: Vec<TreeInfo>,
    pub to_trees: Vec<TreeInfo>,
    /// The content digest of the prover bundle that results.
    pub to_digest: Digest,
    /// The policy's text, if it changed.
    pub text: Option<String>,
}

impl Delta {
    /// How many of a policy's latest deltas are kept and served. A client that is further behind
    /// fetches the whole bundle.
    pub const KEPT: usize = 32;

    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Container::open(path.as_ref(), Kind::Delta)?)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Container::from_bytes(bytes, Kind::Delta)?)
    }

    fn new(container: Container) -> Result<Self, Error> {
        let header: DeltaHeader = container.manifest()?;
        let signer = container.signer(Some(header.to_digest))?;
        check_name(&header.name).map_err(|what| container.damaged(what))?;
        if header.to_version <= header.from_version {
            return Err(container.damaged("it does not raise the list version"));
        }
        if header.from_trees.len() != header.to_trees.len() {
            return Err(container.damaged("it changes the number of trees"));
        }
        for index in 0..header.to_trees.len() {
            container.section(CHANGE, index)?;
        }
        Ok(Self {
            container,
            header,
            signer,
        })
    }

    pub(crate) fn between(before: &ProverBundle, after: &ProverBundle) -> Result<Self, Error> {
        let (from, to) = (before.manifest(), after.manifest());
        let mut container = Container::new(Kind::Delta);
        container.set_manifest(&DeltaHeader {
            name: to.name.clone(),
            policy_digest: to.policy_digest(),
            setup_digest: to.setup_digest(),
            from_version: from.list_version,
            to_version: to.list_version,
            from_trees: from.trees.clone(),
            to_trees: to.trees.clone(),
            to_digest: after.contents.container.content_digest(),
            text: (to.text != from.text).then(|| to.text.clone()),
        });
        let trees = before
            .trees()?
            .sets()
            .into_iter()
            .zip(after.trees()?.sets());
        for (index, (old, new)) in trees.enumerate() {
            let change = old.symmetric_difference(new);
            container.insert(CHANGE, index, Section::new(change.to_bytes()));
        }
        Self::new(container)
    }

    /// Replaces the file atomically.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.container.write(path.as_ref())
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.container.to_bytes()
    }

    /// The length of its file.
    pub fn size(&self) -> u64 {
        self.container.size()
    }

    /// Up to `most` bytes of its file, from `offset`. The receiver checks them.
    pub fn read_at(&self, offset: u64, most: usize) -> Result<Vec<u8>, Error> {
        self.container.read_at(offset, most)
    }

    /// Differs between any two files.
    pub fn checksum(&self) -> Digest {
        self.container.checksum()
    }

    /// Whose signature it has. A file with a false signature does not open.
    pub fn signer(&self) -> Option<PublicKey> {
        self.signer
    }

    /// Signs both the delta and the bundle that it leads to.
    pub fn signed(&self, key: &SigningKey) -> Self {
        Self {
            container: self.container.signed(key, Some(self.header.to_digest)),
            header: self.header.clone(),
            signer: Some(key.public_key()),
        }
    }

    /// The files `NAME.VERSION.delta` in `folder`, by rising version.
    pub fn paths(folder: impl AsRef<Path>, name: &str) -> Vec<(u64, PathBuf)> {
        let numbered = |entry: std::fs::DirEntry| {
            let file = entry.file_name().into_string().ok()?;
            let version = file
                .strip_prefix(name)?
                .strip_prefix('.')?
                .strip_suffix(".delta")?;
            Some((version.parse().ok()?, folder.as_ref().join(&file)))
        };
        let entries = Path::new(".")
            .join(&folder)
            .read_dir()
            .into_iter()
            .flatten();
        let mut paths: Vec<_> = entries.flatten().filter_map(numbered).collect();
        paths.sort();
        paths
    }

    pub fn header(&self) -> &DeltaHeader {
        &self.header
    }

    /// The names that enter or leave one tree.
    pub fn change(&self, tree: usize) -> Result<NameSet, Error> {
        NameSet::from_bytes(&self.container.bytes(CHANGE, tree)?)
            .map_err(|cause| self.container.damaged(format!("tree {tree}: {cause}")))
    }

    /// The bundle at the delta's list version. Each tree that changes is hashed again, and must
    /// come to the root that the delta states. Prepared keys are shared with `bundle`.
    /// A signed bundle takes only a delta with the same signer.
    pub fn apply(&self, bundle: &ProverBundle, progress: Progress) -> Result<ProverBundle, Error> {
        self.check_base(bundle).map_err(Error::Delta)?;
        if let Some(expected) = bundle.signer() {
            signature::require(&self.container, self.signer, expected)?;
        }
        let header = &self.header;
        let text = header.text.as_ref().unwrap_or(&bundle.manifest().text);
        let mut container =
            (bundle.contents).with_lists(header.to_version, &header.to_trees, text)?;
        if container.content_digest() != header.to_digest {
            let what = "it does not lead to the bundle that it states; get the whole bundle";
            return Err(Error::Delta(what.to_owned()));
        }
        if self.signer.is_some() {
            container.take_signature_from(&self.container)?;
        }
        let changes = (0..header.to_trees.len()).map(|index| self.change(index));
        let changes = changes.collect::<Result<Vec<_>, _>>()?;
        let report = |done, total| progress("hashing the new list", done, total);
        let trees = bundle
            .trees()?
            .changed(&changes, &header.to_trees, &report)?;
        if let Some(index) = trees.first_unlike(&header.to_trees) {
            let what = format!("tree {index} does not come to the root that it states");
            return Err(Error::Delta(what));
        }
        bundle.with_lists(container, trees)
    }

    fn check_base(&self, bundle: &ProverBundle) -> Result<(), String> {
        let (header, manifest) = (&self.header, bundle.manifest());
        let (from, to) = (header.from_version, header.to_version);
        let held = manifest.list_version;
        if header.name != manifest.name {
            let (wanted, found) = (&header.name, &manifest.name);
            Err(format!("it is for policy {wanted}, not {found}"))
        } else if header.policy_digest != manifest.policy_digest() {
            Err("it is for another version of the policy; get the whole bundle".to_owned())
        } else if header.setup_digest != manifest.setup_digest() {
            Err("it is for a bundle with other keys; get the whole bundle".to_owned())
        } else if from != held {
            let advice = if held < from {
                "apply the earlier deltas first"
            } else {
                "it needs only later deltas"
            };
            Err(format!(
                "it leads from list version {from} to {to}, and the bundle has {held}; {advice}"
            ))
        } else if header.from_trees != manifest.trees {
            Err(format!(
                "the bundle has another list as version {held}; get the whole bundle"
            ))
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Delta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Delta").field(&self.header).finish()
    }
}
