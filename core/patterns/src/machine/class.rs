//! Tests a byte against classes.
//!
//! A byte is four digits of two bits. Every function of a digit is an xor of its bits and their
//! product, so one AND tests a box of values, and a class is the xor of a few boxes.

use super::{ByteSet, Logic, Wire};

#[derive(Clone, Copy)]
pub(crate) struct Character {
    pub bits: [Wire; 8],
    /// If false, it is in no class.
    pub is_there: Wire,
}

/// The values that each digit may have, from the top digit down.
type Values = Vec<[bool; 4]>;

fn boxes(members: &[bool]) -> Vec<Values> {
    if let [is_member] = members {
        return Vec::from_iter(is_member.then(Vec::new));
    }
    let quarters = Vec::from_iter(members.chunks(members.len() / 4));
    let mut all = Vec::new();
    for (index, quarter) in quarters.iter().enumerate() {
        if !quarters[..index].contains(quarter) {
            let values = std::array::from_fn(|it| quarters[it] == *quarter);
            let below = boxes(quarter).into_iter();
            all.extend(below.map(|rest| [vec![values], rest].concat()));
        }
    }
    all
}

impl Character {
    pub fn is_in(&self, logic: &mut Logic, class: ByteSet) -> Wire {
        let [inner, outer] = [true, false]
            .map(|side| boxes(&Vec::from_iter((0..=255).map(|it| class.has(it) == side))));
        let (fewer, rest) = match outer.len() < inner.len() {
            true => (outer, self.is_there),
            false => (inner, Wire::FALSE),
        };
        fewer.iter().fold(rest, |sum, values| {
            let digit = |(place, values)| self.digit_is(logic, place, values);
            let digits = Vec::from_iter([3, 2, 1, 0].into_iter().zip(values).map(digit));
            let is_in_box = logic.all(&digits);
            logic.xor(sum, is_in_box)
        })
    }

    pub fn is(&self, logic: &mut Logic, byte: u8) -> Wire {
        self.is_in(logic, ByteSet::of(&[byte]))
    }

    fn digit_is(&self, logic: &mut Logic, place: usize, values: &[bool; 4]) -> Wire {
        let [low, high] = [0, 1].map(|it| self.bits[2 * place + it]);
        let gate = if place == 3 {
            self.is_there
        } else {
            Wire::TRUE
        };
        let [a, b, c, d] = *values;
        let terms = [
            (a, vec![gate]),
            (a ^ b, vec![gate, low]),
            (a ^ c, vec![gate, high]),
            (a ^ b ^ c ^ d, vec![gate, low, high]),
        ];
        let terms = Vec::from_iter(terms.iter().filter(|it| it.0).map(|it| logic.all(&it.1)));
        logic.sum(&terms)
    }
}
