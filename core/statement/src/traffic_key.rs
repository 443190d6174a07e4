//! Record protection (RFC 8446, section 5.2), and the commitment to its key.

use std::fmt;

use ring::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};
use zkmbc_r1cs::Scalar;

use crate::key_schedule::Secret;
use crate::{Cipher, Error, input};

pub(crate) const APPLICATION_DATA: u8 = 23;
pub(crate) const TAG_LEN: usize = 16;
pub(crate) const MAX_CONTENT_LEN: usize = 1 << 14;
const MAX_PAYLOAD_LEN: usize = MAX_CONTENT_LEN + 256;

/// The key and IV that protect one direction of a connection.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
pub struct TrafficKey {
    #[zeroize(skip)]
    cipher: Cipher,
    /// A shorter key is padded with zeros.
    key: [u8; 32],
    iv: [u8; 12],
}

impl TrafficKey {
    /// Fails if `key` does not have the cipher's length.
    pub fn new(cipher: Cipher, key: &[u8], iv: [u8; 12]) -> Result<Self, Error> {
        if key.len() != cipher.key_len() {
            return Err(Error::KeyLength {
                cipher,
                length: key.len(),
            });
        }
        let mut result = Self {
            cipher,
            key: [0; 32],
            iv,
        };
        result.key[..key.len()].copy_from_slice(key);
        Ok(result)
    }

    /// Derives the key from a traffic secret (RFC 8446, section 7.3). Random bytes give a fresh key.
    pub fn from_traffic_secret(cipher: Cipher, secret: &[u8]) -> Self {
        let (secret, length) = (Secret::new(cipher.hash(), secret), cipher.key_len());
        let mut result = Self {
            cipher,
            key: [0; 32],
            iv: [0; 12],
        };
        result.key[..length].copy_from_slice(secret.expand_label("key", &[], length).bytes());
        result
            .iv
            .copy_from_slice(secret.expand_label("iv", &[], 12).bytes());
        result
    }

    pub fn cipher(&self) -> Cipher {
        self.cipher
    }

    pub fn key(&self) -> &[u8] {
        &self.key[..self.cipher.key_len()]
    }

    pub fn iv(&self) -> &[u8; 12] {
        &self.iv
    }

    /// Poseidon of the suite number, key and IV. Their entropy hides them, so it needs no blinding.
    pub fn commitment(&self) -> Scalar {
        let suite = self.cipher.suite().to_be_bytes();
        let bytes = Zeroizing::new([&suite, self.key(), &self.iv].concat());
        zkmbc_poseidon::hash(&input::pack(&bytes))
    }

    /// A whole application data record, header included. Fails above 16,384 bytes.
    pub fn seal(&self, sequence: u64, content: &[u8]) -> Result<Vec<u8>, Error> {
        self.seal_as(sequence, content, APPLICATION_DATA)
    }

    /// Like [`TrafficKey::seal`], with any inner content type.
    pub fn seal_as(
        &self,
        sequence: u64,
        content: &[u8],
        content_type: u8,
    ) -> Result<Vec<u8>, Error> {
        let length = content.len() + 1 + TAG_LEN;
        if content.len() > MAX_CONTENT_LEN {
            return Err(Error::RecordLength { length });
        }
        let header = header(length);
        let mut record = Vec::with_capacity(header.len() + length);
        record.extend(header.iter().chain(content).chain(&[content_type]));
        let tag = self.encrypt(sequence, &header, &mut record[header.len()..]);
        record.extend(tag);
        Ok(record)
    }

    /// Authenticates and decrypts a record without its header, giving its inner type and content.
    pub fn open(&self, sequence: u64, payload: &[u8]) -> Result<(u8, Vec<u8>), Error> {
        let (ciphertext, _) = split_tag(payload)?;
        let header = Aad::from(header(payload.len()));
        let mut inner = payload.to_vec();
        self.aead()
            .open_in_place(self.nonce(sequence), header, &mut inner)
            .map_err(|_| Error::Decryption { sequence })?;
        inner.truncate(ciphertext.len());
        let type_index = inner.iter().rposition(|&byte| byte != 0);
        let type_index = type_index.ok_or(Error::Decryption { sequence })?;
        let content_type = inner[type_index];
        inner.truncate(type_index);
        Ok((content_type, inner))
    }

    /// All three are stream ciphers, so this also decrypts.
    pub(crate) fn encrypt(&self, sequence: u64, header: &[u8], data: &mut [u8]) -> [u8; TAG_LEN] {
        let tag = self
            .aead()
            .seal_in_place_separate_tag(self.nonce(sequence), Aad::from(header), data)
            .expect("a record is far below any cipher's length limit");
        tag.as_ref().try_into().expect("every tag has 16 bytes")
    }

    fn aead(&self) -> LessSafeKey {
        let algorithm = match self.cipher {
            Cipher::Aes128 => &aead::AES_128_GCM,
            Cipher::Aes256 => &aead::AES_256_GCM,
            Cipher::ChaCha20 => &aead::CHACHA20_POLY1305,
        };
        let key = UnboundKey::new(algorithm, self.key());
        LessSafeKey::new(key.expect("the key has its cipher's length"))
    }

    /// RFC 8446, section 5.3.
    fn nonce(&self, sequence: u64) -> Nonce {
        let mut nonce = self.iv;
        for (byte, mask) in nonce[4..].iter_mut().zip(sequence.to_be_bytes()) {
            *byte ^= mask;
        }
        Nonce::assume_unique_for_key(nonce)
    }
}

impl fmt::Debug for TrafficKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TrafficKey({}, ..)", self.cipher)
    }
}

pub(crate) fn header(payload_len: usize) -> [u8; 5] {
    let [high, low] = (payload_len as u16).to_be_bytes();
    [APPLICATION_DATA, 3, 3, high, low]
}

/// Splits a record's payload into ciphertext, of at least one byte, and tag.
pub(crate) fn split_tag(payload: &[u8]) -> Result<(&[u8], &[u8]), Error> {
    match payload.len() {
        length if length <= TAG_LEN || length > MAX_PAYLOAD_LEN => {
            Err(Error::RecordLength { length })
        }
        length => Ok(payload.split_at(length - TAG_LEN)),
    }
}
