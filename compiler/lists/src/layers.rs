//! The rules on whole names, and the sets that follow from them.
//!
//! Among resolvers' rules the innermost wins, so they are flags on names in one table. Adblock's
//! beat one another by rank at any depth, so each rank is a set of its own.

use std::collections::BTreeMap;

use zkmbc_sets::{CanonicalName, Entry, Extent, NameSet, RuleTable, SortedRules};

use super::adblock::Answer;
use super::wildcard::Rank;

pub(super) const LISTED_NAME: u8 = 1;
pub(super) const LISTED_BELOW: u8 = 1 << 1;
pub(super) const LISTED: u8 = LISTED_NAME | LISTED_BELOW;
pub(super) const PASS_NAME: u8 = 1 << 2;
pub(super) const PASS_BELOW: u8 = 1 << 3;
pub(super) const PASS: u8 = PASS_NAME | PASS_BELOW;
/// An unbound zone that answers from its local data, and blocks if that is no real address.
pub(super) const ANSWERING_ZONE: u8 = 1 << 4;
/// One that lets pass what has no local data.
pub(super) const TRANSPARENT_ZONE: u8 = 1 << 5;
pub(super) const SINK_DATA: u8 = 1 << 6;
pub(super) const REAL_DATA: u8 = 1 << 7;

/// With unbound's zones and data turned into what they come to together.
fn settled(flags: u8) -> u8 {
    let has = |flag| flags & flag != 0;
    let of_unbound = if has(SINK_DATA) || has(ANSWERING_ZONE) && !has(REAL_DATA) {
        LISTED
    } else if has(TRANSPARENT_ZONE) {
        PASS
    } else {
        0
    };
    flags & (LISTED | PASS) | of_unbound
}

pub(super) fn is_exception(flags: u8) -> bool {
    settled(flags) & PASS != 0
}

/// The entry for the names that an exception lets pass.
pub(super) fn inverted(flags: u8) -> u8 {
    (settled(flags) & PASS) / PASS_NAME * LISTED_NAME
}

pub(super) fn lists_whole_domain(flags: u8) -> bool {
    settled(flags) & LISTED == LISTED
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    Ranked(Rank),
    /// A `$dnsrewrite` comes before every other rule.
    Rewritten(Answer),
    Unrewritten(Answer),
}

#[derive(Default)]
struct Names {
    table: RuleTable,
    /// Of the rules with a `$denyallow`.
    others: Vec<NameSet>,
}

#[derive(Default)]
pub(super) struct Layers {
    by_layer: BTreeMap<Layer, Names>,
    count: usize,
}

/// The names that a list covers, for each rank that its wildcards can give a query.
#[derive(Clone, Debug, Default)]
pub struct RankedSets {
    plain: NameSet,
    excepted: NameSet,
    important: NameSet,
    excepted_important: NameSet,
    rewritten: NameSet,
}

impl Layers {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn push_flags(&mut self, name: &CanonicalName, flags: u8) {
        self.count += 1;
        let listed = self.by_layer.entry(Layer::Ranked(Rank::Listed));
        listed.or_default().table.push(name, flags);
    }

    pub fn push(
        &mut self,
        layer: Layer,
        name: &CanonicalName,
        extent: Extent,
        spared: &[CanonicalName],
    ) {
        self.count += 1 + spared.len();
        let flags = match extent {
            Extent::Name => LISTED_NAME,
            Extent::Below => LISTED_BELOW,
            Extent::Domain => LISTED,
        };
        let names = self.by_layer.entry(layer).or_default();
        if spared.is_empty() {
            return names.table.push(name, flags);
        }
        let mut alone = RuleTable::default();
        alone.push(name, flags);
        let covered = resolve(&alone.sorted(), false);
        names
            .others
            .push(covered.difference(&NameSet::domains(spared)));
    }

    /// Also gives the table of the plain entries. If `exact`, those cover nothing below them.
    pub fn finish(self, exact: bool) -> (SortedRules, RankedSets) {
        let (mut listed, mut sets) = (RuleTable::default().sorted(), BTreeMap::new());
        for (layer, Names { table, others }) in self.by_layer {
            let (rules, is_plain) = (table.sorted(), layer == Layer::Ranked(Rank::Listed));
            sets.insert(
                layer,
                resolve(&rules, exact && is_plain).union(&union(&others)),
            );
            if is_plain {
                listed = rules;
            }
        }
        let of = |layer| sets.get(&layer).cloned().unwrap_or_default();
        let rewritten = sets.iter().filter_map(|(layer, names)| match *layer {
            Layer::Rewritten(answer) => {
                let lifted = [answer, Answer::Empty].map(|it| of(Layer::Unrewritten(it)));
                Some(names.difference(&union(&lifted)))
            }
            Layer::Ranked(_) | Layer::Unrewritten(_) => None,
        });
        let mut ranked = RankedSets {
            plain: NameSet::empty(),
            excepted: of(Layer::Ranked(Rank::Excepted)),
            important: of(Layer::Ranked(Rank::Important)),
            excepted_important: of(Layer::Ranked(Rank::ExceptedImportant)),
            rewritten: union(&Vec::from_iter(rewritten)),
        };
        ranked.plain =
            ranked.overruled(&of(Layer::Ranked(Rank::Listed)).difference(&ranked.excepted));
        (listed, ranked)
    }
}

impl RankedSets {
    /// For the queries whose highest matching wildcard has this rank, if any matches.
    pub fn at(&self, rank: Option<Rank>) -> NameSet {
        match rank {
            None => self.plain.clone(),
            Some(Rank::Listed) => self.overruled(&self.excepted.complement()),
            Some(Rank::Excepted) => self.overruled(&NameSet::empty()),
            Some(Rank::Important) => self.overruled(&NameSet::everything()),
            Some(Rank::ExceptedImportant) => self.rewritten.clone(),
        }
    }

    /// A name that an Adblock exception lets pass, where the list has no entry around it.
    pub fn idle_exception(&self) -> Option<CanonicalName> {
        let is_idle = |it: &Entry| {
            let parent = CanonicalName::from_labels(it.name.labels().skip(1));
            it.included && !parent.is_ok_and(|it| self.plain.contains(&it))
        };
        self.excepted.entries().find(is_idle).map(|it| it.name)
    }

    /// Applies the ranks above that of an ordinary exception.
    fn overruled(&self, names: &NameSet) -> NameSet {
        (names.union(&self.important))
            .difference(&self.excepted_important)
            .union(&self.rewritten)
    }
}

/// By halves, so that many small sets do not take quadratic time.
fn union(sets: &[NameSet]) -> NameSet {
    match sets {
        [] => NameSet::empty(),
        [only] => only.clone(),
        _ => {
            let (first, second) = sets.split_at(sets.len() / 2);
            union(first).union(&union(second))
        }
    }
}

/// A name's state is 1 if it is listed.
fn resolve(rules: &SortedRules, exact: bool) -> NameSet {
    let apply = |inherited: u8, flags: u8| {
        let flags = settled(flags);
        let state = |own, pass| u8::from((inherited != 0 || flags & own != 0) && flags & pass == 0);
        let below = if exact { 0 } else { LISTED_BELOW };
        (state(LISTED_NAME, PASS_NAME), state(below, PASS_BELOW))
    };
    rules.resolve(apply, |state| state != 0)
}
