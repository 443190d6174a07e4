//! How far a download differs from the list before it.

use std::collections::HashSet;

use rayon::prelude::*;
use zkmbc_lists::{List, Wildcard, is_public_suffix};
use zkmbc_sets::{CanonicalName, Entry, Extent};

use super::Refusal;

/// Names that lists have no cause to hold. A wildcard that matches one is likely to match most.
const ORDINARY_NAMES: [&str; 10] = [
    "example.com",
    "www.example.com",
    "mail.example.net",
    "example.org",
    "www.iana.org",
    "en.wikipedia.org",
    "0.pool.ntp.org",
    "www.gov.uk",
    "www.denic.de",
    "a.root-servers.net",
];

pub(super) fn entries_of(list: &List) -> usize {
    list.set().len() + list.wildcards().len()
}

pub(super) fn joined_and_left(list: &List, earlier: &List) -> [usize; 2] {
    let only_in = |list: &List, other: &List| {
        list.set().difference(&other.set()).len() + wildcards_beyond(list, Some(other)).len()
    };
    [
        only_in(list, earlier),
        only_in(earlier, list) + newly_excepted(list, earlier),
    ]
}

fn wildcards_beyond<'a>(list: &'a List, other: Option<&List>) -> Vec<&'a Wildcard> {
    let known = other.into_iter().flat_map(List::wildcards);
    let known = HashSet::<_>::from_iter(known.map(ToString::to_string));
    let is_new = |it: &&Wildcard| !known.contains(&it.to_string());
    list.wildcards().iter().filter(is_new).collect()
}

/// The entries of both lists that a new wildcard lets pass, by their name or by `www` below it.
fn newly_excepted(list: &List, earlier: &List) -> usize {
    let mut exceptions = wildcards_beyond(list, Some(earlier));
    exceptions.retain(|it| it.rank.is_exception());
    if exceptions.is_empty() {
        return 0;
    }
    let is_excepted = |name: &CanonicalName| exceptions.iter().any(|it| it.matches_name(name));
    let leaves = |Entry { name, extent, .. }: &Entry| {
        let below = || CanonicalName::parse(&format!("www.{name}"));
        is_excepted(name) || *extent != Extent::Name && below().is_ok_and(|it| is_excepted(&it))
    };
    let both = list.set().intersection(&earlier.set());
    let entries = Vec::from_iter(both.entries().filter(|it| it.included));
    entries.into_par_iter().filter(leaves).count()
}

/// With no `earlier` list, as when its file is damaged, every rule counts as new. A server may
/// repeat a token, so a rule is quoted only if `may_quote`.
pub(super) fn require_no_sweeping_rule(
    list: &List,
    earlier: Option<&List>,
    may_quote: bool,
) -> Result<(), Refusal> {
    let refuse = |reason| Err(Refusal::Sweeping(reason));
    if list.is_of_exceptions() && !earlier.is_some_and(List::is_of_exceptions) {
        return refuse("the list would turn into one of only exceptions".to_owned());
    }
    let joined = list
        .set()
        .difference(&earlier.map(List::set).unwrap_or_default());
    let covers_owners =
        |it: &Entry| it.included && it.extent != Extent::Name && is_public_suffix(&it.name);
    if let Some(Entry { name, .. }) = joined.entries().find(covers_owners) {
        return refuse(format!(
            "the public suffix {name} would join, and cover the sites of many owners"
        ));
    }
    let ordinary = ORDINARY_NAMES.map(|it| CanonicalName::parse(it).expect("it is a name"));
    let set = list.set();
    let was_listed = |name| earlier.is_some_and(|it| it.set().contains(name));
    if let Some(name) = ordinary
        .iter()
        .find(|it| set.contains(it) && !was_listed(it))
        && set
            .deciding_entry(name)
            .is_none_or(|it| it.name == CanonicalName::root())
    {
        return refuse(format!(
            "a new rule covers nearly every name, such as {name}"
        ));
    }
    for wildcard in wildcards_beyond(list, earlier) {
        if let Some(name) = ordinary.iter().find(|it| wildcard.matches_name(it)) {
            let which = match may_quote {
                true => format!("the new wildcard {wildcard}"),
                false => "a new wildcard".to_owned(),
            };
            return refuse(format!("{which} matches ordinary names, such as {name}"));
        }
    }
    Ok(())
}
