//! Rank-1 constraints: for each row, (A·z)(B·z) = C·z.

use std::ops::Range;

use crate::{Assignment, Error, Scalar, scalar};

/// With these bounds a row of small terms cannot overflow an `i128`.
const SMALL_COEFFICIENT: i128 = 1 << 40;
const MAX_ROW_ENTRIES: usize = 1 << 22;
const MAX_PUBLIC_INPUTS: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub wire: u32,
    /// An index into [`R1cs::coefficients`].
    pub coefficient: u32,
}

/// A sparse matrix, row by row. A row's wires are strictly ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matrix {
    row_ends: Vec<u32>,
    entries: Vec<Entry>,
}

impl Matrix {
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = Entry>) {
        self.entries.extend(entries);
        self.row_ends.push(self.entries.len() as u32);
    }

    pub fn row(&self, row: usize) -> &[Entry] {
        let start = row.checked_sub(1).map_or(0, |last| self.row_ends[last]);
        &self.entries[start as usize..self.row_ends[row] as usize]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Entry]> {
        (0..self.row_ends.len()).map(|row| self.row(row))
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }
}

/// Wires stand in this order, after wire 0, which is the constant 1.
///
/// The kinds say what an honest prover assigns, so that a backend can take
/// short cuts. Only constraints bind a dishonest one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct WireCounts {
    pub public: u32,
    pub bits: u32,
    pub words: u32,
    pub fields: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct R1cs {
    counts: WireCounts,
    coefficients: Vec<Scalar>,
    small_coefficients: Vec<Option<i64>>,
    matrices: [Matrix; 3],
}

impl R1cs {
    pub fn new(
        counts: WireCounts,
        coefficients: Vec<Scalar>,
        matrices: [Matrix; 3],
    ) -> Result<Self, Error> {
        let small = |coefficient| {
            let value = scalar::to_i128(coefficient)?;
            (value.abs() < SMALL_COEFFICIENT).then_some(value as i64)
        };
        let r1cs = Self {
            counts,
            small_coefficients: coefficients.iter().map(small).collect(),
            coefficients,
            matrices,
        };
        r1cs.validate().map_err(Error::Malformed)?;
        Ok(r1cs)
    }

    fn validate(&self) -> Result<(), &'static str> {
        // Tying wires to entries keeps a short file from asking for much memory.
        let private_wires = self.wires() - self.bit_wires().start;
        if self.counts.public > MAX_PUBLIC_INPUTS || private_wires > self.nonzero_entries() {
            return Err("it has more wires than its constraints use");
        }
        for matrix in &self.matrices {
            if matrix.row_ends.len() != self.constraints() {
                return Err("its matrices differ in height");
            }
            let ordered = |row: &[Entry]| row.is_sorted_by(|a, b| a.wire < b.wire);
            if !(matrix.rows()).all(|row| row.len() <= MAX_ROW_ENTRIES && ordered(row)) {
                return Err("a row is too long or out of order");
            }
            let known = |entry: &Entry| {
                (entry.wire as usize) < self.wires()
                    && (entry.coefficient as usize) < self.coefficients.len()
            };
            if !matrix.entries.iter().all(known) {
                return Err("a row names a wire or a coefficient that does not exist");
            }
        }
        Ok(())
    }

    pub fn constraints(&self) -> usize {
        self.matrices[0].row_ends.len()
    }

    pub fn nonzero_entries(&self) -> usize {
        self.matrices.iter().map(|m| m.entries.len()).sum()
    }

    pub fn counts(&self) -> WireCounts {
        self.counts
    }

    /// All wires, the constant 1 included.
    pub fn wires(&self) -> usize {
        self.field_wires().end
    }

    pub fn public_inputs(&self) -> usize {
        self.counts.public as usize
    }

    pub fn bit_wires(&self) -> Range<usize> {
        let start = 1 + self.public_inputs();
        start..start + self.counts.bits as usize
    }

    pub fn word_wires(&self) -> Range<usize> {
        let start = self.bit_wires().end;
        start..start + self.counts.words as usize
    }

    pub fn field_wires(&self) -> Range<usize> {
        let start = self.word_wires().end;
        start..start + self.counts.fields as usize
    }

    /// A, B and C.
    pub fn matrices(&self) -> &[Matrix; 3] {
        &self.matrices
    }

    pub fn coefficients(&self) -> &[Scalar] {
        &self.coefficients
    }

    /// Each coefficient as an integer, where it is below 2^40 in magnitude.
    pub fn small_coefficients(&self) -> &[Option<i64>] {
        &self.small_coefficients
    }

    /// Whether the assignment has one value for each wire.
    pub fn fits(&self, assignment: &Assignment) -> bool {
        assignment.public.len() == self.public_inputs()
            && assignment.words.len() == self.bit_wires().len() + self.word_wires().len()
            && assignment.fields.len() == self.field_wires().len()
    }
}
