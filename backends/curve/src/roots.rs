//! Square roots of many elements at once, as a key of compressed points needs.

use ff::{Field, PrimeField};
use halo2curves::bn256::{Fq, Fq2};
use zkmbc_field::Arithmetic;

/// (p - 3) / 4, little-endian.
const EXPONENT: [u64; 4] = [
    0x4f082305b61f3f51,
    0x65e05aa45a1c72a3,
    0x6e14116da0605617,
    0x0c19139cb84c680a,
];
const EXPONENT_BITS: usize = 252;
const WINDOW: usize = 5;

/// A field whose square roots are taken in batches.
pub trait Roots: Field {
    /// One root of each element. What it gives for an element that is no square has no meaning.
    fn roots(squares: &[Self]) -> Vec<Self>;
}

impl Roots for Fq {
    fn roots(squares: &[Self]) -> Vec<Self> {
        let inverses = inverse_roots(squares.to_vec());
        inverses.iter().zip(squares).map(|(a, b)| a * b).collect()
    }
}

impl Roots for Fq2 {
    /// For a root x + yi of a + bi, the two values of (a ± √(a² + b²)) / 2 are x² and -y². Whichever
    /// comes out, its one power gives both a root and that root's inverse, and 2xy is b.
    fn roots(squares: &[Self]) -> Vec<Self> {
        let norms = squares.iter().map(|it| it.c0().square() + it.c1().square());
        let lengths = Fq::roots(&Vec::from_iter(norms));
        let half = |(it, length): (&Self, Fq)| match it.c1().is_zero_vartime() {
            true => *it.c0(),
            false => (it.c0() + length) * Fq::TWO_INV,
        };
        let halves = Vec::from_iter(squares.iter().zip(lengths).map(half));
        let root = |((square, half), inverse): ((&Self, &Fq), Fq)| {
            let (found, other) = (half * inverse, square.c1() * inverse * Fq::TWO_INV);
            match found.square() == *half {
                true => Self::new(found, other),
                false => Self::new(-other, found),
            }
        };
        let inverses = inverse_roots(halves.clone());
        (squares.iter().zip(&halves).zip(inverses).map(root)).collect()
    }
}

/// Raises each to [`EXPONENT`]. As p is 3 modulo 4, that gives the inverse of a root of it, or of
/// its negative.
fn inverse_roots(mut values: Vec<Fq>) -> Vec<Fq> {
    #[cfg(target_arch = "x86_64")]
    if let Some(ifma) = crate::ifma::Ifma::detect() {
        ifma.raise(&mut values, &Chain::new());
        return values;
    }
    raise(&mut values, &Chain::new());
    values
}

fn raise(values: &mut [Fq], chain: &Chain) {
    // Each product waits for the one before, so the processor overlaps only those of two powers.
    in_groups(values, |pair: [Fq; 2]| {
        let square = |a: &[Fq; 2]| [a[0].squared(), a[1].squared()];
        chain.power(pair, square, |a, b| [a[0].times(&b[0]), a[1].times(&b[1])])
    });
}

/// Fills the last group up with zeros.
#[inline(always)]
pub(crate) fn in_groups<const N: usize>(values: &mut [Fq], change: impl Fn([Fq; N]) -> [Fq; N]) {
    for values in values.chunks_mut(N) {
        let mut group = [Fq::ZERO; N];
        group[..values.len()].copy_from_slice(values);
        values.copy_from_slice(&change(group)[..values.len()]);
    }
}

/// [`EXPONENT`] in sliding windows, the highest first: how often to square, and then which odd
/// power to multiply by.
pub(crate) struct Chain(Vec<(usize, usize)>);

impl Chain {
    fn new() -> Self {
        let bit = |at: usize| (EXPONENT[at / 64] >> (at % 64) & 1) as usize;
        let (mut steps, mut done) = (Vec::new(), EXPONENT_BITS);
        while let Some(high) = (0..done).rfind(|&it| bit(it) == 1) {
            let window = high.saturating_sub(WINDOW - 1)..high;
            let low = window.into_iter().find(|&it| bit(it) == 1).unwrap_or(high);
            let digit = (low..=high).rfold(0, |digit, at| 2 * digit + bit(at));
            steps.push((done - low, digit / 2));
            done = low;
        }
        Self(steps)
    }

    #[inline(always)]
    pub(crate) fn power<T: Copy>(
        &self,
        base: T,
        squared: impl Fn(&T) -> T,
        times: impl Fn(&T, &T) -> T,
    ) -> T {
        let (square, mut odd) = (squared(&base), [base; 1 << (WINDOW - 1)]);
        for i in 1..odd.len() {
            odd[i] = times(&odd[i - 1], &square);
        }
        let mut power = odd[self.0[0].1];
        for &(squarings, digit) in &self.0[1..] {
            for _ in 0..squarings {
                power = squared(&power);
            }
            power = times(&power, &odd[digit]);
        }
        power
    }
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha20Rng;
    use rand_core::SeedableRng;

    use super::*;

    fn samples() -> Vec<Fq> {
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        let random = std::iter::repeat_with(|| Fq::random(&mut rng)).take(98);
        random.chain([Fq::ZERO, Fq::ONE, -Fq::ONE]).collect()
    }

    #[test]
    fn every_kernel_gives_the_librarys_powers() {
        let expected = Vec::from_iter(samples().iter().map(|it| it.pow_vartime(EXPONENT)));
        let mut portable = samples();
        raise(&mut portable, &Chain::new());
        assert_eq!(portable, expected);
        assert_eq!(inverse_roots(samples()), expected);
    }

    #[test]
    fn the_root_of_a_square_is_the_element_or_its_negative() {
        fn check<F: Roots>(elements: Vec<F>) {
            let roots = F::roots(&Vec::from_iter(elements.iter().map(F::square)));
            assert_eq!(roots.len(), elements.len());
            for (root, element) in roots.into_iter().zip(elements) {
                assert!(root == element || root == -element, "{element:?}");
            }
        }
        check(samples());
        let pairs = samples().into_iter().zip(samples().into_iter().rev());
        let forms = |(a, b)| [Fq2::new(a, b), Fq2::new(a, Fq::ZERO), Fq2::new(Fq::ZERO, a)];
        check(pairs.flat_map(forms).collect());
    }
}
