//! Sums of products that are reduced once, at the end.

use zkmbc_field::{Arithmetic, Prime};
use zkmbc_r1cs::Scalar;

const MODULUS: [u64; 4] = <Scalar as Prime>::MODULUS;

/// 2^64.
pub(crate) const SHIFT: Scalar = Scalar::from_raw([0, 1, 0, 0]);
/// The integers of one [`SmallSum`] may add up to this, in magnitude.
pub(crate) const CAPACITY: u64 = 1 << 61;

/// A sum of field elements times machine integers: a quarter of the work of field products.
#[derive(Clone, Copy, Default)]
pub(crate) struct SmallSum([i128; 4]);

impl SmallSum {
    #[inline(always)]
    pub fn add(&mut self, element: &Scalar, integer: i64) {
        for (sum, limb) in self.0.iter_mut().zip(element.0) {
            *sum += i128::from(limb) * i128::from(integer);
        }
    }

    /// The sum divided by [`SHIFT`], which is one step of Montgomery's reduction.
    /// Callers that need many sums scale the few field elements instead.
    #[inline(always)]
    pub fn shifted_down(&self) -> Scalar {
        let multiple = i128::from((self.0[0] as u64).wrapping_mul(Scalar::NEGATED_INVERSE) as i64);
        let column = |i: usize| self.0[i] + multiple * i128::from(MODULUS[i]);
        let mut limbs = [0; 4];
        let mut carry = column(0) >> 64;
        for i in 1..4 {
            carry += column(i);
            limbs[i - 1] = carry as u64;
            carry >>= 64;
        }
        limbs[3] = carry as u64;
        // The result is within the modulus of zero, on either side.
        reduced(limbs, (carry >> 64) as u64)
    }

    #[cfg(feature = "prover")]
    pub fn value(&self) -> Scalar {
        self.shifted_down().times(&SHIFT)
    }
}

/// An integer within the modulus of zero, in two's complement. `negative` is all ones or zero.
#[inline(always)]
fn reduced(mut limbs: [u64; 4], negative: u64) -> Scalar {
    let mut carry = 0;
    for (limb, modulus) in limbs.iter_mut().zip(MODULUS) {
        carry = (carry >> 64) + u128::from(*limb) + u128::from(modulus & negative);
        *limb = carry as u64;
    }
    halo2curves::bn256::Fr(limbs)
}

/// A sum of up to 2^60 products of field elements, as one integer.
#[derive(Default)]
pub(crate) struct WideSum([u64; 9]);

impl WideSum {
    #[inline(always)]
    pub fn add(&mut self, left: &Scalar, right: &Scalar) {
        let mut product = [0; 9];
        for (i, left) in left.0.into_iter().enumerate() {
            product[i + 4] = add_product(&mut product[i..i + 4], right.0, left);
        }
        let mut carry = false;
        for (sum, limb) in self.0.iter_mut().zip(product) {
            (*sum, carry) = sum.carrying_add(limb, carry);
        }
    }

    /// The sum divided by [`SHIFT`]: five steps of Montgomery's reduction, where a product has four.
    #[inline(always)]
    pub fn shifted_down(&self) -> Scalar {
        let (mut limbs, mut carry) = (self.0, false);
        for i in 0..5 {
            let multiple = limbs[i].wrapping_mul(Scalar::NEGATED_INVERSE);
            let high = add_product(&mut limbs[i..i + 4], MODULUS, multiple);
            (limbs[i + 4], carry) = limbs[i + 4].carrying_add(high, carry);
        }
        // What is left is below twice the modulus.
        let (mut difference, mut borrow) = ([0; 4], false);
        for i in 0..4 {
            (difference[i], borrow) = limbs[5 + i].borrowing_sub(MODULUS[i], borrow);
        }
        reduced(difference, u64::from(borrow).wrapping_neg())
    }

    #[inline(always)]
    pub fn value(&self) -> Scalar {
        self.shifted_down().times(&SHIFT)
    }
}

/// Adds `limbs` times `factor` to `sum`, and gives the word that does not fit.
#[inline(always)]
fn add_product(sum: &mut [u64], limbs: [u64; 4], factor: u64) -> u64 {
    let mut carry = 0;
    for (sum, limb) in sum.iter_mut().zip(limbs) {
        (*sum, carry) = limb.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

pub(crate) fn dot(left: &[Scalar], right: &[Scalar]) -> Scalar {
    let mut sum = WideSum::default();
    left.iter()
        .zip(right)
        .for_each(|(left, right)| sum.add(left, right));
    sum.value()
}

#[cfg(feature = "prover")]
pub(crate) fn add_each<const N: usize>(left: [Scalar; N], right: [Scalar; N]) -> [Scalar; N] {
    std::array::from_fn(|i| left[i] + right[i])
}

#[cfg(test)]
mod tests {
    use ff::Field;
    use rand_core::{RngCore, SeedableRng};
    use zkmbc_r1cs::scalar::from_i128;

    use super::*;

    #[test]
    fn wide_sums_are_exact_at_every_length() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let largest = halo2curves::bn256::Fr([MODULUS[0] - 1, MODULUS[1], MODULUS[2], MODULUS[3]]);
        for kinds in 1..=3 {
            let (mut sum, mut expected) = (WideSum::default(), Scalar::ZERO);
            for _ in 0..20_000 {
                assert_eq!(sum.value(), expected);
                let [left, right] = [(); 2].map(|()| {
                    let kind = rng.next_u32() as usize % kinds;
                    [largest, Scalar::random(&mut rng), Scalar::ZERO][kind]
                });
                sum.add(&left, &right);
                expected += left * right;
            }
        }
    }

    #[test]
    fn small_sums_are_exact_up_to_their_capacity() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let full_limbs = halo2curves::bn256::Fr([u64::MAX, u64::MAX, u64::MAX, MODULUS[3] - 1]);
        let half = CAPACITY as i64 / 2;
        for round in 0..3000 {
            let element = [Scalar::random(&mut rng), full_limbs, Scalar::ZERO][round % 3];
            let other = [full_limbs, Scalar::random(&mut rng)][round % 2];
            let integer = [half, -half, 0, -1, rng.next_u64() as i64 >> 4][round % 5];
            let mut sum = SmallSum::default();
            sum.add(&element, integer);
            sum.add(&other, integer);
            assert_eq!(
                sum.shifted_down(),
                (element + other) * from_i128(integer.into()) * SHIFT.invert().unwrap()
            );
        }
    }
}
