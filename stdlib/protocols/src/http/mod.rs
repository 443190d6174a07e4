//! The twin of [`zkmbc_parsers::http`]: the lines of a request and its request line.

pub mod authority;
pub mod demand;
mod headers;
mod host;
mod path;
mod query;

pub use headers::Lines;
pub use host::host_name;
use zkmbc_ir::Term;
use zkmbc_parsers::guard;
use zkmbc_parsers::http::{MAX_METHOD, Part, is_method_byte};
use zkmbc_statement::Coverage;

use crate::scan::{Flags, Position, Scan};
use crate::{Record, ValueTerms};

/// The space before the version, and the version.
const VERSION_LENGTH: Position = " HTTP/1.1".len() as Position;

/// `header` names what [`Part::Header`] or [`Part::Query`] reads.
pub fn build(record: Record, part: Part, header: &str) -> ValueTerms {
    let extent = match part {
        Part::Version | Part::Method | Part::Path | Part::Target | Part::Query => Extent::Line,
        Part::Host | Part::Header => Extent::Head,
        Part::Body => Extent::Whole,
    };
    let (request, b) = (RequestTerms::new(record, extent), record.b);
    match part {
        Part::Version => b.stage("version", || request.version()),
        Part::Method => b.stage("method", || request.method()),
        Part::Host => request.host(),
        Part::Path if record.is_wide => request.written_path(),
        Part::Path => request.path(),
        Part::Header => request.header(header),
        Part::Query => request.parameter(header),
        Part::Target => b.stage("target", || request.target()),
        Part::Body => b.stage("body", || {
            (request.scan).between(request.body_start(), record.terms.length)
        }),
    }
}

/// How much of a request a field needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Line,
    Head,
    Whole,
}

pub struct RequestTerms<'a> {
    lines: Lines<'a>,
    /// The CR of the request line.
    first_end: Flags<'a>,
    /// The space after the method.
    method_end: Flags<'a>,
    pub in_target: Flags<'a>,
}

impl<'a> std::ops::Deref for RequestTerms<'a> {
    type Target = Lines<'a>;

    fn deref(&self) -> &Lines<'a> {
        &self.lines
    }
}

impl<'a> RequestTerms<'a> {
    /// Under `every_record` the record must be one whole request, whatever `extent` is.
    pub fn new(record: Record<'a>, extent: Extent) -> Self {
        let (scan, b) = (record.scan(), record.b);
        let every_record = record.coverage == Coverage::EveryRecord;
        let extent = if every_record { Extent::Whole } else { extent };
        b.stage("http", || {
            if extent == Extent::Whole {
                scan.assert(guard::TRUNCATED, b.not(record.terms.truncated));
            }
            let method_end = method(scan);
            let is_wide = record.is_wide && extent >= Extent::Head;
            let lines = Lines::new(scan, extent, is_wide);
            let line_ends = &lines.line_ends;
            let in_first = scan.run(true, |at, before| b.and(before, line_ends.off(at - 1)));
            if is_wide {
                scan.class(
                    guard::LINE_BYTE,
                    &in_first,
                    |&it| it >= b' ' || b"\t\r".contains(&it),
                    |it| printable(&it) || it == b'\r',
                );
            }
            let first_end = match extent {
                Extent::Line => line_ends.clone(),
                _ => line_ends.and(|at| vec![in_first.at(at)]),
            };
            let after_method = scan.run(false, |at, before| match at {
                _ if at > MAX_METHOD as Position => b.bool(true),
                _ => b.or(before, method_end.at(at - 1)),
            });
            let in_target = after_method.and(|at| vec![in_first.at(at + VERSION_LENGTH + 1)]);

            scan.require(guard::TARGET, &method_end, |at| scan.text(at + 1, "/"));
            scan.forbid(guard::TARGET, &in_target, |at| scan.text(at, " "));
            scan.require(guard::VERSION, &first_end, |at| {
                let major = scan.text(at - VERSION_LENGTH, " HTTP/1.");
                [major, scan.bits(at - 1, 0xfe, b'0')].concat()
            });
            let request = Self {
                lines,
                first_end,
                method_end,
                in_target,
            };
            if extent >= Extent::Head {
                request.header_names();
            }
            if extent == Extent::Whole {
                request.framing(record.terms.length);
            }
            request
        })
    }

    pub fn version(&self) -> ValueTerms {
        let (scan, b) = (self.scan, self.scan.b);
        let minor = self
            .first_end
            .pick(b.bool(false), |at| b.bit(scan.byte(at - 1), 0));
        let mut bytes: Vec<_> = b"HTTP/1.".iter().map(|&byte| b.byte(byte)).collect();
        bytes.push(b.concat(&[b.bv(7, u64::from(b'0' >> 1)), b.from_bool(minor)]));
        let length = scan.index(bytes.len());
        ValueTerms::Text { bytes, length }
    }

    pub fn method(&self) -> ValueTerms {
        let (scan, b) = (self.scan.part(0..MAX_METHOD), self.scan.b);
        let inside = scan.run(true, |at, before| b.and(before, self.method_end.off(at)));
        let byte = |at| b.ite(inside.at(at), scan.byte(at), b.byte(0));
        let bytes = scan.positions().map(byte).collect();
        ValueTerms::Text {
            bytes,
            length: self.method_end.position(),
        }
    }

    /// The path and the query, as they are written.
    pub fn target(&self) -> ValueTerms {
        let start = self.scan.flags(|at| self.method_end.at(at - 1)).position();
        self.scan.between(start, self.target_end().position())
    }

    pub fn method_is(&self, method: &str) -> Term {
        self.scan.is(0, &format!("{method} "))
    }

    /// Flags the space after the target.
    pub fn target_end(&self) -> Flags<'a> {
        self.scan.flags(|at| self.first_end.at(at + VERSION_LENGTH))
    }
}

/// What a line may hold.
pub fn printable(byte: &u8) -> bool {
    (b' '..=b'~').contains(byte)
}

/// Flags the space after the method.
fn method(record: Scan) -> Flags {
    let (scan, b) = (record.part(0..MAX_METHOD + 1), record.b);
    let inside = scan.run(true, |at, before| b.and(before, b.not(scan.is(at, " "))));
    let end = scan.flags(|at| b.and(inside.at(at - 1), inside.off(at)));
    scan.assert(guard::METHOD, b.and(end.any(), b.not(scan.is(0, "-"))));
    // No TLS handshake message starts with a letter.
    scan.class(guard::METHOD, &inside, |_| true, is_method_byte);
    scan.assert(guard::CONNECT, b.not(scan.is(0, "CONNECT ")));
    end
}

/// Flags the CR of every line that is read, and all bytes up to the last such CR.
fn lines(scan: Scan, extent: Extent, is_wide: bool) -> (Flags, Flags) {
    let b = scan.b;
    let (mut reading, mut ends) = (vec![b.bool(true)], Vec::new());
    for at in scan.positions() {
        let open = reading[at as usize];
        let end_at = |at| usize::try_from(at).map_or(b.bool(false), |at| ends[at]);
        let after_end = if extent == Extent::Line {
            b.bool(false)
        } else {
            end_at(at - 1)
        };
        // Any control byte is taken for the end of a line, and must then be CRLF.
        let may_end = vec![open, b.not(after_end)];
        let is_control = match is_wide {
            true => [scan.bits(at, 0xe0, 0), vec![b.not(scan.is(at, "\t"))]].concat(),
            false => scan.bits(at, 0x60, 0),
        };
        let end = b.all(&[may_end, is_control].concat());
        let is_last = if extent == Extent::Line {
            end
        } else {
            b.and(end, end_at(at - 2))
        };
        reading.push(b.and(open, b.not(is_last)));
        ends.push(end);
    }
    let [reading, ends] = [reading, ends].map(|flags| Flags::new(b, flags));
    scan.require(guard::LINE_BYTE, &ends, |at| scan.text(at, "\r\n"));
    scan.class(
        guard::LINE_BYTE,
        &reading,
        if is_wide {
            |_| true
        } else {
            |&byte| byte >= b' '
        },
        if is_wide {
            |byte| byte != 0x7f
        } else {
            |byte| printable(&byte)
        },
    );
    scan.assert(guard::UNFINISHED, reading.off(scan.len() as Position));
    (ends, reading)
}
