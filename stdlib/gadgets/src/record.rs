//! Opening one record under a committed key (RFC 8446, section 5.2).

use zkmbc_ir::{Builder, Sort, Target, Term};
use zkmbc_sets::salted;
use zkmbc_statement::{Channel, Cipher, Coverage, input};

use crate::claim::{BYTE, Claim};
use crate::keystream::KeyTerms;
use crate::{RecordTerms, bytes};

pub(crate) const APPLICATION_DATA: u8 = 23;

/// What the rest of a record circuit builds on.
pub struct Opened {
    pub plaintext: RecordTerms,
    /// The public root of each Merkle tree. On bits it is a tuple of the bytes of the salt.
    pub roots: Vec<Term>,
}

impl Opened {
    pub(crate) fn new(b: &Builder, plaintext: RecordTerms, root_count: usize) -> Self {
        let roots = match (root_count, b.target()) {
            (0, _) => Vec::new(),
            (_, Target::Field) => b.public(input::ROOTS, Sort::Field, root_count),
            (_, Target::Bits) => {
                let salts = b.public(input::ROOTS, BYTE, root_count * salted::NODE);
                salts.chunks(salted::NODE).map(|it| b.tuple(it)).collect()
            }
        };
        Self { plaintext, roots }
    }
}

/// Starts a record circuit. Its inputs come from [`zkmbc_statement::RecordPublic`].
///
/// The tag is not checked: with the key fixed, a ciphertext has one plaintext.
pub fn open(b: &Builder, cipher: Cipher, channel: &Channel, root_count: usize) -> Opened {
    if b.target() == Target::Bits {
        return Opened::new(
            b,
            b.stage("decrypt", || decrypt_on_bits(b, cipher, channel)),
            root_count,
        );
    }
    let ((claim, sequence), key) = b.stage("inputs", || {
        (Claim::with_sequence(b), KeyTerms::declare(b, cipher))
    });
    claim.assert_commits_to(b, &key);
    let stream = b.stage("decrypt", || {
        key.keystream(b, sequence, channel.max_record + 1)
    });
    decrypt(b, &stream, channel.coverage, root_count)
}

fn decrypt_on_bits(b: &Builder, cipher: Cipher, channel: &Channel) -> RecordTerms {
    let sequence = b.public(input::SEQUENCE, Sort::BitVector(64), 1)[0];
    unmask(b, channel.max_record, channel.coverage, || {
        KeyTerms::held(b, cipher).keystream(b, sequence, channel.max_record + 1)
    })
}

/// Opens a record on bits with its keystream, which has one byte more than `max_record`.
///
/// The ciphertext and its length are public, so only the keystream takes any witness.
pub fn unmask(
    b: &Builder,
    max_record: usize,
    coverage: Coverage,
    keystream: impl FnOnce() -> Vec<Term>,
) -> RecordTerms {
    let length = b.public(input::CONTENT_LENGTH, Sort::BitVector(16), 1)[0];
    let ciphertext = b.public(input::CIPHERTEXT, BYTE, max_record);
    let type_ciphertext = b.public(input::TYPE_CIPHERTEXT, BYTE, 1)[0];
    let stream = keystream();
    let content = bytes::xor(b, &ciphertext, &stream[..max_record]);
    let plaintext = RecordTerms::of(b, &content, length, coverage);
    assert_is_data(b, &plaintext, &stream, type_ciphertext);
    plaintext
}

/// Opens a record with its keystream, which has one byte more than `max_record`.
pub(crate) fn decrypt(
    b: &Builder,
    stream: &[Term],
    coverage: Coverage,
    root_count: usize,
) -> Opened {
    b.stage("decrypt", || {
        let max_record = stream.len() - 1;
        let content_length = b.public(input::CONTENT_LENGTH, Sort::BitVector(16), 1)[0];
        let plaintext = RecordTerms::declare(b, content_length, max_record, coverage);
        let elements = max_record.div_ceil(input::BYTES_PER_ELEMENT);
        let ciphertext = b.public(input::CIPHERTEXT, Sort::Field, elements);
        let type_ciphertext = b.public(input::TYPE_CIPHERTEXT, BYTE, 1)[0];
        assert_encrypts(b, &plaintext, stream, &ciphertext, type_ciphertext);
        Opened::new(b, plaintext, root_count)
    })
}

/// Asserts that `stream` encrypts the content to the packed `ciphertext`, and that the byte
/// after it is the type of application data. `stream` is one byte longer than the buffer.
///
/// Encrypting the prover's plaintext is cheaper than decrypting: the ciphertext needs no bits.
pub fn assert_encrypts(
    b: &Builder,
    plaintext: &RecordTerms,
    stream: &[Term],
    ciphertext: &[Term],
    type_ciphertext: Term,
) {
    let zero = b.byte(0);
    let encrypted = bytes::xor(b, &[&plaintext.bytes[..], &[zero]].concat(), stream);
    assert_content(b, plaintext, &encrypted, ciphertext);

    // Past its length the plaintext is zero, so `encrypted` is the keystream there.
    assert_is_data(b, plaintext, &encrypted, type_ciphertext);
}

/// `stream` needs to be right only at the plaintext's length.
fn assert_is_data(b: &Builder, plaintext: &RecordTerms, stream: &[Term], type_ciphertext: Term) {
    let type_mask = bytes::select(b, stream, plaintext.length);
    let is_data = b.eq(
        type_mask,
        b.bv_xor(type_ciphertext, b.byte(APPLICATION_DATA)),
    );
    b.assert(
        "the record is application data without padding",
        b.implies(b.not(plaintext.truncated), is_data),
    );
}

/// Asserts that the part of `encrypted` within the plaintext's length is the packed `ciphertext`.
pub(crate) fn assert_content(
    b: &Builder,
    plaintext: &RecordTerms,
    encrypted: &[Term],
    ciphertext: &[Term],
) {
    let content = plaintext.inside.iter().zip(encrypted);
    let content: Vec<_> = content
        .map(|(&inside, &byte)| b.ite(inside, byte, b.byte(0)))
        .collect();
    let packed = bytes::pack(b, &content);
    assert_eq!(packed.len(), ciphertext.len());
    for (computed, &seen) in packed.into_iter().zip(ciphertext) {
        b.assert(
            "the plaintext encrypts to the ciphertext",
            b.eq(computed, seen),
        );
    }
}
