//! Affine additions and doublings that share one inversion.

use ff::Field;
use zkmbc_field::Arithmetic;

use crate::Affine;
#[cfg(target_arch = "x86_64")]
use crate::{fma::Fma, ifma::Ifma};

const SLOTS_AT_ONCE: usize = 64;
#[cfg(target_arch = "x86_64")]
const FEWEST_FOR_VECTORS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Addition<F> {
    pub left: Affine<F>,
    pub right: Affine<F>,
    pub bucket: usize,
}

/// Additions that do not depend on each other.
#[derive(Clone, Default)]
pub(crate) struct Batch<F> {
    /// Those past `len` are spare.
    slots: Vec<Addition<F>>,
    pub len: usize,
    scratch: Vec<[F; 2]>,
}

impl<F: Field> Batch<F> {
    /// A slot to fill, which joins the batch only if `is_kept`.
    #[inline(always)]
    pub fn push_if(&mut self, is_kept: bool) -> &mut Addition<F> {
        let index = self.len;
        if index >= self.slots.len() {
            self.grow(index + 1);
        }
        self.len += usize::from(is_kept);
        &mut self.slots[index]
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.slots
            .resize(len.next_multiple_of(SLOTS_AT_ONCE), Addition::default());
    }

    pub fn additions(&self) -> &[Addition<F>] {
        &self.slots[..self.len]
    }

    pub fn retain(&mut self, keep: impl FnMut(&Addition<F>) -> bool) {
        self.slots.truncate(self.len);
        self.slots.retain(keep);
        self.len = self.slots.len();
    }

    /// Leaves each sum in `left`, or changes nothing and returns false if some pair shares its x.
    /// A vector kernel meanwhile fetches the addresses in `ahead` into the cache.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn add_distinct(&mut self, ahead: &[usize]) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.len >= FEWEST_FOR_VECTORS
            && let Some(are_distinct) = (Ifma::detect().and_then(|it| it.add_distinct(self, ahead)))
                .or_else(|| Fma::detect()?.add_distinct(self, ahead))
        {
            return are_distinct;
        }
        self.add_portably()
    }

    pub fn add_portably(&mut self) -> bool {
        add_portably(&mut self.slots[..self.len], &mut self.scratch)
    }

    /// For a vector kernel: groups of `N`, the last one filled up with copies.
    #[cfg(target_arch = "x86_64")]
    pub fn groups<const N: usize>(&mut self) -> &mut [[Addition<F>; N]] {
        let (len, padded) = (self.len, self.len.next_multiple_of(N));
        if padded > self.slots.len() {
            self.grow(padded);
        }
        for spare in len..padded {
            self.slots[spare] = self.slots[len - 1];
        }
        self.slots[..padded].as_chunks_mut().0
    }
}

/// Each loop does one operation. Neighbouring rounds then overlap in the processor, which they
/// do not when a product waits for a difference.
fn add_portably<F: Field>(batch: &mut [Addition<F>], scratch: &mut Vec<[F; 2]>) -> bool {
    scratch.resize(scratch.len().max(batch.len()), [F::ZERO; 2]);
    let scratch = &mut scratch[..batch.len()];
    each(batch, scratch, |sum, [run, _]| {
        *run = sum.right.x.minus(&sum.left.x)
    });
    if !invert_all(scratch) {
        return false;
    }
    each(batch, scratch, |sum, [rise, _]| {
        *rise = sum.right.y.minus(&sum.left.y)
    });
    each(batch, scratch, |_, [rise, slope]| {
        *slope = slope.times(rise)
    });
    each(batch, scratch, |_, [square, slope]| {
        *square = slope.squared()
    });
    each(batch, scratch, |sum, [square, _]| {
        sum.left.x = square.minus(&sum.left.x.plus(&sum.right.x))
    });
    each(batch, scratch, |sum, [run, _]| {
        *run = sum.right.x.minus(&sum.left.x)
    });
    each(batch, scratch, |_, [rise, slope]| *rise = rise.times(slope));
    each(batch, scratch, |sum, [rise, _]| {
        sum.left.y = rise.minus(&sum.right.y)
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
        products[i % 2] = before.times(value);
    }
    let Some(inverse) = (products[0] * products[1]).invert().into_option() else {
        return false;
    };
    let mut remaining = [inverse * products[1], inverse * products[0]];
    for (i, [value, inverse]) in pairs.iter_mut().enumerate().rev() {
        *inverse = inverse.times(&remaining[i % 2]);
        remaining[i % 2] = remaining[i % 2].times(value);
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
    let mut pairs = Vec::from_iter(points.iter().map(|point| [point.y.doubled(); 2]));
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
    let square = point.x.squared();
    let slope = square.doubled().plus(&square).times(&inverse);
    let x = slope.squared().minus(&point.x.doubled());
    Affine {
        x,
        y: slope.times(&point.x.minus(&x)).minus(&point.y),
    }
}
