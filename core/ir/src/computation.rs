//! The term graph.

use std::collections::BTreeSet;
use std::sync::Arc;

use zkmbc_r1cs::Interface;

use crate::{Op, Sort, Value};

/// A handle to a term of one builder or computation. Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(crate) u32);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The stage and the policy line in force when a term was first made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// Nested stages are joined by `/`.
    pub stage: Arc<str>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Assertion {
    pub guard: String,
    pub condition: Term,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Box<[Term]>,
    pub sort: Sort,
    pub origin: Origin,
}

/// What a computation is built for. It decides which form a gadget takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// Constraints over BN254's scalar field. State passes between proofs in commitments.
    #[default]
    Field,
    /// Xors and ANDs, with no field terms and no hints. State passes between proofs in cells.
    Bits,
}

/// A statement: there are private inputs and hints for which every assertion holds.
#[derive(Clone, Debug, Default)]
pub struct Computation {
    pub(crate) nodes: Vec<Node>,
    pub(crate) interface: Interface,
    pub(crate) assertions: Vec<Assertion>,
    pub(crate) rewrites: BTreeSet<&'static str>,
    pub(crate) target: Target,
    pub(crate) held: Vec<u32>,
    pub(crate) kept: Vec<(String, Vec<Term>)>,
}

impl Computation {
    /// Every term, operands before their users.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = Term> + ExactSizeIterator + use<> {
        (0..self.nodes.len() as u32).map(Term)
    }

    pub fn op(&self, term: Term) -> &Op {
        &self.nodes[term.index()].op
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        &self.nodes[term.index()].operands
    }

    pub fn sort(&self, term: Term) -> &Sort {
        &self.nodes[term.index()].sort
    }

    pub fn origin(&self, term: Term) -> &Origin {
        &self.nodes[term.index()].origin
    }

    pub fn constant(&self, term: Term) -> Option<&Value> {
        match self.op(term) {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    pub fn assertions(&self) -> &[Assertion] {
        &self.assertions
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// The private inputs that are cells of earlier proofs, by their place in the interface.
    pub fn held(&self) -> &[u32] {
        &self.held
    }

    /// The cells that it leaves for later proofs.
    pub fn kept(&self) -> &[(String, Vec<Term>)] {
        &self.kept
    }

    /// The names of the rewrites that shaped these terms.
    pub fn rewrites_used(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.rewrites.iter().copied()
    }

    /// A mutant: the same terms with only some of the assertions.
    pub fn retaining(&self, keep: impl FnMut(&Assertion) -> bool) -> Self {
        let mut mutant = self.clone();
        mutant.assertions.retain(keep);
        mutant
    }

    /// Marks, by term index, all that `roots` depend on. What a hint or a lookup
    /// is computed from counts only if `through_hints` is set.
    pub fn reachable(
        &self,
        roots: impl IntoIterator<Item = Term>,
        through_hints: bool,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        for root in roots {
            reached[root.index()] = true;
        }
        for term in self.terms().rev() {
            let stops = matches!(self.op(term), Op::Hint { .. } | Op::Lookup { .. });
            if reached[term.index()] && (through_hints || !stops) {
                for operand in self.operands(term) {
                    reached[operand.index()] = true;
                }
            }
        }
        reached
    }
}
