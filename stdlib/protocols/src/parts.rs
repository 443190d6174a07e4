//! The inner builders, for zkmbc-smt to prove one at a time. Not a stable interface.

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Coverage, Edition};

use crate::scan::Scan;
use crate::{Record, ValueTerms, dns, doh, http, response};

/// The name and the type.
pub fn dns_question(
    b: &Builder,
    message: &[Term],
    length: Term,
    edition: Edition,
) -> [ValueTerms; 2] {
    let question = dns::question(Scan::new(b, message), length, edition);
    [question.name, question.qtype]
}

pub fn lower_case(b: &Builder, byte: Term) -> Term {
    dns::lower_case(Scan::new(b, &[byte]), 0)
}

pub fn doh_message(b: &Builder, terms: &RecordTerms, coverage: Coverage) -> (Vec<Term>, Term) {
    doh::message(Record {
        b,
        terms,
        coverage,
        is_wide: false,
    })
}

pub fn base64url_group(b: &Builder, characters: &[Term]) -> Term {
    doh::base64url::group(Scan::new(b, characters), 0)
}

pub fn host_name(b: &Builder, text: &[Term], start: Term, end: Term) -> ValueTerms {
    http::host_name(Scan::new(b, text), start, end)
}

pub fn http2_message(
    b: &Builder,
    terms: &RecordTerms,
    is_first: Term,
    edition: Edition,
) -> (Vec<Term>, Term) {
    crate::http2::message(b, terms, is_first, edition)
}

/// For each byte of a response, whether its body starts there.
pub fn response_body_start(b: &Builder, terms: &RecordTerms, edition: Edition) -> Vec<Term> {
    let start = response::Response::new(
        Record {
            is_wide: false,
            b,
            terms,
            coverage: Coverage::EveryRecord,
        },
        edition,
    )
    .body_start();
    (0..terms.bytes.len())
        .map(|at| start.at(at as isize))
        .collect()
}

/// The value at `path` in a body.
pub fn json_value(b: &Builder, body: &[Term], path: &str, edition: Edition) -> ValueTerms {
    let scan = Scan::new(b, body);
    response::json::value(scan, &scan.flags(|at| b.bool(at == 0)), path, edition)
}

pub fn json_number(b: &Builder, text: &ValueTerms, places: isize) -> ValueTerms {
    response::number(b, text, places)
}
