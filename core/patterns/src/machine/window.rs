//! The last characters of a text, with the raw bytes at which a match could start among them.

use super::{Logic, Reader, Wire};

/// Each list has the newest character first.
pub(super) struct Window {
    /// Decoded, with a `+` as a space.
    pub characters: Vec<Vec<Wire>>,
    /// Whether an unfinished escape lies before it.
    pub gaps: Vec<Wire>,
    /// The byte before its first.
    pub before: Vec<Vec<Wire>>,
    /// The byte before its last, and its last.
    pub ends: [Vec<Vec<Wire>>; 2],
}

impl Window {
    pub fn new(logic: &mut Logic, reader: &Reader, length: usize) -> Self {
        let (raw, arrives) = (reader.raw, reader.decoded.is_there);
        let previous = logic.latches(8);
        logic.set_if(raw.is_there, &previous, &raw.bits);
        // A gap and the byte before, as they are for this byte, and as they were for the open escape.
        let (now, held) = ([&[reader.breaks], &previous[..]].concat(), logic.latches(9));
        let is_within = logic.and(reader.is_open, !reader.breaks);
        let opens = logic.all(&[raw.is_there, !arrives, !is_within]);
        logic.set_if(opens, &held, &now);
        let start = Vec::from_iter((0..9).map(|it| logic.choose(is_within, held[it], now[it])));

        let is_plus = raw.is(logic, b'+');
        let changes = logic.select(&[(is_plus, usize::from(b'+' ^ b' '))], 8);
        let character =
            Vec::from_iter((0..8).map(|it| logic.xor(reader.decoded.bits[it], changes[it])));
        let mut queue = |newest: &[Wire], length| {
            let mut newer = newest.to_vec();
            let place = |_| {
                let kept = logic.latches(newer.len());
                logic.set_if(arrives, &kept, &newer);
                newer.clone_from(&kept);
                kept
            };
            Vec::from_iter((0..length).map(place))
        };
        Self {
            characters: queue(&character, length),
            gaps: queue(&start[..1], length - 1).concat(),
            before: queue(&start[1..], length - 1),
            ends: [queue(&previous, length - 1), queue(&raw.bits, length - 1)],
        }
    }
}
