//! A policy's sets, in the trees of either kind of backend.

use std::sync::Arc;

use zkmbc_bits::Table;
use zkmbc_sets::salted::{SaltedForest, SaltedTree};
use zkmbc_sets::{Forest, NameSet, Tree};

use crate::bits::root_of;
use crate::container::section::Section;
use crate::container::{Container, TABLE, TREE};
use crate::{Error, Salt, TreeInfo};

/// In the order of the circuits' roots. Clones share storage.
#[derive(Clone)]
pub struct Trees(Kind);

#[derive(Clone)]
enum Kind {
    R1cs(Forest),
    Bits(SaltedForest, Arc<[Table]>),
}

impl From<Forest> for Trees {
    fn from(forest: Forest) -> Self {
        Self(Kind::R1cs(forest))
    }
}

impl From<SaltedForest> for Trees {
    fn from(forest: SaltedForest) -> Self {
        let tables = forest.0.iter().map(|it| Table::new(it.table().clone()));
        let tables = tables.collect();
        Self(Kind::Bits(forest, tables))
    }
}

impl Trees {
    /// The names that each tree holds.
    pub fn sets(&self) -> Vec<&NameSet> {
        match &self.0 {
            Kind::R1cs(forest) => forest.trees().iter().map(Tree::set).collect(),
            Kind::Bits(forest, _) => forest.0.iter().map(SaltedTree::set).collect(),
        }
    }

    pub(crate) fn on_r1cs(&self) -> Result<&Forest, Error> {
        match &self.0 {
            Kind::R1cs(forest) => Ok(forest),
            Kind::Bits(..) => Err(Error::OnBits),
        }
    }

    pub(crate) fn on_bits(&self) -> Result<(&SaltedForest, &[Table]), Error> {
        match &self.0 {
            Kind::R1cs(_) => Err(Error::NotOnBits),
            Kind::Bits(forest, tables) => Ok((forest, tables)),
        }
    }

    pub(crate) fn infos(&self) -> Vec<TreeInfo> {
        let on_r1cs = |tree: &Tree| TreeInfo {
            root: tree.root(),
            depth: tree.depth(),
            leaves: tree.leaf_count(),
            set_digest: tree.set().digest(),
            salt: None,
        };
        let on_bits = |(tree, table): (&SaltedTree, _)| TreeInfo {
            root: root_of(table),
            depth: tree.height(),
            leaves: tree.leaf_count(),
            set_digest: tree.set().digest(),
            salt: Some(Salt(tree.salt())),
        };
        match &self.0 {
            Kind::R1cs(forest) => forest.trees().iter().map(on_r1cs).collect(),
            Kind::Bits(forest, tables) => forest.0.iter().zip(&**tables).map(on_bits).collect(),
        }
    }

    /// A tree on bits is quick to hash, so only its names are stored.
    pub(crate) fn store_for_prover(&self, container: &mut Container) {
        let stored = match &self.0 {
            Kind::R1cs(forest) => Vec::from_iter(forest.trees().iter().map(Tree::to_bytes)),
            Kind::Bits(..) => self.sets().into_iter().map(NameSet::to_bytes).collect(),
        };
        for (index, bytes) in stored.into_iter().enumerate() {
            container.insert(TREE, index, Section::new(bytes));
        }
    }

    /// On R1CS a verifier needs only the roots, which the manifest has.
    pub(crate) fn store_for_verifier(&self, container: &mut Container) {
        let Kind::Bits(_, tables) = &self.0 else {
            return;
        };
        for (index, table) in tables.iter().enumerate() {
            let bytes = table.entries().iter().flat_map(|it| it.to_le_bytes());
            container.insert(TABLE, index, Section::new(bytes.collect()));
        }
    }

    pub(crate) fn read(
        container: &Container,
        infos: &[TreeInfo],
        is_on_bits: bool,
    ) -> Result<Self, Error> {
        let (mut plain, mut salted) = (Vec::new(), Vec::new());
        for (index, info) in infos.iter().enumerate() {
            let bytes = container.bytes(TREE, index)?;
            let outcome = match info.salt {
                None => Tree::from_bytes(&bytes).map(|it| plain.push(it)),
                Some(Salt(salt)) => NameSet::from_bytes(&bytes)
                    .and_then(|set| SaltedTree::build(&set, info.depth, salt))
                    .map(|it| salted.push(it)),
            };
            outcome.map_err(|cause| container.damaged(format!("tree {index}: {cause}")))?;
        }
        let trees: Self = match is_on_bits {
            true => SaltedForest(salted).into(),
            false => Forest::new(plain).into(),
        };
        match trees.first_unlike(infos) {
            Some(index) => Err(container.damaged(format!("tree {index} is not its manifest's"))),
            None => Ok(trees),
        }
    }

    /// Moves the names of each change to the other side. On bits `infos` gives the new salts.
    pub(crate) fn changed(
        &self,
        changes: &[NameSet],
        infos: &[TreeInfo],
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let on_r1cs = |(old, change): (&Tree, &NameSet)| match change.is_empty() {
            true => Ok(old.clone()),
            false => Tree::build(
                &old.set().symmetric_difference(change),
                old.depth(),
                progress,
            ),
        };
        let on_bits = |((old, change), info): ((&SaltedTree, &NameSet), &TreeInfo)| {
            let salt = info.salt.map_or(old.salt(), |it| it.0);
            match change.is_empty() && salt == old.salt() {
                true => Ok(old.clone()),
                false => {
                    SaltedTree::build(&old.set().symmetric_difference(change), old.height(), salt)
                }
            }
        };
        Ok(match &self.0 {
            Kind::R1cs(forest) => {
                let trees = forest.trees().iter().zip(changes).map(on_r1cs);
                Forest::new(trees.collect::<Result<_, _>>()?).into()
            }
            Kind::Bits(forest, _) => {
                let trees = forest.0.iter().zip(changes).zip(infos).map(on_bits);
                SaltedForest(trees.collect::<Result<_, _>>()?).into()
            }
        })
    }

    pub(crate) fn first_unlike(&self, infos: &[TreeInfo]) -> Option<usize> {
        let own = self.infos();
        (0..own.len().max(infos.len())).find(|&it| own.get(it) != infos.get(it))
    }
}
