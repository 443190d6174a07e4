//! Cuts a text into characters: single bytes, and the escapes of URLs, forms and JSON.

use std::collections::HashMap;

use super::{ByteSet, Character, Gate, Logic, Wire};

pub(super) const HEX: &[u8] = b"0123456789abcdefABCDEF";
/// What may follow a backslash, and what the two stand for (RFC 8259, section 7).
const SHORT_ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 8),
    (b'f', 12),
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
];

/// An escape is open for a byte at each of these places: after `%`, `\`, `\u`, `\u0`, `\u00`, and
/// the first of its last two digits. Then after each of the first three digits of a character beyond ASCII.
pub(super) const PLACES: usize = 9;
/// The bytes that open an escape, by place.
pub(super) const OPENERS: [u8; 2] = *b"%\\";
/// From a place, by one of some bytes, to a place.
pub(super) const MOVES: [(usize, &[u8], usize); 10] = [
    (0, HEX, 5),
    (1, b"u", 2),
    (2, b"0", 3),
    (3, b"0", 4),
    (4, b"01234567", 5),
    (2, b"123456789abcdefABCDEF", 6),
    (3, b"123456789abcdefABCDEF", 7),
    (6, HEX, 7),
    (4, b"89abcdefABCDEF", 8),
    (7, HEX, 8),
];
/// Those of them that lead to ASCII.
const ASCII_MOVES: usize = 5;

/// What one byte does to the reading.
pub(crate) struct Reader {
    pub decodes: bool,
    /// The byte itself.
    pub raw: Character,
    /// The character that ends with this byte, if one does.
    pub decoded: Character,
    /// An escape was open before this byte.
    pub is_open: Wire,
    /// No character ends here, and what waits for one goes on waiting.
    pub holds: Wire,
    /// The open escape proves to be none, so its bytes stand for themselves.
    pub breaks: Wire,
    /// By class and by whether it is of the raw byte.
    flags: HashMap<(ByteSet, bool), Wire>,
}

impl Reader {
    /// An escape of a character beyond ASCII is one byte over 127, and so no part of a word.
    pub fn new(logic: &mut Logic, decodes: bool) -> Self {
        Self::with(logic, decodes, &MOVES)
    }

    /// It leaves other escapes as they are, which is all one to a plain ASCII keyword.
    pub fn of_ascii(logic: &mut Logic) -> Self {
        Self::with(logic, true, &MOVES[..ASCII_MOVES])
    }

    fn with(logic: &mut Logic, decodes: bool, moves: &[(usize, &[u8], usize)]) -> Self {
        let raw = Character {
            bits: std::array::from_fn(|it| logic.gate(Gate::Bit(it as u8))),
            is_there: logic.gate(Gate::Inside),
        };
        let mut reader = Self {
            decodes,
            raw,
            decoded: raw,
            is_open: Wire::FALSE,
            holds: !raw.is_there,
            breaks: Wire::FALSE,
            flags: HashMap::new(),
        };
        if decodes {
            reader.decode(logic, moves);
        }
        reader
    }

    fn decode(&mut self, logic: &mut Logic, moves: &[(usize, &[u8], usize)]) {
        let (raw, outside) = (self.raw, !self.raw.is_there);
        let places = logic.latches(PLACES);
        let digit = raw.is_in(logic, ByteSet::of(&HEX[..10]));
        let letter = raw.is_in(logic, ByteSet::of(&HEX[10..]));
        let hex = logic.xor(digit, letter);
        let escaped = Character {
            is_there: logic.and(places[1], raw.is_there),
            ..raw
        };
        let shorts =
            SHORT_ESCAPES.map(|(byte, meant)| (escaped.is(logic, byte), usize::from(byte ^ meant)));
        let is_last = logic.xor(places[5], places[8]);
        let ends_in_hex = logic.and(is_last, hex);
        let ends = logic.sum(&[&shorts.map(|it| it.0)[..], &[ends_in_hex]].concat());

        let mut next = [Wire::FALSE; PLACES];
        let [percent, backslash] = OPENERS.map(|it| raw.is(logic, it));
        (next[0], next[1]) = (percent, logic.xor(backslash, shorts[1].0));
        for &(from, bytes, to) in moves {
            let fits = match bytes {
                HEX => hex,
                _ => raw.is_in(logic, ByteSet::of(bytes)),
            };
            let moves = logic.and(places[from], fits);
            next[to] = logic.xor(next[to], moves);
        }
        let kept = Vec::from_iter(places.iter().map(|&it| logic.and(it, outside)));
        for place in 0..PLACES {
            let value = logic.xor(next[place], kept[place]);
            logic.set(places[place], value);
        }
        let (opens, goes_on, is_kept) = (
            logic.sum(&next[..2]),
            logic.sum(&next[2..]),
            logic.sum(&kept),
        );
        self.is_open = logic.sum(&places);
        self.breaks = logic.sum(&[self.is_open, is_kept, goes_on, ends]);
        let waits = logic.sum(&[outside, opens, goes_on]);
        let reopens = logic.and(opens, self.breaks);
        self.holds = logic.xor(waits, reopens);

        // A letter's value is its low bits plus 9, which flips these.
        let flips = |logic: &mut Logic, is_letter| {
            let [first, second, ..] = raw.bits;
            let carries = [&[is_letter, first][..], &[is_letter, first, second]];
            let [one, two] = carries.map(|it| logic.all(it));
            [is_letter, one, two, is_letter]
        };
        let (high, own) = (logic.latches(4), flips(logic, letter));
        let value = Vec::from_iter((0..4).map(|it| logic.xor(raw.bits[it], own[it])));
        logic.set_if(raw.is_there, &high, &value);
        let ends_in_letter = logic.and(is_last, letter);
        let (low, changes) = (flips(logic, ends_in_letter), logic.select(&shorts, 8));
        self.decoded.is_there = !waits;
        self.decoded.bits = std::array::from_fn(|place| {
            let bit = match place {
                0..4 => logic.xor(raw.bits[place], low[place]),
                _ => logic.choose(ends_in_hex, high[place - 4], raw.bits[place]),
            };
            logic.xor(bit, changes[place])
        });
        let is_beyond_ascii = logic.and(places[8], hex);
        self.decoded.bits[7] = logic.any(&[self.decoded.bits[7], is_beyond_ascii]);
    }

    /// The bytes that, unescaped, can stand for a member: in a form, `+` is a space.
    pub fn spellings(&self, class: ByteSet) -> ByteSet {
        match self.decodes && class.has(b' ') {
            true => class.or(ByteSet::of(b"+")),
            false => class,
        }
    }

    /// Whether a character of the class ends here.
    pub fn reads(&mut self, logic: &mut Logic, class: ByteSet) -> Wire {
        self.flag(logic, class, false)
    }

    /// Whether this byte, taken for itself, is in the class.
    pub fn reads_raw(&mut self, logic: &mut Logic, class: ByteSet) -> Wire {
        self.flag(logic, class, true)
    }

    fn flag(&mut self, logic: &mut Logic, class: ByteSet, is_raw: bool) -> Wire {
        let takes_plus = self.spellings(class) != class;
        *self.flags.entry((class, is_raw)).or_insert_with(|| {
            let is_member = if is_raw { self.raw } else { self.decoded }.is_in(logic, class);
            let plus = takes_plus.then(|| self.raw.is(logic, b'+'));
            logic.xor(is_member, plus.unwrap_or(Wire::FALSE))
        })
    }

    /// The next value of a flag that `enters` sets, and that lasts until the next character.
    pub fn or_held(&self, logic: &mut Logic, enters: Wire, flag: Wire) -> Wire {
        let stays = logic.and(self.holds, flag);
        logic.xor(enters, stays)
    }

    /// The next value of a flag that follows `before` on a character that `fits`.
    ///
    /// The two flags must never be set together. Then Winograd's identity,
    /// `ab + cd = (a + d)(b + c) + ac + bd`, has no last two terms, and one AND does for both cases.
    pub fn advance(&self, logic: &mut Logic, before: Wire, fits: Wire, flag: Wire) -> Wire {
        let (left, right) = (logic.xor(fits, flag), logic.xor(before, self.holds));
        logic.all(&[left, right, !self.breaks])
    }
}
