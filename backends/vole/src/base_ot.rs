//! 128 oblivious transfers of random keys, from ML-KEM-768 (Masny and Rindal, CCS 2019).
//!
//! The verifier sends two vectors for each. Either one, plus the hash of the other, is a public key,
//! and the verifier can know the secret of only one. The prover encapsulates to both.

use ml_kem::{Decapsulate, DecapsulationKey, Encapsulate, EncapsulationKey, MlKem768};
use ml_kem::{KeyExport, TryKeyInit};
use shake::{ExtendableOutput, Shake128, Update, XofReader};
use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use crate::Error;
use crate::block::{self, Block, Secrets};
use crate::hash::{self, Digest, Seed};
use crate::message::Reader;

const COUNT: usize = 128;
const MODULUS: u16 = 3329;
const COEFFICIENTS: usize = 768;
const VECTOR_LENGTH: usize = COEFFICIENTS * 12 / 8;
const MATRIX_SEED_LENGTH: usize = 32;
const CIPHERTEXT_LENGTH: usize = 1088;

pub(crate) const KEYS_LENGTH: usize = COUNT * (2 * VECTOR_LENGTH + MATRIX_SEED_LENGTH);
pub(crate) const CIPHERTEXTS_LENGTH: usize = COUNT * 2 * CIPHERTEXT_LENGTH;

/// The part of a public key that looks uniform.
struct Vector([u16; COEFFICIENTS]);

/// Two coefficients in three bytes, as in FIPS 203.
fn twelve_bit_values(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().flat_map(|[a, b, c]| {
        let both = u32::from_le_bytes([*a, *b, *c, 0]);
        [both as u16 & 0xfff, (both >> 12) as u16]
    })
}

impl Vector {
    fn decode(bytes: &[u8]) -> Self {
        let mut vector = [0; COEFFICIENTS];
        (vector.iter_mut().zip(twelve_bit_values(bytes))).for_each(|(to, value)| *to = value);
        Self(vector)
    }

    fn encode(&self) -> [u8; VECTOR_LENGTH] {
        let mut bytes = [0; VECTOR_LENGTH];
        for (to, [a, b]) in bytes.chunks_exact_mut(3).zip(self.0.as_chunks().0) {
            to.copy_from_slice(&(u32::from(*a) | u32::from(*b) << 12).to_le_bytes()[..3]);
        }
        bytes
    }

    fn sample(seed: &Digest) -> Self {
        let mut stream = Shake128::default().chain(seed).finalize_xof();
        let (mut vector, mut filled) = ([0; COEFFICIENTS], 0);
        while filled < COEFFICIENTS {
            let mut bytes = [0; 168];
            stream.read(&mut bytes);
            let accepted = twelve_bit_values(&bytes).filter(|it| *it < MODULUS);
            for (to, value) in vector[filled..].iter_mut().zip(accepted) {
                *to = value;
                filled += 1;
            }
        }
        Self(vector)
    }

    fn combine(mut self, other: &Self, sum: impl Fn(u16, u16) -> u16) -> Self {
        (self.0.iter_mut().zip(other.0)).for_each(|(a, b)| *a = sum(*a, b) % MODULUS);
        self
    }
}

/// What is added to the vector on `side`: a hash of the vector on the other.
fn offset(hello: &Digest, index: u8, side: u8, other: &[u8], matrix: &[u8]) -> Vector {
    let parts = [hello, &[index, side][..], other, matrix];
    Vector::sample(&hash::digest("base offset", &parts))
}

fn transferred(session: &Digest, index: u8, side: u8, shared: &[u8]) -> Block {
    hash::block("base key", &[session, &[index, side], shared])
}

fn secret_key(seed: &Seed, index: u8) -> DecapsulationKey<MlKem768> {
    let halves = [0, 1].map(|half| hash::digest("base secret", &[&**seed, &[index, half]]));
    let halves = Zeroizing::new(halves);
    DecapsulationKey::from_seed(bytemuck::cast::<_, [u8; 64]>(*halves).into())
}

fn choice(choices: Block, index: u8) -> u8 {
    (choices.to_u128() >> index) as u8 & 1
}

fn swap_if(choice: u8, [first, second]: &mut [impl AsMut<[u8]>; 2]) {
    let choice = Choice::from(choice);
    for (a, b) in first.as_mut().iter_mut().zip(second.as_mut()) {
        u8::conditional_swap(a, b, choice);
    }
}

/// The verifier's message. All of its secrets follow from `seed`, so it keeps nothing else.
pub(crate) fn write_keys(seed: &Seed, choices: Block, hello: &Digest, out: &mut Vec<u8>) {
    for index in 0..COUNT as u8 {
        let side = choice(choices, index);
        let public = secret_key(seed, index).encapsulation_key().to_bytes();
        let (vector, matrix) = public.split_at(VECTOR_LENGTH);
        let other = Vector::sample(&hash::digest("base other", &[&**seed, &[index]])).encode();
        let ours = offset(hello, index, side, &other, matrix);
        let chosen = Vector::decode(vector).combine(&ours, |a, b| a + MODULUS - b);
        let mut pair = [chosen.encode(), other];
        // Sampling takes a time that the prover can work out, so both sides are sampled.
        std::hint::black_box(offset(hello, index, side ^ 1, &pair[0], matrix));
        swap_if(side, &mut pair);
        out.extend(pair.as_flattened());
        out.extend(matrix);
    }
}

/// Writes the prover's message, and gives both keys of each transfer, one after the other.
pub(crate) fn send(
    hello: &Digest,
    session: &Digest,
    keys: &mut Reader,
    out: &mut Vec<u8>,
) -> Result<Secrets, Error> {
    let mut pairs = block::zeros(2 * COUNT);
    for (index, pair) in (0..).zip(pairs.chunks_exact_mut(2)) {
        let vectors = [keys.bytes(VECTOR_LENGTH), keys.bytes(VECTOR_LENGTH)];
        let matrix = keys.bytes(MATRIX_SEED_LENGTH);
        for (side, key) in (0..).zip(pair) {
            let vector = Vector::decode(vectors[usize::from(side)]);
            if vector.0.iter().any(|it| *it >= MODULUS) {
                return Err(Error::BadKey);
            }
            let offset = offset(hello, index, side, vectors[usize::from(side ^ 1)], matrix);
            let public = [&vector.combine(&offset, |a, b| a + b).encode(), matrix].concat();
            let public = EncapsulationKey::<MlKem768>::new_from_slice(&public);
            let (ciphertext, shared) = public.map_err(|_| Error::BadKey)?.encapsulate();
            out.extend(&ciphertext[..]);
            *key = transferred(session, index, side, &Zeroizing::new(shared.0)[..]);
        }
    }
    Ok(pairs)
}

/// The chosen key of each transfer. A bad ciphertext gives a random one, and no sign of it.
pub(crate) fn receive(seed: &Seed, choices: Block, session: &Digest, from: &mut Reader) -> Secrets {
    let mut keys = block::zeros(COUNT);
    for (index, key) in (0..).zip(keys.iter_mut()) {
        let side = choice(choices, index);
        let mut pair = [[0; CIPHERTEXT_LENGTH]; 2];
        (pair.as_flattened_mut()).copy_from_slice(from.bytes(2 * CIPHERTEXT_LENGTH));
        swap_if(side, &mut pair);
        let shared = secret_key(seed, index).decapsulate(&pair[0].into());
        *key = transferred(session, index, side, &Zeroizing::new(shared.0)[..]);
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Otherwise a verifier could choose both keys, and would know both secrets.
    #[test]
    fn an_offset_follows_the_other_vector_and_its_place() {
        let first = offset(&[0; 32], 0, 0, &[0], &[0]);
        for other in [
            offset(&[1; 32], 0, 0, &[0], &[0]),
            offset(&[0; 32], 1, 0, &[0], &[0]),
            offset(&[0; 32], 0, 1, &[0], &[0]),
            offset(&[0; 32], 0, 0, &[1], &[0]),
            offset(&[0; 32], 0, 0, &[0], &[1]),
        ] {
            assert_ne!(first.0, other.0);
        }
    }
}
