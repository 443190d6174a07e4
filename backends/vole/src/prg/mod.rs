//! AES-128 as a stream and as a hash.
//!
//! On x86-64 each use has a loop of its own, which keeps blocks in registers. Elsewhere the `aes`
//! crate chooses between Arm's extensions and portable code.

#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

use crate::block::Block;

pub(crate) enum Prg {
    #[cfg(target_arch = "x86_64")]
    X86(x86::Cipher),
    Other(Box<Aes128Enc>),
}

pub(crate) fn kernel_name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if let Some((name, _)) = *x86::BEST {
        return name;
    }
    "RustCrypto's AES"
}

fn permute(cipher: &Aes128Enc, blocks: &mut [Block]) {
    cipher.encrypt_blocks(Array::cast_slice_from_core_mut(bytemuck::cast_slice_mut(
        blocks,
    )));
}

impl Prg {
    pub fn new(key: Block) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some((_, kernel)) = *x86::BEST {
            return Self::X86(kernel.cipher(key));
        }
        Self::other(key)
    }

    fn other(key: Block) -> Self {
        Self::Other(Aes128Enc::new(&Array(bytemuck::cast(key))).into())
    }

    /// The stream from block `start` on.
    pub fn fill(&self, start: usize, out: &mut [Block]) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(cipher) => cipher.fill(start as u64, out),
            Self::Other(cipher) => {
                for (block, counter) in out.iter_mut().zip(start as u64..) {
                    *block = Block([counter, 0]);
                }
                permute(cipher, out);
            }
        }
    }

    pub fn at(&self, index: usize) -> Block {
        let mut block = [Block::ZERO];
        self.fill(index, &mut block);
        block[0]
    }

    /// Replaces each `x` of `left` by its hash, and gives their sum. `right` gets `x` plus the hash.
    ///
    /// The hash is `π(σ(x)) + σ(x)`, which stays random on inputs that differ by a secret offset.
    pub fn split(&self, left: &mut [Block], right: &mut [Block]) -> Block {
        assert_eq!(left.len(), right.len());
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(cipher) => cipher.split(left, right),
            Self::Other(cipher) => {
                let sigma = |Block([low, high]): Block| Block([high, low ^ high]);
                (right.iter_mut().zip(&*left)).for_each(|(right, left)| *right = sigma(*left));
                permute(cipher, right);
                left.iter_mut()
                    .zip(right)
                    .fold(Block::ZERO, |sum, (left, right)| {
                        let hash = *right ^ sigma(*left);
                        (*left, *right) = (hash, *left ^ hash);
                        sum ^ hash
                    })
            }
        }
    }
}
