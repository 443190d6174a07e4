//! The twin of [`Capture::find`].
//!
//! A ring keeps the bytes up to the end of the only match. At the end of the body the pattern runs
//! backwards over them, which finds every place that its group could have.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::fault;
use zkmbc_patterns::Edge;
use zkmbc_patterns::capture::{CAPTURE_ROOM, Capture, Part};

use super::Slot;
use super::logic::Logic;
use super::ring::{Layout, Ring};
use crate::stream::{State, Symbol};

/// The bits of a slot above its byte.
const MAY_OPEN: u32 = 8;
const IS_PAST_OPENING: u32 = 9;
const IS_LAST: u32 = 10;

pub const LAYOUT: Layout = Layout {
    slots: CAPTURE_ROOM,
    width: IS_LAST as usize + 1,
};

fn takes(b: &Builder, edges: &[Edge], active: &[Term], may_start: Term) -> Term {
    let sources = edges
        .iter()
        .map(|it| it.from.map_or(may_start, |from| active[from]));
    b.any(&Vec::from_iter(sources))
}

fn advance(part: &Part, active: &[Term], may_start: Term, symbol: Symbol) -> Vec<Term> {
    let next = |it: &zkmbc_patterns::State| {
        let mut factors = symbol.conditions(|byte| it.bytes[usize::from(byte)]);
        factors.push(takes(symbol.b, &it.edges, active, may_start));
        symbol.b.all(&factors)
    };
    part.states().iter().map(next).collect()
}

/// Gives whether a match has ended at an earlier byte.
pub fn step(
    state: &mut State,
    ring: &mut Ring,
    capture: &Capture,
    symbol: Symbol,
    is_inside: Term,
) -> Term {
    let b = state.b;
    let (mut may_start, mut all) = (vec![b.bool(true)], Vec::new());
    for part in [&capture.before, &capture.group, &capture.after] {
        let ((active, place), starts) =
            (state.take_some(part.states().len()), may_start[all.len()]);
        let next = advance(part, &active, starts, symbol);
        state.put(place, &next);
        may_start.push(takes(b, part.ends(), &active, starts));
        all.push((active, next));
    }
    let is_last = b.and(
        is_inside,
        takes(b, capture.after.ends(), &all[2].1, b.bool(false)),
    );
    let is_found = state.latch(is_last);
    b.forbid(fault::SECOND_MATCH, &[is_last, is_found]);
    let is_past_opening = b.any(&[&all[1].0[..], &all[2].0].concat());
    let slot = b.concat(&[
        b.word(&[may_start[1], is_past_opening, is_last]),
        symbol.byte,
    ]);
    ring.write(|old| b.ite(is_found, old, slot));
    is_found
}

/// The group's text, in order.
pub fn value(b: &Builder, ring: &Ring, capture: &Capture) -> Vec<Slot> {
    let (slots, no) = (
        ring.turned(1, |_, before| b.bit(before, IS_LAST)),
        b.bool(false),
    );
    let symbol = |at: usize| Symbol {
        b,
        byte: b.extract(slots[at], 7, 0),
    };
    let idle = |part: &Part| vec![no; part.states().len()];
    let (mut group, mut after) = (idle(&capture.group), idle(&capture.after));
    let (mut opens, mut may_close) = (vec![no; slots.len()], vec![no; slots.len() + 1]);
    for at in (0..slots.len()).rev() {
        let is_last = b.bool(at + 1 == slots.len());
        group = advance(
            &capture.group_backwards,
            &group,
            may_close[at + 1],
            symbol(at),
        );
        after = advance(&capture.after_backwards, &after, is_last, symbol(at));
        may_close[at] = takes(b, capture.after_backwards.ends(), &after, no);
        let matches = takes(b, capture.group_backwards.ends(), &group, may_close[at]);
        opens[at] = b.and(b.bit(slots[at], MAY_OPEN), matches);
    }
    let goes_on = b.any(&[group, after].concat());
    b.forbid(
        fault::LONG_MATCH,
        &[b.bit(slots[0], IS_PAST_OPENING), goes_on],
    );

    let (mut group, mut has_opened, mut has_closed) = (idle(&capture.group), no, no);
    let of_slot = |at: usize| {
        let closes = b.and(
            may_close[at],
            takes(b, capture.group.ends(), &group, opens[at]),
        );
        group = advance(&capture.group, &group, opens[at], symbol(at));
        b.forbid(fault::AMBIGUOUS, &[opens[at], has_opened]);
        b.forbid(fault::AMBIGUOUS, &[closes, has_closed]);
        (has_opened, has_closed) = (b.xor(has_opened, opens[at]), b.xor(has_closed, closes));
        let is_part = b.xor(has_opened, has_closed);
        (is_part, b.only_if(is_part, symbol(at).byte))
    };
    (0..slots.len()).map(of_slot).collect()
}
