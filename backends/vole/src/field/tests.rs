use ghash::GHash;
use ghash::universal_hash::UniversalHash;

use super::*;
use crate::prg::Prg;

/// GHASH of one block is one product, with the bits of each byte in the other order.
fn product_by_ghash(a: Block, b: Block) -> Block {
    let reflect = |it: Block| it.to_u128().reverse_bits().to_be_bytes();
    let mut hash = GHash::new(&reflect(a).into());
    hash.update(&[reflect(b).into()]);
    Block::from_u128(u128::from_be_bytes(hash.finalize().into()).reverse_bits())
}

#[test]
fn every_kernel_multiplies_as_rustcrypto_does() {
    let mut values = [Block::ZERO; 80];
    Prg::new(Block::ONE).fill(0, &mut values);
    let (left, right) = values.split_at_mut(40);
    left[..3].copy_from_slice(&[u128::MAX, 1 << 127, 0].map(Block::from_u128));
    right[..2].copy_from_slice(&[u128::MAX, 1 << 127].map(Block::from_u128));
    let pairs = left.iter().zip(&*right);
    let products: Vec<_> = pairs.map(|(a, b)| product_by_ghash(*a, *b)).collect();

    let portable = ("portable", Some(portable::KERNEL));
    for (name, kernel) in crate::tests::present(vector_kernels().into_iter().chain([portable])) {
        let (bytes, bases) = (
            left.as_chunks().0,
            right.as_chunks().0.first_chunk().unwrap(),
        );
        let mut sums = [[Block::ZERO; 5]; 2];
        (kernel.combine_bytes)(bytes, bases, sums.each_mut().map(|it| &mut it[..]));
        for (sums, basis) in sums.iter().zip(bases) {
            let expected = bytes.iter().map(|it| (kernel.inner_product)(it, basis));
            assert!(expected.eq(*sums), "{name}");
        }
        for count in 0..=40 {
            let (mut left, right) = (left[..count].to_vec(), &right[..count]);
            let sum = (kernel.inner_product)(&left, right);
            assert_eq!(sum, block::sum(&products[..count]), "{name}, {count}");
            (kernel.multiply_each)(&mut left, right);
            assert_eq!(left, products[..count], "{name}, {count}");
        }
    }
}
