//! Closes the gaps in a revealed text, so that neither its place nor its escapes show.
//!
//! The bytes keep their order, so a butterfly network can route them. Each block of slots leaves a
//! byte at its final place modulo the block's size, and two such blocks merge by one row of swaps.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::fault;
use zkmbc_statement::REVEALED_LEN;

use super::Slot;
use super::logic::Logic;
use crate::ValueTerms;
use crate::scan::INDEX;

const COUNT_BITS: usize = 8;

/// The number of slots is a power of two.
pub fn packed(b: &Builder, slots: &[Slot]) -> ValueTerms {
    let mut counts = vec![vec![b.bool(false); COUNT_BITS]];
    for &(is_part, byte) in slots {
        let count = &counts[counts.len() - 1];
        // A count grows by ones, so it first has all of the limit's bits at the limit.
        let limit = (0..COUNT_BITS).filter(|it| REVEALED_LEN >> it & 1 == 1);
        b.forbid(
            fault::UNREVEALABLE,
            &Vec::from_iter(limit.map(|it| count[it]).chain([is_part])),
        );
        b.forbid(fault::UNREVEALABLE, &[is_part, b.eq(byte, b.byte(0))]);
        counts.push(b.counted(count, is_part));
    }
    let mut bytes = Vec::from_iter(slots.iter().map(|it| it.1));
    for level in 0..COUNT_BITS.min(slots.len().ilog2() as usize) {
        let half = 1 << level;
        for middle in (half..slots.len()).step_by(2 * half) {
            let count = &counts[middle];
            for (at, is_reached) in (middle..).zip(reached(b, &count[..level])) {
                let difference = b.bv_xor(bytes[at - half], bytes[at]);
                let swap = b.only_if(b.xor(count[level], is_reached), difference);
                bytes[at - half] = b.bv_xor(bytes[at - half], swap);
                bytes[at] = b.bv_xor(bytes[at], swap);
            }
        }
    }
    let folded = |at: usize| {
        let column = bytes.iter().skip(at).step_by(1 << COUNT_BITS);
        column.fold(b.byte(0), |sum, &it| b.bv_xor(sum, it))
    };
    ValueTerms::Text {
        bytes: (0..REVEALED_LEN).map(folded).collect(),
        length: b.zext(b.word(&counts[slots.len()]), INDEX),
    }
}

/// For each number that the bits could spell, whether they spell no greater one.
fn reached(b: &Builder, bits: &[Term]) -> Vec<Term> {
    bits.iter().fold(vec![b.bool(true)], |lower, &top| {
        let below = Vec::from_iter(lower.iter().map(|&it| b.and(b.not(top), it)));
        let above =
            (lower.iter().zip(&below)).map(|(&it, &both)| b.parity(&[b.not(top), it, both]));
        below.iter().copied().chain(above).collect()
    })
}
