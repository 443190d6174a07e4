//! Where a byte stands in a head (RFC 9112, sections 3 and 5). Exactly one phase is set.

use zkmbc_ir::Term;
use zkmbc_parsers::stream::is_token;
use zkmbc_parsers::{Malformed, guard};

use super::state::State;
use super::symbol::{Symbol, either};

const VERSION: &[u8] = b"HTTP/1.";
/// They are the first bits of the state. The first is the method's.
pub const PHASES: usize = 12 + VERSION.len();

pub struct Phase {
    /// A byte of the target.
    pub in_target: Term,
    /// The space after it.
    pub ends_target: Term,
    pub starts_line: Term,
    /// A byte of a header's name, or its colon.
    pub in_name: Term,
    /// The colon.
    pub ends_name: Term,
    pub in_value: Term,
    pub ends_line: Term,
    /// The version has been read as HTTP/1.0.
    pub is_old: Term,
}

/// Asserts a condition of the byte, if the record has one here.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub symbol: Symbol<'a>,
    pub is_inside: Term,
}

impl Rules<'_> {
    pub fn require(self, guard: Malformed, when: Term, holds: Term) {
        let b = self.symbol.b;
        b.assert(
            guard.reason(),
            b.implies(b.and(self.is_inside, when), holds),
        );
    }
}

pub fn step(state: &mut State, rules: Rules) -> Phase {
    let (b, symbol) = (state.b, rules.symbol);
    let (
        [
            method,
            slash,
            target,
            minor,
            cr,
            lf,
            line,
            name,
            gap,
            value,
            solid,
            blank,
        ],
        place,
    ) = state.take();
    let (version, version_place) = state.take_some(VERSION.len());
    let [is_space, is_colon, is_cr, is_tab] = [b' ', b':', b'\r', b'\t'].map(|it| symbol.is(it));
    let (is_token, is_blank) = (symbol.is_in(is_token), b.xor(is_space, is_tab));
    let is_solid = symbol.is_in(|it| it > b' ' && it != 0x7f);

    rules.require(guard::METHOD, method, b.xor(is_token, is_space));
    rules.require(guard::TARGET, slash, symbol.is(b'/'));
    rules.require(guard::TARGET, target, b.xor(is_solid, is_space));
    rules.require(guard::TARGET, target, b.not(b.bit(symbol.byte, 7)));
    for (&phase, &byte) in version.iter().zip(VERSION).chain([(&cr, &b'\r')]) {
        rules.require(guard::VERSION, phase, b.eq(symbol.byte, b.byte(byte)));
    }
    rules.require(guard::VERSION, minor, symbol.is_any(b"01"));
    rules.require(guard::LINE_BYTE, lf, b.eq(symbol.byte, b.byte(b'\n')));
    rules.require(guard::HEADER_NAME, line, is_token);
    rules.require(guard::HEADER_NAME, name, b.xor(is_token, is_colon));
    rules.require(guard::HEADER_VALUE, gap, is_space);
    rules.require(guard::HEADER_VALUE, value, b.xor(is_solid, is_cr));
    rules.require(
        guard::HEADER_VALUE,
        solid,
        either(b, [is_solid, is_blank, is_cr]),
    );
    rules.require(guard::HEADER_VALUE, blank, b.xor(is_solid, is_blank));

    // Where the rules leave one byte, the next phase need not look at it.
    let (ends_method, ends_target) = (b.and(method, is_space), b.and(target, is_space));
    let (ends_name, after_gap) = (b.and(name, is_colon), either(b, [value, solid, blank]));
    let (ends_line, is_now_blank) = (b.and(after_gap, is_cr), b.and(after_gap, is_blank));
    let (in_target, in_value) = (
        either(b, [slash, target, ends_target]),
        b.xor(after_gap, ends_line),
    );
    let next = [
        b.xor(method, ends_method),
        ends_method,
        in_target,
        version[VERSION.len() - 1],
        minor,
        b.xor(cr, ends_line),
        lf,
        either(b, [line, name, ends_name]),
        ends_name,
        gap,
        b.xor(in_value, is_now_blank),
        is_now_blank,
    ];
    state.put(place, &next);
    state.put(
        version_place,
        &[&[ends_target], &version[..VERSION.len() - 1]].concat(),
    );
    Phase {
        in_target,
        ends_target,
        starts_line: line,
        in_name: b.xor(line, name),
        ends_name,
        in_value,
        ends_line,
        is_old: state.latch(b.and(minor, b.not(b.bit(symbol.byte, 0)))),
    }
}
