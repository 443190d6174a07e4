//! Byte strings, and moving through them by an amount that only the prover knows.

use ff::Field;
use zkmbc_ir::{Builder, Target, Term};
use zkmbc_r1cs::Scalar;
use zkmbc_statement::input::BYTES_PER_ELEMENT;

pub fn constant(b: &Builder, bytes: &[u8]) -> Vec<Term> {
    bytes.iter().map(|&byte| b.byte(byte)).collect()
}

/// The bytes of `word`, most significant first.
pub fn big_endian(b: &Builder, word: Term) -> Vec<Term> {
    (0..b.width(word) / 8)
        .rev()
        .map(|index| b.extract(word, 8 * index + 7, 8 * index))
        .collect()
}

/// The bytewise xor of two strings of one length.
pub fn xor(b: &Builder, left: &[Term], right: &[Term]) -> Vec<Term> {
    assert_eq!(left.len(), right.len());
    left.iter()
        .zip(right)
        .map(|(&x, &y)| b.bv_xor(x, y))
        .collect()
}

/// The circuit's twin of [`zkmbc_statement::input::pack`]. On bits, bytes stay as they are.
pub fn pack(b: &Builder, bytes: &[Term]) -> Vec<Term> {
    if b.target() == Target::Bits {
        return bytes.to_vec();
    }
    let number = |chunk: &[Term]| {
        let weights =
            std::iter::successors(Some(Scalar::ONE), |weight| Some(weight * Scalar::from(256)));
        let digits = chunk.iter().rev().zip(weights);
        let parts: Vec<_> = digits
            .map(|(&byte, weight)| b.field_mul(b.field(weight), b.to_field(byte)))
            .collect();
        b.field_sum(&parts)
    };
    bytes.chunks(BYTES_PER_ELEMENT).map(number).collect()
}

/// `count` items, of which item `i` is `items[i + amount]`, or zero past the end.
///
/// `items` are bit-vectors of one width; none at all stand for bytes.
pub fn shift_left(b: &Builder, items: &[Term], amount: Term, count: usize) -> Vec<Term> {
    let zero = zero_like(b, items);
    let (steps, too_far) = steps(b, amount, items.len());
    let mut current = items.to_vec();
    // Long steps go first, so that each later one has less left to move.
    for &(step, taken) in steps.iter().rev() {
        let at = |index: usize| current.get(index).copied().unwrap_or(zero);
        let reachable = current.len().min(count + step - 1);
        current = (0..reachable)
            .map(|i| b.ite(taken, at(i + step), at(i)))
            .collect();
    }
    current.resize(count, zero);
    current
        .into_iter()
        .map(|item| b.ite(too_far, zero, item))
        .collect()
}

/// `count` items, of which item `i` is `items[i - amount]`, or zero outside `items`.
pub fn shift_right(b: &Builder, items: &[Term], amount: Term, count: usize) -> Vec<Term> {
    let zero = zero_like(b, items);
    let (steps, too_far) = steps(b, amount, count);
    let mut current: Vec<_> = items
        .iter()
        .take(count)
        .map(|&item| b.ite(too_far, zero, item))
        .collect();
    for (step, taken) in steps {
        let at = |index: Option<usize>| index.and_then(|i| current.get(i)).copied().unwrap_or(zero);
        let reachable = count.min(current.len() + step);
        current = (0..reachable)
            .map(|i| b.ite(taken, at(i.checked_sub(step)), at(Some(i))))
            .collect();
    }
    current.resize(count, zero);
    current
}

/// `items[index]`, or zero past the end.
pub fn select(b: &Builder, items: &[Term], index: Term) -> Term {
    shift_left(b, items, index, 1)[0]
}

/// `count` booleans, of which number `i` is `i == index`.
pub fn one_hot(b: &Builder, index: Term, count: usize) -> Vec<Term> {
    let Some((high, low, columns)) = split(b, index, count) else {
        let equals = |i: usize| match i.checked_shr(b.width(index)) {
            Some(1..) => b.bool(false),
            _ => b.eq(index, b.bv(b.width(index), i as u64)),
        };
        return (0..count).map(equals).collect();
    };
    let (row, column) = (
        one_hot(b, high, count.div_ceil(columns)),
        one_hot(b, low, columns),
    );
    (0..count)
        .map(|i| b.and(row[i / columns], column[i % columns]))
        .collect()
}

/// `count` booleans, of which number `i` is `i < length`.
pub fn prefix_mask(b: &Builder, length: Term, count: usize) -> Vec<Term> {
    let Some((high, low, columns)) = split(b, length, count) else {
        let nonzero = b.not(b.eq(length, b.bv(b.width(length), 0)));
        return (0..count)
            .map(|i| if i == 0 { nonzero } else { b.bool(false) })
            .collect();
    };
    let whole_row = prefix_mask(b, high, count.div_ceil(columns));
    let in_last_row = prefix_mask(b, low, columns);
    let begun = |row: usize| {
        row.checked_sub(1)
            .map_or(b.bool(true), |above| whole_row[above])
    };
    (0..count)
        .map(|i| {
            b.ite(
                in_last_row[i % columns],
                begun(i / columns),
                whole_row[i / columns],
            )
        })
        .collect()
}

/// Reads `position` as row and column of a square of `count` cells, and gives the row length.
/// Decoding the two halves apart leaves one operation for each cell.
fn split(b: &Builder, position: Term, count: usize) -> Option<(Term, Term, usize)> {
    let width = b.width(position);
    (width > 1 && count > 1).then(|| {
        let low = (count.ilog2() / 2).clamp(1, width - 1);
        (
            b.extract(position, width - 1, low),
            b.extract(position, low - 1, 0),
            1 << low,
        )
    })
}

/// The powers of two below `limit` with their bits in `amount`, and whether a higher bit is set.
fn steps(b: &Builder, amount: Term, limit: usize) -> (Vec<(usize, Term)>, Term) {
    let bits: Vec<_> = (0..b.width(amount))
        .map(|index| b.bit(amount, index))
        .collect();
    let useful = (limit.next_power_of_two().ilog2() as usize).min(bits.len());
    let steps = (0..useful).map(|index| (1 << index, bits[index])).collect();
    (steps, b.any(&bits[useful..]))
}

fn zero_like(b: &Builder, items: &[Term]) -> Term {
    b.bv(items.first().map_or(8, |&item| b.width(item)), 0)
}
