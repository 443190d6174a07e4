//! Membership on bits, against the tree that `zkmbc_sets::salted` defines and the order of byte strings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use zkmbc_gadgets::aes::RoundKeys;
use zkmbc_gadgets::{membership, salted_membership};
use zkmbc_ir::{Builder, Computation, Op, Term};
use zkmbc_sets::KEY_BYTES;
use zkmbc_sets::salted::{CHUNK, INNER, MAX_HEIGHT, NODE, POSITION, TABLE_LEVELS};

use super::instance::{Entry, Instance};
use super::{every, is, literal, number, octets, octets_of, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

/// Not the first, so that a gadget which ignores the number fails.
const TREE: usize = 1;

/// The sizes of one lookup in a salted tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lookup {
    key_len: usize,
    height: usize,
}

impl Lookup {
    /// A table with no path, the shortest path, and the longest key in the highest tree.
    pub fn samples() -> impl Iterator<Item = Self> {
        [(7, 1), (24, TABLE_LEVELS + 1), (KEY_BYTES, MAX_HEIGHT)]
            .into_iter()
            .map(|(key_len, height)| Self { key_len, height })
    }

    /// Reads them from the length of each query and answer, and from the width of its table's index.
    pub fn all_of(computation: &Computation) -> BTreeSet<Self> {
        let table = |term| match *computation.op(term) {
            Op::IsEntry(set) => {
                let index = computation.operands(term)[0];
                Some((set, computation.sort(index).width()? as usize))
            }
            _ => None,
        };
        let tables = BTreeMap::from_iter(computation.terms().filter_map(table));
        let lookup = |term| {
            let Op::Lookup { set, answers, .. } = computation.op(term) else {
                return None;
            };
            let key_len = computation.operands(term).len();
            let fits = |it: &Self| {
                it.answer_len() == *answers as usize && tables.get(set) == Some(&it.index_width())
            };
            let heights = (1..=MAX_HEIGHT).filter(|_| key_len > 0);
            heights.map(|height| Self { key_len, height }).find(fits)
        };
        computation.terms().filter_map(lookup).collect()
    }

    /// Those that hold the key and one more byte.
    fn chunks(self) -> usize {
        self.key_len / CHUNK + 1
    }

    fn index_width(self) -> usize {
        self.height.min(TABLE_LEVELS)
    }

    fn levels(self) -> usize {
        self.height - self.index_width()
    }

    fn answer_len(self) -> usize {
        POSITION + 2 * CHUNK * self.chunks() + NODE + NODE * self.levels()
    }
}

pub(super) fn gadgets(lookups: &BTreeSet<Lookup>) -> Vec<Gadget> {
    let mut gadgets =
        vec![Gadget::new("membership/cipher", "salted path", cipher).abstracting("aes256")];
    for &lookup @ Lookup { key_len, height } in lookups {
        let name = format!("membership/path, {key_len} bytes, height {height}");
        gadgets.push(Gadget::new(name, "salted path", move |b| path(b, lookup)));
    }
    for key_len in BTreeSet::from_iter(lookups.iter().map(|it| it.key_len)) {
        let name = format!("membership/interval, {key_len} bytes");
        let gadget = Gadget::new(name, "interval", move |b| interval(b, key_len));
        gadgets.push(gadget.solved_by(Strategy::Bits));
    }
    gadgets.into_iter().map(Gadget::on_bits).collect()
}

/// The prover's answer, in the order of [`zkmbc_sets::salted::SaltedTree::path`].
struct Answer {
    position: Vec<Term>,
    /// The low bound and the high one, as far as the circuit has room for them.
    bounds: [Vec<Term>; 2],
    /// The hash of the chunks after those.
    later: Vec<Term>,
    siblings: Vec<Term>,
}

impl Answer {
    fn any(b: &Builder, lookup: Lookup) -> Self {
        Self {
            position: octets(b, "position", POSITION),
            bounds: ["low", "high"].map(|name| octets(b, name, CHUNK * lookup.chunks())),
            later: octets(b, "later", NODE),
            siblings: octets(b, "siblings", NODE * lookup.levels()),
        }
    }

    fn chunks(&self) -> Vec<Vec<Term>> {
        let [low, high] = self.bounds.each_ref().map(|it| it.chunks(CHUNK));
        low.zip(high).map(|(x, y)| [x, y].concat()).collect()
    }

    fn bytes(&self) -> Vec<Term> {
        let chunks = self.chunks().concat();
        [&self.position[..], &chunks, &self.later, &self.siblings].concat()
    }
}

/// A lookup reads its table once, so a table with any one entry stands for all.
fn any_entry(b: &Builder, lookup: Lookup) -> Entry {
    Entry {
        set: TREE,
        index: number(b, "index of the entry", lookup.index_width() as u32),
        bytes: octets(b, "entry", NODE),
    }
}

/// One use of the cipher. Its result is an input, so what is proved holds for any cipher.
struct Call {
    key: Vec<Term>,
    block: Vec<Term>,
    result: Vec<Term>,
}

/// The gadget with no cipher, its result, and its calls in order.
fn without_cipher(b: &Builder, lookup: Lookup) -> (Instance<'_>, (Term, Vec<Call>)) {
    Instance::new(b, |b| {
        let (salt, key) = (octets(b, "salt", NODE), octets(b, "key", lookup.key_len));
        let calls = RefCell::new(Vec::new());
        let encrypt = |key: &[Term], block: &[Term]| {
            let result = octets(b, &format!("result {}", calls.borrow().len()), NODE);
            calls.borrow_mut().push(Call {
                key: key.to_vec(),
                block: block.to_vec(),
                result: result.clone(),
            });
            result
        };
        let member = salted_membership::contains(b, TREE, lookup.height, &salt, &key, encrypt);
        (member, calls.take())
    })
}

/// Each call of the cipher is the tree's next hash, and the last node is in the table.
fn path(b: &Builder, lookup: Lookup) -> Contract {
    let (mut circuit, (_, calls)) = without_cipher(b, lookup);
    let (answer, salt) = (Answer::any(b, lookup), circuit.all("salt"));
    let entry = any_entry(b, lookup);
    circuit.supply_set(answer.bytes(), entry.clone());
    let copies = circuit.run();
    let copied = |terms: &[Term]| Vec::from_iter(terms.iter().map(|it| copies[it.index()]));

    let xor =
        |x: &[Term], y: &[Term]| Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| b.bv_xor(x, y)));
    let choose = |condition, x: &[Term], y: &[Term]| {
        Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| b.ite(condition, x, y)))
    };
    let constant = |value: usize| b.bv(32, value as u64);
    let position = b.zext(b.concat(&answer.position), 32);
    let position = b.bv_and(position, constant((1 << lookup.height) - 1));
    let (mut calls, mut agrees) = (calls.iter(), Vec::new());
    let mut hash = |is_used: Term, key: Vec<Term>, kind: usize, position: Term| {
        let call = calls.next().expect("a call for each chunk and level");
        let place = b.bv_or(constant(kind << MAX_HEIGHT), position);
        let place = [literal(b, &[0; NODE - 4]), octets_of(b, place)].concat();
        let given = copied(&[&call.key[..], &call.block].concat());
        agrees.push(b.implies(
            is_used,
            same(b, &given, &[key, xor(&place, &salt)].concat()),
        ));
        xor(&copied(&call.result), &place)
    };

    // A bound ends at its first zero, and a leaf has the chunks of its longer bound, but at least one.
    let (chunks, zeros) = (answer.chunks(), literal(b, &[0; NODE]));
    let is_past_both = |index: usize| {
        let ended = answer.bounds.iter().map(|it| is(b, it[CHUNK * index], 0));
        every(b, ended)
    };
    let count = (1..chunks.len())
        .rev()
        .fold(b.byte(chunks.len() as u8), |other, index| {
            b.ite(is_past_both(index), b.byte(index as u8), other)
        });
    let (mut node, mut accepts) = (answer.later.clone(), Vec::new());
    for (index, chunk) in chunks.iter().enumerate().rev() {
        let is_cut = b.and(is(b, count, index + 1), b.bool(index + 1 < chunks.len()));
        let is_in_leaf = b.ult(b.byte(index as u8), count);
        accepts.push(b.or(is_in_leaf, same(b, chunk, &zeros)));
        let key = [chunk.clone(), choose(is_cut, &zeros, &node)].concat();
        node = hash(is_in_leaf, key, index, position);
    }
    for (level, sibling) in (1..).zip(answer.siblings.chunks(NODE)) {
        let children = choose(
            b.bit(position, level - 1),
            &[sibling, &node].concat(),
            &[&node, sibling].concat(),
        );
        let kind = INNER + level as usize;
        node = hash(b.bool(true), children, kind, b.shr(position, level));
    }
    accepts.extend([
        b.eq(
            b.zext(entry.index, 32),
            b.shr(position, lookup.levels() as u32),
        ),
        same(b, &entry.bytes, &node),
    ]);
    Contract {
        given: Vec::new(),
        accepts: b.all(&accepts),
        agrees: b.all(&agrees),
    }
}

/// The result is `low <= key < high` in dictionary order, also of bounds that the circuit cuts short.
fn interval(b: &Builder, key_len: usize) -> Contract {
    let lookup = Lookup { key_len, height: 1 };
    let (mut circuit, (member, _)) = without_cipher(b, lookup);
    let (answer, mut key) = (Answer::any(b, lookup), circuit.all("key"));
    circuit.supply_set(answer.bytes(), any_entry(b, lookup));
    let member = circuit.observe().0[member.index()];

    let whole = |bound: usize| {
        let rest = octets(b, &format!("rest of bound {bound}"), CHUNK);
        [answer.bounds[bound].clone(), rest].concat()
    };
    let (low, high) = (whole(0), whole(1));
    key.resize(low.len(), b.byte(0));
    let precedes = |bound: &[Term]| {
        let pairs = key.iter().zip(bound).rev();
        pairs.fold(b.bool(false), |later, (&x, &y)| {
            b.ite(b.eq(x, y), later, b.ult(x, y))
        })
    };
    // The verifier built the tree, so only zeros follow a zero.
    let pairs = low.windows(2).chain(high.windows(2));
    Contract {
        given: Vec::from_iter(pairs.map(|it| b.implies(is(b, it[0], 0), is(b, it[1], 0)))),
        ..Contract::function(
            b,
            &[member],
            &[b.and(b.not(precedes(&low)), precedes(&high))],
        )
    }
}

/// What a policy's check calls is that gadget, with AES-256 for the cipher.
fn cipher(b: &Builder) -> Contract {
    let lookup @ Lookup { key_len, height } = Lookup {
        key_len: CHUNK,
        height: TABLE_LEVELS + 1,
    };
    let (actual, member) = Instance::new(b, |b| {
        let (salt, key) = (octets(b, "salt", NODE), octets(b, "key", key_len));
        membership::contains(b, TREE, height, b.tuple(&salt), &key)
    });
    let (mut expected, expected_member) = Instance::new(b, |b| {
        let (salt, key) = (octets(b, "same salt", NODE), octets(b, "same key", key_len));
        let encrypt = |key: &[Term], block: &[Term]| RoundKeys::new(b, key).encrypt(b, block);
        salted_membership::contains(b, TREE, height, &salt, &key, encrypt)
    });
    expected.supply("same salt", actual.all("salt"));
    expected.supply("same key", actual.all("key"));
    let (answer, entry) = (Answer::any(b, lookup), any_entry(b, lookup));
    let [actual, expected] =
        [(actual, member), (expected, expected_member)].map(|(mut circuit, member)| {
            circuit.supply_set(answer.bytes(), entry.clone());
            let (copies, holds) = circuit.observe();
            [copies[member.index()], holds]
        });
    Contract::function(b, &actual, &expected)
}
