//! DNS over TLS (RFC 7858): one query in a record, after its length in two bytes.

use zkmbc_parsers::guard;
use zkmbc_statement::Edition;

use crate::{Record, dns};

pub fn build(record: Record, edition: Edition) -> dns::Question {
    let (scan, b) = (record.scan(), record.b);
    let length = scan.word(0, 2);
    b.stage("dot", || {
        scan.assert(guard::TRUNCATED, b.not(record.terms.truncated));
        let with_prefix = b.add(b.zext(length, 17), b.bv(17, 2));
        scan.assert(
            guard::LENGTH_PREFIX,
            b.eq(with_prefix, b.zext(record.terms.length, 17)),
        );
    });
    dns::question(scan.part(2..scan.len()), length, edition)
}
