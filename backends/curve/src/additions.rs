//! Affine additions and doublings that share one inversion.

use ff::Field;

use crate::Affine;

#[cfg(target_arch = "x86_64")]
const FEWEST_FOR_VECTORS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Addition<F> {
    pub left: Affine<F>,
    pub right: Affine<F>,
    pub bucket: usize,
}

/// Leaves each sum in `left`, or changes nothing and returns false if some pair shares its x.
#[allow(
    clippy::ptr_arg,
    reason = "the vector kernel pads the batch to whole registers"
)]
pub(crate) fn add_distinct<F: Field>(
    batch: &mut Vec<Addition<F>>,
    scratch: &mut Vec<[F; 2]>,
) -> bool {
    #[cfg(target_arch = "x86_64")]
    if batch.len() >= FEWEST_FOR_VECTORS
        && let Some(are_distinct) =
            crate::ifma::Ifma::detect().and_then(|it| it.add_distinct(batch))
    {
        return are_distinct;
    }
    add_portably(batch, scratch)
}

/// Each loop does one operation. Neighbouring rounds then overlap in the processor, which they
/// do not when a product waits for a difference.
pub(crate) fn add_portably<F: Field>(batch: &mut [Addition<F>], scratch: &mut Vec<[F; 2]>) -> bool {
    scratch.resize(scratch.len().max(batch.len()), [F::ZERO; 2]);
    let scratch = &mut scratch[..batch.len()];
    each(batch, scratch, |sum, [run, _]| {
        *run = sum.right.x - sum.left.x
    });
    if !invert_all(scratch) {
        return false;
    }
    each(batch, scratch, |sum, [rise, _]| {
        *rise = sum.right.y - sum.left.y
    });
    each(batch, scratch, |_, [rise, slope]| *slope *= &*rise);
    each(batch, scratch, |_, [square, slope]| {
        *square = slope.square()
    });
    each(batch, scratch, |sum, [square, _]| {
        sum.left.x = *square - (sum.left.x + sum.right.x)
    });
    each(batch, scratch, |sum, [run, _]| {
        *run = sum.right.x - sum.left.x
    });
    each(batch, scratch, |_, [rise, slope]| *rise *= &*slope);
    each(batch, scratch, |sum, [rise, _]| {
        sum.left.y = *rise - sum.right.y
    });
    true
}

#[inline(always)]
fn each<A, B>(left: &mut [A], right: &mut [B], step: impl Fn(&mut A, &mut B)) {
    left.iter_mut()
        .zip(right)
        .for_each(|(left, right)| step(left, right));
}

/// Sets the second of each pair to the inverse of the first, unless some first is zero.
pub(crate) fn invert_all<F: Field>(pairs: &mut [[F; 2]]) -> bool {
    // Two chains of products, so that a multiplication need not wait for the one before it.
    let mut products = [F::ONE; 2];
    for (i, [value, before]) in pairs.iter_mut().enumerate() {
        *before = products[i % 2];
        products[i % 2] *= &*value;
    }
    let Some(inverse) = (products[0] * products[1]).invert().into_option() else {
        return false;
    };
    let mut remaining = [inverse * products[1], inverse * products[0]];
    for (i, [value, inverse]) in pairs.iter_mut().enumerate().rev() {
        *inverse *= &remaining[i % 2];
        remaining[i % 2] *= &*value;
    }
    true
}

#[cold]
pub(crate) fn double<F: Field>(point: &Affine<F>) -> Affine<F> {
    let inverse = point.y.double().invert().into_option();
    inverse.map_or(Affine::IDENTITY, |inverse| tangent(point, inverse))
}

#[cfg(feature = "prover")]
pub(crate) fn double_all<F: Field>(points: &mut [Affine<F>]) {
    let mut pairs = Vec::from_iter(points.iter().map(|point| [point.y.double(); 2]));
    let has_no_identity = invert_all(&mut pairs);
    for (point, [_, inverse]) in points.iter_mut().zip(pairs) {
        *point = if has_no_identity {
            tangent(point, inverse)
        } else {
            double(point)
        };
    }
}

/// Twice the point, given the inverse of 2y.
#[inline(always)]
fn tangent<F: Field>(point: &Affine<F>, inverse: F) -> Affine<F> {
    let square = point.x.square();
    let slope = (square.double() + square) * inverse;
    let x = slope.square() - point.x.double();
    Affine {
        x,
        y: slope * (point.x - x) - point.y,
    }
}
