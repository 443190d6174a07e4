//! Compressed points, as halo2curves writes them. Its own reader takes four times as long.

use ff::Field;
use halo2curves::bn256::Fq;
use zkmbc_field::{Arithmetic, Prime, integer};

use crate::Point;
use crate::shape::ELEMENT;

/// Flags in the two bits that x leaves free.
const INFINITE: u8 = 0x40;
const ODD: u8 = 0x80;

/// Takes one encoding of each point on the curve, whose order is prime: there is no subgroup to
/// check. No point has a y of zero, so one of the two roots is odd.
pub(super) fn decompress(bytes: &[u8; ELEMENT]) -> Option<Point> {
    let (mut x, flags) = (*bytes, bytes[ELEMENT - 1] & (INFINITE | ODD));
    x[ELEMENT - 1] ^= flags;
    if flags & INFINITE != 0 {
        return (flags == INFINITE && x == [0; ELEMENT]).then_some(Point::IDENTITY);
    }
    let x = Fq::from_bytes(&x).into_option()?;
    let y = square_root(&x.squared().times(&x).plus(&Fq::from(3)))?;
    let is_odd = integer(&y)[0] & 1 == 1;
    Some(Point { x, y }.negated_if(is_odd != (flags == ODD)))
}

/// The modulus p is 3 modulo 4, so a square's root is its power (p + 1) / 4.
fn square_root(square: &Fq) -> Option<Fq> {
    let mut powers = [Fq::ONE; 16];
    (1..16).for_each(|i| powers[i] = powers[i - 1].times(square));
    // That exponent is one more than p without its last two bits.
    let word = |i: usize| u128::from(<Fq as Prime>::MODULUS.get(i).copied().unwrap_or(0));
    let mut root = Fq::ONE;
    for bit in (2..254).step_by(4).rev() {
        let digit = (word(bit / 64 + 1) << 64 | word(bit / 64)) >> (bit % 64) & 15;
        (0..4).for_each(|_| root = root.squared());
        root = root.times(&powers[digit as usize]);
    }
    let root = root.times(square);
    (root.squared() == *square).then_some(root)
}

#[cfg(test)]
mod tests {
    use group::GroupEncoding;
    use halo2curves::bn256::G1Affine;
    use rand_core::{RngCore, SeedableRng};

    use super::*;

    #[test]
    fn it_takes_exactly_the_points_that_halo2curves_takes() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut xs = vec![[0; ELEMENT]; 500];
        rng.fill_bytes(xs.as_flattened_mut());
        // Those around zero and around the modulus.
        for mut x in [Fq::ZERO, -Fq::ONE].map(|it| it.to_bytes()) {
            xs.extend((0..=u8::MAX).map(|low| {
                x[0] = low;
                x
            }));
        }
        let mut taken = 0;
        for mut bytes in xs {
            for flags in [0, INFINITE, ODD, INFINITE | ODD] {
                bytes[ELEMENT - 1] = bytes[ELEMENT - 1] & !(INFINITE | ODD) | flags;
                let expected = G1Affine::from_bytes(&bytes.into()).into_option();
                assert_eq!(decompress(&bytes), expected.map(Point::from_library));
                taken += usize::from(expected.is_some());
            }
        }
        assert!(taken > 500);
    }
}
