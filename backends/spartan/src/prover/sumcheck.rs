//! Sum-check rounds on tables of field elements. Each round binds the top bit of the index.

use ff::Field;
use rayon::prelude::*;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::Scalar;

use crate::multilinear::TASK;
use crate::sums::{WideSum, add_each};

/// Sends a round's polynomial, lowest coefficient first, and gets the challenge.
pub(super) type Round<'a> = &'a mut dyn FnMut(&[Scalar]) -> Scalar;

/// Binds the top variable, leaving the result in the lower half.
pub(super) fn bind(table: &mut [Scalar], challenge: Scalar) {
    let (low, high) = table.split_at_mut(table.len() / 2);
    low.par_chunks_mut(TASK)
        .zip(high.par_chunks_mut(TASK))
        .for_each(|(low, high)| {
            // One operation a loop, so that neighbouring rounds overlap in the processor.
            high.iter_mut()
                .zip(&*low)
                .for_each(|(high, low)| *high = high.minus(low));
            high.iter_mut()
                .for_each(|high| *high = high.times(&challenge));
            low.iter_mut()
                .zip(&*high)
                .for_each(|(low, high)| *low = low.plus(high));
        });
}

/// A polynomial of degree two, by its values at 0 and 1 and its leading coefficient.
#[derive(Clone, Copy)]
pub(super) struct Quadratic(pub [Scalar; 3]);

impl Quadratic {
    pub fn coefficients(&self) -> [Scalar; 3] {
        let [zero, one, leading] = self.0;
        [zero, one - zero - leading, leading]
    }

    pub fn at(&self, x: Scalar) -> Scalar {
        let [constant, linear, leading] = self.coefficients();
        (leading * x + linear) * x + constant
    }
}

/// The sum of eq(τ, x) · (A(x) B(x) - C(x)), which is zero. The factor eq is kept apart.
pub(super) struct ZeroCheck<'a> {
    taus: &'a [Scalar],
    pub point: Vec<Scalar>,
    /// eq of the variables that are bound.
    pub bound_eq: Scalar,
    /// The sum that is left, without `bound_eq`.
    claim: Scalar,
}

impl<'a> ZeroCheck<'a> {
    pub fn new(taus: &'a [Scalar]) -> Self {
        Self {
            taus,
            point: Vec::new(),
            bound_eq: Scalar::ONE,
            claim: Scalar::ZERO,
        }
    }

    /// `rest` is the round's polynomial without eq of this variable and the bound ones.
    pub fn send(&mut self, rest: Quadratic, round: Round) -> Scalar {
        let tau = self.taus[self.point.len()];
        let (constant, slope) = (
            self.bound_eq * (Scalar::ONE - tau),
            self.bound_eq * (tau.double() - Scalar::ONE),
        );
        let [c0, c1, c2] = rest.coefficients();
        let challenge = round(&[
            constant * c0,
            constant * c1 + slope * c0,
            constant * c2 + slope * c1,
            slope * c2,
        ]);
        self.point.push(challenge);
        self.bound_eq = constant + slope * challenge;
        self.claim = rest.at(challenge);
        challenge
    }

    /// Runs the rounds that are left, and gives A, B and C at the final point.
    /// `eq` is the table of the τ that are left. All four tables are used up.
    pub fn finish(
        &mut self,
        mut tables: [&mut [Scalar]; 3],
        eq: &mut [Scalar],
        round: Round,
    ) -> [Scalar; 3] {
        for &tau in &self.taus[self.point.len()..] {
            let half = 1 << (self.taus.len() - self.point.len() - 1);
            let [a, b, c] = &tables;
            let (low, high) = eq.split_at_mut(half);
            let task = |(task, (low, high)): (usize, (&mut [Scalar], &[Scalar]))| {
                let (mut zero, mut leading) = (WideSum::default(), WideSum::default());
                for (i, (weight, high)) in (task * TASK..).zip(low.iter_mut().zip(high)) {
                    *weight = weight.plus(high);
                    zero.add(weight, &a[i].times(&b[i]).minus(&c[i]));
                    let [a, b] = [a, b].map(|table| table[half + i].minus(&table[i]));
                    leading.add(weight, &a.times(&b));
                }
                [zero.value(), leading.value()]
            };
            let tasks = low
                .par_chunks_mut(TASK)
                .zip(high.par_chunks(TASK))
                .enumerate();
            let [zero, leading] = tasks.map(task).reduce(Default::default, add_each);
            // The claim is (1 - τ) · zero + τ · one. A τ of zero, which a hash never gives, spoils the proof.
            let one = zero + (self.claim - zero) * tau.invert().unwrap_or(Scalar::ZERO);
            let challenge = self.send(Quadratic([zero, one, leading]), round);
            tables
                .iter_mut()
                .for_each(|table| bind(&mut table[..2 * half], challenge));
        }
        tables.map(|table| table[0])
    }
}

/// Shows that the sum of left(y) · right(y) is `claim`, and gives the challenges.
pub(super) fn prove_product(
    mut claim: Scalar,
    left: &mut [Scalar],
    right: &mut [Scalar],
    round: Round,
) -> Vec<Scalar> {
    let mut point = Vec::new();
    for half in (0..left.len().ilog2()).rev().map(|bit| 1usize << bit) {
        let task = |task: usize| {
            let (mut zero, mut leading) = (WideSum::default(), WideSum::default());
            for i in task * TASK..half.min((task + 1) * TASK) {
                zero.add(&left[i], &right[i]);
                leading.add(
                    &left[half + i].minus(&left[i]),
                    &right[half + i].minus(&right[i]),
                );
            }
            [zero.value(), leading.value()]
        };
        let [zero, leading] = (0..half.div_ceil(TASK))
            .into_par_iter()
            .map(task)
            .reduce(Default::default, add_each);
        let polynomial = Quadratic([zero, claim - zero, leading]);
        let challenge = round(&polynomial.coefficients());
        claim = polynomial.at(challenge);
        bind(&mut left[..2 * half], challenge);
        bind(&mut right[..2 * half], challenge);
        point.push(challenge);
    }
    point
}
