//! Headers that a head must not have, and those that a policy reads.

use zkmbc_ir::Term;
use zkmbc_parsers::guard;
use zkmbc_parsers::stream::OWN_HEADERS;

use super::comparison::TextTerms;
use super::grammar::{Phase, Rules};
use super::state::{Likeness, Pace, State};
use super::symbol::Symbol;

/// Whether this byte is the colon after that name.
fn is_named(
    state: &mut State,
    phase: &Phase,
    symbol: Symbol,
    name: &str,
    likeness: Likeness,
) -> Term {
    let b = state.b;
    let pace = Pace {
        symbol,
        reads: b.xor(phase.in_name, phase.ends_name),
        waits: b.bool(false),
    };
    b.and(
        state.has_read(phase.starts_line, name, likeness, pace),
        phase.ends_name,
    )
}

/// Tells whether there has been a `Content-Length: 0`, which is the one length that may be secret.
pub fn restrict(state: &mut State, phase: &Phase, rules: Rules, forbids_encoding: bool) -> Term {
    let (b, symbol) = (state.b, rules.symbol);
    let own = OWN_HEADERS.map(|it| (guard::OWN_HEADER, it)).into_iter();
    for (guard, name) in
        own.chain(forbids_encoding.then_some((guard::CONTENT_ENCODING, "content-encoding")))
    {
        rules.require(
            guard,
            is_named(state, phase, symbol, name, Likeness::Loose),
            b.bool(false),
        );
    }
    let is_length = is_named(state, phase, symbol, "content-length", Likeness::Loose);
    let ([gap, digit, end], place) = state.take();
    state.put(place, &[is_length, gap, digit]);
    rules.require(guard::OWN_HEADER, digit, symbol.is(b'0'));
    rules.require(guard::OWN_HEADER, end, symbol.is(b'\r'));
    state.latch(is_length)
}

pub fn value<'a>(
    state: &mut State,
    phase: &Phase,
    symbol: Symbol<'a>,
    name: &str,
) -> TextTerms<'a> {
    let b = state.b;
    let [is_it, is_alike] =
        [Likeness::AnyCase, Likeness::Loose].map(|it| is_named(state, phase, symbol, name, it));
    let ([in_line], place) = state.take();
    state.put(
        place,
        &[b.xor(is_it, b.and(in_line, b.not(phase.ends_line)))],
    );
    let is_repeated = state.latch(is_alike);
    TextTerms {
        symbol,
        reads: b.and(in_line, phase.in_value),
        is_doubtful: b.bool(false),
        is_wild: state.latch(b.and(is_alike, b.or(is_repeated, b.not(is_it)))),
        is_as_written: false,
    }
}
