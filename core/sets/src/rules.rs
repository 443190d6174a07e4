//! Millions of rules about names, held compactly. A rule is a byte of flags, whose meaning is the
//! caller's.

use crate::key::Keys;
use crate::{CanonicalName, NameSet};

/// Rules in the order in which they came.
#[derive(Debug, Default)]
pub struct RuleTable(Keys);

impl RuleTable {
    pub fn push(&mut self, name: &CanonicalName, flags: u8) {
        self.0.push(&name.key(), flags);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn sorted(mut self) -> SortedRules {
        self.0.sort();
        SortedRules(self.0)
    }
}

/// One rule for each name, with the flags of all that were given for it.
#[derive(Debug)]
pub struct SortedRules(Keys);

impl SortedRules {
    /// Whether the flags of some name pass `test`.
    pub fn any(&self, test: impl Fn(u8) -> bool) -> bool {
        self.0.iter().any(|(_, flags)| test(flags))
    }

    /// The names whose flags pass `test`. With `touching`, only those that are in that set, or
    /// whose children are.
    pub fn names(
        &self,
        test: impl Fn(u8) -> bool,
        touching: Option<&NameSet>,
    ) -> impl Iterator<Item = CanonicalName> {
        (self.0.iter())
            .filter(move |&(_, flags)| test(flags))
            .filter(move |(key, _)| touching.is_none_or(|set| set.membership(key) != 0))
            .map(|(key, _)| CanonicalName::from_key(key))
    }

    /// The set that follows from the rules. `apply` takes the state that a name inherits and its
    /// flags, and gives the state of the name and that of the names below it. The outermost state
    /// is 0, which `is_member` must refuse.
    pub fn resolve(
        &self,
        apply: impl Fn(u8, u8) -> (u8, u8),
        is_member: impl Fn(u8) -> bool,
    ) -> NameSet {
        NameSet::resolve(self.0.iter(), 0, apply, is_member)
    }
}
