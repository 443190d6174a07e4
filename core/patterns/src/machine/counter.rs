//! The gates of a run. Its counter is a linear feedback shift register, so counting takes only xors.

use super::runs::Attempts;
use super::{Logic, Reader, Wire};

/// For each width from 4, the bits whose xor is shifted in. They give the longest period.
const TAPS: [usize; 9] = [0xc, 0x14, 0x30, 0x60, 0xb8, 0x110, 0x240, 0x500, 0xe08];

pub(super) struct Counter {
    attempts: Attempts,
    /// Zero while no attempt is in the run.
    register: Vec<Wire>,
    is_idle: Wire,
    is_full: Wire,
    /// Where all attempts matter: for each of the last characters, whether one entered there.
    entries: Vec<Wire>,
    /// Whether an attempt may leave the run.
    pub is_active: Wire,
}

impl Counter {
    pub fn new(logic: &mut Logic, length: usize, attempts: Attempts) -> Self {
        let width = length.ilog2() as usize + 1;
        let shifted = |it: usize, _| {
            (it << 1 | (it & TAPS[width - 4]).count_ones() as usize & 1) % (1 << width)
        };
        let register = logic.latches(width);
        let is_idle = logic.equals(&register, 0);
        let is_full = logic.equals(&register, (1..length).fold(1, shifted));
        let entries = logic.latches(if attempts == Attempts::All { length } else { 0 });
        Self {
            is_active: match attempts {
                Attempts::First => is_full,
                Attempts::Last => !is_idle,
                Attempts::All => logic.and(is_full, entries[length - 1]),
            },
            attempts,
            register,
            is_idle,
            is_full,
            entries,
        }
    }

    /// `before` is whether the run can be entered, and `fits` whether a character of its class is read.
    pub fn connect(&self, logic: &mut Logic, reader: &Reader, before: Wire, fits: Wire) {
        let fits = logic.and(fits, !reader.breaks);
        let (enters, counts, stays) = match self.attempts {
            Attempts::First => (vec![before, self.is_idle], Wire::TRUE, Wire::FALSE),
            Attempts::Last => (vec![before], !before, Wire::FALSE),
            // It counts the characters of the class in a row, and stops when they fill the run.
            Attempts::All => (vec![self.is_idle], Wire::TRUE, self.is_full),
        };
        let enters = logic.all(&[&enters[..], &[fits]].concat());
        let counts = logic.all(&[fits, counts, !self.is_full]);
        let stays = logic.and(fits, stays);
        let stays = logic.xor(stays, reader.holds);
        let width = self.register.len();
        let taps = (0..width).filter(|it| TAPS[width - 4] >> it & 1 == 1);
        let feedback = logic.sum(&Vec::from_iter(taps.map(|it| self.register[it])));
        for (place, &bit) in self.register.iter().enumerate() {
            let (below, start) = match place {
                0 => (feedback, enters),
                _ => (self.register[place - 1], Wire::FALSE),
            };
            let parts = [logic.and(counts, below), logic.and(stays, bit), start];
            let next = logic.sum(&parts);
            logic.set(bit, next);
        }
        let shifted = [&[before], &self.entries[..]].concat();
        logic.set_if(!reader.holds, &self.entries, &shifted);
    }
}

#[cfg(test)]
mod tests {
    use super::TAPS;

    #[test]
    fn no_register_repeats_a_value_early() {
        for (width, taps) in (4..).zip(TAPS) {
            let shifted =
                |it: &usize| Some((it << 1 | (it & taps).count_ones() as usize & 1) % (1 << width));
            let mut values = std::iter::successors(Some(1), shifted).take(1 << width);
            assert_eq!(
                values.by_ref().skip(1).position(|it| it == 1),
                Some((1 << width) - 2)
            );
        }
    }
}
