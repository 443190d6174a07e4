//! Which positions can be reached by taking an escape's bytes for themselves.
//!
//! While an escape is open, each position's flag waits for the character that it may become. The
//! few positions that its bytes can reach have a second flag, a *shadow*, which reads on.

use super::positions::Position;
use super::reader::{HEX, MOVES, OPENERS, PLACES};
use super::{ByteSet, Reader};

pub(super) struct Readings {
    pub has_shadow: Vec<bool>,
    /// The byte that ends or breaks an escape can lead to it, in the raw reading.
    pub is_joined: Vec<bool>,
    /// It can be active by an escape's last byte, while others are by the escape's character.
    pub is_mixed: Vec<bool>,
    /// The bytes that make it active.
    pub spellings: Vec<ByteSet>,
}

impl Readings {
    pub fn of(positions: &[Position], reader: &Reader) -> Self {
        let mut places = vec![[false; PLACES]; positions.len()];
        if reader.decodes {
            for (own, position) in places.iter_mut().zip(positions) {
                own[..2].copy_from_slice(&OPENERS.map(|it| position.class.has(it)));
            }
            // No move leads to the place of an earlier one.
            for (from, bytes, to) in MOVES {
                let bytes = ByteSet::of(bytes);
                for (index, it) in positions.iter().enumerate() {
                    let is_reached = it.starts || it.from.iter().any(|&it| places[it][from]);
                    places[index][to] |= is_reached && it.class.meets(bytes);
                }
            }
        }
        let has_shadow = Vec::from_iter(places.iter().map(|it| it.contains(&true)));
        // The other last bytes of escapes stand for themselves.
        let last = ByteSet::of(HEX).or(ByteSet::of(b"nrt"));
        let is_joined = Vec::from_iter(positions.iter().map(|it| {
            reader.decodes && it.starts && it.class.meets(last)
                || it.from.iter().any(|&it| has_shadow[it])
        }));
        let is_mixed = |(it, is_joined): (&Position, &bool)| *is_joined && it.class.meets(last);
        Self {
            is_mixed: positions.iter().zip(&is_joined).map(is_mixed).collect(),
            spellings: (positions.iter().map(|it| reader.spellings(it.class))).collect(),
            has_shadow,
            is_joined,
        }
    }

    /// Whether two positions are never active together. False if in doubt.
    pub fn exclude(&self, a: usize, b: usize) -> bool {
        self.spellings[a].and(self.spellings[b]) == ByteSet::NONE
            && !(self.is_mixed[a] || self.is_mixed[b])
    }
}
