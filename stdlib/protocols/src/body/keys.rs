//! Compares every string, decoded, with the keys of a policy's paths.
//!
//! One counter gives the place in the string, so a key costs about four gates, whatever its length.

use zkmbc_ir::Term;

use super::escapes::Decoded;
use super::lexer::Token;
use super::logic::Logic;
use crate::stream::State;

/// For each key, two conditions that both hold if it is the last string before this byte.
pub fn step(state: &mut State, keys: &[&str], token: Token, text: Decoded) -> Vec<[Term; 2]> {
    let Some(longest) = keys.iter().map(|it| it.len()).max() else {
        return Vec::new();
    };
    let (b, (count, place)) = (state.b, state.take_some(longest.ilog2() as usize + 1));
    let is_kept = b.not(token.opens_string);
    let next = b.counted(&count, text.reads).into_iter();
    state.put(place, &Vec::from_iter(next.map(|it| b.and(is_kept, it))));
    let has_read = |length| b.function(&count, longest + 1, |it| it == length);

    let (bits, first) = (b.bits(text.byte), keys[0].as_bytes()[0]);
    let varying = (keys.iter().flat_map(|it| it.bytes())).fold(0, |all, it| all | it ^ first);
    let (own, shared): (Vec<_>, Vec<_>) = (0..8).partition(|it| varying >> it & 1 == 1);
    let fixed = shared
        .iter()
        .map(|&it| b.is(bits[it], first >> it & 1 == 1));
    let has_room = b.not(has_read(longest));
    let may_match = b.product(&Vec::from_iter(fixed.chain([text.reads, has_room])));
    let waits = b.not(b.or(b.xor(text.reads, token.opens_string), text.is_lost));

    let of_key = |key: &&str| {
        let ([is_alive], place) = state.take();
        let is_same = |&place: &usize| {
            let is_clear = |at: usize| key.as_bytes()[at] >> place & 1 == 0;
            b.xor(bits[place], b.function(&count, key.len(), is_clear))
        };
        let matches = b.product(&Vec::from_iter(own.iter().map(is_same).chain([may_match])));
        let lives_on = b.and(is_alive, b.xor(matches, waits));
        state.put(place, &[b.xor(token.opens_string, lives_on)]);
        [is_alive, has_read(key.len())]
    };
    keys.iter().map(of_key).collect()
}
