use zkmbc_gadgets::bytes;
use zkmbc_ir::Term;
use zkmbc_parsers::guard;
use zkmbc_parsers::http::{MAX_HOST, MAX_LABEL, is_host_byte};

use super::{RequestTerms, printable};
use crate::ValueTerms;
use crate::scan::{Flags, Position, Scan};

impl RequestTerms<'_> {
    pub fn host(&self) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        b.stage("host", || {
            let (start, in_value) = self.value("host");
            let in_name = scan.run(false, |at, before| {
                b.all(&[
                    b.or(before, start.at(at)),
                    in_value.at(at),
                    b.not(scan.is(at, ":")),
                ])
            });
            let in_port = in_value.and(|at| vec![in_value.at(at - 1), in_name.off(at - 1)]);
            scan.class(guard::PORT, &in_port, printable, |byte| {
                byte.is_ascii_digit()
            });
            let end =
                scan.flags(|at| b.and(b.or(in_name.at(at - 1), start.at(at)), in_name.off(at)));
            host_name(scan, start.position(), end.position())
        })
    }
}

/// A host name without a final dot, in the printable bytes from `start` up to `end`.
pub fn host_name(text: Scan, start: Term, end: Term) -> ValueTerms {
    let b = text.b;
    let length = b.sub(end, start);
    text.assert(guard::HOST_LENGTH, b.ule(length, text.index(MAX_HOST)));
    let count = text.len().min(MAX_HOST);
    let backwards: Vec<_> = text.positions().rev().map(|at| text.byte(at)).collect();
    let name = Scan::new(b, &backwards).slice(b.sub(text.index(text.len()), end), count);
    let name = Scan::new(b, &name);

    let inside = Flags::new(b, bytes::prefix_mask(b, length, count));
    name.class(guard::HOST_BYTE, &inside, printable, is_host_byte);
    let dots = inside.and(|at| name.text(at, "."));
    let in_label = inside.and(|at| vec![dots.off(at)]);
    name.assert(guard::HOST_LABEL, in_label.at(0));
    name.require(guard::HOST_LABEL, &dots, |at| vec![in_label.at(at + 1)]);
    name.forbid(guard::HOST_LENGTH, &in_label, |at| {
        (at + 1..)
            .take(MAX_LABEL)
            .map(|at| in_label.at(at))
            .collect()
    });

    let key_byte = |at: Position| {
        // Among the allowed bytes, only the underscore is not lower case with bit 5 set.
        let lower = b.from_bool(b.not(b.all(&name.bits(at, 0x1c, b'_'))));
        let byte = name.byte(at);
        let byte = b.concat(&[b.extract(byte, 7, 6), lower, b.extract(byte, 4, 0)]);
        b.ite(
            inside.at(at),
            byte,
            b.ite(inside.at(at - 1), b.byte(b'.'), b.byte(0)),
        )
    };
    ValueTerms::Name {
        key: (0..=count as Position).map(key_byte).collect(),
    }
}
