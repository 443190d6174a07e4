use aes::Aes256;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use zkmbc_gadgets::membership;
use zkmbc_ir::{Builder, Computation, Inputs, Oracle, Scalar, Sort, Target, Term};
use zkmbc_sets::salted::{CHUNK, NODE, POSITION, SaltedTree, chunks_for};
use zkmbc_sets::{CanonicalName, NameSet};

const IN_TABLE: &str = "the path ends in the set's table";
const ZERO_PAST_END: &str = "a bound is zero past its end";

fn name(text: &str) -> CanonicalName {
    CanonicalName::from_labels(text.split('.')).unwrap()
}

/// Gives one answer, whatever is asked.
struct Answering<'a>(&'a SaltedTree, &'a [u8]);

impl Oracle for Answering<'_> {
    fn answer(&self, _: usize, _: &[Scalar]) -> Vec<Scalar> {
        Vec::new()
    }

    fn answer_bytes(&self, _: usize, _: &[u8]) -> Vec<u8> {
        self.1.to_vec()
    }

    fn table(&self, _: usize) -> &[u128] {
        self.0.table()
    }
}

struct Lookup {
    tree: SaltedTree,
    room: usize,
    computation: Computation,
    member: Term,
}

impl Lookup {
    fn new(set: &NameSet, room: usize) -> Self {
        let (tree, b) = (
            SaltedTree::build(
                set,
                set.len().max(2).next_power_of_two().ilog2() as usize,
                [9; NODE],
            )
            .unwrap(),
            Builder::for_target(Target::Bits),
        );
        let (salt, key) = (
            b.tuple(&b.public("salt", Sort::BYTE, NODE)),
            b.private("key", Sort::BYTE, room),
        );
        let member = membership::contains(&b, 0, tree.height(), salt, &key);
        Self {
            tree,
            room,
            computation: b.finish(),
            member,
        }
    }

    fn key(&self, text: &str) -> Vec<u8> {
        let mut key = name(text).key();
        assert!(key.len() <= self.room);
        key.resize(self.room, 0);
        key
    }

    /// Whether the name comes out as a member, and the guards that fail.
    fn run(&self, text: &str, path: &[u8]) -> (bool, Vec<&str>) {
        let inputs = Inputs::new()
            .with_bytes("salt", &self.tree.salt())
            .with_bytes("key", &self.key(text));
        let values = self
            .computation
            .evaluate(&inputs, &Answering(&self.tree, path))
            .unwrap();
        (
            values.value(self.member).word() == 1,
            values.failures().map(|it| &*it.guard).collect(),
        )
    }

    fn path(&self, text: &str) -> Vec<u8> {
        self.tree.path(&self.key(text))
    }
}

fn blocked(count: usize) -> NameSet {
    let numbered = (0..count).map(|it| name(&format!("n{it}.example")));
    let long = format!("{}.{}.org", "a".repeat(60), "b".repeat(9));
    NameSet::domains(numbered).union(&NameSet::names([name(&long), name("a.bbbbbbbbb.org")]))
}

#[test]
fn a_name_is_a_member_exactly_if_the_set_has_it() {
    let small = [
        NameSet::empty(),
        NameSet::everything(),
        blocked(0),
        blocked(100),
    ];
    for set in small.into_iter().chain([blocked(40_000)]) {
        for set in [set.complement(), set] {
            // The long bound is cut short, and the keys of 14 and 24 bytes fill their room.
            for (room, names) in [
                (14, ["bbbbbbbbb.org", "n7.example", "n7x.example", "zzz"]),
                (
                    24,
                    [
                        "a.bbbbbbbbb.org",
                        "aaaaaaaaa.bbbbbbbbb.org",
                        "x.n99.example",
                        "n39999.example",
                    ],
                ),
            ] {
                let lookup = Lookup::new(&set, room);
                for text in names {
                    let expected = (set.contains(&name(text)), Vec::new());
                    assert_eq!(
                        lookup.run(text, &lookup.path(text)),
                        expected,
                        "{text} in {set:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn no_byte_of_a_path_can_be_changed() {
    let lookup = Lookup::new(&blocked(40_000).complement(), 41);
    assert_eq!(lookup.tree.height(), 16);
    // With short bounds the later chunks are not hashed, and with a long one the last hash is read.
    for (text, is_long) in [("n7x.example", false), ("aa.bbbbbbbbb.org", true)] {
        let honest = lookup.path(text);
        let later = POSITION + 2 * CHUNK * chunks_for(41);
        let is_unread = |at| at == 0 || !is_long && (later..later + NODE).contains(&at);
        for at in (0..honest.len()).filter(|it| !is_unread(*it)) {
            let mut path = honest.clone();
            path[at] ^= 1;
            assert!(!lookup.run(text, &path).1.is_empty(), "{text}, byte {at}");
        }
    }
}

#[test]
fn a_blocked_name_passes_with_no_neighbours_path_and_no_widened_bound() {
    let lookup = Lookup::new(&blocked(100).complement(), 41);
    for neighbour in ["n7x.example", "n6x.example", "n70x.example", "example"] {
        assert_eq!(
            lookup.run("n7.example", &lookup.path(neighbour)),
            (false, Vec::new())
        );
    }
    let mut path = lookup.path("n7.example");
    path[POSITION + CHUNK] = 0xff;
    assert_eq!(lookup.run("n7.example", &path), (true, vec![IN_TABLE]));
    // The upper bound is the name itself. A byte past its end, which no hash covers, would raise it.
    let mut path = lookup.path("n7.example");
    path[POSITION + 5 * CHUNK + 1] = 1;
    assert_eq!(lookup.run("n7.example", &path), (true, vec![ZERO_PAST_END]));
}

/// If a prover could cancel the salt, one table of forged leaves would serve against every list.
#[test]
fn a_leaf_is_the_cipher_keyed_by_its_bounds_on_nothing_but_the_salt() {
    let (salt, mut key) = ([9; NODE], [0; 32]);
    key[CHUNK] = 0xff;
    let mut block = salt.into();
    Aes256::new(&key.into()).encrypt_block(&mut block);
    let tree = SaltedTree::build(&NameSet::everything(), 1, salt).unwrap();
    assert_eq!(**tree.table(), [u128::from_be_bytes(block.into()), 0]);
}
