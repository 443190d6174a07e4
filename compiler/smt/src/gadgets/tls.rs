//! The key schedule and the keystream of TLS 1.3, from RFC 8446.

use zkmbc_gadgets::aes::RoundKeys;
use zkmbc_gadgets::key_schedule::Secret;
use zkmbc_gadgets::keystream::KeyTerms;
use zkmbc_gadgets::{chacha20, poseidon};
use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, Hash, input};

use super::sha2::{absorb, digest, initial_state};
use super::{cipher_stage, every, is, literal, number, octets, octets_of, packed, same};
use crate::contract::{Contract, Gadget};

pub(super) fn gadgets() -> Vec<Gadget> {
    let schedule = |hash: Hash| {
        Gadget::new(
            format!("tls/key schedule, {}", hash.name()),
            hash.name(),
            move |b| key_schedule(b, hash),
        )
        .abstracting(hash.name())
    };
    let schedules = Hash::ALL.map(schedule).into_iter();
    let mut gadgets = Vec::from_iter(schedules.flat_map(Gadget::in_each_form));
    for cipher in Cipher::ALL {
        let stage = cipher_stage(cipher);
        let mut add = |name: &str, build: fn(&Builder, Cipher) -> Contract| {
            let gadget = Gadget::new(format!("tls/{stage} {name}"), stage, move |b| {
                build(b, cipher)
            });
            let [on_field, on_bits] = gadget.abstracting(stage).in_each_form();
            // A salted tree uses AES-256 under every suite, so the key's cell tells the suite.
            gadgets.extend([on_field, on_bits.only_with(&input::key_cell(cipher))]);
        };
        add("keystream", keystream);
        add("keystream under Finished", window);
    }
    gadgets
}

/// HMAC (RFC 2104, section 2) and what section 7 builds on it.
#[derive(Clone, Copy)]
pub(super) struct Schedule<'a> {
    pub b: &'a Builder,
    pub hash: Hash,
}

impl Schedule<'_> {
    fn key_block(self, key: &[Term], pad: u8) -> Vec<Term> {
        let byte = |i| key.get(i).copied().unwrap_or(self.b.byte(0));
        (0..self.hash.block_len())
            .map(|i| self.b.bv_xor(byte(i), self.b.byte(pad)))
            .collect()
    }

    /// The hash's state after the first block of [`Self::inner_hash`].
    pub fn inner_state(self, key: &[Term]) -> Vec<Term> {
        absorb(
            self.b,
            self.hash,
            initial_state(self.b, self.hash),
            &self.key_block(key, 0x36),
        )
    }

    pub fn inner_hash(self, key: &[Term], text: &[Term]) -> Vec<Term> {
        digest(
            self.b,
            self.hash,
            &[&self.key_block(key, 0x36), text].concat(),
        )
    }

    pub fn hmac(self, key: &[Term], text: &[Term]) -> Vec<Term> {
        digest(
            self.b,
            self.hash,
            &[self.key_block(key, 0x5c), self.inner_hash(key, text)].concat(),
        )
    }

    pub fn expand_label(
        self,
        secret: &[Term],
        label: &str,
        context: &[Term],
        length: usize,
    ) -> Vec<Term> {
        self.hmac(secret, &label_info(self.b, label, context, length))[..length].to_vec()
    }

    pub fn derive(self, secret: &[Term], label: &str, transcript_hash: &[Term]) -> Vec<Term> {
        self.expand_label(secret, label, transcript_hash, self.hash.digest_len())
    }

    pub fn empty_hash(self) -> Vec<Term> {
        digest(self.b, self.hash, &[])
    }

    pub fn zeros(self) -> Vec<Term> {
        vec![self.b.byte(0); self.hash.digest_len()]
    }

    pub fn traffic_key(self, secret: &[Term], cipher: Cipher) -> KeyTerms {
        KeyTerms {
            cipher,
            key: self.expand_label(secret, "key", &[], cipher.key_len()),
            iv: self.expand_label(secret, "iv", &[], 12),
        }
    }
}

/// Section 7.1's HkdfLabel, and the number of the first block of RFC 5869's HKDF-Expand.
pub(super) fn label_info(b: &Builder, label: &str, context: &[Term], length: usize) -> Vec<Term> {
    let with_length = |bytes: &[Term]| [&literal(b, &[bytes.len() as u8]), bytes].concat();
    let label = literal(b, format!("tls13 {label}").as_bytes());
    [
        literal(b, &(length as u16).to_be_bytes()),
        with_length(&label),
        with_length(context),
        literal(b, &[1]),
    ]
    .concat()
}

/// The hash of the cipher suite's number (appendix B.4), the key and the IV.
pub(super) fn commitment(b: &Builder, key: &KeyTerms) -> Term {
    let suite = match key.cipher {
        Cipher::Aes128 => [0x13, 0x01],
        Cipher::Aes256 => [0x13, 0x02],
        Cipher::ChaCha20 => [0x13, 0x03],
    };
    poseidon::hash(
        b,
        &packed(b, &[&literal(b, &suite)[..], &key.key, &key.iv].concat()),
    )
}

/// HMAC, Derive-Secret and HKDF-Expand-Label.
fn key_schedule(b: &Builder, hash: Hash) -> Contract {
    let [secret, text] = ["secret", "text"].map(|name| octets(b, name, hash.digest_len()));
    let (gadget, rfc) = (Secret::new(b, hash, &secret), Schedule { b, hash });
    let actual = [
        gadget.hmac(b, &text),
        gadget
            .derive(b, "c ap traffic", &text)
            .expand_label(b, "iv", &[], 12),
    ];
    let derived = rfc.derive(&secret, "c ap traffic", &text);
    Contract::function(
        b,
        &actual.concat(),
        &[
            rfc.hmac(&secret, &text),
            rfc.expand_label(&derived, "iv", &[], 12),
        ]
        .concat(),
    )
}

fn any_key(b: &Builder, cipher: Cipher) -> (KeyTerms, Term) {
    let (key, iv) = (octets(b, "key", cipher.key_len()), octets(b, "iv", 12));
    (KeyTerms { cipher, key, iv }, number(b, "sequence", 64))
}

/// Section 5.3.
pub(super) fn nonce(b: &Builder, iv: &[Term], sequence: Term) -> Vec<Term> {
    let mut nonce = iv.to_vec();
    for (byte, counted) in (nonce.iter_mut().rev()).zip(octets_of(b, sequence).into_iter().rev()) {
        *byte = b.bv_xor(*byte, counted);
    }
    nonce
}

/// `count` blocks of a record's keystream, from block `first` on.
/// Content starts at counter 2 in GCM (NIST SP 800-38D, 7.1) and at 1 in RFC 8439, 2.8.
pub(super) fn blocks(
    b: &Builder,
    key: &KeyTerms,
    sequence: Term,
    first: Term,
    count: u64,
) -> Vec<Term> {
    let nonce = nonce(b, &key.iv, sequence);
    let block = |n: u64| match key.cipher {
        Cipher::Aes128 | Cipher::Aes256 => {
            let counter = octets_of(b, b.add(first, b.bv(32, 2 + n)));
            RoundKeys::new(b, &key.key).encrypt(b, &[&nonce[..], &counter].concat())
        }
        Cipher::ChaCha20 => chacha20::block(b, &key.key, b.add(first, b.bv(32, 1 + n)), &nonce),
    };
    (0..count).flat_map(block).collect()
}

fn keystream(b: &Builder, cipher: Cipher) -> Contract {
    let (key, sequence) = any_key(b, cipher);
    let expected = blocks(b, &key, sequence, b.bv(32, 0), 4);
    Contract::function(
        b,
        &key.keystream(b, sequence, expected.len() - 1),
        &expected[..expected.len() - 1],
    )
}

/// A Finished value at every 16-bit offset.
fn window(b: &Builder, cipher: Cipher) -> Contract {
    let ((key, sequence), offset) = (any_key(b, cipher), number(b, "offset", 16));
    let length = cipher.hash().digest_len();
    let actual = key.keystream_at(b, sequence, offset, length);
    let low_bits = if cipher == Cipher::ChaCha20 { 6 } else { 4 };
    let stream = blocks(
        b,
        &key,
        sequence,
        b.zext(b.extract(offset, 15, low_bits), 32),
        4,
    );
    let at = |skipped: usize| {
        b.implies(
            is(b, b.extract(offset, low_bits - 1, 0), skipped),
            same(b, &actual, &stream[skipped..][..length]),
        )
    };
    Contract::property(b, every(b, (0..1 << low_bits).map(at)))
}
