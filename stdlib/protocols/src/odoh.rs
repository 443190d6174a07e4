//! The twin of [`zkmbc_parsers::odoh`].

use zkmbc_gadgets::bytes;
use zkmbc_parsers::guard;
use zkmbc_parsers::odoh::MEDIA_TYPE;

use crate::http::{Extent, RequestTerms, host_name};
use crate::scan::{Position, Scan};
use crate::{Record, ValueTerms};

/// From the `?` or `&` before either parameter to its value.
const TO_VALUE: Position = "?targethost=".len() as Position;

pub fn build(record: Record) -> ValueTerms {
    let request = RequestTerms::new(record, Extent::Head);
    let (scan, b) = (request.scan, record.b);
    b.stage("odoh", || {
        scan.assert(guard::ODOH_METHOD, request.method_is("POST"));
        request.require_media_type(MEDIA_TYPE, b.bool(true));
        // The Content-Type line leaves no room for a longer target.
        let room = scan
            .len()
            .saturating_sub(" HTTP/1.1\r\ncontent-type:\r\n\r\n".len() + MEDIA_TYPE.len());
        let line = scan.part(0..room);
        let in_target = line.flags(|at| request.in_target.at(at));
        for separator in [";", "#"] {
            line.forbid(guard::ODOH_SEPARATOR, &in_target, |at| {
                line.text(at, separator)
            });
        }

        let [first, second] = ["?", "&"].map(|mark| in_target.and(|at| line.text(at, mark)));
        let marks = line.flags(|at| b.or(first.at(at), second.at(at)));
        let [host, path] =
            ["targethost=", "targetpath="].map(|name| marks.and(|at| line.text(at + 1, name)));
        let in_order = b.ult(first.position(), second.position());
        let each_once = [
            first.any(),
            first.at_most_one(),
            second.at_most_one(),
            host.any(),
            path.any(),
            in_order,
        ];
        line.assert(guard::ODOH_PARAMETERS, b.all(&each_once));

        let start = path.pick(b.bv(24, 0), |at| scan.word(at + TO_VALUE, 3));
        let start = bytes::big_endian(b, start);
        let start = Scan::new(b, &start);
        line.assert(
            guard::ODOH_PATH,
            b.or(start.is(0, "/"), b.all(&start.caseless(0, "%2f"))),
        );

        let host_first = b.eq(host.position(), first.position());
        let end = b.ite(
            host_first,
            second.position(),
            request.target_end().position(),
        );
        host_name(
            line,
            b.add(host.position(), line.index(TO_VALUE as usize)),
            end,
        )
    })
}
