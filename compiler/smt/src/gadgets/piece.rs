//! Records of a stream that no parser reads.

use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::piece;
use zkmbc_ir::Builder;
use zkmbc_statement::stream::KNOWN_LEN;
use zkmbc_statement::{Cipher, input};

use super::instance::Instance;
use super::{cipher_stage, octets, same};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

pub(super) fn gadgets() -> Vec<Gadget> {
    let unread = |cipher| {
        let stage = cipher_stage(cipher);
        Gadget::new(format!("unread record/{cipher}"), "unread", move |b| {
            unread(b, cipher)
        })
        .on_bits()
        .only_with(&input::key_cell(cipher))
        .abstracting(stage)
    };
    let known = Gadget::new(format!("known text/{KNOWN_LEN} bytes"), "known text", known);
    let known = known.on_bits().solved_by(Strategy::Bits);
    Cipher::ALL.map(unread).into_iter().chain([known]).collect()
}

fn known(b: &Builder) -> Contract {
    let (circuit, ()) = Instance::new(b, |b| {
        piece::assert_known(b, &octets(b, "content", KNOWN_LEN))
    });
    let [content, text] = ["content", input::KNOWN_TEXT].map(|it| circuit.all(it));
    let agrees = circuit.has_interface(&[input::KNOWN_TEXT], &[]);
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: same(b, &content, &text),
        agrees,
    }
}

fn unread(b: &Builder, cipher: Cipher) -> Contract {
    let (mut circuit, ()) = Instance::new(b, |b| piece::assert_is_data(b, cipher));
    let cell = input::key_cell(cipher);
    let mut key = circuit.all(&cell);
    let iv = key.split_off(cipher.key_len());
    let (sequence, length) = (
        circuit.one(input::SEQUENCE),
        circuit.one(input::CONTENT_LENGTH),
    );
    let mask = KeyTerms { cipher, key, iv }.keystream_at(b, sequence, length, 1)[0];
    let inner_type = octets(b, "inner type", 1)[0];
    let agrees = circuit.has_interface(
        &[
            input::SEQUENCE,
            input::CONTENT_LENGTH,
            input::TYPE_CIPHERTEXT,
        ],
        &[&cell],
    );
    circuit.supply(input::TYPE_CIPHERTEXT, vec![b.bv_xor(inner_type, mask)]);
    circuit.run();
    Contract {
        given: Vec::new(),
        accepts: b.eq(inner_type, b.byte(23)),
        agrees,
    }
}
