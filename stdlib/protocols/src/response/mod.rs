//! The twin of [`zkmbc_parsers::response`].

pub mod json;

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::response::{CODINGS, MAX_NUMBER, NUMBER_BITS, PARTIAL_CONTENT, Part};
use zkmbc_parsers::{FieldRef, guard};
use zkmbc_statement::Edition;

use crate::http::{Extent, Lines};
use crate::scan::{Flags, Position, Scan};
use crate::{Record, ValueTerms};

pub fn build(record: Record, part: Part, field: &FieldRef) -> ValueTerms {
    let response = Response::new(record, field.edition);
    match part {
        Part::Status => response.status(),
        Part::Header => response.lines.header(field.text()),
        Part::Json => response.json(field.text()),
        Part::Number => number(record.b, &response.json(field.text()), 0),
        Part::Hundredths => number(record.b, &response.json(field.text()), 2),
        Part::Decimal | Part::Capture | Part::CaptureDecimal | Part::Body => {
            unreachable!("the checker allows `{field}` under no channel")
        }
    }
}

const STATUS: std::ops::Range<usize> = 9..12;

pub struct Response<'a> {
    pub lines: Lines<'a>,
    status: Term,
    edition: Edition,
}

impl<'a> Response<'a> {
    pub fn new(record: Record<'a>, edition: Edition) -> Self {
        let (scan, b) = (record.scan(), record.b);
        b.stage("response head", || {
            let ends = b.or(scan.is(12, " "), scan.is(12, "\r"));
            let start = [
                scan.text(0, "HTTP/1."),
                scan.bits(7, 0xfe, b'0'),
                scan.text(8, " "),
                vec![ends],
            ];
            scan.assert(guard::STATUS_LINE, b.all(&start.concat()));
            let digits = scan.part(STATUS);
            let all = digits.flags(|_| b.bool(true));
            digits.class(guard::STATUS_LINE, &all, |_| true, |it| it.is_ascii_digit());
            if edition >= Edition::Two {
                let is_interim = b.all(&digits.bits(0, 0xfe, b'0'));
                scan.assert(guard::INTERIM_STATUS, b.not(is_interim));
            }
            let lines = Lines::new(scan, Extent::Head, false);
            lines.header_names();
            Self {
                lines,
                status: decimal(digits, &all, 16),
                edition,
            }
        })
    }

    pub fn status(&self) -> ValueTerms {
        ValueTerms::Number(self.status)
    }

    /// Flags the first byte of a body that is whole and not encoded.
    pub fn body_start(&self) -> Flags<'a> {
        let (scan, b) = (self.lines.scan, self.lines.scan.b);
        b.stage("response body", || {
            scan.assert(
                guard::RESPONSE_CODING,
                b.not(b.eq(self.status, b.bv(16, PARTIAL_CONTENT))),
            );
            for name in CODINGS {
                self.lines.forbid_header(guard::RESPONSE_CODING, name);
            }
            let blank = self.lines.blank_line();
            scan.flags(|at| blank.at(at - 2))
        })
    }

    pub fn json(&self, path: &str) -> ValueTerms {
        json::value(self.lines.scan, &self.body_start(), path, self.edition)
    }
}

/// The number that the flagged digits spell.
fn decimal(text: Scan, digits: &Flags, width: u32) -> Term {
    let b = text.b;
    digits.iter().fold(b.bv(width, 0), |value, (at, is_digit)| {
        let digit = b.zext(b.extract(text.byte(at), 3, 0), width);
        b.ite(is_digit, b.add(b.mul(value, b.bv(width, 10)), digit), value)
    })
}

/// The number in a text, times 10^`places`.
pub fn number(b: &Builder, text: &ValueTerms, places: Position) -> ValueTerms {
    let ValueTerms::Text { bytes, length } = text else {
        unreachable!("a JSON value is a text");
    };
    b.stage("json number", || {
        let text = Scan::new(b, bytes).part(0..MAX_NUMBER);
        let inside = Flags::new(
            b,
            zkmbc_gadgets::bytes::prefix_mask(b, *length, MAX_NUMBER + 1),
        );
        let points = text.flags(|at| text.is(at, "."));
        let digits = inside.and(|at| vec![points.off(at)]);
        text.assert(
            guard::JSON_NUMBER,
            b.all(&[
                digits.at(0),
                inside.off(MAX_NUMBER as Position),
                points.at_most_one(),
            ]),
        );
        text.class(
            guard::JSON_NUMBER,
            &digits,
            |_| true,
            |it| it.is_ascii_digit(),
        );
        text.require(guard::JSON_NUMBER, &points, |at| {
            vec![inside.at(at + 1), inside.off(at + places + 1)]
        });
        let scaled = (1..=places).fold(decimal(text, &digits, NUMBER_BITS), |value, place| {
            let is_written = points.and(|at| vec![inside.at(at + place)]).any();
            b.ite(is_written, value, b.mul(value, b.bv(NUMBER_BITS, 10)))
        });
        ValueTerms::Number(scaled)
    })
}
