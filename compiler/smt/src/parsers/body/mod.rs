//! The automaton that reads a response's body.
//!
//! The lexer and the stack are proved from any state, so JSON's grammar holds at any length. Paths
//! and values are proved on short texts.

mod lexer;
mod nesting;
mod paths;
mod values;

use zkmbc_ir::Builder;
use zkmbc_parsers::FieldRef;
use zkmbc_parsers::body::{Comparison, Field, Query, Question, Test};

use super::guards;
use crate::contract::{Contract, Gadget};

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: &str, build: fn(&Builder) -> Contract| {
        Gadget::parser(format!("body/{name}"), "response body", build).on_bits()
    };
    vec![
        gadget("a byte, from any state", lexer::step),
        gadget("four brackets, from any stack", nesting::block),
        gadget("member/20-bytes", paths::member).mutating(guards(&[
            "ends before",
            "piece",
            "no value",
            "twice",
            "an object or",
        ])),
        gadget("elements/12-bytes", paths::elements).mutating(guards(&["no array"])),
        gadget("escape", values::escape),
        gadget("escape in a key", values::ascii_escape),
        gadget("copy/14 of 20 bytes", values::copy),
        gadget("decimal/6-bytes", values::decimal),
        gadget("hundredths/5-bytes", values::hundredths),
        gadget("capture/8 of 11 bytes", values::capture).mutating(guards(&["pattern"])),
    ]
}

/// It has one field, and a question for each test.
fn query(field: &str, path: &str, tests: impl IntoIterator<Item = Test>) -> Query {
    let field = FieldRef::new("response", field, Some(path)).expect("a field of the registry");
    let comparisons = Vec::from_iter(tests.into_iter().map(|test| Comparison { field: 0, test }));
    Query {
        fields: Vec::from_iter(Field::new(0, &field)),
        questions: (0..comparisons.len()).map(Question::Comparison).collect(),
        comparisons,
        reveals: Vec::new(),
    }
}
