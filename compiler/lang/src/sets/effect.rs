//! Whether the names of a list get records allowed or denied.

use std::collections::HashMap;

use zkmbc_lists::Wildcard;

use super::{Expression, ListFile};
use crate::diagnostic::Span;
use crate::policy::{Condition, Policy};

/// What membership can help to do to a record.
#[derive(Clone, Copy, Default)]
pub(super) struct Effect {
    pub allows: bool,
    pub denies: bool,
}

/// A place where a set reads a list.
pub(super) struct ListUse<'a> {
    pub list: &'a ListFile,
    pub span: &'a Span,
    pub effect: Effect,
    /// Within its own set.
    pub is_subtracted: bool,
}

impl Effect {
    fn add(&mut self, other: Self) {
        self.allows |= other.allows;
        self.denies |= other.denies;
    }

    fn reversed_if(self, is_reversed: bool) -> Self {
        match is_reversed {
            true => Self {
                allows: self.denies,
                denies: self.allows,
            },
            false => self,
        }
    }

    /// That of a wildcard, in a list with this effect.
    pub fn of(self, wildcard: &Wildcard) -> Self {
        self.reversed_if(wildcard.rank.is_exception())
    }

    /// A list that allows takes only the entry from a rule that is an entry and a wildcard.
    pub fn admits(self, wildcard: &Wildcard) -> bool {
        !self.allows || wildcard.rank.is_exception() || !wildcard.extends_an_entry()
    }
}

impl Policy {
    /// From the last set to the first.
    pub(super) fn list_uses(&self) -> Vec<ListUse<'_>> {
        let mut of_set = vec![Effect::default(); self.sets.len()];
        for comparison in self.comparisons() {
            if let Condition::InSet { set, .. } = *comparison.condition {
                let (allows, denies) = (comparison.is_wanted, !comparison.is_wanted);
                of_set[set].add(Effect { allows, denies });
            }
        }
        let mut uses = Vec::new();
        for (index, set) in self.sets.iter().enumerate().rev() {
            for (operand, is_subtracted) in set.expression.operands() {
                let effect = of_set[index].reversed_if(is_subtracted);
                match operand {
                    Expression::Named(inner) => of_set[*inner].add(effect),
                    Expression::File { list, span } => uses.push(ListUse {
                        list,
                        span,
                        effect,
                        is_subtracted,
                    }),
                    Expression::Literal { .. } | Expression::Sum(_) => {}
                }
            }
        }
        uses
    }

    /// For each file that is read as `domains`, those of all its uses together.
    pub(super) fn effects_of_lists(&self) -> HashMap<&str, Effect> {
        let mut effects = HashMap::<_, Effect>::new();
        for it in self.list_uses().into_iter().filter(|it| !it.list.exact) {
            effects.entry(&*it.list.path).or_default().add(it.effect);
        }
        effects
    }
}
