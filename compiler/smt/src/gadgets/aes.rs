//! AES-128 and AES-256, from FIPS 197.

use std::array;

use zkmbc_gadgets::aes::{self, Block, Column, RoundKeys};
use zkmbc_ir::{Builder, Term};

use super::{is, number, octets};
use crate::contract::{Contract, Gadget};

pub(super) fn gadgets() -> Vec<Gadget> {
    let [mix, mix_on_bits] = Gadget::new("aes/mix columns and add round key", "aes", mix_column)
        .also_in("aes256")
        .in_each_form();
    let s_box = Gadget::new("aes/s-box", "aes", s_box).also_in("aes256");
    let mut gadgets = vec![s_box.shared(), mix, mix_on_bits];
    for (stage, nk) in [("aes", 4), ("aes256", 8)] {
        let schedule = Gadget::new(format!("{stage}/key schedule"), stage, move |b| {
            key_schedule(b, nk)
        });
        gadgets.push(schedule.shared());
        let cipher = Gadget::new(format!("{stage}/cipher"), stage, move |b| cipher(b, nk));
        gadgets.extend(cipher.abstracting(stage).in_each_form());
    }
    gadgets
}

/// Section 4.2: the product of two polynomials, modulo x^8 + x^4 + x^3 + x + 1.
fn multiply(b: &Builder, x: Term, y: Term) -> Term {
    let plus_if = |condition, sum, term| b.bv_xor(sum, b.ite(condition, term, b.bv(16, 0)));
    let product = (0..8).fold(b.bv(16, 0), |sum, i| {
        plus_if(b.bit(y, i), sum, b.shl(b.zext(x, 16), i))
    });
    let reduced = (8..15).rev().fold(product, |rest, i| {
        plus_if(b.bit(rest, i), rest, b.bv(16, 0x11b << (i - 8)))
    });
    b.extract(reduced, 7, 0)
}

/// Section 5.1.1. That x^254 is the inverse is part of the claim.
fn s_box(b: &Builder) -> Contract {
    let x = number(b, "x", 8);
    let actual = aes::s_box(b, x);
    let power_127 = (0..6).fold(x, |power, _| multiply(b, multiply(b, power, power), x));
    let inverse = multiply(b, power_127, power_127);
    let inverts = b.ite(
        is(b, x, 0),
        is(b, inverse, 0),
        is(b, multiply(b, x, inverse), 1),
    );
    let affine = |i: u32| {
        let taps = [0, 4, 5, 6, 7].map(|offset| b.bit(inverse, (i + offset) % 8));
        b.from_bool(
            taps.into_iter()
                .fold(b.bool(0x63 >> i & 1 == 1), |sum, tap| b.xor(sum, tap)),
        )
    };
    let expected = b.concat(&[7, 6, 5, 4, 3, 2, 1, 0].map(affine));
    Contract::property(b, b.and(inverts, b.eq(actual, expected)))
}

fn block_of(bytes: &[Term]) -> Block {
    array::from_fn(|column| array::from_fn(|row| bytes[row + 4 * column]))
}

fn add(b: &Builder, x: Column, y: Column) -> Column {
    array::from_fn(|row| b.bv_xor(x[row], y[row]))
}

/// Sections 5.1.3 and 5.1.4.
fn mix_column(b: &Builder) -> Contract {
    let [column, key, ..] = block_of(&octets(b, "column and key", 16));
    let actual = aes::mix_column(b, column, key);
    let mixed = [[2, 3, 1, 1], [1, 2, 3, 1], [1, 1, 2, 3], [3, 1, 1, 2]].map(|row| {
        (0..4).fold(b.byte(0), |sum, i| {
            b.bv_xor(sum, multiply(b, column[i], b.byte(row[i])))
        })
    });
    Contract::function(b, &actual, &add(b, mixed, key))
}

/// Section 5.2, for a key of `nk` words: the step of each round, from any words before it.
fn key_schedule(b: &Builder, nk: usize) -> Contract {
    const RCON: [u8; 10] = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];
    let earlier: Vec<_> = octets(b, "key", 4 * nk).chunks(16).map(block_of).collect();
    let (mut actual, mut expected) = (Vec::new(), Vec::new());
    for round in nk / 4..=nk + 6 {
        actual.extend(aes::next_round_key(b, &earlier, round).concat());
        let mut w = earlier.concat();
        for i in 4 * round..4 * round + 4 {
            let mut temp = w[w.len() - 1];
            if i % nk == 0 {
                temp.rotate_left(1);
                temp = add(
                    b,
                    temp.map(|byte| aes::s_box(b, byte)),
                    [RCON[i / nk - 1], 0, 0, 0].map(|byte| b.byte(byte)),
                );
            } else if nk > 6 && i % nk == 4 {
                temp = temp.map(|byte| aes::s_box(b, byte));
            }
            w.push(add(b, w[w.len() - nk], temp));
        }
        expected.extend(w[nk..].concat());
    }
    Contract::function(b, &actual, &expected)
}

/// Section 5.1.
fn cipher(b: &Builder, nk: usize) -> Contract {
    let (key, input) = (octets(b, "key", 4 * nk), octets(b, "input", 16));
    let actual = RoundKeys::new(b, &key).encrypt(b, &input);

    let mut keys: Vec<_> = key.chunks(16).map(block_of).collect();
    let mut state: Block = array::from_fn(|c| add(b, block_of(&input)[c], keys[0][c]));
    for round in 1..=nk + 6 {
        if round == keys.len() {
            keys.push(aes::next_round_key(b, &keys[round - nk / 4..], round));
        }
        let substituted = state.map(|column| column.map(|byte| aes::s_box(b, byte)));
        let shifted: Block = array::from_fn(|c| array::from_fn(|r| substituted[(c + r) % 4][r]));
        state = array::from_fn(|c| match round == nk + 6 {
            true => add(b, shifted[c], keys[round][c]),
            false => aes::mix_column(b, shifted[c], keys[round][c]),
        });
    }
    Contract::function(b, &actual, &state.concat())
}
