//! The twin of [`zkmbc_parsers::http2`].

use std::ops::Range;

use zkmbc_gadgets::{RecordTerms, bytes};
use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::doh::is_plain;
use zkmbc_parsers::http::is_authority_byte;
use zkmbc_parsers::http2::{
    BEFORE_AUTHORITY, BEFORE_LENGTH, BEFORE_PATH, CONTENT_TYPE, CONTROL, DATA, FRAME_HEADER,
    GREETING, HEADERS, MAX_DIGITS, MAX_LITERAL, OLD_METHODS, part,
};
use zkmbc_parsers::{FieldRef, guard};
use zkmbc_statement::Edition;

use crate::ValueTerms;
use crate::dns::{BYTES_READ, question};
use crate::scan::{Flags, INDEX, Position, Scan};

const HEADER: Position = FRAME_HEADER as Position;
/// The content type, and the longest `content-length`.
const LAST_FIELDS: usize = CONTENT_TYPE.len() + BEFORE_LENGTH.len() + 1 + MAX_DIGITS;

/// Like [`crate::build`], for one field that HTTP/2 [carries](zkmbc_parsers::http2::carries).
/// `is_first` is a boolean.
pub fn build(b: &Builder, field: &FieldRef, terms: &RecordTerms, is_first: Term) -> ValueTerms {
    let (message, length) = message(b, terms, is_first, field.edition);
    question(Scan::new(b, &message), length, field.edition)
        .part(part(field).expect("HTTP/2 carries the field"))
}

/// The first bytes of the DNS message in a record, and its length.
pub(crate) fn message(
    b: &Builder,
    terms: &RecordTerms,
    is_first: Term,
    edition: Edition,
) -> (Vec<Term>, Term) {
    let record = Scan::new(b, &terms.bytes);
    b.stage("http2", || {
        let everywhere = record.flags(|_| b.bool(true));
        for method in OLD_METHODS {
            record.forbid(guard::H2_OLD_REQUEST, &everywhere, |at| {
                record.text(at, method)
            });
        }
        record.assert(
            guard::H2_GREETING,
            b.implies(is_first, stands(record, 0, GREETING)),
        );
        let start = skip_control(record, is_first);

        let head = record.slice(start, FRAME_HEADER + BEFORE_PATH.len() + 1 + MAX_LITERAL);
        let head = Scan::new(b, &head);
        let is_own_stream = [head.bits(5, 0x80, 0), head.bits(8, 1, 1)].concat();
        head.assert(
            guard::H2_HEADERS,
            b.and(is_frame(head, 0, HEADERS), b.all(&is_own_stream)),
        );
        let block = head.part(FRAME_HEADER..head.len());
        let (in_path, path_field) = literal(block, BEFORE_PATH);
        let first = BEFORE_PATH.len() as Position + 1;
        block.assert(
            guard::H2_PATH,
            b.and(in_path.at(first), block.is(first, "/")),
        );
        block.class(guard::H2_PATH, &in_path, |_| true, is_plain);

        let block_start = b.add(start, record.index(FRAME_HEADER));
        let field = record.slice(
            b.add(block_start, path_field),
            BEFORE_AUTHORITY.len() + 1 + MAX_LITERAL,
        );
        let field = Scan::new(b, &field);
        let (in_authority, authority_field) = literal(field, BEFORE_AUTHORITY);
        field.class(
            guard::H2_AUTHORITY,
            &in_authority,
            |_| true,
            is_authority_byte,
        );

        let both_fields = b.add(path_field, authority_field);
        let after_lead = FRAME_HEADER + BYTES_READ.min(record.len());
        // `tail` is the end of the block, and from `data` on the DATA frame.
        let (tail, data, block_length);
        match edition {
            Edition::One => {
                data = CONTENT_TYPE.len() as Position;
                tail = record.slice(b.add(block_start, both_fields), data as usize + after_lead);
                block_length = b.add(both_fields, record.index(CONTENT_TYPE.len()));
                record.assert(
                    guard::H2_FIELDS,
                    b.and(
                        stands(Scan::new(b, &tail), 0, CONTENT_TYPE),
                        b.eq(head.word(1, 2), block_length),
                    ),
                );
            }
            Edition::Two => {
                (data, block_length) = (LAST_FIELDS as Position, head.word(1, 2));
                let start = b.sub(b.add(block_start, block_length), record.index(LAST_FIELDS));
                tail = record.slice(start, LAST_FIELDS + after_lead);
                last_fields(Scan::new(b, &tail), b.sub(block_length, both_fields));
            }
        }
        let scan = Scan::new(b, &tail);
        let length = scan.word(data + 1, 2);
        let parts = [
            block_start,
            block_length,
            record.index(FRAME_HEADER),
            length,
        ];
        let end = b.sum(&parts.map(|part| b.zext(part, INDEX + 1)));
        let ends_the_request = [
            is_frame(scan, data, DATA),
            b.eq(scan.word(data + 5, 4), head.word(5, 4)),
            b.eq(end, b.zext(terms.length, INDEX + 1)),
        ];
        scan.assert(guard::H2_DATA, b.all(&ends_the_request));
        (tail[(data + HEADER) as usize..].to_vec(), length)
    })
}

/// The last `count` bytes before the DATA frame are the content type, and at most a true
/// `content-length`. That frame starts at [`LAST_FIELDS`] in `tail`.
fn last_fields(tail: Scan, count: Term) {
    let (b, data) = (tail.b, LAST_FIELDS as Position);
    let mut shapes = Vec::new();
    for digits in 0..=MAX_DIGITS as Position {
        let start = match digits {
            0 => CONTENT_TYPE.to_vec(),
            _ => [CONTENT_TYPE, BEFORE_LENGTH, &[digits as u8]].concat(),
        };
        let length = start.len() + digits as usize;
        let has_shape = b.and(
            b.eq(count, tail.index(length)),
            stands(tail, data - length as Position, &start),
        );
        shapes.push(has_shape);
        if digits > 0 {
            let is_true = is_decimal(tail, data - digits..data, tail.word(data + 1, 2));
            tail.assert(guard::H2_LENGTH, b.implies(has_shape, is_true));
        }
    }
    tail.assert(guard::H2_FIELDS, b.any(&shapes));
}

/// Whether these few bytes spell `number`, with no leading zero.
fn is_decimal(text: Scan, digits: Range<Position>, number: Term) -> Term {
    let (b, mut value, mut holds) = (text.b, text.index(0), Vec::new());
    if digits.len() > 1 {
        holds.push(b.not(text.is(digits.start, "0")));
    }
    for at in digits {
        let digit = b.extract(text.byte(at), 3, 0);
        holds.extend(text.bits(at, 0xf0, b'0'));
        holds.push(b.ule(digit, b.bv(4, 9)));
        let times = |shift| b.concat(&[b.extract(value, INDEX - 1 - shift, 0), b.bv(shift, 0)]);
        value = b.sum(&[times(3), times(1), b.zext(digit, INDEX)]);
    }
    b.and(b.all(&holds), b.eq(value, number))
}

fn stands(scan: Scan, at: Position, constant: &[u8]) -> Term {
    let bits = (at..)
        .zip(constant)
        .flat_map(|(at, &byte)| scan.bits(at, 0xff, byte));
    scan.b.all(&bits.collect::<Vec<_>>())
}

fn is_frame(scan: Scan, at: Position, kind: [u8; 2]) -> Term {
    scan.b
        .and(stands(scan, at, &[0]), stands(scan, at + 3, &kind))
}

/// Where the first frame after the greeting and the control frames starts.
fn skip_control(record: Scan, is_first: Term) -> Term {
    let b = record.b;
    let mut starts = vec![(0, b.not(is_first)), (GREETING.len(), is_first)];
    for header in CONTROL {
        let split = |(at, holds): (usize, Term)| {
            let is_there = stands(record, at as Position, &header);
            [
                (at, b.and(holds, b.not(is_there))),
                (
                    at + FRAME_HEADER + usize::from(header[2]),
                    b.and(holds, is_there),
                ),
            ]
        };
        starts = starts.into_iter().flat_map(split).collect();
    }
    (starts.into_iter()).fold(record.index(0), |other, (at, holds)| {
        b.ite(holds, record.index(at), other)
    })
}

/// Flags the value of the field at the start of `block`, and gives the length of the whole field.
fn literal<'a>(block: Scan<'a>, start: &[u8]) -> (Flags<'a>, Term) {
    let (b, length) = (block.b, block.byte(start.len() as Position));
    let is_short = b.ule(length, b.byte(MAX_LITERAL as u8));
    block.assert(guard::H2_FIELDS, b.and(stands(block, 0, start), is_short));
    let inside = [
        vec![b.bool(false); start.len() + 1],
        bytes::prefix_mask(b, length, MAX_LITERAL),
    ];
    (
        Flags::new(b, inside.concat()),
        b.add(b.zext(length, INDEX), block.index(start.len() + 1)),
    )
}
