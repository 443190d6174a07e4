//! All the randomness of one proof. Nothing here is ever used for a second one.

use ff::Field;
use rand_core::{CryptoRng, RngCore};
use zkmbc_curve::Secret;
use zkmbc_r1cs::Scalar;

use super::commit::Tables;
use crate::Point;
use crate::shape::{PUBLIC_VALUES, ROW, SHORT_ROW, Shape};

pub(super) fn random(count: usize, rng: &mut (impl RngCore + CryptoRng)) -> Secret<Scalar> {
    Secret((0..count).map(|_| Scalar::random(&mut *rng)).collect())
}

/// The random instance that the small circuit is folded with.
pub(super) struct FoldingMask {
    pub wires: Secret<Scalar>,
    pub wire_blinds: Secret<Scalar>,
    pub commitment: Vec<Point>,
    pub error_blinds: Secret<Scalar>,
    pub cross_blinds: Secret<Scalar>,
}

impl FoldingMask {
    pub fn new(shape: &Shape, rng: &mut (impl RngCore + CryptoRng)) -> Self {
        let (rows, error_rows) = (shape.short_rows(), shape.error_rows());
        let (wires, wire_blinds) = (
            random(
                rows * SHORT_ROW + 1 + shape.challenges() + PUBLIC_VALUES,
                rng,
            ),
            random(rows, rng),
        );
        Self {
            commitment: Tables::get().commit_short_rows(&wires[..rows * SHORT_ROW], &wire_blinds),
            wires,
            wire_blinds,
            error_blinds: random(error_rows, rng),
            cross_blinds: random(error_rows, rng),
        }
    }
}

/// The first move of the inner-product argument.
pub(super) struct OpeningMask {
    pub row: Secret<Scalar>,
    /// The blind of the row, and that of its inner product.
    pub blinds: Secret<Scalar>,
    pub commitment: Point,
}

impl OpeningMask {
    pub fn new(rng: &mut (impl RngCore + CryptoRng)) -> Self {
        let (row, blinds) = (random(ROW, rng), random(2, rng));
        Self {
            commitment: Tables::get().commit_row(&row, &blinds[0]),
            row,
            blinds,
        }
    }
}
