//! Shifts, selection and masks, by what they give for each amount in turn.

use zkmbc_gadgets::bytes;
use zkmbc_ir::{Builder, Term};

use super::{every, is, number, octets, packed, same};
use crate::contract::{Contract, Gadget};

type Shift = fn(&Builder, &[Term], Term, usize) -> Vec<Term>;

pub(super) fn gadgets() -> Vec<Gadget> {
    let mut gadgets = vec![Gadget::new("bytes/pack", "inputs", pack)];
    for (length, count) in [(1, 1), (32, 32), (40, 19), (19, 40)] {
        let name = |side| format!("bytes/shift {side}, {length} to {count} bytes");
        gadgets.push(
            Gadget::new(name("left"), "inputs", move |b| {
                shift(b, bytes::shift_left, 16, length, count, usize::checked_add)
            })
            .shared(),
        );
        gadgets.push(
            Gadget::new(name("right"), "inputs", move |b| {
                shift(b, bytes::shift_right, 16, length, count, usize::checked_sub)
            })
            .shared(),
        );
    }
    gadgets
}

/// Output `i` is input `source(i, amount)`, or zero if there is none, for every amount of `width` bits.
pub(super) fn shift(
    b: &Builder,
    gadget: Shift,
    width: u32,
    length: usize,
    count: usize,
    source: fn(usize, usize) -> Option<usize>,
) -> Contract {
    let (items, amount) = (octets(b, "items", length), number(b, "amount", width));
    let actual = gadget(b, &items, amount, count);
    let shifted_by = |by: usize| {
        let item = |i| {
            source(i, by)
                .and_then(|from| items.get(from))
                .copied()
                .unwrap_or(b.byte(0))
        };
        same(b, &actual, &(0..count).map(item).collect::<Vec<_>>())
    };
    let far = length.max(count);
    let near = every(
        b,
        (0..far).map(|by| b.implies(is(b, amount, by), shifted_by(by))),
    );
    Contract::property(
        b,
        b.ite(
            b.ult(amount, b.bv(width, far as u64)),
            near,
            shifted_by(far),
        ),
    )
}

/// `one_hot`, `prefix_mask` and `select`, for every 16-bit position.
pub(super) fn positions(b: &Builder, count: usize) -> Contract {
    let (items, position) = (octets(b, "items", count), number(b, "position", 16));
    let actual = [
        bytes::one_hot(b, position, count),
        bytes::prefix_mask(b, position, count),
        vec![bytes::select(b, &items, position)],
    ];
    let here = (0..count).map(|i| is(b, position, i));
    let before = (0..count).map(|i| b.ult(b.bv(16, i as u64), position));
    let selected = (0..count).fold(b.byte(0), |other, i| {
        b.ite(is(b, position, i), items[i], other)
    });
    Contract::function(
        b,
        &actual.concat(),
        &here.chain(before).chain([selected]).collect::<Vec<_>>(),
    )
}

fn pack(b: &Builder) -> Contract {
    let items = octets(b, "bytes", 70);
    Contract::function(b, &bytes::pack(b, &items), &packed(b, &items))
}
