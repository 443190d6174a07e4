//! Butterflies, eight at a time.

use halo2curves::bn256::Fr;

use super::lanes::{LANES, Lanes};
use crate::butterflies::{Direction, each_block};

type Group = [Fr; LANES];

#[target_feature(enable = "avx512f,avx512ifma")]
pub fn run(low: &mut [Fr], high: &mut [Fr], twiddle: &Fr, direction: Direction) {
    let twiddle = sixteen_times(Lanes::load(|_| twiddle));
    for (low, high) in low.as_chunks_mut().0.iter_mut().zip(high.as_chunks_mut().0) {
        let (low, high): (&mut Group, &mut Group) = (low, high);
        let halves = (
            Lanes::load(|lane| &low[lane]),
            Lanes::load(|lane| &high[lane]),
        );
        (*low, *high) = butterflies(halves, twiddle, direction);
    }
}

#[target_feature(enable = "avx512f,avx512ifma")]
pub fn layer(data: &mut [Fr], twiddles: &[Fr], direction: Direction) {
    match data.len() / twiddles.len() / 2 {
        1 => short_blocks::<1>(data, twiddles, direction),
        2 => short_blocks::<2>(data, twiddles, direction),
        4 => short_blocks::<4>(data, twiddles, direction),
        _ => each_block(data, twiddles, |low, high, twiddle| {
            run(low, high, twiddle, direction)
        }),
    }
}

/// The lanes span several blocks.
#[target_feature(enable = "avx512f,avx512ifma")]
fn short_blocks<const HALF: usize>(data: &mut [Fr], twiddles: &[Fr], direction: Direction) {
    let place = |lane: usize| lane + lane / HALF * HALF;
    let groups = data.as_chunks_mut::<{ 2 * LANES }>().0.iter_mut();
    for (data, twiddles) in groups.zip(twiddles.chunks_exact(LANES / HALF)) {
        let twiddle = sixteen_times(Lanes::load(|lane| &twiddles[lane / HALF]));
        let halves = (
            Lanes::load(|lane| &data[place(lane)]),
            Lanes::load(|lane| &data[place(lane) + HALF]),
        );
        let (low, high) = butterflies(halves, twiddle, direction);
        for lane in 0..LANES {
            (data[place(lane)], data[place(lane) + HALF]) = (low[lane], high[lane]);
        }
    }
}

#[inline(always)]
fn sixteen_times(twiddle: Lanes<Fr>) -> Lanes<Fr> {
    twiddle.shifted::<4>().carried()
}

/// A product of values below 2p and 16p is below 2p.
#[inline(always)]
fn butterflies(
    (low, high): (Lanes<Fr>, Lanes<Fr>),
    twiddle: Lanes<Fr>,
    direction: Direction,
) -> (Group, Group) {
    let (low, high) = match direction {
        Direction::Split => {
            let high = high.times(twiddle).reduced(1);
            (low.plus(high).carried(), low.minus(high, 1).carried())
        }
        Direction::Merge => (
            low.plus(high).carried(),
            low.minus(high, 1).carried().times(twiddle),
        ),
    };
    (low.reduced(1).elements(), high.reduced(1).elements())
}
