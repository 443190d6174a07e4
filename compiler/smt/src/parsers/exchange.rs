//! The heads of an attested exchange (RFC 9112, sections 4, 5 and 7.1).
//!
//! Those that start from any state hold at any place in a head of any length.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::stream::{Subject, Test};
use zkmbc_protocols::stream::{HeadReader, RequestMarker, ResponseHeadReader, assert_within_line};
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, any_case, anything, class, exactly, one_of};
use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const NAME: &str = "content-length";
const REQUEST: usize = 32;
const RESPONSE: usize = 28;
const STATUS: usize = 13;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: &str, stage, build: fn(&Builder) -> Contract| {
        Gadget::parser(format!("exchange/{name}"), stage, build).on_bits()
    };
    let head = "response head";
    vec![
        gadget("a byte of a head, from any state", head, step),
        gadget("the status, from any state", head, status),
        gadget(
            &format!("a compared header/{RESPONSE}-bytes"),
            head,
            compared,
        )
        .only_sound()
        .mutating(|_| false),
        gadget("an extension", "chunk extension", extension),
        gadget(
            &format!("revealed texts/{REQUEST}-bytes"),
            "attested request",
            revealed,
        )
        .only_sound()
        .mutating(guards(&["revealed", "attested"])),
    ]
}

/// Where a head stands, for one shown header.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    OtherLine,
    LineStart,
    /// The line so far is a CR.
    LoneCr,
    /// The line so far is this much of the name.
    Name(usize),
    Value,
    /// At the start of a line, after one of that header.
    AfterValue,
}

impl Phase {
    fn all() -> Vec<Self> {
        let simple = [
            Self::OtherLine,
            Self::LineStart,
            Self::LoneCr,
            Self::Value,
            Self::AfterValue,
        ];
        simple
            .into_iter()
            .chain((1..=NAME.len()).map(Self::Name))
            .collect()
    }

    fn next(self, byte: u8) -> Self {
        let goes_on = |at: usize| NAME.as_bytes().get(at) == Some(&byte.to_ascii_lowercase());
        match (self, byte) {
            (Self::Value, b'\n') => Self::AfterValue,
            (_, b'\n') => Self::LineStart,
            (Self::Value, _) | (Self::AfterValue, b' ' | b'\t') => Self::Value,
            (Self::LineStart | Self::AfterValue, b'\r') => Self::LoneCr,
            (Self::LineStart | Self::AfterValue, _) if goes_on(0) => Self::Name(1),
            (Self::Name(at), b':') if at == NAME.len() => Self::Value,
            (Self::Name(at), _) if goes_on(at) => Self::Name(at + 1),
            _ => Self::OtherLine,
        }
    }

    /// The circuit's state.
    fn bits(self) -> Vec<bool> {
        let starts_line = matches!(self, Self::LineStart | Self::AfterValue);
        let name = (1..=NAME.len()).map(|it| self == Self::Name(it));
        let is_inside = matches!(self, Self::Value | Self::AfterValue);
        ([starts_line, self == Self::LoneCr]
            .into_iter()
            .chain(name)
            .chain([is_inside]))
        .collect()
    }

    /// The state after the byte, whether that ends the head, and whether it is the header's.
    fn outputs(self, byte: u8) -> Vec<bool> {
        let is_empty = matches!(self, Self::LineStart | Self::AfterValue | Self::LoneCr);
        let marks = vec![is_empty && byte == b'\n', self.next(byte) == Self::Value];
        [self.next(byte).bits(), marks].concat()
    }
}

fn reader() -> ResponseHeadReader {
    ResponseHeadReader {
        shown: vec![NAME.into()],
        comparisons: Vec::new(),
        forbids_part: true,
    }
}

fn step(b: &Builder) -> Contract {
    let [phase, byte] = ["phase", "byte"].map(|it| b.private(it, Sort::BYTE, 1)[0]);
    let phases = Vec::from_iter(
        (0..)
            .zip(Phase::all())
            .map(|(at, it)| (b.eq(phase, b.byte(at)), it)),
    );
    let any_with = |cases: &[(Term, Vec<bool>)]| {
        let with_bit = |at: usize| {
            b.any(&Vec::from_iter(
                cases.iter().filter(|it| it.1[at]).map(|it| it.0),
            ))
        };
        Vec::from_iter((0..cases[0].1.len()).map(with_bit))
    };
    let before = any_with(&Vec::from_iter(
        phases.iter().map(|&(is_it, it)| (is_it, it.bits())),
    ));
    let of_phase = |&(is_it, phase): &(Term, Phase)| {
        (0..=u8::MAX).map(move |it| (b.and(is_it, b.eq(byte, b.byte(it))), phase.outputs(it)))
    };
    let expected = any_with(&Vec::from_iter(phases.iter().flat_map(of_phase)));
    Contract {
        given: vec![b.ult(phase, b.byte(phases.len() as u8))],
        ..Contract::function(
            b,
            &reader().step_for_proofs(b, &before, byte).concat(),
            &expected,
        )
    }
}

/// The first piece of a head has the status, whatever came before.
fn status(b: &Builder) -> Contract {
    let (record, reader) = (Record::new(b, STATUS, Coverage::EveryRecord), reader());
    let stale = b.private("state", Sort::Bool, reader.state_len());
    let piece = reader.read(b, &stale, &record.terms, b.bool(true));
    let (text, digit) = (&record.text, || class(|it| it.is_ascii_digit()));
    let has = |status: Grammar| {
        text.starts_with(
            exactly("HTTP/1.") + one_of("01") + exactly(" ") + status + one_of(" \r\n"),
        )
    };
    let value = |at, weight| {
        b.mul(
            b.zext(b.sub(text.byte(at), b.byte(b'0')), 16),
            b.bv(16, weight),
        )
    };
    let number = b.sum(&[value(9, 100), value(10, 10), value(11, 1)]);
    record.contract(
        &[
            has(one_of("123456789") + digit() + digit()),
            b.not(has(exactly("101") | exactly("206"))),
        ],
        &[
            b.eq(reader.finish(b, &piece.state).0, number),
            b.eq(piece.class[0], has(exactly("1") + digit() + digit())),
            b.eq(piece.class[1], has(exactly("204") | exactly("304"))),
        ],
    )
}

/// A header is taken to be `x` only if its one line says so, and not to be only if no line does.
fn compared(b: &Builder) -> Contract {
    let reader = ResponseHeadReader {
        comparisons: vec![("a".into(), Test::Equals(b"x".into()))],
        ..ResponseHeadReader::default()
    };
    let record = Record::new(b, RESPONSE, Coverage::EveryRecord);
    let piece = reader.read(
        b,
        &vec![b.bool(false); reader.state_len()],
        &record.terms,
        b.bool(true),
    );
    let (text, decision) = (&record.text, reader.finish(b, &piece.state).1[0]);
    let line = || anything() + exactly("\n") + any_case("a:");
    let space = || one_of(" \t\r").repeated();
    let is_x = text.starts_with(line() + space() + exactly("x") + space() + exactly("\n"));
    let is_doubtful = b.or(
        text.starts_with(line() + line()),
        text.starts_with(
            line() + class(|it| it != b'\n').repeated() + exactly("\n") + one_of(" \t"),
        ),
    );
    let mut contract = record.contract(
        &[],
        &[
            b.implies(decision.is_true, b.and(is_x, b.not(is_doubtful))),
            b.implies(decision.is_false, b.not(b.or(is_x, is_doubtful))),
        ],
    );
    let is_last = |at| b.and(text.has_length(at + 1), text.is(at, b'\n'));
    contract.given.push(text.for_some(is_last));
    contract
}

fn extension(b: &Builder) -> Contract {
    let text = Text::any(b, 4);
    assert_within_line(b, &text.bytes);
    Contract {
        given: Vec::new(),
        accepts: text.for_all(|at| b.not(text.is(at, b'\n'))),
        agrees: b.bool(true),
    }
}

/// The marks are the target, the one parameter `a` however its name is spelt, and the one header `b`.
fn revealed(b: &Builder) -> Contract {
    let subjects = vec![
        Subject::Target,
        Subject::Query("a".into()),
        Subject::Header("b".into()),
    ];
    let (reader, marker) = (HeadReader::default(), RequestMarker { subjects });
    let (record, no) = (
        Record::new(b, REQUEST, Coverage::EveryRecord),
        b.bool(false),
    );
    let state = reader.read(
        b,
        &vec![no; reader.state_len()],
        &record.terms,
        b.bool(true),
    );
    let (marked, marks) = marker.read(
        b,
        &vec![no; marker.state_len()],
        &record.terms,
        b.bool(true),
    );
    marker.finish(b, &marked, &reader.finish(b, &state, [no; 3]));

    let but = |bytes: &'static str| class(move |it| !bytes.as_bytes().contains(&it));
    let method = || but(" ").one_or_more() + exactly(" ");
    let query = || method() + but(" ?").repeated() + exactly("?");
    let parameter = || {
        (but(" ").repeated() + exactly("&")).optional()
            + (exactly("a") | exactly("%61"))
            + exactly("=")
    };
    let header = || anything() + exactly("\n") + any_case("b: ");
    let spans = [
        method() + but(" ").one_or_more().marked(),
        query() + parameter() + but(" &").one_or_more().marked(),
        header() + but("\r").one_or_more().marked(),
    ];
    let text = &record.text;
    let expected = Vec::from_iter(spans.into_iter().flat_map(|it| text.marked(it).inside));
    let accepts = [
        text.starts_with(method() + but(" ").one_or_more() + exactly(" HTTP/1.1")),
        b.not(text.starts_with(
            query() + parameter() + but(" &").repeated() + exactly("&") + parameter(),
        )),
        b.not(text.starts_with(header() + header())),
    ];
    let agrees = Vec::from_iter(marks.into_iter().zip(expected).map(|(x, y)| b.eq(x, y)));
    record.contract(&accepts, &agrees)
}
