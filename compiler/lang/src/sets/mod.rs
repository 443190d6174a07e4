//! Sets of names: as the text defines them, and as they are once their lists are read.

mod effect;
mod load;

use std::collections::HashMap;
use std::sync::Arc;

use zkmbc_lists::{Rank, RankedSets, Wildcard};
use zkmbc_sets::{CanonicalName, NameSet};

use zkmbc_statement::private::ListKey;

use crate::diagnostic::{Diagnostic, Span};
use crate::policy::Policy;
use crate::wildcards::{Case, ListWildcards};

/// A set of names. One that a check spells out in place is called by its own text.
#[derive(Clone, Debug)]
pub struct Set {
    pub name: String,
    pub line: usize,
    pub(crate) span: Span,
    pub(crate) depth: usize,
    pub(crate) expression: Expression,
    pub(crate) is_private: bool,
    pub(crate) wildcards: Vec<Arc<ListWildcards>>,
}

impl Set {
    /// In a private set's tree: one for the name, and one for the names below it.
    pub(crate) const TOKENS_PER_ENTRY: u64 = 2;

    /// Whether clients get only its tokens.
    pub fn is_private(&self) -> bool {
        self.is_private
    }

    fn leaves(&self, entries: u64) -> u64 {
        if self.is_private {
            entries.saturating_mul(Self::TOKENS_PER_ENTRY)
        } else {
            entries
        }
    }

    /// The depth of its Merkle tree. The text alone fixes it, so a new list needs no new setup.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How many entries its tree has room for.
    pub fn capacity(&self) -> u64 {
        zkmbc_sets::capacity(self.depth) / self.leaves(1)
    }

    /// The same set with another `capacity`, if a tree can be that large.
    pub fn with_capacity(&self, entries: u64) -> Option<Self> {
        Some(Self {
            depth: zkmbc_sets::depth_for(self.leaves(entries))?,
            ..self.clone()
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    /// An earlier one of the policy's sets.
    Named(usize),
    File {
        list: ListFile,
        span: Span,
    },
    Literal {
        names: Vec<CanonicalName>,
        exact: bool,
        line: usize,
    },
    /// From the empty set, left to right.
    Sum(Vec<(Sign, Expression)>),
}

impl Expression {
    /// Those that are no sums, each with whether it is subtracted an odd number of times.
    pub(crate) fn operands(&self) -> Vec<(&Self, bool)> {
        let Self::Sum(operands) = self else {
            return vec![(self, false)];
        };
        let signed = operands.iter().flat_map(|(sign, operand)| {
            let inner = operand.operands().into_iter();
            inner.map(move |(it, is_subtracted)| (it, is_subtracted != (*sign == Sign::Minus)))
        });
        signed.collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListFile {
    pub path: String,
    /// `names`, not `domains`.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Plus,
    Minus,
}

/// What a list file holds.
#[derive(Clone, Debug, Default)]
struct ReadList {
    sets: RankedSets,
    wildcards: Vec<Wildcard>,
    is_of_exceptions: bool,
}

/// The names in each of a policy's sets.
#[derive(Clone, Debug, Default)]
pub struct Sets {
    values: Vec<NameSet>,
    /// Empty for a set with no wildcards.
    cases: Vec<Vec<(Case, NameSet)>>,
    files: HashMap<ListFile, ReadList>,
    warnings: Vec<Diagnostic>,
    list_key: Option<ListKey>,
}

impl Sets {
    /// Set if a check uses a private set. It is new each time that the lists are read.
    pub fn list_key(&self) -> Option<&ListKey> {
        self.list_key.as_ref()
    }

    /// Takes the key of earlier bundles instead, if it needs one.
    pub fn with_list_key(self, earlier: Option<&ListKey>) -> Self {
        Self {
            list_key: self.list_key.map(|own| earlier.cloned().unwrap_or(own)),
            ..self
        }
    }

    /// The names in `policy.sets[index]`, where none of its wildcards matches.
    pub fn get(&self, index: usize) -> &NameSet {
        &self.values[index]
    }

    /// Its names for each way in which its wildcards can match. Empty if it has none.
    pub fn cases(&self, index: usize) -> &[(Case, NameSet)] {
        self.cases.get(index).map_or(&[], Vec::as_slice)
    }

    /// What the set's tree holds. `policy` is the one that was loaded, in any edition.
    pub fn tree(&self, policy: &Policy, index: usize) -> NameSet {
        match policy.sets[index].wildcards() {
            [] => self.get(index).clone(),
            lists => {
                let cases = self.cases(index).iter().map(|it| &it.0);
                assert!(
                    cases.eq(&Case::all(lists)),
                    "these are another policy's sets"
                );
                self.tagged(index).expect("it was checked with the lists")
            }
        }
    }

    /// The inverse of [`Self::tree`], for all of a policy's sets.
    pub fn of_trees(policy: &Policy, trees: Vec<NameSet>) -> Self {
        let mut sets = Self::from(trees);
        for (set, value) in policy.sets.iter().zip(&mut sets.values) {
            let cases = Case::all(set.wildcards())
                .into_iter()
                .filter(|it| !it.0.is_empty());
            let cases = Vec::from_iter(cases.map(|it| (it.clone(), value.part(&it.tag()))));
            if let Some((_, unmatched)) = cases.first() {
                *value = unmatched.clone();
            }
            sets.cases.push(cases);
        }
        sets
    }

    fn tagged(&self, index: usize) -> Result<NameSet, CanonicalName> {
        let parts = Vec::from_iter(self.cases(index).iter().map(|it| (it.0.tag(), &it.1)));
        NameSet::tagged(parts.iter().map(|(tag, names)| (&tag[..], *names)))
    }

    pub fn as_slice(&self) -> &[NameSet] {
        &self.values
    }

    /// About lines of the lists that were skipped, or that cover a public suffix.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn value(&self, expression: &Expression) -> NameSet {
        self.value_under(expression, &self.values, &|_| None)
    }

    /// `named` has the earlier sets. `rank_of` gives the highest wildcard of a list that matches.
    pub(crate) fn value_under(
        &self,
        expression: &Expression,
        named: &[NameSet],
        rank_of: &dyn Fn(&ListFile) -> Option<Rank>,
    ) -> NameSet {
        let value = |operand| self.value_under(operand, named, rank_of);
        match expression {
            Expression::Named(index) => named[*index].clone(),
            Expression::File { list, .. } => {
                (self.files.get(list)).map_or_else(NameSet::empty, |it| it.sets.at(rank_of(list)))
            }
            Expression::Literal {
                names, exact: true, ..
            } => NameSet::names(names),
            Expression::Literal {
                names,
                exact: false,
                ..
            } => NameSet::domains(names),
            Expression::Sum(operands) => {
                operands
                    .iter()
                    .fold(NameSet::empty(), |sum, (sign, operand)| match sign {
                        Sign::Plus => sum.union(&value(operand)),
                        Sign::Minus => sum.difference(&value(operand)),
                    })
            }
        }
    }
}

/// Sets whose names come from elsewhere, such as a bundle: one for each of the policy's sets.
impl From<Vec<NameSet>> for Sets {
    fn from(values: Vec<NameSet>) -> Self {
        Self {
            values,
            ..Self::default()
        }
    }
}
