use zkmbc_gadgets::bytes;
use zkmbc_ir::Term;
use zkmbc_parsers::http::{FRAMING_HEADERS, MAX_DIGITS, METHODS_WITH_BODY};
use zkmbc_parsers::stream::{METHODS_WITHOUT_BODY, is_token};
use zkmbc_parsers::{Malformed, guard};

use super::{Extent, RequestTerms, printable};
use crate::ValueTerms;
use crate::scan::{Flags, Position, Scan};

/// Wide enough for any Content-Length plus any position.
const WIDE: u32 = 20;

/// The lines of a request or a response.
pub struct Lines<'a> {
    pub scan: Scan<'a>,
    /// The CR of each line that is read.
    pub(super) line_ends: Flags<'a>,
    /// The first byte of each header line.
    header_starts: Flags<'a>,
    /// Names are any tokens, and values may hold tabs and bytes over 127.
    is_wide: bool,
}

impl<'a> Lines<'a> {
    pub fn new(scan: Scan<'a>, extent: Extent, is_wide: bool) -> Self {
        let (line_ends, reading) = super::lines(scan, extent, is_wide);
        let header_starts = scan.flags(|at| scan.b.and(line_ends.at(at - 2), reading.at(at + 1)));
        Self {
            scan,
            line_ends,
            header_starts,
            is_wide,
        }
    }

    pub fn header_names(&self) {
        let (scan, b) = (self.scan, self.scan.b);
        let starts = &self.header_starts;
        scan.forbid(guard::HEADER_NAME, starts, |at| scan.text(at, ":"));
        let in_name = scan.run(false, |at, before| {
            b.and(b.or(before, starts.at(at)), b.not(scan.is(at, ":")))
        });
        if self.is_wide {
            return scan.class(guard::HEADER_NAME, &in_name, |&it| it != b':', is_token);
        }
        let possible = |byte: &u8| (printable(byte) && *byte != b':') || *byte == b'\r';
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        scan.class(guard::HEADER_NAME, &in_name, possible, allowed);
    }

    /// Denies a request with a header line that starts with `start`, in any case.
    pub fn forbid_header(&self, guard: Malformed, start: &str) {
        self.scan.forbid(guard, &self.header_starts, |at| {
            self.scan.caseless(at, start)
        });
    }

    /// Flags the start of a header's value, past one optional space. If `read` is false,
    /// the header is taken to be absent.
    fn value_start(&self, name: &str, read: Term) -> Flags<'a> {
        let (scan, b) = (self.scan, self.scan.b);
        let name = format!("{name}:");
        let line = self
            .header_starts
            .and(|at| [vec![read], scan.caseless(at, &name)].concat());
        scan.assert(guard::REPEATED_HEADER, line.at_most_one());
        if self.is_wide && name.contains('-') {
            self.forbid_alike(&name, read);
        }
        let skip = name.len() as Position;
        let spaced = b.eq(
            line.pick(b.byte(0), |at| scan.byte(at + skip)),
            b.byte(b' '),
        );
        scan.flags(|at| b.ite(spaced, line.at(at - skip - 1), line.at(at - skip)))
    }

    /// Gateways turn other punctuation into the same variable as `-`.
    fn forbid_alike(&self, start: &str, read: Term) {
        let scan = self.scan;
        let bytes = |at, dashes: bool| {
            let own = (at..)
                .zip(start.chars())
                .filter(move |&(_, it)| (it == '-') == dashes);
            Vec::from_iter(own.flat_map(|(at, it)| scan.caseless(at, &it.to_string())))
        };
        let alike = self
            .header_starts
            .and(|at| [vec![read], bytes(at, false)].concat());
        scan.require(guard::ALIKE_HEADER, &alike, |at| bytes(at, true));
    }

    /// Flags the start of a header's value, and all of its bytes.
    pub fn value(&self, name: &str) -> (Flags<'a>, Flags<'a>) {
        let b = self.scan.b;
        let start = self.value_start(name, b.bool(true));
        let inside = self.scan.run(false, |at, before| {
            b.and(b.or(before, start.at(at)), self.line_ends.off(at))
        });
        if self.is_wide {
            let possible = |&it: &u8| it == b'\t' || (it >= b' ' && it != 0x7f);
            (self.scan).class(guard::READ_VALUE, &inside, possible, |it| printable(&it));
        }
        (start, inside)
    }

    pub fn header(&self, name: &str) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        b.stage("header", || {
            let (start, inside) = self.value(name);
            let end = self
                .line_ends
                .and(|at| vec![b.or(inside.at(at - 1), start.at(at))]);
            scan.forbid(guard::HEADER_SPACE, &start, |at| scan.text(at, " "));
            scan.forbid(guard::HEADER_SPACE, &inside, |at| scan.text(at, " \r"));
            scan.between(start.position(), end.position())
        })
    }

    /// If `needed`, the only Content-Type must be `media_type`.
    pub fn require_media_type(&self, media_type: &str, needed: Term) {
        let scan = self.scan;
        let start = self.value_start("content-type", needed);
        scan.assert(guard::CONTENT_TYPE, scan.b.implies(needed, start.any()));
        scan.require(guard::CONTENT_TYPE, &start, |at| {
            scan.text(at, &format!("{media_type}\r"))
        });
    }

    /// Flags the CR of the blank line.
    pub fn blank_line(&self) -> Flags<'a> {
        self.scan.flags(|at| {
            self.scan
                .b
                .and(self.line_ends.at(at), self.line_ends.at(at - 2))
        })
    }

    /// The position of the first byte after the head.
    pub fn body_start(&self) -> Term {
        self.scan
            .b
            .add(self.blank_line().position(), self.scan.index(2))
    }
}

impl RequestTerms<'_> {
    /// The request must end exactly at `length`.
    pub(super) fn framing(&self, length: Term) {
        let (scan, b) = (self.scan, self.scan.b);
        for start in FRAMING_HEADERS {
            self.forbid_header(guard::FRAMING_HEADER, start);
        }
        let count = MAX_DIGITS as u32 + 1;
        let absent = b.bv(
            8 * count,
            u64::from_be_bytes([0, 0, b'0', b'\r', 0, 0, 0, 0]),
        );
        let start = self.value_start("content-length", b.bool(true));
        let word = start.pick(absent, |at| scan.word(at, count as isize));
        let digits = bytes::big_endian(b, word);
        let stated = decimal(
            Scan::new(b, &digits),
            if self.is_wide { |_| true } else { printable },
        );
        let end = b.add(b.zext(self.body_start(), WIDE), stated);
        scan.assert(guard::CONTENT_LENGTH, b.eq(end, b.zext(length, WIDE)));

        if self.is_wide {
            let takes_none =
                b.any(&METHODS_WITHOUT_BODY.map(|it| self.method_is(&it.to_uppercase())));
            return scan.assert(
                guard::NEEDLESS_BODY,
                b.implies(takes_none, b.eq(stated, b.bv(WIDE, 0))),
            );
        }
        let takes_body = b.any(&METHODS_WITH_BODY.map(|method| self.method_is(method)));
        scan.assert(guard::BODY, b.or(takes_body, b.eq(stated, b.bv(WIDE, 0))));
    }
}

/// The number that fills `text` up to a CR, without a sign or leading zeros.
fn decimal(text: Scan, possible: fn(&u8) -> bool) -> Term {
    let b = text.b;
    let inside = text.run(true, |at, before| b.and(before, b.not(text.is(at, "\r"))));
    let leading_zero = b.and(text.is(0, "0"), inside.at(1));
    let shape = [
        inside.at(0),
        inside.off(MAX_DIGITS as Position),
        b.not(leading_zero),
    ];
    text.assert(guard::CONTENT_LENGTH, b.all(&shape));
    text.class(guard::CONTENT_LENGTH, &inside, possible, |byte| {
        byte.is_ascii_digit()
    });
    (0..MAX_DIGITS as Position).fold(b.bv(WIDE, 0), |value, at| {
        let digit = b.zext(b.extract(text.byte(at), 3, 0), WIDE);
        b.ite(
            inside.at(at),
            b.add(b.mul(value, b.bv(WIDE, 10)), digit),
            value,
        )
    })
}
