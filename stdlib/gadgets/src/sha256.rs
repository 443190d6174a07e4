//! SHA-256's compression function (RFC 6234, sections 5.1 and 6.2).

use zkmbc_ir::{Builder, Target, Term};

use crate::hash::{CONSTANTS, State};

pub(crate) fn xor3(b: &Builder, x: Term, y: Term, z: Term) -> Term {
    b.bv_xor(b.bv_xor(x, y), z)
}

/// Section 6.2, step 1: `W[t]` from `W[t-16]`, `W[t-15]`, `W[t-7]` and `W[t-2]`.
pub fn schedule_step(b: &Builder, [w16, w15, w7, w2]: [Term; 4]) -> Term {
    let sigma0 = xor3(b, b.rotr(w15, 7), b.rotr(w15, 18), b.shr(w15, 3));
    let sigma1 = xor3(b, b.rotr(w2, 17), b.rotr(w2, 19), b.shr(w2, 10));
    b.sum(&[w16, sigma0, w7, sigma1])
}

/// A round of either width in its form for bits, with one AND each for choice and majority.
pub(crate) fn round_on_bits(
    builder: &Builder,
    [a, b, c, d, e, f, g, h]: State,
    [sigma0, sigma1]: [Term; 2],
    [constant, word]: [Term; 2],
) -> State {
    let choose = |x, then, otherwise| {
        builder.bv_xor(
            builder.bv_and(x, builder.bv_xor(then, otherwise)),
            otherwise,
        )
    };
    let t1 = builder.sum(&[h, sigma1, choose(e, f, g), constant, word]);
    let new_a = builder.sum(&[t1, sigma0, choose(builder.bv_xor(a, b), c, b)]);
    [new_a, a, b, c, builder.add(d, t1), e, f, g]
}

/// Section 6.2, step 3: one round with the constant `K[t]` and the word `W[t]`.
pub fn round(
    builder: &Builder,
    [a, b, c, d, e, f, g, h]: State,
    constant: Term,
    word: Term,
) -> State {
    let and = |x, y| builder.bv_and(x, y);
    let big_sigma = |x, [first, second, third]: [u32; 3]| {
        xor3(
            builder,
            builder.rotr(x, first),
            builder.rotr(x, second),
            builder.rotr(x, third),
        )
    };
    if builder.target() == Target::Bits {
        let sigmas = [big_sigma(a, [2, 13, 22]), big_sigma(e, [6, 11, 25])];
        return round_on_bits(builder, [a, b, c, d, e, f, g, h], sigmas, [constant, word]);
    }
    let choice = builder.bv_xor(and(e, f), and(builder.bv_not(e), g));
    let majority = xor3(builder, and(a, b), and(a, c), and(b, c));

    let new_e = builder.sum(&[d, h, big_sigma(e, [6, 11, 25]), choice, constant, word]);
    // T1 is read back from the reduced word, which leaves a shorter sum with one carry fewer.
    let t1 = builder.sub(new_e, d);
    let new_a = builder.sum(&[t1, big_sigma(a, [2, 13, 22]), majority]);
    [new_a, a, b, c, new_e, e, f, g]
}

/// Section 6.2: absorbs one block of 64 bytes.
pub fn compress(b: &Builder, state: State, block: &[Term]) -> State {
    b.stage("sha256", || {
        assert_eq!(block.len(), 64);
        let mut words: Vec<_> = block.chunks(4).map(|word| b.concat(word)).collect();
        for t in 16..64 {
            words.push(schedule_step(b, [16, 15, 7, 2].map(|back| words[t - back])));
        }
        let steps = CONSTANTS.iter().zip(words);
        let mixed = steps.fold(state, |working, (constant, word)| {
            round(b, working, b.bv(32, constant >> 32), word)
        });
        std::array::from_fn(|i| b.add(state[i], mixed[i]))
    })
}
