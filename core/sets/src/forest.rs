use zkmbc_poseidon::Scalar;
use zkmbc_r1cs::Oracle;

use crate::Tree;

/// A policy's trees, in the order of its circuits' roots.
#[derive(Clone, Debug, Default)]
pub struct Forest(Vec<Tree>);

impl Forest {
    pub fn new(trees: Vec<Tree>) -> Self {
        Self(trees)
    }

    pub fn trees(&self) -> &[Tree] {
        &self.0
    }

    pub fn roots(&self) -> Vec<Scalar> {
        self.0.iter().map(Tree::root).collect()
    }
}

impl Oracle for Forest {
    /// See [`Tree::path`]. A tree that does not exist gives an empty answer.
    fn answer(&self, set: usize, query: &[Scalar]) -> Vec<Scalar> {
        self.0.get(set).map_or(Vec::new(), |tree| tree.path(query))
    }
}
