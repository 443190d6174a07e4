//! Records of a stream that no parser reads. Only circuits on bits have them.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::{Cipher, input};

use crate::claim::{BYTE, assert_shown};
use crate::keystream::KeyTerms;
use crate::record::APPLICATION_DATA;

/// Asserts that `content` is the text that the verifier gives.
pub fn assert_known(b: &Builder, content: &[Term]) {
    b.stage("known text", || {
        assert_shown(
            b,
            "the record has the text that frames its request",
            input::KNOWN_TEXT,
            content,
        )
    });
}

/// Decrypts only the content type, which keeps a KeyUpdate or an alert from passing as a body.
pub fn assert_is_data(b: &Builder, cipher: Cipher) {
    b.stage("unread", || {
        let sequence = b.public(input::SEQUENCE, Sort::BitVector(64), 1)[0];
        let length = b.public(input::CONTENT_LENGTH, Sort::BitVector(16), 1)[0];
        let type_ciphertext = b.public(input::TYPE_CIPHERTEXT, BYTE, 1)[0];
        let mask = KeyTerms::held(b, cipher).keystream_at(b, sequence, length, 1)[0];
        b.assert_eq(
            "the unread record is application data",
            b.bv_xor(mask, type_ciphertext),
            b.byte(APPLICATION_DATA),
        );
    });
}
