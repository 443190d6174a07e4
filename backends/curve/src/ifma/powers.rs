//! Powers of many elements, under one exponent.

use halo2curves::bn256::Fq;

use super::Ifma;
use super::lanes::{LANES, Lanes};
use crate::roots::{Chain, in_groups};

/// Each product waits for the one before, so the processor overlaps only those of two vectors.
type Pair = [Lanes<Fq>; 2];

impl Ifma {
    pub fn raise(self, values: &mut [Fq], chain: &Chain) {
        // SAFETY: `self` shows that the instructions are there.
        unsafe { raise(values, chain) }
    }
}

/// It works in Montgomery's form for 2^260. A base is then below 16p, its square below 5p, and
/// every later product below 2p.
#[target_feature(enable = "avx512f,avx512ifma")]
fn raise(values: &mut [Fq], chain: &Chain) {
    let one = <Fq as ff::Field>::ONE;
    let one = Lanes::load(|_| &one);
    in_groups(values, |mut group: [Fq; 2 * LANES]| {
        let load = |first: usize| Lanes::load(|it| &group[first + it]).shifted::<4>();
        let bases = [load(0).carried(), load(LANES).carried()];
        let times = |a: &Pair, b: &Pair| [a[0].times(b[0]), a[1].times(b[1])];
        let powers = chain.power(bases, |it| times(it, it), times);
        for (elements, power) in group.chunks_mut(LANES).zip(powers) {
            elements.copy_from_slice(&power.times(one).reduced(1).elements());
        }
        group
    });
}
