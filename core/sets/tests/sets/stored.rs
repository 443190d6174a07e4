use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_sets::{NameSet, Tree, key_limbs};

use crate::model::{name, random_set, tree};
use crate::trees::{numbered, proves};

fn stored_set(count: u32, shared: &[u8], suffixes: &[u8]) -> Vec<u8> {
    let mut bytes = [&[1, 0][..], &count.to_le_bytes()].concat();
    for stream in [shared, suffixes] {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::none());
        encoder.write_all(stream).unwrap();
        let stream = encoder.finish().unwrap();
        bytes.extend((stream.len() as u32).to_le_bytes());
        bytes.extend(stream);
    }
    bytes
}

#[test]
fn sets_and_trees_survive_storage() {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    for _ in 0..50 {
        let (set, _) = random_set(&mut rng, 2);
        assert_eq!(NameSet::from_bytes(&set.to_bytes()).unwrap(), set);
    }
    for (count, depth) in [(0, 1), (5, 1), (60, 2), (1500, 7)] {
        let built = tree(&numbered(count).complement(), depth);
        let loaded = Tree::from_bytes(&built.to_bytes()).unwrap();
        assert_eq!((loaded.root(), loaded.set()), (built.root(), built.set()));
        assert!(proves(&loaded, &name("other.example")));
        loaded.verify(&|_, _| ()).unwrap();
    }
}

#[test]
fn only_canonical_sorted_names_are_read() {
    let good = NameSet::from_bytes(&stored_set(2, &[0, 4], b"gro.a\x03b\x03"));
    assert_eq!(
        good.unwrap(),
        NameSet::domains(["a.org", "b.org"].map(name))
    );
    for (count, shared, suffixes) in [
        (2, &[0, 4][..], &b"gro.b\x03a\x03"[..]),
        (2, &[0, 4], b"gro.a\x03a\x03"),
        (2, &[0, 9], b"gro.a\x03b\x03"),
        (1, &[0], b"gro.A\x03"),
        (1, &[0], b"gro..a\x03"),
        (1, &[0], b"gro.\x1b\x03"),
        (1, &[0], b"\x03"),
        (1, &[0], &[b'a'; 9000]),
        (1, &[0, 4], b"gro.a\x03b\x03"),
        (u32::MAX, &[0], b"gro\x03"),
    ] {
        let read = NameSet::from_bytes(&stored_set(count, shared, suffixes));
        assert!(read.is_err(), "{}", suffixes.escape_ascii());
    }
}

#[test]
fn names_under_the_nodes_of_another_list_fail_verification() {
    let honest = tree(&numbered(3), 2).to_bytes();
    let shown = NameSet::domains([name("harmless.example")]).to_bytes();
    let forged = [&honest[..1], &shown, &honest[honest.len() - 32..]].concat();
    let loaded = Tree::from_bytes(&forged).unwrap();
    assert!(loaded.verify(&|_, _| ()).is_err());
}

#[test]
fn damaged_trees_are_refused_or_still_answer() {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let bytes = tree(&numbered(70), 3).to_bytes();
    for length in 0..bytes.len() {
        assert!(Tree::from_bytes(&bytes[..length]).is_err());
    }
    for _ in 0..3000 {
        let mut damaged = bytes.clone();
        damaged[rng.gen_range(0..bytes.len())] ^= 1 << rng.gen_range(0..8);
        if let Ok(tree) = Tree::from_bytes(&damaged) {
            let path = tree.path(&key_limbs(b"elpmaxe.5n."));
            assert_eq!(path.len(), 18 + 9 * tree.depth());
        }
    }
}
