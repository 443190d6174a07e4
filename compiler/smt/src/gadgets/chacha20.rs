//! ChaCha20, from RFC 8439.

use zkmbc_gadgets::chacha20;
use zkmbc_ir::{Builder, Term};

use super::{number, octets, octets_of, words};
use crate::contract::{Contract, Gadget};

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::new("chacha20/quarter round", "chacha20", quarter_round).shared(),
        Gadget::new("chacha20/block", "chacha20", block)
            .abstracting("chacha20")
            .shared(),
    ]
}

/// Section 2.1.
fn quarter_round(ir: &Builder) -> Contract {
    let state @ [a, b, c, d] = words(ir, "state", 32);
    let actual = chacha20::quarter_round(ir, state);
    let roll = |x, n| ir.bv_or(ir.shl(x, n), ir.shr(x, 32 - n));
    let a = ir.add(a, b);
    let d = roll(ir.bv_xor(d, a), 16);
    let c = ir.add(c, d);
    let b = roll(ir.bv_xor(b, c), 12);
    let a = ir.add(a, b);
    let d = roll(ir.bv_xor(d, a), 8);
    let c = ir.add(c, d);
    let b = roll(ir.bv_xor(b, c), 7);
    Contract::function(ir, &actual, &[a, b, c, d])
}

/// Section 2.3.
fn block(b: &Builder) -> Contract {
    let (key, counter, nonce) = (
        octets(b, "key", 32),
        number(b, "counter", 32),
        octets(b, "nonce", 12),
    );
    let actual = chacha20::block(b, &key, counter, &nonce);

    let little_endian = |bytes: &[Term]| b.concat(&bytes.iter().rev().copied().collect::<Vec<_>>());
    let mut initial = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574]
        .map(|word| b.bv(32, word))
        .to_vec();
    initial.extend(key.chunks(4).map(little_endian));
    initial.push(counter);
    initial.extend(nonce.chunks(4).map(little_endian));
    let mut state = initial.clone();
    for round in 0..20 {
        for column in 0..4 {
            // Odd rounds go along the diagonals.
            let places = [0, 1, 2, 3].map(|row| 4 * row + (column + row * (round % 2)) % 4);
            let mixed = chacha20::quarter_round(b, places.map(|place| state[place]));
            (0..4).for_each(|row| state[places[row]] = mixed[row]);
        }
    }
    let serialised =
        (0..16).flat_map(|i| octets_of(b, b.add(state[i], initial[i])).into_iter().rev());
    Contract::function(b, &actual, &serialised.collect::<Vec<_>>())
}
