//! Arithmetic modulo 97, on words of 7 bits with the lowest first.

use crate::machine::{Logic, Wire};

pub(super) const MODULUS: usize = 97;
pub(super) const WIDTH: usize = 7;

/// With one more bit than its operands.
fn add_whole(logic: &mut Logic, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
    let (mut sum, mut carry) = (Vec::new(), Wire::FALSE);
    for (&a, &b) in a.iter().zip(b) {
        let differ = logic.xor(a, b);
        sum.push(logic.xor(differ, carry));
        carry = logic.choose(differ, carry, a);
    }
    sum.push(carry);
    sum
}

pub(super) fn add(logic: &mut Logic, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
    let sum = add_whole(logic, a, b);
    let minus = logic.select(&[(Wire::TRUE, 256 - MODULUS)], WIDTH + 1);
    let less = add_whole(logic, &sum, &minus);
    (0..WIDTH)
        .map(|it| logic.choose(less[WIDTH + 1], less[it], sum[it]))
        .collect()
}

/// `word * factor + offset`, as two summands: one from a table of each half of the word.
pub(super) fn scaled(
    logic: &mut Logic,
    word: &[Wire],
    factor: usize,
    offset: usize,
) -> [Vec<Wire>; 2] {
    [(&word[..4], factor, offset), (&word[4..], 16 * factor, 0)].map(|(half, factor, offset)| {
        let case = |it| (logic.equals(half, it), (it * factor + offset) % MODULUS);
        let cases = Vec::from_iter((0..1 << half.len()).map(case));
        logic.select(&cases, WIDTH)
    })
}
