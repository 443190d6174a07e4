//! A search of a domain name, which a circuit has as its key: backwards, then a dot, then zeros.
//!
//! Read from its far end, a key is padding and then the name. So nothing needs to be shifted.

use std::collections::BTreeMap;

use zkmbc_ir::{Builder, Term};
use zkmbc_patterns::Pattern;

use super::{is_in, kinds_of, machine, takes};

/// Whether the pattern matches anywhere in the name, less its final dot.
pub fn in_name(b: &Builder, pattern: &Pattern, key: &[Term]) -> Term {
    b.stage("name search", || {
        let text = Vec::from_iter(key.iter().rev().skip(1).copied());
        // No name holds a zero, so a byte is the name's if the key goes on after it.
        let goes_on = |&after: &Term| b.not(b.eq(after, b.byte(0)));
        let inside = Vec::from_iter(key.iter().skip(1).rev().map(goes_on));
        let Some(machine) = pattern.machine() else {
            return unroll(b, pattern, &text, &inside);
        };
        let memory = vec![b.bool(false); pattern.flags()];
        machine::resume(b, machine, &memory, &text, inside, |_, _| Vec::new()).matches
    })
}

fn unroll(b: &Builder, pattern: &Pattern, text: &[Term], inside: &[Term]) -> Term {
    let nothing = [true, false, false, false].map(|it| b.bool(it));
    let (mut previous, mut active) = (nothing, vec![b.bool(false); pattern.states().len()]);
    let (looks_around, mut found) = (pattern.looks_around(), Vec::new());
    for (&byte, &is_inside) in text.iter().zip(inside) {
        let next = match looks_around {
            true => kinds_of(b, byte, is_inside),
            false => nothing,
        };
        let takes = |edges| takes(b, edges, &active, previous, next);
        // In the padding no state is active, so only a match of no bytes must be kept out of it.
        found.push(match pattern.ends().iter().any(|it| it.from.is_none()) {
            true => b.and(is_inside, takes(pattern.ends())),
            false => takes(pattern.ends()),
        });
        let mut flags = BTreeMap::new();
        let states = pattern.states().iter().map(|state| {
            let flag = flags.entry(&state.bytes).or_insert_with(|| {
                match state.bytes[0] || state.bytes[usize::from(b'.')] {
                    true => b.and(is_inside, is_in(b, byte, &state.bytes)),
                    false => is_in(b, byte, &state.bytes),
                }
            });
            b.and(*flag, takes(&state.edges))
        });
        (active, previous) = (states.collect(), next);
    }
    found.push(takes(b, pattern.ends(), &active, previous, nothing));
    b.any(&found)
}
