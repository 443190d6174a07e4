//! The keystream of a TLS 1.3 record, and the commitment to its key.

use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{Cipher, input};

use crate::claim::BYTE;
use crate::{aes, bytes, chacha20, poseidon};

/// The circuit's twin of [`zkmbc_statement::TrafficKey`].
pub struct KeyTerms {
    pub cipher: Cipher,
    pub key: Vec<Term>,
    pub iv: Vec<Term>,
}

impl KeyTerms {
    pub const IV_LEN: usize = 12;

    /// A key that the prover supplies.
    pub(crate) fn declare(b: &Builder, cipher: Cipher) -> Self {
        Self {
            cipher,
            key: b.private(input::KEY, BYTE, cipher.key_len()),
            iv: b.private(input::IV, BYTE, Self::IV_LEN),
        }
    }

    /// On bits, the key that the opening kept.
    pub(crate) fn held(b: &Builder, cipher: Cipher) -> Self {
        let mut key = b.held(
            &input::key_cell(cipher),
            BYTE,
            cipher.key_len() + Self::IV_LEN,
        );
        let iv = key.split_off(cipher.key_len());
        Self { cipher, key, iv }
    }

    pub(crate) fn keep(&self, b: &Builder) {
        b.keep(
            &input::key_cell(self.cipher),
            &[&self.key[..], &self.iv].concat(),
        );
    }

    /// See [`zkmbc_statement::TrafficKey::commitment`].
    pub fn commitment(&self, b: &Builder) -> Term {
        let suite = bytes::constant(b, &self.cipher.suite().to_be_bytes());
        poseidon::hash(
            b,
            &bytes::pack(b, &[&suite[..], &self.key, &self.iv].concat()),
        )
    }

    /// The first `count` bytes for the record numbered `sequence` (64 bits).
    pub fn keystream(&self, b: &Builder, sequence: Term, count: usize) -> Vec<Term> {
        let mut stream = self.blocks(
            b,
            sequence,
            b.bv(32, 0),
            count.div_ceil(self.cipher.block_len()),
        );
        stream.truncate(count);
        stream
    }

    /// `count` bytes from `offset` (16 bits) on.
    pub fn keystream_at(
        &self,
        b: &Builder,
        sequence: Term,
        offset: Term,
        count: usize,
    ) -> Vec<Term> {
        let block_bits = self.cipher.block_len().ilog2();
        let first_block = b.zext(b.shr(offset, block_bits), 32);
        let most_blocks = (count + self.cipher.block_len() - 1).div_ceil(self.cipher.block_len());
        let stream = self.blocks(b, sequence, first_block, most_blocks);
        bytes::shift_left(b, &stream, b.extract(offset, block_bits - 1, 0), count)
    }

    /// The counters below those used here make the tag's key: see NIST SP 800-38D,
    /// section 7.1, and RFC 8439, section 2.8.
    pub(crate) fn blocks(
        &self,
        b: &Builder,
        sequence: Term,
        first: Term,
        count: usize,
    ) -> Vec<Term> {
        let nonce = nonce(b, &self.iv, sequence);
        let counters = |base: u64| {
            (base..)
                .take(count)
                .map(|number| b.add(first, b.bv(32, number)))
        };
        match self.cipher {
            Cipher::Aes128 | Cipher::Aes256 => {
                let keys = aes::RoundKeys::new(b, &self.key);
                let block = |counter| [nonce.clone(), bytes::big_endian(b, counter)].concat();
                counters(2)
                    .flat_map(|counter| keys.encrypt(b, &block(counter)))
                    .collect()
            }
            Cipher::ChaCha20 => counters(1)
                .flat_map(|counter| chacha20::block(b, &self.key, counter, &nonce))
                .collect(),
        }
    }
}

/// RFC 8446, section 5.3.
pub fn nonce(b: &Builder, iv: &[Term], sequence: Term) -> Vec<Term> {
    let padded = [vec![b.byte(0); 4], bytes::big_endian(b, sequence)].concat();
    bytes::xor(b, iv, &padded)
}
