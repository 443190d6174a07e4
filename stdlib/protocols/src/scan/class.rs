//! Classes of bytes, enforced by forbidding a few bit patterns at one constraint each.

use std::cmp::Reverse;

use zkmbc_parsers::Malformed;

use super::{Flags, Scan};

/// The bytes whose bits in `mask` are those of `value`.
#[derive(Clone, Copy)]
struct Pattern {
    mask: u8,
    value: u8,
}

impl Pattern {
    fn holds(self, byte: u8) -> bool {
        byte & self.mask == self.value
    }
}

impl Scan<'_> {
    /// Wherever a flag is set, the byte must be `allowed`. One that is not `possible` may pass
    /// or not, whichever is cheaper: another guard must deny it.
    pub fn class(
        &self,
        guard: Malformed,
        flags: &Flags,
        possible: fn(&u8) -> bool,
        allowed: fn(u8) -> bool,
    ) {
        let (good, bad): (Vec<_>, Vec<_>) =
            (0..=255).filter(possible).partition(|&byte| allowed(byte));
        for Pattern { mask, value } in cover(bad, &good) {
            self.forbid(guard, flags, |at| self.bits(at, mask, value));
        }
    }
}

/// Patterns that together hold every bad byte and no good one, chosen greedily.
fn cover(mut bad: Vec<u8>, good: &[u8]) -> Vec<Pattern> {
    let mut chosen = Vec::new();
    while let Some(&first) = bad.first() {
        let whole_byte = Pattern {
            mask: 0xff,
            value: first,
        };
        let best = (0..=255)
            .map(|mask| Pattern {
                mask,
                value: first & mask,
            })
            .filter(|pattern| !good.iter().any(|&byte| pattern.holds(byte)))
            .max_by_key(|pattern| {
                let covered = bad.iter().filter(|&&byte| pattern.holds(byte)).count();
                (covered, Reverse(pattern.mask.count_ones()))
            })
            .unwrap_or(whole_byte);
        bad.retain(|&byte| !best.holds(byte));
        chosen.push(best);
    }
    chosen
}
