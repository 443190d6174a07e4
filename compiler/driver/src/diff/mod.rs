//! What changes between two policies or bundles.

mod report;
mod side;

use zkmbc_sets::NameSet;
use zkmbc_smt::analysis::{Relation, compare};

pub use self::report::Report;
use self::report::{Counterexample, Names, SetChange, Setting};
pub use self::side::Side;
use crate::Error;

/// The report lists at most `limit` of the names that join or leave each set.
pub fn between(old: &Side, new: &Side, limit: usize) -> Result<Report, Error> {
    let mut report = Report {
        same: false,
        settings: settings(old, new),
        lists_changed: old.list_digests() != new.list_digests(),
        names_known: old.sets.is_some() && new.sets.is_some(),
        sets: Vec::new(),
        relation: Relation::Undecided,
        only_old: None,
        only_new: None,
        new_setup: false,
        new_circuits: new.circuits_unlike(old)?,
        keys_differ: (old.manifest.iter().zip(&new.manifest))
            .any(|(a, b)| a.setup_digest() != b.setup_digest()),
    };
    report.new_setup = !report.new_circuits.is_empty();
    if let (Some(old_sets), Some(new_sets)) = (&old.sets, &new.sets) {
        let comparison = compare((&old.policy, old_sets), (&new.policy, new_sets));
        report.relation = comparison.relation;
        report.only_old = comparison.only_old.map(Counterexample::from);
        report.only_new = comparison.only_new.map(Counterexample::from);
        if report.lists_changed {
            report.sets = set_changes(old, new, limit);
        }
    } else if !report.lists_changed && !report.new_setup {
        report.relation = Relation::Equivalent;
    }
    report.same = report.settings.is_empty()
        && !(report.lists_changed || report.new_setup || report.keys_differ);
    Ok(report)
}

fn settings(old: &Side, new: &Side) -> Vec<Setting> {
    let pairs = old.settings().into_iter().zip(new.settings());
    let changed = pairs.filter_map(|((setting, old), (_, new))| {
        Some(Setting {
            setting,
            old: old?,
            new: new?,
        })
    });
    let changed = changed.chain([Setting {
        setting: "wildcards",
        old: wildcards_only_in(old, new),
        new: wildcards_only_in(new, old),
    }]);
    changed.filter(|it| it.old != it.new).collect()
}

fn wildcards_only_in(side: &Side, other: &Side) -> String {
    const SHOWN: usize = 10;
    let only = side.policy.wildcards_beyond(&other.policy);
    match only.len() {
        0 => "none of its own".to_owned(),
        1..=SHOWN => only.join(" "),
        count => format!("{} and {} more", only[..SHOWN].join(" "), count - SHOWN),
    }
}

/// Sets are paired by name, and the rest in order, so that renaming one changes nothing.
fn set_changes(old: &Side, new: &Side, limit: usize) -> Vec<SetChange> {
    let (mut before, mut pairs) = (old.used_sets(), Vec::new());
    for (name, after) in new.used_sets() {
        let namesake = before.iter().position(|(other, _)| *other == name);
        pairs.push((name, namesake.map(|index| before.remove(index).1), after));
    }
    let (mut rest, empty) = (before.into_iter(), NameSet::empty());
    let change = |name: &str, before: &NameSet, after: &NameSet| SetChange {
        name: name.to_owned(),
        joined: Names::of(&after.difference(before), limit),
        left: Names::of(&before.difference(after), limit),
    };
    let mut changes = Vec::new();
    for (name, before, after) in pairs {
        let before = before.or_else(|| Some(rest.next()?.1));
        changes.push(change(name, before.unwrap_or(&empty), after));
    }
    changes.extend(rest.map(|(name, before)| change(name, before, &empty)));
    changes.retain(|it| it.joined.count + it.left.count > 0);
    changes
}
