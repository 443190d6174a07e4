//! A record's length, type and masking, from RFC 8446, section 5.2.

use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::{RecordTerms, pad, record};
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_statement::{Channel, Cipher, Coverage, input};

use super::instance::Instance;
use super::pad::{key_of, pad_commitment};
use super::tls::commitment;
use super::{byte_at, cipher_stage, every, is, is_not_the_context, octets, packed};
use crate::contract::{Contract, Gadget, Specification};
use crate::formula::Strategy;

const APPLICATION_DATA: usize = 23;
/// Whole circuits are checked at this size, which takes two packed elements.
const SMALL: usize = 40;
const COVERAGES: [Coverage; 2] = [Coverage::EveryRecord, Coverage::FirstRecord];

/// For any keystream. The guards are the same at every size, so [`whole`] has the mutants.
pub(super) fn of_size(size: usize) -> Vec<Gadget> {
    let masking = |coverage: Coverage| {
        let name = format!("record/{size} bytes, {}", coverage.name());
        Gadget::new(name, "decrypt", move |b| any_keystream(b, size, coverage))
            .solved_by(Strategy::Bits)
            .mutating(|_| false)
    };
    COVERAGES.map(masking).into()
}

/// From the committed key to the plaintext.
pub(super) fn whole(cipher: Cipher) -> Vec<Gadget> {
    let stage = cipher_stage(cipher);
    let gadget = |coverage: Coverage| {
        let name = format!("record/{stage}, {SMALL} bytes, {}", coverage.name());
        let gadget = Gadget::new(name, "decrypt", move |b| committed_key(b, cipher, coverage));
        gadget
            .only_with(stage)
            .abstracting(stage)
            .abstracting("poseidon")
            .mutating(is_not_the_context)
    };
    COVERAGES.map(gadget).into()
}

/// Like [`of_size`].
pub(super) fn of_size_on_bits(size: usize) -> Vec<Gadget> {
    let masking = |coverage: Coverage| {
        let name = format!("record/{size} bytes, {}", coverage.name());
        Gadget::new(name, "decrypt", move |b| {
            let (circuit, plaintext) = Instance::new(b, |b| {
                record::unmask(b, size, coverage, || octets(b, input::PAD, size + 1))
            });
            let stream = circuit.all(input::PAD);
            decryption_on_bits(b, circuit, &plaintext, &stream, coverage)
        })
        .on_bits()
        .solved_by(Strategy::Bits)
        .mutating(|_| false)
    };
    COVERAGES.map(masking).into()
}

/// From the key's cell to the plaintext.
pub(super) fn whole_on_bits(cipher: Cipher) -> Vec<Gadget> {
    let stage = cipher_stage(cipher);
    let gadget = |coverage: Coverage| {
        let name = format!("record/{stage}, {SMALL} bytes, {}", coverage.name());
        Gadget::new(name, "decrypt", move |b| held_key(b, cipher, coverage))
            .on_bits()
            .only_with(&input::key_cell(cipher))
            .abstracting(stage)
    };
    COVERAGES.map(gadget).into()
}

/// From the committed pad to the plaintext.
pub(super) fn online() -> Gadget {
    let gadget = Gadget::new(
        format!("pad/online, {SMALL} bytes"),
        "pad commitment",
        committed_pad,
    );
    gadget.abstracting("poseidon").mutating(is_not_the_context)
}

fn any_keystream(b: &Builder, size: usize, coverage: Coverage) -> Specification {
    let (circuit, plaintext) = Instance::new(b, |b| {
        let plaintext = RecordTerms::from_inputs(b, size, coverage);
        let ciphertext = b.private(
            input::CIPHERTEXT,
            Sort::Field,
            size.div_ceil(input::BYTES_PER_ELEMENT),
        );
        let (stream, type_ciphertext) = (
            octets(b, input::PAD, size + 1),
            octets(b, input::TYPE_CIPHERTEXT, 1),
        );
        record::assert_encrypts(b, &plaintext, &stream, &ciphertext, type_ciphertext[0]);
        plaintext
    });
    let stream = circuit.all(input::PAD);
    decryption(b, circuit, &plaintext, &stream, coverage, None)
}

fn committed_key(b: &Builder, cipher: Cipher, coverage: Coverage) -> Specification {
    let channel = Channel::new(vec![cipher], SMALL, coverage);
    let (circuit, opened) = Instance::new(b, |b| record::open(b, cipher, &channel, 0));
    let key = key_of(&circuit, cipher);
    let stream = key.keystream(b, circuit.one(input::SEQUENCE), SMALL + 1);
    let committed = [circuit.one(input::COMMITMENT), commitment(b, &key)];
    decryption(
        b,
        circuit,
        &opened.plaintext,
        &stream,
        coverage,
        Some(committed),
    )
}

fn held_key(b: &Builder, cipher: Cipher, coverage: Coverage) -> Contract {
    let (channel, cell) = (
        Channel::new(vec![cipher], SMALL, coverage),
        input::key_cell(cipher),
    );
    let (circuit, opened) = Instance::new(b, |b| record::open(b, cipher, &channel, 1));
    let mut key = circuit.all(&cell);
    let iv = key.split_off(cipher.key_len());
    let stream = KeyTerms { cipher, key, iv }.keystream(b, circuit.one(input::SEQUENCE), SMALL + 1);
    let public = [
        input::SEQUENCE,
        input::CONTENT_LENGTH,
        input::CIPHERTEXT,
        input::TYPE_CIPHERTEXT,
        input::ROOTS,
    ];
    let has_interface = circuit.has_interface(&public, &[&cell]);
    let contract = decryption_on_bits(b, circuit, &opened.plaintext, &stream, coverage);
    Contract {
        agrees: b.and(has_interface, contract.agrees),
        ..contract
    }
}

fn committed_pad(b: &Builder) -> Specification {
    let (circuit, opened) = Instance::new(b, |b| pad::open(b, SMALL, 0));
    let stream = circuit.all(input::PAD);
    let committed = [
        circuit.one(input::PAD_COMMITMENT),
        pad_commitment(b, &circuit, &stream),
    ];
    decryption(
        b,
        circuit,
        &opened.plaintext,
        &stream,
        Coverage::EveryRecord,
        Some(committed),
    )
}

/// `committed` is a public commitment, and the value that it must have.
fn decryption(
    b: &Builder,
    mut circuit: Instance,
    plaintext: &RecordTerms,
    stream: &[Term],
    coverage: Coverage,
    committed: Option<[Term; 2]>,
) -> Specification {
    let (size, content_length) = (plaintext.bytes.len(), circuit.one(input::CONTENT_LENGTH));
    let constant = |value: usize| b.bv(16, value as u64);
    let (inside, too_long) = (
        |i| b.ult(constant(i), content_length),
        b.ult(constant(size), content_length),
    );
    // What is seen is written as the keystream plus a difference. That still covers every
    // ciphertext, and keeps a counterexample true whatever the solver took the cipher to give.
    let (content, inner_type) = (octets(b, "content", size), octets(b, "inner type", 1)[0]);
    let type_mask = (0..=size).fold(b.byte(0), |other, i| {
        b.ite(is(b, content_length, i), stream[i], other)
    });
    // The verifier packs the content's ciphertext, followed by zeros.
    let seen = |i: usize| b.ite(inside(i), b.bv_xor(content[i], stream[i]), b.byte(0));
    circuit.supply(
        input::CIPHERTEXT,
        packed(b, &(0..size).map(seen).collect::<Vec<_>>()),
    );
    circuit.supply(
        input::TYPE_CIPHERTEXT,
        vec![b.bv_xor(inner_type, type_mask)],
    );
    let copies = circuit.run();
    let copy = |term: Term| copies[term.index()];

    let decrypted = |i: usize| {
        b.eq(
            copy(plaintext.bytes[i]),
            b.ite(inside(i), content[i], b.byte(0)),
        )
    };
    let typed = b.ite(
        too_long,
        b.bool(coverage == Coverage::FirstRecord),
        is(b, inner_type, APPLICATION_DATA),
    );
    let described = [
        b.eq(copy(plaintext.truncated), too_long),
        b.eq(
            copy(plaintext.length),
            b.ite(too_long, constant(size), content_length),
        ),
    ];
    let bound = committed.map(|[shown, expected]| b.eq(shown, expected));
    Contract {
        given: Vec::new(),
        accepts: every(b, (0..size).map(decrypted).chain([typed]).chain(bound)),
        agrees: every(
            b,
            (0..size)
                .map(|i| b.eq(copy(plaintext.inside[i]), inside(i)))
                .chain(described),
        ),
    }
    .with_digests(committed.map(|[shown, expected]| (vec![shown], vec![expected])))
}

/// The plaintext is no input here, and the ciphertext may have anything after the content.
fn decryption_on_bits(
    b: &Builder,
    mut circuit: Instance,
    plaintext: &RecordTerms,
    stream: &[Term],
    coverage: Coverage,
) -> Contract {
    let (ciphertext, content_length) = (
        circuit.all(input::CIPHERTEXT),
        circuit.one(input::CONTENT_LENGTH),
    );
    let constant = |value: usize| b.bv(16, value as u64);
    let limit = constant(ciphertext.len());
    let too_long = b.ult(limit, content_length);
    let inner_type = octets(b, "inner type", 1)[0];
    let type_mask = byte_at(b, stream, content_length);
    circuit.supply(
        input::TYPE_CIPHERTEXT,
        vec![b.bv_xor(inner_type, type_mask)],
    );
    let copies = circuit.run();

    let mut actual = vec![plaintext.truncated, plaintext.length];
    let mut expected = vec![too_long, b.ite(too_long, limit, content_length)];
    for (i, &seen) in ciphertext.iter().enumerate() {
        let inside = b.ult(constant(i), content_length);
        actual.extend([plaintext.inside[i], plaintext.bytes[i]]);
        expected.extend([inside, b.ite(inside, b.bv_xor(seen, stream[i]), b.byte(0))]);
    }
    let actual = Vec::from_iter(actual.iter().map(|it| copies[it.index()]));
    Contract {
        accepts: b.ite(
            too_long,
            b.bool(coverage == Coverage::FirstRecord),
            is(b, inner_type, APPLICATION_DATA),
        ),
        ..Contract::function(b, &actual, &expected)
    }
}
