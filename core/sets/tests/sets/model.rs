//! Random sets, each beside a naive model: one flag for every name of a small universe.

use std::sync::LazyLock;

use rand::Rng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use zkmbc_sets::{CanonicalName, NameSet, Tree};

/// Labels that are prefixes and suffixes of each other, with bytes on both sides of the dot.
const LABELS: [&str; 5] = ["a", "aa", "-a", "/a", "!"];

pub fn name(text: &str) -> CanonicalName {
    text.parse().unwrap()
}

pub fn tree(set: &NameSet, depth: usize) -> Tree {
    Tree::build(set, depth, &|_, _| ()).unwrap()
}

/// Names of up to three labels, which sets are made of, and a further child of each.
pub static UNIVERSE: LazyLock<Vec<CanonicalName>> = LazyLock::new(|| {
    let child = |label: &str, parent: &CanonicalName| {
        CanonicalName::from_labels(std::iter::once(label).chain(parent.labels())).unwrap()
    };
    let mut names = vec![CanonicalName::root()];
    for parent in 0..1 + 5 + 25 {
        names.extend(LABELS.map(|label| child(label, &names[parent])));
    }
    let others: Vec<_> = names.iter().map(|parent| child("other", parent)).collect();
    [names, others].concat()
});

pub fn random_set(rng: &mut ChaCha8Rng, depth: usize) -> (NameSet, Vec<bool>) {
    if depth == 0 {
        let pool = &UNIVERSE[..*[6, 31, 156, 156].choose(rng).unwrap()];
        let count = rng.gen_range(0..pool.len() / 3 + 1);
        let listed: Vec<&CanonicalName> = pool.choose_multiple(rng, count).collect();
        let exact = rng.gen_bool(0.4);
        let covers = |entry: &CanonicalName, name: &CanonicalName| {
            let (entry, name): (Vec<_>, Vec<_>) =
                (entry.labels().collect(), name.labels().collect());
            name == entry || !exact && name.ends_with(&entry)
        };
        let model = (UNIVERSE.iter()).map(|name| listed.iter().any(|entry| covers(entry, name)));
        let build = [NameSet::domains, NameSet::names][usize::from(exact)];
        return (build(listed.clone()), model.collect());
    }
    let [(a, in_a), (b, in_b)] = [(); 2].map(|()| random_set(rng, depth - 1));
    let (set, operator): (_, fn(bool, bool) -> bool) = match rng.gen_range(0..5) {
        0 => (a.union(&b), |a, b| a || b),
        1 => (a.intersection(&b), |a, b| a && b),
        2 => (a.difference(&b), |a, b| a && !b),
        3 => (a.symmetric_difference(&b), |a, b| a != b),
        _ => (a.complement(), |a, _| !a),
    };
    let model = in_a.into_iter().zip(in_b).map(|(a, b)| operator(a, b));
    (set, model.collect())
}
