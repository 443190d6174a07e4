//! Butterflies, eight at a time.

use halo2curves::bn256::Fr;

use super::lanes::{Factor, LIMBS, Lanes};
use super::registers::LANES;
use crate::butterflies::{Direction, add_and_subtract, each_block, each_level};

/// Multiplies by the twiddle factor of each lane.
trait Twist {
    /// A centred value gives at most 1.7p, and a difference of canonical ones 3p.
    fn twist(&self, value: Factor<Fr>) -> Lanes<Fr>;
}

/// Half the twiddle factor.
impl Twist for Factor<Fr> {
    #[inline(always)]
    fn twist(&self, value: Factor<Fr>) -> Lanes<Fr> {
        value.product(self).reduced()
    }
}

/// The twiddle factor times the weight of each limb, which takes 30 products of limbs and not 50.
impl Twist for [Factor<Fr>; LIMBS] {
    #[inline(always)]
    fn twist(&self, value: Factor<Fr>) -> Lanes<Fr> {
        value.combine(self)
    }
}

#[inline(always)]
fn half(twiddles: [&Fr; LANES]) -> Lanes<Fr> {
    Lanes::load(|lane| twiddles[lane]).halved()
}

/// Half a Montgomery form is the plain value times 2^255, as the top limb needs it.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn for_each_limb(twiddles: [&Fr; LANES]) -> [Factor<Fr>; LIMBS] {
    let mut weighted = half(twiddles);
    let mut rows = [weighted.factor(); LIMBS];
    for row in rows[..LIMBS - 1].iter_mut().rev() {
        weighted = weighted.shifted_down();
        *row = weighted.factor();
    }
    rows
}

#[target_feature(enable = "avx2,fma")]
pub fn run(low: &mut [Fr], high: &mut [Fr], twiddle: &Fr, direction: Direction) {
    if *twiddle == Fr::one() {
        return add_and_subtract(low, high);
    }
    let twiddle = for_each_limb([twiddle; LANES]);
    for (low, high) in low.as_chunks_mut().0.iter_mut().zip(high.as_chunks_mut().0) {
        let (a, b) = (Lanes::load(|i| &low[i]), Lanes::load(|i| &high[i]));
        let (a, b) = match direction {
            Direction::Split => {
                let b = twiddle.twist(b.factor_as_it_is());
                (a.plus(b), a.minus(b))
            }
            Direction::Merge => (a.plus(b), twiddle.twist(a.minus(b).factor_as_it_is())),
        };
        (*low, *high) = (a.canonical().elements(), b.canonical().elements());
    }
}

/// Three layers make eight blocks. Each gets a lane, and stays in limbs through all its layers.
#[target_feature(enable = "avx2,fma")]
pub fn block(data: &mut [Fr], twiddles: &[Fr], index: usize, direction: Direction) {
    let top_layers = |data: &mut [Fr]| {
        each_level(LANES.ilog2(), direction, |level| {
            each_block(
                data,
                &twiddles[index << level..][..1 << level],
                |low, high, twiddle| run(low, high, twiddle, direction),
            )
        })
    };
    if let Direction::Split = direction {
        top_layers(data);
    }
    let len = data.len() / LANES;
    let mut values = Vec::with_capacity(len);
    for i in 0..len {
        values.push(Lanes::load(|lane| &data[i + lane * len]));
    }
    each_level(len.ilog2(), direction, |level| {
        layer(
            &mut values,
            &twiddles[(LANES * index) << level..][..LANES << level],
            direction,
        )
    });
    for (i, value) in values.iter_mut().enumerate() {
        for (lane, element) in value.canonical().elements().into_iter().enumerate() {
            data[i + lane * len] = element;
        }
        *value = Lanes::constant([0; LIMBS]);
    }
    zeroize::optimization_barrier(values.as_slice());
    if let Direction::Merge = direction {
        top_layers(data);
    }
}

/// `twiddles` has those of the first lane's blocks, then those of the second's, and so on.
#[target_feature(enable = "avx2,fma")]
fn layer(values: &mut [Lanes<Fr>], twiddles: &[Fr], direction: Direction) {
    let blocks = twiddles.len() / LANES;
    let half_len = values.len() / blocks / 2;
    for (i, block) in values.chunks_exact_mut(2 * half_len).enumerate() {
        let twiddles = std::array::from_fn(|lane| &twiddles[i + lane * blocks]);
        match half_len {
            ..4 => butterflies(block, &half(twiddles).factor(), direction),
            _ => butterflies(block, &for_each_limb(twiddles), direction),
        }
    }
}

/// Splitting adds 1.7p to a value in each layer. Merging doubles it, so every fourth layer reduces
/// its sums. Both keep a block of up to 2^32 values below 64p.
#[inline(always)]
fn butterflies(block: &mut [Lanes<Fr>], twiddle: &impl Twist, direction: Direction) {
    let reduces = block.len().ilog2().is_multiple_of(4);
    let (low, high) = block.split_at_mut(block.len() / 2);
    for (low, high) in low.iter_mut().zip(high) {
        match direction {
            Direction::Split => {
                let twisted = twiddle.twist(high.centred().factor());
                (*low, *high) = (low.plus(twisted), low.minus(twisted));
            }
            Direction::Merge => {
                let difference = low.minus(*high).centred().factor();
                *low = low.plus(*high);
                if reduces {
                    *low = low.centred().carried();
                }
                *high = twiddle.twist(difference);
            }
        }
    }
}
