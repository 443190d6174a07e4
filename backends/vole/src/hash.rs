//! SHA-256 as the random oracle, with a label for each use.

use rand_core::{OsRng, RngCore};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::block::Block;

pub(crate) type Digest = [u8; 32];
pub(crate) type Seed = Zeroizing<[u8; 32]>;

pub(crate) fn random_seed() -> Seed {
    let mut seed = Seed::default();
    OsRng.fill_bytes(&mut *seed);
    seed
}

/// Each part is hashed with its length, so that no two lists of parts are alike.
pub(crate) fn digest(label: &str, parts: &[&[u8]]) -> Digest {
    let mut hash = Sha256::new();
    for part in [label.as_bytes()].iter().chain(parts) {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

pub(crate) fn block(label: &str, parts: &[&[u8]]) -> Block {
    bytemuck::pod_read_unaligned(&digest(label, parts)[..16])
}

pub(crate) fn equal(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

/// A digest of an association's messages so far.
#[derive(Default)]
pub(crate) struct History(Digest);

impl History {
    pub fn add(&mut self, message: &[u8]) -> Digest {
        self.0 = digest("history", &[&self.0, message]);
        self.0
    }
}
