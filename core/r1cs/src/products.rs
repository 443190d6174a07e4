//! Evaluates the matrices, on machine integers wherever wires and coefficients are small.

use ff::Field;
use rayon::prelude::*;
use zkmbc_field::Arithmetic;

use crate::assignment::wipe;
use crate::{Assignment, Entry, R1cs, Scalar, scalar};

const ROWS_PER_TASK: usize = 2048;

/// A·z, B·z and C·z.
pub type Products = [Vec<Scalar>; 3];

/// A row's value is `small + wide`.
struct RowValue {
    small: i128,
    wide: Option<Scalar>,
}

impl RowValue {
    fn to_scalar(&self) -> Scalar {
        let small = scalar::from_i128(self.small);
        self.wide.map_or(small, |wide| wide.plus(&small))
    }
}

impl R1cs {
    /// Panics unless the assignment [fits](Self::fits).
    pub fn products(&self, assignment: &Assignment) -> Products {
        let mut products = [(); 3].map(|()| vec![Scalar::ZERO; self.constraints()]);
        self.products_into(assignment, products.each_mut().map(Vec::as_mut_slice));
        products
    }

    /// Writes the products to the start of three buffers, and zeroes the rest of them.
    pub fn products_into(&self, assignment: &Assignment, buffers: [&mut [Scalar]; 3]) {
        assert!(self.fits(assignment), "an assignment of another circuit");
        for (matrix, buffer) in self.matrices().iter().zip(buffers) {
            let (rows, rest) = buffer.split_at_mut(self.constraints());
            wipe(rest);
            let rows = rows.par_iter_mut().with_min_len(ROWS_PER_TASK).enumerate();
            rows.for_each(|(row, value)| {
                *value = self.row_value(matrix.row(row), assignment).to_scalar();
            });
        }
    }

    /// The first constraint that fails. Panics unless the assignment [fits](Self::fits).
    pub fn first_unsatisfied(&self, assignment: &Assignment) -> Option<usize> {
        assert!(self.fits(assignment), "an assignment of another circuit");
        let rows = (0..self.constraints()).into_par_iter();
        rows.with_min_len(ROWS_PER_TASK)
            .find_first(|&row| !self.row_holds(row, assignment))
    }

    /// Whether one constraint holds, for an assignment that [fits](Self::fits).
    pub fn row_holds(&self, row: usize, assignment: &Assignment) -> bool {
        let matrices = self.matrices().each_ref();
        let [a, b, c] = matrices.map(|matrix| self.row_value(matrix.row(row), assignment));
        match (a.wide.or(b.wide).or(c.wide), a.small.checked_mul(b.small)) {
            (None, Some(product)) => product == c.small,
            _ => a.to_scalar().times(&b.to_scalar()) == c.to_scalar(),
        }
    }

    #[inline]
    fn row_value(&self, row: &[Entry], assignment: &Assignment) -> RowValue {
        let first_word = self.bit_wires().start;
        let mut value = RowValue {
            small: 0,
            wide: None,
        };
        for entry in row {
            let (wire, index) = (entry.wire as usize, entry.coefficient as usize);
            let word = match wire {
                0 => Some(1),
                _ => assignment.words.get(wire.wrapping_sub(first_word)).copied(),
            };
            let term = match (word, self.small_coefficients()[index]) {
                (Some(word), Some(small)) => {
                    value.small += i128::from(small) * i128::from(word);
                    continue;
                }
                (Some(0), None) => continue,
                (Some(1), None) => self.coefficients()[index],
                _ => self.coefficients()[index].times(&assignment.wire(wire)),
            };
            value.wide = Some(value.wide.map_or(term, |wide| wide.plus(&term)));
        }
        value
    }
}
