//! International bank account numbers, with their country's length and the checksum of ISO 13616.
//!
//! One candidate is followed at a time. It starts with a word, and is dropped when it stops fitting.

use super::last_was;
use super::modular::{self, MODULUS, WIDTH};
use crate::machine::{ByteSet, Logic, Reader, Wire};

/// Each country's code, and the length of its numbers.
const COUNTRIES: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 \
    CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 \
    HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 \
    MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 \
    SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30";
/// The first four characters make six digits, which the checksum takes last. This undoes 10⁶.
const INVERSE: usize = 18;
const _: () = assert!(1_000_000 * INVERSE % MODULUS == 1);

/// Gives whether the text so far ends with an IBAN.
pub(super) fn build(logic: &mut Logic, reader: &mut Reader, is_word: Wire) -> Wire {
    let mut read = |it: u8| reader.reads(logic, ByteSet::of(&[it]));
    let digits = Vec::from_iter((b'0'..=b'9').map(&mut read));
    let letters = Vec::from_iter((b'A'..=b'Z').map(&mut read));
    let is_space = read(b' ');
    let (is_digit, is_letter) = (logic.sum(&digits), logic.sum(&letters));
    let (is_symbol, is_whole) = (logic.xor(is_digit, is_letter), !reader.breaks);
    let cases = Vec::from_iter(digits.iter().chain(&letters).copied().zip(0..));
    let value = logic.select(&cases, WIDTH);

    let (initial, left) = (logic.latches(5), logic.latches(5));
    let country = |it: &str| {
        let [first, second] = [0, 1].map(|at| usize::from(it.as_bytes()[at] - b'A'));
        let is_first = logic.equals(&initial, (first + 10) % 32);
        let length: usize = it[2..].parse().expect("the table has lengths");
        (logic.and(is_first, letters[second]), length - 2)
    };
    let countries = Vec::from_iter(COUNTRIES.split_whitespace().map(country));
    let is_country = logic.sum(&Vec::from_iter(countries.iter().map(|it| it.0)));
    let none_left = logic.equals(&left, 0);

    // After 1, 2 and 3 characters; after 0 to 3 more than a multiple of four; after a space.
    let (head, body, spaced) = (logic.latches(3), logic.latches(4), logic.latch());
    let may_go_on = logic.and(is_whole, !none_left);
    let mut take = |flag, fits, allowed| logic.all(&[flag, fits, allowed]);
    let second = take(head[0], is_country, is_whole);
    let third = take(head[1], is_digit, is_whole);
    let fourth = take(head[2], is_digit, is_whole);
    let more = [0, 1, 2, 3].map(|it| take(body[it], is_symbol, may_go_on));
    let pauses = take(body[0], is_space, may_go_on);
    let resumes = take(spaced, is_symbol, is_whole);
    let after_word = last_was(logic, reader, is_word);
    let after_word = logic.and(after_word, is_whole);
    let starts = logic.all(&[is_letter, !after_word, !resumes]);
    let steps = [
        (head[0], starts),
        (head[1], second),
        (head[2], third),
        (body[0], logic.xor(fourth, more[3])),
        (body[1], logic.xor(more[0], resumes)),
        (body[2], more[1]),
        (body[3], more[2]),
        (spaced, pauses),
    ];
    for (flag, enters) in steps {
        let next = reader.or_held(logic, enters, flag);
        logic.set(flag, next);
    }
    logic.set_if(starts, &initial, &value);
    let (lengths, mut borrow) = (logic.select(&countries, left.len()), is_symbol);
    for (&bit, length) in left.iter().zip(lengths) {
        let less = logic.xor(bit, borrow);
        let next = logic.choose(second, length, less);
        logic.set(bit, next);
        borrow = logic.and(borrow, !bit);
    }

    // The remainder of the head, and then of the rest, which must come to what the head calls for.
    let (remainder, wanted) = (logic.latches(WIDTH), logic.latches(WIDTH));
    let leaves_head = logic.latch();
    logic.set_if(is_symbol, &[leaves_head], &[fourth]);
    let [low, high] = modular::scaled(logic, &remainder, MODULUS - INVERSE, INVERSE);
    let called_for = modular::add(logic, &low, &high);
    let notes = logic.and(leaves_head, is_symbol);
    logic.set_if(notes, &wanted, &called_for);
    let [tens, hundreds] = [10, 100].map(|it| modular::scaled(logic, &remainder, it, 0));
    let [low, high] = [0, 1].map(|half| {
        let bit = |it: usize| {
            let bit = logic.choose(is_letter, hundreds[half][it], tens[half][it]);
            logic.all(&[bit, !starts, !leaves_head])
        };
        Vec::from_iter((0..WIDTH).map(bit))
    });
    let shifted = modular::add(logic, &low, &high);
    let next = modular::add(logic, &shifted, &value);
    logic.set_if(is_symbol, &remainder, &next);

    let mut valid = logic.agreement(&remainder, &wanted);
    valid.extend([logic.sum(&body), none_left]);
    logic.all(&valid)
}
