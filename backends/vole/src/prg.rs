//! AES-128 as a stream and as a hash. The `aes` crate chooses its instructions at run time.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

use crate::block::Block;

pub(crate) struct Prg(Aes128Enc);

impl Prg {
    pub fn new(key: Block) -> Self {
        Self(Aes128Enc::new(&Array(bytemuck::cast(key))))
    }

    pub fn permute(&self, blocks: &mut [Block]) {
        let blocks = Array::cast_slice_from_core_mut(bytemuck::cast_slice_mut(blocks));
        self.0.encrypt_blocks(blocks);
    }

    /// The stream from block `start` on.
    pub fn fill(&self, start: usize, out: &mut [Block]) {
        for (block, counter) in out.iter_mut().zip(start as u64..) {
            *block = Block([counter, 0]);
        }
        self.permute(out);
    }

    pub fn at(&self, index: usize) -> Block {
        let mut block = [Block::ZERO];
        self.fill(index, &mut block);
        block[0]
    }

    /// `π(σ(x)) + σ(x)`, which stays random on inputs that differ by a secret offset.
    pub fn hash(&self, inputs: &[Block], out: &mut [Block]) {
        let sigma = |Block([low, high]): Block| Block([high, low ^ high]);
        (out.iter_mut().zip(inputs)).for_each(|(out, input)| *out = sigma(*input));
        self.permute(out);
        (out.iter_mut().zip(inputs)).for_each(|(out, input)| *out ^= sigma(*input));
    }
}
