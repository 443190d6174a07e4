//! The reader's parts one by one, and with small rings, for `zkmbc smt`.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::{Query, fault};
use zkmbc_patterns::capture::Capture;

use super::escapes::Escape;
use super::lexer::{self, Context};
use super::logic::Byte;
use super::nesting::Nesting;
use super::ring::{Layout, Ring};
use super::{STAGE, Slot, capture, packing, run};
use crate::ValueTerms;
use crate::stream::{State, Symbol};

/// The lexer's bits after a byte. Then whether that opens a bracket, closes one, is a comma, is a
/// colon, starts a key or a value, and is part of a scalar's text; and whether a value ends before it.
pub fn lexer(
    b: &Builder,
    before: &[Term],
    byte: Term,
    [in_object, is_outermost]: [Term; 2],
) -> (Vec<Term>, [Term; 7]) {
    b.stage(STAGE, || {
        let (mut state, context) = (
            State::new(b, before),
            Context {
                in_object,
                is_outermost,
            },
        );
        let it = lexer::step(&mut state, Byte::new(b, byte), context);
        let kinds = [
            it.opens,
            it.closes,
            it.is_comma,
            it.is_colon,
            it.starts,
            it.in_scalar,
            it.follows_value,
        ];
        (state.after, kinds)
    })
}

/// The stack's bits after a block, each of whose bytes may open, may close, and may be curly.
/// Then the context of each byte, as [`lexer`] takes it.
pub fn nesting(b: &Builder, before: &[Term], block: &[[Term; 3]]) -> (Vec<Term>, Vec<[Term; 2]>) {
    b.stage(STAGE, || {
        let (mut nesting, mut contexts) = (Nesting::new(b, before), Vec::new());
        for &[opens, closes, is_curly] in block {
            let context = nesting.context();
            contexts.push([context.in_object, context.is_outermost]);
            nesting.step(opens, closes, is_curly);
        }
        nesting.settle();
        (nesting.state(), contexts)
    })
}

fn empty_ring(b: &Builder, layout: Layout) -> Ring<'_> {
    Ring::new(b, layout, &vec![b.bool(false); layout.bits()])
}

/// The bytes that are marked, by way of a ring with so much room.
pub fn copied(b: &Builder, room: usize, bytes: &[(Term, Term)]) -> ValueTerms {
    b.stage(STAGE, || {
        let mut ring = empty_ring(b, Layout::of_value(room));
        (bytes.iter()).for_each(|&(is_part, byte)| ring.copy(is_part, byte));
        packing::packed(b, &ring.value())
    })
}

/// The group's text, by way of a ring of so many slots.
pub fn captured(b: &Builder, pattern: &Capture, slots: usize, bytes: &[Slot]) -> ValueTerms {
    b.stage(STAGE, || {
        let mut ring = empty_ring(
            b,
            Layout {
                slots,
                ..capture::LAYOUT
            },
        );
        let found = run(b, bytes, |state, (is_inside, byte)| {
            capture::step(state, &mut ring, pattern, Symbol { b, byte }, is_inside)
        });
        b.assert(fault::NO_MATCH.reason(), found[bytes.len()]);
        packing::packed(b, &capture::value(b, &ring, pattern))
    })
}

pub fn decoded(b: &Builder, written: &[Slot]) -> Vec<Slot> {
    b.stage(STAGE, || super::decoded(b, written))
}

/// As [`decoded`], by the decoder for keys in ASCII. Then whether that has lost anything.
pub fn decoded_ascii(b: &Builder, written: &[Slot]) -> (Vec<Slot>, Term) {
    b.stage(STAGE, || {
        let steps = run(b, written, |state, (is_part, byte)| {
            let byte = Byte::new(b, byte);
            Escape::step(state, byte).decode_ascii(state, byte, is_part)
        });
        let is_lost = b.any(&Vec::from_iter(steps.iter().map(|it| it.is_lost)));
        (
            steps.iter().map(|it| (it.reads, it.byte)).collect(),
            is_lost,
        )
    })
}

/// Whether each comparison of the query's first field holds, and its number if that is revealed.
pub fn judged(b: &Builder, query: &Query, text: &[Slot]) -> (Vec<Term>, Option<Term>) {
    let judged = b.stage(STAGE, || super::judge_whole(b, query, 0, text));
    (judged.holds.iter().map(|it| it.1).collect(), judged.scaled)
}
