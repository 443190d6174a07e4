use super::*;

#[test]
fn a_split_gives_each_nodes_hash_and_the_rest_of_the_node() {
    let (key, node) = (Block([1, 2]), Block([3, 5]));
    let (mut left, mut right, mut hash) = ([node], [Block::ZERO], [Block([5, 6])]);
    permute(&Aes128Enc::new(&Array(bytemuck::cast(key))), &mut hash);
    let (sum, hash) = (
        Prg::other(key).split(&mut left, &mut right),
        hash[0] ^ Block([5, 6]),
    );
    assert_eq!([sum, left[0], right[0]], [hash, hash, node ^ hash]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_kernel_encrypts_as_rustcrypto_does() {
    let results = |prg: Prg, count: usize| {
        let (mut left, mut right) = (vec![Block::ZERO; count], vec![Block::ZERO; count]);
        prg.fill(u32::MAX as usize - 7, &mut left);
        (left.clone(), prg.split(&mut left, &mut right), left, right)
    };
    for (name, kernel) in crate::tests::present(x86::kernels()) {
        for count in 0..=40 {
            let key = Prg::other(Block::ONE).at(count);
            let ours = results(Prg::X86(kernel.cipher(key)), count);
            assert_eq!(ours, results(Prg::other(key), count), "{name}, {count}");
        }
    }
}
