//! Each vector kernel against its portable twin.

use std::io::Write;

use halo2curves::bn256::{Fq, Fq2};
use zkmbc_field::Prime;

use super::*;
use crate::{fma::Fma, ifma::Ifma};

/// The formulas hold for any coordinates, so these are chosen for their extreme limbs.
fn sums_match_the_portable_ones<F: Field>(
    kernel: impl Fn(&mut dyn std::any::Any) -> Option<bool>,
    mut coordinate: impl FnMut(&mut ChaCha8Rng) -> F,
) {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    for (count, has_equal_pair) in [(16, false), (17, true), (20_003, false)] {
        let mut point = || Affine {
            x: coordinate(&mut rng),
            y: coordinate(&mut rng),
        };
        let mut fast = additions::Batch::default();
        while fast.len < count {
            let (left, mut right) = (point(), point());
            let is_equal_pair = has_equal_pair && fast.len == 16;
            if is_equal_pair {
                right.x = left.x;
            }
            let sum = fast.push_if(is_equal_pair || left.x != right.x);
            (sum.left, sum.right) = (left, right);
        }
        let mut portable = fast.clone();
        assert_eq!(kernel(&mut fast), Some(!has_equal_pair));
        assert_eq!(portable.add_portably(), !has_equal_pair);
        assert!(fast.additions() == portable.additions());
    }
}

/// Often 0, the least or the greatest value in Montgomery form, or one whose limbs of 51 or 52 bits
/// are each at an end of their range, signed or not.
fn extreme<F: Prime>(rng: &mut ChaCha8Rng) -> F {
    let (least, width) = (F::from_words([1, 0, 0, 0]), 51 + rng.next_u32() % 2);
    let (base, half) = (
        F::ONE.double().pow_vartime([width.into()]),
        1 << (width - 1),
    );
    let limbs = (0..5).fold(F::ZERO, |high, _| {
        let limb = [0, half - 1, half, 2 * half - 1][rng.next_u32() as usize % 4];
        high * base + F::from_words([limb, 0, 0, 0])
    });
    [F::ZERO, least, -least, limbs, limbs, F::random(&mut *rng)][rng.next_u32() as usize % 6]
}

fn butterflies_match_the_portable_ones(kernel: Butterflies<Fr>) {
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut values = |count| Vec::from_iter((0..count).map(|_| extreme::<Fr>(&mut rng)));
    for direction in [Direction::Split, Direction::Merge] {
        for (len, index) in [(8, 1), (32, 0), (64, 3), (1024, 0), (1 << 13, 1)] {
            let (mixed, mut twiddles) = (values(len), values(4 * len));
            twiddles[0] = Fr::ONE;
            // The sums of equal values grow fastest.
            for data in [mixed, vec![-Fr::from_words([1, 0, 0, 0]); len]] {
                let [fast, portable] = [kernel, Butterflies::PORTABLE].map(|way| {
                    let mut data = data.clone();
                    (way.block)(&mut data, &twiddles, index, direction);
                    let (low, high) = data.split_at_mut(len / 2);
                    (way.run)(low, high, &twiddles[1], direction);
                    data
                });
                assert!(fast == portable, "{len} values");
            }
        }
    }
}

fn matches_the_portable_twins(
    sums: Option<impl Fn(&mut dyn std::any::Any) -> Option<bool>>,
    butterflies: Butterflies<Fr>,
) {
    let Some(sums) = sums else {
        let test = std::thread::current();
        let note = format!(
            "skipped {}: this processor lacks the instructions\n",
            test.name().unwrap()
        );
        // Written past the test runner's capture, so that it shows.
        return std::io::stderr().write_all(note.as_bytes()).unwrap();
    };
    sums_match_the_portable_ones(&sums, extreme::<Fq>);
    sums_match_the_portable_ones(&sums, |rng| Fq2::new(extreme(rng), extreme(rng)));
    butterflies_match_the_portable_ones(butterflies);
}

#[test]
fn the_ifma_kernels_match_the_portable_ones() {
    let sums =
        Ifma::detect().map(|it| move |batch: &mut dyn std::any::Any| it.add_distinct(batch, &[]));
    matches_the_portable_twins(sums, Butterflies::IFMA);
}

#[test]
fn the_avx2_kernels_match_the_portable_ones() {
    let sums =
        Fma::detect().map(|it| move |batch: &mut dyn std::any::Any| it.add_distinct(batch, &[]));
    matches_the_portable_twins(sums, Butterflies::FMA);
}
