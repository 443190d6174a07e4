//! Multilinear extensions. A point's first coordinate stands for the top bit of an index.

use ff::Field;
use rayon::prelude::*;
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::Scalar;

use crate::sums::dot;

/// Shorter runs are not worth sharing between threads.
pub(crate) const TASK: usize = 1024;

/// `scale` times eq(point, i), for every i.
pub(crate) fn fill_eq(table: &mut [Scalar], point: &[Scalar], scale: Scalar) {
    table[0] = scale;
    for (bit, coordinate) in point.iter().rev().enumerate() {
        let (low, high) = table.split_at_mut(1 << bit);
        low.par_iter_mut()
            .zip(high)
            .with_min_len(TASK)
            .for_each(|(low, high)| {
                *high = low.times(coordinate);
                *low = low.minus(high);
            });
    }
}

pub(crate) fn eq_table(point: &[Scalar], scale: Scalar) -> Vec<Scalar> {
    let mut table = vec![Scalar::ZERO; 1 << point.len()];
    fill_eq(&mut table, point, scale);
    table
}

/// For a table in rows of `row_len`: eq of `point` with each row, and with each place in a row.
pub(crate) fn split_eq(point: &[Scalar], row_len: usize) -> [Vec<Scalar>; 2] {
    let (rows, places) = point.split_at(point.len() - row_len.ilog2() as usize);
    [rows, places].map(|point| eq_table(point, Scalar::ONE))
}

/// The extension of two equal indices: one where the points are equal bits, zero at other bits.
pub(crate) fn eq(left: &[Scalar], right: &[Scalar]) -> Scalar {
    let agree = |(a, b): (&Scalar, &Scalar)| a * b + (Scalar::ONE - a) * (Scalar::ONE - b);
    left.iter().zip(right).map(agree).product()
}

/// The extension of `values`, padded with zeros, at `point`.
pub(crate) fn sparse_value(values: &[Scalar], point: &[Scalar]) -> Scalar {
    let (high, low) =
        point.split_at(point.len() - values.len().next_power_of_two().ilog2() as usize);
    let at_zero = high.iter().map(|bit| Scalar::ONE - bit).product();
    dot(values, &eq_table(low, at_zero))
}
