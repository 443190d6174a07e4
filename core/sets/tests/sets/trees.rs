use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use zkmbc_poseidon::{Scalar, hash};
use zkmbc_r1cs::Oracle;
use zkmbc_sets::{
    CanonicalName, Error, Forest, LEAF_TAG, NameSet, Tree, capacity, depth_for, key_limbs,
};

use crate::model::{UNIVERSE, name, random_set, tree};

/// What the circuit does with a path: climbs to the root, and compares the key with the bounds.
pub fn proves(tree: &Tree, name: &CanonicalName) -> bool {
    let key = key_limbs(&name.key());
    let path = tree.path(&key);
    assert_eq!(path.len(), 18 + 9 * tree.depth());
    let (low, high) = (&path[..9], &path[9..18]);
    let pairs = |limbs: std::ops::Range<usize>| limbs.flat_map(|i| [low[i], high[i]]);
    let inner = hash(&pairs(4..9).collect::<Vec<_>>());
    let middle = hash(&pairs(1..4).chain([inner]).collect::<Vec<_>>());
    let mut node = hash(&[Scalar::from(LEAF_TAG), low[0], high[0], middle]);
    for level in path[18..].chunks(9) {
        let position = (0..8).position(|i| Scalar::from(i) == level[0]).unwrap();
        assert_eq!(level[1 + position], node);
        node = hash(&level[1..]);
    }
    assert_eq!(node, tree.root());
    low <= &key[..] && &key[..] < high
}

pub fn numbered(count: usize) -> NameSet {
    NameSet::domains((0..count).map(|i| name(&format!("n{i}.example"))))
}

#[test]
fn exactly_the_members_have_a_leaf() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for round in 0..12 {
        let (set, model) = random_set(&mut rng, round % 3);
        let tree = tree(&set, 3);
        for (name, &expected) in UNIVERSE.iter().zip(&model) {
            assert_eq!(proves(&tree, name), expected, "{name} in {set:?}");
        }
    }
}

#[test]
fn a_neighbour_in_the_list_does_not_hide_a_blocked_domain() {
    for (neighbour, query) in [
        ("a.example.com", "b.example.com"),
        ("my-example.com", "www.example.com"),
    ] {
        let blocked = NameSet::domains(["example.com", neighbour].map(name));
        let allowed = tree(&blocked.complement(), 2);
        assert!(!proves(&allowed, &name(query)));
        assert!(!proves(&allowed, &name(neighbour)));
        assert!(proves(&allowed, &name("anexample.com")));
    }
}

#[test]
fn names_of_every_length_have_paths() {
    let of_length = |length: usize| {
        let byte = |i: usize| {
            if i % 60 == 59 && i + 1 < length {
                '.'
            } else {
                'a'
            }
        };
        name(&(0..length).map(byte).collect::<String>())
    };
    let set = NameSet::names((1..=253).filter(|n| n % 3 != 0).map(of_length));
    let (members, others) = (tree(&set, 3), tree(&set.complement(), 3));
    for length in 1..=253 {
        assert_eq!(proves(&members, &of_length(length)), length % 3 != 0);
        assert_eq!(proves(&others, &of_length(length)), length % 3 == 0);
    }
}

#[test]
fn paths_cross_blocks_and_batches_at_every_size() {
    for (count, depth) in [
        (0, 1),
        (7, 1),
        (63, 2),
        (64, 3),
        (511, 3),
        (2100, 7),
        (9, 8),
    ] {
        let blocked = numbered(count);
        let (members, others) = (tree(&blocked, depth), tree(&blocked.complement(), depth));
        for i in (0..count + 2).step_by(count / 70 + 1) {
            let query = name(&format!("www.n{i}.example"));
            assert_eq!(proves(&members, &query), i < count);
            assert_eq!(proves(&others, &query), i >= count);
            assert!(proves(&others, &name(&format!("xn{i}.example"))));
        }
    }
}

#[test]
fn a_set_past_its_capacity_is_refused() {
    assert_eq!((capacity(1), capacity(7)), (7, 2_097_151));
    let depths = [0, 7, 8, 2_000_000, 16_777_216].map(depth_for);
    assert_eq!(depths, [Some(1), Some(1), Some(2), Some(7), None]);
    let error = Tree::build(&numbered(64).complement(), 2, &|_, _| ()).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("64 entries, and its tree has room for 63")
    );
    for depth in [0, 9] {
        let built = Tree::build(&NameSet::empty(), depth, &|_, _| ());
        assert!(matches!(built, Err(Error::Depth(_))));
    }
}

#[test]
fn progress_reaches_the_number_of_leaves() {
    let reports = std::sync::Mutex::new(Vec::new());
    let record = |done, total| reports.lock().unwrap().push((done, total));
    Tree::build(&numbered(2500), 4, &record).unwrap();
    assert_eq!(reports.lock().unwrap().iter().max(), Some(&(2500, 2500)));
}

#[test]
fn a_forest_answers_any_query_from_the_tree_that_is_asked() {
    let forest = Forest::new(vec![tree(&numbered(3), 1), tree(&numbered(30), 2)]);
    assert_eq!(forest.answer(0, &[-Scalar::one(); 12]).len(), 18 + 9);
    assert_eq!(forest.answer(1, &[]).len(), 18 + 18);
    assert_eq!(forest.answer(2, &key_limbs(b"gro.")), []);
}
