use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};

use super::*;
use crate::Wire;

type Byte = [Wire; 8];

fn xor(a: Byte, b: Byte) -> Byte {
    std::array::from_fn(|i| a[i] ^ b[i])
}

fn double(a: Byte) -> Byte {
    let [a0, a1, a2, a3, a4, a5, a6, top] = a;
    [top, a0 ^ top, a1, a2 ^ top, a3 ^ top, a4, a5, a6]
}

fn substitute(gates: &mut Gates, word: [Byte; 4]) -> [Byte; 4] {
    gates.invert(&word).map(|y| {
        let mixed = |i: usize| (4..8).fold(y[i], |sum, j| sum ^ y[(i + j) % 8]);
        xor(std::array::from_fn(mixed), gates.constant(0x63))
    })
}

const AES_BITS: usize = 128 + 200 * 8;

/// "I know the key that encrypts `plaintext` to `ciphertext`", after FIPS 197.
fn aes(gates: &mut Gates, key: [u8; 16], plaintext: [u8; 16], ciphertext: [u8; 16]) {
    let mut key: [Byte; 16] = key.map(|it| gates.witness(it.into()));
    let mut state: [Byte; 16] =
        std::array::from_fn(|i| xor(key[i], gates.constant(plaintext[i].into())));
    for constant in [1, 2, 4, 8, 16, 32, 64, 128, 27, 54] {
        let mut carried = substitute(gates, [key[13], key[14], key[15], key[12]]);
        carried[0] = xor(carried[0], gates.constant(constant));
        for i in 0..16 {
            key[i] = xor(key[i], carried[i % 4]);
            carried[i % 4] = key[i];
        }
        let before = state;
        for column in 0..4 {
            let shifted = std::array::from_fn(|row| before[(4 * column + 5 * row) % 16]);
            let bytes = substitute(gates, shifted);
            for row in 0..4 {
                let [a, b, c, d] = std::array::from_fn(|i| bytes[(row + i) % 4]);
                let mixed = xor(xor(double(xor(a, b)), b), xor(c, d));
                let byte = if constant == 54 { a } else { mixed };
                state[4 * column + row] = xor(byte, key[4 * column + row]);
            }
        }
    }
    for (byte, expected) in state.into_iter().zip(ciphertext) {
        for wire in xor(byte, gates.constant(expected.into())) {
            gates.assert_zero(wire);
        }
    }
}

#[test]
fn only_the_key_that_rustcrypto_used_proves_an_aes_block() {
    let mut pair = Pair::ready();
    let mut attempt = |key: [u8; 16], claimed: [u8; 16]| {
        // The first round's S-boxes all meet zero.
        let (plaintext, mut block) = (key, key.into());
        Aes128::new(&key.into()).encrypt_block(&mut block);
        let proof = pair.prove(AES_BITS, |gates| aes(gates, claimed, plaintext, block.0));
        pair.verify(&proof, AES_BITS, |gates| {
            aes(gates, [0; 16], plaintext, block.0)
        })
    };
    for seed in 0..20u8 {
        let key = std::array::from_fn(|i| seed.wrapping_mul(37) ^ (i as u8).wrapping_mul(seed));
        assert_eq!(attempt(key, key), Ok(()));
    }
    assert_eq!(attempt([7; 16], [6; 16]), Err(Error::Invalid));
}

#[test]
fn a_wrong_inverse_is_refused_at_zero_too() {
    // FIPS 197 gives 0x53 and 0xca as inverses.
    for (x, y, is_right) in [
        (0x53, 0xca, true),
        (0x53, 0xcb, false),
        (0, 1, false),
        (1, 0, false),
    ] {
        let result = Pair::ready().run(16, |gates| {
            let (x, y) = (gates.witness(x), gates.witness(y));
            gates.claim_inverse(&x, &y);
        });
        assert_eq!(
            result,
            is_right.then_some(()).ok_or(Error::Invalid),
            "{x}, {y}"
        );
    }
}

#[test]
fn exactly_the_true_rows_of_an_and_pass() {
    for row in 0..8 {
        let result = Pair::ready().run(3, |gates| {
            let [a, b, c] = gates.witness(row);
            gates.assert_and(&[a], &[b], &[c]);
        });
        let is_true = row & row >> 1 & 1 == row >> 2;
        assert_eq!(result, is_true.then_some(()).ok_or(Error::Invalid), "{row}");
    }
}

#[test]
fn false_claims_are_found_in_any_piece_and_do_not_cancel() {
    for wrong in [&[0][..], &[511], &[512], &[1999], &[3, 4], &[3, 515]] {
        let result = Pair::ready().run(2000, |gates| {
            for at in 0..2000 {
                let [bit] = gates.witness(wrong.contains(&at).into());
                gates.assert_zero(bit);
            }
        });
        assert_eq!(result, Err(Error::Invalid), "{wrong:?}");
    }
}

#[test]
fn a_wire_keeps_its_value_in_a_later_proof() {
    let mut pair = Pair::ready();
    let (mut tags, mut keys) = ([Wire::ZERO; 2], [Wire::ZERO; 2]);
    let proof = pair.prove(2, |gates| tags = gates.witness(0b10));
    (pair.verify(&proof, 2, |gates| keys = gates.witness(0))).unwrap();
    for (bit, expected) in [(0, Ok(())), (1, Err(Error::Invalid))] {
        let proof = pair.prove(0, |gates| gates.assert_zero(tags[bit]));
        assert_eq!(
            pair.verify(&proof, 0, |gates| gates.assert_zero(keys[bit])),
            expected
        );
    }
}

#[test]
fn an_honest_prover_sends_nothing_for_a_false_witness_or_a_wrong_count() {
    let mut pair = Pair::ready();
    let mut prove =
        |bits, circuit: fn(&mut Gates)| pair.prover.lease(bits)?.prove(STATEMENT, circuit);
    let falsehood = |gates: &mut Gates| gates.assert_zero(gates.constant::<1>(1)[0]);
    assert_eq!(prove(0, falsehood), Err(Error::Unsatisfied));
    for leased in [0, 95, 97] {
        let used = 96;
        assert_eq!(
            prove(leased, small_circuit),
            Err(Error::Miscounted { leased, used })
        );
    }
    assert!(prove(96, small_circuit).is_ok());
}

#[test]
fn a_proof_masks_its_witness_and_its_sums() {
    let mut pair = Pair::ready();
    let zeros = |gates: &mut Gates| _ = gates.witness::<64>(0);
    let proofs = [(); 2].map(|()| pair.prove(64, zeros));
    for (a, b) in proofs[0].chunks(8).zip(proofs[1].chunks(8)) {
        assert_ne!(a, b);
    }
}
