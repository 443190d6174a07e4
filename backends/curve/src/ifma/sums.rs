//! A batch of affine additions, eight at a time, in G1 and in G2.

use ff::Field;
use halo2curves::bn256::{Fq, Fq2};
use zkmbc_field::Arithmetic;

use super::lanes::{LANES, Lanes};
use crate::additions::{Batch, invert_all};
use crate::ahead::Ahead;

/// Eight coordinates. Bounds are on each element of the prime field.
pub trait Coordinates: Copy {
    type Field: Field;
    fn gather<'a>(element: impl Fn(usize) -> &'a Self::Field) -> Self;
    /// It must be canonical.
    fn scatter(self) -> [Self::Field; LANES];
    /// `other` must be below p.
    fn subtract(self, other: Self) -> Self;
    fn quadruple(self) -> Self;
    /// It must be below 4p.
    fn canonical(self) -> Self;
    /// A sixteenth of the product, below 1.4p. `self` must be below 2p, and `other` below 8p.
    fn multiply(self, other: Self) -> Self;
}

impl Coordinates for Lanes<Fq> {
    type Field = Fq;

    #[inline(always)]
    fn gather<'a>(element: impl Fn(usize) -> &'a Fq) -> Self {
        Self::load(element)
    }

    #[inline(always)]
    fn scatter(self) -> [Fq; LANES] {
        self.elements()
    }

    #[inline(always)]
    fn subtract(self, other: Self) -> Self {
        self.minus(other, 1).carried()
    }

    #[inline(always)]
    fn quadruple(self) -> Self {
        self.shifted::<2>().carried()
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        self.reduced(2).reduced(1)
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        self.times(other)
    }
}

/// The real and the imaginary parts, with i² = -1.
#[derive(Clone, Copy)]
pub struct Pairs(Lanes<Fq>, Lanes<Fq>);

impl Coordinates for Pairs {
    type Field = Fq2;

    #[inline(always)]
    fn gather<'a>(element: impl Fn(usize) -> &'a Fq2) -> Self {
        Self(
            Lanes::load(|lane| element(lane).c0()),
            Lanes::load(|lane| element(lane).c1()),
        )
    }

    #[inline(always)]
    fn scatter(self) -> [Fq2; LANES] {
        let (real, imaginary) = (self.0.elements(), self.1.elements());
        std::array::from_fn(|lane| Fq2::new(real[lane], imaginary[lane]))
    }

    #[inline(always)]
    fn subtract(self, other: Self) -> Self {
        Self(self.0.subtract(other.0), self.1.subtract(other.1))
    }

    #[inline(always)]
    fn quadruple(self) -> Self {
        Self(self.0.quadruple(), self.1.quadruple())
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        Self(self.0.canonical(), self.1.canonical())
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        let real = self
            .1
            .negated(2)
            .carried()
            .add_product(other.1, self.0.product(other.0));
        let imaginary = self.1.add_product(other.0, self.0.product(other.1));
        Self(Lanes::from_wide(real), Lanes::from_wide(imaginary))
    }
}

#[target_feature(enable = "avx512f,avx512ifma")]
pub fn add_distinct<V: Coordinates>(batch: &mut Batch<V::Field>, ahead: &[usize]) -> bool {
    let groups = batch.groups::<LANES>();
    let mut ahead = Ahead::new(ahead, groups.len());
    let one = V::Field::ONE;
    let (mut product, mut steps) = (V::gather(|_| &one), Vec::with_capacity(groups.len()));
    for group in &*groups {
        ahead.fetch_some();
        let run =
            V::gather(|lane| &group[lane].right.x).subtract(V::gather(|lane| &group[lane].left.x));
        steps.push((product, run));
        product = product.multiply(run);
    }
    let mut totals = product.canonical().scatter().map(|total| [total, total]);
    if !invert_all(&mut totals) {
        return false;
    }
    // With this factor `slope` is 4 times the true one, which makes up for the sixteenth in its
    // square, and half of that in its other product.
    let inverses = totals.map(|[_, inverse]| (0..6).fold(inverse, |it, _| it.doubled()));
    let mut remaining = V::gather(|lane| &inverses[lane]);
    // Each loop is short enough for its rounds to overlap in the processor.
    for (before, run) in steps.iter_mut().rev() {
        ahead.fetch_some();
        (remaining, *before) = (remaining.multiply(*run), remaining.multiply(*before));
    }
    for (group, (inverse, _)) in groups.iter().zip(&mut steps) {
        let rise =
            V::gather(|lane| &group[lane].right.y).subtract(V::gather(|lane| &group[lane].left.y));
        *inverse = rise.multiply(*inverse);
    }
    for (group, (slope, run)) in groups.iter_mut().zip(&mut steps) {
        let (left_x, right_x) = (
            V::gather(|lane| &group[lane].left.x),
            V::gather(|lane| &group[lane].right.x),
        );
        let x = slope
            .multiply(*slope)
            .subtract(left_x)
            .subtract(right_x)
            .canonical();
        *run = right_x.subtract(x).quadruple();
        (group.iter_mut().zip(x.scatter())).for_each(|(sum, x)| sum.left.x = x);
    }
    for (group, (slope, run)) in groups.iter_mut().zip(&steps) {
        let y = slope
            .multiply(*run)
            .subtract(V::gather(|lane| &group[lane].right.y))
            .canonical();
        (group.iter_mut().zip(y.scatter())).for_each(|(sum, y)| sum.left.y = y);
    }
    true
}
