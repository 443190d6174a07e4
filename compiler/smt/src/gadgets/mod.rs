//! The standard library against specifications written from the RFCs.
//!
//! A large gadget's specification calls the smaller gadgets, which have their own obligations.
//! What is proved of it is then how it joins them.

mod aes;
mod backlog;
mod backlog_commitments;
mod bytes;
mod chacha20;
mod compare;
mod exchange;
mod flight;
mod foreign;
mod full_openings;
mod instance;
mod membership;
mod memory;
mod name_search;
mod opening;
mod pad;
mod piece;
mod private_list;
mod record;
mod report;
mod response;
mod response_opening;
mod salted_membership;
mod server_name;
mod sha2;
mod tls;

use std::collections::BTreeSet;

use zkmbc_ir::{Builder, Sort, Target, Term};

use zkmbc_statement::{Cipher, Hash};

use crate::catalogue::or_sample;
use crate::contract::Gadget;
pub(crate) use flight::Flight;
pub(crate) use instance::{Entry, Instance};
pub(crate) use salted_membership::Lookup;

/// `flights` are the values of `max_flight` in use.
pub(crate) fn gadgets(flights: &BTreeSet<Flight>, lookups: &BTreeSet<Lookup>) -> Vec<Gadget> {
    let mut all = vec![
        sha2::gadgets(Hash::Sha256),
        sha2::gadgets(Hash::Sha384),
        foreign::gadgets(),
        backlog::gadgets(),
        backlog_commitments::gadgets(),
        chacha20::gadgets(),
        aes::gadgets(),
        tls::gadgets(),
        bytes::gadgets(),
        membership::gadgets(),
        salted_membership::gadgets(lookups),
        compare::gadgets(),
        exchange::gadgets(),
        memory::gadgets(),
        name_search::gadgets(),
        piece::gadgets(),
        private_list::gadgets(),
        report::gadgets(),
        response::gadgets(),
        server_name::gadgets(),
    ];
    for cipher in Cipher::ALL {
        all.extend([
            opening::gadgets(cipher),
            full_openings::gadgets(cipher),
            record::whole(cipher),
            record::whole_on_bits(cipher),
            vec![pad::gadget(cipher)],
            response_opening::gadgets(cipher),
        ]);
    }
    all.push(vec![record::online()]);
    all.push(flights.iter().map(|it| it.gadget()).collect());
    all.into_iter().flatten().collect()
}

/// For the values of `max_record` in use on each target.
pub(crate) fn records(on_field: &BTreeSet<usize>, on_bits: &BTreeSet<usize>) -> Vec<Gadget> {
    let positions = |size: usize| {
        let name = format!("bytes/positions in {size} bytes");
        Gadget::new(name, "decrypt", move |b| bytes::positions(b, size))
    };
    let mut all = Vec::new();
    for size in or_sample(on_field) {
        all.push(positions(size));
        all.extend(record::of_size(size));
    }
    for size in or_sample(on_bits) {
        all.push(positions(size).on_bits());
        all.extend(record::of_size_on_bits(size));
    }
    all
}

fn cipher_stage(cipher: Cipher) -> &'static str {
    match cipher {
        Cipher::Aes128 => "aes",
        Cipher::Aes256 => "aes256",
        Cipher::ChaCha20 => "chacha20",
    }
}

fn is_not_the_context(guard: &str) -> bool {
    guard != crate::coverage::CONTEXT
}

/// An element for each 31 bytes, and one for the rest. On bits, bytes are not packed.
fn packed(b: &Builder, bytes: &[Term]) -> Vec<Term> {
    match b.target() {
        Target::Field => bytes.chunks(31).map(|chunk| element_of(b, chunk)).collect(),
        Target::Bits => bytes.to_vec(),
    }
}

fn octets(b: &Builder, name: &str, count: usize) -> Vec<Term> {
    b.private(name, Sort::BYTE, count)
}

fn words<const N: usize>(b: &Builder, name: &str, width: u32) -> [Term; N] {
    let words = b.private(name, Sort::BitVector(width), N);
    std::array::from_fn(|index| words[index])
}

fn number(b: &Builder, name: &str, width: u32) -> Term {
    b.private(name, Sort::BitVector(width), 1)[0]
}

fn literal(b: &Builder, bytes: &[u8]) -> Vec<Term> {
    bytes.iter().map(|&byte| b.byte(byte)).collect()
}

/// Most significant first.
fn octets_of(b: &Builder, word: Term) -> Vec<Term> {
    let tops = (0..b.width(word)).rev().step_by(8);
    tops.map(|top| b.extract(word, top, top - 7)).collect()
}

fn is(b: &Builder, word: Term, value: usize) -> Term {
    b.eq(word, b.bv(b.width(word), value as u64))
}

/// `items[index]`, or zero past the end.
fn byte_at(b: &Builder, items: &[Term], index: Term) -> Term {
    let reachable = items.iter().take(1 << b.width(index)).enumerate();
    reachable.fold(b.byte(0), |other, (at, &item)| {
        b.ite(is(b, index, at), item, other)
    })
}

fn same(b: &Builder, left: &[Term], right: &[Term]) -> Term {
    assert_eq!(left.len(), right.len());
    every(b, left.iter().zip(right).map(|(&x, &y)| b.eq(x, y)))
}

fn every(b: &Builder, conditions: impl IntoIterator<Item = Term>) -> Term {
    b.all(&conditions.into_iter().collect::<Vec<_>>())
}

/// The bytes as one big-endian number in the field.
fn element_of(b: &Builder, bytes: &[Term]) -> Term {
    let shift_in =
        |high, &byte| b.field_add(b.field_mul(high, b.field(256.into())), b.to_field(byte));
    bytes.iter().fold(b.field(0.into()), shift_in)
}
