//! The wildcards of a policy's lists.
//!
//! A set's names are data under a root, but its wildcards are part of the circuits. A proof finds for
//! each list the highest rank of a wildcard that matches. Those ranks are the name's [`Case`]. The
//! set's tree holds its members for every case, so one lookup decides, and all names stay data.

mod cases;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use zkmbc_lists::Wildcard;
use zkmbc_parsers::{FieldRef, Value};
use zkmbc_sets::CanonicalName;

pub use self::cases::Case;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::evaluate::Membership;
use crate::limits;
use crate::policy::{Condition, Extract, Policy};
use crate::sets::{Expression, Set};

/// Those of one list file.
#[derive(Debug, PartialEq)]
pub struct ListWildcards {
    /// As the policy writes it.
    pub list: String,
    /// At least one.
    pub rules: Vec<Wildcard>,
}

impl ListWildcards {
    /// One of the highest rank among those that match.
    pub fn deciding(&self, name: &CanonicalName, query_type: u64) -> Option<&Wildcard> {
        let matching = self.rules.iter().filter(|it| it.is_match(name, query_type));
        matching.max_by_key(|it| it.rank)
    }
}

impl Set {
    /// The lists in it that have wildcards. Empty if it is private, or if no check names it.
    pub fn wildcards(&self) -> &[Arc<ListWildcards>] {
        &self.wildcards
    }
}

impl Policy {
    /// What `$dnstype` takes a name for that is in no query: A.
    pub const DEFAULT_QUERY_TYPE: u64 = 1;

    /// The wildcards of all its sets, by list.
    pub fn wildcards(&self) -> BTreeMap<&str, &[Wildcard]> {
        let lists = self.sets.iter().flat_map(Set::wildcards);
        lists.map(|it| (&*it.list, &*it.rules)).collect()
    }

    /// Whether [loading](Self::load) it can append wildcards to its text.
    pub fn may_take_wildcards(&self) -> bool {
        let lists = self.lists_of_sets();
        let takes = |set: usize| !self.sets[set].is_private && !lists[set].is_empty();
        self.lookups().iter().any(|it| takes(it.1))
    }

    /// The texts of its wildcards that `other` does not have, in order.
    pub fn wildcards_beyond(&self, other: &Self) -> Vec<String> {
        let texts = |policy: &Self| {
            let rules = policy.wildcards().into_values().flatten();
            BTreeSet::from_iter(rules.map(ToString::to_string))
        };
        texts(self).difference(&texts(other)).cloned().collect()
    }

    /// The extract with the type of the query whose name is `extract`.
    pub fn query_type_beside(&self, extract: usize) -> Option<usize> {
        let field = self.query_type_field(extract)?;
        self.extracts.iter().position(|it| it.field == field)
    }

    fn query_type_field(&self, extract: usize) -> Option<FieldRef> {
        let name = &self.extracts[extract].field;
        let field = FieldRef::new(name.protocol.name, "qtype", None).ok()?;
        Some(field.in_edition(name.edition))
    }

    pub(crate) fn query_type_in(&self, values: &[Value], extract: usize) -> u64 {
        match self.query_type_beside(extract).map(|it| &values[it]) {
            Some(&Value::Number(number)) => number,
            _ => Self::DEFAULT_QUERY_TYPE,
        }
    }

    /// The meaning of `in`.
    pub(crate) fn is_member(
        &self,
        sets: &dyn Membership,
        set: usize,
        name: &CanonicalName,
        query_type: u64,
    ) -> bool {
        match self.sets[set].wildcards() {
            [] => sets.has(set, name),
            lists => sets.has_in_case(set, &Case::of(lists, name, query_type), name),
        }
    }

    /// Each extract and set that a check compares.
    pub(crate) fn lookups(&self) -> BTreeSet<(usize, usize)> {
        let lookup = |condition: &Condition| match *condition {
            Condition::InSet { extract, set } => Some((extract, set)),
            _ => None,
        };
        (self.comparisons().filter_map(|it| lookup(it.condition))).collect()
    }

    /// For each set, the files that it reads as `domains`, also through other sets.
    pub(crate) fn lists_of_sets(&self) -> Vec<BTreeSet<&str>> {
        let mut all = Vec::<BTreeSet<&str>>::new();
        for set in &self.sets {
            let mut own = BTreeSet::new();
            for (operand, _) in set.expression.operands() {
                match operand {
                    Expression::Named(index) => own.extend(&all[*index]),
                    Expression::File { list, .. } if !list.exact => _ = own.insert(&*list.path),
                    _ => {}
                }
            }
            all.push(own);
        }
        all
    }

    /// The same policy with these wildcards in place of its own, and at the end of its text.
    pub(crate) fn with_wildcards(
        &self,
        of_list: &BTreeMap<&str, &[Wildcard]>,
    ) -> Result<Self, Diagnostics> {
        let mut policy = self.clone();
        policy.attach_wildcards(of_list)?;
        let written = self.written.as_ref().unwrap_or(&self.source);
        policy.source = text::replaced(written, &policy.wildcards())?;
        policy.written = Some(written.clone());
        Ok(policy)
    }

    /// Takes them from the end of its text, which is all that a client has.
    pub(crate) fn read_wildcards(&mut self) -> Result<(), Diagnostics> {
        let stored = text::stored(&self.source)?;
        self.attach_wildcards(&stored.iter().map(|it| (&*it.list, &*it.rules)).collect())
    }

    fn attach_wildcards(
        &mut self,
        of_list: &BTreeMap<&str, &[Wildcard]>,
    ) -> Result<(), Diagnostics> {
        self.extracts
            .truncate(self.extracts.len() - self.added_extracts);
        self.added_extracts = 0;
        let shared = Vec::from_iter(of_list.iter().filter(|it| !it.1.is_empty()).map(|it| {
            let (list, rules) = ((*it.0).to_owned(), it.1.to_vec());
            Arc::new(ListWildcards { list, rules })
        }));
        let lookups = self.lookups();
        let of_set = |(index, lists): (usize, BTreeSet<&str>)| {
            let applies = !self.sets[index].is_private && lookups.iter().any(|it| it.1 == index);
            let own = shared
                .iter()
                .filter(|it| applies && lists.contains(&*it.list));
            Vec::from_iter(own.cloned())
        };
        let all = Vec::from_iter(self.lists_of_sets().into_iter().enumerate().map(of_set));
        (self.sets.iter_mut().zip(all)).for_each(|(set, lists)| set.wildcards = lists);
        self.require_affordable(&lookups)?;
        for (extract, set) in lookups {
            let mut rules = self.sets[set].wildcards.iter().flat_map(|it| &it.rules);
            if rules.any(|it| it.types.is_some()) {
                self.extract_query_type(extract);
            }
        }
        Ok(())
    }

    /// The parser of a query's name reads its type anyway, so this denies no record.
    fn extract_query_type(&mut self, beside: usize) {
        if let (Some(field), None) = (
            self.query_type_field(beside),
            self.query_type_beside(beside),
        ) {
            let (name, line) = (field.to_string(), self.extracts[beside].line);
            self.extracts.push(Extract { name, field, line });
            self.added_extracts += 1;
        }
    }

    fn require_affordable(&self, lookups: &BTreeSet<(usize, usize)>) -> Result<(), Diagnostics> {
        let (mut paid, mut cost) = (BTreeSet::new(), 0);
        for &(extract, set) in lookups {
            let set = &self.sets[set];
            let unpaid = (set.wildcards.iter()).filter(|it| paid.insert((extract, &it.list)));
            cost += (unpaid.flat_map(|it| &it.rules).map(Wildcard::cost)).sum::<usize>();
            let (message, help) = if cost > limits::WILDCARD_COST {
                let most = limits::WILDCARD_COST;
                (
                    format!(
                        "with `{}`, the wildcards of this policy's lists cost {cost}; the limit is {most}",
                        set.name
                    ),
                    "use fewer lists with wildcards; `zkmbc list FILE` shows what each costs",
                )
            } else if Case::count(&set.wildcards) > limits::CASES {
                (
                    format!(
                        "`{}` joins {} lists with wildcards, which can match in over {} ways",
                        set.name,
                        set.wildcards.len(),
                        limits::CASES
                    ),
                    "split it into several sets, each with a check of its own",
                )
            } else {
                continue;
            };
            return Err(Diagnostic::error(&self.source, set.span.clone(), message, help).into());
        }
        Ok(())
    }
}
