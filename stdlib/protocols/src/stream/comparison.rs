//! The twin of [`zkmbc_parsers::stream::Text::decide`], for a text that comes byte by byte.

use zkmbc_gadgets::search;
use zkmbc_ir::Term;
use zkmbc_parsers::stream::Test;

use super::state::{Likeness, Pace, State};
use super::symbol::{Symbol, either};
use crate::scan::INDEX;

/// One byte of a head, as part of a text.
#[derive(Clone, Copy)]
pub struct TextTerms<'a> {
    pub symbol: Symbol<'a>,
    /// The symbol is the text's next.
    pub reads: Term,
    /// Servers differ from this symbol on.
    pub is_doubtful: Term,
    /// An earlier byte has put all of the text in doubt.
    pub is_wild: Term,
    pub is_as_written: bool,
}

impl<'a> TextTerms<'a> {
    /// Of a text that has one reading.
    pub fn plain(symbol: Symbol<'a>, reads: Term) -> Self {
        Self {
            symbol,
            reads,
            is_doubtful: symbol.b.bool(false),
            is_wild: symbol.b.bool(false),
            is_as_written: false,
        }
    }
}

/// If neither holds, it is undecided.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub is_true: Term,
    pub is_false: Term,
}

/// The decision is on the text before this byte.
pub fn step(state: &mut State, text: TextTerms, test: &Test) -> Decision {
    let TextTerms { symbol, reads, .. } = text;
    let (b, always) = (state.b, state.b.bool(true));
    let pace = Pace {
        symbol,
        reads,
        waits: b.not(reads),
    };
    let (holds, is_open) = match test {
        Test::Equals(constant) | Test::StartsWith(constant) => {
            let is_empty = b.not(state.latch(reads));
            let reached = state.chain(is_empty, constant, Likeness::Exact, pace);
            let (before, whole) = (
                either(b, reached[..constant.len()].to_vec()),
                reached[constant.len()],
            );
            match test {
                Test::Equals(_) => (whole, b.xor(before, whole)),
                _ => (b.or(state.latch(whole), whole), before),
            }
        }
        Test::EndsWith(constant) => (
            state.chain(always, constant, Likeness::Exact, pace)[constant.len()],
            always,
        ),
        Test::Matches(pattern) => {
            let (memory, place) = state.take_some(search::memory_len(pattern));
            let (byte, length) = (
                b.ite(reads, symbol.byte, b.byte(0)),
                b.zext(b.from_bool(reads), INDEX),
            );
            let outcome = search::resume_unpacked(b, pattern, &memory, &[byte], length);
            state.put(place, &outcome.memory);
            // Only the decision at the head's end is used, where no byte is read.
            (outcome.matches, always)
        }
    };
    let is_doubtful = state.latch(b.and(is_open, text.is_doubtful));
    let is_decided = b.not(b.or(is_doubtful, text.is_wild));
    let may_hold = match test {
        Test::Equals(_) if text.is_as_written => always,
        Test::StartsWith(_) if text.is_as_written => b.not(text.is_wild),
        _ => is_decided,
    };
    Decision {
        is_true: b.and(holds, may_hold),
        is_false: b.and(b.not(holds), is_decided),
    }
}
