use aes::cipher::{BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};
use rand::Rng;
use zkmbc_gadgets::aes::RoundKeys;
use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_ir::Builder;
use zkmbc_r1cs::Inputs;
use zkmbc_statement::Cipher;

use crate::harness::{Compiled, private_bytes, private_word, random_bytes, rng};

fn key_terms(b: &Builder, cipher: Cipher) -> KeyTerms {
    KeyTerms {
        cipher,
        key: private_bytes(b, "key", cipher.key_len()),
        iv: private_bytes(b, "iv", 12),
    }
}

/// A random key and sequence number, and the start of their keystream according to RustCrypto.
fn random_stream(rng: &mut impl Rng, cipher: Cipher, count: usize) -> (Inputs, Vec<u8>) {
    let (key, iv) = (random_bytes(rng, cipher.key_len()), random_bytes(rng, 12));
    let sequence: u64 = rng.r#gen();
    let padded = u128::from(sequence).to_be_bytes();
    let nonce: Vec<_> = iv.iter().zip(&padded[4..]).map(|(x, y)| x ^ y).collect();
    let skipped = if cipher == Cipher::ChaCha20 { 64 } else { 32 };
    let mut stream = vec![0; skipped + count];
    let first_block = [&nonce[..], &[0; 4]].concat();
    match cipher {
        Cipher::Aes128 => ctr::Ctr32BE::<aes::Aes128>::new_from_slices(&key, &first_block)
            .unwrap()
            .apply_keystream(&mut stream),
        Cipher::Aes256 => ctr::Ctr32BE::<aes::Aes256>::new_from_slices(&key, &first_block)
            .unwrap()
            .apply_keystream(&mut stream),
        Cipher::ChaCha20 => chacha20::ChaCha20::new_from_slices(&key, &nonce)
            .unwrap()
            .apply_keystream(&mut stream),
    }
    let inputs = Inputs::new()
        .with_bytes("key", &key)
        .with_bytes("iv", &iv)
        .with("sequence", [sequence]);
    (inputs, stream.split_off(skipped))
}

#[test]
fn aes_agrees_with_rustcrypto() {
    let circuit = Compiled::function(|b| {
        RoundKeys::new(b, &private_bytes(b, "key", 16)).encrypt(b, &private_bytes(b, "block", 16))
    });
    let rng = &mut rng();
    for _ in 0..32 {
        let (key, block): ([u8; 16], [u8; 16]) = rng.r#gen();
        let mut expected = block.into();
        aes::Aes128::new(&key.into()).encrypt_block(&mut expected);
        circuit.gives_bytes(
            Inputs::new()
                .with_bytes("key", &key)
                .with_bytes("block", &block),
            &expected,
        );
    }
}

#[test]
fn keystreams_agree_with_rustcrypto() {
    for cipher in Cipher::ALL {
        let circuit = Compiled::function(|b| {
            key_terms(b, cipher).keystream(b, private_word(b, "sequence", 64), 70)
        });
        let rng = &mut rng();
        for _ in 0..4 {
            let (inputs, stream) = random_stream(rng, cipher, 70);
            circuit.gives_bytes(inputs, &stream);
        }
    }
}

#[test]
fn a_window_of_keystream_is_right_at_every_alignment_and_across_counter_carries() {
    for cipher in Cipher::ALL {
        let circuit = Compiled::function(|b| {
            key_terms(b, cipher).keystream_at(
                b,
                private_word(b, "sequence", 64),
                private_word(b, "offset", 16),
                32,
            )
        });
        let rng = &mut rng();
        let carries =
            (7..=16).flat_map(|power| [1, 17, 33, 49, 65, 97].map(|back| (1 << power) - back));
        for offset in (0..64usize).chain(carries) {
            let (inputs, stream) = random_stream(rng, cipher, offset + 32);
            circuit.gives_bytes(inputs.with("offset", [offset as u64]), &stream[offset..]);
        }
    }
}
