use std::collections::HashSet;

use super::*;
use crate::block::{self, Block};
use crate::ferret::{BATCH, BATCHES};
use crate::prg::Prg;
use crate::supply::{MASK, MAX_ROUNDS, Stream};
use crate::{MAX_MESSAGE, MAX_WITNESS};

#[test]
fn transposing_swaps_rows_and_columns() {
    let mut rows = [Block::ZERO; 128];
    Prg::new(Block::ONE).fill(0, &mut rows);
    let mut columns = rows;
    block::transpose(&mut columns);
    for (i, j) in (0..128).flat_map(|i| (0..128).map(move |j| (i, j))) {
        assert_eq!(rows[i].to_u128() >> j & 1, columns[j].to_u128() >> i & 1);
    }
}

#[test]
fn every_correlation_of_three_rounds_holds_and_none_repeats() {
    let (mut pair, mut seen) = (Pair::default(), HashSet::new());
    let bits = BATCHES * BATCH - MASK;
    for _ in 0..3 {
        pair.refill();
        let lease = pair.prover.lease(bits).unwrap().0;
        let mut proof = lease.first.to_le_bytes().to_vec();
        proof.resize(8 + bits / 8 + 64, 0);
        let theirs = pair.verifier.lease(&proof, bits).unwrap().lease;
        let [tags, keys] = [lease, theirs].map(|lease| {
            let mut all = vec![Block::ZERO; BATCHES * BATCH];
            Stream::new(lease.correlations).fill(&mut all);
            all
        });
        for (tag, key) in tags.iter().zip(&keys) {
            assert_eq!(key.low_bit(), 0);
            assert_eq!(
                *tag,
                *key ^ pair.verifier.delta.and(block::mask(tag.low_bit()))
            );
            assert!(seen.insert(key.to_u128()));
        }
        // The next round's secret is none of those that proofs spend.
        for key in pair.verifier.supply.next_base().unwrap().iter() {
            assert!(seen.insert(key.to_u128()));
        }
        // Eleven standard deviations.
        let ones: u64 = tags.iter().map(|it| it.low_bit()).sum();
        assert!(ones.abs_diff(tags.len() as u64 / 2) < 5000, "{ones}");
    }
}

#[test]
fn proofs_are_checked_in_any_order_and_across_rounds() {
    let mut pair = Pair::ready();
    let early = pair.prove(96, small_circuit);
    drop(pair.prover.lease((BATCHES - 2) * BATCH - MASK).unwrap());
    assert_eq!(pair.prover.lease(BATCH).err(), Some(Error::Exhausted));
    pair.refill();
    let long = |gates: &mut Gates| (0..20).for_each(|_| small_circuit(gates));
    assert_eq!(pair.run(20 * 96, long), Ok(()));
    assert_eq!(pair.verify(&early, 96, small_circuit), Ok(()));
}

#[test]
fn a_prover_asks_only_for_what_it_lacks_and_one_round_at_a_time() {
    let mut pair = Pair::ready();
    assert_eq!(pair.prover.request(pair.prover.available()), None);
    (0..2).for_each(|_| pair.refill());
    assert_eq!(pair.prover.available(), MAX_WITNESS);
    assert_eq!(pair.prover.request(usize::MAX), None);
    assert_eq!(
        pair.prover.lease(MAX_WITNESS + 1).err(),
        Some(Error::TooLong)
    );
    drop(pair.prover.lease(1).unwrap());
    assert!(pair.prover.request(MAX_WITNESS).is_some());
    assert_eq!(pair.prover.request(MAX_WITNESS), None);
}

#[test]
fn a_verifier_holds_few_rounds_however_many_are_asked_for() {
    let mut pair = Pair::ready();
    let proofs = [(); 2].map(|()| pair.prove(96, small_circuit));
    let skip_a_round = |pair: &mut Pair| {
        drop(pair.prover.lease(pair.prover.available()).unwrap());
        pair.refill();
    };
    (1..MAX_ROUNDS).for_each(|_| skip_a_round(&mut pair));
    assert_eq!(pair.verify(&proofs[0], 96, small_circuit), Ok(()));
    skip_a_round(&mut pair);
    assert_eq!(
        pair.verify(&proofs[1], 96, small_circuit),
        Err(Error::Spent)
    );
}

#[test]
fn a_forked_process_spends_nothing() {
    let mut pair = Pair::ready();
    let mut lease = pair.prover.lease(96).unwrap();
    lease.0.life.pretend_to_be_forked();
    assert_eq!(
        lease.prove(STATEMENT, &[], small_circuit).err(),
        Some(Error::Ended)
    );
    pair.prover.life.pretend_to_be_forked();
    assert_eq!(pair.prover.lease(96).err(), Some(Error::Ended));
    assert_eq!(pair.prover.request(usize::MAX), None);
}

#[test]
fn the_stated_limit_is_the_longest_message() {
    let mut longest = 0;
    let measure = |_, message: &mut Vec<u8>| longest = longest.max(message.len());
    Pair::default().exchange(measure).unwrap();
    assert_eq!(longest, MAX_MESSAGE);
}
