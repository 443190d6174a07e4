//! The twin of [`zkmbc_parsers::exchange`]: reads the head of a response (RFC 9112, sections 4 and 5).
//!
//! A line ends at LF, and may hold anything else. Only the lines of some names are looked at.

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::guard;
use zkmbc_parsers::stream::Test;

use super::Symbol;
use super::comparison::{self, Decision, TextTerms};
use super::state::{Likeness, Pace, State, run};

const STAGE: &str = "response head";
const VERSION: &[u8] = b"HTTP/1.";
/// The first digit of the status.
const STATUS_AT: usize = VERSION.len() + 2;
/// Four for each digit.
const STATUS_BITS: usize = 12;

/// What a policy asks of a response's head. Names are in lower case.
#[derive(Clone, Debug, Default)]
pub struct ResponseHeadReader {
    /// The headers whose lines are marked.
    pub shown: Vec<String>,
    pub comparisons: Vec<(String, Test)>,
    /// A part of a body may lie within a string of the whole.
    pub forbids_part: bool,
}

/// What a piece of a head gives.
pub struct ResponsePiece {
    pub state: Vec<Term>,
    /// Whether the status is an interim one, and whether it has no body.
    pub class: [Term; 2],
    /// For each byte, whether it ends an empty line. Then for each shown header of a final
    /// response, whether the byte is in such a line, from the colon on and before LF.
    pub marks: Vec<Term>,
}

/// One byte, as part of the lines of one name.
#[derive(Clone, Copy)]
struct Line {
    is_colon: Term,
    /// After the colon, and before LF.
    in_value: Term,
    /// It starts a line that goes on with the value (section 5.2).
    is_fold: Term,
}

impl ResponseHeadReader {
    pub fn state_len(&self) -> usize {
        let b = Builder::new();
        STATUS_BITS + self.step(&b, &[], b.byte(0), b.bool(false)).0.len()
    }

    /// The first piece of a head ignores `state`, and holds the status.
    pub fn read(
        &self,
        b: &Builder,
        state: &[Term],
        piece: &RecordTerms,
        is_first: Term,
    ) -> ResponsePiece {
        b.stage(STAGE, || {
            let (earlier, state) = state.split_at(STATUS_BITS);
            let digits = &piece.bytes[STATUS_AT..][..3];
            let own = digits
                .iter()
                .flat_map(|&it| (0..4).map(move |bit| b.bit(it, bit)));
            let status =
                Vec::from_iter(own.zip(earlier).map(|(it, &old)| b.ite(is_first, it, old)));
            let starts_well = starts_with_status(b, &piece.bytes);
            b.assert(
                guard::STATUS_LINE.reason(),
                b.implies(is_first, starts_well),
            );
            let number = status_of(b, &status);
            let is = |it| b.eq(number, b.bv(16, it));
            b.assert(guard::SWITCHED.reason(), b.not(is(101)));
            if self.forbids_part {
                b.assert(guard::PARTIAL.reason(), b.not(is(206)));
            }
            let is_interim = b.ult(number, b.bv(16, 200));

            let state = Vec::from_iter(state.iter().map(|&it| b.and(b.not(is_first), it)));
            let (state, marks) = run(b, state, piece, |state, byte| {
                let (after, mut marks, _) = self.step(b, state, byte, b.bool(true));
                (marks[1..].iter_mut()).for_each(|it| *it = b.and(*it, b.not(is_interim)));
                (after, marks)
            });
            ResponsePiece {
                state: [status, state].concat(),
                class: [is_interim, b.or(is(204), is(304))],
                marks,
            }
        })
    }

    /// The status, and one decision for each comparison.
    pub fn finish(&self, b: &Builder, state: &[Term]) -> (Term, Vec<Decision>) {
        b.stage(STAGE, || {
            let (status, state) = state.split_at(STATUS_BITS);
            let decisions = self.step(b, state, b.byte(0), b.bool(false)).2;
            (status_of(b, status), decisions)
        })
    }

    /// For proofs of the step: the bits after those of the status, and the byte's marks.
    #[doc(hidden)]
    pub fn step_for_proofs(&self, b: &Builder, state: &[Term], byte: Term) -> [Vec<Term>; 2] {
        let (after, marks, _) = b.stage(STAGE, || self.step(b, state, byte, b.bool(true)));
        [after, marks]
    }

    fn step(
        &self,
        b: &Builder,
        before: &[Term],
        byte: Term,
        is_byte: Term,
    ) -> (Vec<Term>, Vec<Term>, Vec<Decision>) {
        let (mut state, symbol) = (State::new(b, before), Symbol { b, byte });
        let ([starts_line, after_lone_cr], place) = state.take();
        let is_lf = symbol.is(b'\n');
        state.put(place, &[is_lf, b.and(starts_line, symbol.is(b'\r'))]);
        let mut marks = vec![b.and(b.xor(starts_line, after_lone_cr), is_lf)];

        let compared = self.comparisons.iter().map(|it| &it.0);
        let mut lines = Vec::<(&String, Line)>::new();
        for name in self.shown.iter().chain(compared) {
            if lines.iter().all(|it| it.0 != name) {
                lines.push((name, Line::step(&mut state, symbol, starts_line, name)));
            }
        }
        let line = |name: &String| {
            let found = lines.iter().find(|it| it.0 == name);
            found.expect("each name has its line").1
        };
        marks.extend((self.shown.iter().map(line)).map(|it| b.xor(it.is_colon, it.in_value)));
        let (mut texts, mut decisions) = (Vec::<(&String, TextTerms)>::new(), Vec::new());
        for (name, test) in &self.comparisons {
            let known = texts.iter().find(|it| it.0 == name).map(|it| it.1);
            let text = known.unwrap_or_else(|| line(name).value(&mut state, symbol, is_byte));
            texts.push((name, text));
            decisions.push(comparison::step(&mut state, text, test));
        }
        (state.after, marks, decisions)
    }
}

impl Line {
    fn step(state: &mut State, symbol: Symbol, starts_line: Term, name: &str) -> Self {
        let b = state.b;
        let pace = Pace {
            symbol,
            reads: b.bool(true),
            waits: b.bool(false),
        };
        let has_name = state.has_read(starts_line, name, Likeness::AnyCase, pace);
        let (is_colon, is_blank) = (b.and(has_name, symbol.is(b':')), symbol.is_any(b" \t"));
        let ([was_inside], place) = state.take();
        let stays = b.and(was_inside, b.not(b.and(starts_line, b.not(is_blank))));
        state.put(place, &[b.xor(is_colon, stays)]);
        Self {
            is_colon,
            in_value: b.and(stays, b.not(symbol.is(b'\n'))),
            is_fold: b.and(stays, starts_line),
        }
    }

    /// It is in doubt if it is repeated or folded, has a CR within it, or has space at its end.
    fn value<'a>(self, state: &mut State, symbol: Symbol<'a>, is_byte: Term) -> TextTerms<'a> {
        let (b, is_cr, is_blank) = (state.b, symbol.is(b'\r'), symbol.is_any(b" \t"));
        let is_content = b.all(&[is_byte, self.in_value, b.not(is_cr)]);
        let has_started = state.latch(b.and(is_content, b.not(is_blank)));
        let reads = b.and(is_content, b.or(has_started, b.not(is_blank)));
        let ([ends_blank], place) = state.take();
        state.put(place, &[b.ite(reads, is_blank, ends_blank)]);
        let doubts = [
            b.and(self.is_colon, state.latch(self.is_colon)),
            b.and(is_content, state.latch(b.and(self.in_value, is_cr))),
            self.is_fold,
        ];
        TextTerms {
            symbol,
            reads,
            is_doubtful: b.bool(false),
            is_wild: b.or(state.latch(b.any(&doubts)), ends_blank),
            is_as_written: false,
        }
    }
}

fn starts_with_status(b: &Builder, bytes: &[Term]) -> Term {
    let digits: &[u8] = b"0123456789";
    let rest = [&b"01"[..], b" ", &digits[1..], digits, digits, b" \r\n"];
    let classes = VERSION.chunks(1).chain(rest);
    let fits = |(&byte, class)| Symbol { b, byte }.is_any(class);
    b.all(&Vec::from_iter(bytes.iter().zip(classes).map(fits)))
}

fn status_of(b: &Builder, bits: &[Term]) -> Term {
    let digit = |(bits, weight): (&[Term], u64)| {
        let bits = Vec::from_iter(bits.iter().rev().map(|&it| b.from_bool(it)));
        b.mul(b.zext(b.concat(&bits), 16), b.bv(16, weight))
    };
    b.sum(&Vec::from_iter(bits.chunks(4).zip([100, 10, 1]).map(digit)))
}

/// Asserts that no line ends in the hidden parts of the lines of chunks.
pub fn assert_within_line(b: &Builder, bytes: &[Term]) {
    b.stage("chunk extension", || {
        for &byte in bytes {
            b.assert(guard::EXTENSION.reason(), b.not(b.eq(byte, b.byte(b'\n'))));
        }
    });
}
