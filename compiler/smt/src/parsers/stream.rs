//! The automaton that reads a streamed head (RFC 9112, sections 3 and 5).
//!
//! Two obligations start from any state, and so hold at any place in a head of any length. The
//! others tie short heads to the grammar.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_parsers::stream::{Subject, Test};
use zkmbc_protocols::stream::{Decision, HeadReader, PHASES};
use zkmbc_statement::Coverage;

use super::grammar::{Grammar, alphanumeric_or, any_case, anything, class, exactly, one_of};
use super::text::Text;
use super::{Record, guards};
use crate::contract::{Contract, Gadget};

const HEAD: usize = 38;
const LINE: usize = 20;
const TARGET: usize = 28;
pub(super) const PUNCTUATION: &str = "!#$%&'*+-.^_`|~";

/// The phases, in the order of their bits.
const METHOD: usize = 0;
const SLASH: usize = 1;
const IN_TARGET: usize = 2;
const MINOR: usize = 3;
const CR: usize = 4;
const LF: usize = 5;
const LINE_START: usize = 6;
const NAME: usize = 7;
const GAP: usize = 8;
const VALUE_START: usize = 9;
const AFTER_VISIBLE: usize = 10;
const AFTER_BLANK: usize = 11;
const VERSION: usize = 12;

pub(super) fn gadgets() -> Vec<Gadget> {
    let gadget = |name: String, build: fn(&Builder) -> Contract| {
        Gadget::parser(format!("stream/{name}"), "stream", build).on_bits()
    };
    vec![
        gadget("a byte, from any state".into(), step)
            .only_sound()
            .mutating(guards(&["target", "CRLF", "value", "colon"])),
        gadget("a header, from any state".into(), header)
            .only_sound()
            .mutating(guards(&["second Host", "Encoding"])),
        gadget(format!("head/{HEAD}-bytes"), head),
        gadget(format!("path/{TARGET}-bytes"), path)
            .only_sound()
            .mutating(|_| false),
    ]
}

fn reader() -> HeadReader {
    HeadReader {
        comparisons: Vec::new(),
        forbids_encoding: true,
    }
}

fn is_token(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || PUNCTUATION.contains(char::from(byte))
}

fn is_visible(byte: u8) -> bool {
    byte.is_ascii_graphic() || !byte.is_ascii()
}

/// `None` refuses the byte.
fn next_phase(phase: usize, byte: u8) -> Option<usize> {
    Some(match (phase, byte) {
        (METHOD, b' ') => SLASH,
        (METHOD, _) if is_token(byte) => METHOD,
        (SLASH, b'/') => IN_TARGET,
        (IN_TARGET, b' ') => VERSION,
        (IN_TARGET, _) if byte.is_ascii_graphic() => IN_TARGET,
        (VERSION.., _) if b"HTTP/1."[phase - VERSION] != byte => return None,
        (VERSION.., b'.') => MINOR,
        (VERSION.., _) => phase + 1,
        (MINOR, b'0' | b'1') => CR,
        (CR | VALUE_START | AFTER_VISIBLE, b'\r') => LF,
        (LF, b'\n') => LINE_START,
        (LINE_START | NAME, _) if is_token(byte) => NAME,
        (NAME, b':') => GAP,
        (GAP, b' ') => VALUE_START,
        (VALUE_START | AFTER_VISIBLE | AFTER_BLANK, _) if is_visible(byte) => AFTER_VISIBLE,
        (AFTER_VISIBLE | AFTER_BLANK, b' ' | b'\t') => AFTER_BLANK,
        _ => return None,
    })
}

/// Any state in which `is_phase` gives the phases' bits.
fn state_in(b: &Builder, is_phase: impl Fn(usize) -> Term) -> Vec<Term> {
    let others = b.private("state", Sort::Bool, reader().state_len() - PHASES);
    (0..PHASES).map(is_phase).chain(others).collect()
}

/// From exactly one phase, a byte that is taken leads to exactly the grammar's next.
fn step(b: &Builder) -> Contract {
    let (phase, byte) = (
        b.private("phase", Sort::BitVector(8), 1)[0],
        b.private("byte", Sort::BitVector(8), 1)[0],
    );
    let is_phase = |it: usize| b.eq(phase, b.byte(it as u8));
    let after = reader().step_for_proofs(b, &state_in(b, is_phase), byte);
    let mut ways = vec![Vec::new(); PHASES];
    for (from, value) in (0..PHASES).flat_map(|from| (0..=u8::MAX).map(move |it| (from, it))) {
        if let Some(to) = next_phase(from, value) {
            ways[to].push(b.and(is_phase(from), b.eq(byte, b.byte(value))));
        }
    }
    let expected = Vec::from_iter(ways.iter().map(|it| b.any(it)));
    Contract {
        given: vec![b.ult(phase, b.byte(PHASES as u8))],
        accepts: b.any(&expected),
        ..Contract::function(b, &after[..PHASES], &expected)
    }
}

fn alike(name: &str) -> Grammar {
    let parts = name.split('-').map(any_case);
    parts
        .reduce(|all, it| all + one_of(PUNCTUATION) + it)
        .expect("a name has a part")
        + exactly(":")
}

/// The start of a line that only the public end of a head may have.
fn forbidden_line() -> Grammar {
    let but = |wanted| class(move |it| it != wanted);
    let length = alike("content-length") + exactly(" ") + (but(b'0') | (exactly("0") + but(b'\r')));
    let names = [
        "host",
        "transfer-encoding",
        "connection",
        "upgrade",
        "expect",
        "content-encoding",
    ];
    names.into_iter().fold(length, |all, it| all | alike(it))
}

fn header(b: &Builder) -> Contract {
    let text = Text::any(b, LINE);
    let start = state_in(b, |it| b.bool(it == LINE_START));
    (text.bytes.iter()).fold(start, |state, &byte| {
        reader().step_for_proofs(b, &state, byte)
    });
    Contract {
        given: vec![text.has_length(LINE)],
        accepts: b.not(text.starts_with(forbidden_line())),
        agrees: b.bool(true),
    }
}

/// A head in one record, and the same text with a zero byte after it, so that a grammar can end there.
fn whole<'a>(b: &'a Builder, room: usize) -> (Record<'a>, Text<'a>, Vec<Term>) {
    let record = Record::new(b, room, Coverage::EveryRecord);
    let mut ended = record.text.clone();
    ended.bytes.push(b.byte(0));
    ended.length = b.add(ended.length, ended.number(1));
    let has_no_zero = record
        .text
        .for_all(|at| b.implies(record.text.reaches(at), b.not(record.text.is(at, 0))));
    (record, ended, vec![has_no_zero])
}

fn head(b: &Builder) -> Contract {
    let ((record, text, given), reader) = (whole(b, HEAD), reader());
    let stale = b.private("state", Sort::Bool, reader.state_len());
    let kind = b.private("kind", Sort::Bool, 3);
    let [has_length, is_chunked, is_upgrade] = [kind[0], kind[1], kind[2]];
    let state = reader.read(b, &stale, &record.terms, b.bool(true));
    let head = reader.finish(b, &state, [has_length, is_chunked, is_upgrade]);

    let (token, visible) = (|| alphanumeric_or(PUNCTUATION), || class(is_visible));
    let method = || class(|it| it.is_ascii_alphabetic()) + token().at_most(19);
    let before_minor = || {
        method()
            + exactly(" /")
            + class(|it| it.is_ascii_graphic()).repeated()
            + exactly(" HTTP/1.")
    };
    let value =
        (visible() + ((visible() | one_of(" \t")).repeated() + visible()).optional()).optional();
    let headers = (token().one_or_more() + exactly(": ") + value + exactly("\r\n")).repeated();
    let has_line = |line: Grammar| text.starts_with(anything() + exactly("\n") + line);
    let is_method = |name: &str| text.starts_with(any_case(name) + exactly(" "));
    let has_body = b.or(has_length, is_chunked);
    let accepts = [
        text.starts_with(before_minor() + one_of("01") + exactly("\r\n") + headers + exactly("\0")),
        b.not(has_line(forbidden_line())),
        b.not(is_method("connect")),
        b.not(b.and(
            has_body,
            b.any(&["get", "head", "options", "trace"].map(is_method)),
        )),
        b.not(b.and(
            text.starts_with(before_minor() + exactly("0")),
            b.or(is_chunked, is_upgrade),
        )),
        b.not(b.and(
            has_line(alike("content-length")),
            b.or(has_body, is_upgrade),
        )),
    ];
    let mut contract = record.contract(
        &accepts,
        &[record.text.marked(method().marked()).is_text(&head.method)],
    );
    contract.given.extend(given);
    contract
}

/// A decision on a prefix holds for each spelling of it, and none is made across a dot segment.
fn path(b: &Builder) -> Contract {
    let record = Record::new(b, TARGET, Coverage::EveryRecord);
    let comparisons = vec![(Subject::Path, Test::StartsWith(b"/ab".into()))];
    let reader = HeadReader {
        comparisons,
        forbids_encoding: false,
    };
    let no = b.bool(false);
    let state = reader.read(
        b,
        &vec![no; reader.state_len()],
        &record.terms,
        b.bool(true),
    );
    let decision = reader.finish(b, &state, [no; 3]).decisions[0];
    record.contract(&[], &decides_prefix(&record.text, decision))
}

/// What a decision on the prefix `/ab` says of a request's text.
pub(super) fn decides_prefix(text: &Text, decision: Decision) -> [Term; 2] {
    let b = text.b;
    let spelt =
        |byte: u8| exactly(&char::from(byte).to_string()) | any_case(&format!("%{byte:02x}"));
    let has = |path: Grammar| {
        text.starts_with(class(|it| it != b' ').one_or_more() + exactly(" ") + path)
    };
    let slash = || spelt(b'/') | spelt(b'\\');
    let is_prefix = has(exactly("/") + spelt(b'a') + spelt(b'b'));
    let in_path = class(|it| !b" ?".contains(&it)).repeated();
    let dots = in_path + slash() + spelt(b'.') + spelt(b'.').optional() + (slash() | one_of(" ?;"));
    let may_be_prefix = b.any(&[is_prefix, has(exactly("/") + slash()), has(dots.clone())]);
    [
        b.implies(decision.is_true, b.and(is_prefix, b.not(has(dots)))),
        b.implies(decision.is_false, b.not(may_be_prefix)),
    ]
}
