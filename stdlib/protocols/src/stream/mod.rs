//! The twin of [`zkmbc_parsers::stream`]: an automaton that reads a head in records of any number.

mod attested_request;
mod comparison;
mod grammar;
mod headers;
mod response_head;
mod state;
mod symbol;
mod target;

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::http::MAX_METHOD;
use zkmbc_parsers::stream::{METHODS_WITHOUT_BODY, Subject, Test};
use zkmbc_parsers::{Malformed, guard};

pub use self::attested_request::{RequestMarker, TextReader};
pub use self::comparison::Decision;
pub(crate) use self::comparison::{TextTerms, step as compare_text};
#[doc(hidden)]
pub use self::grammar::PHASES;
use self::grammar::{Phase, Rules};
pub use self::response_head::{ResponseHeadReader, ResponsePiece, assert_within_line};
pub(crate) use self::state::State;
pub(crate) use self::symbol::{Symbol, either};
pub(crate) use self::target::Decoded;
use crate::ValueTerms;
use crate::scan::{Flags, INDEX, Position, Scan};

const STAGE: &str = "stream";

/// What a policy asks of a head.
#[derive(Clone, Debug, Default)]
pub struct HeadReader {
    pub comparisons: Vec<(Subject, Test)>,
    pub forbids_encoding: bool,
}

/// A whole head.
pub struct HeadTerms {
    pub method: ValueTerms,
    /// Servers differ on whether case counts in a method.
    pub has_lower_case: Term,
    pub version: ValueTerms,
    /// One for each comparison.
    pub decisions: Vec<Decision>,
}

/// The state after a byte, and what the one before it says.
struct Step {
    after: Vec<Term>,
    phase: Phase,
    has_zero_length: Term,
    decisions: Vec<Decision>,
}

impl HeadReader {
    /// The bits that go from one record to the next: the automaton's, and then the method's.
    pub fn state_len(&self) -> usize {
        let b = Builder::new();
        self.step(&b, &[], b.byte(0), b.bool(false)).after.len() + 8 * MAX_METHOD
    }

    /// The state after a record. The first of a head ignores `state`, and holds the whole method.
    pub fn read(
        &self,
        b: &Builder,
        state: &[Term],
        record: &RecordTerms,
        is_first: Term,
    ) -> Vec<Term> {
        b.stage(STAGE, || {
            let (state, method) = state.split_at(state.len() - 8 * MAX_METHOD);
            let mut state = Vec::from_iter(state.iter().map(|&it| b.and(b.not(is_first), it)));
            let (mut method, text) = (method.to_vec(), Scan::new(b, &record.bytes));
            let is_letter = Symbol {
                b,
                byte: text.byte(0),
            }
            .is_in(|it| it.is_ascii_alphabetic());
            text.assert(guard::METHOD, b.implies(is_first, is_letter));
            state[0] = is_first;
            for (at, (&byte, &is_inside)) in record.bytes.iter().zip(&record.inside).enumerate() {
                let step = self.step(b, &state, byte, is_inside);
                state = Vec::from_iter(
                    (step.after.into_iter().zip(state))
                        .map(|(new, old)| b.ite(is_inside, new, old)),
                );
                for (place, bit) in (0..8).zip(method.iter_mut().skip(8 * at)) {
                    *bit = b.ite(is_first, b.and(state[0], b.bit(byte, place)), *bit);
                }
                if at == MAX_METHOD.min(record.bytes.len() - 1) {
                    text.assert(guard::METHOD, b.not(state[0]));
                    state[0] = b.bool(false);
                }
            }
            [state, method].concat()
        })
    }

    /// Asserts that the head may end here, with a length, with chunks or with an upgrade.
    pub fn finish(
        &self,
        b: &Builder,
        state: &[Term],
        [has_length, is_chunked, is_upgrade]: [Term; 3],
    ) -> HeadTerms {
        b.stage(STAGE, || {
            let (state, method) = state.split_at(state.len() - 8 * MAX_METHOD);
            let step = self.step(b, state, b.byte(0), b.bool(false));
            let byte = |bits: &[Term]| {
                b.concat(&Vec::from_iter(
                    bits.iter().rev().map(|&it| b.from_bool(it)),
                ))
            };
            let bytes = Vec::from_iter(method.chunks(8).map(byte));
            let is_method = |name: &str| {
                let same = |(&byte, wanted): (&Term, u8)| {
                    Symbol { b, byte }.is_in(|it| it.eq_ignore_ascii_case(&wanted))
                };
                b.all(&Vec::from_iter(
                    bytes.iter().zip(name.bytes().chain([0])).map(same),
                ))
            };
            let forbid =
                |guard: Malformed, all: [Term; 2]| b.assert(guard.reason(), b.not(b.all(&all)));
            let has_body = b.or(has_length, is_chunked);
            b.assert(guard::UNFINISHED.reason(), step.phase.starts_line);
            b.assert(guard::CONNECT.reason(), b.not(is_method("connect")));
            forbid(
                guard::NEEDLESS_BODY,
                [has_body, b.any(&METHODS_WITHOUT_BODY.map(is_method))],
            );
            forbid(
                guard::OLD_VERSION,
                [step.phase.is_old, b.or(is_chunked, is_upgrade)],
            );
            forbid(
                guard::BODY_FRAMING,
                [step.has_zero_length, b.or(has_body, is_upgrade)],
            );

            let each = |class: fn(u8) -> bool| {
                Vec::from_iter(bytes.iter().map(|&byte| Symbol { b, byte }.is_in(class)))
            };
            let counts = Vec::from_iter(
                each(|it| it != 0)
                    .into_iter()
                    .map(|it| b.zext(b.from_bool(it), 5)),
            );
            let mut version = Vec::from_iter(b"HTTP/1.".map(|it| b.byte(it)));
            version.push(b.ite(step.phase.is_old, b.byte(b'0'), b.byte(b'1')));
            HeadTerms {
                has_lower_case: b.any(&each(|it| it.is_ascii_lowercase())),
                version: ValueTerms::Text {
                    length: b.bv(INDEX, version.len() as u64),
                    bytes: version,
                },
                method: ValueTerms::Text {
                    length: b.zext(b.sum(&counts), INDEX),
                    bytes,
                },
                decisions: step.decisions,
            }
        })
    }

    /// For proofs of the step: the automaton's bits after one byte.
    #[doc(hidden)]
    pub fn step_for_proofs(&self, b: &Builder, state: &[Term], byte: Term) -> Vec<Term> {
        b.stage(STAGE, || self.step(b, state, byte, b.bool(true)).after)
    }

    fn step(&self, b: &Builder, before: &[Term], byte: Term, is_inside: Term) -> Step {
        let (state, symbol) = (&mut State::new(b, before), Symbol { b, byte });
        let rules = Rules { symbol, is_inside };
        let phase = grammar::step(state, rules);
        let has_zero_length = headers::restrict(state, &phase, rules, self.forbids_encoding);
        let (mut decoded, mut texts, mut decisions) = (None, Vec::new(), Vec::new());
        for (subject, test) in &self.comparisons {
            let known = texts
                .iter()
                .find(|(it, _)| *it == subject)
                .map(|(_, text)| *text);
            let text = known.unwrap_or_else(|| {
                if let Subject::Header(name) = subject {
                    return headers::value(state, &phase, symbol, name);
                }
                let decoded: &Decoded = decoded.get_or_insert_with(|| {
                    Decoded::step(state, symbol, phase.in_target, phase.ends_target)
                });
                match subject {
                    Subject::Query(name) => decoded.parameter(state, name).text,
                    Subject::Target => decoded.target(state),
                    _ => decoded.path(state),
                }
            });
            texts.push((subject, text));
            decisions.push(comparison::step(state, text, test));
        }
        Step {
            after: std::mem::take(&mut state.after),
            phase,
            has_zero_length,
            decisions,
        }
    }
}

/// Compares the whole of a path, given as it is written.
pub fn decide_path(b: &Builder, path: &ValueTerms, test: &Test) -> Decision {
    let ValueTerms::Text { bytes, length } = path else {
        unreachable!("a path is a text");
    };
    b.stage("decoded path", || {
        // One more step sees the path's end, and the last reads the state after that.
        let inside = zkmbc_gadgets::bytes::prefix_mask(b, *length, bytes.len());
        let (text, inside) = (Scan::new(b, bytes), Flags::new(b, inside));
        let step = |before: &[Term], at| {
            let (mut state, symbol) = (
                State::new(b, before),
                Symbol {
                    b,
                    byte: text.byte(at),
                },
            );
            let is_end = b.and(inside.at(at - 1), inside.off(at));
            let path = Decoded::step(&mut state, symbol, inside.at(at), is_end).path(&mut state);
            (comparison::step(&mut state, path, test), state.after)
        };
        let last = bytes.len() as Position + 1;
        step(
            &(0..last).fold(Vec::new(), |state, at| step(&state, at).1),
            last,
        )
        .0
    })
}
