use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use zkmbc_sets::{Extent, NameSet};

use crate::model::{UNIVERSE, name, random_set};

#[test]
fn combined_sets_hold_the_names_of_the_naive_model() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for round in 0..200 {
        let (set, model) = random_set(&mut rng, round % 4);
        for (name, &expected) in UNIVERSE.iter().zip(&model) {
            assert_eq!(set.contains(name), expected, "{name} in {set:?}");
        }
        assert_eq!(set.is_empty(), !model.contains(&true));
        assert_eq!(set.is_everything(), !model.contains(&false));
        let example = set.example().map(|name| set.contains(&name));
        assert_eq!(example, (!set.is_empty()).then_some(true));
    }
}

#[test]
fn the_deciding_entry_is_the_innermost_that_covers_the_name() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..50 {
        let (set, model) = random_set(&mut rng, 2);
        let entries: Vec<_> = set.entries().collect();
        for (name, &is_member) in UNIVERSE.iter().zip(&model) {
            let innermost = entries.iter().rfind(|entry| match entry.extent {
                Extent::Name => *name == entry.name,
                Extent::Below => *name != entry.name && name.is_within(&entry.name),
                Extent::Domain => name.is_within(&entry.name),
            });
            assert_eq!(set.deciding_entry(name).as_ref(), innermost);
            assert_eq!(innermost.is_some_and(|entry| entry.included), is_member);
        }
    }
}

#[test]
fn a_set_has_one_form_however_it_was_made() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..100 {
        let [(a, _), (b, _)] = [(); 2].map(|()| random_set(&mut rng, 1));
        let both = a.complement().union(&b.complement()).complement();
        assert_eq!(both, a.intersection(&b));
        assert_eq!(a.symmetric_difference(&b).symmetric_difference(&a), b);
    }
}

#[test]
fn covered_entries_take_no_room() {
    let set = NameSet::domains(["x.a.org", "a.org", "a.org", "y.x.a.org"].map(name));
    assert_eq!(set.len(), 1);
    let entry = set.deciding_entry(&name("y.x.a.org")).unwrap();
    assert_eq!(entry.to_string(), "a.org and everything below it");
}
