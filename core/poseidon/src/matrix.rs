//! The linear algebra that rearranging the rounds needs. Matrices are lists of rows.

use ff::Field;

use crate::Scalar;

pub(crate) type Matrix = Vec<Vec<Scalar>>;

pub(crate) fn times_column(matrix: &[Vec<Scalar>], column: &[Scalar]) -> Vec<Scalar> {
    let dot = |row: &Vec<Scalar>| row.iter().zip(column).map(|(a, b)| a * b).sum();
    matrix.iter().map(dot).collect()
}

pub(crate) fn row_times(row: &[Scalar], matrix: &[Vec<Scalar>]) -> Vec<Scalar> {
    (0..matrix[0].len())
        .map(|j| row.iter().zip(matrix).map(|(a, other)| a * other[j]).sum())
        .collect()
}

/// Gauss-Jordan elimination; `None` for a singular matrix.
pub(crate) fn inverse(matrix: &[Vec<Scalar>]) -> Option<Matrix> {
    let size = matrix.len();
    let mut rows = matrix.to_vec();
    for (i, row) in rows.iter_mut().enumerate() {
        row.extend((0..size).map(|j| Scalar::from(u64::from(i == j))));
    }
    for column in 0..size {
        let found = (column..size).find(|&i| !rows[i][column].is_zero_vartime())?;
        rows.swap(column, found);
        let scale = rows[column][column].invert().into_option()?;
        let pivot: Vec<Scalar> = rows[column].iter().map(|entry| entry * scale).collect();
        for row in &mut rows {
            let factor = row[column];
            for (entry, above) in row.iter_mut().zip(&pivot) {
                *entry -= factor * above;
            }
        }
        rows[column] = pivot;
    }
    Some(rows.iter().map(|row| row[size..].to_vec()).collect())
}
