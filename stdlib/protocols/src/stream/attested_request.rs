//! What an attested request has beyond a streamed one: revealed texts, and any comparison of its body.

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::guard;
use zkmbc_parsers::stream::{Subject, Test};

use super::comparison::{self, Decision, TextTerms};
use super::grammar::{self, Rules};
use super::state::{State, run};
use super::{Decoded, HeadTerms, Symbol, headers};
use crate::ValueTerms;

const STAGE: &str = "attested request";

/// Finds texts in a head that a [`HeadReader`](super::HeadReader) reads too.
pub struct RequestMarker {
    pub subjects: Vec<Subject>,
}

impl RequestMarker {
    pub fn state_len(&self) -> usize {
        let b = Builder::new();
        self.step(&b, &[], b.byte(0)).0.len()
    }

    /// The state afterwards, and for each subject, whether each byte is part of it as it is written.
    pub fn read(
        &self,
        b: &Builder,
        state: &[Term],
        piece: &RecordTerms,
        is_first: Term,
    ) -> (Vec<Term>, Vec<Term>) {
        b.stage(STAGE, || {
            let mut state = state.to_vec();
            if let Some(in_method) = state.first_mut() {
                *in_method = b.or(*in_method, is_first);
            }
            run(b, state, piece, |state, byte| {
                let (after, marks, _) = self.step(b, state, byte);
                (after, marks)
            })
        })
    }

    /// Asserts that servers agree on each subject, and on the version.
    pub fn finish(&self, b: &Builder, state: &[Term], head: &HeadTerms) {
        b.stage(STAGE, || {
            let doubts = self.step(b, state, b.byte(0)).2;
            b.assert(guard::REVEALED_DOUBT.reason(), b.not(b.any(&doubts)));
            let ValueTerms::Text { bytes, .. } = &head.version else {
                unreachable!("a version is a text");
            };
            b.assert_eq(guard::ATTESTED_VERSION.reason(), bytes[7], b.byte(b'1'));
        });
    }

    fn step(&self, b: &Builder, before: &[Term], byte: Term) -> (Vec<Term>, Vec<Term>, Vec<Term>) {
        let (mut state, symbol) = (State::new(b, before), Symbol { b, byte });
        let (mut marks, mut doubts) = (Vec::new(), Vec::new());
        if self.subjects.is_empty() {
            return (Vec::new(), marks, doubts);
        }
        // The head's reader asserts the grammar.
        let is_inside = b.bool(false);
        let phase = grammar::step(&mut state, Rules { symbol, is_inside });
        let mut decoded = None;
        for subject in &self.subjects {
            let (mark, doubt) = match subject {
                Subject::Header(name) => {
                    let text = headers::value(&mut state, &phase, symbol, name);
                    (text.reads, text.is_wild)
                }
                Subject::Query(name) => {
                    let decoded: &Decoded = decoded.get_or_insert_with(|| {
                        Decoded::step(&mut state, symbol, phase.in_target, phase.ends_target)
                    });
                    let it = decoded.parameter(&mut state, name);
                    let goes_on = b.and(phase.in_target, b.not(symbol.is(b'&')));
                    (b.and(it.is_reached, goes_on), it.text.is_wild)
                }
                Subject::Path | Subject::Target => (phase.in_target, b.bool(false)),
            };
            marks.push(mark);
            doubts.push(doubt);
        }
        (state.after, marks, doubts)
    }
}

/// Compares a text of any length, which comes in pieces.
pub struct TextReader {
    pub tests: Vec<Test>,
}

impl TextReader {
    pub fn state_len(&self) -> usize {
        let b = Builder::new();
        self.step(&b, &[], b.byte(0), b.bool(false)).0.len()
    }

    pub fn read(&self, b: &Builder, state: &[Term], piece: &RecordTerms) -> Vec<Term> {
        let step = |state: &[Term], byte| (self.step(b, state, byte, b.bool(true)).0, Vec::new());
        b.stage(STAGE, || run(b, state.to_vec(), piece, step).0)
    }

    /// One for each test.
    pub fn finish(&self, b: &Builder, state: &[Term]) -> Vec<Decision> {
        b.stage(STAGE, || self.step(b, state, b.byte(0), b.bool(false)).1)
    }

    fn step(
        &self,
        b: &Builder,
        before: &[Term],
        byte: Term,
        reads: Term,
    ) -> (Vec<Term>, Vec<Decision>) {
        let mut state = State::new(b, before);
        let text = TextTerms::plain(Symbol { b, byte }, reads);
        let decide = |it| comparison::step(&mut state, text, it);
        let decisions = self.tests.iter().map(decide).collect();
        (state.after, decisions)
    }
}
