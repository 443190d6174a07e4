//! The ways in which a name can lie in some sets, found in one pass over their entries.
//!
//! Backwards, a domain or a suffix is a prefix of keys. So in the order of keys, each of them
//! comes before all that it covers, and a stack holds those that cover the current key.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use zkmbc_parsers::{Range, Value};
use zkmbc_sets::{CanonicalName, Extent};

use super::classes::{Class, Constants, MOST_CLASSES, Memberships};

/// Stands for the values with this longest suffix and these memberships.
pub(super) struct Ending {
    pub end: Vec<u8>,
    pub memberships: Memberships,
    /// The shortest ending that puts a value here.
    pub tail: Vec<u8>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mark<'a> {
    /// The entry of one set, which flips the name, the names below it, or both.
    Entry {
        set: usize,
        flips: [bool; 2],
        name: CanonicalName,
    },
    Constant(&'a CanonicalName),
    Suffix(&'a [u8]),
}

/// What holds of a key, or of the keys that extend it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    memberships: Memberships,
    suffix: &'a [u8],
}

/// The classes of the names that are listed, and the endings of all others.
pub(super) fn survey(constants: &Constants, range: Range) -> Option<(Vec<Class>, Vec<Ending>)> {
    if constants.sets.len() > Memberships::BITS as usize {
        return None;
    }
    let mut entries: Vec<_> = constants.sets.iter().map(|set| set.entries()).collect();
    let count = entries.len();
    let mut next_entry = |set: usize| {
        let entry = entries[set].next()?;
        let flips = [entry.extent != Extent::Below, entry.extent != Extent::Name];
        Some(Reverse((
            entry.name.key(),
            Mark::Entry {
                set,
                flips,
                name: entry.name,
            },
        )))
    };
    let root = CanonicalName::root();
    let mut marks = fixed_marks(constants, &root);
    marks.extend((0..count).filter_map(&mut next_entry));

    let mut found = Found::default();
    let mut covering: Vec<(Vec<u8>, Place)> = Vec::new();
    while let Some(Reverse((key, first))) = marks.pop() {
        while covering
            .pop_if(|(outer, _)| !key.starts_with(outer))
            .is_some()
        {}
        let inherited = covering
            .last()
            .map_or(Place::default(), |&(_, place)| place);
        let (mut here, mut beyond) = (inherited, inherited);
        let (mut listed, mut constant, mut mark) = (None, None, Some(first));
        while let Some(current) = mark {
            match current {
                Mark::Entry { set, flips, name } => {
                    here.memberships ^= Memberships::from(flips[0]) << set;
                    beyond.memberships ^= Memberships::from(flips[1]) << set;
                    listed = Some(name);
                    marks.extend(next_entry(set));
                }
                Mark::Constant(name) => constant = Some(name),
                // The dot that ends a key is no part of its name, so this is not true of `here`.
                Mark::Suffix(suffix) => beyond.suffix = suffix,
            }
            let same_key = marks.peek().is_some_and(|Reverse((next, _))| *next == key);
            mark = if same_key {
                marks.pop().map(|Reverse((_, mark))| mark)
            } else {
                None
            };
        }
        let admitted = |name: &CanonicalName| range.admits(name.as_str().as_bytes());
        match (constant, listed) {
            (Some(name), _) if admitted(name) => {
                found.constants.push((name.clone(), here.memberships))
            }
            (None, Some(name)) if admitted(&name) => found.add_listed(name, here, constants),
            _ => {}
        }
        found.add_tail(&key, beyond);
        if found.listed.len() + found.tails.len() > MOST_CLASSES {
            return None;
        }
        covering.push((key, beyond));
    }
    Some(found.finish())
}

/// The root is among them, so that every name is covered by some mark.
fn fixed_marks<'a>(
    constants: &Constants<'a>,
    root: &'a CanonicalName,
) -> BinaryHeap<Reverse<(Vec<u8>, Mark<'a>)>> {
    let names = constants.values.iter().filter_map(|value| match value {
        Value::Name(name) => Some(name),
        _ => None,
    });
    let names = names
        .chain([root])
        .map(|name| (name.key(), Mark::Constant(name)));
    let suffixes = constants
        .suffixes
        .iter()
        .map(|&suffix| (backwards(suffix), Mark::Suffix(suffix)));
    names.chain(suffixes).map(Reverse).collect()
}

fn backwards(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}

/// The shortest example of each kind, since a long one may not fit a record.
#[derive(Default)]
struct Found<'a> {
    constants: Vec<(CanonicalName, Memberships)>,
    /// By place and longest prefix.
    listed: BTreeMap<(Place<'a>, Option<&'a [u8]>), CanonicalName>,
    tails: BTreeMap<Place<'a>, Vec<u8>>,
}

impl<'a> Found<'a> {
    fn add_listed(&mut self, name: CanonicalName, place: Place<'a>, constants: &Constants<'a>) {
        let text = name.as_str().as_bytes();
        let prefix = constants
            .prefixes
            .iter()
            .copied()
            .rfind(|prefix| text.starts_with(prefix));
        let kind = (place, prefix);
        if self
            .listed
            .get(&kind)
            .is_none_or(|known| text.len() < known.as_str().len())
        {
            self.listed.insert(kind, name);
        }
    }

    fn add_tail(&mut self, key: &[u8], place: Place<'a>) {
        if self
            .tails
            .get(&place)
            .is_none_or(|known| key.len() < known.len())
        {
            self.tails.insert(place, backwards(key));
        }
    }

    fn finish(self) -> (Vec<Class>, Vec<Ending>) {
        let listed = self
            .listed
            .into_iter()
            .map(|((place, _), name)| (name, place.memberships));
        let names = listed.chain(self.constants.into_iter().rev());
        let ending = |(place, tail): (Place, _)| Ending {
            end: place.suffix.to_vec(),
            memberships: place.memberships,
            tail,
        };
        (
            names
                .map(|(name, memberships)| Class::Like(Value::Name(name), memberships))
                .collect(),
            self.tails.into_iter().map(ending).collect(),
        )
    }
}
