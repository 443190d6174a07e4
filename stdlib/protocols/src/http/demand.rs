//! The twin of [`zkmbc_parsers::http::demand`].

use zkmbc_parsers::http::RESERVED_IN_QUERY;
use zkmbc_parsers::http::demand::{is_in_prefix, starts_high_byte};
use zkmbc_parsers::{Demand, guard};

use super::{Extent, RequestTerms, printable};
use crate::Record;

pub fn assert(demand: Demand, record: Record) {
    let (scan, b) = (record.scan(), record.b);
    let request = |extent| RequestTerms::new(record, extent);
    match demand {
        Demand::PlainPrefix => {
            let request = request(Extent::Line);
            b.stage("plain prefix", || {
                let (_, path) = request.split_target();
                scan.class(guard::PATH_BYTE, &path, printable, is_in_prefix);
                let escapes = path
                    .and(|at| [scan.text(at, "%"), vec![b.not(scan.is(at + 1, "20"))]].concat());
                // A target ends with a space, so both digits are printable if the first passes.
                let digits = |place| scan.flags(|at| escapes.at(at - place));
                scan.class(guard::PATH_ESCAPE, &digits(1), printable, starts_high_byte);
                scan.class(guard::PATH_ESCAPE, &digits(2), printable, |it| {
                    it.is_ascii_hexdigit()
                });
                request.plain_segments(&path);
            });
        }
        Demand::PlainTarget => {
            let request = request(Extent::Line);
            request.path();
            b.stage("plain query", || {
                let (_, path) = request.split_target();
                let query = request.in_target.and(|at| vec![path.off(at)]);
                scan.class(guard::QUERY_BYTE, &query, printable, |it| {
                    !RESERVED_IN_QUERY.contains(&it)
                });
            });
        }
        Demand::Get => b.stage("only get", || {
            scan.assert(guard::NOT_GET, scan.is(0, "GET "))
        }),
        Demand::Unencoded => {
            let request = request(Extent::Head);
            b.stage("unencoded", || {
                let (_, coding) = b.stage("header", || request.value("content-encoding"));
                scan.forbid(guard::CONTENT_ENCODING, &coding, |_| Vec::new());
            });
        }
        Demand::Host => drop(request(Extent::Head).host()),
    }
}
