//! A peer that deviates, in each message and in both roles.

use super::*;
use crate::hash::History;
use crate::message::HEADER;
use crate::{base_ot, softspoken};

const KINDS: [Kind; 7] = [
    Kind::Hello,
    Kind::Keys,
    Kind::Extension,
    Kind::Trees,
    Kind::Challenge,
    Kind::Answer,
    Kind::Refill,
];
const SEEDS: usize = HEADER + base_ot::CIPHERTEXTS_LENGTH;
const CORRECTIONS: usize = SEEDS + softspoken::SEEDS_LENGTH;
const ROW_CHECK: usize = CORRECTIONS + softspoken::CORRECTIONS_LENGTH;

/// A pair whose next exchange has a message of this kind.
fn before(kind: Kind) -> Pair {
    let mut pair = Pair::default();
    if kind == Kind::Refill {
        pair.refill();
        drop(pair.prover.lease(1));
    }
    pair
}

#[test]
fn a_message_of_another_length_kind_or_version_ends_the_association() {
    type Case = (fn(&mut Vec<u8>), fn(&Error) -> bool);
    let cases: [Case; 5] = [
        (Vec::clear, |it| matches!(it, Error::Length { .. })),
        (|it| _ = it.pop(), |it| matches!(it, Error::Length { .. })),
        (|it| it.push(0), |it| matches!(it, Error::Length { .. })),
        (|it| it[0] = 2, |it| *it == Error::Version(2)),
        (|it| it[1] = it[1] % 7 + 1, |it| *it == Error::OutOfTurn),
    ];
    for kind in KINDS {
        for (alter, is_expected) in cases {
            let mut pair = before(kind);
            let error = pair.exchange_altering(kind, alter).unwrap_err();
            assert!(is_expected(&error), "{kind:?}: {error}");
            let afterwards = match kind as u8 % 2 {
                1 => pair.verifier.receive(&Kind::Refill.start()).err(),
                _ => pair.prover.lease(1).err(),
            };
            assert_eq!(afterwards, Some(Error::Ended), "{kind:?}");
        }
    }
}

#[test]
fn a_prover_that_alters_its_extension_is_refused() {
    let flips: [(&[usize], Error); 7] = [
        // Both ciphertexts of a transfer, and both sums of a level: one alone is a guess at a bit.
        (&[HEADER + 2176, HEADER + 3264], Error::SeedTrees),
        (&[SEEDS + 32, SEEDS + 48], Error::SeedTrees),
        (&[SEEDS + 128], Error::SeedTrees),
        (&[SEEDS + 160], Error::SeedTrees),
        (&[CORRECTIONS], Error::Extension),
        (&[ROW_CHECK], Error::Extension),
        (&[ROW_CHECK + 32], Error::Extension),
    ];
    for (places, expected) in flips {
        let flip = |message: &mut Vec<u8>| places.iter().for_each(|at| message[*at] ^= 1);
        let result = Pair::default().exchange_altering(Kind::Extension, flip);
        assert_eq!(result, Err(expected), "{places:?}");
    }
}

/// Such a prover would learn bits of `Δ` from which later proofs pass. It hashes what it really sent.
#[test]
fn a_prover_whose_trees_disagree_about_a_bit_is_refused() {
    for (lying_trees, expected) in [(0, Ok(())), (16, Err(Error::Extension))] {
        let (mut verifier, first) = (Verifier::new(), Prover::new().request(1).unwrap());
        let keys = verifier.receive(&first).unwrap();
        let mut history = History::default();
        let (hello, session) = (history.add(&first), history.add(&keys));
        let (mut from, mut message) = (Kind::Keys.open(&keys).unwrap(), Kind::Extension.start());
        let keys = base_ot::send(&hello, &session, &mut from, &mut message).unwrap();
        let rows = softspoken::Rows::send(&session, &keys, &mut message);
        for tree in 0..lying_trees {
            message[CORRECTIONS + tree * softspoken::CORRECTIONS_LENGTH / 31] ^= 1;
        }
        rows.finish(&session, &mut message);
        assert_eq!(verifier.receive(&message).map(drop), expected);
    }
}

#[test]
fn a_verifier_that_deviates_is_caught_before_any_proof() {
    let out_of_range = |message: &mut Vec<u8>| message[HEADER..HEADER + 2].fill(0xff);
    let result = Pair::default().exchange_altering(Kind::Keys, out_of_range);
    assert_eq!(result, Err(Error::BadKey));

    // The hashes' keys; the first and last level of a tree, with the lowest bit; the last tree.
    let in_trees = [0, 17, 16, 16 * 10 + 5, 16 * 8500 + 15].map(|at| (Kind::Trees, at));
    for (kind, at) in in_trees.into_iter().chain([(Kind::Answer, 31)]) {
        let mut pair = Pair::default();
        let result = pair.exchange_altering(kind, |message| message[HEADER + at] ^= 1);
        assert_eq!(result, Err(Error::NoiseTrees), "{kind:?}, {at}");
        assert_eq!(pair.prover.lease(1).err(), Some(Error::Ended));
    }
}

#[test]
fn nothing_can_be_proved_until_the_verifier_has_answered() {
    let Pair {
        mut prover,
        mut verifier,
    } = Pair::default();
    let mut next = prover.request(1);
    while let Some(message) = next {
        assert_eq!(prover.lease(0).err(), Some(Error::Exhausted));
        next = prover
            .receive(&verifier.receive(&message).unwrap())
            .unwrap();
    }
    assert!(prover.lease(0).is_ok());
}

#[test]
fn a_bad_refill_stops_proofs_that_were_already_leased() {
    let mut pair = Pair::ready();
    let lease = pair.prover.lease(96).unwrap();
    let result = pair.exchange_altering(Kind::Trees, |message| message[100] ^= 2);
    assert_eq!(result, Err(Error::NoiseTrees));
    assert_eq!(
        lease.prove(STATEMENT, &[], small_circuit).err(),
        Some(Error::Ended)
    );
}

#[test]
fn a_prover_that_lies_in_its_challenge_gets_no_usable_answer() {
    for at in [0, 16, 32] {
        let flip = |message: &mut Vec<u8>| message[HEADER + at] ^= 1;
        let result = Pair::default().exchange_altering(Kind::Challenge, flip);
        assert_eq!(result, Err(Error::NoiseTrees));
    }
}

#[test]
fn a_proof_is_refused_if_any_part_is_altered() {
    let circuit = |gates: &mut Gates| {
        small_circuit(gates);
        witness::<1>(gates, 1);
    };
    // The batch, a bit under a claim, a bit under none, a spare bit, and each sum.
    for (at, bit) in [
        (0, 1),
        (8, 1),
        (20, 1),
        (20, 2),
        (21, 1),
        (37, 1),
        (53, 1),
        (69, 1),
    ] {
        let mut pair = Pair::ready();
        let mut proof = pair.prove(97, circuit);
        proof[at] ^= bit;
        assert_eq!(
            pair.verify(&proof, 97, circuit),
            Err(Error::Invalid),
            "{at}"
        );
    }
}

#[test]
fn a_proof_holds_once_for_its_own_statement_and_association() {
    let mut pair = Pair::ready();
    let proof = pair.prove(96, small_circuit);
    assert_eq!(
        Pair::ready().verify(&proof, 96, small_circuit),
        Err(Error::Invalid)
    );
    assert_eq!(pair.verify(&proof, 96, small_circuit), Ok(()));
    assert_eq!(pair.verify(&proof, 96, small_circuit), Err(Error::Spent));

    let mut pair = Pair::ready();
    let proof = pair.prove(96, small_circuit);
    let lease = pair.verifier.lease(&proof, 96).unwrap();
    assert_eq!(
        lease.verify(b"other", &[], small_circuit).err(),
        Some(Error::Invalid)
    );
}

#[test]
fn a_proof_of_another_length_or_on_batches_never_made_is_refused() {
    for first in [776, 777, u64::MAX] {
        let proof = [&first.to_le_bytes()[..], &[0; 128 + 64]].concat();
        assert_eq!(
            Pair::ready().verify(&proof, 1024, |_| {}),
            Err(Error::Spent)
        );
    }
    for found in [0, 71, 73] {
        let error = Verifier::new().lease(&vec![0; found], 0).err();
        assert_eq!(
            error,
            Some(Error::Length {
                expected: 72,
                found
            })
        );
    }
}

#[test]
fn the_first_failed_check_ends_those_under_way() {
    let mut pair = Pair::ready();
    let (good, mut bad) = (pair.prove(96, small_circuit), pair.prove(96, small_circuit));
    bad[8] ^= 1;
    let under_way = pair.verifier.lease(&good, 96).unwrap();
    assert_eq!(pair.verify(&bad, 96, small_circuit), Err(Error::Invalid));
    assert_eq!(
        under_way.verify(STATEMENT, &[], small_circuit).err(),
        Some(Error::Ended)
    );
    assert_eq!(
        pair.verifier.receive(&Kind::Refill.start()),
        Err(Error::Ended)
    );
}

#[test]
fn a_bad_message_ends_a_check_that_is_running() {
    let mut pair = Pair::ready();
    let proof = pair.prove(96, small_circuit);
    let result = (pair.verifier.lease(&proof, 96).unwrap()).verify(STATEMENT, &[], |gates| {
        small_circuit(gates);
        assert!(pair.verifier.receive(&[]).is_err());
    });
    assert_eq!(result.err(), Some(Error::Ended));
}
