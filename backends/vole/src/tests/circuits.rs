//! Each gate gives its true result, and a prover that lies about any bit of it is refused.

use super::*;

/// `bits` counts the whole witness, and the gate's own part starts at `first`.
#[track_caller]
fn assert_no_lie_passes(first: usize, bits: usize, gate: impl Fn(&mut Gates)) {
    assert_eq!(Pair::ready().run(bits, &gate), Ok(()));
    for lie in first..bits {
        let mut pair = Pair::ready();
        let proof = pair.prove(bits, |gates| {
            gates.lie = Some(lie);
            gate(gates);
        });
        assert_eq!(
            pair.verify(&proof, bits, &gate),
            Err(Error::Invalid),
            "{lie}"
        );
    }
}

/// Between them, the lanes of these have every row of a truth table.
const ROWS: [u64; 4] = [0xaaaa, 0xcccc, 0xf0f0, 0xff00];

#[test]
fn products_are_right_in_every_row() {
    for count in 2..=4 {
        let gate = |gates: &mut Gates, check: bool| {
            let words = ROWS.map(|it| witness::<16>(gates, it));
            let mut out = [Wire::ZERO; 16];
            gates.product(&words.each_ref().map(|it| &it[..])[..count], &mut out);
            if check {
                assert_is(
                    gates,
                    &out,
                    ROWS[..count].iter().fold(!0, |all, it| all & it),
                );
            }
        };
        assert_eq!(Pair::ready().run(80, |it| gate(it, true)), Ok(()));
        assert_no_lie_passes(64, 80, |it| gate(it, false));
    }
}

#[test]
fn carries_are_those_of_the_machine() {
    let mut pair = Pair::ready();
    for (a, b, carry) in [
        (0, 0, 1),
        (!0, 0, 1),
        (!0, !0, 0),
        (0x1234 << 50, 0xfedc << 48, 1),
    ] {
        let sum = u128::from(a) + u128::from(b) + u128::from(carry);
        let expected = ((sum ^ u128::from(a ^ b)) >> 1) as u64;
        let result = pair.run(193, |gates| {
            let (a, b, [carry]) = (
                witness::<64>(gates, a),
                witness::<64>(gates, b),
                witness(gates, carry),
            );
            let mut out = a;
            gates.carries(&a, &b, carry, &mut out);
            assert_is(gates, &out, expected);
        });
        assert_eq!(result, Ok(()));
    }
    assert_no_lie_passes(8, 12, |gates| {
        let (a, b) = (witness::<4>(gates, 0b0101), witness::<4>(gates, 0b0011));
        gates.carries(&a, &b, gates.one(), &mut [Wire::ZERO; 4]);
    });
}

#[test]
fn every_byte_gets_its_inverse() {
    let times = |x: u8, y: u8| {
        let double = |it: u8| (it << 1) ^ (0x1b * (it >> 7));
        (0..8)
            .rev()
            .fold(0, |sum, bit| double(sum) ^ (x * (y >> bit & 1)))
    };
    let result = Pair::ready().run(256 * 16, |gates| {
        // One claim first, so that the pairs of claims straddle the end of a piece.
        assert_is(gates, &[Wire::ZERO], 0);
        let inverses = Vec::from_iter((0..256).map(|x| {
            let (byte, mut out) = (witness::<8>(gates, x), [Wire::ZERO; 8]);
            gates.invert(&byte, &mut out);
            out
        }));
        for (x, inverse) in (0..=255).zip(inverses) {
            let expected = (0..=255).find(|y| times(x, *y) == 1).unwrap_or(0);
            assert_is(gates, &inverse, expected.into());
        }
    });
    assert_eq!(result, Ok(()));
    // A lie about 1 makes its inverse 0, which only the first claim stops. Only the second stops
    // a lie about 0.
    assert_no_lie_passes(16, 32, |gates| {
        let bytes = witness::<16>(gates, 0x0100);
        gates.invert(&bytes, &mut [Wire::ZERO; 16]);
    });
}

#[test]
fn only_the_entry_at_the_index_is_accepted() {
    let entry_at = |it: u128| (it + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let circuit = |gates: &mut Gates, index_bits: usize, index: u64, entry: u128| {
        let table = Vec::from_iter((0..1 << index_bits).map(entry_at));
        let halves = [entry, entry >> 64].map(|it| witness::<64>(gates, it as u64));
        let index = witness::<16>(gates, index);
        gates.assert_entry(
            &table,
            &index[..index_bits],
            halves.as_flattened().try_into().unwrap(),
        );
    };
    let bits = |index_bits| 144 + Gates::entry_cost(index_bits);
    for (index_bits, index) in [(0, 0), (1, 1), (5, 22), (16, 0xbeef)] {
        let (mut pair, entry) = (Pair::ready(), entry_at(index.into()));
        assert_eq!(
            pair.run(bits(index_bits), |it| circuit(it, index_bits, index, entry)),
            Ok(())
        );
        let wrong = |it: &mut Gates| circuit(it, index_bits, index, entry ^ 1 << 127);
        let honest = pair
            .prover
            .lease(bits(index_bits))
            .unwrap()
            .prove(STATEMENT, &[], wrong);
        assert_eq!(honest.err(), Some(Error::Unsatisfied));
        assert_eq!(pair.run(bits(index_bits), wrong), Err(Error::Invalid));
    }
    assert_no_lie_passes(144, bits(4), |it| circuit(it, 4, 6, entry_at(6)));
}

#[test]
fn false_claims_are_found_in_any_piece_and_do_not_cancel() {
    for wrong in [
        &[0][..],
        &[255],
        &[256],
        &[1999],
        &[2, 4],
        &[3, 5],
        &[0, 1],
        &[2, 514],
    ] {
        let result = Pair::ready().run(2000, |gates| {
            for at in 0..2000 {
                let bit = witness::<1>(gates, wrong.contains(&at).into());
                gates.assert_product(&[&bit[..]; 4][..[2, 4][at % 2]], &[Wire::ZERO]);
            }
        });
        assert_eq!(result, Err(Error::Invalid), "{wrong:?}");
    }
}

#[test]
fn an_honest_prover_sends_nothing_for_a_false_witness_or_a_wrong_count() {
    let mut pair = Pair::ready();
    let mut prove = |bits, circuit: fn(&mut Gates)| {
        pair.prover
            .lease(bits)?
            .prove(STATEMENT, &[], circuit)
            .map(drop)
    };
    assert_eq!(
        prove(0, |it| assert_is(it, &[Wire::ZERO], 1)),
        Err(Error::Unsatisfied)
    );
    let of_four = |it: &mut Gates| it.assert_product(&[&[it.one()][..]; 4], &[Wire::ZERO]);
    assert_eq!(prove(0, of_four), Err(Error::Unsatisfied));
    for leased in [0, 95, 97] {
        let used = 96;
        assert_eq!(
            prove(leased, small_circuit),
            Err(Error::Miscounted { leased, used })
        );
    }
    assert_eq!(prove(96, small_circuit), Ok(()));
}

#[test]
fn a_proof_masks_its_witness_and_its_sums() {
    let mut pair = Pair::ready();
    let proofs = [(); 2].map(|()| pair.prove(64, |it| _ = witness::<64>(it, 0)));
    for (a, b) in proofs[0].chunks(8).zip(proofs[1].chunks(8)) {
        assert_ne!(a, b);
    }
}
