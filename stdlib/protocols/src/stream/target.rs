//! The target's escapes, its path and its parameters.

use zkmbc_ir::Term;
use zkmbc_parsers::stream::{
    AFTER_NAME, BEFORE_NAME, DOUBTFUL_IN_PATH, SEGMENT_ENDS, is_wild_in_path,
};

use super::comparison::TextTerms;
use super::state::{Likeness, Pace, State};
use super::symbol::Symbol;

/// One byte of a head, as part of the target.
pub struct Decoded<'a> {
    written: Symbol<'a>,
    /// At the second digit of an escape, what that stands for.
    symbol: Symbol<'a>,
    is_inside: Term,
    /// The space after the target.
    is_end: Term,
    /// After the first `?`.
    in_query: Term,
    /// The `%` of an escape, or its first digit.
    is_pending: Term,
    is_escaped: Term,
    is_broken: Term,
}

/// One byte of a head, as part of a parameter.
pub struct Parameter<'a> {
    pub text: TextTerms<'a>,
    /// The `=` before its value.
    pub is_start: Term,
    /// A byte of its value, as that is written, or the one after it.
    pub is_reached: Term,
}

impl<'a> Decoded<'a> {
    pub fn step(state: &mut State, written: Symbol<'a>, is_inside: Term, is_end: Term) -> Self {
        let (b, byte) = (written.b, written.byte);
        let in_query = state.latch(b.and(is_inside, written.is(b'?')));
        let ([is_first, is_second], place) = state.take();
        let (high, high_place) = state.take::<4>();
        let (is_mark, is_digit) = (
            b.and(is_inside, written.is(b'%')),
            written.is_in(|it| it.is_ascii_hexdigit()),
        );
        let has_first = b.and(is_first, is_digit);
        state.put(place, &[is_mark, has_first]);
        // The low bits of `a` to `f` are 1 to 6.
        let value = b.add(
            b.extract(byte, 3, 0),
            b.ite(b.bit(byte, 6), b.bv(4, 9), b.bv(4, 0)),
        );
        state.put(high_place, &[3, 2, 1, 0].map(|it| b.bit(value, it)));
        let escaped = b.concat(&[&high.map(|it| b.from_bool(it))[..], &[value]].concat());
        let is_escaped = b.and(is_second, is_digit);
        Self {
            written,
            symbol: Symbol {
                b,
                byte: b.ite(is_escaped, escaped, byte),
            },
            is_inside,
            is_end,
            in_query,
            is_pending: b.xor(is_mark, has_first),
            is_escaped,
            is_broken: b.and(b.xor(is_first, is_second), b.not(is_digit)),
        }
    }

    pub fn path(&self, state: &mut State) -> TextTerms<'a> {
        let (b, symbol) = (state.b, self.symbol);
        let (before_query, is_mark) = (b.not(self.in_query), self.written.is(b'?'));
        let reads = b.all(&[
            self.is_inside,
            before_query,
            b.not(is_mark),
            b.not(self.is_pending),
        ]);
        let is_last = b.and(
            before_query,
            b.or(self.is_end, b.and(self.is_inside, is_mark)),
        );
        let ends_segment = symbol.is_any(SEGMENT_ENDS);
        let ([starts_segment], place) = state.take();
        state.put(place, &[b.ite(reads, ends_segment, starts_segment)]);
        let dots = state.chain(
            starts_segment,
            b"..",
            Likeness::Exact,
            Pace {
                symbol,
                reads,
                waits: b.not(reads),
            },
        );
        let wild = [
            b.and(
                b.xor(dots[1], dots[2]),
                b.or(is_last, b.and(reads, ends_segment)),
            ),
            b.and(reads, symbol.is_in(is_wild_in_path)),
            b.and(before_query, self.is_broken),
        ];
        let is_odd_slash = b.and(symbol.is(b'/'), b.or(self.is_escaped, starts_segment));
        TextTerms {
            symbol,
            reads,
            is_doubtful: b.and(reads, b.xor(is_odd_slash, symbol.is_any(DOUBTFUL_IN_PATH))),
            is_wild: state.latch(b.any(&wild)),
            is_as_written: false,
        }
    }

    pub fn target(&self, state: &mut State) -> TextTerms<'a> {
        let (b, symbol) = (state.b, self.written);
        let ([after_slash], place) = state.take();
        let is_slash = b.and(symbol.is(b'/'), b.not(self.in_query));
        state.put(place, &[b.and(self.is_inside, is_slash)]);
        let doubts = [
            symbol.is_any(b"%;#\\"),
            b.and(after_slash, is_slash),
            b.and(self.in_query, symbol.is(b'+')),
        ];
        TextTerms {
            symbol,
            reads: self.is_inside,
            is_doubtful: b.and(self.is_inside, b.any(&doubts)),
            is_wild: self.path(state).is_wild,
            is_as_written: true,
        }
    }

    pub fn parameter(&self, state: &mut State, name: &str) -> Parameter<'a> {
        let (b, written) = (self.written.b, self.written);
        let inside = b.and(self.is_inside, self.in_query);
        let [is_next, is_equals] = [b'&', b'='].map(|it| b.and(inside, written.is(it)));
        let symbol = Symbol {
            b,
            byte: b.ite(written.is(b'+'), b.byte(b' '), self.symbol.byte),
        };
        let reads = b.all(&[inside, b.not(is_next), b.not(self.is_pending)]);
        let (is_last, waits) = (b.or(is_next, self.is_end), b.and(inside, self.is_pending));
        let pace = Pace {
            symbol,
            reads: b.and(reads, b.not(is_equals)),
            waits,
        };

        let is_first_mark = b.all(&[self.is_inside, b.not(self.in_query), written.is(b'?')]);
        let ([at_start, near_start, is_reached], place) = state.take();
        let has_name = state.has_read(at_start, name, Likeness::Exact, pace);
        let has_alike = state.has_read(near_start, name, Likeness::Loose, pace);
        let is_start = b.and(has_name, is_equals);
        let starts = |stays: Term| b.any(&[is_first_mark, is_next, stays]);
        let next = [
            starts(b.and(at_start, waits)),
            starts(b.and(
                near_start,
                b.or(waits, b.and(reads, symbol.is_any(BEFORE_NAME))),
            )),
            b.or(is_start, b.and(is_reached, b.not(is_last))),
        ];
        state.put(place, &next);

        let occurs = b.and(has_alike, b.or(is_equals, is_last));
        let is_repeated = state.latch(occurs);
        let wild = [
            b.and(occurs, b.or(is_repeated, b.not(has_name))),
            b.all(&[has_alike, pace.reads, symbol.is_any(AFTER_NAME)]),
            b.and(inside, written.is(b';')),
            // Also in the path, where it turns the whole query into a fragment.
            b.and(self.is_inside, written.is(b'#')),
            b.and(reads, symbol.is(0)),
            b.and(self.in_query, self.is_broken),
        ];
        let text = TextTerms {
            symbol,
            reads: b.and(is_reached, reads),
            is_doubtful: b.bool(false),
            is_wild: state.latch(b.any(&wild)),
            is_as_written: false,
        };
        Parameter {
            text,
            is_start,
            is_reached,
        }
    }
}
