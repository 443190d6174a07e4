//! The digest that binds a transcript to its circuit.
//!
//! It is SHA-256 of spartan2's verifier key: the generators, the matrices and the small circuit.
//! That key takes 40 bytes for each matrix entry, so it is hashed as it is written and never held.

use std::collections::BTreeMap;

use ff::Field;
use group::GroupEncoding;
use sha2::{Digest, Sha256};
use zkmbc_r1cs::{Entry, Matrix, R1cs, Scalar};

use crate::generators::{GENERATORS, to_library};
use crate::shape::{PUBLIC_VALUES, ROW, SHORT_ROW, Shape};
use crate::small_circuit::SmallCircuit;

/// A verifier derives it. A prover need not check it: a false one makes proofs fail, and they hide
/// the witness all the same.
pub(crate) type Label = [u8; 32];

const BUFFER: usize = 1 << 14;

pub(crate) fn of(r1cs: &R1cs, shape: &Shape, small: &SmallCircuit) -> Label {
    let mut key = KeyHasher::default();
    key.generators(ROW);

    // Variables are shared, committed early, or the rest; before padding, then after it.
    let used = shape.used_rows * ROW;
    key.numbers([shape.constraints, shape.constraints]);
    key.numbers([0, used, 0, 0, used, shape.variables() - used]);
    key.numbers([shape.public, 0]);
    for matrix in r1cs.matrices() {
        key.matrix(matrix, r1cs.coefficients(), shape);
    }

    // The small circuit stands there by rounds, and again as a whole.
    let (rows, padded) = (small.rows.len(), shape.short_constraints());
    key.numbers([padded, small.constraints.len(), rows]);
    key.list(small.rows.iter().map(|row| row.variables));
    key.list((0..rows).map(|_| SHORT_ROW));
    key.list((0..rows).map(|row| usize::from(row < shape.challenges())));
    key.numbers([PUBLIC_VALUES, SHORT_ROW]);
    (0..3).for_each(|side| key.small_matrix(small, side, padded));
    key.numbers([padded, small.one, shape.challenges() + PUBLIC_VALUES]);
    (0..3).for_each(|side| key.small_matrix(small, side, padded));

    // Its generators stand there for the prover, and again for the verifier.
    (0..2).for_each(|_| key.generators(SHORT_ROW));
    key.hasher.chain_update(key.buffer).finalize().into()
}

#[derive(Default)]
struct KeyHasher {
    hasher: Sha256,
    buffer: Vec<u8>,
}

impl KeyHasher {
    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER {
            self.hasher.update(&self.buffer);
            self.buffer.clear();
        }
    }

    fn numbers(&mut self, numbers: impl IntoIterator<Item = usize>) {
        (numbers.into_iter()).for_each(|number| self.bytes(&(number as u64).to_le_bytes()));
    }

    fn list(&mut self, numbers: impl ExactSizeIterator<Item = usize>) {
        self.numbers([numbers.len()]);
        self.numbers(numbers);
    }

    /// Zero, then the running total of `lengths`.
    fn row_bounds(&mut self, lengths: impl Iterator<Item = usize>) {
        self.numbers([0]);
        self.numbers(lengths.scan(0, |end, length| {
            *end += length;
            Some(*end)
        }));
    }

    fn generators(&mut self, row_len: usize) {
        self.numbers([row_len, row_len]);
        for generator in &GENERATORS[..=row_len] {
            self.bytes(to_library(generator).to_bytes().as_ref());
        }
    }

    /// Entries whose coefficient is zero are left out.
    fn matrix(&mut self, matrix: &Matrix, coefficients: &[Scalar], shape: &Shape) {
        let encoded: Vec<_> = coefficients.iter().map(Scalar::to_bytes).collect();
        let is_zero: Vec<_> = coefficients.iter().map(Field::is_zero_vartime).collect();
        let counts = |entry: &&Entry| !is_zero[entry.coefficient as usize];
        let height = matrix.rows().len();
        let rows = (0..shape.constraints).map(|position| {
            let row = shape.constraint_at(position);
            let entries = if row < height { matrix.row(row) } else { &[] };
            entries.iter().filter(counts)
        });
        let entries = rows.clone().flatten();

        let count = matrix.entries().iter().filter(counts).count();
        let columns = shape.variables() + 1 + shape.public;
        self.numbers([count, count, shape.constraints + 1, columns]);
        (entries.clone()).for_each(|entry| self.bytes(&encoded[entry.coefficient as usize]));
        self.numbers(entries.map(|entry| shape.column_of(entry.wire)));
        self.row_bounds(rows.map(Iterator::count));
    }

    /// A row names the constant and the inputs first, and each wire once.
    fn small_matrix(&mut self, small: &SmallCircuit, side: usize, padded: usize) {
        let mut rows = vec![BTreeMap::<_, Scalar>::new(); padded];
        for (row, sides) in rows.iter_mut().zip(&small.constraints) {
            let plus = sides[side].plus.iter().map(|wire| (wire, Scalar::ONE));
            let minus = sides[side].minus.iter().map(|wire| (wire, -Scalar::ONE));
            for (&wire, sign) in plus.chain(minus) {
                *row.entry((wire < small.one, wire)).or_default() += sign;
            }
        }
        let entries: Vec<_> = rows.iter().flatten().collect();
        self.numbers([entries.len()]);
        (entries.iter()).for_each(|(_, coefficient)| self.bytes(&coefficient.to_bytes()));
        self.list(entries.iter().map(|((_, wire), _)| *wire));
        self.numbers([padded + 1]);
        self.row_bounds(rows.iter().map(BTreeMap::len));
        self.numbers([small.wires()]);
    }
}
