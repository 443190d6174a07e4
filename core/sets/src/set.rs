//! Sets of names, closed under union, difference and complement.
//!
//! A set is a sorted list of marks. A mark flips the membership of a name, of everything below
//! it, or of both, and a name is in the set if an odd number of marks flip it. Every set has
//! exactly one such list, so equal sets have equal trees.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::iter::once;
use std::sync::Arc;

use crate::CanonicalName;
use crate::entry::{Entry, Extent};
use crate::key::{Ancestors, Keys};

/// The flags of a mark.
pub(crate) const NAME: u8 = 1;
pub(crate) const BELOW: u8 = 2;
pub(crate) const DOMAIN: u8 = NAME | BELOW;

/// Clones and complements share their storage.
#[derive(Clone, Default)]
pub struct NameSet {
    /// The root's mark stands apart, so that a complement changes nothing else.
    pub(crate) root: u8,
    pub(crate) marks: Arc<Keys>,
}

impl NameSet {
    pub fn empty() -> Self {
        Self::default()
    }

    pub fn everything() -> Self {
        Self::empty().complement()
    }

    /// These names and everything below them.
    pub fn domains(names: impl IntoIterator<Item = impl Borrow<CanonicalName>>) -> Self {
        let keys = sorted(names);
        Self::resolve(keys.iter(), false, |_, _| (true, true), |member| member)
    }

    /// Exactly these names.
    pub fn names(names: impl IntoIterator<Item = impl Borrow<CanonicalName>>) -> Self {
        let keys = sorted(names);
        Self::resolve(keys.iter(), false, |_, _| (true, false), |member| member)
    }

    pub fn complement(&self) -> Self {
        Self {
            root: self.root ^ DOMAIN,
            marks: Arc::clone(&self.marks),
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other.clone(),
            (_, true) => self.clone(),
            _ => self.combine(other, |a, b| a || b),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && b)
    }

    pub fn difference(&self, other: &Self) -> Self {
        match other.is_empty() {
            true => self.clone(),
            false => self.combine(other, |a, b| a && !b),
        }
    }

    /// The names that are in exactly one of the two.
    pub fn symmetric_difference(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a != b)
    }

    pub fn contains(&self, name: &CanonicalName) -> bool {
        self.membership(&name.key()) & NAME != 0
    }

    /// The innermost entry that covers the name, or `None` if no entry does.
    pub fn deciding_entry(&self, name: &CanonicalName) -> Option<Entry> {
        let key = name.key();
        let (domain, flags) = self.flipping(&key, NAME).last()?;
        Some(entry(domain, flags, self.contains(name)))
    }

    /// The fewest entries that describe the set, each before those inside it.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let mut ancestors = Ancestors::new(false);
        self.iter().map(move |(key, flags)| {
            let inherited = ancestors.inherited_by(key);
            ancestors.bequeath(key, inherited ^ (flags & BELOW != 0));
            entry(key, flags, !inherited)
        })
    }

    /// The number of [`Self::entries`], which is also the number of leaves in the set's tree.
    pub fn len(&self) -> usize {
        self.marks.len() + usize::from(self.root != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_everything(&self) -> bool {
        self.complement().is_empty()
    }

    /// Some name in the set; the root only if no other is found.
    pub fn example(&self) -> Option<CanonicalName> {
        let candidates = self.entries().filter(|entry| entry.included);
        let mut found = candidates.filter_map(|entry| {
            if entry.extent != Extent::Below && entry.name != CanonicalName::root() {
                return Some(entry.name);
            }
            // Each child that is left out costs an entry, so one more than that is enough.
            let numbers = (0..=self.len()).map(|number| number.to_string());
            let labels = ["www", "a"].map(String::from).into_iter().chain(numbers);
            labels
                .map(|label| {
                    CanonicalName::from_labels(once(label.as_str()).chain(entry.name.labels()))
                })
                .filter_map(Result::ok)
                .find(|name| self.contains(name))
        });
        let root = (self.root & NAME != 0).then(CanonicalName::root);
        found.next().or(root)
    }

    /// Every mark, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], u8)> {
        let root = (self.root != 0).then_some((&[][..], self.root));
        root.into_iter().chain(self.marks.iter())
    }

    /// `NAME` if the name is in the set, and `BELOW` if its unmarked children are.
    pub(crate) fn membership(&self, key: &[u8]) -> u8 {
        [NAME, BELOW]
            .into_iter()
            .filter(|&part| self.flipping(key, part).count() % 2 == 1)
            .sum()
    }

    /// The marks that flip one part of a domain, outermost first.
    fn flipping<'a>(&self, key: &'a [u8], part: u8) -> impl Iterator<Item = (&'a [u8], u8)> {
        let domains = (1..=key.len()).filter(|&end| key[end - 1] == b'.');
        let marks = domains.map(|end| (&key[..end], self.marks.flags(&key[..end])));
        (once((&key[..0], self.root)).chain(marks)).filter(move |(domain, flags)| {
            flags
                & if domain.len() == key.len() {
                    part
                } else {
                    BELOW
                }
                != 0
        })
    }

    /// Builds a set from rules in key order. `apply` takes the state that a name inherits and
    /// its rule, and gives the state of the name and that of the names below it.
    pub(crate) fn resolve<'a, Rule, State: Copy>(
        rules: impl Iterator<Item = (&'a [u8], Rule)>,
        outermost: State,
        apply: impl Fn(State, Rule) -> (State, State),
        is_member: impl Fn(State) -> bool,
    ) -> Self {
        debug_assert!(!is_member(outermost));
        let (mut root, mut marks) = (0, Keys::default());
        let mut ancestors = Ancestors::new(outermost);
        for (key, rule) in rules {
            let inherited = ancestors.inherited_by(key);
            let (name, below) = apply(inherited, rule);
            ancestors.bequeath(key, below);
            let flips = |state| u8::from(is_member(state) != is_member(inherited));
            match flips(name) * NAME + flips(below) * BELOW {
                0 => {}
                flags if key.is_empty() => root = flags,
                flags => marks.push(key, flags),
            }
        }
        Self {
            root,
            marks: Arc::new(marks),
        }
    }

    fn combine(&self, other: &Self, operator: fn(bool, bool) -> bool) -> Self {
        let (mut left, mut right) = (self.iter().peekable(), other.iter().peekable());
        let merged = std::iter::from_fn(|| {
            let order = match (left.peek(), right.peek()) {
                (Some(a), Some(b)) => a.0.cmp(b.0),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let marks = [
                left.next_if(|_| order.is_le()),
                right.next_if(|_| order.is_ge()),
            ];
            let (key, _) = marks[0].or(marks[1])?;
            Some((key, marks.map(|mark| mark.map_or(0, |(_, flags)| flags))))
        });
        let apply = |[a, b]: [bool; 2], [of_a, of_b]: [u8; 2]| {
            let flip = |part| [a ^ (of_a & part != 0), b ^ (of_b & part != 0)];
            (flip(NAME), flip(BELOW))
        };
        Self::resolve(merged, [false; 2], apply, |[a, b]| operator(a, b))
    }
}

fn sorted(names: impl IntoIterator<Item = impl Borrow<CanonicalName>>) -> Keys {
    let mut keys = Keys::default();
    for name in names {
        keys.push(&name.borrow().key(), 0);
    }
    keys.sort();
    keys
}

fn entry(key: &[u8], flags: u8, included: bool) -> Entry {
    let extent = match flags {
        NAME => Extent::Name,
        BELOW => Extent::Below,
        _ => Extent::Domain,
    };
    Entry {
        name: CanonicalName::from_key(key),
        extent,
        included,
    }
}

impl PartialEq for NameSet {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for NameSet {}

impl fmt::Debug for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        let mut list = f.debug_list();
        list.entries(self.entries().take(SHOWN));
        if self.len() > SHOWN {
            list.finish_non_exhaustive()
        } else {
            list.finish()
        }
    }
}
