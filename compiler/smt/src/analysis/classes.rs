//! The values of one field, in classes on which every comparison is constant.

use std::collections::BTreeSet;

use zkmbc_parsers::{FieldRef, Range, Type, Value};
use zkmbc_sets::{CanonicalName, NameSet};

use super::names;

/// Bounds the work: each class is tried on each comparison.
pub(super) const MOST_CLASSES: usize = 1 << 14;

/// A bit for each of [`Constants::sets`].
pub(super) type Memberships = u128;

/// All that a field is compared with.
#[derive(Default)]
pub(super) struct Constants<'a> {
    pub values: Vec<&'a Value>,
    pub prefixes: BTreeSet<&'a [u8]>,
    pub suffixes: BTreeSet<&'a [u8]>,
    pub sets: Vec<&'a NameSet>,
}

pub(super) enum Class {
    /// The values that compare as this one does.
    Like(Value, Memberships),
    /// The values that equal no constant, and have no prefix or suffix but those of `start` and `end`.
    Between {
        start: Vec<u8>,
        end: Vec<u8>,
        memberships: Memberships,
        /// How a value may end to be in these sets.
        tail: Vec<u8>,
    },
    /// What the parser of a field with a few values denies. No comparison holds.
    Unlisted,
}

#[derive(Clone, Copy)]
pub(super) enum Test<'a> {
    Equals(&'a Value),
    StartsWith(&'a Value),
    EndsWith(&'a Value),
    InSet(usize),
}

impl Class {
    pub fn passes(&self, test: Test) -> bool {
        match (self, test) {
            (Self::Like(value, _), Test::Equals(constant)) => value == constant,
            (Self::Like(value, _), Test::StartsWith(prefix)) => value.starts_with(prefix),
            (Self::Like(value, _), Test::EndsWith(suffix)) => value.ends_with(suffix),
            (Self::Between { start, .. }, Test::StartsWith(prefix)) => prefix
                .text()
                .is_some_and(|prefix| start.starts_with(prefix)),
            (Self::Between { end, .. }, Test::EndsWith(suffix)) => {
                suffix.text().is_some_and(|suffix| end.ends_with(suffix))
            }
            (Self::Like(_, memberships) | Self::Between { memberships, .. }, Test::InSet(set)) => {
                memberships >> set & 1 == 1
            }
            (Self::Between { .. }, Test::Equals(_)) | (Self::Unlisted, _) => false,
        }
    }

    /// Values that are likely to be in the class.
    pub fn guesses(&self, field: &FieldRef) -> Vec<Value> {
        let (start, tail) = match self {
            Self::Like(value, _) => return vec![value.clone()],
            Self::Between { start, tail, .. } => (&start[..], &tail[..]),
            Self::Unlisted => return Vec::new(),
        };
        let around = |middle: &str| [start, middle.as_bytes(), tail].concat();
        let texts = |middles: &[&str]| {
            let texts = middles.iter().map(|middle| around(middle));
            texts
                .filter(|text| field.field.range.admits(text))
                .collect::<Vec<_>>()
        };
        if field.ty() != Type::Name {
            let texts = texts(&["x", "GET", "POST", "", "unlisted", "UNLISTED"]);
            return texts.into_iter().map(Value::Text).collect();
        }
        let usual = if tail.is_empty() {
            "example.org"
        } else {
            "www"
        };
        let name =
            |text: Vec<u8>| CanonicalName::from_labels(text.split(|&byte| byte == b'.')).ok();
        let names = texts(&[usual, "a", "0", "", "unlisted-name0"])
            .into_iter()
            .filter_map(name);
        names.map(Value::Name).collect()
    }
}

/// Every value that a record can give the field is in one of these. `None` if there are too many.
pub(super) fn of(field: &FieldRef, constants: &Constants) -> Option<Vec<Class>> {
    let range = field.field.range;
    let like = |value| Class::Like(value, 0);
    let (mut classes, endings) = match (field.ty(), range) {
        (Type::Number { bits, .. }, _) => {
            let mut numbers = (1..=zkmbc_ir::mask(bits)).chain([0]).map(Value::Number);
            let other = numbers.find(|number| !constants.values.contains(&number));
            let listed = constants.values.iter().copied().cloned();
            return Some(other.into_iter().chain(listed).map(like).collect());
        }
        (Type::Decimal, _) => return None,
        (Type::Text, Range::OneOf(all)) => {
            let listed = all.iter().map(|&text| like(Value::Text(text.into())));
            return Some(listed.chain([Class::Unlisted]).collect());
        }
        (Type::Text, _) => {
            let admitted = |value: &&Value| value.text().is_some_and(|text| range.admits(text));
            let listed = constants.values.iter().copied().filter(admitted).cloned();
            let suffixes = std::iter::once(&[][..]).chain(constants.suffixes.iter().copied());
            let ending = |end: &[u8]| names::Ending {
                end: end.to_vec(),
                memberships: 0,
                tail: end.to_vec(),
            };
            (listed.map(like).collect(), suffixes.map(ending).collect())
        }
        (Type::Name, _) => names::survey(constants, range)?,
    };

    let (first, may_hold): (_, &dyn Fn(&u8) -> bool) = match range {
        Range::Spelt { start, byte } => (start.as_bytes(), &move |&next| {
            byte(next) || start.as_bytes().contains(&next)
        }),
        _ => (&[][..], &|_| true),
    };
    let is_longer = |prefix: &&[u8]| {
        prefix.len() > first.len()
            && (first.is_empty() && prefix.iter().all(may_hold) || range.admits(prefix))
    };
    let longer = constants.prefixes.iter().copied().filter(is_longer);
    let starts: Vec<_> = std::iter::once(first).chain(longer).collect();
    if classes.len() + starts.len() * endings.len() > MOST_CLASSES {
        return None;
    }
    for ending in endings
        .iter()
        .filter(|ending| ending.end.iter().all(may_hold))
    {
        classes.extend(starts.iter().map(|start| Class::Between {
            start: start.to_vec(),
            end: ending.end.clone(),
            memberships: ending.memberships,
            tail: ending.tail.clone(),
        }));
    }
    Some(classes)
}
