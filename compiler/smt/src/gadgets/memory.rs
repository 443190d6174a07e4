//! A search over two records against one over both, and the commitments or the cell that join them.

use zkmbc_gadgets::{poseidon, search};
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_patterns::Pattern;
use zkmbc_statement::input;

use super::instance::Instance;
use super::{every, is, number, octets, same};
use crate::contract::{Contract, Gadget, Specification};
use crate::formula::Strategy;

const PIECE: usize = 4;
const PATTERNS: [&str; 2] = [r"\bab+c\b|(?m)^d$", "^a|b{2,3}c"];

pub(super) fn gadgets() -> Vec<Gadget> {
    let split = |(number, source)| {
        let name = format!("search/pattern {number} over two records of {PIECE} bytes");
        Gadget::new(name, "memory", move |b| split(b, &pattern(source))).solved_by(Strategy::Bits)
    };
    let whole = Gadget::new("search/commitments to the memory", "memory", commitments)
        .abstracting("poseidon");
    let cell = Gadget::new("search/cell of the memory", "memory", cell).on_bits();
    let splits = (1..)
        .zip(PATTERNS)
        .map(split)
        .flat_map(Gadget::in_each_form);
    splits.chain([whole, cell]).collect()
}

fn pattern(source: &str) -> Pattern {
    Pattern::new(source).expect("a valid pattern")
}

/// From any memory, so that it holds for any number of records.
fn split(b: &Builder, pattern: &Pattern) -> Contract {
    let [start, kept] =
        ["start", "kept"].map(|name| b.private(name, Sort::Bool, search::memory_len(pattern)));
    let pieces = ["first", "second"].map(|name| {
        (
            octets(b, name, PIECE),
            number(b, &format!("{name} length"), 3),
        )
    });
    let [(first, first_length), (second, second_length)] = &pieces;
    let mut given = vec![same(
        b,
        &search::pack(b, &kept),
        &search::resume(b, pattern, &start, first, *first_length).memory,
    )];
    for (bytes, length) in &pieces {
        given.push(b.ule(*length, b.bv(3, PIECE as u64)));
        given.extend(
            (0..)
                .zip(bytes)
                .map(|(at, &byte)| b.or(b.ult(b.bv(3, at), *length), is(b, byte, 0))),
        );
    }
    let actual = search::resume(b, pattern, &kept, second, *second_length);
    let case = |count: usize| {
        let total = b.add(b.bv(4, count as u64), b.zext(*second_length, 4));
        let whole = search::resume(
            b,
            pattern,
            &start,
            &[&first[..count], second].concat(),
            total,
        );
        b.implies(
            is(b, *first_length, count),
            b.and(
                b.eq(actual.matches, whole.matches),
                same(b, &actual.memory, &whole.memory),
            ),
        )
    };
    Contract {
        given,
        ..Contract::property(b, every(b, (0..=PIECE).map(case)))
    }
}

fn commitments(b: &Builder) -> Specification {
    let pattern = pattern("ab");
    let (circuit, found) = Instance::new(b, |b| {
        search::watch(
            b,
            std::slice::from_ref(&pattern),
            &octets(b, "text", 2),
            number(b, "length", 2),
        )
    });
    let (shown, blindings) = (
        circuit.all(input::MEMORY_COMMITMENTS),
        circuit.all(input::MEMORY_BLINDINGS),
    );
    let goes_on = b.not(b.eq(shown[0], b.field(0.into())));
    let memory = Vec::from_iter(
        circuit
            .all(input::MEMORY)
            .into_iter()
            .map(|bit| b.and(goes_on, bit)),
    );
    let outcome = search::resume(
        b,
        &pattern,
        &memory,
        &circuit.all("text"),
        circuit.one("length"),
    );
    let hash = |index: usize, elements: Vec<Term>| {
        poseidon::hash(b, &[vec![blindings[index]], elements].concat())
    };
    let (before, after) = (hash(0, search::pack(b, &memory)), hash(1, outcome.memory));
    let copies = circuit.run();
    Contract {
        given: Vec::new(),
        accepts: b.and(
            b.implies(goes_on, b.eq(shown[0], before)),
            b.eq(shown[1], after),
        ),
        agrees: b.eq(copies[found[0].index()], outcome.matches),
    }
    .with_digests([
        (vec![shown[0]], vec![b.ite(goes_on, before, shown[0])]),
        (vec![shown[1]], vec![after]),
    ])
}

/// Each pattern goes on from its own part of the cell, and leaves its memory there.
fn cell(b: &Builder) -> Contract {
    let patterns = PATTERNS.map(pattern);
    let (circuit, found) = Instance::new(b, |b| {
        search::watch(
            b,
            &patterns,
            &octets(b, "text", PIECE),
            number(b, "length", 3),
        )
    });
    let (text, length) = (circuit.all("text"), circuit.one("length"));
    let before = circuit.all(input::MEMORY);
    let (first, second) = before.split_at(search::memory_len(&patterns[0]));
    let [first, second] = [(&patterns[0], first), (&patterns[1], second)]
        .map(|(pattern, memory)| search::resume(b, pattern, memory, &text, length));
    let has_interface = circuit.has_interface(&[], &[input::MEMORY]);
    let (actual, copies) = ([found, circuit.kept(input::MEMORY)].concat(), circuit.run());
    let actual = Vec::from_iter(actual.iter().map(|it| copies[it.index()]));
    let expected = [
        vec![first.matches, second.matches],
        first.memory,
        second.memory,
    ];
    Contract::property(
        b,
        b.and(has_interface, same(b, &actual, &expected.concat())),
    )
}
