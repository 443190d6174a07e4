//! AES-128 and AES-256 encryption (FIPS 197).

use std::array;
use std::sync::LazyLock;

use zkmbc_ir::{Builder, Target, Term};

pub const BLOCK_LEN: usize = 16;

/// Four bytes, top to bottom.
pub type Column = [Term; 4];
/// A state or a round key.
pub type Block = [Column; 4];

/// Section 4.2: multiplication in GF(2^8).
fn multiply(x: u8, y: u8) -> u8 {
    let double = |value: u8| (value << 1) ^ (0x1b * (value >> 7));
    (0..8)
        .rev()
        .fold(0, |product, bit| double(product) ^ (x * (y >> bit & 1)))
}

/// The inverse in GF(2^8), or zero for zero.
fn invert(x: u8) -> u8 {
    (1..=255).find(|&y| multiply(x, y) == 1).unwrap_or(0)
}

fn tabulate(function: impl Fn(u8) -> u8) -> Vec<u64> {
    (0..=255).map(|x| function(x).into()).collect()
}

static S_BOX: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let affine = |x: u8| (0..5).fold(0x63, |sum, turn| sum ^ x.rotate_left(turn));
    tabulate(|x| affine(invert(x)))
});

static FIFTHS: LazyLock<Vec<u64>> = LazyLock::new(|| tabulate(|x| multiply(x, invert(5))));

/// Section 5.1.1.
pub fn s_box(b: &Builder, byte: Term) -> Term {
    b.table(&S_BOX, 8, byte)
}

/// `2 * x + y` in GF(2^8).
fn double_and_add(b: &Builder, x: Term, y: Term) -> Term {
    let (top, zero) = (b.extract(x, 7, 7), b.bv(1, 0));
    let reduction = b.concat(&[zero, zero, zero, top, top, zero, top, zero]);
    b.bv_xor(b.bv_xor(b.rotl(x, 1), reduction), y)
}

/// MixColumns and then AddRoundKey (sections 5.1.3 and 5.1.4) on one column.
///
/// With `u[i] = a[i] + a[i+1]`, row `i` of MixColumns is `2 u[i] + a[i+1] + u[i+2]`. An xor
/// of three bits costs no more than one of two, so the key rides along in `u`.
pub fn mix_column(b: &Builder, column: Column, key: Column) -> Column {
    if b.target() == Target::Bits {
        // Every xor is free there, and the shares would only add to the work.
        let u: Column = array::from_fn(|i| b.bv_xor(column[i], column[(i + 1) % 4]));
        let rest = |i: usize| b.bv_xor(b.bv_xor(column[(i + 1) % 4], u[(i + 2) % 4]), key[i]);
        return array::from_fn(|i| double_and_add(b, u[i], rest(i)));
    }
    let share = key_shares(b, key);
    let u: Column =
        array::from_fn(|i| b.bv_xor(b.bv_xor(column[i], column[(i + 1) % 4]), share[i]));
    array::from_fn(|i| double_and_add(b, u[i], b.bv_xor(column[(i + 1) % 4], u[(i + 2) % 4])))
}

/// The `s` with `2 s[i] + s[i+2] = key[i]`. All blocks under one key share these terms.
fn key_shares(b: &Builder, key: Column) -> Column {
    let upper = [0, 1].map(|i| b.table(&FIFTHS, 8, double_and_add(b, key[i], key[i + 2])));
    let lower = [0, 1].map(|i| double_and_add(b, upper[i], key[i]));
    [upper[0], upper[1], lower[0], lower[1]]
}

/// Section 5.2: the key of round `round` from those before it. `earlier` is the last one for
/// AES-128, and the last two for AES-256.
pub fn next_round_key(b: &Builder, earlier: &[Block], round: usize) -> Block {
    let (last, rotates) = (
        earlier[earlier.len() - 1][3],
        round.is_multiple_of(earlier.len()),
    );
    let mut word: Column = array::from_fn(|i| s_box(b, last[(i + usize::from(rotates)) % 4]));
    if rotates {
        let round_constant = (1..round / earlier.len()).fold(1, |power, _| multiply(power, 2));
        word[0] = b.bv_xor(word[0], b.byte(round_constant));
    }
    earlier[0].map(|column| {
        word = add_columns(b, word, column);
        word
    })
}

/// The round keys of one key.
pub struct RoundKeys(Vec<Block>);

impl RoundKeys {
    /// `key` has 16 or 32 bytes.
    pub fn new(b: &Builder, key: &[Term]) -> Self {
        b.stage(stage(key.len() > BLOCK_LEN), || {
            let mut keys: Vec<_> = key.chunks(BLOCK_LEN).map(columns).collect();
            let given = keys.len();
            for round in given..=6 + 4 * given {
                keys.push(next_round_key(b, &keys[round - given..], round));
            }
            Self(keys)
        })
    }

    /// Section 5.1. Equal terms are shared, so counter blocks share most of two rounds.
    pub fn encrypt(&self, b: &Builder, block: &[Term]) -> Vec<Term> {
        b.stage(stage(self.0.len() > 11), || {
            let add = |state: Block, key: Block| -> Block {
                array::from_fn(|c| add_columns(b, state[c], key[c]))
            };
            let substitute_and_shift = |state: Block| -> Block {
                array::from_fn(|c| array::from_fn(|row| s_box(b, state[(c + row) % 4][row])))
            };
            let rounds = self.0.len() - 1;
            let mut state = add(columns(block), self.0[0]);
            for key in &self.0[1..rounds] {
                let shifted = substitute_and_shift(state);
                state = array::from_fn(|c| mix_column(b, shifted[c], key[c]));
            }
            add(substitute_and_shift(state), self.0[rounds]).concat()
        })
    }
}

fn stage(has_long_key: bool) -> &'static str {
    if has_long_key { "aes256" } else { "aes" }
}

fn add_columns(b: &Builder, left: Column, right: Column) -> Column {
    array::from_fn(|row| b.bv_xor(left[row], right[row]))
}

fn columns(bytes: &[Term]) -> Block {
    assert_eq!(bytes.len(), BLOCK_LEN);
    array::from_fn(|c| array::from_fn(|row| bytes[4 * c + row]))
}
