//! What a proof tells beyond "allowed". The inputs come from [`zkmbc_statement::Report`].

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::{REVEALED_LEN, input};

use crate::claim::assert_shown;

/// The client's claim that some check fails.
pub fn is_denied(b: &Builder) -> Term {
    b.stage("inputs", || b.public(input::IS_DENIED, Sort::Bool, 1)[0])
}

/// What a trial asserts in place of a check.
pub fn unless_denied(b: &Builder, is_denied: Term, holds: Term) -> Term {
    b.stage("verdict", || b.or(is_denied, holds))
}

/// Makes the start of each value public.
pub fn log(b: &Builder, values: &[Vec<Term>]) {
    b.stage("log", || {
        let start = |value: &Vec<Term>| {
            Vec::from_iter((0..REVEALED_LEN).map(|at| value.get(at).copied().unwrap_or(b.byte(0))))
        };
        let all = Vec::from_iter(values.iter().flat_map(start));
        assert_shown(b, "the logged values are the fields", input::LOGGED, &all);
    });
}
