//! A proof's challenges follow all that fixes the value of a wire. A prover that could work them out
//! first would choose 129 false claims that cancel.

use super::*;
use crate::Cell;
use crate::block::Block;
use crate::ferret::{BATCH, BATCHES};
use crate::gates::Role;
use crate::hash::{Digest, History};
use crate::supply::{MASK, Stream};

#[test]
fn challenges_follow_every_message_of_every_round_that_a_proof_spends() {
    let (mut pair, mut history, mut after_challenge) =
        (Pair::default(), History::default(), Vec::new());
    for _ in 0..2 {
        let record = |kind, message: &mut Vec<u8>| {
            if kind == Kind::Challenge as u8 {
                after_challenge.push(history.add(message));
            } else if kind < Kind::Challenge as u8 {
                history.add(message);
            }
        };
        pair.exchange(record).unwrap();
    }
    let first = pair.prover.lease((BATCHES - 1) * BATCH - MASK).unwrap().0;
    assert_eq!(first.correlations.history(), after_challenge[0]);
    let mut straddling = pair.prover.lease(BATCH).unwrap().0;
    assert_eq!(straddling.correlations.history(), after_challenge[1]);

    let before = straddling.transcript(STATEMENT, &[]);
    straddling.first += 1;
    assert_ne!(straddling.transcript(STATEMENT, &[]), before);
    straddling.first -= 1;
    straddling.correlations = first.correlations;
    assert_ne!(straddling.transcript(STATEMENT, &[]), before);
}

#[test]
fn the_weights_of_claims_follow_every_bit_that_was_sent() {
    let mut pair = Pair::ready();
    let mut last_weight_after = |bits: u16| {
        let stream = Stream::new(pair.prover.lease(11).unwrap().0.correlations);
        let (delta, differences) = (Block([3, 0]), bits.to_le_bytes().to_vec());
        let role = Role::Verifier { delta, differences };
        let mut gates = Gates::new(role, stream, 11, Digest::default(), Vec::new());
        witness::<11>(&mut gates, 0);
        (0..16).for_each(|_| assert_is(&mut gates, &[Wire::ZERO; 64], 0));
        assert_is(&mut gates, &[Wire::ZERO], 1);
        gates.finish().unwrap().sums[3]
    };
    let first = last_weight_after(0);
    assert_eq!(last_weight_after(0), first);
    for bit in [0, 7, 10] {
        assert_ne!(last_weight_after(1 << bit), first);
    }
}

impl Pair {
    /// The prover's cell and the verifier's.
    fn keep(&mut self, value: u64) -> [Cell; 2] {
        let circuit = |gates: &mut Gates| {
            let byte = witness::<8>(gates, value);
            gates.keep(&byte);
        };
        let mut proved = self
            .prover
            .lease(8)
            .unwrap()
            .prove(STATEMENT, &[], circuit)
            .unwrap();
        let lease = self.verifier.lease(&proved.proof, 8).unwrap();
        [
            proved.cells.remove(0),
            lease.verify(STATEMENT, &[], circuit).unwrap().remove(0),
        ]
    }

    fn show(&mut self, [ours, theirs]: &[Cell; 2], value: u64) -> Result<(), Error> {
        let circuit = |gates: &mut Gates| {
            let mut byte = [Wire::ZERO; 8];
            gates.read(0, 0, &mut byte);
            assert_is(gates, &byte, value);
        };
        let (proved, _) = self
            .prover
            .lease(0)?
            .prove_unchecked(STATEMENT, &[ours], circuit)?;
        (self
            .verifier
            .lease(&proved.proof, 0)?
            .verify(STATEMENT, &[theirs], circuit))
        .map(drop)
    }
}

#[test]
fn a_cell_keeps_its_value_in_later_proofs() {
    let mut pair = Pair::ready();
    let cells = pair.keep(0x5a);
    assert_eq!(pair.show(&[Cell::zeros(8), Cell::zeros(8)], 0), Ok(()));
    assert_eq!(pair.show(&cells, 0x5a), Ok(()));
    assert_eq!(pair.show(&cells, 0x5b), Err(Error::Invalid));
}

#[test]
fn challenges_follow_the_proof_that_made_a_cell() {
    let mut pair = Pair::ready();
    let (mut cells, others) = (pair.keep(1), pair.keep(1));
    cells[0].origin = others[0].origin;
    assert_eq!(pair.show(&cells, 1), Err(Error::Invalid));
}

#[test]
fn a_cell_of_another_association_gets_no_proof() {
    let cells = Pair::ready().keep(1);
    assert_eq!(Pair::ready().show(&cells, 1), Err(Error::ForeignCell));
}

#[test]
fn a_joined_cell_holds_the_wires_that_the_verifier_chose() {
    let mut pair = Pair::ready();
    let (low, high) = (pair.keep(0x5a), pair.keep(0xc3));
    let join = |end: usize, wires| Cell::join(&[(&low[end], wires), (&high[end], 0..2)], 8);
    let joined = |ours, theirs| [join(0, ours).unwrap(), join(1, theirs).unwrap()];
    assert_eq!(pair.show(&joined(4..8, 4..8), 0x35), Ok(()));
    assert_eq!(pair.show(&joined(0..4, 4..8), 0x3a), Err(Error::Invalid));

    assert!(join(0, 4..9).is_none() && join(0, 0..7).is_none());
    let foreign = Pair::ready().keep(1);
    assert!(Cell::join(&[(&low[0], 0..4), (&foreign[0], 0..4)], 8).is_none());
}
