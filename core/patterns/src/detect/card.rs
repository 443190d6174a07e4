//! Payment card numbers, with the Luhn checksum.
//!
//! Any group of digits may start a number. So the sum runs over the whole text, its value at the
//! start of the last few groups is kept, and a number is valid if the sum is back at its start's.

use super::last_was;
use crate::machine::{ByteSet, Logic, Reader, Wire};

/// A sum modulo 10: modulo 5 as a power of x in GF(2)[x] / (x⁴ + x³ + x² + x + 1), then modulo 2.
const WIDTH: usize = 5;
const ZERO: usize = 1;

fn encoded(value: usize) -> usize {
    [1, 2, 4, 8, 15][value % 5] | (value % 2) << 4
}

/// Gives whether the text so far ends with a card's number.
pub(super) fn build(logic: &mut Logic, reader: &mut Reader, is_word: Wire) -> Wire {
    let digits = Vec::from_iter((b'0'..=b'9').map(|it| reader.reads(logic, ByteSet::of(&[it]))));
    let (is_digit, is_whole) = (logic.sum(&digits), !reader.breaks);
    let is_point = reader.reads(logic, ByteSet::of(b"."));
    let is_separator = reader.reads(logic, ByteSet::of(b" -"));

    // No number starts inside a word, or as the decimals of another.
    let after_digit = last_was(logic, reader, is_digit);
    let is_decimal = logic.all(&[after_digit, is_point, is_whole]);
    let blocks = logic.xor(is_word, is_decimal);
    let is_blocked = last_was(logic, reader, blocks);
    let is_blocked = logic.and(is_blocked, is_whole);
    let starts = logic.and(is_digit, !is_blocked);

    // By its number of digits, whether the text ends with a group.
    let mut length = vec![Wire::FALSE, last_was(logic, reader, starts)];
    for count in 2..=16 {
        length.push(logic.latch());
        let next = reader.advance(logic, length[count - 1], is_digit, length[count]);
        logic.set(length[count], next);
    }
    let [after_four, after_six] = [4, 6].map(|count| {
        let flag = logic.latch();
        let next = reader.advance(logic, length[count], is_separator, flag);
        logic.set(flag, next);
        logic.and(flag, is_whole)
    });

    // By the groups since: whether a number of 16 digits began, and whether a shorter one did.
    let (long, short, began_with_two) = (logic.latches(4), logic.latches(3), logic.latch());
    let later = [0, 1, 2].map(|it| logic.and(long[it], after_four));
    logic.set_if(starts, &long[1..], &later);
    let later = [
        digits[3],
        logic.and(short[0], after_four),
        logic.and(short[1], after_six),
    ];
    logic.set_if(starts, &short, &later);
    logic.set_if(starts, &[began_with_two], &[digits[2]]);
    let (first, second) = (logic.sum(&digits[3..=6]), logic.sum(&digits[2..=7]));
    let by_first = logic.choose(starts, first, long[0]);
    let by_second = logic.all(&[length[1], began_with_two, second, is_whole]);
    let next = logic.xor(by_first, by_second);
    logic.set(long[0], next);

    // Every group but the last has an even length, so a group's own count says what is doubled.
    let odd_lengths = Vec::from_iter(length.iter().copied().skip(1).step_by(2));
    let is_second = logic.sum(&odd_lengths);
    let is_second = logic.and(is_second, is_whole);
    let [plain, doubled] = [|it| it, |it| 2 * it % 10 + it / 5].map(|value: fn(usize) -> usize| {
        let cases = (0..10).map(|it| (digits[it], encoded(value(it)) ^ ZERO));
        let mut term = logic.select(&Vec::from_iter(cases), WIDTH);
        term[0] = !term[0];
        term
    });
    let (mut even, mut odd) = (Vec::new(), Vec::new());
    for (plain, doubled) in plain.into_iter().zip(doubled) {
        let chosen = logic.choose(is_second, plain, doubled);
        even.push(chosen);
        odd.push(logic.sum(&[plain, doubled, chosen]));
    }
    let (even, odd) = (sums(logic, &even, starts, 4), sums(logic, &odd, starts, 3));

    let unbroken = [
        logic.and(length[16], long[0]),
        logic.and(length[14], short[0]),
    ];
    let layouts = [
        (vec![logic.sum(&unbroken)], &even[0]),
        (vec![length[15], short[0]], &odd[0]),
        (vec![length[4], long[3]], &even[3]),
        (vec![length[4], short[2]], &even[2]),
        (vec![length[5], short[2]], &odd[2]),
    ];
    let valid = layouts.map(|(shape, agrees)| logic.all(&[&shape[..], agrees].concat()));
    logic.sum(&valid)
}

/// Adds `term` to a running sum. Gives, for the last groups, where it agrees with the sum at their start.
fn sums(logic: &mut Logic, term: &[Wire], starts: Wire, groups: usize) -> Vec<Vec<Wire>> {
    let mut sum = logic.latches(WIDTH);
    sum[0] = !sum[0];
    let mut product = multiply(logic, &sum[..4], &term[..4]);
    // x⁵ is 1, and x⁴ is the sum of the lower powers.
    product.resize(9, Wire::FALSE);
    for place in 0..4 {
        let next = logic.sum(&[product[place], product[place + 5], product[4]]);
        logic.set(sum[place], next);
    }
    let parity = logic.xor(sum[4], term[4]);
    logic.set(sum[4], parity);
    let mut newer = sum.clone();
    let group = |_| {
        let kept = logic.latches(WIDTH);
        logic.set_if(starts, &kept, &newer);
        newer = kept;
        logic.agreement(&sum, &newer)
    };
    (0..groups).map(group).collect()
}

/// Karatsuba's product of two polynomials, each of a power of two of coefficients.
fn multiply(logic: &mut Logic, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
    let half = a.len() / 2;
    if half == 0 {
        return vec![logic.and(a[0], b[0])];
    }
    let [a_sum, b_sum] =
        [a, b].map(|it| Vec::from_iter((0..half).map(|at| logic.xor(it[at], it[at + half]))));
    let low = multiply(logic, &a[..half], &b[..half]);
    let high = multiply(logic, &a[half..], &b[half..]);
    let middle = multiply(logic, &a_sum, &b_sum);
    let mut product = [&low[..], &[Wire::FALSE], &high].concat();
    for at in 0..middle.len() {
        product[at + half] = logic.sum(&[product[at + half], middle[at], low[at], high[at]]);
    }
    product
}
