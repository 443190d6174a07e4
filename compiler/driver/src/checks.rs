//! A policy's checks as conditions on the terms of its fields.

use std::collections::HashMap;

use zkmbc_gadgets::{membership, private_list, report, search};
use zkmbc_ir::{Builder, Term};
use zkmbc_lang::{Check, Condition, Policy};
use zkmbc_protocols::stream::decide_path;
use zkmbc_protocols::{ValueTerms, compare};

use crate::wildcards::tagged_key;
use crate::{TreeUse, tree_uses};

pub(crate) struct Checks<'a> {
    b: &'a Builder,
    policy: &'a Policy,
    values: &'a [ValueTerms],
    /// Whether each watched pattern matches.
    watched: Vec<Term>,
    /// Those of the private field, once a check needs them.
    tokens: Option<Vec<Vec<Term>>>,
    /// A trial's verdict, likewise.
    is_denied: Option<Term>,
    uses: Vec<TreeUse>,
    /// The root and the depth of each tree.
    trees: Vec<(Term, usize)>,
    /// By key and tree, so that a membership that two checks ask for is proved once.
    memberships: HashMap<(Vec<Term>, usize), Term>,
    /// By extract and set. Wildcards make a key costly to build, and many comparisons may ask for it.
    keys: HashMap<(usize, usize), Vec<Term>>,
}

impl<'a> Checks<'a> {
    pub fn new(
        b: &'a Builder,
        policy: &'a Policy,
        values: &'a [ValueTerms],
        watched: Vec<Term>,
        trees: Vec<(Term, usize)>,
    ) -> Self {
        Self {
            b,
            policy,
            values,
            watched,
            tokens: None,
            is_denied: None,
            uses: tree_uses(policy),
            trees,
            memberships: HashMap::new(),
            keys: HashMap::new(),
        }
    }

    pub fn assert(&mut self, check: &Check) {
        let b = self.b;
        b.line(check.line as u32, || {
            b.stage(zkmbc_r1cs::Label::CHECK_STAGE, || {
                let holds = self.shown(&check.condition, true);
                b.assert(
                    "the check holds",
                    match self.policy.channel.is_trial {
                        true => report::unless_denied(
                            b,
                            *self.is_denied.get_or_insert_with(|| report::is_denied(b)),
                            holds,
                        ),
                        false => holds,
                    },
                )
            })
        });
    }

    /// True only if `condition` has the value `wanted`, and for an honest prover exactly then.
    ///
    /// A prover can always decline to show a membership, so negations are pushed
    /// down to the sets, where `not in` becomes membership of the complement.
    pub fn shown(&mut self, condition: &Condition, wanted: bool) -> Term {
        let b = self.b;
        if let Some((extract, test)) = self.policy.test_of_encoded_path(condition) {
            let decision = decide_path(b, &self.values[extract], &test);
            return if wanted {
                decision.is_true
            } else {
                decision.is_false
            };
        }
        let exact = match condition {
            Condition::Not(inner) => return self.shown(inner, !wanted),
            Condition::And(parts) | Condition::Or(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.shown(part, wanted)).collect();
                let every_part = matches!(condition, Condition::And(_)) == wanted;
                return if every_part {
                    b.all(&parts)
                } else {
                    b.any(&parts)
                };
            }
            &Condition::InSet { extract, set } => {
                return self.membership(
                    extract,
                    TreeUse {
                        set,
                        inside: wanted,
                    },
                );
            }
            Condition::Equals { extract, value } => {
                compare::equals(b, &self.values[*extract], value)
            }
            Condition::StartsWith { extract, value } => {
                compare::starts_with(b, &self.values[*extract], value)
            }
            Condition::EndsWith { extract, value } => {
                compare::ends_with(b, &self.values[*extract], value)
            }
            Condition::Less { extract, bound } => {
                compare::is_below(b, &self.values[*extract], *bound)
            }
            Condition::Decimal { .. } | Condition::Any { .. } => {
                unreachable!("only a query of a response's body has these")
            }
            Condition::Matches {
                watched: Some(index),
                ..
            } => self.watched[*index],
            Condition::Matches {
                extract, pattern, ..
            } => match &self.values[*extract] {
                ValueTerms::Text { bytes, length } => search::matches(b, pattern, bytes, *length),
                ValueTerms::Name { key } => search::in_name(b, pattern, key),
                ValueTerms::Number(_) => unreachable!("the checker allows no search in a number"),
            },
        };
        if wanted { exact } else { b.not(exact) }
    }

    fn membership(&mut self, extract: usize, tree_use: TreeUse) -> Term {
        let ValueTerms::Name { key } = &self.values[extract] else {
            unreachable!("the checker allows only names in sets of names");
        };
        let tree = self.uses.iter().position(|&known| known == tree_use);
        let tree = tree.expect("every set of a check has its tree");
        let (b, set) = (self.b, &self.policy.sets[tree_use.set]);
        let mut holds = |key: &Vec<Term>| {
            *self
                .memberships
                .entry((key.clone(), tree))
                .or_insert_with(|| {
                    let (root, depth) = self.trees[tree];
                    membership::contains(b, tree, depth, root, key)
                })
        };
        if !set.is_private() {
            let query_type = (self.policy.query_type_beside(extract)).map(|it| &self.values[it]);
            let tagged = self.keys.entry((extract, tree_use.set));
            return holds(
                tagged.or_insert_with(|| tagged_key(b, set.wildcards(), key, query_type)),
            );
        }
        // A name is listed if the token of any suffix is.
        let shown = Vec::from_iter(
            self.tokens
                .get_or_insert_with(|| private_list::tokens(b, key))
                .iter()
                .map(holds),
        );
        if tree_use.inside {
            b.any(&shown)
        } else {
            b.all(&shown)
        }
    }
}
