//! The hashes of TLS 1.3, with their states in view.

use ring::hmac;
use sha2::digest::generic_array::GenericArray;
use sha2::{Digest, Sha256, Sha384};
use zeroize::Zeroizing;

use crate::fixed::StateBytes;

/// FIPS 180-4, section 5.3.3.
const SHA256_START: State = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];
/// Section 5.3.4.
const SHA384_START: State = [
    0xcbbb9d5dc1059ed8,
    0x629a292a367cd507,
    0x9159015a3070dd17,
    0x152fecd8f70e5939,
    0x67332667ffc00b31,
    0x8eb44a8768581511,
    0xdb0c2e0d64f98fa7,
    0x47b5481dbefa4fa4,
];

/// A chaining value: eight words of the hash's own width.
pub(crate) type State = [u64; 8];

/// The hash of a cipher suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hash {
    Sha256,
    Sha384,
}

impl Hash {
    pub const ALL: [Hash; 2] = [Hash::Sha256, Hash::Sha384];

    pub fn name(self) -> &'static str {
        match self {
            Hash::Sha256 => "sha256",
            Hash::Sha384 => "sha384",
        }
    }

    /// Bytes in a digest, and so in a secret and a Finished value.
    pub fn digest_len(self) -> usize {
        match self {
            Hash::Sha256 => 32,
            Hash::Sha384 => 48,
        }
    }

    /// Bytes in one of the eight words of its state.
    pub fn word_len(self) -> usize {
        match self {
            Hash::Sha256 => 4,
            Hash::Sha384 => 8,
        }
    }

    pub fn state_len(self) -> usize {
        8 * self.word_len()
    }

    pub fn block_len(self) -> usize {
        16 * self.word_len()
    }

    /// RFC 8446, section 4: the type and length of a Finished message.
    pub fn finished_header(self) -> [u8; 4] {
        [20, 0, 0, self.digest_len() as u8]
    }

    pub fn digest(self, message: &[u8]) -> Vec<u8> {
        match self {
            Hash::Sha256 => Sha256::digest(message).to_vec(),
            Hash::Sha384 => Sha384::digest(message).to_vec(),
        }
    }

    pub(crate) fn hmac(self, key: &[u8], message: &[u8]) -> Zeroizing<Vec<u8>> {
        let algorithm = match self {
            Hash::Sha256 => hmac::HMAC_SHA256,
            Hash::Sha384 => hmac::HMAC_SHA384,
        };
        let tag = hmac::sign(&hmac::Key::new(algorithm, key), message);
        Zeroizing::new(tag.as_ref().to_vec())
    }

    /// The state after the whole blocks of `message`, and the bytes that are left.
    pub(crate) fn absorb(self, message: &[u8]) -> (State, &[u8]) {
        let start = match self {
            Hash::Sha256 => SHA256_START,
            Hash::Sha384 => SHA384_START,
        };
        let blocks = message.chunks_exact(self.block_len());
        let rest = blocks.remainder();
        (
            blocks.fold(start, |state, block| self.compress(state, block)),
            rest,
        )
    }

    fn compress(self, mut state: State, block: &[u8]) -> State {
        if self == Hash::Sha384 {
            sha2::compress512(&mut state, &[*GenericArray::from_slice(block)]);
            return state;
        }
        let mut narrow = state.map(|word| word as u32);
        sha2::compress256(&mut narrow, &[*GenericArray::from_slice(block)]);
        narrow.map(u64::from)
    }

    /// The state, as bytes, after HMAC's inner block for this key.
    pub(crate) fn inner_state(self, key: &[u8]) -> Vec<u8> {
        let mut block = Zeroizing::new(vec![0x36; self.block_len()]);
        block
            .iter_mut()
            .zip(key)
            .for_each(|(pad, byte)| *pad ^= byte);
        self.state_bytes(self.absorb(&block).0)
    }

    /// HMAC's inner hash, from such a state and a message that fits one padded block.
    pub(crate) fn inner_hash(self, inner_state: &StateBytes, message: &[u8]) -> Vec<u8> {
        let word = |index: usize| {
            let bytes = inner_state
                .iter()
                .skip(index * self.word_len())
                .take(self.word_len());
            bytes.fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        let mut block = [message, &[0x80]].concat();
        block.resize(self.block_len() - 8, 0);
        block.extend((8 * (self.block_len() + message.len()) as u64).to_be_bytes());
        let mut digest = self.state_bytes(self.compress(std::array::from_fn(word), &block));
        digest.truncate(self.digest_len());
        digest
    }

    fn state_bytes(self, state: State) -> Vec<u8> {
        let bytes = |word: u64| word.to_be_bytes().into_iter().skip(8 - self.word_len());
        state.into_iter().flat_map(bytes).collect()
    }
}
