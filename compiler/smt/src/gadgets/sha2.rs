//! SHA-256 and SHA-384, from RFC 6234.

use num_bigint::BigUint;
use zkmbc_gadgets::hash::{self, LastBlocks, State};
use zkmbc_gadgets::{sha256, sha512};
use zkmbc_ir::{Builder, Sort, Target, Term};
use zkmbc_statement::Hash;

use super::{every, is, literal, number, octets, octets_of, same, words};
use crate::contract::{Contract, Gadget};

/// Sections 5.1, 5.2 and 6, and the builders that are held against them.
struct Variant {
    width: u32,
    rounds: usize,
    /// The rotations of BSIG0 and BSIG1, and of SSIG0 and SSIG1, whose last is a shift.
    sigmas: [[u32; 3]; 4],
    round: fn(&Builder, State, Term, Term) -> State,
    schedule_step: fn(&Builder, [Term; 4]) -> Term,
    /// Addition modulo 2^width. On R1CS, SHA-384's has an obligation of its own.
    sum: fn(&Builder, &[Term]) -> Term,
}

fn variant(b: &Builder, hash: Hash) -> Variant {
    match hash {
        Hash::Sha256 => Variant {
            width: 32,
            rounds: 64,
            sigmas: [[2, 13, 22], [6, 11, 25], [7, 18, 3], [17, 19, 10]],
            round: sha256::round,
            schedule_step: sha256::schedule_step,
            sum: Builder::sum,
        },
        Hash::Sha384 => Variant {
            width: 64,
            rounds: 80,
            sigmas: [[28, 34, 39], [14, 18, 41], [1, 8, 7], [19, 61, 6]],
            round: sha512::round,
            schedule_step: sha512::schedule_step,
            sum: match b.target() {
                Target::Field => sha512::sum,
                Target::Bits => Builder::sum,
            },
        },
    }
}

pub(super) fn gadgets(hash: Hash) -> Vec<Gadget> {
    let stage = hash.name();
    let whole = |name: &str, build: fn(&Builder, Hash) -> Contract| {
        Gadget::new(format!("{stage}/{name}"), stage, move |b| build(b, hash))
    };
    let of_transcript = |name: &str, build: fn(&Builder, Hash) -> Contract| {
        Gadget::new(format!("{stage}/{name}"), "transcript hash", move |b| {
            build(b, hash)
        })
        .only_with(stage)
    };
    let mut gadgets = vec![
        whole("round", round),
        whole("round", round_on_bits).on_bits(),
    ];
    match hash {
        Hash::Sha256 => gadgets.push(whole("schedule", schedule).shared()),
        Hash::Sha384 => gadgets.extend(whole("schedule", schedule).in_each_form()),
    }
    gadgets.extend(
        whole("compression", compression)
            .abstracting(stage)
            .in_each_form(),
    );
    gadgets.extend([
        of_transcript("padding without Finished", |b, hash| padding(b, hash, 0)).shared(),
        of_transcript("padding with Finished", |b, hash| {
            padding(b, hash, 4 + hash.digest_len())
        })
        .shared(),
    ]);
    let last = of_transcript("one or two last blocks", last_blocks);
    gadgets.extend(last.abstracting(stage).in_each_form());
    for count in [2, 4, 6, 7].into_iter().filter(|_| hash == Hash::Sha384) {
        gadgets.push(Gadget::new(
            format!("{stage}/sum of {count} words"),
            stage,
            move |b| sum_by_halves(b, count),
        ));
    }
    gadgets.extend((hash == Hash::Sha384).then(|| {
        Gadget::new(
            format!("{stage}/one more word in a sum"),
            stage,
            one_more_word,
        )
    }));
    gadgets
}

/// The sum of some words' lower halves, in 35 bits, and that of their upper halves.
type Halves = (Term, Term);

fn with_word(b: &Builder, (low, high): Halves, word: Term) -> Halves {
    (
        b.add(low, b.zext(b.extract(word, 31, 0), 35)),
        b.add(high, b.extract(word, 63, 32)),
    )
}

fn joined(b: &Builder, (low, high): Halves) -> Term {
    b.concat(&[
        b.add(high, b.zext(b.extract(low, 34, 32), 32)),
        b.extract(low, 31, 0),
    ])
}

/// A solver cannot match two adders of seven words. This is the step of an induction over them.
fn one_more_word(b: &Builder) -> Contract {
    let (halves, word) = (
        (number(b, "low", 35), number(b, "high", 32)),
        number(b, "word", 64),
    );
    Contract {
        given: vec![b.ult(halves.0, b.bv(35, 7 << 32))],
        ..Contract::function(
            b,
            &[joined(b, with_word(b, halves, word))],
            &[b.add(joined(b, halves), word)],
        )
    }
}

fn sum_by_halves(b: &Builder, count: usize) -> Contract {
    let words = b.private("words", Sort::BitVector(64), count);
    let halves = words.iter().fold((b.bv(35, 0), b.bv(32, 0)), |sum, &word| {
        with_word(b, sum, word)
    });
    Contract::function(b, &[sha512::sum(b, &words)], &[joined(b, halves)])
}

fn xor_all(b: &Builder, [x, y, z]: [Term; 3]) -> Term {
    b.bv_xor(b.bv_xor(x, y), z)
}

/// Step 3.
fn round(ir: &Builder, hash: Hash) -> Contract {
    let Variant {
        width,
        sigmas,
        round,
        sum,
        ..
    } = variant(ir, hash);
    let state @ [a, b, c, d, e, f, g, h] = words(ir, "state", width);
    let [k, w] = words(ir, "constant and word", width);
    let actual = round(ir, state, k, w);

    let ch = ir.bv_xor(ir.bv_and(e, f), ir.bv_and(ir.bv_not(e), g));
    let maj = xor_all(ir, [ir.bv_and(a, b), ir.bv_and(a, c), ir.bv_and(b, c)]);
    let bsig0 = xor_all(ir, sigmas[0].map(|n| ir.rotr(a, n)));
    let bsig1 = xor_all(ir, sigmas[1].map(|n| ir.rotr(e, n)));
    let t1_plus = |more: &[Term]| sum(ir, &[&[h, bsig1, ch, k, w], more].concat());
    Contract::function(
        ir,
        &actual,
        &[t1_plus(&[bsig0, maj]), a, b, c, t1_plus(&[d]), e, f, g],
    )
}

/// Step 3. A solver cannot match two adders whose operands are only equivalent, so the forms of CH and
/// MAJ with one AND are held against the RFC's, and then stand for them.
fn round_on_bits(ir: &Builder, hash: Hash) -> Contract {
    let Variant {
        width,
        sigmas,
        round,
        ..
    } = variant(ir, hash);
    let state @ [a, b, c, d, e, f, g, h] = words(ir, "state", width);
    let [k, w] = words(ir, "constant and word", width);
    let actual = round(ir, state, k, w);

    let ch = ir.bv_xor(ir.bv_and(e, ir.bv_xor(f, g)), g);
    let maj = ir.bv_xor(ir.bv_and(ir.bv_xor(a, b), ir.bv_xor(c, b)), b);
    let bsig0 = xor_all(ir, sigmas[0].map(|n| ir.rotr(a, n)));
    let bsig1 = xor_all(ir, sigmas[1].map(|n| ir.rotr(e, n)));
    let t1 = ir.sum(&[h, bsig1, ch, k, w]);
    let next = [ir.sum(&[t1, bsig0, maj]), a, b, c, ir.add(d, t1), e, f, g];
    let in_the_rfc = [
        ir.bv_xor(ir.bv_and(e, f), ir.bv_and(ir.bv_not(e), g)),
        xor_all(ir, [ir.bv_and(a, b), ir.bv_and(a, c), ir.bv_and(b, c)]),
    ];
    Contract::function(
        ir,
        &[&actual[..], &[ch, maj]].concat(),
        &[&next[..], &in_the_rfc].concat(),
    )
}

/// Step 1, for t = 16.
fn schedule(b: &Builder, hash: Hash) -> Contract {
    let Variant {
        width,
        sigmas,
        schedule_step,
        sum,
        ..
    } = variant(b, hash);
    let w: [Term; 16] = words(b, "w", width);
    let actual = schedule_step(b, [w[0], w[1], w[9], w[14]]);
    let ssig = |[first, second, shift]: [u32; 3], x| {
        xor_all(b, [b.rotr(x, first), b.rotr(x, second), b.shr(x, shift)])
    };
    let expected = sum(
        b,
        &[
            ssig(sigmas[3], w[16 - 2]),
            w[16 - 7],
            ssig(sigmas[2], w[16 - 15]),
            w[0],
        ],
    );
    Contract::function(b, &[actual], &[expected])
}

/// The first bits of the fractional part of a root of each prime, found one by one.
fn fractions(b: &Builder, width: u32, degree: u32) -> impl Iterator<Item = Term> {
    let primes = (2u32..).filter(|n| (2..*n).all(|d| n % d != 0));
    primes.map(move |prime| {
        let fits = |root: u128| {
            BigUint::from(root).pow(degree) <= BigUint::from(prime) << (degree * width)
        };
        let root = (0..width + 8).rev().fold(0, |root, bit| {
            if fits(root | 1 << bit) {
                root | 1 << bit
            } else {
                root
            }
        });
        b.bv(width, (root % (1 << width)) as u64)
    })
}

fn compression(b: &Builder, hash: Hash) -> Contract {
    let Variant {
        width,
        rounds,
        round,
        schedule_step,
        sum,
        ..
    } = variant(b, hash);
    let (state, block): (State, _) = (
        words(b, "state", width),
        octets(b, "block", hash.block_len()),
    );
    let actual = hash::compress(b, hash, state, &block);

    let mut w: Vec<_> = block
        .chunks(hash.word_len())
        .map(|bytes| b.concat(bytes))
        .collect();
    let mut working = state;
    for (t, k) in (0..rounds).zip(fractions(b, width, 3)) {
        if t >= 16 {
            w.push(schedule_step(b, [w[t - 16], w[t - 15], w[t - 7], w[t - 2]]));
        }
        working = round(b, working, k, w[t]);
    }
    let expected: Vec<_> = (0..8).map(|i| sum(b, &[working[i], state[i]])).collect();
    Contract::function(b, &actual, &expected)
}

/// Section 4, where `bit_length` counts the earlier blocks too, and is below 2^64.
fn padded(b: &Builder, hash: Hash, rest: &[Term], bit_length: Term) -> Vec<Term> {
    let mut bytes = [rest, &literal(b, &[0x80])].concat();
    let length_field = 2 * hash.word_len();
    bytes.resize(
        (bytes.len() + length_field).next_multiple_of(hash.block_len()) - 8,
        b.byte(0),
    );
    [bytes, octets_of(b, bit_length)].concat()
}

/// The whole state, as bytes.
pub(super) fn absorb(b: &Builder, hash: Hash, state: State, bytes: &[Term]) -> Vec<Term> {
    let last = bytes
        .chunks(hash.block_len())
        .fold(state, |state, block| hash::compress(b, hash, state, block));
    last.into_iter()
        .flat_map(|word| octets_of(b, word))
        .collect()
}

/// Sections 6.1 and 6.3: SHA-384 starts from the ninth prime.
pub(super) fn initial_state(b: &Builder, hash: Hash) -> State {
    let skipped = if hash == Hash::Sha384 { 8 } else { 0 };
    let words: Vec<_> = fractions(b, variant(b, hash).width, 2)
        .skip(skipped)
        .take(8)
        .collect();
    std::array::from_fn(|i| words[i])
}

pub(super) fn digest(b: &Builder, hash: Hash, message: &[Term]) -> Vec<Term> {
    let bytes = padded(b, hash, message, b.bv(64, 8 * message.len() as u64));
    absorb(b, hash, initial_state(b, hash), &bytes)[..hash.digest_len()].to_vec()
}

/// Section 4 for every 32-bit length.
fn padding(b: &Builder, hash: Hash, suffix_length: usize) -> Contract {
    let block = hash.block_len();
    let (tail, suffix) = (
        octets(b, "tail", block - 1),
        octets(b, "suffix", suffix_length),
    );
    let length = number(b, "length", 32);
    let actual = hash::pad(b, hash, &tail, length, &suffix);

    let bit_length = b.shl(b.add(b.zext(length, 64), b.bv(64, suffix_length as u64)), 3);
    let blocks = [&actual.first[..], &actual.second].concat();
    let case = |in_tail: usize| {
        let expected = padded(b, hash, &[&tail[..in_tail], &suffix].concat(), bit_length);
        let right = b.and(
            b.eq(actual.needs_second, b.bool(expected.len() > block)),
            same(b, &blocks[..expected.len()], &expected),
        );
        b.implies(
            is(b, b.bv_and(length, b.bv(32, block as u64 - 1)), in_tail),
            right,
        )
    };
    Contract::property(b, every(b, (0..block).map(case)))
}

fn last_blocks(b: &Builder, hash: Hash) -> Contract {
    let block = hash.block_len();
    let (state, bytes): (State, _) = (
        words(b, "state", variant(b, hash).width),
        octets(b, "blocks", 2 * block),
    );
    let needs_second = b.private("two", Sort::Bool, 1)[0];
    let blocks = LastBlocks {
        first: bytes[..block].to_vec(),
        second: bytes[block..].to_vec(),
        needs_second,
    };
    let actual = hash::finish_padded(b, hash, state, &blocks);
    let [one, two] = [block, 2 * block].map(|length| {
        same(
            b,
            &actual,
            &absorb(b, hash, state, &bytes[..length])[..hash.digest_len()],
        )
    });
    Contract::property(b, b.ite(needs_second, two, one))
}
