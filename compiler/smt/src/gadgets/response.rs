//! Which keystream each byte of a response gets, and what is revealed of a value.

use zkmbc_gadgets::response;
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::{RESPONSE_RECORDS, REVEALED_LEN, input};

use super::instance::Instance;
use super::{every, is, octets, packed, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

const ROOM: usize = 8;
const WIDEST_GAP: usize = 7;
/// Room for a number, and for more text than may be revealed.
const SHORT: usize = 8;
const LONG: usize = REVEALED_LEN + 8;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::new(
            format!("response/{RESPONSE_RECORDS} records in {ROOM} bytes"),
            "decrypt response",
            join,
        )
        .solved_by(Strategy::Bits),
        Gadget::new("response/a revealed value", "reveal", reveal).solved_by(Strategy::Bits),
        Gadget::new(
            format!("response/revealed values of {SHORT} and {LONG} bytes"),
            "reveal",
            reveal_two,
        )
        .solved_by(Strategy::Bits),
    ]
}

fn join(b: &Builder) -> Contract {
    let (stream, ends) = (
        octets(b, "stream", ROOM + WIDEST_GAP + 1),
        b.private("ends", Sort::BitVector(16), RESPONSE_RECORDS),
    );
    let gaps = [vec![b.byte(0)], octets(b, "gaps", RESPONSE_RECORDS - 1)].concat();
    let (joined, types) = response::join(b, &stream, &ends, &gaps[1..], ROOM);
    let (mut given, mut cases, mut start) = (Vec::new(), Vec::new(), b.bv(16, 0));
    for ((&end, &gap), &mask) in ends.iter().zip(&gaps).zip(&types) {
        given.extend([
            b.ule(start, end),
            b.ule(end, b.bv(16, ROOM as u64)),
            b.ule(gap, b.byte(WIDEST_GAP as u8)),
        ]);
        for (at, by) in (0..=ROOM).flat_map(|at| (0..=WIDEST_GAP).map(move |by| (at, by))) {
            let is_its_byte = b.all(&[
                is(b, gap, by),
                b.ule(start, b.bv(16, at as u64)),
                b.ult(b.bv(16, at as u64), end),
            ]);
            cases.extend(
                joined
                    .get(at)
                    .map(|&byte| b.implies(is_its_byte, b.eq(byte, stream[at + by]))),
            );
            cases.push(b.implies(
                b.and(is(b, gap, by), is(b, end, at)),
                b.eq(mask, stream[at + by]),
            ));
        }
        start = end;
    }
    Contract {
        given,
        ..Contract::property(b, every(b, cases))
    }
}

fn reveal(b: &Builder) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| {
        response::reveal(b, &[octets(b, "value", REVEALED_LEN + 1)])
    });
    let (value, shown) = (circuit.all("value"), octets(b, "shown", REVEALED_LEN));
    circuit.supply(input::REVEALED, packed(b, &shown));
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: same(b, &value, &[shown, vec![b.byte(0)]].concat()),
        agrees: b.bool(true),
    }
}

/// Each value has its own place, and all of a text is shown, if no byte follows a zero in it.
fn reveal_two(b: &Builder) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| {
        response::reveal(b, &[octets(b, "number", SHORT), octets(b, "text", LONG)])
    });
    let shown = octets(b, "shown", 2 * REVEALED_LEN);
    let (number, text) = (circuit.all("number"), circuit.all("text"));
    circuit.supply(input::REVEALED, packed(b, &shown));
    circuit.run();
    let padded = |bytes: &[Term]| [bytes, &vec![b.byte(0); LONG - bytes.len()]].concat();
    let pairs = shown.chunks(REVEALED_LEN).zip([&number, &text]);
    let stays_zero = |pair: &[Term]| b.implies(is(b, pair[0], 0), is(b, pair[1], 0));
    Contract {
        given: text.windows(2).map(stays_zero).collect(),
        accepts: every(
            b,
            pairs.map(|(shown, value)| same(b, &padded(shown), &padded(value))),
        ),
        agrees: b.bool(true),
    }
}
