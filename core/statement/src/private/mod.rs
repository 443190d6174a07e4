//! Private lists: a verifiable oblivious PRF in the manner of RFC 9497, on Grumpkin.
//!
//! A list is published as tokens. A token is a hash of `k · H(name)`, where only the middlebox
//! knows `k`. A client learns the tokens of one name and its suffixes by sending blinded points.

pub mod curve;
mod evaluation;
mod lookup;

use ff::Field;
use halo2curves::grumpkin::G1Affine;
use zkmbc_r1cs::{Scalar, scalar};

pub use self::evaluation::{Evaluation, ListKey};
pub use self::lookup::{Blinded, Lookup};
use crate::input;

/// Points in every lookup, whatever the name. A listed domain has at most so many labels.
pub const SUFFIXES: usize = 8;
/// Hexadecimal digits in a token.
pub const TOKEN_LEN: usize = 30;
/// A token's digit is this plus its value, so that a token can stand in a set as a label.
pub const TOKEN_ZERO: u8 = 0x60;
/// Room for the key of any name.
pub const KEY_LEN: usize = 9 * input::BYTES_PER_ELEMENT;

/// `key` is a name backwards, with a dot after each label.
fn digest(key: &[u8]) -> Scalar {
    let mut padded = key.to_vec();
    padded.resize(KEY_LEN, 0);
    zkmbc_poseidon::hash(&input::pack(&padded))
}

/// It does not depend on the sign of the point, so neither does hashing to the curve need one.
fn token(digest: Scalar, point: &G1Affine, is_below: bool) -> [u8; TOKEN_LEN] {
    let kind = if is_below { Scalar::ONE } else { Scalar::ZERO };
    let bytes = scalar::to_bytes(&zkmbc_poseidon::hash(&[digest, point.x, kind]));
    std::array::from_fn(|index| TOKEN_ZERO | bytes[index / 2] >> (4 * (index % 2)) & 15)
}
