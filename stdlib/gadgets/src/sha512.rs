//! The compression function of SHA-384 and SHA-512 (RFC 6234, sections 5.2 and 6.4).

use zkmbc_ir::{Builder, Target, Term};

use crate::hash::{CONSTANTS, State};
use crate::sha256::{round_on_bits, xor3};

/// The sum of up to eight 64-bit words. It adds their halves, since lowering to constraints
/// keeps a sum with its carries in one machine word.
pub fn sum(b: &Builder, words: &[Term]) -> Term {
    const WIDE: u32 = 35;
    if b.target() == Target::Bits {
        return b.sum(words);
    }
    assert!(words.len() <= 1 << (WIDE - 32));
    let half = |low: u32| {
        words
            .iter()
            .map(move |&word| b.extract(word, low + 31, low))
    };
    let low = b.sum(&half(0).map(|it| b.zext(it, WIDE)).collect::<Vec<_>>());
    let carry = b.zext(b.extract(low, WIDE - 1, 32), 32);
    let high = b.sum(&half(32).chain([carry]).collect::<Vec<_>>());
    b.concat(&[high, b.extract(low, 31, 0)])
}

/// Section 6.4, step 1: `W[t]` from `W[t-16]`, `W[t-15]`, `W[t-7]` and `W[t-2]`.
pub fn schedule_step(b: &Builder, [w16, w15, w7, w2]: [Term; 4]) -> Term {
    let sigma0 = xor3(b, b.rotr(w15, 1), b.rotr(w15, 8), b.shr(w15, 7));
    let sigma1 = xor3(b, b.rotr(w2, 19), b.rotr(w2, 61), b.shr(w2, 6));
    sum(b, &[w16, sigma0, w7, sigma1])
}

/// Section 6.4, step 3: one round with the constant `K[t]` and the word `W[t]`.
pub fn round(
    builder: &Builder,
    [a, b, c, d, e, f, g, h]: State,
    constant: Term,
    word: Term,
) -> State {
    let and = |x, y| builder.bv_and(x, y);
    let big_sigma = |x, turns: [u32; 3]| {
        let [first, second, third] = turns.map(|by| builder.rotr(x, by));
        xor3(builder, first, second, third)
    };
    if builder.target() == Target::Bits {
        let sigmas = [big_sigma(a, [28, 34, 39]), big_sigma(e, [14, 18, 41])];
        return round_on_bits(builder, [a, b, c, d, e, f, g, h], sigmas, [constant, word]);
    }
    let choice = builder.bv_xor(and(e, f), and(builder.bv_not(e), g));
    let majority = xor3(builder, and(a, b), and(a, c), and(b, c));
    let t1 = [h, big_sigma(e, [14, 18, 41]), choice, constant, word];
    let new_a = sum(
        builder,
        &[&t1[..], &[big_sigma(a, [28, 34, 39]), majority]].concat(),
    );
    [
        new_a,
        a,
        b,
        c,
        sum(builder, &[&t1[..], &[d]].concat()),
        e,
        f,
        g,
    ]
}

/// Section 6.4: absorbs one block of 128 bytes.
pub fn compress(b: &Builder, state: State, block: &[Term]) -> State {
    b.stage("sha384", || {
        assert_eq!(block.len(), 128);
        let mut words: Vec<_> = block.chunks(8).map(|word| b.concat(word)).collect();
        for t in 16..80 {
            words.push(schedule_step(b, [16, 15, 7, 2].map(|back| words[t - back])));
        }
        let mixed = (CONSTANTS.iter().zip(words)).fold(state, |working, (&constant, word)| {
            round(b, working, b.bv(64, constant), word)
        });
        std::array::from_fn(|i| sum(b, &[state[i], mixed[i]]))
    })
}
