//! What a set holds for each way in which its wildcards can match.

use std::collections::BTreeSet;
use std::sync::Arc;

use zkmbc_lists::{Rank, Wildcard};
use zkmbc_sets::{CanonicalName, NameSet};

use super::ListWildcards;
use crate::policy::Policy;
use crate::sets::{ListFile, Sets};

/// For each of a set's [lists with wildcards](crate::Set::wildcards), the highest rank that matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case(pub Vec<Option<Rank>>);

impl ListWildcards {
    /// Those that its rules have, lowest first.
    pub fn ranks(&self) -> BTreeSet<Rank> {
        self.rules.iter().map(|it| it.rank).collect()
    }
}

impl Case {
    pub(super) fn of(lists: &[Arc<ListWildcards>], name: &CanonicalName, query_type: u64) -> Self {
        let rank = |list: &Arc<ListWildcards>| Some(list.deciding(name, query_type)?.rank);
        Self(lists.iter().map(rank).collect())
    }

    pub(super) fn count(lists: &[Arc<ListWildcards>]) -> usize {
        (lists.iter().map(|it| 1 + it.ranks().len())).fold(1, usize::saturating_mul)
    }

    /// In the order of their tags. In the first, nothing matches.
    pub(crate) fn all(lists: &[Arc<ListWildcards>]) -> Vec<Self> {
        lists.iter().fold(vec![Self(Vec::new())], |cases, list| {
            let ranks =
                Vec::from_iter([None].into_iter().chain(list.ranks().into_iter().map(Some)));
            let extended = |case: &Self| {
                Vec::from_iter(ranks.iter().map(|&it| Self([&case.0[..], &[it]].concat())))
            };
            cases.iter().flat_map(extended).collect()
        })
    }

    /// Where the set's tree has its part: a [digit](Self::digit) for each list.
    pub fn tag(&self) -> Vec<u8> {
        self.0.iter().copied().map(Self::digit).collect()
    }

    pub fn digit(rank: Option<Rank>) -> u8 {
        match rank {
            None => b'0',
            Some(Rank::Listed) => b'1',
            Some(Rank::Excepted) => b'2',
            Some(Rank::Important) => b'3',
            Some(Rank::ExceptedImportant) => b'4',
        }
    }
}

impl Sets {
    /// Empty for a set with no wildcards.
    pub(crate) fn members_by_case(&self, policy: &Policy, set: usize) -> Vec<(Case, NameSet)> {
        let lists = policy.sets[set].wildcards();
        let cases = Case::all(lists).into_iter().filter(|_| !lists.is_empty());
        let with_members = |case: Case| {
            let members = self.members_in(policy, set, &case);
            (case, members)
        };
        cases.map(with_members).collect()
    }

    fn members_in(&self, policy: &Policy, set: usize, case: &Case) -> NameSet {
        let ranks = policy.sets[set].wildcards().iter().zip(&case.0);
        let matching = Vec::from_iter(ranks.filter_map(|(list, &rank)| Some((list, rank?))));
        let rank_of = |file: &ListFile| {
            let found = matching
                .iter()
                .find(|it| !file.exact && it.0.list == file.path);
            found.map(|it| it.1)
        };
        let mut values = Vec::new();
        for (index, lists) in policy.lists_of_sets()[..=set].iter().enumerate() {
            values.push(
                match matching.iter().any(|it| lists.contains(&*it.0.list)) {
                    true => self.value_under(&policy.sets[index].expression, &values, &rank_of),
                    false => self.get(index).clone(),
                },
            );
        }
        // An exception leaves the other lists as they are. Only the names that it can match are
        // looked up here, so the tree needs no second copy of the rest.
        let exceptions = matching.iter().filter(|it| it.1.is_exception());
        exceptions.fold(values.swap_remove(set), |members, &(list, rank)| {
            members.intersection(&Wildcard::reach(
                list.rules.iter().filter(|it| it.rank == rank),
            ))
        })
    }
}
