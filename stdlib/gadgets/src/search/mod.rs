//! A pattern's automaton, unrolled over a text: one flag for each state and byte.
//!
//! Every flag is a function of the text, so the prover can neither hide a match nor invent one.

mod machine;
mod name;

use ff::Field;
use zkmbc_ir::{Builder, Sort, Target, Term};
use zkmbc_patterns::{Contexts, Edge, Neighbour, Pattern};
use zkmbc_r1cs::{Scalar, scalar};
use zkmbc_statement::{Memory, input};

pub use self::name::in_name;
use crate::{bytes, poseidon};

/// The bits of a memory before the states: whether it is found, and three kinds of last byte.
const HEAD: usize = 4;

/// One flag for each [`Neighbour`], of which exactly one is set.
type Kinds = [Term; 4];

/// What a search has come to.
pub struct Outcome {
    /// Whether the text so far would match if it ended here.
    pub matches: Term,
    /// Whether it matches whatever follows.
    pub found: Term,
    /// The memory afterwards, as [`pack`] gives it.
    pub memory: Vec<Term>,
}

/// Whether the pattern matches anywhere in the first `length` of `text`, after which come zeros.
pub fn matches(b: &Builder, pattern: &Pattern, text: &[Term], length: Term) -> Term {
    resume(
        b,
        pattern,
        &vec![b.bool(false); memory_len(pattern)],
        text,
        length,
    )
    .matches
}

pub fn memory_len(pattern: &Pattern) -> usize {
    HEAD + pattern.flags()
}

/// Like [`matches`], for a text that goes on from an earlier one.
pub fn resume(
    b: &Builder,
    pattern: &Pattern,
    memory: &[Term],
    text: &[Term],
    length: Term,
) -> Outcome {
    resume_into(b, pattern, memory, (text, length), pack)
}

/// Like [`resume`], for a caller that goes on in the same circuit: the memory stays in bits.
pub fn resume_unpacked(
    b: &Builder,
    pattern: &Pattern,
    memory: &[Term],
    text: &[Term],
    length: Term,
) -> Outcome {
    resume_into(b, pattern, memory, (text, length), |_, bits| bits.to_vec())
}

type Packing = fn(&Builder, &[Term]) -> Vec<Term>;

fn resume_into(
    b: &Builder,
    pattern: &Pattern,
    memory: &[Term],
    (text, length): (&[Term], Term),
    pack: Packing,
) -> Outcome {
    b.stage("search", || {
        if let Some(machine) = pattern.machine() {
            return b.stage("machine", || {
                let inside = bytes::prefix_mask(b, length, text.len());
                machine::resume(b, machine, &memory[HEAD..], text, inside, pack)
            });
        }
        let (inside, looks_around) = (
            bytes::prefix_mask(b, length, text.len()),
            pattern.looks_around(),
        );
        let mut previous = [
            b.not(b.any(&memory[1..HEAD])),
            memory[1],
            memory[2],
            memory[3],
        ];
        let (mut active, mut kept) = (memory[HEAD..].to_vec(), pack(b, memory));
        let (mut lasting, mut all) = (vec![memory[0]], vec![memory[0]]);
        let mut classes = Vec::from_iter(pattern.states().iter().map(|it| &it.bytes));
        classes.sort();
        classes.dedup();
        for at in 0..=text.len() {
            let (byte, is_inside) = text
                .get(at)
                .map_or((b.byte(0), b.bool(false)), |&it| (it, inside[at]));
            let next = match looks_around {
                true => kinds_of(b, byte, is_inside),
                false => [true, false, false, false].map(|it| b.bool(it)),
            };
            let takes = |edges: &[Edge]| takes(b, edges, &active, previous, next);
            let (ends, is_reached) = (
                takes(pattern.ends()),
                at.checked_sub(1).map_or(b.bool(true), |it| inside[it]),
            );
            all.push(b.and(is_reached, ends));
            lasting.push(b.and(is_inside, ends));

            let flags = Vec::from_iter(classes.iter().map(|it| is_in(b, byte, &it[..])));
            let flag = |bytes| flags[classes.partition_point(|&it| it < bytes)];
            active = pattern
                .states()
                .iter()
                .map(|it| b.and(flag(&it.bytes), takes(&it.edges)))
                .collect();
            previous = next;
            let now = pack(b, &[&[b.bool(false)], &next[1..], &active].concat());
            kept = now
                .into_iter()
                .zip(kept)
                .map(|(now, kept)| b.ite(is_inside, now, kept))
                .collect();
        }
        let lasts = b.any(&lasting);
        kept[0] = pack(b, &[lasts])[0];
        let matches = b.any(&all);
        Outcome {
            matches,
            found: if pattern.looks_ahead() {
                lasts
            } else {
                matches
            },
            memory: kept,
        }
    })
}

/// Outside the text, `byte` must be no line feed and no part of a word.
fn kinds_of(b: &Builder, byte: Term, is_inside: Term) -> Kinds {
    let words: [_; 256] = std::array::from_fn(|it| Neighbour::of(it as u8) == Neighbour::Word);
    let (feed, word) = (b.eq(byte, b.byte(b'\n')), is_in(b, byte, &words));
    [
        b.not(is_inside),
        feed,
        word,
        b.all(&[is_inside, b.not(feed), b.not(word)]),
    ]
}

/// For each pattern, whether it matches the connection's records up to and with this one.
pub fn watch(b: &Builder, patterns: &[Pattern], text: &[Term], length: Term) -> Vec<Term> {
    b.stage("memory", || {
        if b.target() == Target::Bits {
            return watch_in_a_cell(b, patterns, text, length);
        }
        let shown = b.public(input::MEMORY_COMMITMENTS, Sort::Field, 2);
        let blindings = b.private(input::MEMORY_BLINDINGS, Sort::Field, 2);
        let mut bits = b
            .private(
                input::MEMORY,
                Sort::Bool,
                patterns.iter().map(memory_len).sum(),
            )
            .into_iter();
        let goes_on = b.not(b.eq(shown[0], b.field(Scalar::ZERO)));
        let (mut before, mut after, mut matches) = (Vec::new(), Vec::new(), Vec::new());
        for pattern in patterns {
            let memory = Vec::from_iter(
                bits.by_ref()
                    .take(memory_len(pattern))
                    .map(|it| b.and(goes_on, it)),
            );
            let outcome = resume(b, pattern, &memory, text, length);
            before.extend(pack(b, &memory));
            after.extend(outcome.memory);
            matches.push(outcome.matches);
        }
        let is_committed = b.eq(poseidon::hash_chain(b, blindings[0], &before), shown[0]);
        b.assert(
            "the memory is the committed one",
            b.implies(goes_on, is_committed),
        );
        b.assert_eq(
            "the next commitment holds the new memory",
            poseidon::hash_chain(b, blindings[1], &after),
            shown[1],
        );
        matches
    })
}

/// A connection starts with a cell of zeros.
fn watch_in_a_cell(b: &Builder, patterns: &[Pattern], text: &[Term], length: Term) -> Vec<Term> {
    let before = b.held(
        input::MEMORY,
        Sort::Bool,
        patterns.iter().map(memory_len).sum(),
    );
    let (mut after, mut matches) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let outcome = resume(
            b,
            pattern,
            &before[after.len()..][..memory_len(pattern)],
            text,
            length,
        );
        after.extend(outcome.memory);
        matches.push(outcome.matches);
    }
    b.keep(input::MEMORY, &after);
    matches
}

/// A memory as field elements: its first bit alone, and then the others. On bits it stays as it is.
pub fn pack(b: &Builder, memory: &[Term]) -> Vec<Term> {
    if b.target() == Target::Bits {
        return memory.to_vec();
    }
    let runs = [&memory[..1]]
        .into_iter()
        .chain(memory[1..].chunks(Memory::BITS_PER_ELEMENT));
    runs.map(|bits| number(b, bits)).collect()
}

fn number(b: &Builder, bits: &[Term]) -> Term {
    let digit = |(place, &bit)| {
        b.field_mul(
            b.field(scalar::power_of_two(place)),
            b.to_field(b.from_bool(bit)),
        )
    };
    b.field_sum(&Vec::from_iter((0..).zip(bits).map(digit)))
}

/// Whether some edge leads on from here. Edges under one condition share it.
fn takes(b: &Builder, edges: &[Edge], active: &[Term], before: Kinds, after: Kinds) -> Term {
    let mut edges = edges.to_vec();
    edges.sort_by_key(|it| it.contexts);
    let group = |edges: &[Edge]| {
        let sources = edges
            .iter()
            .map(|it| it.from.map_or(b.bool(true), |from| active[from]));
        b.and(
            b.any(&Vec::from_iter(sources)),
            holds(b, edges[0].contexts, before, after),
        )
    };
    b.any(&Vec::from_iter(
        edges.chunk_by(|x, y| x.contexts == y.contexts).map(group),
    ))
}

fn holds(b: &Builder, contexts: Contexts, before: Kinds, after: Kinds) -> Term {
    // Exactly one flag is set, so the shorter of a set and its complement will do.
    let one_of = |flags: Kinds, wanted: [bool; 4]| {
        let those =
            |side| Vec::from_iter((0..4).filter(|&it| wanted[it] == side).map(|it| flags[it]));
        if those(true).len() <= 2 {
            b.any(&those(true))
        } else {
            b.not(b.any(&those(false)))
        }
    };
    if contexts == Contexts::ALL {
        return b.bool(true);
    }
    let rows = Neighbour::ALL.map(|before| Neighbour::ALL.map(|after| contexts.has(before, after)));
    let distinct = std::collections::BTreeSet::from(rows).into_iter();
    b.any(&Vec::from_iter(distinct.map(|row| {
        b.and(one_of(before, rows.map(|it| it == row)), one_of(after, row))
    })))
}

/// Whether the low bits of `byte` are the index of a member: a decision diagram from the top bit down.
fn is_in(b: &Builder, byte: Term, members: &[bool]) -> Term {
    if members.iter().all(|&it| it == members[0]) {
        return b.bool(members[0]);
    }
    // Where some bits are fixed and the others free, one conjunction will do.
    let those = Vec::from_iter((0..members.len()).filter(|&it| members[it]));
    let free = those.iter().fold(0, |free, it| free | it ^ those[0]);
    if those.len() == 1 << free.count_ones() {
        let fixed = (0..members.len().ilog2()).filter(|bit| free >> bit & 1 == 0);
        return b.all(&Vec::from_iter(fixed.map(|bit| {
            if those[0] >> bit & 1 == 1 {
                b.bit(byte, bit)
            } else {
                b.not(b.bit(byte, bit))
            }
        })));
    }
    let (low, high) = members.split_at(members.len() / 2);
    let (bit, never) = (b.bit(byte, low.len().ilog2()), b.bool(false));
    match (is_in(b, byte, low), is_in(b, byte, high)) {
        (low, high) if low == high => low,
        (low, high) if low == never => b.and(bit, high),
        (low, high) if high == never => b.and(b.not(bit), low),
        (low, high) => b.ite(bit, high, low),
    }
}
