//! The baseline opening's chain of blocks, at the length that a policy's `max_flight` gives it.

use std::array;

use zkmbc_gadgets::{baseline_opening, hash};
use zkmbc_ir::{Builder, Computation};
use zkmbc_statement::{BaselinePublic, Hash, input};

use super::instance::Instance;
use super::{every, is, number, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

/// The default `max_flight`, and the greatest.
const SAMPLES: [usize; 2] = [3000, 8192];
const LENGTH: &str = "length";

/// The room that a circuit has for the server's handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Flight {
    /// Its place in [`Hash::ALL`].
    hash: usize,
    blocks: usize,
}

impl Flight {
    /// Only a baseline opening has one.
    pub fn of(computation: &Computation) -> Option<Self> {
        let count = |name: &str| {
            let mut inputs = computation.interface().inputs.iter();
            Some(inputs.find(|it| it.name == name)?.count as usize)
        };
        let (bytes, digest_len) = (count(input::BLOCKS)?, count(input::HELLO_HASH)?);
        let hash = Hash::ALL
            .iter()
            .position(|it| it.digest_len() == digest_len)?;
        Some(Self::new(hash, bytes))
    }

    pub fn samples() -> impl Iterator<Item = Self> {
        (0..Hash::ALL.len()).flat_map(|hash| SAMPLES.map(|bytes| Self::new(hash, bytes)))
    }

    fn new(hash: usize, bytes: usize) -> Self {
        let blocks = BaselinePublic::most_blocks(Hash::ALL[hash], bytes);
        Self { hash, blocks }
    }

    /// The guard is the same at every length, so the whole opening has the mutant.
    pub(super) fn gadget(self) -> Gadget {
        let (hash, blocks) = (Hash::ALL[self.hash], self.blocks);
        let name = format!("baseline flight/{}, {blocks} blocks", hash.name());
        Gadget::new(name, "whole transcript", move |b| chain(b, hash, blocks))
            .only_with(hash.name())
            .abstracting(hash.name())
            .solved_by(Strategy::Words)
            .mutating(|_| false)
    }
}

/// The transcript has `n` whole blocks after those of the hellos, for some `n` up to `most`, and
/// the result is the hellos' state after exactly the first `n` of the prover's blocks.
fn chain(b: &Builder, hash: Hash, most: usize) -> Contract {
    let block_len = hash.block_len();
    let (circuit, actual) = Instance::new(b, |b| {
        baseline_opening::absorb_flight(b, hash, most * block_len, number(b, LENGTH, 32))
    });
    let (hellos, blocks) = (circuit.all(input::HELLO_STATE), circuit.all(input::BLOCKS));
    let absorbed = circuit.one(input::HELLO_BLOCKS);
    let whole = b.zext(b.extract(circuit.one(LENGTH), 31, block_len.ilog2()), 32);
    let copies = circuit.run();
    let actual = actual.map(|word| copies[word.index()]);

    let mut states = vec![array::from_fn(|i| hellos[i])];
    for (count, block) in blocks.chunks(block_len).enumerate() {
        states.push(hash::compress(b, hash, states[count], block));
    }
    let added = b.sub(whole, absorbed);
    let case = |(count, state): (usize, &hash::State)| {
        b.implies(is(b, added, count), same(b, &actual, state))
    };
    Contract {
        // The verifier counts the blocks of two hellos.
        given: vec![b.ult(absorbed, b.bv(32, 1 << 31))],
        accepts: b.and(b.ule(absorbed, whole), b.ule(added, b.bv(32, most as u64))),
        agrees: every(b, states.iter().enumerate().map(case)),
    }
}

#[cfg(test)]
mod tests {
    use zkmbc_lang::Document;

    use super::SAMPLES;

    #[test]
    fn the_samples_are_the_default_flight_and_the_longest() {
        let flight = |setting: String| {
            let channel = format!("cipher aes128\nmax_record 99\nopening baseline\n{setting}");
            let check = "check dot.qtype == A";
            let text = format!("policy p {{\nscope any\nchannel {{\n{channel}\n}}\n{check}\n}}\n");
            Document::parse("p", &text).ok()?.policies[0]
                .channel
                .max_flight
        };
        let ([default, longest], stating) = (SAMPLES, |it| flight(format!("max_flight {it}")));
        assert_eq!(flight(String::new()), Some(default));
        assert_eq!([longest, longest + 1].map(stating), [Some(longest), None]);
    }
}
