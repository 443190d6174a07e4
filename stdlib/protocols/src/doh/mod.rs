//! The twin of [`zkmbc_parsers::doh`].

pub mod base64url;

use zkmbc_gadgets::bytes;
use zkmbc_ir::Term;
use zkmbc_parsers::doh::{MEDIA_TYPE, is_plain};
use zkmbc_parsers::guard;
use zkmbc_statement::Edition;

use crate::Record;
use crate::dns::{BYTES_READ, Question, question};
use crate::http::{Extent, RequestTerms};
use crate::scan::{Position, Scan};

const PARAMETER: &str = "?dns=";

pub fn build(record: Record, edition: Edition) -> Question {
    let (message, length) = message(record);
    question(Scan::new(record.b, &message), length, edition)
}

/// The first bytes of the DNS message in a request, and its length.
pub fn message(record: Record) -> (Vec<Term>, Term) {
    let request = RequestTerms::new(record, Extent::Whole);
    record.b.stage("doh", || {
        let (get, start) = locate(&request);
        decode(&request, get, start, record.terms.length)
    })
}

/// Whether the method is GET, and where the message starts.
fn locate(request: &RequestTerms) -> (Term, Term) {
    let (scan, b) = (request.scan, request.scan.b);
    let (get, post) = (request.method_is("GET"), request.method_is("POST"));
    scan.assert(guard::DOH_METHOD, b.or(get, post));
    request.forbid_header(guard::CONTENT_ENCODING, "content-encoding");
    request.require_media_type(MEDIA_TYPE, post);

    let (marks, in_path) = request.split_target();
    scan.assert(guard::DOH_PARAMETERS, b.eq(marks.any(), get));
    scan.require(guard::DOH_PARAMETERS, &marks, |at| scan.text(at, PARAMETER));
    let skip = PARAMETER.len() as Position;
    let in_target = &request.in_target;
    let in_value = in_target.and(|at| vec![in_target.at(at - skip), in_path.off(at - skip)]);
    // One class serves both parts, at half the cost of two.
    let in_either = scan.flags(|at| b.or(in_path.at(at), in_value.at(at)));
    scan.class(
        guard::DOH_TARGET,
        &in_either,
        u8::is_ascii_graphic,
        is_plain,
    );
    scan.class(
        guard::BASE64,
        &in_value,
        |_| true,
        |byte| !b"./".contains(&byte),
    );

    let value_start = scan.flags(|at| marks.at(at - skip)).position();
    (get, b.ite(get, value_start, request.body_start()))
}

fn decode(
    request: &RequestTerms,
    get: Term,
    start: Term,
    record_length: Term,
) -> (Vec<Term>, Term) {
    let (scan, b) = (request.scan, request.scan.b);
    let length = b.sub(
        b.ite(get, request.target_end().position(), record_length),
        start,
    );

    let last = [request.target_end().pick(b.byte(0), |at| scan.byte(at - 1))];
    let canonical = base64url::is_canonical(Scan::new(b, &last), length);
    scan.assert(guard::BASE64, b.implies(get, canonical));

    let groups = scan.len().min(BYTES_READ).div_ceil(3);
    let text = scan.slice(start, 4 * groups);
    let text = Scan::new(b, &text);
    let group = |index: Position| {
        let decoded = base64url::group(text, 4 * index);
        bytes::big_endian(b, b.ite(get, decoded, text.word(3 * index, 3)))
    };
    let message = (0..groups as Position).flat_map(group).collect();
    (
        message,
        b.ite(get, base64url::decoded_length(b, length), length),
    )
}
