//! The cryptography of an attested exchange. Only circuits on bits have it.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::exchange::{GROUP_LEN, PIECE_LEN, input};
use zkmbc_statement::{Cipher, input as common};

use crate::claim::{BYTE, assert_shown};
use crate::key_schedule::Secret;
use crate::keystream::{KeyTerms, nonce};
use crate::{RecordTerms, aes, bytes, chacha20};

/// Keeps both application keys of the Handshake Secret that gives the disclosed secrets.
///
/// The verifier has read the server's flight with one of those, so it hashes the transcript itself.
pub fn open(b: &Builder, cipher: Cipher) {
    b.stage("both application keys", || {
        let (hash, length) = (cipher.hash(), cipher.hash().digest_len());
        let hello_hash = b.public(common::HELLO_HASH, BYTE, length);
        let transcript_hash = b.public(input::TRANSCRIPT_HASH, BYTE, length);
        let secret = Secret::new(b, hash, &b.private(common::HANDSHAKE_SECRET, BYTE, length));
        let disclosure = ["s hs traffic", "c hs traffic"]
            .map(|label| secret.expand_label(b, label, &hello_hash, length));
        assert_shown(
            b,
            "the disclosed secrets come from the secret behind the keys",
            common::DISCLOSURE,
            &disclosure.concat(),
        );
        let master = secret.salt(b).extract(b, &vec![b.byte(0); length]);
        for (label, cell) in [
            ("c ap traffic", input::CLIENT_KEY),
            ("s ap traffic", input::SERVER_KEY),
        ] {
            let key = (master.derive(b, label, &transcript_hash)).traffic_key(b, cipher);
            b.keep(cell, &[key.key, key.iv].concat());
        }
    });
}

/// Decrypts `length` bytes in groups that the verifier places, and compares those that it knows.
pub fn decrypt(b: &Builder, cipher: Cipher, length: usize) {
    b.stage("decrypt groups", || {
        let (key, count) = (KeyTerms::held(b, cipher), length / GROUP_LEN);
        let sequences = b.public(input::GROUP_SEQUENCES, Sort::BitVector(32), count);
        let numbers = b.public(input::GROUP_NUMBERS, Sort::BitVector(14), count);
        let [ciphertext, mask, known] = [
            input::GROUP_CIPHERTEXT,
            input::KNOWN_MASK,
            common::KNOWN_TEXT,
        ]
        .map(|name| b.public(name, BYTE, length));
        let groups = sequences.into_iter().zip(numbers);
        let stream = groups.flat_map(|(sequence, it)| group(b, &key, b.zext(sequence, 64), it));
        let plaintext = bytes::xor(b, &ciphertext, &Vec::from_iter(stream));
        let shown = Vec::from_iter(
            plaintext
                .iter()
                .zip(mask)
                .map(|(&it, mask)| b.bv_and(it, mask)),
        );
        for (shown, known) in shown.into_iter().zip(known) {
            b.assert_eq("the plaintext has the outline's text", shown, known);
        }
        b.keep(input::DECRYPTED, &plaintext);
    });
}

/// The counters of a group of AES differ only in their last byte, so its blocks share two rounds.
fn group(b: &Builder, key: &KeyTerms, sequence: Term, number: Term) -> Vec<Term> {
    let nonce = nonce(b, &key.iv, sequence);
    if key.cipher == Cipher::ChaCha20 {
        return chacha20::block(b, &key.key, b.zext(number, 32), &nonce);
    }
    let (keys, high) = (aes::RoundKeys::new(b, &key.key), b.extract(number, 13, 6));
    let block = |place| {
        let low = b.concat(&[b.extract(number, 5, 0), b.bv(2, place)]);
        keys.encrypt(
            b,
            &[&nonce[..], &[b.byte(0), b.byte(0), high, low]].concat(),
        )
    };
    (0..4).flat_map(block).collect()
}

/// The piece of plaintext that a parser's circuit is given. Both ends put zeros after its length.
pub fn piece(b: &Builder) -> RecordTerms {
    b.stage("inputs", || {
        let length = b.public(common::CONTENT_LENGTH, Sort::BitVector(16), 1)[0];
        RecordTerms {
            bytes: b.held(input::TEXT, BYTE, PIECE_LEN),
            length,
            inside: bytes::prefix_mask(b, length, PIECE_LEN),
            truncated: b.bool(false),
        }
    })
}

/// Asserts that a public input has these values, which are of one sort.
pub fn assert_as_outlined(b: &Builder, name: &str, values: &[Term]) {
    let Some(&first) = values.first() else {
        return;
    };
    b.stage("outline", || {
        for (&value, shown) in values
            .iter()
            .zip(b.public(name, b.sort(first), values.len()))
        {
            b.assert_eq("the outline says what was read", value, shown);
        }
    });
}
