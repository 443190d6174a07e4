//! The one encoding of a proof: a fixed number of points and scalars, with no length or option.

use ff::PrimeField;
use rayon::prelude::*;
use zkmbc_backend::Error;
use zkmbc_r1cs::Scalar;

use super::points::decompress;
use crate::Point;
use crate::generators::blinding_generator;
use crate::shape::{ELEMENT, PUBLIC_VALUES, ROW, SHORT_ROW, Shape};

/// In the order of its bytes. Every list has the length that the circuit's shape gives.
pub(super) struct Proof {
    /// The commitment to the private wires, and then its padding, which is not sent.
    pub rows: Vec<Point>,
    /// The commitment to the small circuit's variables.
    pub rounds: Vec<Point>,
    pub public_values: Vec<Scalar>,
    pub challenges: Vec<Scalar>,
    pub folding: Folding,
    pub inner_product: InnerProduct,
}

/// A random instance of the small circuit, and the proof of the two folded into one.
pub(super) struct Folding {
    pub random_wires: Vec<Point>,
    pub random_errors: Vec<Point>,
    pub random_inputs: Vec<Scalar>,
    pub random_u: Scalar,
    pub cross: Vec<Point>,
    /// Three coefficients for each round.
    pub outer_rounds: Vec<Scalar>,
    /// A·z, B·z, and u C·z + E.
    pub claims: [Scalar; 3],
    /// Two coefficients for each round.
    pub inner_rounds: Vec<Scalar>,
    pub wires: BlindedRow,
    pub errors: BlindedRow,
}

pub(super) struct InnerProduct {
    /// Commitments to a random row, and to its inner product.
    pub masks: [Point; 2],
    pub response: BlindedRow,
    pub value_blind: Scalar,
}

/// What a commitment opens to.
pub(super) struct BlindedRow {
    pub values: Vec<Scalar>,
    pub blind: Scalar,
}

impl Proof {
    pub fn len(shape: &Shape) -> usize {
        let inputs = shape.challenges() + PUBLIC_VALUES;
        let instances = 2 * (shape.short_rows() + inputs + shape.error_rows()) + 1;
        let sumchecks = 3 * shape.short_outer_rounds() + 3 + 2 * shape.short_inner_rounds();
        let openings = 2 * (SHORT_ROW + 1) + ROW + 4;
        (shape.used_rows + instances + sumchecks + openings) * ELEMENT
    }

    pub fn read(shape: &Shape, bytes: &[u8]) -> Result<Self, Error> {
        let (found, expected) = (bytes.len(), Self::len(shape));
        if found != expected {
            return Err(Error::MalformedProof(format!(
                "it has {found} bytes, not {expected}"
            )));
        }
        Self::decode(shape, &mut Reader(bytes.as_chunks().0))
            .ok_or_else(|| Error::MalformedProof("a point or a scalar is not canonical".into()))
    }

    fn decode(shape: &Shape, reader: &mut Reader) -> Option<Self> {
        // Everyone knows that the padding is zero, so its blind is fixed at one.
        let mut rows = reader.points(shape.used_rows)?;
        rows.resize(shape.rows(), blinding_generator());
        let proof = Self {
            rows,
            rounds: reader.points(shape.short_rows())?,
            public_values: reader.scalars(PUBLIC_VALUES)?,
            challenges: reader.scalars(shape.challenges())?,
            folding: Folding {
                random_wires: reader.points(shape.short_rows())?,
                random_errors: reader.points(shape.error_rows())?,
                random_inputs: reader.scalars(shape.challenges() + PUBLIC_VALUES)?,
                random_u: reader.scalar()?,
                cross: reader.points(shape.error_rows())?,
                outer_rounds: reader.scalars(3 * shape.short_outer_rounds())?,
                claims: reader.scalars(3)?.try_into().ok()?,
                inner_rounds: reader.scalars(2 * shape.short_inner_rounds())?,
                wires: reader.row(SHORT_ROW)?,
                errors: reader.row(SHORT_ROW)?,
            },
            inner_product: InnerProduct {
                masks: reader.points(2)?.try_into().ok()?,
                response: reader.row(ROW)?,
                value_blind: reader.scalar()?,
            },
        };
        reader.0.is_empty().then_some(proof)
    }
}

/// Takes only reduced integers, and one encoding of each point.
struct Reader<'a>(&'a [[u8; ELEMENT]]);

impl Reader<'_> {
    fn points(&mut self, count: usize) -> Option<Vec<Point>> {
        let elements = self.0.split_off(..count)?;
        (elements.par_iter().with_min_len(16).map(decompress)).collect()
    }

    fn scalar(&mut self) -> Option<Scalar> {
        Scalar::from_repr((*self.0.split_off_first()?).into()).into_option()
    }

    fn scalars(&mut self, count: usize) -> Option<Vec<Scalar>> {
        (0..count).map(|_| self.scalar()).collect()
    }

    fn row(&mut self, len: usize) -> Option<BlindedRow> {
        Some(BlindedRow {
            values: self.scalars(len)?,
            blind: self.scalar()?,
        })
    }
}
